"""How a workgroup walks its tile.

It takes the bin's primitives a batch at a time. Each invocation sets one up in shared memory, and marks
the rows and columns that it spans. Then each pixel tries, in order, those marked in both its row and its
column.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from isoshade import lang
from isoshade.lang import ivec2, ivec4, uint
from isoshade.raster.kernels import attachments, bins, cover, geometry
from isoshade.raster.kernels.assembly import assemble, end_serial
from isoshade.raster.kernels.memory import group_id, local_id, share
from isoshade.raster.kernels.variant import Attachment, Tiling, Variant

_State = TypeVar("_State")


@lang.struct
class TileBatch:
    staged: int  # the number of primitives; 0 if none of them touches the tile
    is_first: bool
    is_last: bool


@lang.struct
class Step:
    """One pixel's turn at one batch."""

    pixel: ivec2
    row: int  # where its marks are
    column: int
    batch: TileBatch


def mark_words(tiling: Tiling, batch: int) -> int:
    """A line of marks for the whole tile, one for each row and one for each column; then a word for any."""
    return (1 + tiling.tallest_tile + tiling.widest_tile) * _words_in_line(batch) + 1


def _words_in_line(batch: int) -> int:
    return (batch + 31) // 32


def over_batches(variant: Variant, visit: Callable[[TileBatch], None]) -> None:
    """Stages each batch, and calls `visit`. There is always at least one, though it may be empty."""
    tiling, marks, box = variant.tiling, variant.shared.marks, bins.box_of(group_id.xy)
    total = bins.count_candidates(variant)
    cursor = bins.Cursor(0, 0)
    done = 0
    while True:
        count = min(total - done, variant.batch)
        if count > 0:
            for word in range(tiling.thread(), len(marks), tiling.threads):
                marks[word] = 0
            share()
            if tiling.thread() < count:
                serial, cursor = bins.candidate(variant, done + tiling.thread(), cursor)
                if serial < end_serial(variant):
                    assemble(variant, serial, lambda bounds, found: _stage(variant, bounds, found, box))
            share()
        is_last = not variant.is_binned or done + count == total
        visit(TileBatch(count if count > 0 and marks[-1] != 0 else 0, done == 0, is_last))
        if is_last:
            break
        done += count
        share()
    if variant.is_binned and total > 0:
        bins.empty(variant)


def over_pixels(variant: Variant, batch: TileBatch, visit: Callable[[Step], None]) -> None:
    """Calls `visit` for each of this invocation's pixels."""
    tiling, box = variant.tiling, bins.box_of(group_id.xy)
    for down in range(0, box.w - box.y, tiling.height):
        for across in range(0, box.z - box.x, tiling.width):
            within = ivec2(across, down) + local_id.xy
            if lang.all(box.xy + within < box.zw):
                column = _column_line(tiling, across if tiling.is_vector else within.x)
                visit(Step(box.xy + within, 1 + within.y, column, batch))


def clear(variant: Variant, batch: TileBatch) -> None:
    """Clears the tile in each attachment that the launch is to."""
    for attachment in variant.attachments:

        def clear_pixel(step: Step, attachment: Attachment = attachment) -> None:
            for sample in variant.samples:
                index = attachments.index_of(variant, step.pixel) + sample.number
                attachments.store(attachment, index, attachment.clear_texel)

        if attachments.is_cleared(attachment):
            over_pixels(variant, batch, clear_pixel)


def over_marked(
    variant: Variant, step: Step, visit: Callable[[int, _State], _State], state: _State
) -> _State:
    """Calls `visit` with the number of each staged primitive that may cover the pixel, in order."""
    marks, words = variant.shared.marks, _words_in_line(variant.batch)
    for word in range(min(step.batch.staged + 31 >> 5, words)):
        bits = marks[word] | marks[step.row * words + word] & marks[step.column * words + word]
        while bits != 0:
            state = visit(word * 32 + lang.find_lsb(bits), state)
            bits &= bits - 1
    return state


def _column_line(tiling: Tiling, column: int) -> int:
    """The columns of a vector share their marks, so that its lanes stay in step."""
    return 1 + tiling.tallest_tile + (column // tiling.width if tiling.is_vector else column)


def _stage(variant: Variant, bounds: ivec4, primitive: Any, box: ivec4) -> None:
    shape = primitive[1]
    part = geometry.intersection(bounds, box)
    if geometry.is_empty(part) or not shape.touches(part):
        return
    if variant.is_opaque and variant.is_binned and cover.is_small(bounds, shape):
        return  # it shares a slot with a large one, and is drawn already
    thread, tiling, staged = variant.tiling.thread(), variant.tiling, variant.shared.staged
    staged[thread] = bounds, primitive
    lang.atomic_or(variant.shared.marks, -1, uint(1))

    def mark(line: int) -> None:
        word = line * _words_in_line(variant.batch) + (thread >> 5)
        lang.atomic_or(variant.shared.marks, word, uint(1) << (thread & 31))

    if part == box:
        mark(0)
        return
    within = part - box.xyxy
    for row in range(within.y, within.w):
        mark(1 + row)
    for line in range(_column_line(tiling, within.x), _column_line(tiling, within.z - 1) + 1):
        mark(line)
