"""Mipmaps, made on the host. Drivers would filter them differently, so none is ever asked to."""

import numpy as np

from isoshade.api.data.arrays import Array
from isoshade.api.data.pixels import SRGB_TO_LINEAR
from isoshade.backend import Format, ImageSpec

_BAND_BYTES = 128 << 10  # the allocator would give larger bands' memory back, and fault it in again
_MIN_BAND_ROWS = 4


def smaller_levels(top: Array, spec: ImageSpec) -> list[Array]:
    """Levels 1 and on of (layers, height, width, channels): means by area, in linear light."""
    chain = _Chain(top, spec)
    chain.linear_rows(spec.levels - 1, 0, 1)
    return chain.levels[1:]


class _Chain:
    """Each level is made from the unrounded floats of the one above. Those would take several times the
    image's memory, so they exist only for one band of rows at a time. A volume's rows are its slices.
    """

    def __init__(self, top: Array, spec: ImageSpec) -> None:
        self._format = spec.format
        self._axes = range(0 if spec.kind == "3d" else 1, 3)  # those that shrink, the axis of rows first
        is_even = all(top.shape[axis] % 2 == 0 for axis in self._axes)
        self._has_whole_sums = is_even and spec.format.is_unorm and not spec.format.srgb
        self.levels = [top]
        for level in range(1, spec.levels):
            width, height, layers = spec.extent(level)
            shape = layers if spec.kind == "3d" else len(top), height, width, top.shape[3]
            self.levels.append(np.empty(shape, top.dtype))

    def linear_rows(self, level: int, start: int, stop: int) -> Array:
        """Rows of a level as floats. Works them out from the level above, and stores them on the way."""
        above, row_axis = self.levels[level - 1].shape, self._axes[0]
        length = above[row_axis]
        step = max(_BAND_BYTES // (4 * self._band(level - 1, 0, 1).size), _MIN_BAND_ROWS)
        bands = []
        for first in range(start, stop, step):
            last = min(first + step, stop)
            band = level - 1, 2 * first, min(2 * last + length % 2, length)
            if level == 1 and self._has_whole_sums:
                rows = _means_of_bytes(self._band(*band), self._axes)
            else:
                rows = self.linear_rows(*band) if level > 1 else _decoded(self._band(*band), self._format)
                for axis in self._axes:
                    rows = _halved(rows, axis, above[axis], first if axis == row_axis else 0)
            self._band(level, first, last)[...] = encoded(rows, self._format)
            bands.append(rows)
        return np.concatenate(bands, row_axis) if len(bands) > 1 else bands[0]

    def _band(self, level: int, start: int, stop: int) -> Array:
        return self.levels[level][start:stop] if self._axes[0] == 0 else self.levels[level][:, start:stop]


def _halved(texels: Array, axis: int, length: int, first: int) -> Array:
    """Halves part of an axis of `length` texels: the part that gives those from `first` on."""
    if length == 1:
        return texels
    if length % 2 == 0:
        return np.asarray(np.add(*_evens_and_odds(texels * 0.5, axis)))
    # Each new texel covers three old ones, by amounts that shift along the axis.
    rows, half = np.moveaxis(texels, axis, -1), length // 2
    at = np.arange(first, first + rows.shape[-1] // 2, dtype=np.float32)
    mean = (rows[..., :-1:2] * (half - at) + rows[..., 1::2] * half + rows[..., 2::2] * (at + 1)) / length
    return np.asarray(np.moveaxis(mean, -1, axis))


def _means_of_bytes(texels: Array, axes: range) -> Array:
    """What `_halved` gives along even axes. Sums of bytes are exact either way, and integers are quicker."""
    for axis in axes:
        texels = np.add(*_evens_and_odds(texels, axis), dtype=np.uint16)
    return np.asarray(np.multiply(texels, 0.5 ** len(axes), dtype=np.float32))


def _evens_and_odds(texels: Array, axis: int) -> list[Array]:
    """Columns are copied a whole texel at a time, as numpy is slow to loop over a few channels."""
    if axis < 2:
        return [texels[:, first::2] if axis else texels[first::2] for first in (0, 1)]
    whole = np.ascontiguousarray(texels).view(f"V{texels.itemsize * texels.shape[3]}")
    return [whole[:, :, first::2].copy().view(texels.dtype) for first in (0, 1)]


def _decoded(texels: Array, format: Format) -> Array:
    if not format.srgb:
        return texels.astype(np.float32, copy=False)
    linear: Array = SRGB_TO_LINEAR[texels]
    linear[..., 3] = texels[..., 3] / np.float32(255)
    return linear


def encoded(linear: Array, format: Format) -> Array:
    if format.srgb:
        color = linear[..., :3]
        color = np.where(color <= 0.0031308, color * 12.92, 1.055 * color ** (1 / 2.4) - 0.055)
        linear = np.concatenate([color, linear[..., 3:]], axis=-1).clip(0, 1) * 255
    return np.rint(linear) if format.is_unorm else linear
