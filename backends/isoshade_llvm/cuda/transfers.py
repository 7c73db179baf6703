"""Writes from host memory, and reads into it, that overlap the GPU's other work."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from cuda.bindings import driver as cu

from isoshade.backend import Copier, HostBlock, ReadBuffer, WriteBuffer
from isoshade_llvm.cuda.api import Context, OutOfMemory, checked
from isoshade_llvm.cuda.memory import Allocator, Buffer
from isoshade_llvm.drivers import address_in

_INLINE_BYTES = 64 << 10  # the driver puts this much pageable memory straight into the stream
_CHUNK_BYTES = 4 << 20
_CHUNKS = 8
_OVERLAPPED_BYTES = 256 << 10  # a smaller read is done sooner than a second stream could be told


class Writer:
    """Data goes through pinned chunks, so that the caller may change it as soon as `write` returns."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._copier = Copier()
        self._chunks: list[int] = []
        self._full: deque[tuple[int, Any]] = deque()  # each with the event after which it is free again
        self._chunk = self._room = 0

    def write(self, command: WriteBuffer) -> None:
        data, destination, stream = (
            command.data,
            command.buffer.address + command.offset,
            self._context.stream,
        )
        if (
            isinstance(data, bytes) and len(data) <= _INLINE_BYTES
        ):  # an array might be pinned, and be read later
            checked(cu.cuMemcpyHtoDAsync(destination, data, len(data), stream))
            return
        source, done = np.frombuffer(data, np.uint8).ctypes.data, 0
        while done < len(data):
            if not self._room:
                self._next_chunk()
            size, staged = min(len(data) - done, self._room), self._chunk + _CHUNK_BYTES - self._room
            self._room -= size
            self._copier.copy([(staged, source + done, size)])
            checked(cu.cuMemcpyHtoDAsync(destination + done, staged, size, stream))
            done += size

    def _next_chunk(self) -> None:
        context = self._context
        if self._chunk:
            full, self._chunk = self._chunk, 0
            self._full.append((full, context.mark(context.stream)))
        if self._full and (len(self._chunks) >= _CHUNKS or not cu.cuEventQuery(self._full[0][1])[0]):
            checked(cu.cuEventSynchronize(self._full[0][1]))
            chunk, event = self._full.popleft()
            context.recycle(event)
        else:
            self._chunks.append(chunk := int(checked(cu.cuMemHostAlloc(_CHUNK_BYTES, 0))))
        self._chunk, self._room = chunk, _CHUNK_BYTES

    def close(self) -> None:
        self._copier.close()
        for chunk in self._chunks:
            cu.cuMemFreeHost(chunk)


@dataclass(slots=True)
class Read:
    """One that goes on from a snapshot, beside later work, which may overwrite its source."""

    snapshot: Buffer
    command: ReadBuffer
    is_pinned: bool
    arrived: Any = None  # on a batch's last pinned read: the event for them all


class Reader:
    def __init__(self, context: Context, allocator: Allocator) -> None:
        self._context = context
        self._allocator = allocator
        self._copy_stream = context.new_stream()
        self._pinned: dict[HostBlock, bool] = {}  # whether the driver agreed

    def start(self, command: ReadBuffer, wait: bool) -> Read | None:
        """Gives what is left to `finish`, unless the context's stream does it all."""
        context, source, size = self._context, address_in(command.source), command.source.size
        pinned, snapshot = self._pin(command.into), None
        if not wait and (size >= _OVERLAPPED_BYTES or not pinned):
            with suppress(OutOfMemory):  # then the read holds up later work, and needs no memory
                snapshot = self._allocator.allocate(size)
        if snapshot is None:
            checked(cu.cuMemcpyDtoHAsync(command.into.address, source, size, context.stream))
            return None
        checked(cu.cuMemcpyDtoDAsync(snapshot.address, source, size, context.stream))
        return Read(snapshot, command, pinned)

    def send(self, reads: list[Read], taken: Any) -> None:
        """Starts a batch's snapshots across the bus, once the event says that all are taken.

        A copy to memory that is not pinned would block this thread, and so is left to `finish`.
        """
        if pinned := [read for read in reads if read.is_pinned]:
            stream = self._copy_stream
            checked(cu.cuStreamWaitEvent(stream, taken, 0))
            for read in pinned:
                command = read.command
                checked(
                    cu.cuMemcpyDtoHAsync(command.into.address, read.snapshot.address, command.size, stream)
                )
            pinned[-1].arrived = self._context.mark(stream)

    def finish(self, read: Read) -> None:
        """For a batch's reads from the last to the first. It may be called again if it is interrupted."""
        if not read.is_pinned:
            checked(cu.cuMemcpyDtoH(read.command.into.address, read.snapshot.address, read.command.size))
        elif read.arrived is not None:
            checked(cu.cuEventSynchronize(read.arrived))

    def drop(self, read: Read) -> None:
        self._allocator.free(read.snapshot)
        if read.arrived is not None:
            self._context.recycle(read.arrived)

    def _pin(self, block: HostBlock) -> bool:
        """Only a block that keeps coming is worth it. A system may limit how much memory is pinned."""
        if block.reused and block not in self._pinned:
            self._pinned[block] = not cu.cuMemHostRegister(block.address, len(block.data), 0)[0]
        return self._pinned.get(block, False)

    def forget(self, block: HostBlock) -> None:
        if self._pinned.pop(block, False):
            cu.cuMemHostUnregister(block.address)

    def close(self) -> None:
        for block in list(self._pinned):
            self.forget(block)
