"""Between the colours that a shader sees and the texels that a format stores.

A texel is handled as a `uvec4` that holds its bytes from the lowest up, with zeros after them.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from isoshade import ir, lang
from isoshade.backend import Format
from isoshade.lang import ivec4, uint, uvec2, uvec4, vec2, vec3, vec4
from isoshade.raster.kernels.memory import Address, reader, writer

_STORED: dict[int, ir.Type] = {
    1: ir.UINT8,
    2: ir.UINT16,
    4: ir.UINT,
    8: ir.Vector(ir.UINT, 2),
    16: ir.Vector(ir.UINT, 4),
}
_FROM_SRGB = tuple(
    level / 12.92 if level <= 0.04045 else ((level + 0.055) / 1.055) ** 2.4
    for level in (number / 255 for number in range(256))
)


@dataclass(frozen=True, eq=False)
class Codec:
    """Reads, writes and converts the texels of one format."""

    format: Format
    _read: Any = field(repr=False)
    _load: Any = field(repr=False)
    _store: Any = field(repr=False)

    @property
    def is_unorm(self) -> bool:
        return self.format.is_unorm

    def load(self, address: Address, index: int, changing: bool = True) -> uvec4:
        stored = (self._load if changing else self._read)(address, index)
        if self.format.texel_size == 16:
            return uvec4(stored)
        return uvec4(stored, 0, 0) if self.format.texel_size == 8 else uvec4(stored, 0, 0, 0)

    def store(self, address: Address, index: int, texel: uvec4) -> None:
        size = self.format.texel_size
        self._store(address, index, texel if size == 16 else texel.xy if size == 8 else texel.x)

    def decode(self, texel: uvec4) -> Any:
        """A missing colour is 0, and a missing alpha 1."""
        return self.scaled(self.unscaled(texel))

    def unscaled(self, texel: uvec4) -> Any:
        """Leaves plain 8-bit levels from 0 to 255, so that a filter need scale only its result."""
        format = self.format
        if self.is_unorm:
            levels = ivec4(uvec4(texel.x) >> uvec4(0, 8, 16, 24) & 255)
            if format.srgb:
                red, green, blue = _FROM_SRGB[levels.x], _FROM_SRGB[levels.y], _FROM_SRGB[levels.z]
                return vec4(red, green, blue, _over_255(float(levels.w)))
            return vec4(levels) if format.channels == 4 else vec4(vec3(levels.xyz), 255)
        if format.dtype == "float16":
            rest = lang.unpack_half2x16(texel.y) if format.channels == 4 else vec2(0, 1)
            return vec4(lang.unpack_half2x16(texel.x), rest)
        if format.scalar is ir.FLOAT:
            color = lang.uint_bits_to_float(texel)
            return color if format.channels == 4 else vec4(color.xyz, 1)
        if format.narrow_range is not None:
            texel = self._widened(texel)
        whole = texel if format.channels == 4 else uvec4(texel.xyz, 1)
        return ivec4(whole) if format.scalar is ir.INT else whole

    def scaled(self, color: Any) -> Any:
        return _over_255(color) if self.is_unorm and not self.format.srgb else color

    def encode(self, color: Any) -> uvec4:
        """Rounds to the nearest. Channels that the format lacks lie past the bytes that are stored."""
        format = self.format
        if self.is_unorm:
            within = saturated(color)
            if format.srgb:
                within = vec4(_to_srgb(within.xyz), within.w)
            # Floats from 2**23 on are whole numbers, so the sum rounds, and leaves the level in the low bits.
            levels = lang.float_bits_to_uint(within * 255 + 2.0**23) & 255
            return uvec4(levels.x | levels.y << 8 | levels.z << 16 | levels.w << 24, 0, 0, 0)
        if format.dtype == "float16":
            return uvec4(uvec2(lang.pack_half2x16(color.xy), lang.pack_half2x16(color.zw)), 0, 0)
        if format.narrow_range is not None:
            parts = uvec4(color) & (1 << self._width) - 1
            if self._width == 8:
                return uvec4(parts.x | parts.y << 8 | parts.z << 16 | parts.w << 24, 0, 0, 0)
            return uvec4(parts.xz | parts.yw << 16, 0, 0)
        return lang.float_bits_to_uint(color) if format.scalar is ir.FLOAT else uvec4(color)

    @property
    def _width(self) -> int:
        """The bits in a channel."""
        return 8 * self.format.texel_size // self.format.channels

    def _widened(self, texel: uvec4) -> uvec4:
        """Each 8- or 16-bit integer goes to the top of a word, and from there down with its sign."""
        at_top = texel.xxxx << uvec4(24, 16, 8, 0) if self._width == 8 else texel.xxyy << uvec4(16, 0, 16, 0)
        shift = 32 - self._width
        return uvec4(ivec4(at_top) >> shift) if self.format.scalar is ir.INT else at_top >> shift

    def bits_of(self, channels: str) -> uvec4:
        """The bits of a texel that hold these channels, out of "rgba". This runs on the host."""
        width = self._width
        bits = sum((1 << width) - 1 << width * "rgba".index(channel) for channel in channels)
        return uvec4(*(uint(bits >> shift & 0xFFFFFFFF) for shift in (0, 32, 64, 96)))


@cache
def codec_for(format: Format) -> Codec:
    stored = _STORED[format.texel_size]
    return Codec(format, reader(stored), reader(stored, changing=True), writer(stored))


def saturated(value: Any) -> Any:
    """Clamped to 0..1, with NaN and -0.0 as 0."""
    return lang.select(value > 0.0, lang.min(value, 1.0), 0.0)


def _over_255(level: Any) -> Any:
    """For a whole level, this is the correctly rounded quotient, and needs no division."""
    most = level * (257 / 65536)
    return most + most * (1 / 65535)


def _to_srgb(linear: vec3) -> vec3:
    """The curve is a polynomial in the fourth root, within 0.001 of a level and far quicker than a power."""
    t = lang.sqrt(lang.sqrt(linear))
    high = -0.825280017 + t * (0.621002284 + t * (-0.294247637 + t * 0.0617343075))
    curved = -0.0597390114 + t * (0.141958263 + t * (1.35457265 + t * high))
    return lang.select(linear <= 0.0031308, linear * 12.92, curved)
