"""Buffers: in the driver's memory, or over a block of the host's."""

from functools import cached_property

from isoshade.backend import HostBlock
from isoshade.errors import Error
from isoshade_vulkan.device.api import (
    NULL,
    CData,
    DestructionStack,
    address,
    array,
    check,
    fetch,
    ffi,
    lib,
    new,
)
from isoshade_vulkan.device.calls import Raw, raw
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.device.physical import HOST_POINTER
from isoshade_vulkan.objects.memory import ADDRESSABLE, MemoryAllocator, Placement

COPY_USAGE = lib.VK_BUFFER_USAGE_TRANSFER_SRC_BIT | lib.VK_BUFFER_USAGE_TRANSFER_DST_BIT
UPLOAD_USAGE = COPY_USAGE | lib.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
ANY_USAGE = (
    COPY_USAGE
    | lib.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
    | lib.VK_BUFFER_USAGE_INDEX_BUFFER_BIT
    | lib.VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT
    | lib.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
)


class Addressable(DestructionStack):
    raw: Raw
    _device: Device

    @cached_property
    def device_address(self) -> int:
        info = new("BufferDeviceAddressInfo", buffer=self.raw.source)
        return int(lib.vkGetBufferDeviceAddress(self._device.handle, info))


class Buffer(Addressable):
    """`view` is its mapped bytes, or empty. A `shared` buffer may be used on both queues.

    `packed_handle` is its handle as an integer, for packing into structs.
    """

    def __init__(
        self, memory: MemoryAllocator, size: int, usage: int, placement: Placement, shared: bool = False
    ) -> None:
        super().__init__()
        self._device, self.size = memory.device, size
        if placement in ADDRESSABLE and memory.device.traits.addresses:
            usage |= lib.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
        with self:
            handle = _create(self, memory.device, size, usage, shared)
            self.slot = slab, offset = memory.bind(self, "Buffer", handle, placement)
            self.view = slab.view[offset : offset + size]
            self.raw, self.packed_handle = raw(handle), address(handle)


class ImportedBlock(Addressable):
    """A host block as a buffer that either queue can copy into."""

    def __init__(self, memory: MemoryAllocator, block: HostBlock) -> None:
        super().__init__()
        device, size, pointer = memory.device, block.data.nbytes, ffi.cast("void*", block.address)
        self._device, doing = device, "importing host memory"
        with self:
            found = new("MemoryHostPointerPropertiesEXT")
            query = device.entry("vkGetMemoryHostPointerPropertiesEXT")
            check(query(device.handle, HOST_POINTER, pointer, found), doing)
            external = new("ExternalMemoryBufferCreateInfo", handleTypes=HOST_POINTER)
            handle = _create(self, device, size, device.traits.import_usage, True, external)
            needs = fetch(
                "VkMemoryRequirements", doing, lib.vkGetBufferMemoryRequirements, device.handle, handle
            )
            types = memory.types_for("imported", found.memoryTypeBits & needs.memoryTypeBits)
            if not types or needs.size > size:
                raise Error("Vulkan cannot put a buffer in this host memory")
            source = new("ImportMemoryHostPointerInfoEXT", handleType=HOST_POINTER, pHostPointer=pointer)
            if device.traits.copies_with_kernels:
                flags = lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT
                source = new("MemoryAllocateFlagsInfo", pNext=source, flags=flags)
            imported = memory.allocate(self, size, types[0], source, imported=True)
            check(lib.vkBindBufferMemory(device.handle, handle, imported, 0), doing)
            self.raw = raw(handle)


class Imports:
    """The host blocks that the device writes directly. None marks one that it cannot."""

    def __init__(self, memory: MemoryAllocator) -> None:
        self._memory = memory
        self.known: dict[HostBlock, ImportedBlock | None] = {}

    def add(self, block: HostBlock) -> ImportedBlock | None:
        if block not in self.known:
            self.known[block] = self._import(block)
        return self.known[block]

    def release(self, block: HostBlock) -> None:
        if imported := self.known.get(block):
            imported.destroy()
        self.known.pop(block, None)  # only now may the block's pages go

    def destroy(self) -> None:
        for block in list(self.known):
            self.release(block)

    def _import(self, block: HostBlock) -> ImportedBlock | None:
        device = self._memory.device
        alignment = device.traits.import_alignment
        if alignment is None or block.address % alignment or block.data.nbytes % alignment:
            return None
        if self._memory.allocations >= device.limits.maxMemoryAllocationCount // 2:
            return None  # the other allocations are kept for objects, which cannot do without
        try:
            return ImportedBlock(self._memory, block)
        except Error:
            return None  # a staging copy gives the same bytes


def _create(
    owner: DestructionStack, device: Device, size: int, usage: int, shared: bool, chain: CData = NULL
) -> CData:
    concurrent = shared and len(device.families) > 1
    return device.make(
        owner,
        "Buffer",
        pNext=chain,
        size=size,
        usage=usage,
        sharingMode=lib.VK_SHARING_MODE_CONCURRENT if concurrent else lib.VK_SHARING_MODE_EXCLUSIVE,
        queueFamilyIndexCount=len(device.families) if concurrent else 0,
        pQueueFamilyIndices=array("uint32_t", device.families) if concurrent else NULL,
    )
