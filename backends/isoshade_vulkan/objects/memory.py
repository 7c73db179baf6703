"""Device memory, shared out from slabs: allocations are slow, and a device may allow only 4096."""

import mmap
from collections import Counter
from typing import Literal, NamedTuple, TypeAlias

from isoshade_vulkan.device.api import (
    NULL,
    CData,
    DestructionStack,
    OutOfMemory,
    check,
    fetch,
    ffi,
    lib,
    new,
    round_up,
)
from isoshade_vulkan.device.logical import Device

# Images never share a slab with buffers, so `bufferImageGranularity` has no bearing.
Placement: TypeAlias = Literal["image", "device", "mapped", "upload", "download", "imported"]

ALIGNMENT = 256  # the most that Vulkan may ask of a binding's offset or of a non-coherent range

_LOCAL = lib.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_VISIBLE = lib.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT
_COHERENT = lib.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_CACHED = lib.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
_PLAIN = _VISIBLE | _COHERENT  # every buffer can have such memory
_PREFERENCES: dict[Placement, tuple[int, ...]] = {
    "image": (_LOCAL, 0),
    "device": (_LOCAL, 0),
    "mapped": (_PLAIN | _LOCAL, _PLAIN),
    "upload": (_PLAIN | _CACHED, _PLAIN),
    "download": (_PLAIN | _CACHED, _VISIBLE | _CACHED, _PLAIN),
    "imported": (_PLAIN | _CACHED, _PLAIN),
}
ADDRESSABLE = ("device", "mapped")  # kernels may reach these buffers by address
_MAPPED = ("mapped", "upload", "download")
_SMALLEST_SLAB, _LARGEST_SLAB = 1 << 20, 64 << 20
IDLE_BYTES = 256 << 20  # in empty slabs, kept for reuse


def size_class(size: int) -> int:
    """Rounds up by at most an eighth, so that like sizes can stand in for each other."""
    step = 1 << max(size.bit_length() - 4, 0) if size <= _LARGEST_SLAB else 1
    return round_up(size, max(step, ALIGNMENT))


def _check_address_space(size: int) -> None:
    """Lavapipe 26 does not notice when it cannot map an allocation, as under `ulimit -v`, and crashes."""
    try:
        mmap.mmap(-1, size).close()
    except OSError as error:
        raise OutOfMemory(
            f"Vulkan ran out of memory while allocating {size} bytes ({error.strerror})"
        ) from None


class _Kind(NamedTuple):
    placement: Placement
    memory_type: int
    slot_size: int


class _Slab(DestructionStack):
    """One allocation, cut into equal slots."""

    def __init__(self, memory: "MemoryAllocator", kind: _Kind, slots: int) -> None:
        super().__init__()
        self.kind, self.slots, self.size = kind, slots, slots * kind.slot_size
        self.free = list(range(0, self.size, kind.slot_size))
        self.coherent = bool(memory.type_flags[kind.memory_type] & _COHERENT)
        self.view = memoryview(b"")
        with self:
            chain = NULL
            if kind.placement in ADDRESSABLE and memory.device.traits.addresses:
                chain = new("MemoryAllocateFlagsInfo", flags=lib.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
            self.handle = memory.allocate(self, self.size, kind.memory_type, chain)
            if kind.placement in _MAPPED:
                arguments = memory.device.handle, self.handle, 0, self.size, 0
                self.view = memoryview(
                    ffi.buffer(fetch("void*", "mapping memory", lib.vkMapMemory, *arguments), self.size)
                )


class Allocation(NamedTuple):
    slab: _Slab
    offset: int


class MemoryAllocator:
    def __init__(self, device: Device) -> None:
        self.device = device
        self.allocations = 0
        properties = device.physical.query("VkPhysicalDeviceMemoryProperties", "MemoryProperties")
        types = properties.memoryTypes[0 : properties.memoryTypeCount]
        self.type_flags: list[int] = [each.propertyFlags for each in types]
        self._heap_sizes: list[int] = [properties.memoryHeaps[each.heapIndex].size for each in types]
        self._largest: int = device.physical.more_properties("Maintenance3Properties").maxMemoryAllocationSize
        self._choices: dict[tuple[Placement, int], list[int]] = {}
        # Dictionaries serve as ordered sets.
        self._with_room: dict[_Kind, dict[_Slab, None]] = {}
        self._idle: dict[_Slab, None] = {}
        self._idle_bytes = 0
        self._slots: Counter[_Kind] = Counter()

    def bind(
        self, owner: DestructionStack, kind: Literal["Buffer", "Image"], handle: CData, placement: Placement
    ) -> Allocation:
        """Gives a buffer or an image memory, until `owner` is destroyed."""
        device = self.device.handle
        query = getattr(lib, f"vkGet{kind}MemoryRequirements")
        slot = self._take(fetch("VkMemoryRequirements", "sizing an object", query, device, handle), placement)
        owner.defer(self._give_back, slot)
        check(
            getattr(lib, f"vkBind{kind}Memory")(device, handle, slot.slab.handle, slot.offset),
            "binding memory",
        )
        return slot

    def types_for(self, placement: Placement, allowed: int) -> list[int]:
        """Those of the `allowed` memory types that suit a placement, best first."""
        if (placement, allowed) not in self._choices:
            ordinary = [
                (flags.bit_count(), number, flags)
                for number, flags in enumerate(self.type_flags)
                if allowed >> number & 1 and not flags & ~(_LOCAL | _PLAIN | _CACHED)
            ]
            ranked = (
                number
                for wanted in _PREFERENCES[placement]
                for _, number, flags in sorted(ordinary)
                if flags & wanted == wanted
            )
            self._choices[placement, allowed] = list(dict.fromkeys(ranked))
        return self._choices[placement, allowed]

    def allocate(
        self, owner: DestructionStack, size: int, memory_type: int, chain: CData, imported: bool = False
    ) -> CData:
        """A whole `VkDeviceMemory`, until `owner` is destroyed."""
        most = self.device.limits.maxMemoryAllocationCount
        if self.allocations >= most:
            raise OutOfMemory(f"Vulkan ran out of memory: the device allows {most} allocations")
        if size > (largest := min(self._largest, self._heap_sizes[memory_type])):
            raise OutOfMemory(
                f"Vulkan ran out of memory: {size} bytes are needed at once, and {largest} allowed"
            )
        if not self.device.physical.hardware and not imported:
            _check_address_space(size)
        info = new("MemoryAllocateInfo", pNext=chain, allocationSize=size, memoryTypeIndex=memory_type)
        doing = f"allocating {size} bytes"
        handle = fetch("VkDeviceMemory", doing, lib.vkAllocateMemory, self.device.handle, info, NULL)
        self.allocations += 1
        owner.defer(self._free, handle)
        return handle

    def invalidate(self, slot: Allocation, offset: int, size: int) -> None:
        """Lets the host see what the device wrote to mapped memory, from an aligned offset."""
        if not slot.slab.coherent:
            start, size = slot.offset + offset, round_up(size, ALIGNMENT)
            span = new("MappedMemoryRange", memory=slot.slab.handle, offset=start, size=size)
            check(lib.vkInvalidateMappedMemoryRanges(self.device.handle, 1, span), "reading memory")

    def trim(self, keep: int = 0) -> None:
        """Frees empty slabs, oldest first, until at most `keep` bytes of them remain."""
        while self._idle_bytes > keep:
            slab = next(iter(self._idle))
            del self._idle[slab], self._with_room[slab.kind][slab]
            self._idle_bytes -= slab.size
            self._slots[slab.kind] -= slab.slots
            if not self._slots[slab.kind]:
                del self._slots[slab.kind], self._with_room[slab.kind]
            slab.destroy()

    def _free(self, handle: CData) -> None:
        lib.vkFreeMemory(self.device.handle, handle, NULL)
        self.allocations -= 1

    def _take(self, needs: CData, placement: Placement) -> Allocation:
        size = round_up(size_class(needs.size), needs.alignment)
        failure = OutOfMemory(f"Vulkan has no {placement} memory for this object")
        for memory_type in self.types_for(placement, needs.memoryTypeBits):
            try:
                return self._take_slot(_Kind(placement, memory_type, size))
            except OutOfMemory as error:
                failure = error
        raise failure

    def _take_slot(self, kind: _Kind) -> Allocation:
        roomy = self._with_room.get(kind)
        slab = next(reversed(roomy)) if roomy else self._grow(kind)
        if slab in self._idle:
            del self._idle[slab]
            self._idle_bytes -= slab.size
        offset = slab.free.pop()
        if not slab.free:
            del self._with_room[kind][slab]
        return Allocation(slab, offset)

    def _grow(self, kind: _Kind) -> _Slab:
        """Doubles the room for a kind, within the bounds on a slab."""
        size = min(max(self._slots[kind] * kind.slot_size, _SMALLEST_SLAB), _LARGEST_SLAB)
        try:
            slab = _Slab(self, kind, max(size // kind.slot_size, 1))
        except OutOfMemory:
            self.trim()
            slab = _Slab(self, kind, 1)
        self._slots[kind] += slab.slots
        self._with_room.setdefault(kind, {})[slab] = None
        return slab

    def _give_back(self, slot: Allocation) -> None:
        slab = slot.slab
        slab.free.append(slot.offset)
        self._with_room[slab.kind][slab] = None
        if len(slab.free) == slab.slots:
            self._idle[slab] = None
            self._idle_bytes += slab.size
            self.trim(IDLE_BYTES)
