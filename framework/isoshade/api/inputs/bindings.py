"""The storage buffers, textures and images of a pipeline or a kernel, checked together."""

import struct
from collections.abc import Mapping
from typing import Any

from isoshade import ir
from isoshade.api.core.targets import TargetCore
from isoshade.api.inputs.buffers import Elements, LargeUniformSlot, StorageSlot
from isoshade.api.inputs.textures import BoundImage, ImageSlot
from isoshade.backend import Handle, Sampler
from isoshade.compiler import Implicit, Linked, ResourceVariant, element_of, words_in
from isoshade.errors import Error
from isoshade.runtime.feeds import Supply
from isoshade.runtime.queue import Queue


class Bound:
    """What one call binds, in the order of the slots."""

    __slots__ = ("buffers", "handles", "images", "layouts", "sampled", "storage_images", "supplies")

    def __init__(self) -> None:
        self.buffers: list[Elements] = []
        self.images: list[BoundImage] = []  # the textures, then the storage images
        self.supplies: list[Supply] = []  # one for each buffer
        self.sampled: tuple[tuple[Handle, Sampler], ...] = ()
        self.storage_images: tuple[Handle, ...] = ()
        self.layouts: tuple[object, ...] = ()  # calls with equal layouts need the same program
        self.handles: list[Handle] = []  # all that the call's plan depends on


class BindingSlots:
    def __init__(self, queue: Queue, linked: Linked) -> None:
        _check_abilities(queue, linked)
        self.buffers = [
            LargeUniformSlot(queue, variable)
            if variable.space is ir.Space.UNIFORM
            else StorageSlot(queue, variable.name, element_of(variable), variable.name in linked.written)
            for variable in linked.buffers
        ]
        self.images = [
            ImageSlot(queue, variable, variable.name in linked.written)
            for variable in (*linked.textures, *linked.images)
        ]
        self._textures = len(linked.textures)
        self._gl_clip_space = linked.gl_clip_space
        implicit = [field for field in linked.uniforms if field.implicit]
        names = [slot.name for slot in self.images]
        self._levelled = [names.index(each.name) for each in implicit if each.implicit is Implicit.TOP_LEVEL]
        self._pack_implicit = struct.Struct(
            "=" + "".join(f"{words_in(f.type)}i{f.size - 4 * words_in(f.type)}x" for f in implicit)
        ).pack
        self._measured = sum(field.implicit is Implicit.LENGTH for field in implicit)

    def check(self, inputs: Mapping[str, Any], drawn_to: TargetCore | None) -> Bound:
        bound = Bound()
        for storage in self.buffers:
            elements = storage.check(inputs[storage.name])
            bound.buffers.append(elements)
            bound.supplies.append(elements.supply)
            bound.layouts += (elements.layout,)
            if elements.buffer is not None:
                bound.handles.append(elements.buffer.range.buffer)
        for slot in self.images:
            image = slot.check(inputs[slot.name], drawn_to)
            if len(bound.images) < self._textures:
                bound.sampled += ((image.handle, image.layout.sampler),)
            else:
                self._check_not_sampled(image, bound)
                bound.storage_images += (image.handle,)
            bound.images.append(image)
            bound.layouts += (image.layout,)
            bound.handles += image.handle, image.image.handle
        return bound

    def _check_not_sampled(self, stored: BoundImage, bound: Bound) -> None:
        for slot, (handle, _) in zip(self.images, bound.sampled, strict=False):
            if handle is stored.handle:
                raise Error(
                    f"{slot.what} is also passed as a storage image; one call cannot use it both ways"
                )

    def variant(self, bound: Bound) -> ResourceVariant:
        named = zip(self.images, bound.images, strict=True)
        return ResourceVariant(
            tuple(elements.layout.sources[0] for elements in bound.buffers),
            tuple(image.layout.format for image in bound.images[self._textures :]),
            frozenset(
                slot.name for slot, each in named if self._gl_clip_space and each.layout.is_framebuffer
            ),
        )

    def implicit(self, bound: Bound, of_the_call: tuple[int, ...]) -> bytes:
        """The uniforms that the compiler added. It lays out the lengths of buffers, then the top levels
        of textures, and last what describes the draw or the dispatch.
        """
        numbers = []
        for elements in bound.buffers[: self._measured]:
            numbers.append(elements.length)
        for number in self._levelled:
            numbers.append(bound.images[number].top_level)
        return self._pack_implicit(*numbers, *of_the_call)

    def note_stores(self, bound: Bound) -> None:
        """Tells each buffer and image that the call is about to store to it."""
        for storage, elements in zip(self.buffers, bound.buffers, strict=True):
            if storage.written and elements.buffer is not None:
                elements.buffer.note_store(storage.words)
        for slot, image in zip(self.images, bound.images, strict=True):
            if slot.written:
                image.image.note_change()

    def copy_back(self, bound: Bound) -> None:
        """After the call, carries what it stored to a copy of a level or a layer over to the image."""
        for slot, image in zip(self.images, bound.images, strict=True):
            if slot.written and image.part is not None:
                image.image.copy_back(image.part)


def _check_abilities(queue: Queue, linked: Linked) -> None:
    abilities = queue.abilities
    for variable in linked.buffers:
        large = variable.space is ir.Space.UNIFORM
        abilities.require("storage", f"{'the large uniform' if large else 'the buffer'} `{variable.name}`")
    for variable in linked.textures:
        abilities.require("textures", f"the texture `{variable.name}`")
    for variable in linked.images:
        abilities.require("images", f"the storage image `{variable.name}`")
    if "vertex" in linked.storing:
        abilities.require("vertex_stores", "a store in a vertex shader")
    if "fragment" in linked.storing:
        abilities.require("fragment_stores", "a store in a fragment shader")
    abilities.within("uniform_bytes", linked.uniform_size, "the uniforms' size in bytes")
    abilities.within("buffers", len(linked.buffers), "the number of buffers")
    abilities.within("textures", len(linked.textures), "the number of textures")
    abilities.within("images", len(linked.images), "the number of storage images")
