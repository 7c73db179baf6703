"""A batch that is recorded once, and sent again and again with new data."""

from collections.abc import Sequence
from struct import Struct

from isoshade.backend import Bindings, Bytes
from isoshade_vulkan.device.api import new, round_up
from isoshade_vulkan.device.calls import Raw, raw
from isoshade_vulkan.objects.buffers import UPLOAD_USAGE, Buffer
from isoshade_vulkan.objects.descriptors import DescriptorSets
from isoshade_vulkan.objects.images import Image
from isoshade_vulkan.objects.memory import Memory
from isoshade_vulkan.objects.targets import Target
from isoshade_vulkan.work.batch import Batch, Copy, bytes_view
from isoshade_vulkan.work.staging import Ring


class Recording(Batch):
    """It owns the memory and descriptor sets that other batches borrow, so its commands stay true.

    `records` are like those that it will be given: one for each draw and dispatch, in order.
    """

    begin_info = raw(new("CommandBufferBeginInfo"))
    replayed = True

    def __init__(self, memory: Memory, records: Sequence[Bytes]) -> None:
        super().__init__(memory.device)
        self._pack = Struct("".join(f"{len(r)}s{-len(r) % self.block_alignment}x" for r in records)).pack
        self.uses = 0
        self._memory, self._placed = memory, 0
        self._writes: list[memoryview] = []
        self._sets: dict[tuple[DescriptorSets, Bindings], object] = {}
        self._layouts: list[tuple[Image, int, int]] = []  # before and after it
        self._copied_to: list[Raw] = []
        with self:
            size = len(self._pack(*records))
            self._blocks = self._mapped(max(size, 4))
            self._block_bytes = self._blocks.view[:size]

    def borrow(self, ring: Ring, size: int) -> tuple[Buffer, int]:
        return self._own(ring.make(size)), 0

    def stage(self, ring: Ring, data: memoryview, copy: Copy) -> tuple[Buffer, int]:
        buffer = self._mapped(len(data))
        self._writes.append(buffer.view[: len(data)])
        return buffer, 0

    def place(self, ring: Ring, records: Sequence[bytes]) -> tuple[Buffer, range]:
        start, stride = self._placed, round_up(len(records[0]), self.block_alignment)
        self._placed += stride * len(records)
        return self._blocks, range(start, self._placed, stride)

    def descriptors(self, sets: DescriptorSets, bindings: Bindings, block: Buffer | None) -> object:
        if (sets, bindings) not in self._sets:
            self._sets[sets, bindings] = sets.lend(self, bindings, block)
        return self._sets[sets, bindings]

    def spare_for(self, target: Target) -> Target:
        spare = target.spare(self)
        self.staged += sum(image.size for image in spare.images)
        return spare

    def end(self) -> None:
        super().end()
        self._layouts = [(image, layout, image.layout) for image, layout in self.order.found_layouts.items()]
        self.order.restore_layouts()

    def rewind(self, records: Sequence[Bytes], writes: Sequence[Bytes], hosts: list[Raw]) -> bool:
        """Makes it ready to send, with this data. False if an image is not in the layout that it expects."""
        for image, layout, _ in self._layouts:
            if image.layout != layout:
                return False
        self.reset_fence()
        self._block_bytes[:] = self._pack(*records)
        if writes:
            for view, data in zip(self._writes, writes, strict=True):
                view[:] = bytes_view(data)
        self.hosts = hosts
        self.uses += 1
        return True

    def leave_layouts(self) -> None:
        for image, _, layout in self._layouts:
            image.layout = layout

    def record_host_copies(self) -> None:
        if self.hosts != self._copied_to:
            super().record_host_copies()
            self._copied_to = self.hosts

    def _mapped(self, size: int) -> Buffer:
        size = 1 << (size - 1).bit_length()  # as each distinct size takes a slab
        return self._own(Buffer(self._memory, size, UPLOAD_USAGE, "mapped"))

    def _own(self, buffer: Buffer) -> Buffer:
        self.defer(buffer.destroy)
        self.staged += buffer.size
        return buffer
