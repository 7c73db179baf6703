"""Parses expressions. Only brackets make it recurse, so a chain of operators may have any length."""

from collections.abc import Callable
from functools import partial

from isoshade.frontend.glsl.text import syntax
from isoshade.frontend.glsl.text.cursor import END, NAME, TokenCursor
from isoshade.frontend.glsl.text.source import NUMBER, Token
from isoshade.frontend.glsl.text.syntax import Expression

_LEVELS = ("||", "^^", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
_PREFIXES = frozenset(("+", "-", "!", "~", "++", "--"))
_POSTFIXES = frozenset(("(", "[", ".", "++", "--"))
_ASSIGNMENTS = frozenset(("=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^="))
STARTS_AN_EXPRESSION = frozenset((NAME, NUMBER, "(", *_PREFIXES))


def parse_directive_expression(tokens: list[Token]) -> Expression:
    cursor = TokenCursor(tokens)
    node = expression(cursor)
    if cursor.next != END:
        raise cursor.unexpected()
    return node


def expression(cursor: TokenCursor, first: Expression | None = None) -> Expression:
    """Commas included. `first` is the first operand, if the caller has taken it already."""
    node = assignment(cursor, first)
    while cursor.next == ",":
        comma = cursor.take()
        node = node if isinstance(node, syntax.Comma) else syntax.Comma(comma, [node])
        node.parts.append(assignment(cursor))
    return node


def optional_expression(cursor: TokenCursor, end: str) -> Expression | None:
    return None if cursor.next == end else expression(cursor)


def arguments(cursor: TokenCursor) -> list[Expression]:
    nodes = [assignment(cursor)]
    while cursor.skip(","):
        nodes.append(assignment(cursor))
    return nodes


def assignment(cursor: TokenCursor, first: Expression | None = None) -> Expression:
    """An expression with no comma outside brackets. `=` and `?:` group from the right."""
    cursor.descend()
    waiting: list[Callable[[Expression], Expression]] = []  # each lacks its rightmost operand
    node = first or operand(cursor)
    while True:
        if cursor.next in _PRECEDENCE:
            node = _binary(cursor, node)
        if cursor.next in _ASSIGNMENTS:
            waiting.append(partial(syntax.Assignment, cursor.take(), node))
        elif cursor.next == "?":
            waiting.append(partial(syntax.Conditional, cursor.take(), node, expression(cursor)))
            cursor.expect(":")
        else:
            break
        node = operand(cursor)
    while waiting:
        node = waiting.pop()(node)
    cursor.ascend()
    return node


def _binary(cursor: TokenCursor, node: Expression) -> Expression:
    """Groups a chain of operators by precedence, and from the left among equals."""
    waiting: list[tuple[int, Token, Expression]] = []  # operators, with their levels and left operands
    while True:
        level = _PRECEDENCE.get(cursor.next, -1)
        while waiting and waiting[-1][0] >= level:
            _, operator, left = waiting.pop()
            node = syntax.Binary(operator, left, node)
        if level < 0:
            return node
        waiting.append((level, cursor.take(), node))
        node = operand(cursor)


def operand(cursor: TokenCursor) -> Expression:
    """A name, a number or a bracketed expression, with its prefixes, calls, indices and fields."""
    prefixes = []
    while cursor.next in _PREFIXES:
        prefixes.append(cursor.take())
    node: Expression
    if cursor.next == NAME:
        node = syntax.Name(cursor.take())
    elif cursor.next == NUMBER:
        node = syntax.Number(cursor.take())
    elif cursor.next == "(":
        bracket, node = cursor.take(), expression(cursor)
        cursor.expect(")", ",")
        if isinstance(node, syntax.Name | syntax.Index):
            node = syntax.Prefix(bracket, node)
    else:
        raise cursor.unexpected("an expression")
    while cursor.next in _POSTFIXES:
        token = cursor.take()
        if token.value == "(":
            node = syntax.Call(node.token, node, [] if cursor.next == ")" else arguments(cursor))
            cursor.expect(")", ",")
        elif token.value == "[":
            node = syntax.Index(token, node, None if cursor.next == "]" else expression(cursor))
            cursor.expect("]")
        elif token.value == ".":
            node = syntax.Member(cursor.expect(NAME), node)
        else:
            node = syntax.Postfix(token, node)
    while prefixes:
        node = syntax.Prefix(prefixes.pop(), node)
    return node
