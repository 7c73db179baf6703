"""An image, or one level and layer of one, with the way that it is sampled."""

from __future__ import annotations

from typing import TYPE_CHECKING

from isoshade.api.core.base import Core
from isoshade.api.core.images import DeviceImage, Subresource, copy_layer
from isoshade.api.data.arrays import Values
from isoshade.api.taping import catch_up
from isoshade.backend import BufferRange, CopyBufferToImage, ImageSpec, Present, Rect, Sampler
from isoshade.errors import Error
from isoshade.runtime.queue import Queue
from isoshade.runtime.readback import Readback, Reader
from isoshade.tensors.views import Tensor

if TYPE_CHECKING:
    from isoshade.tensors.exports import Contents
    from isoshade.tensors.sharing import TensorSharing


class TextureCore(Core):
    """With a `part`, it is a 2d texture of one level, and its methods count levels and layers from there."""

    noun = "texture"

    def __init__(
        self, queue: Queue, image: DeviceImage, sampler: Sampler, part: Subresource | None = None
    ) -> None:
        super().__init__(queue)
        self.image = image
        self.sampler = sampler
        self.part = part
        # So that one made anew finds the old plans.
        self.token = image.tokens.setdefault((sampler, part), self.token)
        self.spec = spec = image.spec
        if part is not None:
            self.spec = spec = ImageSpec("2d", spec.format, *spec.extent(part.level)[:2])
        # All that a shader must suit.
        self.form = spec.kind, spec.format.name, sampler, image.is_framebuffer, spec.levels > 1
        self._readers: dict[int, Reader] = {}  # by level
        self._contents: dict[int, Contents] = {}

    def check_argument(self, queue: Queue, what: str) -> None:
        if queue is not self.queue or self.released or queue.losses.reasons:
            super().check_argument(queue, what)
            queue.losses.check(what, self.image.handle)

    def check_contents(self) -> None:
        self.check()
        self.queue.losses.check("this texture", self.image.handle)

    def check_changeable(self, what: str) -> None:
        if self.image.is_resolved:
            raise Error(
                f"{what} is an image of a multisampled target, so only that target's clears and draws "
                "can change it"
            )

    def narrowed(self, part: Subresource) -> TextureCore:
        """One level and layer, as a new texture. Level 0 of a 2d texture keeps the mipmaps below it."""
        is_whole = self.spec.kind == "2d" and part.level == 0
        return TextureCore(self.queue, self.image, self.sampler, self.part if is_whole else part)

    def read(self, wait: bool, level: int = 0) -> Readback:
        reader = self._readers.get(level)
        if reader is None or self.queue.losses.reasons:
            self.check_contents()
            reader = self._readers[level] = self.image.reader(*self.part or (level, None))
        return reader(wait)

    def read_region(self, level: int, region: Rect, wait: bool) -> Readback:
        self.check_contents()
        level, layer = self.part or (level, None)
        return self.image.read_region(level, layer, region, wait)

    def can_copy(self, source: TextureCore, level: int, layer: int) -> bool:
        """Whether `source` is whole layers of a level, which the device can copy as they are."""
        size, room = source.spec.extent(0), self.spec.extent(level)
        return (
            "copies" in self.queue.abilities.info.capabilities
            and source.queue is self.queue
            and source.spec.format == self.spec.format
            and source.image is not self.image
            and size[:2] == room[:2]
            and layer + size[2] <= room[2]
        )

    def copy_from(self, source: TextureCore, level: int, layer: int) -> None:
        """Takes level 0 of each layer of `source`."""
        source.check_contents()
        (source_level, first), (level, layer) = source.part or (0, 0), self.part or (level, layer)
        whole_level = source.spec.extent(0) == self.image.spec.extent(level)
        if not whole_level:
            self.check_contents()
        for number in range(source.spec.layers):
            part, at = Subresource(source_level, first + number), Subresource(level, layer + number)
            copy_layer(self.queue, source.image, part, self.image, at)
        if level == 0 and whole_level:
            self.queue.losses.note_replaced(self.image.handle)

    def fill_from(self, texels: BufferRange) -> None:
        """Replaces level 0 of the whole image by packed texels of its own format."""
        self.image.note_change()
        if self.queue.encoder.append(CopyBufferToImage(texels, self.image.handle, 0)):
            self.queue.flush()
        self.queue.losses.note_replaced(self.image.handle)

    def contents(self, sharing: TensorSharing, level: int = 0) -> Contents:
        self.check()
        if self.queue.losses.reasons:
            self.check_contents()
        if level not in self._contents:
            self._contents[level] = self.image.contents(sharing, *self.part or (level, None))
        return self._contents[level]

    def write(self, texels: Values, level: int, origin: tuple[int, int, int]) -> None:
        """Takes (layers, height, width, channels) that fit."""
        if self.part is not None:
            level, origin = self.part.level, (origin[0], origin[1], self.part.layer)
        whole_level = texels.shape[2::-1] == self.image.spec.extent(level)
        if not whole_level:
            self.check_contents()
        if isinstance(texels, Tensor):
            self.image.write_tensor(texels, level, origin)
        else:
            self.image.write(texels, level, origin)
        if level == 0 and whole_level:
            self.queue.losses.note_replaced(self.image.handle)

    def present(self) -> None:
        """Shows it in the window that the driver was opened on."""
        catch_up()
        self.check_contents()
        image = self.image if self.part is None else self.image.copy_of(self.part)
        self.queue.encoder.append(Present(image.handle))
        self.queue.flush()

    def _drop(self) -> None:
        self.queue.plans.forget([self.image.handle])  # a target that stands for it keeps its own token
        self._readers.clear()
        self._contents.clear()
        del self.image


def check_size(queue: Queue, spec: ImageSpec, is_batch: bool = False) -> None:
    limit = "image_size_3d" if spec.kind == "3d" else "image_size"
    queue.abilities.within(limit, spec.width, "the width")
    queue.abilities.within(limit, spec.height, "the height")
    if not is_batch:
        queue.abilities.within(
            limit if spec.kind == "3d" else "image_layers", spec.layers, "the number of layers"
        )
    size = spec.width * spec.height * spec.layers * spec.format.texel_size
    queue.abilities.within("buffer_bytes", size, "the image's size in bytes")
