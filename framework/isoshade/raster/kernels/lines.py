"""Bresenham's lines, by the diamond-exit rule: a pixel is drawn if the line leaves its diamond.

Ties are settled as if both ends lay a little to the left, and far less than that upwards. A line covers
all of a pixel's samples or none.
"""

from typing import Any

from isoshade import lang
from isoshade.lang import ivec2, ivec3, ivec4, vec2, vec3, vec4
from isoshade.raster.kernels import edges, geometry
from isoshade.raster.kernels.edges import Edges
from isoshade.raster.kernels.geometry import (
    GUARD_BAND,
    HALF_PIXEL,
    NOWHERE,
    PIXEL,
    SUB_PIXEL_BITS,
    FragmentInputs,
    centre_of,
)
from isoshade.raster.kernels.texels import saturated
from isoshade.raster.kernels.variant import Variant


@lang.struct
class Line:
    edges: Edges  # the first two lie half a pixel to either side, along the minor axis
    start: ivec2
    progress: vec2  # for each sub-pixel, along the major axis only
    depths: vec2  # these three go by the ends that clipping has left
    inverse_w: vec2
    shares: vec2  # of the second vertex
    second_w: float
    is_front: bool = True

    @staticmethod
    def outline(variant: Variant, vertices: Any, viewport: vec4) -> Any:
        first, second = [position for position, _, _ in vertices]
        ends, shares, is_left = _clipped(first, second, GUARD_BAND / viewport.zw)
        a, b = [geometry.project(end, viewport) for end in ends]
        start, stop = geometry.snap(a, viewport), geometry.snap(b, viewport)
        change = stop - start
        is_steep = abs(change.y) > abs(change.x)
        run, rise = change.yx if is_steep else change
        from_step, to_step = _first_step(start, is_steep, run > 0), _first_step(stop, is_steep, run > 0)
        low, high = lang.min(start, stop) - 1 >> SUB_PIXEL_BITS, lang.max(start, stop) >> SUB_PIXEL_BITS
        first_step, last_step = min(from_step, to_step), max(from_step, to_step)
        bounds = ivec4(first_step, low.y - 1, last_step, high.y + 2)
        normal = ivec2(rise if run > 0 else -rise, -abs(run))
        if is_steep:
            bounds, normal = ivec4(low.x - 1, first_step, high.x + 2, last_step), normal.yx
        # A pixel's centre that is exactly on one side is drawn, and one on the other is not.
        open_side = ivec3(0, 1, 0) if not is_steep and normal.x > 0 else ivec3(1, 0, 0)
        sides, reach = ivec3(1, -1, 0), ivec3(abs(run), abs(run), 0)
        on_the_line = reach * HALF_PIXEL - open_side, vec3(reach) * HALF_PIXEL
        band = edges.through(sides * normal.x, sides * normal.y, ivec3(start.x), ivec3(start.y), *on_the_line)
        progress = vec2(0, 1 / run) if is_steep else vec2(1 / run, 0)
        is_left &= geometry.is_finite(first) & geometry.is_finite(second) & (a.w > 0) & (b.w > 0) & (run != 0)
        return bounds if is_left else NOWHERE, Line(
            band, start, progress, vec2(a.z, b.z), vec2(a.w, b.w), shares, second.w
        )

    @staticmethod
    def set_up(variant: Variant, line: Any, viewport: vec4) -> Any:
        return line, True

    def is_short(self) -> bool:
        return True

    def touches(self, box: ivec4) -> bool:
        return lang.all(self.edges.greatest_over(box).xy >= 0.0)

    def sample(self, pixel: ivec2, offset: ivec2, is_short: bool = False) -> tuple[bool, float]:
        return lang.all(self.edges.at(centre_of(pixel)).xy >= 0.0), self.fragment(pixel).coord.z

    def fragment(self, pixel: ivec2) -> FragmentInputs:
        along = lang.dot(vec2(centre_of(pixel) - self.start), self.progress)
        depth = self.depths.x + (self.depths.y - self.depths.x) * along
        inverse_w = self.inverse_w.x + (self.inverse_w.y - self.inverse_w.x) * along
        part = lang.dot(vec2(1 - along, along) * self.inverse_w, self.shares)
        coord = vec4(vec2(pixel) + 0.5, saturated(depth), inverse_w)
        return FragmentInputs(coord, vec2(part / inverse_w, 0), vec2(part * self.second_w, 0), vec2(0))


def _clipped(first: vec4, second: vec4, reach: vec2) -> tuple[tuple[vec4, vec4], vec2, bool]:
    """The ends within the depth range and guard band, their shares of `second`, and if any of it is left."""
    shares, is_left = vec2(0, 1), True
    for number in range(6):
        side = 1.0 if number & 1 else -1.0
        if number < 2:
            plane = vec4(0, 0, -side, number)
        else:
            plane = vec4(side, 0, 0, reach.x) if number < 4 else vec4(0, side, 0, reach.y)
        to_first, to_second = lang.dot(plane, first), lang.dot(plane, second)
        if to_first < 0 or to_second < 0:
            is_left = is_left and (to_first >= 0 or to_second >= 0)
            weights = vec2(to_second, -to_first) / (to_second - to_first)
            crossing, share = first * weights.x + second * weights.y, lang.dot(shares, weights)
            if to_first < 0:
                first, shares = crossing, vec2(share, shares.y)
            else:
                second, shares = crossing, vec2(shares.x, share)
    return (first, second), shares, is_left


def _first_step(end: ivec2, is_steep: bool, goes_up: bool) -> int:
    """The first column, or row, whose centre is at an end or past it on the major axis.

    An end in a diamond counts as not yet at that pixel's centre, whichever way the line goes.
    """
    from_centre = (end - 1 & PIXEL - 1) + 1 - HALF_PIXEL
    distance = abs(from_centre.x) + abs(from_centre.y)
    along = end.y if is_steep else end.x
    if distance < HALF_PIXEL or (distance == HALF_PIXEL and from_centre.x > 0):
        return (along + PIXEL - 1 >> SUB_PIXEL_BITS) - (1 if goes_up else 0)
    return along + HALF_PIXEL - 1 >> SUB_PIXEL_BITS
