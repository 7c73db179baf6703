"""Interpolates a primitive's varyings, and runs the fragment stage on them."""

from typing import Any

from isoshade import lang
from isoshade.lang import ivec2, vec2
from isoshade.raster.kernels.variant import Variant


def inputs_at(variant: Variant, primitive: Any, pixel: ivec2) -> Any:
    """The primitive's origin, and then what it gives the fragment stage for each lane.

    For derivatives, there are lanes for the other three pixels of the 2x2 square too. Only as much of
    those is worked out as the derivatives depend on.
    """
    origin, shape, varyings = primitive
    lanes = ((0, 0), (1, 0), (0, 1), (1, 1)) if variant.stages.has_derivatives else ((0, 0),)
    return origin, *[_inputs(variant, shape, varyings, pixel ^ ivec2(*lane)) for lane in lanes]


def shade(variant: Variant, inputs: Any, pixel: ivec2) -> Any:
    """Gives `(discarded, depth, *colours)`."""
    if variant.stages.has_derivatives:
        return variant.stages.fragment(*inputs, lang.select(lang.equal(pixel & 1, 0), vec2(1), vec2(-1)))
    return variant.stages.fragment(*inputs)


def _inputs(variant: Variant, shape: Any, varyings: Any, pixel: ivec2) -> Any:
    fragment, stages = shape.fragment(pixel), variant.stages
    has_centroid = len(stages.centroids) > 0 and variant.corners == 3
    centroid = shape.fragment(pixel, _centroid(variant, shape, pixel)) if has_centroid else fragment

    def shares(number: int) -> Any:
        at = centroid if number in stages.centroids else fragment
        return at.smooth if number < stages.perspective_count else at.linear

    # A helper is given only its own values. One that took all the varyings would copy them for each.
    count = stages.interpolated_count
    floats = [interpolated(shares(n), *[corner[n] for corner in varyings]) for n in range(count)]
    within = fragment.point if variant.corners == 1 else fragment.smooth
    return fragment.coord, shape.is_front, within, (*floats, *varyings[0][count:])


def interpolated(shares: vec2, first: float, *others: float) -> float:
    """From the first vertex, so that a value which all of them have is kept exactly."""
    return sum([(value - first) * shares[n] for n, value in enumerate(others)], first)


def _centroid(variant: Variant, shape: Any, pixel: ivec2) -> ivec2:
    """From the centre, to the first sample of a pixel that is partly covered."""
    offset, is_whole = ivec2(0), True
    for sample in variant.samples[::-1]:
        is_covered = shape.sample(pixel, sample.offset)[0]
        offset, is_whole = lang.select(is_covered, sample.offset, offset), is_whole & is_covered
    return lang.select(is_whole, ivec2(0), offset)
