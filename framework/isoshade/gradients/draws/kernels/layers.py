"""The shading kernel and the edge kernel of a draw that blends. They run over its fragments, not over pixels.

Nothing is hidden, so each primitive answers for all of its own outline, with the change that it makes to the
picture there. Where two primitives of one surface meet, their changes cancel.
"""

from typing import Any

from isoshade import lang
from isoshade.gradients.draws.kernels import blending, edges, shading, vertices
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.kernels.blending import (
    LINKS,
    OTHER,
    OWN,
    PIXEL,
    PREVIOUS,
    SERIAL,
    links,
    word_of,
)
from isoshade.gradients.draws.kernels.edges import Pulls
from isoshade.gradients.draws.kernels.library import invocation, load_texel, load_vec4
from isoshade.gradients.draws.kernels.variant import Output, Variant
from isoshade.gradients.kernels.words import store
from isoshade.lang import ivec2, vec2, vec4
from isoshade.raster.kernels.attachments import passes
from isoshade.raster.kernels.geometry import contains


def shade_fragments(variant: Variant) -> None:
    fragment, outputs = invocation.x, variant.outputs
    seeds = tuple([load_vec4(blending.shares, word_of(outputs, each, fragment, OWN)) for each in outputs])
    serial, pixel, picture = _found(fragment)
    if _is_in_round(picture) and any(each != vec4(0) for each in seeds):
        results = shading.shade(variant, serial, picture, pixel, None)
        store(
            given.loss, 0, sum([lang.dot(results[each.result], seeds[each.place]) for each in outputs], 0.0)
        )


def move_outlines(variant: Variant) -> None:
    serial, pixel, picture = _found(invocation.x)
    pulls = edges.no_pulls()
    if _is_in_round(picture) and given.serials[shading.index_of(pixel, picture)] < given.first_serial:
        for side in range(4):
            pulls = _with_side(variant, pulls, invocation.x, edges.step_to(side))
    edges.apply_pulls(variant, pulls, serial, pixel, picture)


def _is_in_round(picture: int) -> bool:
    return bool(given.in_round.x <= picture < given.in_round.y)


def _found(fragment: int) -> tuple[int, ivec2, int]:
    """Its serial, its pixel and its picture."""
    row, column = divmod(links[LINKS * fragment + PIXEL], given.size.x)
    return links[LINKS * fragment + SERIAL], ivec2(column, row % given.size.y), row // given.size.y


def _with_side(variant: Variant, pulls: Pulls, fragment: int, step: ivec2) -> Pulls:
    serial, pixel, picture = _found(fragment)
    there, towards = shading.index_of(pixel + step, picture), vec2(step)
    if not contains(given.scissor, pixel + step) or given.serials[there] >= given.first_serial:
        return pulls
    if _covers(serial, there):
        return pulls

    corners = edges.fixed_corners(variant, serial, pixel, picture)
    own, kind = edges.surface_of(corners, vec2(0), towards), edges.SILHOUETTE
    theirs, depth = own, own.depth + lang.dot(own.slope, towards)
    if variant.depth_test is not None and not passes(variant.depth_test, depth, given.depths[there]):
        theirs = edges.in_depths(pixel + step, step, picture, 2.0)
        kind = edges.kind_by_depth(variant, own, theirs, towards, False, False)
    if own.reach >= 1 and not 0 <= depth <= 1:
        kind, theirs = edges.INTERSECTION, edges.CLIPPING_PLANE
    if kind == edges.THEIRS:
        return pulls
    results = shading.shade(variant, serial, picture, pixel, towards * 0.5)
    above, below = _place_among(there, fragment)
    worth = sum(
        [_worth(variant, each, results, fragment, there, above, below) for each in variant.outputs], 0.0
    )
    return edges.with_worth(variant, pulls, corners, serial, picture, kind, own, theirs, towards, 0.5, worth)


def _around(serial: int, index: int) -> tuple[int, int]:
    """A pixel's first fragment after a primitive in the order of the draw, and the one before that, or -1."""
    above, below = -1, blending.newest[index] - 1
    while below >= 0 and links[LINKS * below + SERIAL] > serial:
        above, below = below, links[LINKS * below + PREVIOUS]
    return above, below


def _covers(serial: int, index: int) -> bool:
    below = _around(serial, index)[1]
    return below >= 0 and bool(links[LINKS * below + SERIAL] == serial)


def _place_among(there: int, fragment: int) -> tuple[int, int]:
    """The neighbour's fragments that would be above and below this one, if its primitive reached so far.

    Across a seam it would take the place of one of them. That one is then given as both, so that the two
    sides of the seam have the same worth, and cancel.
    """
    serial, here = links[LINKS * fragment + SERIAL], links[LINKS * fragment + PIXEL]
    above, below = _around(serial, there)
    for turn in range(2):
        other = below if turn else above
        if other >= 0:
            theirs = links[LINKS * other + SERIAL]
            if vertices.instance_of(theirs) == vertices.instance_of(serial) and not _covers(theirs, here):
                return other, other
    return above, below


def _worth(
    variant: Variant, output: Output, results: Any, fragment: int, there: int, above: int, below: int
) -> float:
    def other(held: Any, of: int) -> vec4:
        return load_vec4(held, word_of(variant.outputs, output, of, OTHER))

    if above >= 0:
        under = other(blending.colors, above)
    else:
        under = load_texel(output.last_colors, there, output.channels)
    adjoint = other(blending.shares, below) if below >= 0 else shading.adjoint_at(output, there, False)
    under, adjoint = (
        (under + other(blending.colors, fragment)) * 0.5,
        (adjoint + other(blending.shares, fragment)) * 0.5,
    )
    return lang.dot(blending.blend_of(output, results[output.result], under) - under, adjoint)
