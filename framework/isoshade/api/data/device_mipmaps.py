"""The kernels that make one level of mipmaps. They repeat the host's arithmetic, and so give the same bytes.

A level is its texels by layer, row and column, packed into words.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from isoshade import ir, lang
from isoshade.api.data.mipmaps import encoded
from isoshade.api.data.pixels import SRGB_TO_LINEAR
from isoshade.backend import FORMATS, Format
from isoshade.frontend.python import compute
from isoshade.lang import GlobalId, Storage, Uniform, ivec3, ivec4, uint, uvec4, vec4


def _thresholds() -> tuple[float, ...]:
    """The least linear value that the host encodes as each sRGB level, found one bit at a time."""
    below, levels = np.zeros((256, 4), np.uint32), np.arange(256)[:, None]
    for bit in range(29, -1, -1):
        tried = below | np.uint32(1 << bit)
        below = np.where(encoded(tried.view(np.float32), FORMATS["rgba8_srgb"]) < levels, tried, below)
    return tuple((below[:, 0] + np.uint32(1)).view(np.float32).tolist())


# For sRGB: the thresholds, the linear value of each level, and that of each alpha. They come in a buffer.
TABLES = np.array(
    [_thresholds(), SRGB_TO_LINEAR, np.arange(256, dtype="f4") / np.float32(255)], "f4"
).tobytes()
_LINEAR, _ALPHAS = 256, 512


def texels_in_a_run(format: Format) -> int:
    """One invocation makes whole words."""
    return max(4 // format.texel_size, 1)


@cache
def halving(format: Format, is_first: bool, is_3d: bool, has_odd_side: bool) -> ir.Shader:
    """It makes `level`, and leaves its unrounded texels in `means`, which are `above` for the next level."""
    count, size_in_words = texels_in_a_run(format), max(format.texel_size // 4, 1)
    mean_along = _mean_by_area if has_odd_side else _mean_of_two
    given: Any = uint if is_first else vec4

    @compute
    def halve(
        id: GlobalId,
        above: Storage[given],
        means: Storage[vec4],
        level: Storage[uint],
        tables: Storage[float],
        above_size: Uniform[ivec3],
        size: Uniform[ivec3],
    ) -> None:
        def mean_at(at: ivec3) -> vec4:
            def texel(x: int, y: int, z: int) -> vec4:
                index = (z * above_size.y + y) * above_size.x + x
                return _decoded(format, tables, above, index) if is_first else above[index]

            def in_depth(x: int, y: int) -> vec4:
                if not is_3d:
                    return texel(x, y, at.z)
                return mean_along(above_size.z, at.z, lambda z: texel(x, y, z))

            return mean_along(
                above_size.x, at.x, lambda x: mean_along(above_size.y, at.y, lambda y: in_depth(x, y))
            )

        words = uvec4(0)
        for place in range(count):
            index = id.x * count + place
            row, x = divmod(index, size.x)
            mean = mean_at(ivec3(x, row % size.y, row // size.y))
            means[index] = mean
            words |= _encoded(format, tables, mean) << uint(32 // count * place)
        for number in range(size_in_words):
            level[id.x * size_in_words + number] = words[number]

    return halve


def _mean_of_two(length: int, at: int, read: Callable[[int], vec4]) -> vec4:
    """For a length that is even, or 1."""
    return read(2 * at) * 0.5 + read(min(2 * at + 1, length - 1)) * 0.5


def _mean_by_area(length: int, at: int, read: Callable[[int], vec4]) -> vec4:
    """An odd length gives each new texel parts of three old ones."""
    taps, half = 1 if length == 1 else 2 + (length & 1), length >> 1
    total = vec4(0)
    for tap in range(min(taps, 3)):
        part = float(half - at if tap == 0 else half if tap == 1 else at + 1)
        value = read(2 * at + tap) * (part if taps == 3 else 0.5 if taps == 2 else 1.0)
        total = lang.select(tap == 0, value, total + value)
    return vec4(*[_quotient(each, uint(length)) for each in total]) if taps == 3 else total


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


def _decoded(format: Format, tables: Storage[float], words: Storage[uint], index: int) -> vec4:
    """Plain bytes stay from 0 to 255. The channels that the format lacks hold anything."""
    size = format.texel_size
    first = index * (size // 4) if size >= 4 else index // (4 // size)
    texel = uvec4(*[words[first + number] if 4 * number < size else uint(0) for number in range(4)])
    if size < 4:
        texel >>= uint(8 * size * (index % (4 // size)))
    if format.dtype == "float32":
        return lang.uint_bits_to_float(texel)
    if format.dtype == "float16":
        return vec4(lang.unpack_half2x16(texel.x), lang.unpack_half2x16(texel.y))
    codes = ivec4(texel.xxxx >> uvec4(0, 8, 16, 24) & 255)
    if format.srgb:
        return vec4(*[tables[place] for place in codes + ivec4(_LINEAR, _LINEAR, _LINEAR, _ALPHAS)])
    return vec4(codes)


def _encoded(format: Format, tables: Storage[float], mean: vec4) -> uvec4:
    """The bytes of a texel from the lowest up, with zeros after them."""
    kept = vec4(*[mean[number] if number < format.channels else 0.0 for number in range(4)])
    if format.dtype == "float32":
        return lang.float_bits_to_uint(kept)
    if format.dtype == "float16":
        return uvec4(lang.pack_half2x16(kept.xy), lang.pack_half2x16(kept.zw), 0, 0)
    if format.srgb:
        kept = vec4(
            _srgb_code(tables, kept.x),
            _srgb_code(tables, kept.y),
            _srgb_code(tables, kept.z),
            min(kept.w, 1.0) * 255,
        )
    # Floats from 2**23 on are whole numbers, so the sum rounds, and leaves the level in the low bits.
    codes = lang.float_bits_to_uint(kept + 2.0**23) & 255
    return uvec4(codes.x | codes.y << 8 | codes.z << 16 | codes.w << 24, 0, 0, 0)


def _srgb_code(tables: Storage[float], linear: float) -> int:
    """It is a search, as drivers differ in their `pow`."""
    code = 0
    for bit in (128, 64, 32, 16, 8, 4, 2, 1):
        code |= bit if linear >= tables[code | bit] else 0
    return code
