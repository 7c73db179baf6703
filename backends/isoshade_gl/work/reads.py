"""Brings results to the host.

OpenGL's plain reads block until the device is done, and cannot be interrupted. So those that end a
batch are deferred until it is waited for, or the next one starts; then they go straight into their
blocks. On hardware most reads are staged instead, so that frames overlap and threads share the copying.
"""

from collections.abc import Sequence
from time import perf_counter
from typing import TypeAlias

import moderngl

from isoshade.backend import Copier, ReadBuffer, ReadImage
from isoshade_gl.device.state import ContextState
from isoshade_gl.raw import enums as GL
from isoshade_gl.work.staging import StagingBuffers

Read: TypeAlias = ReadBuffer | ReadImage

DIRECT_BYTES = 16 << 20  # a smaller read, awaited alone, is as fast unstaged
_THREADED_BYTES = 1 << 20  # a smaller read is not worth handing to threads
_QUICK_SECONDS = 0.02
_SLICE_NANOSECONDS = 50_000_000  # Python handles Ctrl-C between slices of a wait


class PendingReads:
    """What is left to do for one batch."""

    __slots__ = ("deferred", "fence", "staged")

    def __init__(self) -> None:
        self.fence = 0
        self.staged: list[tuple[Read, moderngl.Buffer]] = []
        self.deferred: list[Read] = []


class Reader:
    def __init__(self, state: ContextState, pool: StagingBuffers, copier: Copier) -> None:
        self._state, self._gl, self._mgl = state, state.gl, state.mgl
        self._pool, self._copier = pool, copier
        # True on hardware if the last wait was short, and no shader has been made since. The next read
        # then blocks in OpenGL, where Ctrl-C cannot interrupt it, as a fence would slow a quick frame.
        self.waits_are_short = False
        self.deferring: PendingReads | None = None  # the batch whose reads are deferred
        self.unfinished: list[PendingReads] = []

    def read(self, read: Read, pending: PendingReads) -> None:
        """Starts a read that later commands must not affect."""
        if not self._stage(read, pending):
            self._read_now(read)

    def end_batch(self, reads: Sequence[Read], pending: PendingReads, awaited: bool) -> bool:
        """Takes the reads that end a batch. Returns whether `finish` must follow."""
        direct = awaited and len(reads) == 1 and reads[0].size < DIRECT_BYTES
        if direct and self.waits_are_short and not pending.staged and not self.unfinished:
            started = perf_counter()
            self._read_now(reads[0])
            self.waits_are_short = perf_counter() - started < _QUICK_SECONDS
            return False
        for read in reads:
            if direct or not self._stage(read, pending):
                pending.deferred.append(read)
                self.deferring = pending
        if not (self.waits_are_short and reads) or pending.deferred:
            pending.fence = self._gl.FenceSync(GL.SYNC_GPU_COMMANDS_COMPLETE, 0)
        self.unfinished.append(pending)
        if not awaited:
            self._gl.Flush()
        return True

    def run_deferred(self) -> None:
        """Does the reads that were deferred."""
        if self.deferring:
            for read in self.deferring.deferred:
                self._read_now(read)
            self._gl.check("while reading results")
            self.deferring = None

    def finish(self, pending: PendingReads) -> None:
        """Waits for a batch and completes its reads. If it is interrupted, it can be called again."""
        started = perf_counter()
        wait, flush = self._gl.ClientWaitSync, GL.SYNC_FLUSH_COMMANDS_BIT
        while pending.fence and wait(pending.fence, flush, _SLICE_NANOSECONDS) == GL.TIMEOUT_EXPIRED:
            pass
        if pending is self.deferring:
            if self._state.queued_writes:  # only the latest batch defers, so its fence covers every pass
                self._state.queued_writes.all_finished()
            self.run_deferred()
        else:
            self._gl.check("while waiting for the device")
        moves = []
        for read, buffer in pending.staged:  # mapping a buffer waits for it
            size = read.size
            if size < _THREADED_BYTES:
                buffer.read_into(read.into.data, size)  # raises if it cannot map the buffer
            else:
                moves.append((read.into.address, self._pool.map(buffer, size, GL.MAP_READ_BIT), size))
        if moves:
            self._copier.copy(moves)
        self.waits_are_short = self._pool.useful and perf_counter() - started < _QUICK_SECONDS
        self.discard(pending)

    def discard(self, pending: PendingReads) -> None:
        """Frees what a batch holds."""
        if pending is self.deferring:
            self.deferring = None
        while pending.staged:
            self._pool.give_back(pending.staged.pop()[1])
        fence, pending.fence = pending.fence, 0
        if pending in self.unfinished:
            self.unfinished.remove(pending)
        if fence:
            self._gl.DeleteSync(fence)

    def close(self) -> None:
        while self.unfinished:
            self.discard(self.unfinished[0])

    def _stage(self, read: Read, pending: PendingReads) -> bool:
        """False if there is no buffer for it."""
        size = read.size
        buffer = self._pool.take(size)
        if buffer is None:
            return False
        pending.staged.append((read, buffer))
        if isinstance(read, ReadBuffer):
            self._mgl.copy_buffer(buffer, read.source.buffer, size, read_offset=read.source.offset)
        else:
            read.image.read_into(buffer, 0, read.level, read.layers, read.region)
        return True

    def _read_now(self, read: Read) -> None:
        if isinstance(read, ReadImage):
            read.image.read(read.level, read.layers, read.into.address, read.region)
            return
        buffer, offset, size = read.source
        buffer.read_into(read.into.data, size, offset=offset)  # twice as fast as glGetBufferSubData
