"""The first kernel of a draw, with one invocation for each primitive.

A small opaque primitive is drawn at once, into the visibility keys. Any other goes into the bins.
"""

from typing import Any

from isoshade import lang
from isoshade.lang import ivec2, ivec4
from isoshade.raster.kernels import bins, memory, visibility
from isoshade.raster.kernels.assembly import assemble, end_serial
from isoshade.raster.kernels.uniforms import launch
from isoshade.raster.kernels.variant import Variant

_SMALL_PIXELS = 128
_FEW_TILES = 16
MOST_HUGE = 32


def cover(variant: Variant) -> None:
    total, huge, tiling = variant.shared.total, variant.shared.huge, variant.tiling
    serial = launch.start + memory.group_number() * tiling.threads + tiling.thread()

    def draw_or_bin(bounds: ivec4, primitive: Any) -> None:
        if variant.is_opaque and is_small(bounds, primitive[1]):
            _draw(variant, serial, bounds, primitive[1])
        elif not _is_handed_on(variant, serial, bounds, primitive[1]):
            bins.add(variant, serial, bounds, primitive[1], ivec2(0), 1, 1)

    if tiling.thread() == 0:
        total[0] = 0
    memory.share()
    if serial < end_serial(variant):
        assemble(variant, serial, draw_or_bin)
    memory.share()
    for number in range(min(total[0], MOST_HUGE)):
        bounds, (huge_serial, shape) = huge[number]
        bins.add(variant, huge_serial, bounds, shape, memory.local_id.xy, tiling.width, tiling.height)


def is_small(bounds: ivec4, shape: Any) -> bool:
    size = bounds.zw - bounds.xy
    return bool((size.x * size.y <= _SMALL_PIXELS) & shape.is_short())


def _draw(variant: Variant, serial: int, bounds: ivec4, shape: Any) -> None:
    if launch.key_flags != 0:
        tiles = bins.tiles_under(bounds)
        for down in range(tiles.y, tiles.w + 1):
            for across in range(tiles.x, tiles.z + 1):
                visibility.flag_tile(ivec2(across, down), True)
    # One loop, not two: invocations that run side by side then wait only for the largest area.
    x, y = bounds.xy
    while y < bounds.w:
        for sample in variant.samples:
            is_covered, depth = shape.sample(ivec2(x, y), sample.offset, is_short=True)
            if is_covered:
                index = visibility.index_of(variant, ivec2(x, y), sample)
                memory.keep_least(launch.visibility, index, visibility.key_for(variant, depth, serial))
        is_last = x + 1 == bounds.z
        x, y = bounds.x if is_last else x + 1, y + 1 if is_last else y


def _is_handed_on(variant: Variant, serial: int, bounds: ivec4, shape: Any) -> bool:
    """Leaves a primitive over many tiles to the whole workgroup, while that has room."""
    tiles = bins.tiles_under(bounds)
    if (tiles.z - tiles.x + 1) * (tiles.w - tiles.y + 1) <= _FEW_TILES:
        return False
    huge, number = variant.shared.huge, lang.atomic_add(variant.shared.total, 0, 1)
    if number < MOST_HUGE:
        huge[number] = bounds, (serial, shape)
    return bool(number < MOST_HUGE)
