"""Descriptor sets: one for each combination of resources that a program has lately been given."""

from collections import OrderedDict
from struct import Struct

from isoshade.backend import Bindings, Program
from isoshade_vulkan.device.api import DestructionStack, array, check, ffi, lib, new, round_up
from isoshade_vulkan.device.calls import raw
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.objects.buffers import Buffer
from isoshade_vulkan.objects.images import FOR_SHADERS, Samplers

REMEMBERED = 1024  # sets for one program; past that, the least recently used idle one is rewritten

_BUFFER_INFO = Struct("QQQ")  # VkDescriptorBufferInfo
_IMAGE_INFO = Struct("QQI4x")  # VkDescriptorImageInfo, of the same size
_FIRST_POOL, _LARGEST_POOL = 4, 1024


class _Set:
    __slots__ = ("array", "raw", "serial")

    def __init__(self, handle: object) -> None:
        self.raw = raw(handle)
        self.array = raw(array("VkDescriptorSet", [handle]))
        self.serial = 0  # of the last batch to use it


class DescriptorSets(DestructionStack):
    """A set's key keeps its Python objects alive, so a new resource never matches a released one's set."""

    def __init__(
        self, device: Device, samplers: Samplers, program: Program, stages: int, block: bool
    ) -> None:
        super().__init__()
        self._device, self._samplers = device, samplers
        self._block_size = round_up(program.uniform_size, 16)
        self._sets: OrderedDict[tuple[Bindings, Buffer | None], _Set] = OrderedDict()
        self._unused: list[_Set] = []
        self._count = 0
        bindings = [
            *([(0, lib.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC)] if block else []),
            *((each.binding, lib.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER) for each in program.buffers),
            *((each.binding, lib.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER) for each in program.textures),
            *((each.binding, lib.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE) for each in program.images),
        ]
        self._types = [type for _, type in bindings]
        entries = [
            (binding, 0, 1, type, number * _BUFFER_INFO.size, _BUFFER_INFO.size)
            for number, (binding, type) in enumerate(bindings)
        ]
        with self:
            self.layout = device.make(
                self,
                "DescriptorSetLayout",
                bindingCount=len(bindings),
                pBindings=array("VkDescriptorSetLayoutBinding", [(*each, 1, stages) for each in bindings]),
            )
            template = device.make(
                self,
                "DescriptorUpdateTemplate",
                descriptorUpdateEntryCount=len(entries),
                pDescriptorUpdateEntries=array("VkDescriptorUpdateTemplateEntry", entries),
                templateType=lib.VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_DESCRIPTOR_SET,
                descriptorSetLayout=self.layout,
            )
            self._template = raw(template)

    def get(self, bindings: Bindings, block: Buffer | None, serial: int, finished: int) -> object:
        """An array of one set, for the batch `serial` to bind. Batches up to `finished` are over."""
        key = bindings, block
        found = self._sets.get(key)
        if found is None:
            found = self._sets[key] = self._written(bindings, block, finished)
        else:
            self._sets.move_to_end(key)
        found.serial = serial
        return found.array

    def lend(self, owner: DestructionStack, bindings: Bindings, block: Buffer | None) -> object:
        """The same, but a set that stays as it is until `owner` is destroyed."""
        found = self._written(bindings, block, -1)
        owner.defer(self._unused.append, found)
        return found.array

    def _written(self, bindings: Bindings, block: Buffer | None, finished: int) -> _Set:
        descriptors = self._descriptors(bindings, block)
        found = self._spare(finished)
        self._device.calls.update_set(self._device.raw, found.raw, self._template, descriptors)
        return found

    def _descriptors(self, bindings: Bindings, block: Buffer | None) -> bytes:
        parts = [] if block is None else [_BUFFER_INFO.pack(block.packed_handle, 0, self._block_size)]
        for buffer, offset, size in bindings.buffers:
            parts.append(_BUFFER_INFO.pack(buffer.packed_handle, offset, size))
        for image, sampler in bindings.textures:
            parts.append(_IMAGE_INFO.pack(self._samplers[sampler], image.sampled_view, FOR_SHADERS))
        for image in bindings.images:
            parts.append(_IMAGE_INFO.pack(0, image.storage_view, FOR_SHADERS))
        return b"".join(parts)

    def _spare(self, finished: int) -> _Set:
        if not self._unused:
            if len(self._sets) >= REMEMBERED and next(iter(self._sets.values())).serial <= finished:
                return self._sets.popitem(last=False)[1]
            self._grow(min(max(self._count, _FIRST_POOL), _LARGEST_POOL))
        return self._unused.pop()

    def _grow(self, count: int) -> None:
        """Adds a pool and takes all of it at once, so that none is ever overdrawn or fragmented."""
        sizes = [(type, count * self._types.count(type)) for type in set(self._types)]
        with DestructionStack() as owner:
            pool = self._device.make(
                owner,
                "DescriptorPool",
                maxSets=count,
                poolSizeCount=len(sizes),
                pPoolSizes=array("VkDescriptorPoolSize", sizes),
            )
            layouts = array("VkDescriptorSetLayout", [self.layout] * count)
            info = new(
                "DescriptorSetAllocateInfo",
                descriptorPool=pool,
                descriptorSetCount=count,
                pSetLayouts=layouts,
            )
            handles = ffi.new("VkDescriptorSet[]", count)
            check(lib.vkAllocateDescriptorSets(self._device.handle, info, handles), "allocating descriptors")
            self.defer(owner.destroy)
        self._count += count
        self._unused += map(_Set, handles)
