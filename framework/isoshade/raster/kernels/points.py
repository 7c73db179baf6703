"""Points: squares that have the samples on their top and left, and not those on their bottom and right."""

from typing import Any

from isoshade import lang
from isoshade.lang import ivec2, ivec4, vec2, vec4
from isoshade.raster.kernels import geometry
from isoshade.raster.kernels.geometry import GUARD_BAND, HALF_PIXEL, NOWHERE, PIXEL, FragmentInputs, centre_of
from isoshade.raster.kernels.texels import saturated
from isoshade.raster.kernels.variant import Variant

_LARGEST = GUARD_BAND / PIXEL


@lang.struct
class Point:
    centre: ivec2
    size: float  # in pixels
    depth: float
    inverse_w: float
    is_front: bool = True

    @staticmethod
    def outline(variant: Variant, vertices: Any, viewport: vec4) -> Any:
        position, wanted, _ = vertices[0]
        projected = geometry.project(position, viewport)
        centre, size = geometry.snap(projected, viewport), wanted if wanted < _LARGEST else _LARGEST
        before, after = _reach(size)
        bounds = geometry.pixels_around(centre - before, centre + after - 1, variant.sample_reach)
        is_in_range = (position.z >= 0) & (position.z <= position.w) & geometry.is_in_guard_band(projected)
        return bounds if is_in_range else NOWHERE, Point(centre, size, saturated(projected.z), projected.w)

    @staticmethod
    def set_up(variant: Variant, point: Any, viewport: vec4) -> Any:
        return point, True

    def is_short(self) -> bool:
        return True

    def touches(self, box: ivec4) -> bool:
        return True

    def sample(self, pixel: ivec2, offset: ivec2, is_short: bool = False) -> tuple[bool, float]:
        from_centre = centre_of(pixel) + offset - self.centre
        before, after = _reach(self.size)
        return lang.all((from_centre >= -before) & (from_centre < after)), self.depth

    def fragment(self, pixel: ivec2) -> FragmentInputs:
        within = 0.5 + vec2(centre_of(pixel) - self.centre) / (self.size * PIXEL)
        return FragmentInputs(vec4(vec2(pixel) + 0.5, self.depth, self.inverse_w), vec2(0), vec2(0), within)


def _reach(size: float) -> tuple[int, int]:
    """How many sub-pixels it covers before its centre, and from its centre on."""
    return int(size * HALF_PIXEL), int(lang.ceil(size * HALF_PIXEL))
