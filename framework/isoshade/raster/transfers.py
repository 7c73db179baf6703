"""Writes, reads and copies of images, as commands on the buffers that hold them."""

from typing import Any

from isoshade.backend import (
    BufferRange,
    Command,
    CopyBuffer,
    CopyBufferToImage,
    CopyImage,
    CopyImageToBuffer,
    Handle,
    ImageSpec,
    Present,
    ReadBuffer,
    ReadImage,
    WriteBuffer,
    WriteImage,
)
from isoshade.raster.images import Image
from isoshade.raster.memory import BufferLocation, WorkingMemory, location_of
from isoshade.raster.utilities import Utilities


class Transfers:
    """Buffer commands move whole words. Texels that do not fill theirs go through a kernel."""

    def __init__(self, memory: WorkingMemory, utilities: Utilities) -> None:
        self._memory, self._utilities = memory, utilities
        self._shown: tuple[ImageSpec, Handle] | None = None

    def write(self, command: WriteImage) -> list[Command]:
        image: Image = command.image
        sides, data = image.spec.extent(command.level)[:2], command.data
        width, height, layers = command.extent
        is_one_stretch = (width, height) == sides or (layers == 1 and (width == sides[0] or height == 1))
        if is_one_stretch and (words := image.words(command.level, command.origin, len(data))):
            return [WriteBuffer(words.buffer, words.offset, _padded(data))]
        staged = self._memory.staging.reserve(len(data))
        place = image.place(command.level, *command.origin)
        spread = self._utilities.copy(image.spec.format, staged, place, command.extent, sides)
        return [WriteBuffer(staged.buffer, 0, _padded(data)), *spread]

    def read(self, command: ReadImage) -> list[Command]:
        if command.region:
            return self._read_region(command, *command.region)
        if command.level == 0 and command.layers is None:  # as at the end of every frame
            return [ReadBuffer(command.image.first_level, command.into)]
        commands: list[Command] = []
        words = self._packed(command.image, command.level, command.layers, commands)
        return [*commands, ReadBuffer(words, command.into)]

    def _read_region(self, command: ReadImage, x: int, y: int, width: int, height: int) -> list[Command]:
        image: Image = command.image
        commands: list[Command] = []
        place = image.place(command.level, x, y, command.layers.start if command.layers else 0)
        if height > 1 or place.offset % 4:
            staged, row = self._memory.staging.reserve(command.size), image.spec.extent(command.level)[0]
            commands += self._utilities.gather(image.spec.format, place, staged, (width, height), row)
            place = staged
        words = BufferRange(place.buffer, place.offset, command.size + -command.size % 4)
        return [*commands, ReadBuffer(words, command.into)]

    def copy_out(self, command: CopyImageToBuffer) -> list[Command]:
        commands: list[Command] = []
        words = self._packed(command.image, command.level, command.layers, commands)
        return [*commands, CopyBuffer(words, command.destination._replace(size=words.size))]

    def copy_in(self, command: CopyBufferToImage) -> list[Command]:
        start = location_of(self._memory.driver, command.source)
        return self._fill_layers(start, command.image, command.level, command.layers)

    def copy_across(self, command: CopyImage) -> list[Command]:
        (source, level, layer), (image, into_level, into_layer) = command.source, command.destination
        start = source.place(level, layer=layer)
        return self._fill_layers(start, image, into_level, range(into_layer, into_layer + 1))

    def _fill_layers(
        self, start: BufferLocation, image: Image, level: int, layers: range | None
    ) -> list[Command]:
        """Copies packed texels over whole layers."""
        first, extent, size = _layers_of(image, level, layers)
        if start.offset % 4 == 0 and (words := image.words(level, (0, 0, first), size)):
            return [CopyBuffer(BufferRange(start.buffer, start.offset, words.size), words)]
        place = image.place(level, layer=first)
        return [*self._utilities.copy(image.spec.format, start, place, extent, extent[:2])]

    def present(self, command: Present) -> list[Command]:
        """The window shows an image of the driver's own."""
        image: Image = command.image
        spec = image.spec._replace(levels=1)
        if self._shown is None or self._shown[0] != spec:
            old, self._shown = self._shown, (spec, self._memory.driver.create_image(spec))
            self._memory.retired += [old[1]] if old else []
        words = self._packed(image, 0, None, [])
        return [CopyBufferToImage(words, self._shown[1], 0), Present(self._shown[1])]

    def _packed(self, image: Image, level: int, layers: range | None, commands: list[Command]) -> BufferRange:
        """Words that start with these layers. Any commands that must put them there are added."""
        first, extent, size = _layers_of(image, level, layers)
        place = image.place(level, layer=first)
        if place.offset % 4:
            staged = self._memory.staging.reserve(size)
            commands += self._utilities.copy(image.spec.format, place, staged, extent, extent[:2])
            place = staged
        return BufferRange(place.buffer, place.offset, size + -size % 4)


def _layers_of(image: Image, level: int, layers: range | None) -> tuple[int, tuple[int, int, int], int]:
    """The first layer, the extent, and the size in bytes."""
    width, height, all_layers = image.spec.extent(level)
    first, count = (layers.start, len(layers)) if layers else (0, all_layers)
    return first, (width, height, count), width * height * count * image.spec.format.texel_size


def _padded(data: Any) -> Any:
    return bytes(data) + bytes(-len(data) % 4) if len(data) % 4 else data
