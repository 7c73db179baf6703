"""Memory that data passes through on its way to or from the device."""

from collections.abc import Callable
from functools import partial

from isoshade_vulkan.objects.buffers import Buffer
from isoshade_vulkan.objects.memory import ALIGNMENT, MemoryAllocator, Placement, size_class

PAGE_BYTES = 2 << 20
IDLE_BYTES = 64 << 20  # in one ring's pages, kept for reuse


class StagingRing:
    """Small requests share a page, and a large one has its own. A full page is the current batch's
    to give back, as no later batch can use it and all earlier ones finish first.
    """

    def __init__(self, memory: MemoryAllocator, usage: int, placement: Placement, shared: bool) -> None:
        self.make = partial(Buffer, memory, usage=usage, placement=placement, shared=shared)
        self._pages: set[Buffer] = set()
        self._idle: list[Buffer] = []  # oldest first
        self._page: Buffer | None = None
        self._used = 0

    def take(self, size: int, staging_returns: list[Callable[[], None]]) -> tuple[Buffer, int]:
        """A buffer and an aligned offset in it. A batch calls its `staging_returns` when it finishes."""
        size = (size + ALIGNMENT - 1) & -ALIGNMENT
        if size > PAGE_BYTES // 2:
            page = self._free_page(size_class(size))
            staging_returns.append(partial(self._give_back, page))
            return page, 0
        if self._page is None or self._used + size > PAGE_BYTES:
            full, self._page, self._used = self._page, self._free_page(PAGE_BYTES), 0
            if full is not None:
                staging_returns.append(partial(self._give_back, full))
        offset = self._used
        self._used += size
        return self._page, offset

    def destroy(self) -> None:
        while self._pages:
            self._pages.pop().destroy()

    def _free_page(self, size: int) -> Buffer:
        for page in reversed(self._idle):
            if page.size == size:
                self._idle.remove(page)
                return page
        page = self.make(size)
        self._pages.add(page)
        return page

    def _give_back(self, page: Buffer) -> None:
        self._idle.append(page)
        while sum(idle.size for idle in self._idle) > IDLE_BYTES:
            oldest = self._idle.pop(0)
            self._pages.remove(oldest)
            oldest.destroy()
