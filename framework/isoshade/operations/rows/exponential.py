"""Powers, roots and logarithms."""

import math
from collections.abc import Callable
from typing import Any

from isoshade import ir
from isoshade.operations.derivatives import Slopes
from isoshade.operations.rows.basic import chain, divide, maximum, minimum
from isoshade.operations.rows.common import copysign, floor, isfinite
from isoshade.operations.rows.logic import any_, choose, eq, ne
from isoshade.operations.table import primitive, row, section
from isoshade.operations.terms import Term, polynomial, total

section("Powers and logarithms")

_MOST_MULTIPLIED = 64  # the largest constant exponent that is written out as products
_MOST_ROUGH = 4  # a larger exponent would magnify the error of the driver's logarithm too much


def ieee(function: Callable[..., float], at_zero: float = math.nan) -> Callable[..., float]:
    """A `math` function that gives infinity or NaN where it would raise."""

    def answer(x: float, *more: float) -> float:
        try:
            return function(x, *more)
        except OverflowError:
            return math.inf
        except ValueError:
            return at_zero if x == 0 else math.nan

    return answer


def math_primitive(function: Callable[..., Any], doc: str, derivative: Slopes) -> Callable[..., Term]:
    name = function.__name__
    return primitive(name, "F -> F", ieee(function), doc, [name], twins=(function,), derivative=derivative)


sqrt = math_primitive(math.sqrt, "The square root.", lambda result, x: 0.5 / result)
inversesqrt = primitive(
    "inversesqrt",
    "F -> F",
    ieee(lambda x: divide(1, math.sqrt(x))),
    "`1 / sqrt(x)`.",
    ["inversesqrt"],
    derivative=lambda result, x: -0.5 * result / x,
)
exp = math_primitive(math.exp, "`e**x`.", lambda result, x: result)
exp2 = math_primitive(math.exp2, "`2**x`.", lambda result, x: result * math.log(2))
_rough_log2 = primitive("rough_log2", "F -> F", ieee(math.log2, -math.inf))
_positive_pow = primitive("positive_pow", "F, F -> F", ieee(math.pow))
_natural_log = ieee(math.log, -math.inf)


def _logarithm(x: Term, base: float) -> Term:
    """Near 1 a series takes over, as the driver's error there is as large as the answer."""
    ratio = (x - 1) / (x + 1)
    series = ratio * polynomial(ratio * ratio, [2 / n / math.log(base) for n in (1, 3, 5, 7)])
    rough = _rough_log2(x) if base == 2 else _rough_log2(x) * math.log(2, base)
    return choose((x > 0.75) & (x < 1.35), series, rough)


def _slopes_of_log(result: Term, x: Term, base: Term | None = None) -> tuple[Term, ...]:
    return (1 / x,) if base is None else (1 / (x * log(base)), -result / (base * log(base)))


def _loose_log(x: Term, base: Term | None = None) -> Term:
    return _rough_log2(x) * math.log(2) if base is None else _rough_log2(x) / _rough_log2(base)


@row(
    "F -> F",
    ieee(math.log2, -math.inf),
    twins=(math.log2,),
    loose=lambda x: _rough_log2(x),
    derivative=lambda _, x: math.log2(math.e) / x,
)
def log2(x: Term) -> Term:
    """The logarithm to base 2."""
    return _logarithm(x, 2)


@row(
    "F -> F | F, F -> F",
    lambda x, *base: math.log(x, *base) if base else _natural_log(x),
    twins=(math.log,),
    specialise=(1,),
    loose=_loose_log,
    derivative=_slopes_of_log,
)
def log(x: Term, base: Term | None = None) -> Term:
    """The natural logarithm, or that to `base`."""
    return _logarithm(x, math.e) if base is None else log2(x) / log2(base)


@row("F -> F", math.log10, twins=(math.log10,), derivative=lambda _, x: math.log10(math.e) / x)
def log10(x: Term) -> Term:
    """The logarithm to base 10. Exact for the powers of ten that a float holds exactly."""
    estimate = _logarithm(x, 10)
    whole = floor(estimate + 0.5)
    power = x.like(1)
    for bit in (8, 4, 2, 1):
        half = floor(whole * (1 / bit)) * 0.5
        power = choose(ne(half, floor(half)), power * 10.0**bit, power)
    return choose(eq(power, x), whole, estimate)


@row("F -> F", math.expm1, twins=(math.expm1,), derivative=lambda _, x: exp(x))
def expm1(x: Term) -> Term:
    """`exp(x) - 1`, accurate near zero."""
    series = x * polynomial(x, [1 / math.factorial(n) for n in range(1, 9)])
    return choose(abs(x) < 0.5, series, exp(x) - 1)


@row("F -> F", math.log1p, twins=(math.log1p,), derivative=lambda _, x: 1 / (1 + x))
def log1p(x: Term) -> Term:
    """`log(1 + x)`, accurate near zero."""
    ratio = x / (2 + x)
    series = ratio * polynomial(ratio * ratio, [2 / n for n in range(1, 14, 2)])
    return choose((x > -0.5) & (x < 1), series, log(1 + x))


@row("I -> I | U -> I", math.isqrt, public=(), twins=(math.isqrt,))
def isqrt(x: Term) -> Term:
    """The square root of an integer, rounded down."""
    x = x.bits(ir.UINT)
    root = minimum((sqrt(x.cast(ir.FLOAT)) + 0.5).cast(ir.UINT), 0xFFFF)  # right, or one too many
    return choose(root * root > x, root - 1, root).bits(ir.INT)


@row("F -> F", math.cbrt, twins=(math.cbrt,), derivative=lambda result, x: 1 / (3 * result * result))
def cbrt(x: Term) -> Term:
    """The cube root."""
    size = abs(x)
    guess = _positive_pow(size, 1 / 3)
    root = guess + (size / (guess * guess) - guess) * (1 / 3)
    return choose((size > 0) & isfinite(x), copysign(root, x), x)


@row(
    "F, F -> F | F, F, F -> F",
    math.hypot,
    twins=(math.hypot,),
    derivative=lambda result, *sides: tuple(chain(side, 1 / result) for side in sides),
)
def hypot(x: Term, y: Term, z: Term | None = None) -> Term:
    """The square root of the sum of the squares, even where those overflow or vanish."""
    sides = [x, y] if z is None else [x, y, z]
    longest = abs(x)
    for side in sides[1:]:
        longest = maximum(longest, abs(side))
    huge, tiny = longest > 2.0**50, longest < 2.0**-50
    scale = choose(huge, 2.0**-90, choose(tiny, 2.0**90, 1.0))
    scaled = [side * scale for side in sides]
    root = sqrt(total([side * side for side in scaled]))
    return root * choose(huge, 2.0**90, choose(tiny, 2.0**-90, 1.0))


def _multiplied(x: Term, exponent: int) -> Term:
    if exponent < 2:
        return x if exponent else x.like(1)
    root = _multiplied(x, exponent // 2)
    return root * root * x if exponent % 2 else root * root


def _squaring_step(result: Term, base: Term, exponent: Term) -> tuple[Term, Term, Term]:
    return choose(ne(exponent & 1, 0), result * base, result), base * base, exponent >> 1


def _whole_power(x: Term, y: Term) -> Term:
    known = y.uniform_value
    if known is not None and abs(known) <= _MOST_MULTIPLIED:
        power = _multiplied(x, int(abs(known)))
    else:
        power = x.like(1).repeat(
            [x, abs(y).bits(ir.UINT)],
            lambda result, base, exponent: any_(exponent > 0),
            _squaring_step,
            most_rounds=32,
        )
    if y.scalar is ir.UINT:
        return power
    return choose(y < 0, 1 / power if x.scalar is ir.FLOAT else choose(eq(abs(x), 1), power, 0), power)


def _power(x: Term, y: Term, loose: bool) -> Term:
    known = y.uniform_value
    if y.scalar is not ir.FLOAT or (known is not None and abs(known) <= _MOST_MULTIPLIED and known % 1 == 0):
        return _whole_power(x, y)
    if known in (0.5, -0.5):
        return sqrt(x) if known > 0 else inversesqrt(x)
    if x.uniform_value == 2:
        return exp2(y)
    mild = loose or (known is not None and abs(known) <= _MOST_ROUGH)
    size = _positive_pow(abs(x), y) if mild else exp2(y * log2(abs(x)))
    power = choose(eq(x, 0), choose(y > 0, 0.0, math.inf), size)
    half = y * 0.5
    of_negative = choose(ne(y, floor(y)), math.nan, choose(ne(half, floor(half)), -power, power))
    return choose(eq(y, 0), 1, choose(x < 0, of_negative, power))


def _loose_pow(x: Term, y: Term) -> Term:
    return _power(x, y, loose=True)


def _slopes_of_power(result: Term, x: Term, y: Term) -> tuple[Term, Term]:
    return chain(y, pow_(x, y - 1)), chain(result, log(x))


def _python_pow(x: Any, y: Any) -> Any:
    if type(x) is float:
        return math.pow(x, y)
    if y < 0:
        raise ValueError("the result is not an integer")
    return pow(x, y, 2**32)


@row(
    "I, I -> I | U, U -> U | U, I -> U | F, I -> F | F, U -> F | F, F -> F",
    _python_pow,
    symbol="**",
    twins=(pow,),
    specialise=(0, 1),
    loose=_loose_pow,
    derivative=_slopes_of_power,
)
def pow_(x: Term, y: Term) -> Term:
    """`x` to the power `y`. A negative `x` needs a whole `y`. Integers give an integer, or a float
    if `y` is negative. For a uint or a vector, a run-time `y` must be sure not to be negative."""
    return _power(x, y, loose=False)


@row(
    "F, F -> F",
    math.pow,
    public=(),
    twins=(math.pow,),
    specialise=(0, 1),
    loose=_loose_pow,
    derivative=_slopes_of_power,
)
def float_pow(x: Term, y: Term) -> Term:
    """`x ** y`, as a float."""
    return pow_(x, y)


# Fitted to `erfc(x) * exp(x * x) / t` for `t = 1 / (1 + x / 2)` and `x` from 0 to 10.
_ERFC = (
    0.282082358,
    0.282453822,
    0.242479575,
    0.205359417,
    -0.0333960037,
    0.288509768,
    -0.496823929,
    0.289442884,
    -0.0601079428,
)
_ERF = tuple(2 / math.sqrt(math.pi) * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(11))


def _slope_of_erf(result: Term, x: Term) -> Term:
    return exp(-(x * x)) * (2 / math.sqrt(math.pi))


@row("F -> F", math.erfc, twins=(math.erfc,), derivative=lambda result, x: -_slope_of_erf(result, x))
def erfc(x: Term) -> Term:
    """`1 - erf(x)`, accurate where that is small."""
    t = 1 / (1 + abs(x) * 0.5)
    tail = exp(-(x * x)) * t * polynomial(t, _ERFC)
    return choose(x < 0, 2 - tail, tail)


@row("F -> F", math.erf, twins=(math.erf,), derivative=_slope_of_erf)
def erf(x: Term) -> Term:
    """The error function."""
    return choose(abs(x) < 1, x * polynomial(x * x, _ERF), copysign(1 - erfc(abs(x)), x))
