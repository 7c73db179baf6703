"""Which primitives may touch each tile, in order, in memory of a fixed size.

A tile's bin has one bit, its slot, for each primitive, so the order needs no sorting and no bin can
overflow. If there are more primitives than slots, a slot stands for several in a row, which costs time
and never pixels. A summary word has a bit for each of 32 leaf words that is not zero, so that an
almost empty bin is quick to read. The tile that reads a bin leaves it empty.
"""

from typing import Any

from isoshade import lang
from isoshade.lang import ivec2, ivec4, uint
from isoshade.raster.kernels.assembly import end_serial
from isoshade.raster.kernels.memory import group_id, load_uint, set_bits, share, store_uint
from isoshade.raster.kernels.uniforms import launch
from isoshade.raster.kernels.variant import Variant

SLOTS_SHIFT = 10  # log2 of the slots under one summary word
MOST_SUMMARY_WORDS = 256


@lang.struct
class Cursor:
    """How far an invocation has read its tile's bin."""

    word: int
    slots_before: int


def tile_number(tile: ivec2) -> int:
    return (group_id.z * launch.tiles.y + tile.y) * launch.tiles.x + tile.x


def box_of(tile: ivec2) -> ivec4:
    corner = launch.region.xy + (tile << launch.tile_shift)
    return ivec4(corner, lang.min(corner + (ivec2(1) << launch.tile_shift), launch.region.zw))


def tiles_under(bounds: ivec4) -> ivec4:
    """The first and the last, across and down."""
    return ivec4(bounds.xy, bounds.zw - 1) - launch.region.xyxy >> launch.tile_shift.xyxy


def add(
    variant: Variant, serial: int, bounds: ivec4, shape: Any, first: ivec2, step_across: int, step_down: int
) -> None:
    """Puts a primitive in the bins that it touches. Several invocations may each take some of them."""
    slot, tiles = serial - launch.start >> _slot_shift(variant), tiles_under(bounds)
    for down in range(tiles.y + first.y, tiles.w + 1, step_down):
        for across in range(tiles.x + first.x, tiles.z + 1, step_across):
            if shape.touches(box_of(ivec2(across, down))):
                leaf = _first_word(ivec2(across, down)) * 32 + (slot >> 5)
                set_bits(launch.leaves, leaf, uint(1) << (slot & 31))
                set_bits(launch.summaries, leaf >> 5, uint(1) << (leaf & 31))


def count_candidates(variant: Variant) -> int:
    """How many primitives this workgroup's tile must try. All its invocations call this together."""
    if not variant.is_binned:
        return end_serial(variant) - launch.start
    total, counts, first = variant.shared.total, variant.shared.counts, _first_word(group_id.xy)
    if variant.tiling.thread() == 0:
        total[0] = 0
    share()
    for word in range(variant.tiling.thread(), _words_in_use(variant), variant.tiling.threads):
        count, bits = 0, load_uint(launch.summaries, first + word)
        while bits != 0:
            count += lang.bit_count(load_uint(launch.leaves, (first + word) * 32 + lang.find_lsb(bits)))
            bits &= bits - 1
        counts[word] = count
        if count != 0:
            lang.atomic_add(total, 0, count)
    share()
    return int(total[0]) << _slot_shift(variant)


def candidate(variant: Variant, number: int, cursor: Cursor) -> tuple[int, Cursor]:
    """The serial of one of those, which may be past the end. An invocation asks for them in order."""
    if not variant.is_binned:
        return launch.start + number, cursor
    shift, word, before = _slot_shift(variant), cursor.word, cursor.slots_before
    while before + variant.shared.counts[word] <= number >> shift:
        before += variant.shared.counts[word]
        word += 1
    first, skipped = _first_word(group_id.xy), (number >> shift) - before
    leaves = load_uint(launch.summaries, first + word)
    while True:
        slots = load_uint(launch.leaves, (first + word) * 32 + lang.find_lsb(leaves))
        if skipped < lang.bit_count(slots):
            break
        skipped -= lang.bit_count(slots)
        leaves &= leaves - 1
    slot = (word * 32 + lang.find_lsb(leaves)) * 32 + _nth_set_bit(slots, skipped)
    return launch.start + (slot << shift) + (number & (1 << shift) - 1), Cursor(word, before)


def empty(variant: Variant) -> None:
    """Empties this tile's bin, once no invocation will ask for another candidate."""
    first = _first_word(group_id.xy)
    for word in range(variant.tiling.thread(), _words_in_use(variant), variant.tiling.threads):
        if variant.shared.counts[word] != 0:
            bits = load_uint(launch.summaries, first + word)
            store_uint(launch.summaries, first + word, 0)
            while bits != 0:
                store_uint(launch.leaves, (first + word) * 32 + lang.find_lsb(bits), 0)
                bits &= bits - 1


def _words_in_use(variant: Variant) -> int:
    """The summary words of a bin. An indirect draw has room for far more primitives than most have."""
    if variant.draws == "indirect":
        return min((end_serial(variant) - 1 >> SLOTS_SHIFT) + 1, 1 << launch.summary_shift)
    return 1 << launch.summary_shift


def _slot_shift(variant: Variant) -> int:
    """log2 of the primitives that share a slot."""
    digits = lang.find_msb(uint(max(end_serial(variant) - launch.start - 1, 0))) + 1
    return max(digits - launch.summary_shift - SLOTS_SHIFT, 0)


def _first_word(tile: ivec2) -> int:
    return tile_number(tile) << launch.summary_shift


def _nth_set_bit(bits: uint, skipped: int) -> int:
    def narrowed(position: int, width: int) -> int:
        below = lang.bit_count(bits & (uint(1) << position + width) - 1)
        return position + width if below <= skipped else position

    return narrowed(narrowed(narrowed(narrowed(narrowed(0, 16), 8), 4), 2), 1)
