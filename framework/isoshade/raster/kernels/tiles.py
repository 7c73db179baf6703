"""How a workgroup walks its tile.

It takes the bin's primitives a batch at a time. Each invocation sets one up in shared memory, and marks
the rows and columns that it spans. Then each pixel tries, in order, those marked in both its row and its
column.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from isoshade import lang
from isoshade.lang import ivec2, ivec4, uint
from isoshade.raster.kernels import bins, cover, geometry
from isoshade.raster.kernels.assembly import assemble, end_serial
from isoshade.raster.kernels.memory import group_id, local_id, share
from isoshade.raster.kernels.uniforms import launch
from isoshade.raster.kernels.variant import Tiling, Variant

_State = TypeVar("_State")


@lang.struct
class Step:
    """One pixel's turn at one batch."""

    pixel: ivec2
    row: int  # where its marks are
    column: int
    staged: int  # the number of primitives
    is_first: bool  # whether the batch is
    is_last: bool


def mark_words(tiling: Tiling, batch: int) -> int:
    """There is a line of marks for the whole tile, then one for each row, and one for each column."""
    return (1 + tiling.tallest_tile + tiling.widest_tile) * _words_in_line(batch)


def _words_in_line(batch: int) -> int:
    return (batch + 31) // 32


def walk(variant: Variant, visit: Callable[[Step, _State], _State], state: _State) -> None:
    """Calls `visit` for each of this invocation's pixels, for each batch. An opaque draw has at least one."""
    tiling, marks, box = variant.tiling, variant.shared.marks, bins.box_of(group_id.xy)
    total = bins.count_candidates(variant)
    cursor = bins.Cursor(0, 0)
    for done in range(0, max(total, 1 if variant.is_opaque or launch.clears != 0 else 0), variant.batch):
        staged = min(total - done, variant.batch)
        if staged > 0:
            if done > 0:
                share()
            for word in range(tiling.thread(), len(marks), tiling.threads):
                marks[word] = 0
            share()
            if tiling.thread() < staged:
                serial, cursor = bins.candidate(variant, done + tiling.thread(), cursor)
                if serial < end_serial(variant):
                    assemble(variant, serial, lambda bounds, found: _stage(variant, bounds, found, box))
            share()
        for down in range(0, box.w - box.y, tiling.height):
            for across in range(0, box.z - box.x, tiling.width):
                within = ivec2(across, down) + local_id.xy
                if lang.all(box.xy + within < box.zw):
                    column = _column_line(tiling, across if tiling.height == 1 else within.x)
                    step = Step(
                        box.xy + within, 1 + within.y, column, staged, done == 0, done + staged == total
                    )
                    state = visit(step, state)
    if total > 0 and launch.summaries != 0:
        bins.empty(variant)


def over_primitives(
    variant: Variant, step: Step, visit: Callable[[Any, _State], _State], state: _State
) -> _State:
    """Calls `visit` for each staged primitive whose bounds hold the pixel, in order."""
    marks, words = variant.shared.marks, _words_in_line(variant.batch)
    for word in range(step.staged + 31 >> 5):
        bits = marks[word] | marks[step.row * words + word] & marks[step.column * words + word]
        while bits != 0:
            number = word * 32 + lang.find_lsb(bits)
            bits &= bits - 1
            if geometry.contains(variant.shared.staged[number][0], step.pixel):
                state = visit(variant.shared.staged[number][1], state)
    return state


def _column_line(tiling: Tiling, column: int) -> int:
    """A workgroup that is one row is a CPU's vector. Its columns share marks, so its lanes stay in step."""
    return 1 + tiling.tallest_tile + (column // tiling.width if tiling.height == 1 else column)


def _stage(variant: Variant, bounds: ivec4, primitive: Any, box: ivec4) -> None:
    origin, shape, _ = primitive
    part = geometry.intersection(bounds, box)
    if geometry.is_empty(part) or not shape.touches(part):
        return
    if variant.is_opaque and launch.summaries != 0 and cover.is_small(bounds, shape):
        return  # it shares a slot with a large one, and is drawn already
    thread, tiling, staged = variant.tiling.thread(), variant.tiling, variant.shared.staged
    staged[thread] = bounds, (origin.serial, shape) if variant.is_opaque else primitive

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
