"""Images and targets, which live in plain buffers."""

from itertools import accumulate
from math import prod
from struct import pack
from typing import NamedTuple

from isoshade.backend import (
    ALL_FORMATS,
    DEPTH,
    BufferRange,
    Format,
    Handle,
    ImageSpec,
    Sampler,
    TargetSpec,
    WriteBuffer,
)
from isoshade.raster.kernels.sampling import LEVEL_ALIGNMENT, ImageAccess
from isoshade.raster.kernels.texels import codec_for
from isoshade.raster.memory import BufferLocation, WorkingMemory

STENCIL = ALL_FORMATS["r8u"]._replace(name="stencil")


class Image:
    """Each level is its layers' rows, packed: just what a read gives."""

    def __init__(self, memory: WorkingMemory, spec: ImageSpec) -> None:
        self.spec = spec
        sizes = [prod(spec.extent(level)) * spec.format.texel_size for level in range(spec.levels)]
        self._starts = list(accumulate((size + -size % LEVEL_ALIGNMENT for size in sizes), initial=0))
        table_size = LEVEL_ALIGNMENT if spec.levels > 1 else 0
        stencil_size = prod(spec.extent(0)) if spec.stencil else 0
        self.first = memory.allocate(table_size + self._starts[-1] + stencil_size + -stencil_size % 4).after(
            table_size
        )
        self.first_level = BufferRange(self.first.buffer, table_size, sizes[0] + -sizes[0] % 4)
        self.view = spec.width, spec.height, spec.layers, spec.levels, self.first.address

    def table_of_levels(self) -> WriteBuffer:
        starts = [start // LEVEL_ALIGNMENT for start in self._starts]
        return WriteBuffer(self.first.buffer, 0, pack(f"={len(starts)}I", *starts))

    def place(self, level: int, x: int = 0, y: int = 0, layer: int = 0) -> BufferLocation:
        width, height, _ = self.spec.extent(level)
        return self.first.after(
            self._starts[level] + ((layer * height + y) * width + x) * self.spec.format.texel_size
        )

    def stencil(self, layer: int) -> BufferLocation:
        """It follows the depths of all the layers."""
        return self.first.after(self._starts[-1] + layer * self.spec.width * self.spec.height)

    def words(self, level: int, origin: tuple[int, int, int], size: int) -> BufferRange | None:
        """`size` bytes from a texel on, as whole words, unless those would hold other texels too."""
        place = self.place(level, *origin)
        ends_level = place.offset + size == self.place(level, layer=self.spec.extent(level)[2]).offset
        if place.offset % 4 or (size % 4 and not ends_level):
            return None
        return BufferRange(place.buffer, place.offset, size + -size % 4)

    def access(self, sampler: Sampler | None) -> ImageAccess:
        has_levels = self.spec.levels > 1 and sampler is not None
        return ImageAccess(self.spec.kind, codec_for(self.spec.format), sampler, has_levels)


class Plane(NamedTuple):
    """One colour or depth image of a target, or its stencil, which comes last."""

    format: Format
    samples: BufferLocation  # which draws go to
    surface: BufferLocation  # the same, unless there are several samples to resolve


class Target:
    def __init__(self, memory: WorkingMemory, spec: TargetSpec) -> None:
        self.spec = spec
        self.pixels = spec.width * spec.height
        pairs = zip((*spec.colors, spec.depth), (*spec.layout.colors, DEPTH), strict=True)
        surfaces = [(at.image.place(at.level, layer=at.layer), format) for at, format in pairs if at]
        if spec.depth and spec.layout.stencil:
            surfaces.append((spec.depth.image.stencil(spec.depth.layer), STENCIL))
        self.planes: list[Plane] = []
        self.own_buffers: list[Handle] = []
        try:
            for surface, format in surfaces:
                samples = surface
                if spec.layout.samples > 1:
                    samples = memory.allocate(spec.pictures * self.picture_bytes(format))
                    self.own_buffers.append(samples.buffer)
                self.planes.append(Plane(format, samples, surface))
        except BaseException:
            for buffer in self.own_buffers:
                memory.driver.release(buffer)
            raise

    def picture_bytes(self, format: Format) -> int:
        return self.pixels * self.spec.layout.samples * format.texel_size
