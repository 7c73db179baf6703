"""The kernel that finds the edges in a picture, and hands their pulls to the vertices.

Few pixels may have an edge, and a GPU's invocations work in step. So each first notes the edges of a strip
of pixels in a mask, and then takes them in turn. A strip slants, so that no straight edge runs along it.
"""

from isoshade.gradients.draws.kernels import edges, vertices
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.kernels.library import invocation, store, uniform
from isoshade.gradients.draws.kernels.shading import index_of
from isoshade.gradients.draws.kernels.variant import Variant
from isoshade.gradients.kernels.sums import MEASURING
from isoshade.lang import find_lsb, ivec2
from isoshade.raster.kernels.geometry import contains

BAND = 32  # the columns within which a strip slants; the run's width is a multiple of it
_SLANT = 13  # columns for each row
_MOST_ROWS = 8
STRIPS_TO_FILL = 1 << 19  # a large GPU several times over; only a run with more pixels has longer strips

_rows = uniform("rows in a strip", int)


def in_strips(size: tuple[int, ...]) -> tuple[tuple[int, ...], dict[str, object]]:
    """The size to launch for so many columns, rows and pictures, and the uniform that goes with it."""
    width, height, pictures = size
    rows = min(max(width * height * pictures // STRIPS_TO_FILL, 1), _MOST_ROWS)
    return (width + -width % BAND, -(-height // rows), pictures), {_rows.name: rows}


def move_edges(variant: Variant) -> None:
    """A mask has two bits for each row: for the edge to the right of its pixel, and for the one below."""
    picture, strips = vertices.own_picture(), (given.size + ivec2(BAND, _rows) - 1) // ivec2(BAND, _rows)
    place = (invocation.z * strips.y + invocation.y) * strips.x * BAND + invocation.x
    left, pulling = _without_smooth(variant, _edges(picture), picture) if MEASURING else given.edges[place], 0
    for _ in range(2 * _MOST_ROWS):
        if left == 0:
            break
        bit = find_lsb(left)
        left ^= 1 << bit
        pixel, step = _later_side(bit, picture)
        pulling |= int(_move_edge(variant, pixel, step, picture)) << bit
    if MEASURING:  # the second pass then skips the others
        store(given.edges, place, pulling)


def _pixel_in(row: int) -> ivec2:
    column = invocation.x & -BAND | (invocation.x + _SLANT * row) & (BAND - 1)
    return ivec2(column, invocation.y * _rows + row)


def _edges(picture: int) -> int:
    mask = 0
    for row in range(min(_rows, _MOST_ROWS)):
        pixel = _pixel_in(row)
        serial = given.serials[index_of(pixel, picture)]
        right, below = (
            _is_edge(serial, pixel, ivec2(1, 0), picture),
            _is_edge(serial, pixel, ivec2(0, 1), picture),
        )
        mask |= (int(right) | int(below) << 1) << 2 * row
    return mask


def _is_edge(serial: int, pixel: ivec2, step: ivec2, picture: int) -> bool:
    """The edge of the scissor is no primitive's own."""
    other = given.serials[index_of(pixel + step, picture)]
    is_inside = contains(given.scissor, pixel) & contains(given.scissor, pixel + step)
    return bool(is_inside & (other != serial) & (vertices.is_own(serial) | vertices.is_own(other)))


def _later_side(bit: int, picture: int) -> tuple[ivec2, ivec2]:
    """The pixel of an edge that shows the later primitive, and the step to the other."""
    pixel, step = _pixel_in(bit >> 1), ivec2(1 - (bit & 1), bit & 1)
    if given.serials[index_of(pixel, picture)] > given.serials[index_of(pixel + step, picture)]:
        return pixel, step
    return pixel + step, -step


def _without_smooth(variant: Variant, mask: int, picture: int) -> int:
    """Most edges of a mesh are worth nothing. That is quicker to find if no invocation stops to shade."""
    if not variant.stages.is_continuous or variant.stages.writes_depth:
        return mask
    left = mask
    for _ in range(2 * _MOST_ROWS):
        if left == 0:
            break
        bit = find_lsb(left)
        left ^= 1 << bit
        pixel, step = _later_side(bit, picture)
        mask ^= int(edges.is_smooth(variant, pixel, step, picture)) << bit
    return mask


def _move_edge(variant: Variant, pixel: ivec2, step: ivec2, picture: int) -> bool:
    """Takes each side in turn, and says whether either was pulled."""
    is_pulled = False
    for _ in range(2):
        serial, other = (
            given.serials[index_of(pixel, picture)],
            given.serials[index_of(pixel + step, picture)],
        )
        if vertices.is_own(serial):
            corners = edges.fixed_corners(variant, serial, pixel, picture)
            pulls, is_done = edges.with_edge(
                variant, edges.no_pulls(), corners, serial, other, pixel, step, picture
            )
            is_pulled |= edges.apply_pulls(variant, pulls, serial, pixel, picture)
            if is_done:
                break
        pixel, step = pixel + step, -step
    return is_pulled
