"""Where a place on the screen lies in a triangle, a line or a point, as a smooth function of its corners.

The corners are those of `vertices.corner_from`, and a place is an offset from the same pixel's centre.
"""

from typing import Any

from isoshade import lang
from isoshade.lang import vec2, vec3, vec4


def shares_at(corners: Any, offset: vec2) -> vec3:
    """Of each corner, with perspective."""
    parts = _parts(corners, offset)
    total = parts.x + parts.y + parts.z
    return parts / total if total != 0 else vec3(1, 0, 0)


def mixed(corners: Any, shares: vec3) -> vec4:
    """The place in clip space."""
    return sum([(each - corners[0]) * shares[n] for n, each in enumerate(corners[1:], 1)], corners[0])  # type: ignore[no-any-return]


def depth_at(corners: Any, offset: vec2) -> float:
    place = mixed(corners, shares_at(corners, offset))
    return place.z / place.w


def depth_slope(corners: Any) -> vec2:
    """For each pixel across and down. It is worked out from differences, as depths are often close to 1."""
    depth = depth_at(corners, vec2(0))
    heights, w = (
        _by_corner([each.z - depth * each.w for each in corners]),
        _by_corner([each.w for each in corners]),
    )
    here = _parts(corners, vec2(0))
    across, down = _parts(corners, vec2(1, 0)) - here, _parts(corners, vec2(0, 1)) - here
    scale = lang.dot(here, w)
    return vec2(lang.dot(across, heights), lang.dot(down, heights)) / scale if scale != 0 else vec2(0)


def is_front(corners: Any) -> bool:
    return (
        len(corners) < 3 or lang.dot(_parts(corners, vec2(0)), _by_corner([each.w for each in corners])) < 0
    )


def reach(corners: Any, start: vec2, step: vec2) -> float:
    """How many steps from a place inside a triangle its edge is, up to 2. Other shapes end half way."""
    if len(corners) < 3:
        return 0.5
    sign = -1.0 if is_front(corners) else 1.0
    here, there = _parts(corners, start) * sign, _parts(corners, start + step) * sign
    steps: vec3 = lang.select(there < here, here / (here - there), 2.0)
    return lang.clamp(min(steps), 0.0, 2.0)


def _parts(corners: Any, offset: vec2) -> vec3:
    """The shares, before they are scaled to add up to 1."""
    if len(corners) == 1:
        return vec3(1, 0, 0)
    at = tuple([each.xy - offset * each.w for each in corners])
    if len(corners) == 3:
        return vec3(_cross(at[1], at[2]), _cross(at[2], at[0]), _cross(at[0], at[1]))
    run = abs(corners[1].xy * corners[0].w - corners[0].xy * corners[1].w)  # a line goes by its major axis
    return vec3(at[1].y, -at[0].y, 0) if run.y > run.x else vec3(at[1].x, -at[0].x, 0)


def _cross(first: vec2, second: vec2) -> float:
    return first.x * second.y - first.y * second.x


def _by_corner(numbers: Any) -> vec3:
    return vec3(*numbers, *(0.0, 0.0)[len(numbers) - 1 :])
