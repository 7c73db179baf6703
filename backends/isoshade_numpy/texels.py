"""Between the numbers that a shader sees and the texels that a format stores."""

from collections.abc import Sequence

import numpy as np

from isoshade.backend import Format
from isoshade_numpy.arrays import Array

_LEVELS = np.arange(256) / 255
_FROM_SRGB = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype("f4")
_WHOLE = {1: "u1", 2: "u2", 4: "u4", 8: "u8", 16: "V16"}


def whole(texels: Array) -> Array:
    """A view with one element for each texel, which numpy moves much faster than a row of channels."""
    return texels.view(_WHOLE[texels.shape[-1] * texels.itemsize])[..., 0]


def saturated(values: Array) -> Array:
    """Clamped to 0..1, with NaN as 0."""
    return np.fmin(np.fmax(values, 0), 1)


def decode(format: Format, texels: Array) -> list[Array]:
    """The channels that the format has, in linear light."""
    channels = [texels[..., number] for number in range(format.channels)]
    if format.srgb:
        return [*(_FROM_SRGB.take(each) for each in channels[:3]), channels[3] / np.float32(255)]
    if format.is_unorm:
        return [each / np.float32(255) for each in channels]
    return [each.astype(f"{format.scalar}32") for each in channels]


def completed(channels: list[Array]) -> list[Array]:
    """A missing colour is 0, and a missing alpha 1."""
    return [*channels, *map(channels[0].dtype.type, (0, 0, 0, 1)[len(channels) :])]


def encode(format: Format, channels: Sequence[Array]) -> Array:
    """Rounds to the nearest. The result has one row for each lane, or a single row if all agree."""
    channels = channels[: format.channels]
    texels = np.empty((max(each.size for each in channels), format.channels), format.dtype)
    for number, values in enumerate(channels):
        if format.is_unorm:
            values = saturated(values)
            if format.srgb and number < 3:
                values = np.where(values <= 0.0031308, values * 12.92, 1.055 * values ** (1 / 2.4) - 0.055)
            values = np.rint(values * 255)
        texels[:, number] = values
    return texels
