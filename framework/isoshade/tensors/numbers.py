"""Library code that reads and writes each kind of element. Shaders have no doubles, so those go as bits.

Each conversion gives what numpy's would. Where numpy could not hold a value, it gives the nearest one.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from isoshade import ir, lang
from isoshade.compiler import UNORM_STEP
from isoshade.lang import uint, vec2
from isoshade.raster.kernels.memory import Address, Long, reader, writer
from isoshade.raster.kernels.texels import saturated
from isoshade.tensors.elements import UNORM8, ElementType, minifloat_values

_STORED = {1: ir.UINT8, 2: ir.UINT16, 4: ir.UINT, 8: ir.UINT64}
_FRACTION = (1 << 52) - 1  # of a double
_LARGEST = (1 << 63) - 1


@dataclass(frozen=True, eq=False)
class NumberCodec:
    """Between an element's bits, as a uint or a 64-bit integer, and its value."""

    name: str
    kind: str  # numpy's letter
    size: int
    table: tuple[uint, ...]  # for a float of 8 bits, the bits of each as a float32
    read: Any
    write: Any

    def as_float(self, bits: Any, to_odd: bool = False) -> float:
        """`to_odd` keeps the result from being rounded twice, if it is to be narrowed again."""
        if self.name == "unorm8":
            return float(bits) * UNORM_STEP
        if self.kind != "f":
            if self.size == 8:
                return _float_of_long(bits, self.kind == "i")
            return float(int(self.as_integer(bits))) if self.kind != "u" else float(bits)
        if self.name == "float64":
            return _narrowed(bits, to_odd)
        if self.name == "float16":
            return lang.unpack_half2x16(bits).x
        if self.size == 1:
            return lang.uint_bits_to_float(self.table[int(bits)])
        return lang.uint_bits_to_float(uint(bits << 16 if self.name == "bfloat16" else bits))

    def as_integer(self, bits: Any) -> Long:
        if self.kind == "f":
            return _truncated(bits if self.size == 8 else _widened(self.as_float(bits)))
        if self.kind == "b":
            return 1 if bits != 0 else 0
        if self.size == 8:
            return min(bits, _LARGEST) if self.kind == "u" else bits
        return int(bits << 32 - 8 * self.size) >> 32 - 8 * self.size if self.kind == "i" else bits

    def is_true(self, bits: Any) -> Any:
        if self.name == "float64":
            return bits << 1 != 0
        return self.as_float(bits) != 0 if self.kind == "f" else bits != 0

    def bits_from(self, other: "NumberCodec", bits: Any, least: Long, most: Long) -> Any:
        """The other's element as one of these. An integer is kept from `least` to `most`."""
        if self.kind == "b":
            return uint(1) if other.is_true(bits) else uint(0)
        if self.kind != "f":
            number = max(min(other.as_integer(bits), most), least)
            return _unsigned(number) if self.size == 8 else uint(number)
        if self.name == other.name:
            return bits
        return self.bits_of(other.as_float(bits, self.name == "float16"))

    def bits_of(self, value: float) -> Any:
        if self.name == "unorm8":
            # Floats from 2**23 on are whole numbers, so the sum rounds, and leaves the level in the low bits.
            return lang.float_bits_to_uint(saturated(value) * 255 + 2.0**23) & 255
        if self.name == "float16":
            return lang.pack_half2x16(vec2(value, 0))
        return _unsigned(_widened(value)) if self.size == 8 else lang.float_bits_to_uint(value)


@cache
def codec_of(element: ElementType) -> NumberCodec:
    is_minifloat = element.is_float and element.size == 1 and element is not UNORM8
    table = tuple(map(uint, minifloat_values(element).view(np.uint32).tolist())) if is_minifloat else ()
    stored = _STORED[element.size]
    return NumberCodec(element.name, element.dtype.kind, element.size, table, reader(stored), writer(stored))


def _signed(number: Long) -> Long:
    return number


def _unsigned(number: Address) -> Address:
    return number


def _float_of_long(bits: Address, signed: bool) -> float:
    negative = signed and _signed(bits) < 0
    magnitude = 0 - bits if negative else bits
    shift = lang.find_msb(uint(magnitude >> 32)) + 1
    top = magnitude >> shift
    # The lowest bit stands for all that were shifted out, so that converting 32 bits rounds as 64 would.
    rounded = float(uint(top) | (uint(1) if top << shift != magnitude else uint(0)))
    value = rounded * lang.int_bits_to_float(127 + shift << 23)
    return -value if negative else value


def _narrowed(double: Long, to_odd: bool) -> float:
    exponent, fraction = int(double >> 52 & 0x7FF) - 1023 + 127, double & _FRACTION
    shift = min(29 + max(1 - exponent, 0), 60)  # a subnormal keeps fewer bits
    significand = fraction | 1 << 52
    kept = significand >> shift
    rest, half = significand - (kept << shift), _signed(1) << shift - 1
    if to_odd:
        kept |= 1 if rest != 0 else 0
    elif rest > half or (rest == half and kept & 1 != 0):
        kept += 1
    # The leading bit of `kept` adds one to the exponent, and a carry from rounding another.
    bits = min((uint(min(max(exponent, 1), 255) - 1) << 23) + uint(kept), uint(0x7F800000))
    if double & _LARGEST > 0x7FF << 52:
        bits = uint(0x7FC00000)
    return lang.uint_bits_to_float(bits | uint(double >> 63) << 31)


def _widened(value: float) -> Long:
    bits = lang.float_bits_to_uint(value)
    exponent, fraction = int(bits >> 23 & 0xFF), bits & 0x7FFFFF
    wide_exponent = 0x7FF if exponent == 0xFF else exponent - 127 + 1023
    shift = 29
    if exponent == 0:  # a subnormal float is a normal double
        top = lang.find_msb(fraction)
        wide_exponent, shift = (top - 149 + 1023 if top >= 0 else 0), 52 - top
    return _signed(bits >> 31) << 63 | _signed(wide_exponent) << 52 | _signed(fraction) << shift & _FRACTION


def _truncated(double: Long) -> Long:
    """Right up to 2**52, which is past all that a device holds. NaN gives 0."""
    exponent = int(double >> 52 & 0x7FF) - 1023
    if exponent < 0 or double & _LARGEST > 0x7FF << 52:
        return 0
    magnitude = (double & _FRACTION | 1 << 52) >> max(52 - exponent, 0)
    return 0 - magnitude if double < 0 else magnitude
