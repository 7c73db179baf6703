"""Floats as bits, and several numbers in one uint."""

from isoshade import ir
from isoshade.operations.rows.basic import maximum, to_int
from isoshade.operations.rows.common import INFINITY_BITS, MAGNITUDE_BITS, clamp, round_even
from isoshade.operations.rows.logic import choose
from isoshade.operations.table import row, section
from isoshade.operations.terms import Term

section("Packing")

_REBIAS = (127 - 15) << 23  # between the exponents of float32 and float16
_HALF_INFINITY, _HALF_NAN = 0x7C00, 0x7E00


@row("F -> I", derivative="bits")
def float_bits_to_int(x: Term) -> Term:
    """A float32's bits as an int."""
    return x.bits(ir.INT)


@row("F -> U", derivative="bits")
def float_bits_to_uint(x: Term) -> Term:
    """A float32's bits as a uint."""
    return x.bits(ir.UINT)


@row("I -> F")
def int_bits_to_float(x: Term) -> Term:
    """The float32 with these bits."""
    return x.bits(ir.FLOAT)


@row("U -> F")
def uint_bits_to_float(x: Term) -> Term:
    """The float32 with these bits."""
    return x.bits(ir.FLOAT)


def _packed(fields: Term) -> Term:
    """One uint from a vector of integers, the first in the lowest bits."""
    width = 32 // ir.size_of(fields.type)
    packed, *others = (fields.bits(ir.UINT) & (1 << width) - 1).parts
    for number, field in enumerate(others, 1):
        packed |= field << width * number
    return packed


def _fields(packed: Term, count: int, scalar: ir.Scalar) -> Term:
    width = 32 // count
    raised = [packed << 32 - width * n for n in range(1, count)]
    return packed.join(ir.Vector(ir.UINT, count), [*raised, packed]).bits(scalar) >> 32 - width


def _quantised(v: Term, low: int, steps: int) -> Term:
    return _packed(clamp(to_int(round_even(v * steps)), low * steps, steps))


@row("vec2 -> uint", derivative="bits")
def pack_unorm2x16(v: Term) -> Term:
    """Two numbers from 0 to 1 in 16 bits each, the first lowest."""
    return _quantised(v, 0, 65535)


@row("vec2 -> uint", derivative="bits")
def pack_snorm2x16(v: Term) -> Term:
    """Two numbers from -1 to 1 in 16 bits each, the first lowest."""
    return _quantised(v, -1, 32767)


@row("vec4 -> uint", derivative="bits")
def pack_unorm4x8(v: Term) -> Term:
    """Four numbers from 0 to 1 in 8 bits each, the first lowest."""
    return _quantised(v, 0, 255)


@row("vec4 -> uint", derivative="bits")
def pack_snorm4x8(v: Term) -> Term:
    """Four numbers from -1 to 1 in 8 bits each, the first lowest."""
    return _quantised(v, -1, 127)


@row("uint -> vec2")
def unpack_unorm2x16(packed: Term) -> Term:
    """The reverse of `pack_unorm2x16`."""
    return _fields(packed, 2, ir.UINT).cast(ir.FLOAT) / 65535


@row("uint -> vec2")
def unpack_snorm2x16(packed: Term) -> Term:
    """The reverse of `pack_snorm2x16`."""
    return maximum(_fields(packed, 2, ir.INT).cast(ir.FLOAT) / 32767, -1)


@row("uint -> vec4")
def unpack_unorm4x8(packed: Term) -> Term:
    """The reverse of `pack_unorm4x8`."""
    return _fields(packed, 4, ir.UINT).cast(ir.FLOAT) / 255


@row("uint -> vec4")
def unpack_snorm4x8(packed: Term) -> Term:
    """The reverse of `pack_snorm4x8`."""
    return maximum(_fields(packed, 4, ir.INT).cast(ir.FLOAT) / 127, -1)


@row("vec2 -> uint", derivative="bits")
def pack_half2x16(v: Term) -> Term:
    """The two nearest float16 values, the first in the lowest bits."""
    bits = v.bits(ir.UINT)
    size = bits & MAGNITUDE_BITS
    normal = size - _REBIAS + 0xFFF + (size >> 13 & 1) >> 13  # ties go to even
    # Floats just above 0.5 are as far apart as subnormal halves, so the sum does the rounding.
    subnormal = (size.bits(ir.FLOAT) + 0.5).bits(ir.UINT) & 0x7FF
    beyond = choose(size > INFINITY_BITS, size.like(_HALF_NAN), _HALF_INFINITY)
    half = choose(size < (127 - 14) << 23, subnormal, choose(size < (127 + 16) << 23, normal, beyond))
    return _packed(half | bits >> 16 & 0x8000)


@row("uint -> vec2")
def unpack_half2x16(packed: Term) -> Term:
    """The reverse of `pack_half2x16`."""
    halves = _fields(packed, 2, ir.UINT)
    size = halves & 0x7FFF
    moved = size << 13
    subnormal = (size.cast(ir.FLOAT) * 2.0**-24).bits(ir.UINT)
    larger = choose(size < _HALF_INFINITY, moved + _REBIAS, moved | INFINITY_BITS)
    return (choose(size < 0x400, subnormal, larger) | (halves & 0x8000) << 16).bits(ir.FLOAT)
