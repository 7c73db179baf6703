"""Circular and hyperbolic functions, from the primitives whose precision every driver promises."""

import math

from isoshade import ir
from isoshade.operations.rows.basic import minimum
from isoshade.operations.rows.common import copysign, floor, round_even
from isoshade.operations.rows.exponential import exp, expm1, hypot, log, log1p, math_primitive, sqrt
from isoshade.operations.rows.logic import choose, eq, ne
from isoshade.operations.table import row, section
from isoshade.operations.terms import Formula, Term, polynomial

section("Trigonometry")

# Pi / 2 in pieces of few bits, whose products with a count of quarter turns do not round.
_QUARTER_TURN = (201 / 2**7, 253 / 2**19, 170 / 2**27, math.pi / 2 - 201 / 2**7 - 253 / 2**19 - 170 / 2**27)
# Fitted to `atan(x) / x` as a polynomial in `x * x`, for `x` from 0 to 1.
_ATAN = (
    1.0,
    -0.333331527,
    0.199937718,
    -0.14211047,
    0.106659711,
    -0.075521414,
    0.0432109883,
    -0.0163673854,
    0.00292055537,
)
_SQUARE_SWAMPS_ONE = 4096.0

sin = math_primitive(math.sin, "The sine of an angle in radians.", lambda _, x: cos(x))
cos: Formula = math_primitive(math.cos, "The cosine of an angle in radians.", lambda _, x: -sin(x))


@row("F -> F", math.radians, twins=(math.radians,), derivative="formula")
def radians(degrees: Term) -> Term:
    """Degrees as radians."""
    return degrees * (math.pi / 180)


@row("F -> F", math.degrees, twins=(math.degrees,), derivative="formula")
def degrees(radians: Term) -> Term:
    """Radians as degrees."""
    return radians * (180 / math.pi)


@row("F -> F", math.tan, twins=(math.tan,), derivative=lambda result, x: 1 + result * result)
def tan(x: Term) -> Term:
    """The tangent of an angle in radians."""
    quarters = round_even(x * (2 / math.pi))
    for piece in _QUARTER_TURN:
        x -= quarters * piece
    # Lambert's continued fraction, cut off after five terms.
    square = x * x
    rise, run = x * polynomial(square, (1, -1 / 9, 1 / 945)), polynomial(square, (1, -4 / 9, 1 / 63))
    halves = quarters * 0.5
    odd = ne(halves, floor(halves))
    return choose(odd, -run, rise) / choose(odd, rise, run)


def _acute_angle(ratio: Term, steep: Term) -> Term:
    """The angle whose tangent, or cotangent where `steep`, is a `ratio` from 0 to 1."""
    angle = ratio * polynomial(ratio * ratio, _ATAN)
    return choose(steep, math.pi / 2 - angle, angle)


def _slopes_of_angle(result: Term, y: Term, x: Term | None = None) -> tuple[Term, ...]:
    if x is None:
        return (1 / (1 + y * y),)
    radius = hypot(x, y)  # its square could overflow or vanish
    return x / radius / radius, -y / radius / radius


@row("F, F -> F", math.atan2, twins=(math.atan2,), derivative=_slopes_of_angle)
def atan2(y: Term, x: Term) -> Term:
    """The angle of the point `(x, y)`, from -pi to pi."""
    rise, run = abs(y), abs(x)
    steep = rise > run
    ratio = choose(steep, run, rise) / choose(steep, rise, run)
    angle = _acute_angle(choose(eq(rise, run), choose(eq(run, 0), 0.0, 1.0), ratio), steep)
    return copysign(choose(x.bits(ir.INT) < 0, math.pi - angle, angle), y)


@row("F -> F | F, F -> F", lambda y, x=1.0: math.atan2(y, x), twins=(math.atan,), derivative=_slopes_of_angle)
def atan(y: Term, x: Term | None = None) -> Term:
    """The angle whose tangent is `y`; with two arguments, `atan2(y, x)`."""
    if x is not None:
        return atan2(y, x)
    size = abs(y)
    steep = size > 1
    return copysign(_acute_angle(choose(steep, 1 / size, size), steep), y)


@row("F -> F", math.asin, twins=(math.asin,), derivative=lambda _, x: 1 / sqrt((1 - x) * (1 + x)))
def asin(x: Term) -> Term:
    """The angle whose sine is `x`."""
    return atan2(x, sqrt((1 - x) * (1 + x)))


@row("F -> F", math.acos, twins=(math.acos,), derivative=lambda _, x: -1 / sqrt((1 - x) * (1 + x)))
def acos(x: Term) -> Term:
    """The angle whose cosine is `x`."""
    return atan2(sqrt((1 - x) * (1 + x)), x)


def _half_exp(x: Term) -> Term:
    """`exp(abs(x)) / 2`, which is finite a little further than `exp` is."""
    root = exp(abs(x) * 0.5)
    return root * 0.5 * root


@row("F -> F", math.sinh, twins=(math.sinh,), derivative=lambda _, x: cosh(x))
def sinh(x: Term) -> Term:
    """The hyperbolic sine."""
    series = x * polynomial(x * x, [1 / math.factorial(n) for n in range(1, 10, 2)])
    half = _half_exp(x)
    return choose(abs(x) < 1, series, copysign(half - 0.25 / half, x))


@row("F -> F", math.cosh, twins=(math.cosh,), derivative=lambda _, x: sinh(x))
def cosh(x: Term) -> Term:
    """The hyperbolic cosine."""
    half = _half_exp(x)
    return half + 0.25 / half


@row("F -> F", math.tanh, twins=(math.tanh,), derivative=lambda _, x: 1 / cosh(x) / cosh(x))
def tanh(x: Term) -> Term:
    """The hyperbolic tangent."""
    size = abs(x)
    growth = expm1(2 * choose(size > 10, 10, size))  # the result is 1 from there on
    share = minimum(growth, 2) / (growth + 2)
    return copysign(choose(growth < 2, share, 1 - share), x)


@row("F -> F", math.asinh, twins=(math.asinh,), derivative=lambda _, x: 1 / hypot(x, 1))
def asinh(x: Term) -> Term:
    """The inverse hyperbolic sine."""
    size, square = abs(x), x * x
    moderate = log1p(size + square / (1 + sqrt(1 + square)))
    return copysign(choose(size > _SQUARE_SWAMPS_ONE, log(size) + math.log(2), moderate), x)


@row("F -> F", math.acosh, twins=(math.acosh,), derivative=lambda _, x: 1 / (sqrt(x - 1) * sqrt(x + 1)))
def acosh(x: Term) -> Term:
    """The inverse hyperbolic cosine."""
    excess = x - 1
    moderate = log1p(excess + sqrt(excess) * sqrt(x + 1))
    return choose(x > _SQUARE_SWAMPS_ONE, log(x) + math.log(2), moderate)


@row("F -> F", math.atanh, twins=(math.atanh,), derivative=lambda _, x: 1 / ((1 - x) * (1 + x)))
def atanh(x: Term) -> Term:
    """The inverse hyperbolic tangent."""
    size = abs(x)
    return copysign(0.5 * log1p(2 * size / (1 - size)), x)
