"""Parses preprocessed tokens into statements and declarations, by recursive descent.

It is loose on purpose: a file is any list of statements, and a type is any operand. The compiler refuses
what is out of place, in better words than a parser has.
"""

from isoshade.frontend.glsl.model.types import NAMED
from isoshade.frontend.glsl.text import syntax
from isoshade.frontend.glsl.text.cursor import END, NAME, QUALIFIER, TokenCursor
from isoshade.frontend.glsl.text.expressions import (
    STARTS_AN_EXPRESSION,
    arguments,
    assignment,
    expression,
    operand,
    optional_expression,
)
from isoshade.frontend.glsl.text.source import Token
from isoshade.frontend.glsl.text.syntax import Declaration, Expression, Statement

_STARTS_A_QUALIFIER = (QUALIFIER, "layout")


def parse(tokens: list[Token]) -> list[Statement]:
    return _Parser(TokenCursor(tokens)).statements(until=END)


class _Parser:
    def __init__(self, cursor: TokenCursor) -> None:
        self._cursor = cursor
        self._type_names = set(NAMED)  # with the structs so far, in whatever scope

    def statements(self, until: str) -> list[Statement]:
        statements = []
        while self._cursor.next != until:
            statements.append(self._statement())
        return statements

    def _statement(self) -> Statement:
        cursor = self._cursor
        while cursor.skip("["):  # a hint, such as [[unroll]]
            cursor.expect("[")
            arguments(cursor)
            cursor.expect("]")
            cursor.expect("]")
        cursor.descend()
        node: Statement
        match cursor.next:
            case "{":
                node = self._block()
            case "if":
                node = self._if()
            case "for":
                node = self._for()
            case "while":
                token, _ = cursor.take(), cursor.expect("(")
                node = syntax.For(token, None, self._loop_condition(")"), None, self._body())
            case "switch":
                node = syntax.Switch(cursor.take(), self._in_brackets(), self._block())
            case "case" | "default":
                token = cursor.take()
                node = syntax.Label(token, expression(cursor) if token.value == "case" else None)
                cursor.expect(":")
            case "do" | "break" | "continue" | "discard" | "return" | "precision":
                node = self._keyword_statement(cursor.take())
                cursor.expect(";")
            case _:
                node = self._declaration_or_expression()
        cursor.ascend()
        return node

    def _keyword_statement(self, keyword: Token) -> Statement:
        cursor = self._cursor
        match keyword.value:
            case "do":
                body, _ = self._body(), cursor.expect("while")
                return syntax.Do(keyword, body, self._in_brackets())
            case "return":
                has_value = cursor.next in STARTS_AN_EXPRESSION
                return syntax.Return(keyword, expression(cursor) if has_value else None)
            case "precision":  # every number has 32 bits, so it says nothing
                cursor.expect(QUALIFIER)
                cursor.expect(NAME)
                return syntax.Evaluation(keyword, None)
        return syntax.Jump(keyword)

    def _block(self) -> syntax.Block:
        block = syntax.Block(self._cursor.expect("{"), self.statements(until="}"))
        self._cursor.take()
        return block

    def _body(self) -> Statement:
        """The braces of a branch or a loop do not count as a further level of nesting."""
        return self._block() if self._cursor.next == "{" else self._statement()

    def _in_brackets(self) -> Expression:
        self._cursor.expect("(")
        node = expression(self._cursor)
        self._cursor.expect(")", ",")
        return node

    def _if(self) -> syntax.If:
        """A chain of `else if` may have any length, so it is read in a loop."""
        cursor = self._cursor
        branches = [(cursor.take(), self._in_brackets(), self._body())]
        while cursor.next == "else" and cursor.after_next == "if":
            cursor.take()
            branches.append((cursor.take(), self._in_brackets(), self._body()))
        node = syntax.If(*branches.pop(), self._body() if cursor.skip("else") else None)
        while branches:
            node = syntax.If(*branches.pop(), node)
        return node

    def _for(self) -> syntax.For:
        cursor = self._cursor
        token, _ = cursor.take(), cursor.expect("(")
        start = self._declaration_or_expression(variables_only=True)
        condition, step = self._loop_condition(";"), optional_expression(cursor, ")")
        cursor.expect(")", ",")
        return syntax.For(token, start, condition, step, self._body())

    def _loop_condition(self, end: str) -> Expression | Declaration | None:
        """With the token that ends it. It may declare a variable."""
        cursor = self._cursor
        node: Expression | Declaration | None = None
        if cursor.next != end:
            qualifiers, node = self._qualifiers(), operand(cursor)
            if qualifiers or cursor.next == NAME:
                name, _ = cursor.expect(NAME), cursor.expect("=")
                declarator = syntax.Declarator(name, [], self._initialiser())
                node = Declaration(node.token, qualifiers, node, [declarator])
            else:
                node = expression(cursor, node)
        cursor.expect(end)
        return node

    def _declaration_or_expression(self, variables_only: bool = False) -> Statement:
        """The two look alike until a name follows the first operand, which is then a type."""
        cursor = self._cursor
        if cursor.next == ";":
            return syntax.Evaluation(cursor.take(), None)
        qualifiers = self._qualifiers()
        if qualifiers and not variables_only:
            if cursor.skip(";"):
                return Declaration(qualifiers[0].token, qualifiers, None, [])
            if cursor.next == NAME and cursor.after_next == "{":
                return self._interface_block(qualifiers)
        if not qualifiers and cursor.next not in STARTS_AN_EXPRESSION and cursor.next != "struct":
            raise cursor.unexpected("a statement")
        is_struct, first = cursor.next == "struct", self._type()
        declaration = Declaration(first.token, qualifiers, first, [])
        if cursor.next == NAME and cursor.after_next == "(" and not variables_only:
            return self._function(declaration)
        # A list of variables may start with an empty place, as in `float, x;`.
        if cursor.next == NAME or ((is_struct or self._names_a_type(first)) and cursor.skip(",")):
            return self._variables(declaration)
        if qualifiers or is_struct:
            if cursor.skip(","):  # `invariant a, b;`
                arguments(cursor)
            cursor.expect(";")
            return declaration
        node = expression(cursor, first)
        cursor.expect(";")
        return syntax.Evaluation(node.token, node)

    def _names_a_type(self, node: Expression) -> bool:
        while isinstance(node, syntax.Index):
            node = node.base
        return isinstance(node, syntax.Name) and node.token.value in self._type_names

    def _qualifiers(self) -> list[syntax.Qualifier]:
        cursor, qualifiers = self._cursor, []
        while cursor.next in _STARTS_A_QUALIFIER:
            token, settings = cursor.take(), []
            if token.value == "layout":
                cursor.expect("(")
                settings = arguments(cursor)
                cursor.expect(")", ",")
            qualifiers.append(syntax.Qualifier(token, settings))
        return qualifiers

    def _type(self) -> Expression:
        cursor = self._cursor
        if cursor.next != "struct":
            return operand(cursor)
        keyword, name = cursor.take(), cursor.take() if cursor.next == NAME else None
        node: Expression = syntax.Struct(keyword, name, self._members())
        if name:
            self._type_names.add(name.value)
        while cursor.next == "[":
            node = syntax.Index(cursor.take(), node, optional_expression(cursor, "]"))
            cursor.expect("]")
        return node

    def _qualified_type(self) -> Declaration:
        """A declaration that has no variables yet."""
        qualifiers = self._qualifiers()
        if self._cursor.next not in (NAME, "struct"):
            raise self._cursor.unexpected("a type")
        type = self._type()
        return Declaration(type.token, qualifiers, type, [])

    def _members(self) -> list[Declaration]:
        self._cursor.expect("{")
        self._cursor.descend()
        members = [self._variables(self._qualified_type())]
        while not self._cursor.skip("}"):
            members.append(self._variables(self._qualified_type()))
        self._cursor.ascend()
        return members

    def _interface_block(self, qualifiers: list[syntax.Qualifier]) -> syntax.InterfaceBlock:
        name, members = self._cursor.take(), self._members()
        instance = self._declarator() if self._cursor.next == NAME else None
        self._cursor.expect(";")
        return syntax.InterfaceBlock(name, qualifiers, members, instance)

    def _variables(self, declaration: Declaration) -> Declaration:
        declaration.declarators.append(self._declarator())
        while self._cursor.skip(","):
            declaration.declarators.append(self._declarator())
        self._cursor.expect(";")
        return declaration

    def _declarator(self) -> syntax.Declarator:
        name, sizes = self._cursor.expect(NAME), self._sizes()
        return syntax.Declarator(name, sizes, self._initialiser() if self._cursor.skip("=") else None)

    def _sizes(self) -> list[Expression | None]:
        sizes = []
        while self._cursor.skip("["):
            sizes.append(optional_expression(self._cursor, "]"))
            self._cursor.expect("]")
        return sizes

    def _initialiser(self) -> Expression:
        cursor = self._cursor
        if cursor.next != "{":
            return assignment(cursor)
        cursor.descend()
        braces = syntax.Braces(cursor.take(), [self._initialiser()])
        while cursor.skip(",") and cursor.next != "}":
            braces.parts.append(self._initialiser())
        cursor.expect("}", ",")
        cursor.ascend()
        return braces

    def _function(self, result: Declaration) -> syntax.Function:
        cursor = self._cursor
        name, _ = cursor.take(), cursor.take()
        parameters = [] if cursor.next == ")" else [self._parameter()]
        while cursor.skip(","):
            parameters.append(self._parameter())
        cursor.expect(")", ",")
        if cursor.next == "{":
            return syntax.Function(name, result, parameters, self._block())
        cursor.expect(";")
        return syntax.Function(name, result, parameters, None)

    def _parameter(self) -> Declaration:
        parameter = self._qualified_type()
        if self._cursor.next == NAME:
            parameter.declarators.append(syntax.Declarator(self._cursor.take(), self._sizes()))
        return parameter
