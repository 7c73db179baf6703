"""Triangles: 8 sub-pixel bits, the top-left rule, and the near and far planes tested at each sample."""

from typing import Any

from isoshade import lang
from isoshade.lang import ivec2, ivec3, ivec4, vec2, vec3, vec4
from isoshade.raster.kernels import edges, geometry
from isoshade.raster.kernels.geometry import PIXEL, FragmentInputs, as_float, centre_of, long_dot
from isoshade.raster.kernels.memory import Long
from isoshade.raster.kernels.texels import saturated
from isoshade.raster.kernels.variant import Variant

_SHORT_EDGE = 64 * PIXEL


@lang.struct
class Triangle:
    """Vectors go by vertex, and by the edge that faces it. Edge functions grow towards the inside."""

    bounds: ivec4
    across: ivec3  # the edges' normals
    down: ivec3
    constants: tuple[Long, Long, Long]
    least: vec3  # that counts as inside: 0 for a top or left edge, else 1
    weights: vec3  # turn the edge functions into each vertex's part of 1 / w
    w: vec3
    depth_weights: vec3  # turn them into the change from `depth`
    depth: float
    bias: float
    is_cut: bool  # by the near or the far plane
    is_front: bool

    @staticmethod
    def set_up(variant: Variant, vertices: Any, viewport: vec4, scissor: ivec4) -> Any:
        positions = tuple([position for position, _, _ in vertices])
        projected = tuple([geometry.project(position, viewport) for position in positions])
        a, b, c = [geometry.snap(each, viewport) for each in projected]
        z, w = vec3(*[each.z for each in positions]), vec3(*[each.w for each in positions])
        bounds = scissor
        if lang.all(w > 0.0):
            low, high = lang.min(a, lang.min(b, c)), lang.max(a, lang.max(b, c))
            bounds = geometry.intersection(geometry.pixels_around(low, high, variant.sample_reach), scissor)
        if geometry.is_empty(bounds) or lang.all(z < 0.0) or lang.all(z > w):
            return variant.no_shape()
        if not all(geometry.is_finite(position) for position in positions):
            return variant.no_shape()
        snapped = tuple([geometry.is_in_guard_band(each) for each in projected])
        if all(snapped):
            sides = edges.between_snapped(b, c), edges.between_snapped(c, a), edges.between_snapped(a, b)
            area = as_float(long_dot(sides[0].normal, a - b))
            per_area = 1 / abs(area)
            weights = vec3(*[each.w for each in projected]) * per_area
            depth = projected[0].z
            depth_weights = vec3(0, projected[1].z - depth, projected[2].z - depth) * per_area
        else:
            if _is_out_of_sight(positions):
                return variant.no_shape()
            sides, area, weights = _reaching_far(positions, (a, b, c), snapped, viewport)
            depth = saturated(projected[0].z)
            depth_weights = weights * (z - depth * w)
        is_front = area < 0  # y points down
        if area == 0 or (variant.cull is not None and is_front == (variant.cull == "front")):
            return variant.no_shape()
        normals = [-side.normal if is_front else side.normal for side in sides]
        across, down = ivec3(*[each.x for each in normals]), ivec3(*[each.y for each in normals])
        first, second, third = [-side.constant if is_front else side.constant for side in sides]
        least = lang.select((across > 0) | (lang.equal(across, 0) & (down > 0)), 0.0, 1.0)
        bias = 0.0
        if variant.depth_bias != (0, 0):
            slope = max(abs(lang.dot(vec3(across), depth_weights)), abs(lang.dot(vec3(down), depth_weights)))
            farthest = max([saturated(each.z) for each in projected])
            last_digit = lang.int_bits_to_float(lang.float_bits_to_int(farthest) & 0x7F800000) * 2.0**-23
            bias = last_digit * variant.depth_bias[0] + slope * (PIXEL * variant.depth_bias[1])
        is_cut = lang.any((z < 0.0) | (z > w))
        constants = first, second, third
        return Triangle(
            bounds, across, down, constants, least, weights, w, depth_weights, depth, bias, is_cut, is_front
        )

    def is_short(self) -> bool:
        """Whether its edge functions fit in 32 bits throughout its bounds."""
        return lang.all(lang.max(abs(self.across), abs(self.down)) <= _SHORT_EDGE)

    def touches(self, box: ivec4) -> bool:
        normals = tuple([ivec2(self.across[n], self.down[n]) for n in range(3)])
        return all(geometry.greatest_over(normals[n], box) + self.constants[n] >= 0 for n in range(3))

    def sample(self, pixel: ivec2, offset: ivec2, is_short: bool = False) -> tuple[bool, float]:
        """Whether it covers the sample, and its depth there."""
        values = self._edge_values(centre_of(pixel) + offset, is_short)
        depth = self._depth(values)
        is_clipped = self.is_cut and (depth < 0 or depth > 1)
        return lang.all(values >= self.least) and not is_clipped, saturated(depth + self.bias)

    def fragment(self, pixel: ivec2) -> FragmentInputs:
        values = self._edge_values(centre_of(pixel), False)
        parts = values * self.weights
        total = parts.x + parts.y + parts.z
        inverse_w = 1 / self.w.x if self.w.x == self.w.y and self.w.x == self.w.z else total
        coord = vec4(vec2(pixel) + 0.5, saturated(self._depth(values) + self.bias), inverse_w)
        return FragmentInputs(coord, parts.yz * (1 / total), parts.yz * self.w.yz, vec2(0))

    def _edge_values(self, place: ivec2, is_short: bool) -> vec3:
        """Both ways give the same floats, so a triangle has one depth however it is drawn."""
        if is_short:
            return vec3(
                self.across * place.x + self.down * place.y + ivec3(*[int(c) for c in self.constants])
            )
        sums = [long_dot(ivec2(self.across[n], self.down[n]), place) + self.constants[n] for n in range(3)]
        return vec3(as_float(sums[0]), as_float(sums[1]), as_float(sums[2]))

    def _depth(self, values: vec3) -> float:
        return self.depth + lang.dot(values, self.depth_weights)


def _is_out_of_sight(positions: Any) -> bool:
    """Whether all three vertices lie past one side of the view, or behind the eye."""
    a, b, c = [vec4(p.xy, -p.xy) > p.w for p in positions]
    return lang.any(a & b & c) or all(p.w <= 0 for p in positions)


def _reaching_far(positions: Any, places: Any, snapped: Any, viewport: vec4) -> tuple[Any, float, vec3]:
    """The edges, the signed area and the weights of a triangle that has a vertex off the grid."""
    corners = tuple([edges.corner_of(positions[n], places[n], snapped[n], viewport) for n in range(3)])
    sides = tuple([edges.between(corners[(n + 1) % 3], corners[(n + 2) % 3], viewport) for n in range(3)])
    # The edge functions, each times its vertex's w, add up to the area at any place. It is most exact
    # at a snapped vertex, where two of them are zero.
    place = (
        places[0]
        if snapped[0]
        else places[1]
        if snapped[1]
        else places[2]
        if snapped[2]
        else ivec2(viewport.xy)
    )
    units = vec3(*[side.unit for side in sides])
    values = vec3(*[as_float(long_dot(side.normal, place) + side.constant) for side in sides])
    area = lang.dot(values * units, vec3(*[corner.homogeneous.z for corner in corners]))
    return sides, area, units * vec3(*[corner.scale for corner in corners]) / abs(area)
