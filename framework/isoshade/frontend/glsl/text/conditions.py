"""The integer arithmetic of `#if`."""

import operator
from collections.abc import Callable

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.glsl import limits
from isoshade.frontend.glsl.text import syntax
from isoshade.frontend.glsl.text.expressions import parse_directive_expression
from isoshade.frontend.glsl.text.literals import number
from isoshade.frontend.glsl.text.macros import Macros
from isoshade.frontend.glsl.text.source import NUMBER, WORD, Token
from isoshade.operations.numbers import as_int

_UNARY: dict[str, Callable[[int], int]] = {
    "(": int,
    "+": int,
    "-": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
}
_BINARY: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda x, y: int(x / y),
    "%": lambda x, y: x - y * int(x / y),
    "<<": lambda x, y: x << (y & 31),
    ">>": lambda x, y: x >> (y & 31),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "&&": lambda _, y: y != 0,
    "||": lambda _, y: y != 0,
}


def evaluate(tokens: list[Token], macros: Macros) -> int:
    """As in C, a name that is not a macro counts as 0. A macro may itself say `defined`."""
    expanded = macros.expand(_with_defined_replaced(tokens, macros))
    if not expanded:
        raise ShaderError("this directive needs an expression")
    return _value(parse_directive_expression(_with_defined_replaced(expanded, macros)), 1)


def _with_defined_replaced(tokens: list[Token], macros: Macros) -> list[Token]:
    """Each `defined NAME` or `defined(NAME)` becomes 0 or 1."""
    rest, result = tokens[::-1], []
    while rest:
        token = rest.pop()
        if token.value == "defined":
            enclosed = len(rest) > 2 and (rest[-1].value, rest[-3].value) == ("(", ")")
            if not rest or (name := rest[-1 - enclosed]).kind != WORD:
                raise ShaderError("`defined` takes the name of a macro", token.span)
            del rest[-3 if enclosed else -1 :]
            token = Token(NUMBER, str(int(name.value in macros)), token.origin, token.offset)
        result.append(token)
    return result


def _value(node: syntax.Expression, depth: int) -> int:
    limits.NESTING.check(depth)
    match node:
        case syntax.Name():
            return 0
        case syntax.Number(token) if (known := number(token.value)).type is not ir.FLOAT:
            assert isinstance(known.value, int)
            return as_int(known.value)
        case syntax.Prefix(token, operand) if token.value in _UNARY:
            return as_int(_UNARY[token.value](_value(operand, depth + 1)))
        case syntax.Conditional(_, condition, then, otherwise):
            return _value(then if _value(condition, depth + 1) else otherwise, depth + 1)
        case syntax.Binary():
            first, steps = syntax.unchained(node)
            value = _value(first, depth + 1)
            for step in steps:
                value = _step(value, step, depth + 1)
            return value
    raise _not_arithmetic(node.token)


def _step(left: int, step: syntax.Binary, depth: int) -> int:
    symbol = step.token.value
    if symbol not in _BINARY:
        raise _not_arithmetic(step.token)
    if symbol == ("||" if left else "&&"):
        return int(left != 0)
    right = _value(step.right, depth)
    if right == 0 and symbol in ("/", "%"):
        raise ShaderError("the directive divides by zero", step.token.span)
    return as_int(_BINARY[symbol](left, right))


def _not_arithmetic(token: Token) -> ShaderError:
    return ShaderError("a directive can only do arithmetic on integers", token.span)
