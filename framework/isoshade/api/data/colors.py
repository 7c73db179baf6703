"""Clear values, checked against the image that they fill."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from isoshade.api.data.arrays import as_array, cast
from isoshade.api.data.pixels import SRGB_TO_LINEAR
from isoshade.backend import Format
from isoshade.errors import Error, shown


def clear_color(value: Any, format: Format, name: str) -> tuple[Any, ...] | None:
    """One number fills every channel, and RGB is opaque."""
    if value is None:
        return None
    listed = isinstance(value, tuple | list) and len(value) in (3, 4)
    if format.is_unorm and listed and all(map(_is_unit, value)):
        return _rounded([*value, 1][:4], format)  # spares an animated colour the trip through numpy
    what = f"the clear value for `{name}`"
    array = as_array(value, what)
    if array.ndim > 1 or (array.ndim and len(array) not in (format.channels, 3, 4)):
        raise Error(
            f"{what} must be one number, or one for each channel of {format.name}, not {shown(value)}"
        )
    array = cast(array, np.dtype("float32" if format.is_unorm else format.dtype), what)
    numbers = array.tolist() if array.ndim else [array.item()] * 4
    numbers += [type(numbers[0])(default) for default in (0, 0, 0, 1)[len(numbers) :]]
    if format.is_unorm:
        return _rounded([min(number, 1.0) if number > 0 else 0.0 for number in numbers], format)
    return tuple([number + 0 for number in numbers])  # no -0.0: it is equal to 0.0, so caches would mix them


def _rounded(color: Sequence[float], format: Format) -> tuple[float, ...]:
    """The nearest colour in 8 bits. Drivers differ on ties, on NaN and on what is outside 0 to 1."""
    codes = [*format.encode(color), 0, 0, 0][:4]
    if format.srgb:
        return (*(float(SRGB_TO_LINEAR[int(code)]) for code in codes[:3]), codes[3] / 255)
    return tuple([code / 255 for code in codes])


def _is_unit(number: object) -> bool:
    return isinstance(number, float | int) and 0 <= number <= 1


def clear_depth(value: Any) -> float | None:
    if value is None:
        return None
    if not isinstance(value, int | float | np.floating | np.integer) or not 0 <= value <= 1:
        raise Error(f"the clear value for `depth` must be from 0 to 1, not {shown(value)}")
    return float(value) + 0  # no -0.0, as for a colour
