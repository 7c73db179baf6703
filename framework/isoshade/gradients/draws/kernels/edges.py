"""The gradient of visibility, after Pidhorskyi and others, "Rasterized Edge Gradients" (2024).

Between two neighbouring pixels that show different primitives there is an edge. Moving it by a pixel would
give one of them the other's colour, and that change of the loss is the edge's *worth*. What moves it is:

| The edge is | It moves with |
|---|---|
| A silhouette | The surface in front |
| An intersection | The difference between the two depths |
| A seam, where one surface goes on in another primitive | The later primitive |

The change of colour across a seam is mostly a smooth one, which the shading kernel has counted. So both
primitives are shaded at the seam itself, and only their difference there is its worth.
"""

from typing import Any

from isoshade import lang
from isoshade.gradients.draws.kernels import shading, shapes, vertices
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.kernels.library import invocation, load_texel
from isoshade.gradients.draws.kernels.shading import adjoint_at, index_of
from isoshade.gradients.draws.kernels.variant import Output, Variant
from isoshade.gradients.kernels.words import store
from isoshade.lang import ivec2, vec2, vec3, vec4
from isoshade.raster.kernels.geometry import contains

_SLACK = 1 / 64  # of a pixel, by which two primitives may overlap and still count as meeting
_DEPTH_ROUNDING = 2.0**-21

THEIRS, SILHOUETTE, INTERSECTION = range(3)


@lang.struct
class Pulls:
    """The adjoints that a pixel's edges give to its own primitive."""

    corners: tuple[vec4, vec4, vec4]
    size: float  # of a point
    depth: float  # that the shader gave


@lang.struct
class EdgeSide:
    """One side of an edge."""

    depth: float  # at its own pixel
    slope: vec2
    reach: float  # towards the other pixel, of its primitive


CLIPPING_PLANE = EdgeSide(0.0, vec2(0), 2.0)  # the near or the far one, of which only the slope matters


def apply_pulls(variant: Variant, pulls: Pulls, serial: int, pixel: ivec2, picture: int) -> None:
    """Adds them to the adjoints of the vertices."""
    if pulls.size == 0 and all(each == vec4(0) for each in pulls.corners):
        return
    slots = vertices.slots_of(variant, serial, picture)
    amounts = [(*vertices.pull_on_position(pulls.corners[n], pixel), pulls.size) for n in range(len(slots))]
    variant.add_to_vertices(
        *[vertices.word_of_change(variant, slot, variant.moving[0]) for slot in slots],
        *[each[n] for each in amounts for n in variant.moving],
    )


def pull_depths(variant: Variant) -> None:
    """For a shader that gives the depth. The shading kernel takes these pulls on through it."""
    pixel, picture = invocation.xy, vertices.own_picture()
    serial, pull = given.serials[index_of(pixel, picture)], 0.0
    if vertices.is_own(serial) and any(is_edge(serial, pixel, step_to(side), picture) for side in range(4)):
        pull = _pulls(variant, serial, pixel, picture).depth
    store(given.depth_pulls, index_of(pixel, picture), pull)


def step_to(side: int) -> ivec2:
    return ivec2(1 - side if side & 1 == 0 else 0, 2 - side if side & 1 == 1 else 0)


def no_pulls() -> Pulls:
    return Pulls((vec4(0), vec4(0), vec4(0)), 0.0, 0.0)


def fixed_corners(variant: Variant, serial: int, pixel: ivec2, picture: int) -> Any:
    slots = vertices.slots_of(variant, serial, picture)
    return tuple([vertices.corner_from(variant, slot, pixel, True) for slot in slots])


def is_edge(serial: int, pixel: ivec2, step: ivec2, picture: int) -> bool:
    """The edge of the scissor is no primitive's own."""
    other = given.serials[index_of(pixel + step, picture)]
    is_inside = contains(given.scissor, pixel) & contains(given.scissor, pixel + step)
    return bool(is_inside & (other != serial) & (vertices.is_own(serial) | vertices.is_own(other)))


def _pulls(variant: Variant, serial: int, pixel: ivec2, picture: int) -> Pulls:
    pulls, corners = no_pulls(), fixed_corners(variant, serial, pixel, picture)
    for side in range(4):
        if is_edge(serial, pixel, step_to(side), picture):
            other = given.serials[index_of(pixel + step_to(side), picture)]
            pulls = with_edge(variant, pulls, corners, serial, other, pixel, step_to(side), picture)[0]
    return pulls


def is_smooth(variant: Variant, pixel: ivec2, step: ivec2, picture: int) -> bool:
    """Whether an edge is a seam with one colour on both sides. The shader must not give the depth."""
    serial, other = given.serials[index_of(pixel, picture)], given.serials[index_of(pixel + step, picture)]
    if not (vertices.is_own(serial) and _is_same_object(variant, serial, other)):
        return False
    if not _have_one_colour(variant, serial, other, picture):
        return False
    towards = vec2(step)
    own = surface_of(fixed_corners(variant, serial, pixel, picture), vec2(0), towards)
    return _is_seam(own, surface_of(fixed_corners(variant, other, pixel, picture), towards, -towards))


def with_edge(
    variant: Variant,
    pulls: Pulls,
    corners: Any,
    serial: int,
    other: int,
    pixel: ivec2,
    step: ivec2,
    picture: int,
) -> tuple[Pulls, bool]:
    """Also says whether the other side can be left out, as that of a seam can if it is the earlier one."""
    towards = vec2(step)
    here, there = index_of(pixel, picture), index_of(pixel + step, picture)
    seeds = tuple([adjoint_at(each, here, True) + adjoint_at(each, there, True) for each in variant.outputs])
    if all(each == vec4(0) for each in seeds):
        return pulls, True
    is_kin = _is_same_object(variant, serial, other)
    own = surface_of(corners, vec2(0), towards)
    theirs = EdgeSide(1.0, vec2(0), 2.0)
    if is_kin:
        theirs = surface_of(fixed_corners(variant, other, pixel, picture), towards, -towards)
    if variant.depth_test is not None:
        if variant.stages.writes_depth or not is_kin:
            theirs = in_depths(pixel + step, step, picture, theirs.reach)
        if variant.depth_write and variant.stages.writes_depth:
            own = in_depths(pixel, -step, picture, own.reach)
        elif variant.depth_write and not is_kin:  # as the other's depth is, with any bias
            own = EdgeSide(given.depths[here], own.slope, own.reach)

    kind, worth, is_seam = SILHOUETTE, 0.0, is_kin and _is_seam(own, theirs)
    if is_seam:
        if serial > other and not _have_one_colour(variant, serial, other, picture):
            now = tuple(
                [adjoint_at(each, here, False) + adjoint_at(each, there, False) for each in variant.outputs]
            )
            at = towards * (own.reach + 1 - theirs.reach) * 0.5
            worth = 0.5 * _difference_at(variant, serial, other, picture, pixel, at, now)
    else:
        kind = _kind_of(variant, own, theirs, towards, serial, other, is_kin)
        if own.reach >= 1 and not 0 <= own.depth + lang.dot(own.slope, towards) <= 1:
            kind, theirs = INTERSECTION, CLIPPING_PLANE
        changes = [_last_color(each, here) - _last_color(each, there) for each in variant.outputs]
        worth = 0.5 * sum([lang.dot(seeds[n], each) for n, each in enumerate(changes)], 0.0)
    way = own.reach if own.reach < 1 else 0.5
    return with_worth(
        variant, pulls, corners, serial, picture, kind, own, theirs, towards, way, worth
    ), is_seam


def with_worth(
    variant: Variant,
    pulls: Pulls,
    corners: Any,
    serial: int,
    picture: int,
    kind: int,
    own: EdgeSide,
    theirs: EdgeSide,
    towards: vec2,
    way: float,
    worth: float,
) -> Pulls:
    """Adds the pull of an edge that lies `way` from the pixel's centre."""
    if kind == THEIRS or worth == 0 or not lang.isfinite(worth):
        return pulls
    at = towards * way
    if kind == SILHOUETTE:
        return _pulled(variant, pulls, corners, serial, picture, at, towards * worth, 0.0)
    apart = own.slope - theirs.slope
    on_depth = -worth * lang.dot(apart, towards) / lang.dot(apart, apart) if apart != vec2(0) else 0.0
    if variant.stages.writes_depth:
        return Pulls(pulls.corners, pulls.size, pulls.depth + on_depth)
    return _pulled(variant, pulls, corners, serial, picture, at, -on_depth * own.slope, on_depth)


def _is_same_object(variant: Variant, serial: int, other: int) -> bool:
    if variant.corners == 1:
        return False
    return vertices.is_own(other) and vertices.instance_of(other) == vertices.instance_of(serial)


def surface_of(corners: Any, start: vec2, towards: vec2) -> EdgeSide:
    return EdgeSide(
        shapes.depth_at(corners, start), shapes.depth_slope(corners), shapes.reach(corners, start, towards)
    )


def in_depths(pixel: ivec2, away: ivec2, picture: int, reach: float) -> EdgeSide:
    """A surface that is known only by the depth image. Its slope is taken away from the edge."""

    def depth_at(at: ivec2) -> float:
        return float(given.depths[index_of(lang.clamp(at, ivec2(0), given.size - 1), picture)])

    def rise(start: ivec2, step: ivec2) -> float:
        return depth_at(start + step) - depth_at(start)

    # An edge that runs aslant passes beside the pixel too, but then not beside the next one.
    beside, further = away.yx, pixel + away
    before, after = rise(further - beside, beside), rise(further, beside)
    sideways = before if abs(before) < abs(after) else after
    if _is_straight(rise(further + away - beside, beside), before):
        sideways = before
    elif _is_straight(rise(further + away, beside), after):
        sideways = after
    return EdgeSide(depth_at(pixel), vec2(away) * rise(pixel, away) + vec2(beside) * sideways, reach)


def _is_straight(first: float, second: float) -> bool:
    return abs(first - second) <= 0.125 * abs(second) + _DEPTH_ROUNDING


def _is_seam(own: EdgeSide, theirs: EdgeSide) -> bool:
    """Whether two primitives of an object meet, or have only others between them that missed both pixels."""
    steepest = max(lang.length(own.slope), lang.length(theirs.slope))
    is_level = abs(own.depth - theirs.depth) <= 2 * steepest + _DEPTH_ROUNDING * abs(own.depth)
    return is_level and own.reach + theirs.reach < 1 + _SLACK


def _have_one_colour(variant: Variant, serial: int, other: int, picture: int) -> bool:
    if not variant.stages.is_continuous:
        return False
    own, theirs = vertices.slots_of(variant, serial, picture), vertices.slots_of(variant, other, picture)
    if not any(first == second for first in own for second in theirs):
        return False
    first = vertices.provoking_slot(variant, own, vertices.number_of(serial))
    second = vertices.provoking_slot(variant, theirs, vertices.number_of(other))
    flats = vertices.flats_of(variant, first, True), vertices.flats_of(variant, second, True)
    return all(each == flats[1][n] for n, each in enumerate(flats[0]))


def _difference_at(
    variant: Variant, serial: int, other: int, picture: int, pixel: ivec2, at: vec2, seeds: Any
) -> float:
    """It is a loop, so that the kernel holds the shader only once."""
    total = 0.0
    for turn in range(2):
        results = shading.shade(variant, other if turn else serial, picture, pixel, at)
        total += shading.worth_of(variant, results, seeds) * (1 - 2 * turn)
    return total


def _kind_of(
    variant: Variant, own: EdgeSide, theirs: EdgeSide, towards: vec2, serial: int, other: int, is_kin: bool
) -> int:
    test = variant.depth_test
    if test is None or test in ("always", "not_equal"):
        return SILHOUETTE if serial > other else THEIRS
    if other >= given.first_overlay:
        return THEIRS
    wins_ties = serial < other if test in ("less", "greater") else serial > other
    return kind_by_depth(variant, own, theirs, towards, is_kin, wins_ties)


def kind_by_depth(
    variant: Variant, own: EdgeSide, theirs: EdgeSide, towards: vec2, is_kin: bool, wins_ties: bool
) -> int:
    # By how much each surface would win at the other's pixel, if it went on that far.
    sign = -1.0 if variant.depth_test in ("greater", "greater_equal") else 1.0
    nearer = (theirs.depth - own.depth) * sign
    own_lead = nearer - lang.dot(own.slope, towards) * sign
    their_lead = lang.dot(theirs.slope, towards) * sign - nearer
    rounding = _DEPTH_ROUNDING * abs(own.depth)
    if max(abs(own_lead), abs(their_lead)) <= rounding:
        is_own = wins_ties and (own.reach < 1 or variant.stages.discards)
    elif max(own_lead, their_lead) <= rounding and (not is_kin or min(own.reach, theirs.reach) >= 1):
        return INTERSECTION
    else:
        is_own = own_lead > 0 if (own_lead > 0) != (their_lead > 0) else nearer > 0
    return SILHOUETTE if is_own else THEIRS


def _last_color(output: Output, index: int) -> vec4:
    return load_texel(output.last_colors, index, output.channels)


def _pulled(
    variant: Variant,
    pulls: Pulls,
    corners: Any,
    serial: int,
    picture: int,
    at: vec2,
    across: vec2,
    on_depth: float,
) -> Pulls:
    """Adds the adjoints of a point of the primitive: of its place on the screen, and of its depth."""
    shares: vec3 = shapes.shares_at(corners, at)
    place = shapes.mixed(corners, shares)
    on_w = -(lang.dot(across, place.xy) + on_depth * place.z) / place.w
    pull, (first, second, third) = vec4(across, on_depth, on_w) / place.w, pulls.corners
    on_size = 0.0
    if variant.corners == 1:
        size = vertices.float_of(variant, vertices.slots_of(variant, serial, picture)[0], 4, True)
        on_size = lang.dot(across, at - place.xy / place.w) / size
    moved = first + pull * shares.x, second + pull * shares.y, third + pull * shares.z
    return Pulls(moved, pulls.size + on_size, pulls.depth)
