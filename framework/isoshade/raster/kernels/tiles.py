"""How a workgroup walks its tile.

It takes the bin's primitives a batch at a time. Each invocation sets one up in shared memory, and marks
the rows and columns that it spans. Then each pixel tries, in order, those marked in both its row and its
column.

The lanes of a vector take a span of pixels together, and go the other way round: each primitive in turn
visits its spans, so that it is loaded only once. A span has marks of its own, for those that it must revisit.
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
    if tiling.is_vector:
        for down in range(box.w - box.y):
            for span in range(_span_at(tiling, box.z - 1 - box.x) + 1):
                step = _step_in_span(tiling, box, span, down, batch)
                if step.pixel.x < box.z:
                    visit(step)
        return
    for down in range(0, box.w - box.y, tiling.height):
        for across in range(0, box.z - box.x, tiling.width):
            within = ivec2(across, down) + local_id.xy
            if lang.all(box.xy + within < box.zw):
                visit(Step(box.xy + within, 1 + within.y, 1 + tiling.tallest_tile + within.x, batch))


def over_fragments(variant: Variant, batch: TileBatch, visit: Callable[[int, Any, Step, bool], None]) -> None:
    """Calls `visit(number, primitive, step, is_in_bounds)` where a staged primitive may cover a pixel.

    Each pixel gets its primitives in order. One that is not in bounds may be outside the picture too.
    """
    tiling, staged, box = variant.tiling, variant.shared.staged, bins.box_of(group_id.xy)

    def visit_pixel(step: Step) -> None:
        def visit_marked(number: int, nothing: bool) -> bool:
            bounds, primitive = staged[number]
            visit(number, primitive, step, geometry.contains(bounds, step.pixel))
            return nothing

        over_marked(variant, step, visit_marked, False)

    if not tiling.is_vector:
        over_pixels(variant, batch, visit_pixel)
        return
    bits = variant.shared.marks[-1]  # a vector's batch has at most 32, so this tells which are staged
    while bits != 0:
        number = lang.find_lsb(bits)
        bounds, primitive = staged[number]
        part = geometry.intersection(bounds, box)
        for span in range(_span_at(tiling, part.x - box.x), _span_at(tiling, part.z - 1 - box.x) + 1):
            left = box.x + span * tiling.width
            column = ivec4(left, box.y, left + tiling.width, box.w)
            rows = _rows_touched(variant, primitive[1], geometry.intersection(part, column), box.y)
            while rows != 0:
                step = _step_in_span(tiling, box, span, lang.find_lsb(rows), batch)
                visit(number, primitive, step, (step.pixel.x >= part.x) & (step.pixel.x < part.z))
                rows &= rows - 1
        bits &= bits - 1


def mark_span(variant: Variant, step: Step, number: int) -> None:
    """A negative number marks nothing."""
    lang.atomic_or(variant.shared.marks, step.row, uint(number >= 0) << (number & 31))


def pixel_number(variant: Variant, step: Step) -> int:
    """The place of a vector's pixel within a tile of the usual width."""
    return (step.row - 1) * variant.tiling.width + local_id.x


def _span_at(tiling: Tiling, across: int) -> int:
    return across >> tiling.width.bit_length() - 1


def _step_in_span(tiling: Tiling, box: ivec4, span: int, down: int, batch: TileBatch) -> Step:
    line = 1 + down * _spans_in_row(tiling) + span
    return Step(box.xy + ivec2(span * tiling.width + local_id.x, down), line, line, batch)


def _rows_touched(variant: Variant, shape: Any, box: ivec4, top: int) -> uint:
    """A bit for each row from `top`, set if the shape touches it within the box. Each lane tries a row."""
    tiling, total, bits = variant.tiling, variant.shared.total, 0
    for first in range(0, tiling.tallest_tile, tiling.width):
        down = first + tiling.thread()
        y = top + down
        is_touched = (y >= box.y) & (y < box.w) & shape.touches(ivec4(box.x, y, box.z, y + 1))
        bits |= int(is_touched) << down
    share()  # these cost nothing where the workgroup really is one vector
    total[0] = 0
    share()
    lang.atomic_or(total, 0, bits)
    share()
    return uint(total[0])


def clear(variant: Variant, batch: TileBatch) -> None:
    """Clears the tile in each attachment that the launch is to."""
    for attachment in variant.attachments:

        def clear_pixel(step: Step, attachment: Attachment = attachment) -> None:
            for sample in variant.samples:
                attachments.store(
                    attachment, attachments.index_of(step.pixel, sample), attachment.clear_texel
                )

        if attachments.is_cleared(attachment):
            over_pixels(variant, batch, clear_pixel)


def over_marked(
    variant: Variant, step: Step, visit: Callable[[int, _State], _State], state: _State
) -> _State:
    """Calls `visit` with the number of each staged primitive that may cover the pixel, in order."""
    marks, words = variant.shared.marks, _words_in_line(variant.batch)
    for word in range(1 if variant.tiling.is_vector else min(step.batch.staged + 31 >> 5, words)):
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
