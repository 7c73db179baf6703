"""What triangles, lines and points share: boxes, the sub-pixel grid, and what a fragment is given.

A box is `(left, top, right, bottom)` in pixels, and stops before its right and its bottom. A viewport is
`(centre x, centre y, half the width, half the height)` in sub-pixels.
"""

from isoshade import lang
from isoshade.lang import ivec2, ivec4, vec2, vec4

SUB_PIXEL_BITS = 8
PIXEL = 1 << SUB_PIXEL_BITS
HALF_PIXEL = PIXEL // 2

# Vertices within this many sub-pixels of the viewport's centre are snapped to the grid, where floats can
# still hold their coordinates exactly.
GUARD_BAND = float(PIXEL << 15)

NOWHERE, EVERYWHERE = ivec4(0), ivec4(0, 0, 1 << 30, 1 << 30)


@lang.struct
class FragmentInputs:
    coord: vec4
    smooth: vec2  # the shares of the second and the third vertex, with perspective
    linear: vec2  # the same without it
    point: vec2


def intersection(first: ivec4, second: ivec4) -> ivec4:
    return ivec4(lang.max(first.xy, second.xy), lang.min(first.zw, second.zw))


def is_empty(box: ivec4) -> bool:
    return lang.any(box.xy >= box.zw)


def contains(box: ivec4, pixel: ivec2) -> bool:
    return lang.all((pixel >= box.xy) & (pixel < box.zw))


def centre_of(pixel: ivec2) -> ivec2:
    return pixel * PIXEL + HALF_PIXEL


def pixels_around(low: ivec2, high: ivec2, reach: int) -> ivec4:
    """The pixels that may have a sample from `low` to `high`, where samples lie `reach` from the centre."""
    return ivec4(low + (HALF_PIXEL - 1 - reach), high + (HALF_PIXEL + reach)) >> SUB_PIXEL_BITS


def is_finite(position: vec4) -> bool:
    return lang.all(lang.isfinite(position))


def project(position: vec4, viewport: vec4) -> vec4:
    """x and y in sub-pixels from the viewport's centre, then the depth and 1 / w."""
    inverse_w = 1 / position.w
    depth = 1.0 if position.z == position.w else position.z * inverse_w  # a sky is put there on purpose
    return vec4(position.xy * inverse_w * viewport.zw, depth, inverse_w)


def is_in_guard_band(projected: vec4) -> bool:
    return (projected.w > 0) & lang.all(abs(projected.xy) <= GUARD_BAND)


def snap(projected: vec4, viewport: vec4) -> ivec2:
    return ivec2(lang.round(lang.clamp(projected.xy, -GUARD_BAND, GUARD_BAND) + viewport.xy))
