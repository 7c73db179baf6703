"""Triangles: 8 sub-pixel bits, the top-left rule, and the near and far planes tested at each sample."""

from typing import Any

from isoshade import lang
from isoshade.lang import bvec3, ivec2, ivec3, ivec4, vec2, vec3, vec4
from isoshade.raster.kernels import edges, geometry
from isoshade.raster.kernels.edges import Edges
from isoshade.raster.kernels.geometry import EVERYWHERE, NOWHERE, PIXEL, FragmentInputs, centre_of
from isoshade.raster.kernels.texels import saturated
from isoshade.raster.kernels.variant import Variant

_SHORT_EDGE = 64 * PIXEL


@lang.struct
class Corners:
    """Each vector goes by vertex."""

    clip: tuple[vec3, vec3, vec3, vec3]  # x, y, z and w
    x: ivec3  # on the grid
    y: ivec3
    depth: vec3
    inverse_w: vec3
    is_snapped: bvec3  # false behind the eye or past the guard band, where x and y are not where it lies


@lang.struct
class Triangle:
    edges: Edges  # which grow towards the inside
    least: vec3  # that counts as inside: 0 for a top or left edge, else 1
    weights: vec3  # turn the edges' values into each vertex's part of 1 / w
    w: vec3
    depth_weights: vec3  # turn them into the change from `depth`
    depth: float
    bias: float
    is_cut: bool  # by the near or the far plane
    is_front: bool

    @staticmethod
    def outline(variant: Variant, vertices: Any, viewport: vec4) -> tuple[ivec4, Corners]:
        """Its bounds, and what was found on the way. Most of a dense mesh gets no further."""
        positions = tuple([position for position, _, _ in vertices])
        projected = tuple([geometry.project(position, viewport) for position in positions])
        a, b, c = [geometry.snap(each, viewport) for each in projected]
        x, y, z, w = [vec3(*[each[axis] for each in positions]) for axis in range(4)]
        depth, inverse_w = [vec3(*[each[axis] for each in projected]) for axis in (2, 3)]
        is_snapped = bvec3(*[geometry.is_in_guard_band(each) for each in projected])
        low, high = lang.min(a, lang.min(b, c)), lang.max(a, lang.max(b, c))
        around = geometry.pixels_around(low, high - 1, variant.sample_reach)
        bounds = lang.select(
            lang.all(z < 0.0) | lang.all(z > w), NOWHERE, lang.select(lang.all(w > 0.0), around, EVERYWHERE)
        )
        return bounds, Corners(
            (x, y, z, w), ivec3(a.x, b.x, c.x), ivec3(a.y, b.y, c.y), depth, inverse_w, is_snapped
        )

    @staticmethod
    def set_up(variant: Variant, corners: Corners, viewport: vec4) -> Any:
        """Also says whether it is to be drawn."""
        x, y, z, w = corners.clip
        sides = edges.between_snapped(corners.x, corners.y)
        area = sides.at(ivec2(corners.x.x, corners.y.x)).x
        weights, depth = corners.inverse_w, corners.depth.x
        depth_weights = vec3(0, corners.depth.yz - depth)
        is_drawn = lang.all(lang.isfinite(z) & lang.isfinite(w))
        if not lang.all(corners.is_snapped):
            sides, area, weights = edges.reaching_far(
                (x, y, w), corners.x, corners.y, corners.is_snapped, viewport
            )
            depth = saturated(depth)
            depth_weights = weights * (z - depth * w)
            is_aside = (
                lang.all(x > w) | lang.all(-x > w) | lang.all(y > w) | lang.all(-y > w) | lang.all(w <= 0.0)
            )
            is_drawn &= lang.all(lang.isfinite(x) & lang.isfinite(y)) & (not is_aside)
        is_front = area < 0  # y points down
        is_drawn &= (
            area < 0 if variant.cull == "back" else area > 0 if variant.cull == "front" else abs(area) > 0
        )
        sides, per_area = sides.times(-1 if is_front else 1), 1 / abs(area)
        least = lang.select((sides.across > 0) | (lang.equal(sides.across, 0) & (sides.down > 0)), 0.0, 1.0)
        depth_weights *= per_area
        bias = _bias(variant, sides, depth_weights, corners.depth) if variant.depth_bias != (0, 0) else 0.0
        is_cut = lang.any((z < 0.0) | (z > w))
        return Triangle(
            sides, least, weights * per_area, w, depth_weights, depth, bias, is_cut, is_front
        ), is_drawn

    def is_short(self) -> bool:
        """Whether its edges' values fit in an int throughout its bounds."""
        return lang.all(lang.max(abs(self.edges.across), abs(self.edges.down)) <= _SHORT_EDGE)

    def touches(self, box: ivec4) -> bool:
        return lang.all(self.edges.greatest_over(box) >= 0.0)

    def sample(self, pixel: ivec2, offset: ivec2, is_short: bool = False) -> tuple[bool, float]:
        """Whether it covers the sample, and its depth there."""
        values = self.edges.at(centre_of(pixel) + offset, is_short)
        depth = self.depth + lang.dot(values, self.depth_weights)
        is_covered = lang.all(values >= self.least)
        if self.is_cut:
            is_covered &= not ((depth < 0) | (depth > 1))
        return is_covered, saturated(depth + self.bias)

    def fragment(self, pixel: ivec2, offset: ivec2 | None = None) -> FragmentInputs:
        values = self.edges.at(centre_of(pixel) if offset is None else centre_of(pixel) + offset)
        parts, depth = values * self.weights, self.depth + lang.dot(values, self.depth_weights)
        total = parts.x + parts.y + parts.z
        inverse_w = 1 / self.w.x if self.w == self.w.xxx else total
        coord = vec4(vec2(pixel) + 0.5, saturated(depth + self.bias), inverse_w)
        return FragmentInputs(coord, parts.yz * (1 / total), parts.yz * self.w.yz, vec2(0))


def _bias(variant: Variant, sides: Edges, depth_weights: vec3, depths: vec3) -> float:
    slope = max(
        abs(lang.dot(vec3(sides.across), depth_weights)), abs(lang.dot(vec3(sides.down), depth_weights))
    )
    within: vec3 = saturated(depths)
    farthest = lang.float_bits_to_int(max(within))
    last_digit = lang.int_bits_to_float(farthest & 0x7F800000) * 2.0**-23
    return last_digit * variant.depth_bias[0] + slope * (PIXEL * variant.depth_bias[1])
