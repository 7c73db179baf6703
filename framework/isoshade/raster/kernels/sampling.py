"""Textures and storage images, by the equations in the Vulkan specification's chapter on image operations."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from isoshade import ir, lang
from isoshade.backend import Sampler
from isoshade.lang import ivec2, ivec3, ivec4, vec2, vec3, vec4
from isoshade.raster.kernels import cubes
from isoshade.raster.kernels.memory import Address, offset_by, read_uint, truncated
from isoshade.raster.kernels.texels import Codec

# Levels start at multiples of this many bytes. An image that has several keeps a table of their starts,
# in such units, in as many bytes before its first.
LEVEL_ALIGNMENT = 256


@lang.struct
class ImageView:
    address: Address  # of the first level
    size: ivec4  # width, height, layers, levels


View: TypeAlias = Any  # an `ImageView`, or another struct that has its `size`


@dataclass(frozen=True)
class ImageAccess:
    """All that the code must know of an image that is bound. A storage image has no sampler.

    Only `level` and `texel` know where the texels lie, so a subclass can sample those that lie elsewhere.
    """

    kind: ir.ImageKind
    codec: Codec
    sampler: Sampler | None
    has_levels: bool

    @property
    def is_linear(self) -> bool:
        return self.sampler is not None and self.sampler.filter == "linear"

    @property
    def wraps(self) -> tuple[str, str, str]:
        return self.sampler.wraps if self.sampler else ("clamp", "clamp", "clamp")

    @property
    def border(self) -> vec4 | None:
        """Its colour, in the scale of `Codec.unscaled`; or None if no axis has a border."""
        if self.sampler is None or "border" not in self.wraps:
            return None
        format = self.codec.format
        color = vec4(*self.sampler.border_color[: format.channels], *(0, 0, 0, 1)[format.channels :])
        return color * 255 if self.codec.is_unorm and not format.srgb else color

    def level(self, image: View, number: int) -> View:
        if not self.has_levels:
            return image
        start = read_uint(image.address - LEVEL_ALIGNMENT, number)
        return ImageView(offset_by(image.address, start, LEVEL_ALIGNMENT), self.level_size(image, number))

    def level_size(self, image: View, number: int) -> ivec4:
        shrunk = lang.max(image.size.xyz >> number, 1)
        return ivec4(shrunk.xy, shrunk.z if self.kind == "3d" else image.size.z, 1)

    def texel(self, level: View, at: ivec3) -> Any:
        if self.kind == "cube":  # an int can count the texels of all six faces
            address, row = level.address, at.z * level.size.y + at.y
        else:
            address, row = _layer(self, level, at.z), at.y
        return self.codec.unscaled(self.codec.load(address, row * level.size.x + at.x, self.sampler is None))


def size(access: ImageAccess, image: View) -> Any:
    return image.size.xy if access.kind in ("2d", "cube") else image.size.xyz


def fetch(access: ImageAccess, image: View, at: Any, level: int = 0) -> Any:
    texel = access.texel(access.level(image, level), ivec3(at, 0) if access.kind == "2d" else at)
    return access.codec.scaled(texel)


def store(access: ImageAccess, image: View, at: Any, color: Any) -> None:
    address = _layer(access, image, 0 if access.kind == "2d" else at.z)
    access.codec.store(address, at.y * image.size.x + at.x, access.codec.encode(color))


def texel_address(access: ImageAccess, image: View, at: Any) -> Address:
    address = _layer(access, image, 0 if access.kind == "2d" else at.z)
    return offset_by(address, at.y * image.size.x + at.x, access.codec.format.texel_size)


def level_of_detail(access: ImageAccess, image: View, at: Any, across: Any, down: Any) -> float:
    """log2 of the longer of a pixel's two sides, in texels."""

    def squared_length(gradient: Any) -> float:
        if access.kind == "3d":
            side = gradient * vec3(image.size.xyz)
        elif access.kind == "cube":
            side = cubes.gradient_on_face(at, gradient) * float(image.size.x)
        else:
            side = gradient.xy * vec2(image.size.xy)
        return lang.dot(side, side)

    return lang.log2(max(squared_length(across), squared_length(down))) * 0.5


def sample(access: ImageAccess, image: View, at: Any, detail: float) -> Any:
    def in_level(number: int) -> Any:
        level = access.level(image, number)
        return _filtered(access, level, at, lambda texel: _tap(access, level, texel))

    if not access.has_levels:
        return access.codec.scaled(in_level(0))
    within = min(detail, float(image.size.w - 1)) if detail > 0 else 0.0
    if not access.is_linear:
        return access.codec.scaled(in_level(int(lang.ceil(within + 0.5)) - 1))
    lower = int(within)
    color = in_level(lower)
    if within > lower:
        color = _mix(access, color, in_level(lower + 1), within - lower)
    return access.codec.scaled(color)


def compare(access: ImageAccess, image: View, at: Any, reference: float) -> Any:
    return _filtered(access, image, at, lambda texel: float(reference <= _tap(access, image, texel).x))


def _layer(access: ImageAccess, level: ImageView, number: int) -> Address:
    if access.kind == "2d":
        return level.address
    rows = number * level.size.y
    return offset_by(level.address, rows, level.size.x * access.codec.format.texel_size)


def _tap(access: ImageAccess, level: View, at: ivec3) -> Any:
    """A texel of the border has a negative coordinate."""
    if access.border is None:
        return access.texel(level, at)
    return lang.select(lang.any(at < 0), access.border, access.texel(level, lang.max(at, 0)))


def _filtered(access: ImageAccess, level: View, at: Any, read: Callable[[ivec3], Any]) -> Any:
    if access.kind == "cube":
        return _filtered_on_cube(access, level.size.x, at, read)
    left, right, across = _taps(access, 0, at.x, level.size.x)
    top, bottom, down = _taps(access, 1, at.y, level.size.y)

    def in_layer(layer: int) -> Any:
        first = read(ivec3(left, top, layer))
        if not access.is_linear:
            return first
        others = [read(ivec3(x, y, layer)) for x, y in ((right, top), (left, bottom), (right, bottom))]
        return _bilinear(access, (first, *others), vec2(across, down))

    if access.kind != "3d":
        return in_layer(0 if access.kind == "2d" else lang.clamp(int(lang.round(at.z)), 0, level.size.z - 1))
    near, far, inwards = _taps(access, 2, at.z, level.size.z)
    return _mix(access, in_layer(near), in_layer(far), inwards) if access.is_linear else in_layer(near)


def _taps(access: ImageAccess, axis: int, coordinate: float, side: int) -> tuple[int, int, float]:
    """The two texels that a coordinate falls between, and the second one's share."""
    position = coordinate * side - 0.5 if access.is_linear else coordinate * side
    first = lang.floor(position)
    beyond = position - first
    share = beyond if beyond >= 0 else 0.0  # it is NaN for a coordinate that is not finite
    wrap = access.wraps[axis]
    if wrap == "border":
        index = min(int(first), side)
        return index if index < side else -1, index + 1 if index + 1 < side else -1, share
    if wrap == "clamp":
        index = truncated(min(first, float(side - 1)) if first >= 0 else -1.0)
        return max(index, 0), min(index + 1, side - 1), share
    # The remainder is found in floats, where it is much quicker. Rounding leaves it at most one period out.
    period = side if wrap == "repeat" else 2 * side
    index = int(first - lang.floor(first * (1 / period)) * period)
    index = lang.clamp(
        index + period if index < 0 else index - period if index >= period else index, 0, period - 1
    )
    following = 0 if index == period - 1 else index + 1
    if wrap == "repeat":
        return index, following, share
    return min(index, period - 1 - index), min(following, period - 1 - following), share


def _filtered_on_cube(access: ImageAccess, side: int, direction: vec3, read: Callable[[ivec3], Any]) -> Any:
    face = cubes.face_of(direction)
    along = cubes.on_face(face, direction)
    ratio = along.xy / along.z
    position = (lang.select(ratio > -1.0, lang.min(ratio, 1.0), -1.0) * 0.5 + 0.5) * side
    if not access.is_linear:
        return read(ivec3(lang.min(_whole(position), side - 1), face))
    first = lang.floor(position - 0.5)
    share = position - 0.5 - first
    taps = tuple([_whole(first) + ivec2(x, y) for y in (0, 1) for x in (0, 1)])
    is_at_seam = lang.any((taps[0] < 0) | (taps[3] >= side))
    places = tuple([ivec3(tap, face) for tap in taps])
    if is_at_seam:
        places = tuple([cubes.across_seam(face, tap, side) for tap in taps])
    found = tuple([read(place) for place in places])

    def or_mean(number: int) -> Any:
        """Only three texels meet at a corner of the cube. The fourth is their mean."""
        if lang.any((taps[number] >= 0) & (taps[number] < side)):
            return found[number]
        return (found[number ^ 1] + found[number ^ 2] + found[number ^ 3]) / 3

    texels = (or_mean(0), or_mean(1), or_mean(2), or_mean(3)) if is_at_seam else found
    return _bilinear(access, texels, share)


def _whole(place: vec2) -> ivec2:
    return ivec2(truncated(place.x), truncated(place.y))


def _bilinear(access: ImageAccess, texels: Any, share: vec2) -> Any:
    """The texels go by rows. Any step that is not finite shows in the result, and only then needs care."""

    def with_steps(mix: Callable[[Any, Any, float], Any]) -> Any:
        return mix(mix(texels[0], texels[1], share.x), mix(texels[2], texels[3], share.x), share.y)

    color = with_steps(_towards)
    if not (access.codec.is_unorm or lang.all(lang.isfinite(vec4(color)))):
        color = with_steps(lambda first, second, part: _mix(access, first, second, part))
    return color


def _towards(first: Any, second: Any, share: float) -> Any:
    return first + (second - first) * share


def _mix(access: ImageAccess, first: Any, second: Any, share: float) -> Any:
    """Exact between equal values, and at a share of 0, even beside an infinity."""
    mixed = _towards(first, second, share)
    if access.codec.is_unorm:
        return mixed
    weighted = first if share == 0 else first * (1 - share) + second * share
    return lang.select(lang.isfinite(mixed), mixed, weighted)
