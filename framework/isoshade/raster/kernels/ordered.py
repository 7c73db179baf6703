"""The tile kernel of draws whose order matters: each pixel takes its fragments one after another."""

from typing import Any

from isoshade.lang import ivec2
from isoshade.raster.kernels import attachments, shading, stencil, tiles
from isoshade.raster.kernels.variant import Variant


def draw_ordered(variant: Variant) -> None:
    def paint(number: int, primitive: Any, step: tiles.Step, is_in_bounds: bool) -> None:
        _paint(variant, primitive, step.pixel, is_in_bounds)

    def visit_batch(batch: tiles.TileBatch) -> None:
        if batch.is_first:
            tiles.clear(variant, batch)
        if batch.staged > 0:
            tiles.over_fragments(variant, batch, paint)

    tiles.over_batches(variant, visit_batch)


def _paint(variant: Variant, primitive: Any, pixel: ivec2, is_in_bounds: bool) -> None:
    stages = variant.stages
    # A fragment that is hidden still stores, and one that writes its depth cannot be tested beforehand.
    # One that is hidden may change the stencil, too, but only if it is not discarded.
    tests_early = not (stages.fragment_stores or stages.writes_depth) and variant.stencil is None

    def passes(sample: Any, depth: float) -> bool:
        if variant.depth is None or variant.depth_test is None:
            return True
        stored = attachments.load_depth(variant.depth, attachments.index_of(pixel, sample))
        return attachments.passes(variant.depth_test, depth, stored)

    def tried(sample: Any) -> tuple[bool, float]:
        is_covered, depth = primitive[1].sample(pixel, sample.offset)
        is_covered &= is_in_bounds
        return is_covered and (not tests_early or passes(sample, depth)), depth

    def passes_late(sample: Any, depth: float) -> bool:
        return stencil.passes_and_updates(
            variant, attachments.index_of(pixel, sample), primitive[1].is_front, passes(sample, depth)
        )

    found = tuple([tried(sample) for sample in variant.samples])
    if not any(is_covered for is_covered, _ in found):
        return
    results = shading.shade(variant, shading.inputs_at(variant, primitive, pixel), pixel)
    if stages.discards and results[0]:
        return
    for sample in variant.samples:
        depth = results[1] if stages.writes_depth else found[sample.number][1]
        if found[sample.number][0] and (tests_early or passes_late(sample, depth)):
            if variant.depth is not None and variant.depth_write:
                attachments.store_depth(variant.depth, attachments.index_of(pixel, sample), depth)
            attachments.write_colors(variant, attachments.index_of(pixel, sample), results)
