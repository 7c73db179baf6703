"""Bresenham's lines, by the diamond-exit rule: a pixel is drawn if the line leaves its diamond.

Ties are settled as if both ends lay a little to the left, and far less than that upwards. A line covers
all of a pixel's samples or none.
"""

from typing import Any

from isoshade import lang
from isoshade.lang import ivec2, ivec4, vec2, vec4
from isoshade.raster.kernels import geometry
from isoshade.raster.kernels.geometry import (
    GUARD_BAND,
    HALF_PIXEL,
    PIXEL,
    SUB_PIXEL_BITS,
    FragmentInputs,
    centre_of,
)
from isoshade.raster.kernels.memory import Long
from isoshade.raster.kernels.texels import saturated
from isoshade.raster.kernels.variant import Variant


@lang.struct
class Line:
    """It covers a pixel of its bounds whose centre has `0 <= dot(normal, centre) + constant < width`."""

    bounds: ivec4
    normal: ivec2
    constant: Long
    width: Long
    start: ivec2
    progress: vec2  # for each sub-pixel, along the major axis only
    depths: vec2  # these three go by the ends that clipping has left
    inverse_w: vec2
    shares: vec2  # of the second vertex
    second_w: float
    is_front: bool = True

    @staticmethod
    def set_up(variant: Variant, vertices: Any, viewport: vec4, scissor: ivec4) -> Any:
        first, second = [position for position, _, _ in vertices]
        ends, shares, is_left = _clipped(first, second, GUARD_BAND / viewport.zw)
        if not (is_left and geometry.is_finite(first) and geometry.is_finite(second)):
            return variant.no_shape()
        a, b = [geometry.project(end, viewport) for end in ends]
        start, stop = geometry.snap(a, viewport), geometry.snap(b, viewport)
        if start == stop or not (a.w > 0 and b.w > 0):
            return variant.no_shape()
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
        ties_go_on = not is_steep and normal.x > 0
        half_width = geometry.long_dot(ivec2(abs(run), 0), ivec2(HALF_PIXEL, 0))
        constant = half_width - geometry.long_dot(normal, start) - (0 if ties_go_on else 1)
        progress = vec2(0, 1 / run) if is_steep else vec2(1 / run, 0)
        bounds = geometry.intersection(bounds, scissor)
        depths, inverse_w = vec2(a.z, b.z), vec2(a.w, b.w)
        return Line(
            bounds, normal, constant, half_width * 2, start, progress, depths, inverse_w, shares, second.w
        )

    def is_short(self) -> bool:
        return True

    def touches(self, box: ivec4) -> bool:
        greatest, least = geometry.greatest_over(self.normal, box), -geometry.greatest_over(-self.normal, box)
        return greatest + self.constant >= 0 and least + self.constant < self.width

    def sample(self, pixel: ivec2, offset: ivec2, is_short: bool = False) -> tuple[bool, float]:
        value = geometry.long_dot(self.normal, centre_of(pixel)) + self.constant
        return value >= 0 and value < self.width, self.fragment(pixel).coord.z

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
