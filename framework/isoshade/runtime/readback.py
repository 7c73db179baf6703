"""Reads land in pooled host memory, which the caller's array then holds with no copy."""

import ctypes
import mmap
import weakref
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from isoshade.backend import HostBlock
from isoshade.errors import Error
from isoshade.runtime.batch import CommandBatch

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
DType: TypeAlias = np.dtype[Any]

POOL_BYTES = 512 << 20
POOL_BLOCKS = 1024  # each may be one of a driver's 4,096 allocations
# Asking for all of a block's pages at once beats faulting each in. numpy gives larger ones huge pages.
_POPULATED = range(128 << 10, 4 << 20)

ResultLayout: TypeAlias = tuple[int, tuple[int, ...], DType]  # a result's size in bytes, shape and dtype


class Readback:
    """A read that is under way."""

    __slots__ = ("_array", "_batch", "_convert", "_wait_for")

    def __init__(
        self,
        batch: CommandBatch,
        wait_for: Callable[[CommandBatch], None],
        array: Array,
        convert: Callable[[Array], Array] | None,
    ) -> None:
        self._batch = batch
        self._wait_for = wait_for
        self._array = array
        self._convert = convert

    def result(self) -> Array:
        """Waits for the array, which is the caller's: nothing later changes it."""
        if not self._batch.finished:
            self._wait_for(self._batch)
        if self._batch.failure:
            raise Error(f"the read did not finish: {self._batch.failure}")
        if self._convert:
            self._array, self._convert = self._convert(self._array), None
        return self._array

    def converted(self, convert: Callable[[Array], Array]) -> "Readback":
        """The same read, with `convert` applied to its result."""
        return Readback(self._batch, self._wait_for, self._array, lambda _: convert(self.result()))


Reader: TypeAlias = Callable[[bool], Readback]  # queues a read, given whether it is waited for at once


class _Loan(weakref.ref[Any]):
    """A weak reference to a lease: the base of an array and its slices, which lives as long as any does."""

    __slots__ = ("block",)
    block: HostBlock | None  # None once the pool has forgotten it


class _SizeClass:
    """The blocks of one size. A loan adds itself to `ended` on any thread, without running Python."""

    __slots__ = ("blocks", "ended", "lease_at")

    def __init__(self, size: int) -> None:
        self.blocks = 0
        self.ended: list[_Loan] = []
        self.lease_at: Callable[[int], Any] = (ctypes.c_char * size).from_address


class BlockPool:
    """Blocks by size. At its cap it forgets the least recently used, whether idle or held by a caller."""

    def __init__(self, discard: Callable[[HostBlock], None]) -> None:
        self._discard = discard
        self._loans: OrderedDict[HostBlock, _Loan | None] = OrderedDict()  # the latest loan of each
        self._size_classes: dict[int, _SizeClass] = {}
        self._bytes = 0

    def take(self, size: int) -> HostBlock:
        """A block of at least that size, which is nobody else's until it has been lent and has come back."""
        size += -size % mmap.PAGESIZE
        size_class = self._size_classes.get(size)
        while size_class and size_class.ended:
            if block := size_class.ended.pop().block:
                block.reused = True
                self._loans.move_to_end(block)
                return block
        block = _new_block(size)
        if size <= POOL_BYTES:
            self._make_room(size)
            self._loans[block] = None
        return block

    def lend(self, block: HostBlock, shape: tuple[int, ...], dtype: DType, leases: list[object]) -> Array:
        """The array over a block just taken. The block is free again once it and `leases` are gone."""
        size = len(block.data)
        if size > POOL_BYTES:
            return np.ndarray(shape, dtype, block.data)
        size_class = self._size_classes[size]
        lease = size_class.lease_at(block.address)
        lease.memory = block.data
        leases.append(lease)
        loan = _Loan(lease, size_class.ended.append)
        loan.block = block
        self._loans[block] = loan
        return np.ndarray(shape, dtype, lease)

    def _make_room(self, size: int) -> None:
        while self._loans and (self._bytes + size > POOL_BYTES or len(self._loans) >= POOL_BLOCKS):
            self._forget_oldest()
        size_class = self._size_classes.get(size) or self._size_classes.setdefault(size, _SizeClass(size))
        size_class.blocks += 1
        self._bytes += size

    def _forget_oldest(self) -> None:
        block, loan = self._loans.popitem(last=False)
        if loan is not None:
            loan.block = None
        size = len(block.data)
        self._bytes -= size
        self._size_classes[size].blocks -= 1
        if not self._size_classes[size].blocks:
            del self._size_classes[size]
        if block.reused:
            self._discard(block)

    def clear(self) -> None:
        self._loans.clear()
        self._size_classes.clear()


def _new_block(size: int) -> HostBlock:
    try:
        if size in _POPULATED and hasattr(mmap, "MAP_POPULATE"):
            return HostBlock(
                np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_POPULATE), np.uint8)
            )
        memory = np.empty(size + mmap.PAGESIZE, np.uint8)
    except (MemoryError, OSError):
        raise Error(f"out of host memory for a read of {size:,} bytes") from None
    start = -memory.ctypes.data % mmap.PAGESIZE
    return HostBlock(memory[start : start + size])
