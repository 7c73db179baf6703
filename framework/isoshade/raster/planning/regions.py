"""Cuts a segment's work into parts that fit the scratch memory, and each part into tiles."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from isoshade.backend import DriverInfo, TargetSpec
from isoshade.raster.kernels.bins import MOST_SUMMARY_WORDS
from isoshade.raster.kernels.variant import Tiling
from isoshade.raster.memory import VISIBILITY_BYTES
from isoshade.raster.utilities import MOST_LAYERS

Box: TypeAlias = tuple[int, int, int, int]  # left, top, right, bottom

KEY_BYTES = 8
SUMMARY_BYTES = 4 * 33  # a summary word with its leaves
MOST_BIN_BYTES = MOST_SUMMARY_WORDS * SUMMARY_BYTES + 4
_PLENTY_OF_TILES = 256


class Machine(NamedTuple):
    """How work is best cut up for a kind of device. No choice here changes a pixel."""

    tiling: Tiling
    enough_tiles: int  # to keep it busy
    key_bytes: int  # that the pictures of a batch share at a time, to save memory and stay in the cache
    most_primitives: int  # in one launch
    turns_to_share: int = 1  # opaque pipelines share keys once they take more turns each than this
    # A draw of so many has launches of its own. There its uniforms are the same in every lane of a vector,
    # where draws that share a launch must gather theirs from a table.
    primitives_alone: int = 1 << 31
    least_pictures: int = 1  # at a time, even past `key_bytes`, since a GPU idles as each launch ends


def machine_for(info: DriverInfo) -> Machine:
    if "llvmpipe_loops" in info.needed_workarounds:  # an invocation has few rounds, so it gets little to do
        return Machine(Tiling(16, 8, 16, 8), 1, VISIBILITY_BYTES, 1 << 14)
    if info.lanes and not info.graphics:
        tiling = Tiling(info.lanes, 1, 64, 16)
        return Machine(tiling, 32, 2 << 20, 1 << 31, turns_to_share=32, primitives_alone=2000)
    return Machine(Tiling(16, 8, 32, 32), 2048, 64 << 20, 1 << 31, least_pictures=16)


class Region(NamedTuple):
    box: Box
    pictures: range
    tile_shift: tuple[int, int]
    tiles: tuple[int, int]
    key_bytes: int

    @property
    def tile_count(self) -> int:
        return self.tiles[0] * self.tiles[1] * len(self.pictures)

    def widened(self) -> "Region":
        """With tiles up to four times as wide, while there are plenty to share among the cores."""
        steps = min(max((self.tile_count // _PLENTY_OF_TILES).bit_length() - 1, 0), 2)
        return self._replace(
            tile_shift=(self.tile_shift[0] + steps, self.tile_shift[1]),
            tiles=(-(-self.tiles[0] >> steps), self.tiles[1]),
        )


def slices_of(machine: Machine, target: TargetSpec, box: Box) -> Iterator[list[Region]]:
    """Some of the pictures at a time, as one region, or as bands if one picture is too large."""
    left, top, right, bottom = box
    row_bytes = (right - left) * target.layout.samples * KEY_BYTES
    picture_bytes = row_bytes * (bottom - top)
    room = min(max(machine.key_bytes, machine.least_pictures * picture_bytes), VISIBILITY_BYTES)
    at_once = min(max(room // picture_bytes, 1), MOST_LAYERS)
    rows = VISIBILITY_BYTES // row_bytes
    for first in range(0, target.pictures, at_once):
        pictures = range(first, min(first + at_once, target.pictures))
        bands = [(left, start, right, min(start + rows, bottom)) for start in range(top, bottom, rows)]
        yield [
            _tiled(machine, band, pictures, row_bytes * (band[3] - band[1]) * len(pictures)) for band in bands
        ]


def _tiled(machine: Machine, box: Box, pictures: range, key_bytes: int) -> Region:
    """The largest tiles of which there are enough."""
    tiling = machine.tiling
    width, height = tiling.widest_tile, tiling.tallest_tile
    while True:
        tiles = -(-(box[2] - box[0]) // width), -(-(box[3] - box[1]) // height)
        region = Region(box, pictures, (width.bit_length() - 1, height.bit_length() - 1), tiles, key_bytes)
        if region.tile_count >= machine.enough_tiles or (width, height) == (tiling.width, tiling.height):
            return region
        if height > tiling.height and (height >= width or width == tiling.width):
            height //= 2
        else:
            width //= 2
