"""The kernel that makes one level of mipmaps. It repeats the host's arithmetic, and so gives the same bytes.

A level is a list of numbers, by layer, row, column and channel, packed into words.
"""

from collections.abc import Callable
from enum import IntEnum

import numpy as np

from isoshade import lang
from isoshade.api.data.mipmaps import encoded
from isoshade.api.data.pixels import SRGB_TO_LINEAR
from isoshade.backend import FORMATS, Format
from isoshade.frontend.python import compute
from isoshade.lang import GlobalId, Storage, Uniform, ivec3, uint, vec2


class Encoding(IntEnum):
    BYTES = 0
    SRGB = 1
    HALVES = 2
    FLOATS = 3


def encoding_of(format: Format) -> Encoding:
    plain = {"uint8": Encoding.BYTES, "float16": Encoding.HALVES, "float32": Encoding.FLOATS}
    return Encoding.SRGB if format.srgb else plain[format.dtype]


def _thresholds() -> tuple[float, ...]:
    """The least linear value that the host encodes as each sRGB level, found one bit at a time."""
    below, levels = np.zeros((256, 4), np.uint32), np.arange(256)[:, None]
    for bit in range(29, -1, -1):
        tried = below | np.uint32(1 << bit)
        below = np.where(encoded(tried.view(np.float32), FORMATS["rgba8_srgb"]) < levels, tried, below)
    return tuple((below[:, 0] + np.uint32(1)).view(np.float32).tolist())


_THRESHOLDS = _thresholds()
# The linear value of each level of a colour, and then of alpha.
_LINEAR = (*SRGB_TO_LINEAR.tolist(), *(np.arange(256, dtype=np.float32) / np.float32(255)).tolist())


@compute
def halve(
    id: GlobalId,
    above: Storage[uint],
    means: Storage[uint],
    level: Storage[uint],
    above_size: Uniform[ivec3],
    size: Uniform[ivec3],
    channels: Uniform[int],
    above_encoding: Uniform[int],
    encoding: Uniform[int],
) -> None:
    """Makes one word of `level`, and leaves its unrounded numbers in `means`, for the next level."""
    count = 1 if encoding == Encoding.FLOATS else 2 if encoding == Encoding.HALVES else 4
    word = uint(0)
    for place in range(min(count, 4)):
        index = id.x * count + place
        if index < len(means):
            texel, channel = divmod(index, channels)
            row, x = divmod(texel, size.x)
            at = ivec3(x, row % size.y, row // size.y)
            mean = _mean_around(above, above_encoding, above_size, size, at, channels, channel)
            means[index] = lang.float_bits_to_uint(mean)
            word |= _encoded(mean, encoding, channel) << uint(32 // count * place)
    level[id.x] = word


def _mean_around(
    above: Storage[uint],
    encoding: int,
    above_size: ivec3,
    size: ivec3,
    at: ivec3,
    channels: int,
    channel: int,
) -> float:
    def in_row(x: int, y: int) -> float:
        def number(z: int) -> float:
            return _decoded(above, ((z * above_size.y + y) * above_size.x + x) * channels + channel, encoding)

        return _mean_along(above_size.z, size.z, at.z, number)

    def in_column(x: int) -> float:
        return _mean_along(above_size.y, size.y, at.y, lambda y: in_row(x, y))

    return _mean_along(above_size.x, size.x, at.x, in_column)


def _mean_along(length: int, new_length: int, at: int, read: Callable[[int], float]) -> float:
    """An odd length gives each new texel parts of three old ones."""
    taps = 1 if length == new_length else 2 + (length & 1)
    total = 0.0
    for tap in range(min(taps, 3)):
        part = float(new_length - at if tap == 0 else new_length if tap == 1 else at + 1)
        value = read(at if taps == 1 else 2 * at + tap) * (part if taps == 3 else 0.5 if taps == 2 else 1.0)
        total = value if tap == 0 else total + value
    return _quotient(total, uint(length)) if taps == 3 else total


def _quotient(number: float, odd: uint) -> float:
    """Correctly rounded, which a driver's division need not be. `odd` is from 3 to 2**15."""
    bits = lang.float_bits_to_uint(number)
    exponent, shift = int(bits >> 23 & 255), uint(lang.find_msb(odd) + 3)
    if exponent < 48 or exponent == 255:
        return number / float(odd)
    whole, rest = divmod(bits & 0x7FFFFF | 0x800000, odd)
    # This has at least 26 bits. The last says whether anything was left over, which settles a tie.
    digits = (whole << shift) + (rest << shift) // odd | uint((rest << shift) % odd != 0)
    scale = lang.uint_bits_to_float(bits & 0x80000000 | uint(exponent - 23 - int(shift)) << 23)
    return (float(digits & 0xFFFFFF00) + float(digits & 255)) * scale


def _decoded(words: Storage[uint], index: int, encoding: int) -> float:
    if encoding == Encoding.FLOATS:
        return lang.uint_bits_to_float(words[index])
    if encoding == Encoding.HALVES:
        return lang.unpack_half2x16(words[index >> 1])[index & 1]
    byte = int(words[index >> 2] >> uint(8 * (index & 3)) & 255)
    return _LINEAR[byte + (256 if index & 3 == 3 else 0)] if encoding == Encoding.SRGB else float(byte)


def _encoded(mean: float, encoding: int, channel: int) -> uint:
    if encoding == Encoding.FLOATS:
        return lang.float_bits_to_uint(mean)
    if encoding == Encoding.HALVES:
        return lang.pack_half2x16(vec2(mean, 0))
    if encoding == Encoding.SRGB:
        code = 0
        for bit in range(7, -1, -1):
            if mean >= _THRESHOLDS[code | 1 << bit]:
                code |= 1 << bit
        mean = min(mean, 1.0) * 255 if channel == 3 else float(code)
    # Floats from 2**23 on are whole numbers, so the sum rounds, and leaves the level in the low bits.
    return lang.float_bits_to_uint(mean + 2.0**23) & 255
