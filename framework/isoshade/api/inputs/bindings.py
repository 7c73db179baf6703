"""The storage buffers, textures and images of a pipeline or a kernel, checked together."""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from isoshade import ir
from isoshade.api.core.targets import TargetCore
from isoshade.api.inputs.bound import Bound
from isoshade.api.inputs.buffers import AttributeSlot, BufferSlot, LargeUniformSlot, StorageSlot
from isoshade.api.inputs.pictures import EachAttributeSlot, EachStorageSlot, EachUniformSlot
from isoshade.api.inputs.textures import ImageSlot
from isoshade.compiler import Implicit, Linked, ResourceVariant, element_of, words_in
from isoshade.errors import Error
from isoshade.runtime.queue import Queue


class BindingSlots:
    def __init__(self, queue: Queue, linked: Linked) -> None:
        _check_abilities(queue, linked)
        self.buffers = [_storage_slot(queue, variable, linked) for variable in linked.buffers]
        self.images = [ImageSlot(queue, variable, linked) for variable in (*linked.textures, *linked.images)]
        self._textures = len(linked.textures)
        self._gl_clip_space = linked.gl_clip_space
        implicit = [field for field in linked.uniforms if field.implicit]
        names = [slot.name for slot in self.images]
        self._levelled = [names.index(each.name) for each in implicit if each.implicit is Implicit.TOP_LEVEL]
        self._pack_implicit = struct.Struct(
            "=" + "".join(f"{words_in(f.type)}i{f.size - 4 * words_in(f.type)}x" for f in implicit)
        ).pack
        self._measured = sum(field.implicit is Implicit.LENGTH for field in implicit)

    def bind(self, inputs: Mapping[str, Any], bound: Bound, drawn_to: TargetCore | None) -> None:
        """Comes before any other slot's, so that these are the first of `bound`'s lists."""
        for storage in self.buffers:
            storage.bind(inputs[storage.name], bound)
        for slot in self.images:
            slot.bind(inputs[slot.name], bound, drawn_to)
        for stored in bound.images:
            for slot, (sampled, _) in zip(self.images, bound.textures, strict=False):
                if sampled is stored:
                    raise Error(
                        f"{slot.what} is also passed as a storage image; one call cannot use it both ways"
                    )

    def variant(self, layouts: Sequence[Any]) -> ResourceVariant:
        buffers = len(self.buffers)
        images = list(zip(self.images, layouts[buffers:], strict=False))
        levelled = [images[number] for number in self._levelled]
        return ResourceVariant(
            tuple(layout.sources[0] for layout in layouts[:buffers]),
            tuple(layout.format for _, layout in images[self._textures :]),
            frozenset(slot.name for slot, layout in images if self._gl_clip_space and layout.is_framebuffer),
            tuple((slot.name, layout.anisotropy) for slot, layout in images if layout.anisotropy > 1),
            frozenset(slot.name for slot, layout in levelled if layout.sampler.filter == "nearest"),
        )

    def implicit(self, bound: Bound, lengths: list[int], of_the_call: tuple[int, ...]) -> bytes:
        """The uniforms that the compiler added. It lays out the lengths of buffers, then the top levels
        of textures, and last what describes the draw or the dispatch.
        """
        numbers = lengths[: self._measured]
        for number in self._levelled:
            numbers.append(bound.top_levels[number])
        numbers += of_the_call
        return self._pack_implicit(*numbers)


def attribute_slots(queue: Queue, linked: Linked) -> list[AttributeSlot]:
    slots = []
    for variable in linked.attributes:
        kind = EachAttributeSlot if variable.name in linked.each else AttributeSlot
        slots.append(kind(queue, variable, linked.modules[0].pads_attributes))
        if variable in linked.pulled:
            slots[-1].bind_as_storage()
    return slots


def _storage_slot(queue: Queue, variable: ir.Variable, linked: Linked) -> BufferSlot:
    name = variable.name
    if variable.space is ir.Space.STORAGE:
        kind = EachStorageSlot if name in linked.each else StorageSlot
        return kind(queue, name, element_of(variable), name in linked.written)
    if name not in linked.each:
        return LargeUniformSlot(queue, variable)
    slot = EachUniformSlot(queue, name, variable.type)
    slot.bind_as_storage()
    return slot


def _check_abilities(queue: Queue, linked: Linked) -> None:
    abilities = queue.abilities
    for variable in linked.buffers:
        large = variable.space is ir.Space.UNIFORM
        abilities.require("storage", f"{'the large uniform' if large else 'the buffer'} `{variable.name}`")
    for variable in linked.pulled:
        abilities.require("storage", f"reading `{variable.name}` for a wireframe or a primitive's built-ins")
    for variable in linked.textures:
        abilities.require("textures", f"the texture `{variable.name}`")
    for variable in linked.images:
        abilities.require("images", f"the storage image `{variable.name}`")
    for name in linked.updated_images:
        abilities.require("image_atomics", f"an atomic on the image `{name}`")
    if "vertex" in linked.storing:
        abilities.require("vertex_stores", "a store in a vertex shader")
    if "fragment" in linked.storing:
        abilities.require("fragment_stores", "a store in a fragment shader")
    abilities.within("uniform_bytes", linked.uniform_size, "the uniforms' size in bytes")
    counted = ", with the other inputs that are read as buffers," if linked.batching or linked.pulled else ""
    abilities.within("buffers", len(linked.buffers) + len(linked.pulled), f"the number of buffers{counted}")
    abilities.within("textures", len(linked.textures), "the number of textures")
    abilities.within("images", len(linked.images), "the number of storage images")
