"""A batch that is recorded once, and sent again and again with new data."""

from collections.abc import Sequence
from struct import Struct

from isoshade.backend import Bindings, Bytes
from isoshade_vulkan.device.api import new, round_up
from isoshade_vulkan.device.calls import Raw, raw
from isoshade_vulkan.objects.buffers import UPLOAD_USAGE, Buffer
from isoshade_vulkan.objects.descriptors import DescriptorSets
from isoshade_vulkan.objects.images import Image
from isoshade_vulkan.objects.memory import MemoryAllocator
from isoshade_vulkan.objects.targets import Target
from isoshade_vulkan.work.staging import StagingRing
from isoshade_vulkan.work.submission import Copy, Submission, bytes_view


class Recording(Submission):
    """It owns the memory and descriptor sets that other submissions only borrow, so it stays valid.

    `records` are like those that it will be given: one for each draw and dispatch, in order.
    """

    begin_info = raw(new("CommandBufferBeginInfo"))
    replayed = True

    def __init__(self, memory: MemoryAllocator, records: Sequence[Bytes]) -> None:
        super().__init__(memory.device)
        self._pack = Struct("".join(f"{len(r)}s{-len(r) % self.block_alignment}x" for r in records)).pack
        self.uses = 0
        self._memory, self._placed = memory, 0
        self._writes: list[memoryview] = []
        self._sets: dict[tuple[DescriptorSets, Bindings], object] = {}
        self._layouts: list[tuple[Image, int, int]] = []  # each image's layout before and after
        self._copied_to: list[Raw] = []
        with self:
            size = len(self._pack(*records))
            self._blocks = self._mapped(max(size, 4))
            self._block_bytes = self._blocks.view[:size]

    def borrow(self, ring: StagingRing, size: int) -> tuple[Buffer, int]:
        return self._own(ring.make(size)), 0

    def stage(self, ring: StagingRing, data: memoryview, copy: Copy) -> tuple[Buffer, int]:
        buffer = self._mapped(len(data))
        self._writes.append(buffer.view[: len(data)])
        return buffer, 0

    def place(self, ring: StagingRing, records: Sequence[bytes]) -> tuple[Buffer, range]:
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

    def refill(self, records: Sequence[Bytes], writes: Sequence[Bytes], host_buffers: list[Raw]) -> bool:
        """Makes it ready to send, with this data. False if an image is not in the layout that it expects."""
        for image, layout, _ in self._layouts:
            if image.layout != layout:
                return False
        self.sent = False
        self._block_bytes[:] = self._pack(*records)
        if writes:
            for view, data in zip(self._writes, writes, strict=True):
                view[:] = bytes_view(data)
        self.host_buffers = host_buffers
        self.uses += 1
        return True

    def apply_final_layouts(self) -> None:
        for image, _, layout in self._layouts:
            image.layout = layout

    def record_host_copies(self) -> None:
        if self.host_buffers != self._copied_to:
            super().record_host_copies()
            self._copied_to = self.host_buffers

    def _mapped(self, size: int) -> Buffer:
        # A power of two, since each distinct size takes a slab of its own.
        size = 1 << (size - 1).bit_length()
        return self._own(Buffer(self._memory, size, UPLOAD_USAGE, "mapped"))

    def _own(self, buffer: Buffer) -> Buffer:
        self.defer(buffer.destroy)
        self.staged += buffer.size
        return buffer
