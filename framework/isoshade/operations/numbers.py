"""A device's 32-bit numbers, held in Python's."""

import math
import struct
from collections.abc import Callable
from typing import Any

from isoshade import ir

INT_MIN, INT_MAX, UINT_MAX = -(2**31), 2**31 - 1, 2**32 - 1

_FLOAT_BYTES = struct.Struct("<f")


def single(number: float) -> float:
    """The nearest float32."""
    try:
        rounded: float = _FLOAT_BYTES.unpack(_FLOAT_BYTES.pack(float(number)))[0]
    except OverflowError:
        return math.inf if number > 0 else -math.inf
    return rounded


def _whole(number: float, low: int, high: int) -> int:
    return 0 if math.isnan(number) else int(min(max(number, low), high))


def as_int(number: float) -> int:
    """Integers wrap. Floats truncate and clamp, and NaN is 0."""
    if isinstance(number, int):
        return ((int(number) - INT_MIN) & UINT_MAX) + INT_MIN
    return _whole(number, INT_MIN, INT_MAX)


def as_uint(number: float) -> int:
    """Integers wrap. Floats truncate and clamp, and NaN is 0."""
    return int(number) & UINT_MAX if isinstance(number, int) else _whole(number, 0, UINT_MAX)


Casts = dict[ir.Scalar, Callable[[Any], Any]]

# How a number becomes each scalar. The CPU differs from a device only in keeping 64-bit floats.
ON_CPU: Casts = {ir.FLOAT: float, ir.INT: as_int, ir.UINT: as_uint, ir.BOOL: bool}
ON_DEVICE: Casts = {**ON_CPU, ir.FLOAT: single}


def bitcast(number: float, source: ir.Scalar, target: ir.Scalar) -> float:
    if source is ir.FLOAT:
        number = int.from_bytes(_FLOAT_BYTES.pack(single(number)), "little")
    if target is ir.FLOAT:
        return float(_FLOAT_BYTES.unpack(as_uint(number).to_bytes(4, "little"))[0])
    return as_int(number) if target is ir.INT else as_uint(number)


def each(function: Callable[[Any], Any], value: Any) -> Any:
    """`function` of a scalar, or of each component of a vector."""
    return tuple(map(function, value)) if type(value) is tuple else function(value)
