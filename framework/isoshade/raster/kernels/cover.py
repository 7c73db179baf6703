"""The first kernel of a draw, with one invocation for each primitive.

A small opaque primitive is drawn at once, into the visibility keys. Any other goes into the bins.
"""

from typing import Any

from isoshade import lang
from isoshade.lang import ivec2
from isoshade.raster.kernels import bins, geometry, memory, visibility
from isoshade.raster.kernels.assembly import assemble, end_serial
from isoshade.raster.kernels.uniforms import launch
from isoshade.raster.kernels.variant import Variant

_SMALL_PIXELS = 128
_FEW_TILES = 16
MOST_HUGE = 32


def cover(variant: Variant) -> None:
    total, huge, tiling = variant.shared.total, variant.shared.huge, variant.tiling
    if tiling.thread() == 0:
        total[0] = 0
    lang.barrier()
    serial = launch.start + memory.group_number() * tiling.threads + tiling.thread()
    if serial < end_serial(variant):
        shape = assemble(variant, serial)[1]
        if not geometry.is_empty(shape.bounds):
            if variant.is_opaque and is_small(shape):
                _draw(variant, serial, shape)
            elif not _is_handed_on(variant, serial, shape):
                bins.add(variant, serial, shape, ivec2(0), 1, 1)
    lang.barrier()
    for number in range(min(total[0], MOST_HUGE)):
        huge_serial, huge_shape = huge[number]
        bins.add(variant, huge_serial, huge_shape, memory.local_id.xy, tiling.width, tiling.height)


def is_small(shape: Any) -> bool:
    size = shape.bounds.zw - shape.bounds.xy
    return bool(size.x * size.y <= _SMALL_PIXELS and shape.is_short())


def _draw(variant: Variant, serial: int, shape: Any) -> None:
    # One loop, not two: invocations that run side by side then wait only for the largest area.
    bounds = shape.bounds
    x, y = bounds.xy
    while y < bounds.w:
        for sample in variant.samples:
            is_covered, depth = shape.sample(ivec2(x, y), sample.offset, is_short=True)
            if is_covered:
                index = visibility.index_of(variant, ivec2(x, y)) + sample.number
                memory.keep_least(launch.visibility, index, visibility.key_for(variant, depth, serial))
        is_last = x + 1 == bounds.z
        x, y = bounds.x if is_last else x + 1, y + 1 if is_last else y


def _is_handed_on(variant: Variant, serial: int, shape: Any) -> bool:
    """Leaves a primitive over many tiles to the whole workgroup, while that has room."""
    tiles = bins.tiles_under(shape.bounds)
    if (tiles.z - tiles.x + 1) * (tiles.w - tiles.y + 1) <= _FEW_TILES:
        return False
    huge, number = variant.shared.huge, lang.atomic_add(variant.shared.total, 0, 1)
    if number < MOST_HUGE:
        huge[number] = serial, shape
    return bool(number < MOST_HUGE)
