"""Writes from host memory, which overlap the GPU's other work."""

from collections import deque
from typing import Any

import numpy as np
from cuda.bindings import driver as cu

from isoshade.backend import Copier, WriteBuffer
from isoshade_llvm.cuda.api import Context, OutOfMemory, checked

_INLINE_BYTES = 64 << 10  # the driver puts this much pageable memory straight into the stream
_CHUNK_BYTES = 16 << 20, 64 << 20  # the least and the most
_STEP_BYTES = 16 << 20
_CHUNKS = 2


class Writer:
    """Data goes through pinned chunks, so that the caller may change it as soon as `write` returns."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._copier = Copier()
        self._may_enlarge = True
        self._chunk_bytes = _CHUNK_BYTES[0]
        self._chunks: list[int] = []
        self._full: deque[tuple[int, Any]] = deque()  # each with the event after which it is free again
        self._chunk = self._room = 0

    def write(self, command: WriteBuffer) -> None:
        data, destination = command.data, command.buffer.address + command.offset
        # An array might be in pinned memory, which the driver would read only later.
        if isinstance(data, bytes) and len(data) <= _INLINE_BYTES:
            checked(cu.cuMemcpyHtoDAsync(destination, data, len(data), self._context.stream))
            return
        if self._may_enlarge and len(data) > self._chunk_bytes:
            self._enlarge_chunks()
        source, done = np.frombuffer(data, np.uint8).ctypes.data, 0
        while done < len(data):
            if self._room < (size := min(len(data) - done, self._chunk_bytes)):
                self._next_chunk()
            staged = self._chunk + self._chunk_bytes - self._room
            self._room -= size
            self._send(destination + done, staged, source + done, size)
            done += size

    def _send(self, destination: int, staged: int, source: int, size: int) -> None:
        """Each step crosses the bus while the next is copied.

        This thread starts them all, since calls to the driver from several threads hold each other up.
        """
        steps = [(at, min(_STEP_BYTES, size - at)) for at in range(0, size, _STEP_BYTES)]

        def start(number: int) -> None:
            at, length = steps[number]
            checked(cu.cuMemcpyHtoDAsync(destination + at, staged + at, length, self._context.stream))

        self._copier.copy_in_steps([[(staged + at, source + at, length)] for at, length in steps], start)

    def _next_chunk(self) -> None:
        context = self._context
        if self._chunk:
            full, self._chunk, self._room = self._chunk, 0, 0
            self._full.append((full, context.mark(context.stream)))
        must_wait = not self._full or cu.cuEventQuery(self._full[0][1])[0]
        if must_wait and len(self._chunks) < _CHUNKS and (chunk := _pinned(self._chunk_bytes)):
            self._chunks.append(chunk)
        elif self._full:
            checked(cu.cuEventSynchronize(self._full[0][1]))
            chunk, event = self._full.popleft()
            context.recycle(event)
        else:
            raise OutOfMemory("the host has no pinned memory left for a write")
        self._chunk, self._room = chunk, self._chunk_bytes

    def _enlarge_chunks(self) -> None:
        """Unless the system limits pinned memory, when the small ones will do."""
        size = _CHUNK_BYTES[1]
        self._context.synchronise()
        if chunk := _pinned(size):
            self._free_chunks()
            self._chunks, self._chunk, self._room, self._chunk_bytes = [chunk], chunk, size, size
        self._may_enlarge = False

    def _free_chunks(self) -> None:
        self._chunk = self._room = 0
        while self._full:
            self._context.recycle(self._full.pop()[1])
        while self._chunks:
            cu.cuMemFreeHost(self._chunks.pop())

    def close(self) -> None:
        self._copier.close()
        self._free_chunks()


def _pinned(size: int) -> int:
    """Its address, or 0. The host only writes to it, which is quicker if that goes past its caches."""
    try:
        return int(checked(cu.cuMemHostAlloc(size, cu.CU_MEMHOSTALLOC_WRITECOMBINED)))
    except OutOfMemory:
        return 0
