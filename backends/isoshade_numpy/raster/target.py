"""The samples that draws go to: clearing them, and resolving them into the images."""

from collections.abc import Sequence

import numpy as np

from isoshade.backend import DEPTH, Format, Surface, TargetSpec
from isoshade.ir import FLOAT
from isoshade_numpy.arrays import Array
from isoshade_numpy.shading.values import DTYPES
from isoshade_numpy.texels import decode, encode, whole

_RESOLVED_AT_ONCE = 1 << 16


class Attachment:
    def __init__(self, surface: Surface, format: Format, samples: int, pictures: int) -> None:
        self.format = format
        layers = surface.image.level(surface.level)[surface.layer : surface.layer + pictures]
        self._pixels = layers.reshape(-1, format.channels)
        # One row of channels for each sample; those of a pixel lie together.
        self.samples: Array = self._pixels if samples == 1 else self._pixels.repeat(samples, axis=0)

    def clear(self, color: Sequence[float]) -> None:
        channels = [DTYPES[self.format.scalar](each) for each in color]
        whole(self.samples)[:] = whole(encode(self.format, channels))[0]

    def resolve(self) -> None:
        by_pixel = self.samples.reshape(len(self._pixels), -1, self.format.channels)
        whole(self._pixels)[:] = whole(by_pixel)[:, 0]
        if self.format.scalar is not FLOAT or self.format == DEPTH:
            return
        for start in range(0, len(by_pixel), _RESOLVED_AT_ONCE):
            first, *others = whole(by_pixel[start : start + _RESOLVED_AT_ONCE]).T
            mixed = start + np.flatnonzero(np.logical_or.reduce([first != each for each in others]))
            means = [each.mean(axis=1, dtype=np.float64) for each in decode(self.format, by_pixel[mixed])]
            self._pixels[mixed] = encode(self.format, means)


class Target:
    def __init__(self, spec: TargetSpec) -> None:
        self.width, self.height = spec.width, spec.height
        self.samples, self.pictures = spec.layout.samples, spec.pictures
        pairs = zip(spec.colors, spec.layout.colors, strict=True)
        self.colors = [Attachment(surface, format, self.samples, spec.pictures) for surface, format in pairs]
        self.depth = Attachment(spec.depth, DEPTH, self.samples, spec.pictures) if spec.depth else None
        self.stencil: Array = None  # by sample
        if spec.depth and spec.layout.stencil:
            pixels = spec.depth.image.stencil[spec.depth.layer : spec.depth.layer + spec.pictures].reshape(-1)
            self.stencil = pixels if self.samples == 1 else pixels.repeat(self.samples)

    def clear(
        self, colors: Sequence[Sequence[float] | None], depth: float | None, stencil: int | None
    ) -> None:
        for attachment, color in zip(self.colors, colors, strict=True):
            if color is not None:
                attachment.clear(color)
        if self.depth and depth is not None:
            self.depth.clear([depth])
        if stencil is not None:
            self.stencil.fill(stencil)

    def resolve(self) -> None:
        if self.samples > 1:
            for attachment in filter(None, (*self.colors, self.depth)):
                attachment.resolve()
