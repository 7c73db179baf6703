"""Rounding, blending, and the parts of a float."""

import math
from collections.abc import Callable

from isoshade import ir
from isoshade.operations.derivatives import OfPart
from isoshade.operations.rows.basic import maximum, minimum, to_int
from isoshade.operations.rows.integer import highest_bit, quotient, several
from isoshade.operations.rows.logic import choose, eq
from isoshade.operations.table import primitive, row, section
from isoshade.operations.terms import Term

section("Common functions")

SIGN_BIT, MAGNITUDE_BITS, INFINITY_BITS = 0x80000000, 0x7FFFFFFF, 0x7F800000
_TO_WHOLE = "I -> I | U -> U | F -> I"


def _rounding(name: str, whole: Callable[[float], int], doc: str, *aliases: str) -> Callable[..., Term]:
    def python(x: float) -> float:
        return math.copysign(whole(x), x) if math.isfinite(x) else x

    return primitive(name, "F -> F", python, doc, [*aliases, name], derivative="flat")


floor = _rounding("floor", math.floor, "The nearest whole number below or equal, as a float.")
ceil = _rounding("ceil", math.ceil, "The nearest whole number above or equal, as a float.")
trunc = _rounding("trunc", math.trunc, "The nearest whole number towards zero, as a float.")
round_even = _rounding(
    "round_even", round, "The nearest whole number, as a float. Halves go to even.", "round"
)


@row(_TO_WHOLE, public=(), twins=(math.floor,))
def floor_int(x: Term) -> Term:
    """The nearest integer below or equal."""
    return to_int(floor(x)) if x.scalar is ir.FLOAT else x


@row(_TO_WHOLE, public=(), twins=(math.ceil,))
def ceil_int(x: Term) -> Term:
    """The nearest integer above or equal."""
    return to_int(ceil(x)) if x.scalar is ir.FLOAT else x


@row(_TO_WHOLE, public=(), twins=(math.trunc,))
def trunc_int(x: Term) -> Term:
    """The nearest integer towards zero."""
    return to_int(x) if x.scalar is ir.FLOAT else x


@row(_TO_WHOLE, public=(), twins=(round,))
def round_int(x: Term) -> Term:
    """The nearest integer. Halves go to even."""
    return to_int(round_even(x)) if x.scalar is ir.FLOAT else x


@row("F -> F", public=(), twins=(math.fabs,), derivative="formula")
def fabs(x: Term) -> Term:
    """The magnitude, as a float."""
    return abs(x)


@row("I -> I | F -> F", derivative="flat")
def sign(x: Term) -> Term:
    """1, 0 or -1."""
    return choose(x > 0, x.like(1), choose(x < 0, x.like(-1), 0))


@row(
    "F, F -> F",
    math.copysign,
    twins=(math.copysign,),
    derivative=lambda _, x, y: (sign(x) * copysign(1, y), 0),
)
def copysign(x: Term, y: Term) -> Term:
    """The magnitude of `x` with the sign of `y`."""
    return (_magnitude_bits(x) | y.bits(ir.UINT) & SIGN_BIT).bits(ir.FLOAT)


@row("F -> F", derivative="formula")
def fract(x: Term) -> Term:
    """`x - floor(x)`."""
    return x - floor(x)


@row("F -> F, F", twins=(math.modf,), derivative=OfPart(0, lambda _, x: 1))
def modf(x: Term) -> Term:
    """The fractional and whole parts, both with the sign of `x`."""
    whole = trunc(x)
    return several(copysign(choose(eq(x, whole), 0, x - whole), x), whole)


@row("I, I, I -> I | U, U, U -> U | F, F, F -> F", derivative="formula")
def clamp(x: Term, low: Term, high: Term) -> Term:
    """`min(max(x, low), high)`."""
    return minimum(maximum(x, low), high)


def _loose_mix(x: Term, y: Term, a: Term) -> Term:
    """Two fused steps, like `x + (y - x) * a`, but that would lose a small `y` at its own end."""
    return mix(x, y, a) if a.scalar is ir.BOOL else x - x * a + y * a


@row(
    "B, B, B -> B | I, I, B -> I | U, U, B -> U | F, F, B -> F | F, F, F -> F",
    loose=_loose_mix,
    derivative="formula",
)
def mix(x: Term, y: Term, a: Term) -> Term:
    """`x * (1 - a) + y * a`. With bools for `a`: `y` where they are true, else `x`."""
    return choose(a, y, x) if a.scalar is ir.BOOL else x * (1 - a) + y * a


@row("F, F -> F", derivative="flat")
def step(edge: Term, x: Term) -> Term:
    """0 where `x < edge`, else 1."""
    return choose(x < edge, 0.0, 1.0)


@row("F, F, F -> F", derivative="formula")
def smoothstep(edge0: Term, edge1: Term, x: Term) -> Term:
    """A smooth ramp from 0 at `edge0` to 1 at `edge1`, which may be the lesser."""
    # Equal edges can give NaN. With 0 first, Python's `max` drops it, as a device's does.
    t = minimum(maximum(0, (x - edge0) / (edge1 - edge0)), 1)
    return t * t * (3 - 2 * t)


@row("F, F, F -> F", derivative="formula")
def fma(a: Term, b: Term, c: Term) -> Term:
    """`a * b + c`, rounded twice."""
    return a * b + c


def _magnitude_bits(x: Term) -> Term:
    return x.bits(ir.UINT) & MAGNITUDE_BITS


# These look at the bits, because a driver may assume that no float is NaN or infinite.
@row("F -> B", math.isnan, twins=(math.isnan,))
def isnan(x: Term) -> Term:
    """Whether `x` is NaN."""
    return _magnitude_bits(x) > INFINITY_BITS


@row("F -> B", math.isinf, twins=(math.isinf,))
def isinf(x: Term) -> Term:
    """Whether `x` is infinite."""
    return eq(_magnitude_bits(x), INFINITY_BITS)


@row("F -> B", math.isfinite, twins=(math.isfinite,))
def isfinite(x: Term) -> Term:
    """Whether `x` is neither infinite nor NaN."""
    return _magnitude_bits(x) < INFINITY_BITS


@row("F -> F, I", twins=(math.frexp,), derivative=OfPart(0, lambda result, x: ldexp(1, -result[1])))
def frexp(x: Term) -> Term:
    """`(m, e)` such that `x == m * 2**e` and `0.5 <= abs(m) < 1`; `(x, 0)` if there are none."""
    magnitude = _magnitude_bits(x)
    shortfall = maximum(23 - highest_bit(magnitude), 0)  # above zero for subnormal numbers
    normal = magnitude << shortfall
    fraction = copysign((normal & 0x7FFFFF | 0x3F000000).bits(ir.FLOAT), x)
    exponent = (normal >> 23).bits(ir.INT) - 126 - shortfall
    usual = (magnitude > 0) & (magnitude < INFINITY_BITS)
    return several(choose(usual, fraction, x), choose(usual, exponent, 0))


def two_to_the(power: Term) -> Term:
    """For an int from -126 to 127."""
    return (power + 127 << 23).bits(ir.FLOAT)


@row(
    "F, I -> F",
    math.ldexp,
    twins=(math.ldexp,),
    specialise=(1,),
    derivative=lambda _, x, exponent: (ldexp(1, exponent), 0),
)
def ldexp(x: Term, exponent: Term) -> Term:
    """`x * 2**exponent`, exactly."""
    # Three factors span the whole range of floats, though no single one can.
    exponent = clamp(exponent, -300, 300)
    third = quotient(exponent, 3)
    factor = two_to_the(third)
    return x * factor * factor * two_to_the(exponent - 2 * third)
