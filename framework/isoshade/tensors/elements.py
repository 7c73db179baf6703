"""The kinds of number that a tensor can hold."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_INT, _UINT, _FLOAT, _BFLOAT, _BOOL = 0, 1, 2, 4, 6  # DLPack's codes


@dataclass(frozen=True, eq=False)
class ElementType:
    name: str
    code: int  # DLPack's
    size: int  # in bytes
    dtype: np.dtype[Any]  # numpy's for the same values: float32 for the floats that numpy lacks

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"


class _Minifloat(NamedTuple):
    code: int
    fraction_bits: int
    bias: int
    not_numbers: tuple[int, ...] | None  # their bytes; None if it has IEEE's infinities and NaNs


_MINIFLOATS = {
    "float8_e3m4": _Minifloat(7, 4, 3, None),
    "float8_e4m3": _Minifloat(8, 3, 7, None),
    "float8_e4m3b11fnuz": _Minifloat(9, 3, 11, (0x80,)),
    "float8_e4m3fn": _Minifloat(10, 3, 7, (0x7F, 0xFF)),
    "float8_e4m3fnuz": _Minifloat(11, 3, 8, (0x80,)),
    "float8_e5m2": _Minifloat(12, 2, 15, None),
    "float8_e5m2fnuz": _Minifloat(13, 2, 16, (0x80,)),
}
_CODES = {"i": _INT, "u": _UINT, "f": _FLOAT, "b": _BOOL}
_FLOAT32 = np.dtype(np.float32)

OF_DTYPE = {
    dtype: ElementType(dtype.name, _CODES[dtype.kind], dtype.itemsize, dtype)
    for dtype in map(np.dtype, ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"))
}
UINT32 = OF_DTYPE[np.dtype(np.uint32)]
BFLOAT16 = ElementType("bfloat16", _BFLOAT, 2, _FLOAT32)
# By DLPack's code and number of bits.
OF_CODE = {
    (element.code, 8 * element.size): element
    for element in (
        *OF_DTYPE.values(),
        BFLOAT16,
        *(ElementType(name, kind.code, 1, _FLOAT32) for name, kind in _MINIFLOATS.items()),
    )
}

# These only say how a conversion reads or writes memory. No other library sees them.
UNORM8 = ElementType("unorm8", _UINT, 1, _FLOAT32)  # a byte that stands for 0 to 1
BOOL32 = ElementType("bool32", _UINT, 4, np.dtype(np.bool_))  # a bool as shaders hold it


@cache
def minifloat_values(element: ElementType) -> NDArray[np.float32]:
    """What each of the 256 bytes means in a float of 8 bits."""
    _, fraction_bits, bias, not_numbers = _MINIFLOATS[element.name]
    exponent, fraction = np.divmod(np.arange(128), 1 << fraction_bits)
    values = ((exponent > 0) + fraction / (1 << fraction_bits)) * 2.0 ** (np.maximum(exponent, 1) - bias)
    if not_numbers is None:
        values = np.where(exponent < exponent.max(), values, np.where(fraction, np.nan, np.inf))
    signed = np.concatenate([values, -values], dtype=np.float32)
    signed[list(not_numbers or ())] = np.nan
    return signed
