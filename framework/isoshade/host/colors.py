"""Clear values, checked against the image that they fill."""

from typing import Any

import numpy as np

from isoshade import ir
from isoshade.backend import Format
from isoshade.errors import Error
from isoshade.host.arrays import as_array, cast
from isoshade.host.checks import shown


def clear_color(value: object, format: Format, name: str) -> tuple[Any, ...] | None:
    """One number fills every channel, and RGB is opaque."""
    if value is None:
        return None
    if format.dtype == "uint8" and type(value) is tuple and len(value) == 4 and all(map(_is_unit, value)):
        return tuple(map(float, value))  # spares an animated colour the trip through numpy
    what = f"the clear value for `{name}`"
    array = as_array(value, what)
    if array.ndim > 1 or (array.ndim and len(array) not in (format.channels, 3, 4)):
        raise Error(
            f"{what} must be one number, or one for each channel of {format.name}, not {shown(value)}"
        )
    array = cast(array, np.dtype("float32" if format.scalar is ir.FLOAT else format.dtype), what)
    numbers = array.tolist() if array.ndim else [array.item()] * 4
    numbers += [type(numbers[0])(default) for default in (0, 0, 0, 1)[len(numbers) :]]
    if format.dtype == "uint8":  # drivers differ on what is outside 0 to 1, and on NaN
        numbers = [min(number, 1.0) if number > 0 else 0.0 for number in numbers]
    return tuple(numbers)


def _is_unit(number: object) -> bool:
    return isinstance(number, float | int) and 0 <= number <= 1


def clear_depth(value: Any) -> float | None:
    if value is None:
        return None
    if not isinstance(value, int | float | np.floating | np.integer) or not 0 <= value <= 1:
        raise Error(f"the clear value for `depth` must be from 0 to 1, not {shown(value)}")
    return float(value)
