"""How a workgroup walks its tile.

It takes the bin's primitives a batch at a time. Each invocation sets one up in shared memory, and marks
the rows and columns that it spans. Then each pixel tries, in order, those marked in both its row and its
column. The lanes of a vector must stay in step, so there each span of pixels that they take together has
marks of its own instead.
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
    """A line of marks for the whole tile, and one for each row and column, or span; then a word for any."""
    spans = tiling.tallest_tile * _spans_in_row(tiling)
    return (1 + (spans if tiling.is_vector else tiling.tallest_tile + tiling.widest_tile)) * _words_in_line(
        batch
    ) + 1


def _spans_in_row(tiling: Tiling) -> int:
    return tiling.widest_tile // tiling.width


def _words_in_line(batch: int) -> int:
    return (batch + 31) // 32


def over_batches(variant: Variant, visit: Callable[[TileBatch], None]) -> None:
    """Stages each batch, and calls `visit`. There is always at least one, though it may be empty."""
    tiling, marks, box = variant.tiling, variant.shared.marks, bins.box_of(group_id.xy)
    total = bins.count_candidates(variant)
    cursor = bins.Cursor(0, 0)
    done = 0

    def stage(number: int, count: int, cursor: bins.Cursor) -> bins.Cursor:
        if number < count:
            serial, cursor = bins.candidate(variant, done + number, cursor)
            if serial < end_serial(variant):
                assemble(variant, serial, lambda bounds, found: _stage(variant, number, bounds, found, box))
        return cursor

    while True:
        count = min(total - done, variant.batch)
        if count > 0:
            for word in range(tiling.thread(), len(marks), tiling.threads):
                marks[word] = 0
            share()
            if variant.batch <= tiling.threads:
                cursor = stage(tiling.thread(), count, cursor)
            else:
                for first in range(0, count, tiling.threads):
                    cursor = stage(first + tiling.thread(), count, cursor)
            share()
            if tiling.is_vector:
                _mark_spans(variant, box)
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
                row, column = 1 + within.y, 1 + tiling.tallest_tile + within.x
                if tiling.is_vector:
                    row = column = 1 + down * _spans_in_row(tiling) + across // tiling.width
                visit(Step(box.xy + within, row, column, batch))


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


def _stage(variant: Variant, number: int, bounds: ivec4, primitive: Any, box: ivec4) -> None:
    shape = primitive[1]
    part = geometry.intersection(bounds, box)
    if geometry.is_empty(part) or not shape.touches(part):
        return
    if variant.is_opaque and variant.is_binned and cover.is_small(bounds, shape):
        return  # it shares a slot with a large one, and is drawn already
    staged, bit = variant.shared.staged, uint(1) << (number & 31)
    staged[number] = bounds, primitive
    lang.atomic_or(variant.shared.marks, -1, bit)

    def mark(line: int) -> None:
        lang.atomic_or(variant.shared.marks, line * _words_in_line(variant.batch) + (number >> 5), bit)

    if variant.tiling.is_vector:
        return
    if part == box:
        mark(0)
        return
    within = part - box.xyxy
    for row in range(within.y, within.w):
        mark(1 + row)
    for column in range(within.x, within.z):
        mark(1 + variant.tiling.tallest_tile + column)


def _mark_spans(variant: Variant, box: ivec4) -> None:
    """Tries each staged primitive against the spans in its rows, with a lane for each span.

    A vector's batch has at most 32, so a line is one word, and the last word tells which are staged.
    """
    tiling, marks, in_row = variant.tiling, variant.shared.marks, _spans_in_row(variant.tiling)
    bits = marks[-1]
    while bits != 0:
        number = lang.find_lsb(bits)
        bounds, primitive = variant.shared.staged[number]
        part = geometry.intersection(bounds, box)
        for first in range(
            (part.y - box.y) * in_row & -tiling.width, (part.w - box.y) * in_row, tiling.width
        ):
            span = first + tiling.thread()
            corner = box.xy + ivec2(span % in_row * tiling.width, span // in_row)
            pixels = geometry.intersection(part, ivec4(corner, corner + ivec2(tiling.width, 1)))
            is_touched = (not geometry.is_empty(pixels)) & primitive[1].touches(pixels)
            marks[1 + span] |= uint(is_touched) << number
        bits &= bits - 1
