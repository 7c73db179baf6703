"""Reads land in pooled host memory, which the caller's array then holds with no copy."""

from __future__ import annotations

import mmap
import weakref
from collections import OrderedDict, deque
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from isoshade.backend import HostBlock
from isoshade.errors import Error
from isoshade.host.data.arrays import Array

if TYPE_CHECKING:
    from isoshade.host.work.queue import Batch, Queue

POOL_BYTES = 512 << 20
POOL_BLOCKS = 1024  # each may be one of a driver's 4,096 allocations


class Readback:
    """A read that is under way."""

    __slots__ = ("_array", "_batch", "_finish", "_queue")

    def __init__(
        self, queue: Queue, batch: Batch, array: Array, finish: Callable[[Array], Array] | None
    ) -> None:
        self._queue = queue
        self._batch = batch
        self._array = array
        self._finish = finish

    def result(self) -> Array:
        """Waits for the array, which is the caller's: nothing later changes it."""
        if not self._batch.finished:
            self._queue.finish(self._batch)
        if self._batch.failure:
            raise Error(f"the read did not finish: {self._batch.failure}")
        if self._finish:
            self._array, self._finish = self._finish(self._array), None
        return self._array


class _Lease:
    """The base of an array and all its slices, so it dies only when they have, on any thread."""

    __slots__ = ("__array_interface__", "_block", "_returned")

    def __init__(self, block: HostBlock, shape: tuple[int, ...], typestr: str, pool: BlockPool) -> None:
        self._block = block
        self._returned = pool.returned
        self.__array_interface__ = {
            "version": 3,
            "shape": shape,
            "typestr": typestr,
            "data": (block.address, False),
        }

    def __del__(self) -> None:
        # Weakly, so that a block the pool has forgotten is freed at once.
        try:  # noqa: SIM105 (this runs for every frame)
            self._returned.append(weakref.ref(self._block))
        except AttributeError:  # Ctrl-C came before `__init__`
            pass


class _Block(HostBlock):
    __slots__ = ("__weakref__",)


class BlockPool:
    """Blocks by size. At its cap it forgets the least recently used, whether idle or held by a caller."""

    def __init__(self, discard: Callable[[HostBlock], None]) -> None:
        self.returned: deque[weakref.ref[HostBlock]] = deque()
        self._discard = discard
        self._blocks: OrderedDict[HostBlock, int] = OrderedDict()
        self._idle: dict[int, list[HostBlock]] = {}
        self._bytes = 0

    def lease(self, size: int, shape: tuple[int, ...], typestr: str) -> tuple[HostBlock, Array]:
        """A block of at least `size` bytes, and the array that holds it."""
        while self.returned:
            if (back := self.returned.popleft()()) in self._blocks:
                assert back is not None
                self._idle.setdefault(self._blocks[back], []).append(back)
        size += -size % mmap.PAGESIZE
        if idle := self._idle.get(size):
            block = idle.pop()
            block.reused = True
            self._blocks.move_to_end(block)
        else:
            block = self._allocate(size)
        return block, np.asarray(_Lease(block, shape, typestr, self))

    def _allocate(self, size: int) -> HostBlock:
        try:
            memory = np.empty(size + mmap.PAGESIZE, np.uint8)
        except MemoryError:
            raise Error(f"out of host memory for a read of {size:,} bytes") from None
        start = -memory.ctypes.data % mmap.PAGESIZE
        block = _Block(memory[start : start + size])
        if size <= POOL_BYTES:
            while self._bytes + size > POOL_BYTES or len(self._blocks) >= POOL_BLOCKS:
                self._forget_oldest()
            self._blocks[block] = size
            self._bytes += size
        return block

    def _forget_oldest(self) -> None:
        block, size = self._blocks.popitem(last=False)
        self._bytes -= size
        if others := [other for other in self._idle.pop(size, ()) if other is not block]:
            self._idle[size] = others
        if block.reused:
            self._discard(block)

    def clear(self) -> None:
        self._blocks.clear()
        self._idle.clear()
