"""The kernel that shades each vertex once, and the way from a serial to the vertices of its primitive."""

from typing import Any

from isoshade import lang
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.kernels.library import invocation
from isoshade.gradients.draws.kernels.variant import Variant
from isoshade.gradients.kernels.words import store
from isoshade.lang import ivec2, uint, vec2, vec4
from isoshade.raster.kernels import geometry
from isoshade.raster.kernels.geometry import PIXEL

_UNSNAPPED = 2.0**30  # for a vertex outside the guard band


def shade_vertices(variant: Variant, part: str) -> None:
    """It runs over the slots of each instance of each picture. `part` is "all" or "changes"."""
    run, slot = divmod(invocation.x, given.slots)
    picture, instance = given.in_round.x + run // given.instances, run % given.instances
    index = slot if variant.indexing == "shared" else given.first + slot
    if variant.indexing == "in order":
        index = given.indices[index]
    position, size, varyings = variant.stages.vertex(picture, index, instance)
    if variant.gl_clip_space:
        y = -position.y if variant.flips_y else position.y
        position = vec4(position.x, y, (position.z + position.w) * 0.5, position.w)
    slot, floats = invocation.x, variant.stages.float_count
    numbers = (*(*position, max(size, 1.0))[: variant.header], *varyings[:floats])
    if part == "changes":
        [store(given.changes, word_of_change(variant, slot, n), numbers[n]) for n in variant.changes]
    else:
        projected = geometry.project(position, given.viewport)
        is_snapped = geometry.is_in_guard_band(projected)
        snapped = vec2(geometry.snap(projected, given.viewport)) if is_snapped else vec2(_UNSNAPPED)
        padded, words = (*numbers, *snapped, 0.0, 0.0, 0.0), variant.stages.word_count
        vectors = [vec4(*padded[4 * n : 4 * n + 4]) for n in range(variant.vectors)]
        [store(given.vertices, slot * variant.vectors + n, each) for n, each in enumerate(vectors)]
        [store(given.vertex_words, slot * words + n, varyings[floats + n]) for n in range(words)]


def own_picture() -> int:
    return int(given.in_round.x + invocation.z)


def _first_slot(picture: int, instance: int) -> int:
    return int(((picture - given.in_round.x) * given.instances + instance) * given.slots)


def is_own(serial: int) -> bool:
    return bool(0 <= serial - given.first_serial < given.per_instance * given.instances)


def instance_of(serial: int) -> int:
    """For a serial that `is_own`. Most draws have one instance, and are spared a slow division."""
    return 0 if given.instances == 1 else int(uint(serial - given.first_serial) // uint(given.per_instance))


def number_of(serial: int) -> int:
    """Of the primitive within its instance."""
    return int(serial - given.first_serial - instance_of(serial) * given.per_instance)


def slots_of(variant: Variant, serial: int, picture: int) -> Any:
    """One for each corner."""
    number = number_of(serial)
    start = number * (1 if variant.is_strip else variant.corners)
    before = _first_slot(picture, instance_of(serial))

    def slot(corner: int) -> int:
        at = start + (3 - corner if corner > 0 and _is_turned(variant, number) else corner)
        if variant.indexing == "shared":
            at = lang.clamp(given.indices[given.first + at], 0, given.slots - 1)
        return int(before + at)

    return tuple([slot(corner) for corner in range(variant.corners)])


def provoking_slot(variant: Variant, slots: Any, number: int) -> Any:
    if not variant.flat_from_last or variant.corners == 1:
        return slots[0]
    return slots[1] if _is_turned(variant, number) else slots[-1]


def _is_turned(variant: Variant, number: int) -> bool:
    """Every other triangle of a strip is turned over, so that all face one way."""
    return variant.is_strip and variant.corners == 3 and number & 1 != 0


def float_of(variant: Variant, slot: int, number: int, is_fixed: bool) -> Any:
    vector = given.vertices[slot * variant.vectors + number // 4]
    return vector[number % 4] if is_fixed else vector[number % 4] + _change_of(variant, slot, number)


def _change_of(variant: Variant, slot: int, number: int) -> Any:
    if not variant.varies[number]:
        return 0.0
    return given.changes[word_of_change(variant, slot, number)]


def word_of_change(variant: Variant, slot: int, number: int) -> Any:
    return slot * len(variant.changes) + sum(variant.varies[:number], 0)


def flats_of(variant: Variant, slot: int, is_fixed: bool) -> Any:
    """The varyings that are not interpolated, and the spare integer that ends them."""
    words = variant.stages.word_count
    numbers = range(variant.header + variant.stages.interpolated_count, variant.floats)
    return (
        *[float_of(variant, slot, n, is_fixed) for n in numbers],
        *[given.vertex_words[slot * words + n] for n in range(words)],
        0,
    )


def corner_from(variant: Variant, slot: int, pixel: ivec2, is_fixed: bool) -> vec4:
    """A position in clip space, in which x / w and y / w count pixels from the centre of `pixel`.

    It has the value that the rasteriser snapped it to, and the gradient of the one before that.
    """
    fixed = vec4(*[float_of(variant, slot, n, True) for n in range(4)])
    viewport, centre = given.viewport, geometry.centre_of(pixel)

    def unsnapped(position: vec4) -> vec2:
        moved: vec2 = position.xy * viewport.zw + (viewport.xy - vec2(centre)) * position.w
        return moved

    snapped = vec2(*[float_of(variant, slot, variant.floats + n, True) for n in range(2)])
    across = lang.select(snapped.x == _UNSNAPPED, unsnapped(fixed), (snapped - vec2(centre)) * fixed.w)
    if is_fixed:
        return vec4(across / PIXEL, fixed.zw)
    change = vec4(*[_change_of(variant, slot, n) for n in range(4)])
    return vec4((across + unsnapped(change)) / PIXEL, fixed.zw + change.zw)


def pull_on_position(pull: vec4, pixel: ivec2) -> vec4:
    """From the adjoint of what `corner_from` gives, that of the position."""
    across, shift = pull.xy / PIXEL, given.viewport.xy - vec2(geometry.centre_of(pixel))
    return vec4(across * given.viewport.zw, pull.z, pull.w + lang.dot(across, shift))
