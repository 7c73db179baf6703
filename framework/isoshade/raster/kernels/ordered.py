"""The tile kernel of draws whose order matters: each pixel takes its fragments one after another."""

from typing import Any

from isoshade.lang import ivec2
from isoshade.raster.kernels import attachments, tiles
from isoshade.raster.kernels.shading import shade
from isoshade.raster.kernels.variant import Variant


def draw_ordered(variant: Variant) -> None:
    def visit(step: tiles.Step, nothing: bool) -> bool:
        if step.is_first:
            _clear(variant, step.pixel)
        return tiles.over_primitives(
            variant, step, lambda each, _: _paint(variant, each, step.pixel), nothing
        )

    tiles.walk(variant, visit, False)


def _clear(variant: Variant, pixel: ivec2) -> None:
    for attachment in variant.attachments:
        if attachments.is_cleared(attachment):
            for sample in variant.samples:
                index = attachments.index_of(variant, pixel) + sample.number
                attachments.store(attachment, index, attachment.clear_texel)


def _paint(variant: Variant, primitive: Any, pixel: ivec2) -> bool:
    """Whether the fragment was shaded and kept."""
    stages, index = variant.stages, attachments.index_of(variant, pixel)
    # A fragment that is hidden still stores, and one that writes its depth cannot be tested beforehand.
    tests_early = not (stages.fragment_stores or stages.writes_depth)

    def passes(sample: Any, depth: float) -> bool:
        if variant.depth is None or variant.depth_test is None:
            return True
        stored = attachments.load_depth(variant.depth, index + sample.number)
        return attachments.passes(variant.depth_test, depth, stored)

    def tried(sample: Any) -> tuple[bool, float]:
        is_covered, depth = primitive[1].sample(pixel, sample.offset)
        return is_covered and (not tests_early or passes(sample, depth)), depth

    found = tuple([tried(sample) for sample in variant.samples])
    if not any(is_covered for is_covered, _ in found):
        return False
    results = shade(variant, primitive, pixel)
    if stages.discards and results[0]:
        return False
    for sample in variant.samples:
        depth = results[1] if stages.writes_depth else found[sample.number][1]
        if found[sample.number][0] and (tests_early or passes(sample, depth)):
            if variant.depth is not None and variant.depth_write:
                attachments.store_depth(variant.depth, index + sample.number, depth)
            attachments.write_colors(variant, index + sample.number, results)
    return True
