"""Buffers and images, as the arrays that hold them."""

from math import prod

import numpy as np

from isoshade.backend import BufferRange, ImageSpec
from isoshade_numpy.arrays import Array


class Buffer:
    def __init__(self, size: int) -> None:
        self.data = np.zeros(size, np.uint8)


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

    def level(self, level: int) -> Array:
        """A view by layer, row, column and channel."""
        width, height, layers = self.spec.extent(level)
        return self.texels[self.starts[level] : self.starts[level + 1]].reshape(layers, height, width, -1)

    def address(self, level: Array, x: Array, y: Array, layer: Array = 0) -> Array:
        width, height = self.extents[0][level], self.extents[1][level]
        return (layer * height + y) * width + self.starts[level] + x
