"""The tile kernel of opaque draws: finds what each sample shows, and shades only that."""

from typing import Any

from isoshade import lang
from isoshade.raster.kernels import attachments, geometry, memory, shading, tiles, visibility
from isoshade.raster.kernels.assembly import reassemble
from isoshade.raster.kernels.uniforms import launch
from isoshade.raster.kernels.variant import Sample, Variant
from isoshade.raster.kernels.visibility import NO_KEY, Key

_NOT_STAGED = -1


def draw_opaque(variant: Variant) -> None:
    had_keys = variant.is_binned and visibility.tile_has_keys()

    def visit_batch(batch: tiles.TileBatch) -> None:
        has_keys = variant.is_binned and (had_keys or not batch.is_first)

        def visit_pixel(step: tiles.Step) -> None:
            winners = _winners(variant, step, has_keys)
            if batch.is_last:
                _show(variant, step, winners)

        if variant.tiling.is_vector and batch.staged > 0:
            _compete_by_primitive(variant, batch)
        if batch.staged > 0 or (has_keys and batch.is_last):
            tiles.over_pixels(variant, batch, visit_pixel)
        elif batch.is_last:
            tiles.clear(variant, batch)

    tiles.over_batches(variant, visit_batch)
    if had_keys and launch.key_flags != 0 and variant.tiling.thread() == 0:
        visibility.flag_tile(memory.group_id.xy, False)


def _compete_by_primitive(variant: Variant, batch: tiles.TileBatch) -> None:
    """Finds the least key of each sample among the staged primitives, and marks those that have one."""
    leaders = variant.shared.leaders

    def compete(number: int, primitive: Any, step: tiles.Step, is_in_bounds: bool) -> None:
        origin, shape, _ = primitive
        for sample in variant.samples:
            is_covered, depth = shape.sample(step.pixel, sample.offset, shape.is_short())
            key, place = visibility.key_for(variant, depth, origin.serial), _place(variant, step, sample)
            # A branch on this would often be mispredicted.
            least, leader = leaders[place]
            leads = is_covered & is_in_bounds & (key < least)
            leaders[place] = key if leads else least, number if leads else leader

    def mark(step: tiles.Step) -> None:
        for sample in variant.samples:
            tiles.mark_span(variant, step, leaders[_place(variant, step, sample)][1])

    for first in range(0, len(leaders), variant.tiling.width):
        leaders[first + variant.tiling.thread()] = NO_KEY, _NOT_STAGED
    tiles.over_fragments(variant, batch, compete)
    tiles.over_pixels(variant, batch, mark)


def _place(variant: Variant, step: tiles.Step, sample: Sample) -> int:
    """Among the leaders, where each of a pixel's samples has a whole tile, so that lanes lie together."""
    return sample.number * variant.tiling.most_pixels + tiles.pixel_number(variant, step)


def _winners(variant: Variant, step: tiles.Step, has_keys: bool) -> Any:
    """Sets the staged primitives against the keys so far, and keeps the least keys for whatever follows.

    Gives each sample's key, and the number of its primitive among the staged ones.
    """

    def compete(number: int, winners: Any) -> Any:
        bounds, (origin, shape, _) = variant.shared.staged[number]

        def better(sample: Any) -> Any:
            winner = winners[sample.number]
            is_covered, depth = shape.sample(step.pixel, sample.offset)
            if is_covered:
                key = visibility.key_for(variant, depth, origin.serial)
                if geometry.contains(bounds, step.pixel) & (key < winner[0]):
                    winner = key, number
            return winner

        return tuple([better(sample) for sample in variant.samples])

    def or_leader(sample: Any, winner: Any) -> Any:
        leader = variant.shared.leaders[_place(variant, step, sample)]
        return leader if not variant.is_binned or leader[0] < winner[0] else winner

    indices = tuple([visibility.index_of(variant, step.pixel, each) for each in variant.samples])
    before = tuple([NO_KEY for _ in variant.samples])
    if variant.is_binned and has_keys:
        before = tuple([memory.load_uint64(launch.visibility, index) for index in indices])
    winners = tuple([(key, _NOT_STAGED) for key in before])
    if not variant.tiling.is_vector:
        winners = tiles.over_marked(variant, step, compete, winners)
    elif step.batch.staged > 0:
        winners = tuple([or_leader(each, winners[each.number]) for each in variant.samples])
    for sample in variant.samples:
        left = NO_KEY if step.batch.is_last and launch.finishes != 0 else winners[sample.number][0]
        if variant.is_binned and left != before[sample.number]:
            memory.store_uint64(launch.visibility, indices[sample.number], left)
    return winners


def _show(variant: Variant, step: tiles.Step, winners: Any) -> None:
    def settle(sample: Any) -> int:
        return _settle(variant, attachments.index_of(step.pixel, sample), winners[sample.number][0])

    serials = tuple([settle(each) for each in variant.samples])
    if not variant.colors:
        return
    if len(serials) == 1:
        if serials[0] >= 0:
            _paint(variant, step, serials[0], winners[0][1], 1)
        return
    # Each primitive is shaded once, for all the samples that show it.
    pending = sum([1 << each.number if serials[each.number] >= 0 else 0 for each in variant.samples])
    while pending != 0:
        first = lang.find_lsb(pending)
        shown = sum(
            [1 << each.number if serials[each.number] == serials[first] else 0 for each in variant.samples]
        )
        _paint(variant, step, serials[first], winners[first][1], shown)
        pending &= ~shown


def _paint(variant: Variant, step: tiles.Step, serial: int, number: int, samples: int) -> None:
    def if_staged_as(candidate: int, inputs: Any) -> Any:
        if candidate == number:
            inputs = shading.inputs_at(variant, variant.shared.staged[candidate][1], step.pixel)
        return inputs

    inputs = variant.no_inputs()
    if variant.is_binned and number == _NOT_STAGED:
        inputs = reassemble(
            variant, serial, lambda found: shading.inputs_at(variant, found, step.pixel), inputs
        )
    elif variant.tiling.is_vector:  # its lanes look at one primitive at a time, which spares them gathering
        inputs = tiles.over_marked(variant, step, if_staged_as, inputs)
    else:
        inputs = shading.inputs_at(variant, variant.shared.staged[number][1], step.pixel)
    if inputs[0].is_own:
        results = shading.shade(variant, inputs, step.pixel)
        for sample in variant.samples:
            if samples & 1 << sample.number:
                attachments.write_colors(variant, attachments.index_of(step.pixel, sample), results)


def _settle(variant: Variant, index: int, key: Key) -> int:
    """Tests and writes a sample's depth, and clears what will not be drawn. Gives the serial, or -1."""
    is_shown, depth = key != NO_KEY, variant.depth
    if depth is not None:
        found = lang.uint_bits_to_float(depth.clear_texel.x)
        if variant.depth_test is not None:
            if is_shown and not attachments.is_cleared(depth):
                found = attachments.load_depth(depth, index)
            is_shown = is_shown and attachments.passes(
                variant.depth_test, visibility.depth_in(variant, key), found
            )
        # The pipelines that follow must still test against the depth from before them all.
        is_written = is_shown and variant.depth_test is not None
        if launch.finishes != 0 and (is_written or attachments.is_cleared(depth)):
            attachments.store_depth(depth, index, visibility.depth_in(variant, key) if is_written else found)
    for color in variant.colors:
        is_replaced = color.output is not None and color.kept_bits is None and is_shown
        if attachments.is_cleared(color) and not is_replaced:
            attachments.store(color, index, color.clear_texel)
    return visibility.serial_in(variant, key) if is_shown else -1
