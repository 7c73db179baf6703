"""Buffers and images, as the arrays that hold them."""

from itertools import count
from math import prod

import numpy as np

from isoshade.backend import BufferRange, ImageSpec
from isoshade_numpy.arrays import Array

# A device address is a buffer's serial number, followed by this many bits of offset.
OFFSET_BITS = 32
_serials = count(1)


class Buffer:
    def __init__(self, size: int) -> None:
        self.data = np.zeros(size, np.uint8)
        self.serial = next(_serials)


def bytes_in(range: BufferRange) -> Array:
    return range.buffer.data[range.offset : range.offset + range.size]


class Image:
    """All levels lie in one array of texels, so that each lane can read a level of its own."""

    def __init__(self, spec: ImageSpec) -> None:
        self.spec = spec
        extents = [spec.extent(level) for level in range(spec.levels)]
        self.extents = np.array(extents).T  # by axis, then level
        self.starts = np.cumsum([0, *map(prod, extents)])
        self.texels = np.zeros((self.starts[-1], spec.format.channels), spec.format.dtype)
        self.stencil = np.zeros((spec.layers, spec.height * spec.width if spec.stencil else 0), np.uint8)

    def level(self, level: int) -> Array:
        """A view by layer, row, column and channel."""
        width, height, layers = self.spec.extent(level)
        return self.texels[self.starts[level] : self.starts[level + 1]].reshape(layers, height, width, -1)

    def packed(self, level: int, layers: range | None) -> Array:
        """A view of the bytes of some layers of a level, or of all."""
        chosen = slice(None) if layers is None else slice(layers.start, layers.stop)
        return self.level(level)[chosen].reshape(-1).view(np.uint8)

    def address(self, level: Array, x: Array, y: Array, layer: Array = 0) -> Array:
        width, height = self.extents[0][level], self.extents[1][level]
        return (layer * height + y) * width + self.starts[level] + x
