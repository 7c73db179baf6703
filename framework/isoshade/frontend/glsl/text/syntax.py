"""The syntax tree. A node's `token` is where errors about it point.

A type is written as an expression (`vec3`, `Light[4]`), since only scopes tell the two apart.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from isoshade.frontend.glsl.text.source import Token


class Name(NamedTuple):
    token: Token


class Number(NamedTuple):
    token: Token


class Prefix(NamedTuple):
    """Also brackets around what might be a type, which they stop from being one."""

    token: Token
    operand: Expression


class Postfix(NamedTuple):
    token: Token
    operand: Expression


class Binary(NamedTuple):
    token: Token
    left: Expression
    right: Expression


class Assignment(NamedTuple):
    token: Token
    place: Expression
    value: Expression


class Conditional(NamedTuple):
    token: Token
    condition: Expression
    then: Expression
    otherwise: Expression


class Comma(NamedTuple):
    token: Token
    parts: list[Expression]


class Member(NamedTuple):
    token: Token
    base: Expression


class Index(NamedTuple):
    token: Token
    base: Expression
    position: Expression | None


class Call(NamedTuple):
    token: Token
    callee: Expression
    arguments: list[Expression]


class Braces(NamedTuple):
    """An initialiser list."""

    token: Token
    parts: list[Expression]


class Struct(NamedTuple):
    token: Token
    name: Token | None
    members: list[Declaration]


Expression: TypeAlias = (
    Name
    | Number
    | Prefix
    | Postfix
    | Binary
    | Assignment
    | Conditional
    | Comma
    | Member
    | Index
    | Call
    | Braces
    | Struct
)


class Qualifier(NamedTuple):
    token: Token
    arguments: list[Expression]  # of `layout`


class Declarator(NamedTuple):
    token: Token
    sizes: list[Expression | None]
    initialiser: Expression | None = None


class Declaration(NamedTuple):
    token: Token
    qualifiers: list[Qualifier]
    type: Expression | None
    declarators: list[Declarator]


class InterfaceBlock(NamedTuple):
    token: Token
    qualifiers: list[Qualifier]
    members: list[Declaration]
    instance: Declarator | None


class Function(NamedTuple):
    token: Token
    result: Declaration
    parameters: list[Declaration]
    body: Block | None


class Block(NamedTuple):
    token: Token
    statements: list[Statement]


class Evaluation(NamedTuple):
    token: Token
    expression: Expression | None


class If(NamedTuple):
    token: Token
    condition: Expression
    then: Statement
    otherwise: Statement | None


class For(NamedTuple):
    """Also `while`."""

    token: Token
    start: Statement | None
    condition: Expression | Declaration | None
    step: Expression | None
    body: Statement


class Do(NamedTuple):
    token: Token
    body: Statement
    condition: Expression


class Switch(NamedTuple):
    token: Token
    selector: Expression
    body: Block


class Label(NamedTuple):
    token: Token
    value: Expression | None  # None for `default`


class Jump(NamedTuple):
    token: Token


class Return(NamedTuple):
    token: Token
    value: Expression | None


Statement: TypeAlias = (
    Declaration
    | InterfaceBlock
    | Function
    | Block
    | Evaluation
    | If
    | For
    | Do
    | Switch
    | Label
    | Jump
    | Return
)


def unchained(node: Binary) -> tuple[Expression, list[Binary]]:
    """The leftmost operand and the steps from it, so that a long sum needs no recursion."""
    steps = [node]
    while isinstance(left := steps[-1].left, Binary):
        steps.append(left)
    return left, steps[::-1]


def root_of(node: Expression) -> Expression:
    """What is left without any fields, indices and brackets."""
    while True:
        if isinstance(node, Member | Index):
            node = node.base
        elif isinstance(node, Prefix) and node.token.value == "(":
            node = node.operand
        else:
            return node
