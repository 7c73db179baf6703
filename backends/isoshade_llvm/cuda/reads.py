"""Reads into host memory, which overlap the GPU's other work."""

from typing import Any, NamedTuple

from cuda.bindings import driver as cu

from isoshade.backend import Dispatch, HostBlock, Move, ReadBuffer
from isoshade.backend.copy_kernel import Launches, program_for_several
from isoshade_llvm.cuda.api import Context, OutOfMemory, checked
from isoshade_llvm.cuda.launching import Kernel
from isoshade_llvm.cuda.memory import Allocator, Buffer
from isoshade_llvm.drivers import address_in

_OVERLAPPED_BYTES = 512 << 10  # a smaller read is done sooner than a second stream could be told


class Read(NamedTuple):
    """One that goes on from a snapshot, beside later work, which may overwrite its source."""

    snapshot: Buffer
    into: int
    size: int
    is_pinned: bool


class Reader:
    def __init__(self, context: Context, allocator: Allocator) -> None:
        self._context = context
        self._allocator = allocator
        self._copy_stream = context.new_stream()
        self._pinned: dict[HostBlock, int] = {}  # each one's address for the GPU, or 0 if the driver refused
        self._launches = Launches()
        self._under_way = 0
        # The reads of the last batch to finish, while others are under way. In a stream of frames the next
        # batch takes their snapshots, as freeing one and making another costs as much as copying it.
        self._finished: list[Read] = []

    def as_copy(self, command: ReadBuffer) -> Move | None:
        """A small read is quickest as a kernel that stores to pinned memory, since a graph can hold that."""
        (buffer, offset, size), block = command.source, command.into
        if size >= _OVERLAPPED_BYTES or not (into := self._pinned.get(block) or self._pin(block)):
            return None
        if self._launches.kernel is None:
            try:
                self._launches.kernel = Kernel(self._context, program_for_several())
            except OutOfMemory:
                return None
        return into, buffer.address + offset, size

    def dispatches(self, copies: list[Move]) -> list[Dispatch]:
        """For what `as_copy` gave. It empties the list."""
        dispatches = self._launches[tuple(copies)]
        copies.clear()
        return dispatches

    def start(self, command: ReadBuffer, wait: bool) -> Read | None:
        """Gives what is left to `send`, unless the context's stream does it all."""
        stream, into = self._context.stream, command.into.address
        source, size = address_in(command.source), command.source.size
        pinned = bool(self._pin(command.into))
        overlaps = not wait and (size >= _OVERLAPPED_BYTES or not pinned)
        if not (overlaps and (snapshot := self._snapshot(size))):
            checked(cu.cuMemcpyDtoHAsync(into, source, size, stream))
            return None
        checked(cu.cuMemcpyDtoDAsync(snapshot.address, source, size, stream))
        self._under_way += 1
        return Read(snapshot, into, size, pinned)

    def _snapshot(self, size: int) -> Buffer | None:
        if self._finished and self._finished[-1].size == size:
            return self._finished.pop().snapshot
        try:
            return self._allocator.allocate(size)
        except OutOfMemory:  # then the read holds up later work, and needs no memory
            return None

    def send(self, reads: list[Read]) -> Any:
        """Ends a batch, and starts its snapshots across the bus. Gives the event for all of that.

        A copy to memory that is not pinned would block this thread, and so is left to `finish`.
        """
        context, stream = self._context, self._copy_stream
        taken = context.mark(context.stream)
        if not reads:
            return taken
        checked(cu.cuStreamWaitEvent(stream, taken, 0))
        context.recycle(taken)
        for snapshot, into, size, is_pinned in reads:
            if is_pinned:
                checked(cu.cuMemcpyDtoHAsync(into, snapshot.address, size, stream))
        return context.mark(stream)

    def finish(self, reads: list[Read]) -> None:
        """Comes after the batch's event. It may be called again if it is interrupted."""
        for snapshot, into, size, is_pinned in reads:
            if not is_pinned:
                checked(cu.cuMemcpyDtoH(into, snapshot.address, size))
        self.drop(reads)

    def drop(self, reads: list[Read]) -> None:
        """Empties the list."""
        self._free_finished()
        self._finished, self._under_way, reads[:] = reads[::-1], self._under_way - len(reads), ()
        if not self._under_way:
            self._free_finished()

    def _free_finished(self) -> None:
        while self._finished:
            self._allocator.free(self._finished.pop().snapshot)

    def _pin(self, block: HostBlock) -> int:
        """Only a block that keeps coming is worth it. A system may limit how much memory is pinned."""
        if block.reused and block not in self._pinned:
            self._pinned[block] = 0  # first, so that it is unpinned in the end whatever happens next
            if not cu.cuMemHostRegister(block.address, len(block.data), cu.CU_MEMHOSTREGISTER_DEVICEMAP)[0]:
                failure, address = cu.cuMemHostGetDevicePointer(block.address, 0)
                self._pinned[block] = 0 if failure else int(address)
        return self._pinned.get(block, 0)

    def forget(self, block: HostBlock) -> None:
        if self._pinned.pop(block, None) is not None:
            cu.cuMemHostUnregister(block.address)  # which fails harmlessly if it was never pinned

    def close(self) -> None:
        if self._launches.kernel:
            self._launches.kernel.close()
        for block in list(self._pinned):
            self.forget(block)
