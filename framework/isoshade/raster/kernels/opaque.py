"""The tile kernel of opaque draws: finds what each sample shows, and shades only that."""

from typing import Any

from isoshade import lang
from isoshade.lang import ivec2
from isoshade.raster.kernels import attachments, memory, tiles, visibility
from isoshade.raster.kernels.assembly import reassemble
from isoshade.raster.kernels.shading import shade
from isoshade.raster.kernels.uniforms import launch
from isoshade.raster.kernels.variant import Variant
from isoshade.raster.kernels.visibility import NO_KEY, Key


def draw_opaque(variant: Variant) -> None:
    def visit(step: tiles.Step, primitive: Any) -> Any:
        keys = _least_keys(variant, step)
        return _show(variant, step.pixel, keys, primitive) if step.is_last else primitive

    tiles.walk(variant, visit, variant.no_primitive())


def _least_keys(variant: Variant, step: tiles.Step) -> Any:
    """Sets the staged primitives against the keys so far, and keeps the winners for whatever follows."""

    def compete(staged: Any, keys: Any) -> Any:
        serial, shape = staged

        def least(sample: Any) -> Key:
            is_covered, depth = shape.sample(step.pixel, sample.offset)
            key: Key = keys[sample.number]
            return min(key, visibility.key_for(variant, depth, serial)) if is_covered else key

        return tuple([least(sample) for sample in variant.samples])

    index, is_kept = visibility.index_of(variant, step.pixel), launch.visibility != 0
    before = tuple([NO_KEY for _ in variant.samples])
    if is_kept:
        before = tuple(
            [memory.load_uint64(launch.visibility, index + each.number) for each in variant.samples]
        )
    keys = tiles.over_primitives(variant, step, compete, before)
    for sample in variant.samples:
        left = NO_KEY if step.is_last and launch.finishes != 0 else keys[sample.number]
        if is_kept and left != before[sample.number]:
            memory.store_uint64(launch.visibility, index + sample.number, left)
    return keys


def _show(variant: Variant, pixel: ivec2, keys: Any, primitive: Any) -> Any:
    """Gives the primitive that it set up last, since the next pixel often shows the same."""
    index = attachments.index_of(variant, pixel)
    serials = tuple([_settle(variant, index + each.number, keys[each.number]) for each in variant.samples])
    pending = _samples_where(variant, lambda number: serials[number] >= 0)
    while pending != 0 and variant.colors:
        serial = serials[lang.find_lsb(pending)] if len(serials) > 1 else serials[0]
        shown = _samples_where(variant, lambda number, serial=serial: serials[number] == serial)
        if serial != primitive[0].serial or not primitive[0].is_own:
            primitive = reassemble(variant, serial)
        if primitive[0].is_own:
            results = shade(variant, primitive, pixel)
            for sample in variant.samples:
                if shown & 1 << sample.number:
                    attachments.write_colors(variant, index + sample.number, results)
        if len(serials) == 1:
            break
        pending &= ~shown
    return primitive


def _samples_where(variant: Variant, holds: Any) -> int:
    return sum([1 << sample.number if holds(sample.number) else 0 for sample in variant.samples])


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
