"""The four operators, and conversion between scalars."""

import operator
from collections.abc import Callable
from math import copysign, inf, isnan, nan

from isoshade import ir
from isoshade.operations.numbers import INT_MAX, INT_MIN, UINT_MAX, as_int, as_uint
from isoshade.operations.rows.logic import all_, choose, eq, ne
from isoshade.operations.table import primitive, row, section
from isoshade.operations.terms import Term

_BITS_OF_2_TO_31 = 0x4F000000

section("Arithmetic and conversion")

NUMBERS = "I, I -> I | U, U -> U | F, F -> F"
_SCALED = "matCxR, float -> matCxR | float, matCxR -> matCxR"
_ENTRYWISE = f"matCxR, matCxR -> matCxR | {_SCALED}"


def _slopes_of_extreme(result: Term, x: Term, y: Term) -> tuple[Term, Term]:
    """At a tie the first argument is the one that counts, as it is the one that Python returns."""
    return eq(result, x), ne(result, x)


minimum = primitive(
    "min", NUMBERS, min, "The lesser value.", ["min"], twins=(min,), derivative=_slopes_of_extreme
)
maximum = primitive(
    "max", NUMBERS, max, "The greater value.", ["max"], twins=(max,), derivative=_slopes_of_extreme
)


def by_column(function: Callable[..., Term], *operands: Term) -> Term:
    """`function` of the matching columns of matrices. A scalar goes with every column."""
    matrix = next(operand for operand in operands if isinstance(operand.type, ir.Matrix))
    columns = [operand.parts or [operand] * len(matrix.parts) for operand in operands]
    return matrix.join(matrix.type, list(map(function, *columns)))


def divide(x: float, y: float) -> float:
    if y == 0:
        return nan if x == 0 or isnan(x) else copysign(inf, x) * copysign(1, y)
    return x / y


@row(f"{NUMBERS} | {_ENTRYWISE}", operator.add, public=(), symbol="+", derivative=lambda _, x, y: (1, 1))
def add(x: Term, y: Term) -> Term:
    """The sum. Uints and vectors of integers wrap."""
    return by_column(add, x, y)


@row(f"{NUMBERS} | {_ENTRYWISE}", operator.sub, public=(), symbol="-", derivative=lambda _, x, y: (1, -1))
def sub(x: Term, y: Term) -> Term:
    """The difference. Uints and vectors of integers wrap."""
    return by_column(sub, x, y)


@row(f"{NUMBERS} | {_SCALED}", operator.mul, public=(), symbol="*", derivative=lambda _, x, y: (y, x))
def mul(x: Term, y: Term) -> Term:
    """The product of each pair of components. Uints and vectors of integers wrap."""
    return by_column(mul, x, y)


@row(
    f"F, F -> F | {_ENTRYWISE}",
    divide,
    public=(),
    symbol="/",
    derivative=lambda result, x, y: (1 / y, -result / y),
)
def div(x: Term, y: Term) -> Term:
    """The quotient as a float, for integers too."""
    return by_column(div, x, y)


@row(
    "I -> I | U -> U | F -> F | matCxR -> matCxR",
    operator.neg,
    public=(),
    symbol="-",
    derivative=lambda _, x: -1,
)
def neg(x: Term) -> Term:
    """The negation. Uints and vectors of integers wrap."""
    return by_column(neg, x) if isinstance(x.type, ir.Matrix) else 0 - x


@row("I -> I | U -> U | F -> F", abs, twins=(abs,), derivative=lambda _, x: x.call("sign", [x]))
def abs_(x: Term) -> Term:
    """The magnitude."""
    return x  # a uint; the others are primitive


@row("F, F -> F", public=(), derivative=lambda _, x, y: (y, x))
def chain(x: Term, y: Term) -> Term:
    # The chain rule's product, in which zero wins over infinity and NaN. So the side of a choice
    # that was not taken adds nothing to a gradient, whatever it holds.
    return choose(eq(x, 0) | eq(y, 0), 0, x * y)


@row("B -> F | I -> F | U -> F", float, public=())
def to_float(x: Term) -> Term:
    return choose(x, 1.0, 0.0) if x.scalar is ir.BOOL else x.cast(ir.FLOAT)


def _nearest_int(x: Term) -> Term:
    number = choose(abs(x) >= 1, x, 0)  # NaN fails the test
    inside = minimum(maximum(number, INT_MIN), 2**31 - 2**7)  # the last float below 2 ** 31
    return choose(x >= 2**31, INT_MAX, inside.cast(ir.INT))


@row("B -> I | U -> I | F -> I", as_int, public=())
def to_int(x: Term) -> Term:
    if x.scalar is not ir.FLOAT:
        return choose(x, 1, 0) if x.scalar is ir.BOOL else x.bits(ir.INT)
    # By its bits: with `exact=False`, a driver may merge comparisons of floats and overlook a NaN.
    in_range = (x.bits(ir.INT) & INT_MAX) < _BITS_OF_2_TO_31
    # A branch that is never taken costs less than the choices in it.
    return all_(in_range).branch("int_from", lambda x: x.cast(ir.INT), _nearest_int, x)


@row("B -> U | I -> U | F -> U", as_uint, public=())
def to_uint(x: Term) -> Term:
    if x.scalar is not ir.FLOAT:
        return (to_int(x) if x.scalar is ir.BOOL else x).bits(ir.UINT)
    inside = minimum(choose(x >= 1, x, 0), 2**32 - 2**8)  # the last float below 2 ** 32
    return choose(x >= 2**32, UINT_MAX, inside.cast(ir.UINT))


@row("I -> B | U -> B | F -> B", bool, public=())
def to_bool(x: Term) -> Term:
    return ne(x, 0)
