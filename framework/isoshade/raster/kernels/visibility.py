"""The keys by which opaque primitives compete for a sample. The least key wins, so no order is needed.

Its high half is the depth, turned so that less is better. Its low half is the serial, turned so that a tie
goes as the depth test would settle it.
"""

from isoshade import ir, lang
from isoshade.lang import ivec2, uint
from isoshade.raster.kernels.bins import tile_number
from isoshade.raster.kernels.memory import Address, group_id, load_uint, store_uint
from isoshade.raster.kernels.uniforms import launch
from isoshade.raster.kernels.variant import Sample, Variant

Key = Address

NO_KEY: Key = ir.Constant(ir.UINT64, (1 << 64) - 1)  # type: ignore[assignment]
_FARTHEST = 0x3F800000  # the bits of 1.0


def key_for(variant: Variant, depth: float, serial: int) -> Key:
    order = uint(serial if _first_wins(variant) else ~serial)
    return _joined(_turned(variant, lang.float_bits_to_int(depth)) if variant.depth_test else 0, order)


def serial_in(variant: Variant, key: Key) -> int:
    return int(key) if _first_wins(variant) else ~int(key)


def depth_in(variant: Variant, key: Key) -> float:
    return lang.int_bits_to_float(_turned(variant, int(key >> 32)))


def index_of(variant: Variant, pixel: ivec2, sample: Sample) -> int:
    """Where a key is kept. A vector loads a row of one sample, and a GPU's thread all of one pixel."""
    size, within = launch.region.zw - launch.region.xy, pixel - launch.region.xy
    row, samples = group_id.z * size.y + within.y, len(variant.samples)
    if variant.tiling.is_vector:
        return (row * samples + sample.number) * size.x + within.x
    return (row * size.x + within.x) * samples + sample.number


def flag_tile(tile: ivec2, has_keys: bool) -> None:
    # A GPU takes stores to one word one at a time, but serves loads of it from each core's cache.
    if load_uint(launch.key_flags, tile_number(tile)) != int(has_keys):
        store_uint(launch.key_flags, tile_number(tile), int(has_keys))


def tile_has_keys() -> bool:
    """Whether this workgroup's tile may start with any. Most tiles of a simple scene need not look."""
    return launch.key_flags == 0 or load_uint(launch.key_flags, tile_number(group_id.xy)) != 0


def _first_wins(variant: Variant) -> bool:
    return variant.depth_test in ("less", "greater")


def _turned(variant: Variant, bits: int) -> int:
    """Floats from 0 to 1 are in the order of their bits."""
    return _FARTHEST - bits if variant.depth_test in ("greater", "greater_equal") else bits


def _joined(high: Key, low: Key) -> Key:
    return high << 32 | low
