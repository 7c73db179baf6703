"""The barriers in one command buffer: as few and as narrow as will do, since each costs microseconds."""

from collections.abc import Collection
from functools import cache, reduce
from operator import or_

from isoshade_vulkan.device.api import UINT32_MAX, CData, lib, new
from isoshade_vulkan.device.calls import Calls, Raw, raw
from isoshade_vulkan.objects.images import Image
from isoshade_vulkan.objects.scopes import (
    COMPUTE,
    COPY,
    DEVICE,
    HOST,
    INDIRECT_COMPUTE,
    OUTSIDE_PASSES,
    SyncScope,
)


def image_barrier(before: int, after: int, **fields: object) -> CData:
    """A `VkImageMemoryBarrier` between two kinds of access, over all of an image."""
    return new(
        "ImageMemoryBarrier",
        srcAccessMask=before,
        dstAccessMask=after,
        srcQueueFamilyIndex=UINT32_MAX,
        dstQueueFamilyIndex=UINT32_MAX,
        subresourceRange=(lib.VK_IMAGE_ASPECT_COLOR_BIT, 0, UINT32_MAX, 0, UINT32_MAX),
        **fields,
    )


def _memory_barrier(before: SyncScope, after: SyncScope) -> tuple[object, ...]:
    """The arguments of a `vkCmdPipelineBarrier` over all memory."""
    memory = new("MemoryBarrier", srcAccessMask=before.writes, dstAccessMask=after.accesses)
    return before.stages, after.stages, 0, 1, raw(memory), 0, None, 0, None


@cache
def _narrow_barrier(stages: int, after: SyncScope) -> tuple[object, ...]:
    """One that waits only for the kinds of copy and dispatch whose stages are given."""
    before = (scope for scope in (COPY, COMPUTE, INDIRECT_COMPUTE) if scope.stages & stages == scope.stages)
    return _memory_barrier(reduce(or_, before), after)


@cache
def _widest_barriers(everything: SyncScope) -> tuple[tuple[object, ...], tuple[object, ...]]:
    """To later work, and to the host. A barrier may name only the stages that its queue has."""
    return _memory_barrier(everything, everything), _memory_barrier(everything, HOST)


TO_HOST = _memory_barrier(COPY, HOST)
_TO_INDIRECT = _memory_barrier(OUTSIDE_PASSES, INDIRECT_COMPUTE)


class _Unordered:
    """What copies and dispatches have touched since the last barrier that made one kind of work wait."""

    __slots__ = ("read", "stages", "waiting", "written")

    def __init__(self, waiting: SyncScope) -> None:
        self.waiting = waiting
        self.stages = 0  # of the work that touched them
        self.read: set[object] = set()
        self.written: set[object] = set()

    def clear(self) -> None:
        self.stages = 0
        self.read.clear()
        self.written.clear()


class Ordering:
    """Is told what each command reads and writes, just before that command is recorded.

    A pass orders its own attachments against copies and other attachments, so a frame that is drawn
    and read needs no barrier from here.
    """

    needs_full_barrier: bool  # before whatever comes next: a batch is in flight, or a draw has stored
    needs_host_barrier: bool  # at the end: the batch writes what the host may read, or overwrite in place

    def __init__(self, calls: Calls, commands: Raw, graphics: bool) -> None:
        self._calls, self._commands = calls, commands
        self._full, self._all_to_host = _widest_barriers(DEVICE if graphics else OUTSIDE_PASSES)
        self._transition = image_barrier(DEVICE.writes, DEVICE.accesses)
        stages = DEVICE.stages
        self._transition_arguments = stages, stages, 0, 0, None, 0, None, 1, raw(self._transition)
        self._for_copies, self._for_kernels = self._both = _Unordered(COPY), _Unordered(COMPUTE)
        self._unready_counts: set[object] = set()  # written since an indirect dispatch last waited
        self._drawn: set[Image] = set()  # since the last full barrier
        self.begin()

    def begin(self) -> None:
        self.found_layouts: dict[Image, int] = {}  # the layout of each image before its first use
        self.needs_host_barrier = False
        self._forget_accesses()

    def end(self) -> None:
        if self.needs_host_barrier:  # a fence alone does not bring the device's writes to the host
            only_reads = not (self.needs_full_barrier or self._for_copies.written)
            self._calls.barrier(self._commands, *(TO_HOST if only_reads else self._all_to_host))

    def read(self, sources: Collection[object]) -> None:
        """A copy that is on its way to the host."""
        if self.needs_full_barrier:
            self._full_barrier()
        self._access(self._for_copies, COPY, sources, ())
        self.needs_host_barrier = True

    def copy(self, reads: Collection[object], writes: Collection[object]) -> None:
        """Any other copy, or a fill."""
        self._leave_passes()
        self._access(self._for_copies, COPY, reads, writes)

    def dispatch(self, reads: Collection[object], writes: Collection[object], counts: object = None) -> None:
        """`counts` is the buffer that an indirect dispatch takes its groups from."""
        self._leave_passes()
        if counts is not None and counts in self._unready_counts:
            self._calls.barrier(self._commands, *_TO_INDIRECT)
            self._unready_counts.clear()
            self._for_kernels.clear()
        self._access(self._for_kernels, COMPUTE if counts is None else INDIRECT_COMPUTE, reads, writes)

    def draw(self, attachments: Collection[Image], sampled: Collection[Image], stores: bool) -> None:
        """A pass. Its own dependency makes it wait for earlier shaders that sample its attachments."""
        if self.needs_full_barrier or self._pass_must_wait or stores or not self._drawn.isdisjoint(sampled):
            self._full_barrier()
        self._drawn.update(attachments)
        if stores:
            self.needs_full_barrier = self.needs_host_barrier = True

    def lay_out(self, image: Image, layout: int) -> None:
        """Moves an image to a layout, after all earlier work on it and before all later."""
        self.found_layouts.setdefault(image, image.layout)
        if image.layout == layout:
            return
        barrier = self._transition
        barrier.image, barrier.oldLayout, barrier.newLayout = image.handle, image.layout, layout
        barrier.subresourceRange.aspectMask = image.aspects
        self._calls.barrier(self._commands, *self._transition_arguments)
        image.layout = layout
        for unordered in self._both:
            unordered.read.discard(image)
            unordered.written.discard(image)

    def restore_layouts(self) -> None:
        """Forgets the transitions of commands that have not run."""
        for image, layout in self.found_layouts.items():
            image.layout = layout

    def _leave_passes(self) -> None:
        if self.needs_full_barrier or self._drawn:
            self._full_barrier()
        self._pass_must_wait = True

    def _access(
        self, own: _Unordered, scope: SyncScope, reads: Collection[object], writes: Collection[object]
    ) -> None:
        written = own.written
        if not (written.isdisjoint(reads) and written.isdisjoint(writes) and own.read.isdisjoint(writes)):
            self._calls.barrier(self._commands, *_narrow_barrier(own.stages, own.waiting))
            own.clear()
        for unordered in self._both:
            unordered.stages |= scope.stages
            unordered.read.update(reads)
            unordered.written.update(writes)
        self._unready_counts.update(writes)

    def _full_barrier(self) -> None:
        self._calls.barrier(self._commands, *self._full)
        self._forget_accesses()

    def _forget_accesses(self) -> None:
        self.needs_full_barrier = self._pass_must_wait = False
        self._for_copies.clear()
        self._for_kernels.clear()
        self._unready_counts.clear()
        self._drawn.clear()
