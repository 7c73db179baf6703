"""Division with a remainder, as Python and as GLSL define it."""

import math
import operator

from isoshade import ir
from isoshade.operations.derivatives import OfPart
from isoshade.operations.numbers import INT_MIN
from isoshade.operations.rows.basic import NUMBERS, maximum
from isoshade.operations.rows.common import (
    INFINITY_BITS,
    MAGNITUDE_BITS,
    copysign,
    floor,
    round_even,
    two_to_the,
)
from isoshade.operations.rows.integer import INTEGERS, quotient, several, shl
from isoshade.operations.rows.logic import any_, choose, eq
from isoshade.operations.table import row, section
from isoshade.operations.terms import Term

section("Division with a remainder")

_SMALLEST_NORMAL = 2.0**-126


def _power_of_two(divisor: Term) -> int | None:
    """The exponent of a constant divisor that is 1, 2, 4, ..."""
    fraction, exponent = math.frexp(divisor.uniform_value or 0)
    return exponent - 1 if fraction == 0.5 and 0 < exponent < 128 else None


def _is_positive_int(divisor: Term) -> bool:
    return divisor.scalar is ir.INT and (divisor.uniform_value or 0) > 0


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


def _reduced(wrapped: Term, estimate: Term, modulus: Term) -> Term:
    """A number less nearly all the multiples of `modulus` in it, from its low 32 bits and a float near it."""
    return wrapped - floor(estimate * (1 / modulus.cast(ir.FLOAT))).cast(ir.INT) * modulus


def _near_remainder(digits: Term, doublings: Term, modulus: Term) -> Term:
    """`digits * 2**doublings % modulus`, give or take one modulus, if the quotient is below 2**20."""
    return _reduced(shl(digits, doublings), digits.cast(ir.FLOAT) * two_to_the(doublings), modulus)


def _far_remainder(digits: Term, doublings: Term, modulus: Term) -> Term:
    """The same for up to 255 doublings, by squaring. A loop would use up llvmpipe's cap on iterations."""

    def product(x: Term, y: Term) -> Term:
        rough = _reduced(x * y, x.cast(ir.FLOAT) * y.cast(ir.FLOAT), modulus)
        return _reduced(rough, rough.cast(ir.FLOAT), modulus)

    power = _near_remainder(digits.like(1), doublings >> 3, modulus)
    for _ in range(3):
        power = product(power, power)
    return product(power, _near_remainder(digits, doublings & 7, modulus))


def _slopes_of_remainder(result: Term, x: Term, y: Term) -> tuple[float, Term]:
    return 1, round_even((result - x) / y)


@row("F, F -> F", math.fmod, twins=(math.fmod,), specialise=(1,), derivative=_slopes_of_remainder)
def fmod(x: Term, y: Term) -> Term:
    """The exact remainder, with the sign of `x`."""
    # Each float is a 24-bit integer times a power of two, and integers do not round.
    dividend, divisor = (each.bits(ir.INT) & MAGNITUDE_BITS for each in (x, y))
    digits, modulus = (each & 0x7FFFFF | 0x800000 for each in (dividend, divisor))
    doublings = maximum((dividend >> 23) - (divisor >> 23), 0)
    rest = any_(doublings > 19).branch(
        "remainder", _far_remainder, _near_remainder, digits, doublings, modulus
    )
    rest = choose(rest < 0, rest + modulus, choose(rest < modulus, rest, rest - modulus))
    size = rest.cast(ir.FLOAT) * 2.0**-23 * (divisor & INFINITY_BITS).bits(ir.FLOAT)
    possible = (dividend < INFINITY_BITS) & (abs(y) >= _SMALLEST_NORMAL)
    return choose(possible, choose(dividend < divisor, x, copysign(size, x)), math.nan)


@row(NUMBERS, operator.floordiv, public=(), symbol="//", specialise=(1,), derivative="flat")
def floor_div(x: Term, y: Term) -> Term:
    """The quotient rounded down. An integer divided by zero is 0."""
    power = _power_of_two(y)
    if x.scalar is not ir.FLOAT:
        if power is not None:
            return x >> power
        if _is_positive_int(y):
            sign = x >> 31  # flipping the bits of a negative number and of its quotient rounds down
            return quotient((x ^ sign).bits(ir.UINT), y.bits(ir.UINT)).bits(ir.INT) ^ sign
        whole, remainder = _truncated(x, y)
    elif power is not None:
        return floor(floor(x) * 0.5**power if power else x)  # a tiny `x` could scale to zero
    else:
        remainder = fmod(x, y)
        scale = choose(abs(y) > 1 / _SMALLEST_NORMAL, 0.25, 1.0)  # or a driver's `1 / y` would vanish
        whole = round_even((x - remainder) * scale / (y * scale))
    return whole if x.scalar is ir.UINT else choose(_signs_differ(remainder, y), whole - 1, whole)


@row(NUMBERS, operator.mod, public=(), symbol="%", specialise=(1,), derivative=_slopes_of_remainder)
def mod(x: Term, y: Term) -> Term:
    """The exact remainder, with the sign of `y`. An integer's remainder by zero is 0."""
    power = _power_of_two(y)
    if power is not None:
        if x.scalar is not ir.FLOAT:
            return x & y - 1
        return x - (floor_div(x, y) * y if power else floor(x))
    if _is_positive_int(y):
        return x - floor_div(x, y) * y
    if x.scalar is ir.FLOAT:
        remainder = fmod(x, y)
        return choose(_signs_differ(remainder, y), remainder + y, copysign(remainder, y))
    remainder = _truncated(x, y)[1]
    return remainder if x.scalar is ir.UINT else choose(_signs_differ(remainder, y), remainder + y, remainder)


@row("F, F -> F", public=["mod"], derivative=_slopes_of_remainder)
def glsl_mod(x: Term, y: Term) -> Term:
    """`x - y * floor(x / y)`: cheaper than `%`, but it rounds as that formula does."""
    remainder = x - y * floor(x / y)
    # A driver's `6.0 / 3.0` may fall just short of 2.
    return choose(abs(remainder) < abs(y), remainder, remainder - y)


@row(
    "I, I -> I, I | U, U -> U, U | F, F -> F, F",
    public=(),
    twins=(divmod,),
    specialise=(1,),
    derivative=OfPart(1, lambda result, x, y: (1, -result[0])),
)
def divmod_(x: Term, y: Term) -> Term:
    """`(x // y, x % y)`."""
    return several(floor_div(x, y), mod(x, y))
