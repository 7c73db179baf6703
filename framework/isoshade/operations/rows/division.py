"""Division with a remainder, as Python and as GLSL define it."""

import math
import operator

from isoshade import ir
from isoshade.operations.numbers import INT_MIN
from isoshade.operations.rows.basic import NUMBERS, maximum
from isoshade.operations.rows.common import copysign, floor, isfinite, round_even
from isoshade.operations.rows.integer import INTEGERS, quotient, several
from isoshade.operations.rows.logic import any_, choose, eq
from isoshade.operations.table import row, section
from isoshade.operations.terms import Term

section("Division with a remainder")

_SMALLEST_DIVISOR = 2.0**-125  # half of anything less may be flushed to zero, and never reduce a remainder


def _power_of_two(divisor: Term) -> int | None:
    """The exponent of a constant divisor that is 1, 2, 4, ..."""
    fraction, exponent = math.frexp(divisor.uniform_value or 0)
    return exponent - 1 if fraction == 0.5 and exponent > 0 else None


def _truncated(x: Term, y: Term) -> tuple[Term, Term]:
    """C's quotient and remainder. Where those are undefined, the divisor is taken to be 1."""
    undefined = eq(y, 0)
    if x.scalar is ir.INT:
        undefined |= eq(y, -1) & eq(x, INT_MIN)
    divisor = choose(undefined, 1, y)
    whole = quotient(x, divisor)
    return choose(eq(y, 0), 0, whole), x - whole * divisor


def _signs_differ(remainder: Term, y: Term) -> Term:
    """Where a truncated division must take one more step to become a floored one."""
    return choose(y < 0, remainder > 0, remainder < 0)


@row(INTEGERS, public=(), specialise=(1,))
def trunc_div(x: Term, y: Term) -> Term:
    return _truncated(x, y)[0]


@row(INTEGERS, public=(), specialise=(1,))
def trunc_mod(x: Term, y: Term) -> Term:
    return _truncated(x, y)[1]


def _long_division_step(remainder: Term, divisor: Term) -> tuple[Term, Term]:
    """Takes away up to 11 bits' worth of divisors. With 12-bit factors, no step rounds."""
    divisor_bits = divisor.bits(ir.INT)
    doublings = maximum((remainder.bits(ir.INT) - divisor_bits >> 23) - 10, 0)
    scaled_bits = divisor_bits + (doublings << 23)
    scaled, high = scaled_bits.bits(ir.FLOAT), (scaled_bits & ~0xFFF).bits(ir.FLOAT)
    # The ratio may be a little off, so err upwards and give one divisor back.
    count = maximum(floor(remainder / scaled * (1 + 2.0**-20)), 1)
    half = count * (high * 0.5)  # twice this could overflow
    rest = remainder - half - half - count * (scaled - high)
    return choose(remainder < divisor, remainder, choose(rest < 0, rest + scaled, rest)), divisor


@row("F, F -> F", math.fmod, twins=(math.fmod,))
def fmod(x: Term, y: Term) -> Term:
    """The exact remainder, with the sign of `x`."""
    divisor = abs(y)
    possible = isfinite(x) & (divisor >= _SMALLEST_DIVISOR)
    remainder = choose(possible, abs(x), 0).repeat(
        [choose(possible, divisor, 1)], lambda rest, divisor: any_(rest >= divisor), _long_division_step
    )
    return choose(possible, copysign(remainder, x), math.nan)


@row(NUMBERS, operator.floordiv, public=(), symbol="//", specialise=(1,))
def floor_div(x: Term, y: Term) -> Term:
    """The quotient rounded down. An integer divided by zero is 0."""
    power = _power_of_two(y)
    if x.scalar is not ir.FLOAT:
        if power is not None:
            return x >> power
        whole, remainder = _truncated(x, y)
    elif power is not None:
        return floor(floor(x) * 0.5**power if power else x)  # a tiny `x` could scale to zero
    else:
        remainder = fmod(x, y)
        whole = round_even((x - remainder) / y)
    return whole if x.scalar is ir.UINT else choose(_signs_differ(remainder, y), whole - 1, whole)


@row(NUMBERS, operator.mod, symbol="%", specialise=(1,))
def mod(x: Term, y: Term) -> Term:
    """The exact remainder, with the sign of `y`. An integer's remainder by zero is 0."""
    power = _power_of_two(y)
    if power is not None:
        if x.scalar is not ir.FLOAT:
            return x & y - 1
        return x - (floor_div(x, y) * y if power else floor(x))
    if x.scalar is ir.FLOAT:
        remainder = fmod(x, y)
        return choose(_signs_differ(remainder, y), remainder + y, copysign(remainder, y))
    remainder = _truncated(x, y)[1]
    return remainder if x.scalar is ir.UINT else choose(_signs_differ(remainder, y), remainder + y, remainder)


@row("I, I -> I, I | U, U -> U, U | F, F -> F, F", public=(), twins=(divmod,), specialise=(1,))
def divmod_(x: Term, y: Term) -> Term:
    """`(x // y, x % y)`."""
    return several(floor_div(x, y), mod(x, y))
