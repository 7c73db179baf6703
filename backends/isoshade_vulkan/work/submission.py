"""What carries a batch to the device: a command buffer, staging memory, and the work left for the host."""

from collections.abc import Callable, Sequence
from struct import Struct
from typing import TypeAlias

from isoshade.backend import Bindings, BufferRange, Bytes, Rect
from isoshade_vulkan.device.api import CData, DestructionStack, array, check, fetch, lib, new, round_up
from isoshade_vulkan.device.calls import Raw, raw
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.objects.buffers import Buffer
from isoshade_vulkan.objects.descriptors import DescriptorSets
from isoshade_vulkan.objects.pipelines import Pipeline
from isoshade_vulkan.work.ordering import TO_HOST, Ordering
from isoshade_vulkan.work.staging import StagingRing

Copy: TypeAlias = Callable[[memoryview, memoryview], None]  # a destination, and a source

pack_buffer_copy = Struct("QQQ").pack  # VkBufferCopy: source offset, destination offset, size
pack_buffer_offset = Struct("Q").pack  # the first field of a VkBufferImageCopy


def bytes_view(data: Bytes) -> memoryview:
    return memoryview(data) if isinstance(data, bytes) else data.data


class Fence:
    def __init__(self, device: Device, owner: DestructionStack) -> None:
        self.handles = array("VkFence", [device.make(owner, "Fence")])
        self.raw, self._raw_handles = raw(self.handles[0]), raw(self.handles)
        self.is_used = False
        self._device = device

    def reset(self) -> None:
        if result := self._device.calls.reset_fences(self._device.raw, 1, self._raw_handles):
            check(result, "starting a batch")
        self.is_used = False


class Submission(DestructionStack):
    """Submissions are pooled. `begin` starts one afresh, with nothing bound and no barrier owed."""

    begin_info = raw(new("CommandBufferBeginInfo", flags=lib.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT))
    replayed = False

    # What the command buffer has bound.
    pipeline: Pipeline | None
    bindings: Bindings | None
    attributes: tuple[BufferRange, ...]
    indices: BufferRange | None
    viewport: Rect | None
    scissor: Rect | None
    kernel: Pipeline | None
    kernel_bindings: Bindings | None

    def __init__(self, device: Device) -> None:
        super().__init__()
        self._device, self._calls = device, device.calls
        self.block_alignment: int = max(device.limits.minUniformBufferOffsetAlignment, 16)
        # It returns here when it has finished, or else is destroyed.
        self.pool: list[Submission] | None = None
        self.serial = 0
        self.finished_before = 0  # the serial of the last one that had finished when this one began
        # What the dispatches with each key read and write, since most come many times.
        self.accesses: dict[tuple[object, ...], tuple[set[object], set[object]]] = {}
        self.empty = True
        self.sent = False
        self.staged = 0  # bytes of staging memory that it holds
        self.host_copies: list[tuple[Raw, bytes]] = []  # for the copy queue: each source and region
        self.host_buffers: list[Raw] = []  # and each destination
        self.pending_reads: list[Callable[[], None]] = []  # copies out of staging; may run twice
        self.staging_returns: list[Callable[[], None]] = []  # called once it has finished
        with self:
            # They take turns, so that each is reset while the device is busy and the host would only wait.
            self.fence, self.next_fence = Fence(device, self), Fence(device, self)
            self.handles = self._command_buffer(device.family)
            self.commands = raw(self.handles[0])
            self.order = Ordering(device.calls, self.commands, device.graphics)
            self.submit_info = raw(new("SubmitInfo", commandBufferCount=1, pCommandBuffers=self.handles))
            if device.traits.copy_family is not None:
                self._prepare_hand_over(device.traits.copy_family)

    def begin(self) -> None:
        self.empty, self.sent, self.staged = True, False, 0
        self.pipeline = self.kernel = self.bindings = self.indices = self.viewport = self.scissor = None
        self.accesses.clear()
        self.attributes, self.host_copies, self.host_buffers = (), [], []
        self.order.begin()
        if result := self._calls.begin(self.commands, self.begin_info):
            check(result, "starting a batch")

    def borrow(self, ring: StagingRing, size: int) -> tuple[Buffer, int]:
        """A buffer, and an aligned offset in it, where `size` bytes are this batch's until it finishes."""
        self.staged += size
        return ring.take(size, self.staging_returns)

    def stage(self, ring: StagingRing, data: memoryview, copy: Copy) -> tuple[Buffer, int]:
        """Where the device will find the data of a write."""
        page, start = self.borrow(ring, len(data))
        copy(page.view[start:], data)
        return page, start

    def place(self, ring: StagingRing, records: Sequence[bytes]) -> tuple[Buffer, range]:
        """Where it will find each of a pipeline's uniform records."""
        size = len(records[0])
        stride = round_up(size, self.block_alignment)
        data = bytes(stride - size).join([*records, b""])
        page, start = self.borrow(ring, len(data))
        page.view[start : start + len(data)] = data
        return page, range(start, start + len(data), stride)

    def descriptors(self, sets: DescriptorSets, bindings: Bindings, block: Buffer | None) -> object:
        return sets.get(bindings, block, self.serial, self.finished_before)

    def end(self) -> None:
        self.order.end()
        if result := self._calls.end(self.commands):
            check(result, "recording commands")

    def record_host_copies(self) -> None:
        calls, commands = self._calls, self._copy_commands
        check(calls.begin(commands, self.begin_info), "starting a batch")
        for (source, region), destination in zip(self.host_copies, self.host_buffers, strict=True):
            calls.copy_buffer(commands, source, destination, 1, region)
        calls.barrier(commands, *TO_HOST)
        check(calls.end(commands), "recording commands")

    def _command_buffer(self, family: int) -> CData:
        device, flags = self._device, lib.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        pool = device.make(self, "CommandPool", flags=flags, queueFamilyIndex=family)
        info = new("CommandBufferAllocateInfo", commandPool=pool, commandBufferCount=1)
        handle = fetch(
            "VkCommandBuffer", "starting a batch", lib.vkAllocateCommandBuffers, device.handle, info
        )
        return array("VkCommandBuffer", [handle])

    def _prepare_hand_over(self, family: int) -> None:
        """With host copies, the main queue signals a semaphore to the copy queue, which signals the fence."""
        handles = self._command_buffer(family)
        self._copy_commands = raw(handles[0])
        drawn = array("VkSemaphore", [self._device.make(self, "Semaphore")])
        first = new(
            "SubmitInfo",
            commandBufferCount=1,
            pCommandBuffers=self.handles,
            signalSemaphoreCount=1,
            pSignalSemaphores=drawn,
        )
        second = new(
            "SubmitInfo",
            waitSemaphoreCount=1,
            pWaitSemaphores=drawn,
            pWaitDstStageMask=array("VkPipelineStageFlags", [lib.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT]),
            commandBufferCount=1,
            pCommandBuffers=handles,
        )
        self.hand_over_info, self.copy_info = raw(first), raw(second)
