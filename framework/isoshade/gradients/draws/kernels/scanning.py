"""The kernels that find the edges in a picture, and hand their pulls to the vertices.

Few pixels may have an edge, and a GPU's invocations work in step. So each first notes the edges of a strip
of pixels in a mask. The edges of all the strips of a workgroup are then listed, and shared out evenly.
"""

from typing import Any

from isoshade import ir
from isoshade.gradients.draws.kernels import edges, vertices
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.kernels.library import invocation, uniform
from isoshade.gradients.draws.kernels.shading import index_of
from isoshade.gradients.draws.kernels.variant import Variant
from isoshade.gradients.kernels.words import accessor, store
from isoshade.lang import bit_count, find_lsb, ivec2
from isoshade.raster.kernels.memory import local_id, share

BAND = 32  # the strips of a workgroup, which lie side by side
_MOST_ROWS = 8
_BITS = 2 * _MOST_ROWS  # of a mask
STRIPS_TO_FILL = 1 << 18  # a large GPU several times over; only a run with more pixels has longer strips

_rows = uniform("rows in a strip", int)
_length: Any = ir.Variable("length", ir.Array(ir.INT, 1), ir.Space.SHARED)
_masks: Any = ir.Variable("masks", ir.Array(ir.INT, BAND), ir.Space.SHARED, zeroed=False)
_list: Any = ir.Variable("list", ir.Array(ir.INT, BAND * _BITS), ir.Space.SHARED, zeroed=False)
_lengthen, _keep_bits = accessor(_length, "add"), accessor(_masks, "and")


def in_strips(size: tuple[int, ...]) -> tuple[tuple[int, ...], dict[str, object]]:
    """The size to launch for so many columns, rows and pictures, and the uniform that goes with it."""
    width, height, pictures = size
    rows = min(max(width * height * pictures // STRIPS_TO_FILL, 1), _MOST_ROWS)
    return (width + -width % BAND, -(-height // rows), pictures), {_rows.name: rows}


def find_edges(variant: Variant) -> None:
    """A mask has two bits for each row: for the edge to the right of its pixel, and for the one below.

    Most edges of a mesh are worth nothing. A kernel that does not hold the shader finds that sooner.
    """
    picture = vertices.own_picture()
    mask = _edges(picture)
    if variant.stages.is_continuous and not variant.stages.writes_depth:
        store(_masks, local_id.x, mask)
        _for_each_edge(variant, _drop_if_smooth, mask, picture)
        share()
        mask = _masks[local_id.x]
    store(given.edges, _own_mask(), mask)


def move_edges(variant: Variant) -> None:
    _for_each_edge(variant, _move_edge, given.edges[_own_mask()], vertices.own_picture())


def _own_mask() -> int:
    strips = (given.size + ivec2(BAND, _rows) - 1) // ivec2(BAND, _rows)
    return int((invocation.z * strips.y + invocation.y) * strips.x * BAND + invocation.x)


def _for_each_edge(variant: Variant, function: Any, mask: int, picture: int) -> None:
    """Shares out the edges in the workgroup's masks. A kernel can do this only once."""
    count = bit_count(mask)
    first = _lengthen(0, count) if count > 0 else 0
    for number in range(min(count, _BITS)):
        store(_list, first + number, local_id.x * _BITS + find_lsb(mask))
        mask &= mask - 1
    share()
    length = _length[0]
    for turn in range(min((length + BAND - 1) // BAND, _BITS)):
        if turn * BAND + local_id.x < length:
            strip, bit = divmod(_list[turn * BAND + local_id.x], _BITS)
            function(variant, strip, bit, picture)


def _drop_if_smooth(variant: Variant, strip: int, bit: int, picture: int) -> None:
    if edges.is_smooth(variant, *_later_side(strip, bit, picture), picture):
        _keep_bits(strip, ~(1 << bit))


def _pixel_in(strip: int, row: int) -> ivec2:
    return ivec2(invocation.x - local_id.x + strip, invocation.y * _rows + row)


def _edges(picture: int) -> int:
    mask = 0
    for row in range(min(_rows, _MOST_ROWS)):
        pixel = _pixel_in(local_id.x, row)
        serial = given.serials[index_of(pixel, picture)]
        right, below = (
            edges.is_edge(serial, pixel, ivec2(1, 0), picture),
            edges.is_edge(serial, pixel, ivec2(0, 1), picture),
        )
        mask |= (int(right) | int(below) << 1) << 2 * row
    return mask


def _later_side(strip: int, bit: int, picture: int) -> tuple[ivec2, ivec2]:
    """The pixel of an edge that shows the later primitive, and the step to the other."""
    pixel, step = _pixel_in(strip, bit >> 1), ivec2(1 - (bit & 1), bit & 1)
    if given.serials[index_of(pixel, picture)] > given.serials[index_of(pixel + step, picture)]:
        return pixel, step
    return pixel + step, -step


def _move_edge(variant: Variant, strip: int, bit: int, picture: int) -> None:
    """Takes each side in turn."""
    pixel, step = _later_side(strip, bit, picture)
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
            edges.apply_pulls(variant, pulls, serial, pixel, picture)
            if is_done:
                break
        pixel, step = pixel + step, -step
