"""Pictures as people have them, into texels and their mipmaps."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from isoshade.api.data.arrays import Array, as_array, cast
from isoshade.backend import FORMATS, Format, ImageSpec
from isoshade.errors import Error

_CHANNELS = {1: "r", 2: "rg", 3: "rgba", 4: "rgba"}
_SUFFIXES = {"uint8": "8", "bool": "8", "float16": "16f", "int32": "32i", "uint32": "32u"}


def layered(picture: Any, layers: bool) -> Array:
    """A picture, or a stack of them, as (layers, height, width, channels)."""
    array = as_array(picture, "a texture's array")
    given = array.shape
    array = array if layers else array[None]
    array = array[..., None] if array.ndim == 3 else array
    if array.ndim != 4 or array.shape[3] not in _CHANNELS or array.dtype.names:
        axes = "layers, height, width" if layers else "height, width"
        hint = '; for a stack, give `kind="cube"`, "array" or "3d"' if len(given) == 4 and not layers else ""
        raise Error(f"a texture must have the shape ({axes}), and up to 4 channels, not {given}{hint}")
    return array


def natural_format(array: Array) -> Format:
    return FORMATS[_CHANNELS[array.shape[-1]] + _SUFFIXES.get(array.dtype.name, "32f")]


def texels(array: Array, format: Format) -> Array:
    """`array` in a format. Floats and bools fill 8 bits from 0 to 1; alpha is opaque; grey fills RGB."""
    channels = array.shape[-1]
    if channels != format.channels and (format.channels != 4 or channels == 2):
        raise Error(f"an array with {channels} channels does not fit the format {format.name}")
    if format.dtype == "uint8" and array.dtype.kind in "fb":
        array = np.rint(np.nan_to_num(cast(array, np.dtype(np.float32), "")).clip(0, 1) * 255)
    array = cast(array, np.dtype(format.dtype), "a texture's array")
    if channels == format.channels:
        return array
    filled = np.empty((*array.shape[:-1], 4), format.dtype)
    for channel in range(3):  # far quicker than one assignment with an inner loop of three
        filled[..., channel] = array[..., channel % channels]
    filled[..., 3] = 255 if format.dtype == "uint8" else 1
    return filled


def smaller_levels(top: Array, spec: ImageSpec) -> Iterator[Array]:
    """Levels 1 and on: means by area, in linear light. Made here because drivers filter differently."""
    format = spec.format
    level = SRGB_TO_LINEAR[top] if format.srgb else top.astype(np.float32)
    if format.srgb:
        level[..., 3] = top[..., 3] / np.float32(255)
    for _ in range(1, spec.levels):
        for axis in range(0 if spec.kind == "3d" else 1, 3):
            level = _halved(level, axis)
        if format.srgb:
            yield texels(np.concatenate([_to_srgb(level[..., :3]), level[..., 3:]], axis=-1), format)
        else:
            yield (np.rint(level) if format.dtype == "uint8" else level).astype(format.dtype)


def _halved(level: Array, axis: int) -> Array:
    size = level.shape[axis]
    if size == 1:
        return level
    rows, half = np.moveaxis(level, axis, -1), size // 2
    if size % 2:
        start = np.arange(half, dtype=np.float32)
        mean = (
            rows[..., :-1:2] * (half - start) + rows[..., 1::2] * half + rows[..., 2::2] * (start + 1)
        ) / size
    else:
        mean = rows[..., ::2] * 0.5 + rows[..., 1::2] * 0.5
    return np.asarray(np.moveaxis(mean, -1, axis))


def _to_srgb(linear: Array) -> Array:
    return np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)


_ENCODED = np.arange(256) / 255
SRGB_TO_LINEAR = np.where(_ENCODED <= 0.04045, _ENCODED / 12.92, ((_ENCODED + 0.055) / 1.055) ** 2.4).astype(
    "f4"
)
