"""Brings results to the host.

OpenGL's plain reads block until the device is done, and cannot be interrupted. So those that end a
batch are put off until it is waited for, or the next one starts; then they go straight into their
blocks. Small reads on hardware go through pixel buffers instead, so that frames can overlap.
"""

from collections.abc import Sequence
from time import perf_counter
from typing import TypeAlias

import moderngl

from isoshade.backend import ReadBuffer, ReadImage
from isoshade_gl.device.state import State
from isoshade_gl.raw import enums as GL
from isoshade_gl.work.pixel_buffers import PixelBuffers

Read: TypeAlias = ReadBuffer | ReadImage

STAGED_BYTES = 4 << 20  # above this, the extra copy costs more than overlapping gains
_QUICK_SECONDS = 0.02
_SLICE_NANOSECONDS = 50_000_000  # Python handles Ctrl-C between slices of a wait


class Pending:
    """What is left to do for one batch."""

    __slots__ = ("awaited", "fence", "put_off", "staged")

    def __init__(self, awaited: bool) -> None:
        self.awaited = awaited  # at once
        self.fence = 0
        self.staged: list[tuple[Read, moderngl.Buffer]] = []
        self.put_off: list[Read] = []


class Reader:
    def __init__(self, state: State, hardware: bool) -> None:
        self._gl, self._mgl = state.gl, state.mgl
        self.hardware = hardware
        self.quick = False  # whether the last batch awaited at once was, and no shader is new since
        self.behind: Pending | None = None  # the batch whose reads were put off
        self._unfinished: set[Pending] = set()
        self._pool = PixelBuffers(state)

    def read(self, read: Read, pending: Pending) -> None:
        """Starts a read that later commands must not affect."""
        buffer = self._pool.take(_size(read)) if self._worth_staging(read) else None
        if buffer is None:
            self._read_now(read)
            return
        pending.staged.append((read, buffer))
        if isinstance(read, ReadBuffer):
            source, offset, size = read.source
            self._mgl.copy_buffer(buffer, source, size, read_offset=offset)
            return
        self._gl.BindBuffer(GL.PIXEL_PACK_BUFFER, buffer.glo)
        try:
            read.image.read(read.level, read.size, 0)
        finally:
            self._gl.BindBuffer(GL.PIXEL_PACK_BUFFER, 0)

    def end_batch(self, reads: Sequence[Read], pending: Pending) -> bool:
        """Takes the reads that end a batch. Returns whether `finish` must follow."""
        if pending.awaited and self.quick and reads and not pending.staged and not self._unfinished:
            # A fence would add a round trip to the device, which is much of a quick frame's time.
            started = perf_counter()
            for read in reads:
                self._read_now(read)
            self.quick = perf_counter() - started < _QUICK_SECONDS
            return False
        for read in reads:
            if not pending.awaited and self._worth_staging(read):
                self.read(read, pending)
            else:
                pending.put_off.append(read)
                self.behind = pending
        pending.fence = self._gl.FenceSync(GL.SYNC_GPU_COMMANDS_COMPLETE, 0)
        self._unfinished.add(pending)
        if not pending.awaited:
            self._gl.Flush()
        return True

    def catch_up(self) -> None:
        """Does the reads that were put off."""
        if self.behind:
            for read in self.behind.put_off:
                self._read_now(read)
            self._gl.check("while reading results")
            self.behind = None

    def finish(self, pending: Pending) -> None:
        """Waits for a batch and completes its reads. If it is interrupted, it can be called again."""
        if pending.fence:
            started = perf_counter()
            wait, flush = self._gl.ClientWaitSync, GL.SYNC_FLUSH_COMMANDS_BIT
            while wait(pending.fence, flush, _SLICE_NANOSECONDS) == GL.TIMEOUT_EXPIRED:
                pass
            if pending.awaited:
                self.quick = self.hardware and perf_counter() - started < _QUICK_SECONDS
        if pending is self.behind:
            self.catch_up()
        else:
            self._gl.check("while waiting for the device")
        for read, buffer in pending.staged:
            buffer.read_into(read.into.data, _size(read))  # raises if it cannot map the buffer
        self.discard(pending)

    def discard(self, pending: Pending) -> None:
        """Frees what a batch holds."""
        if pending is self.behind:
            self.behind = None
        while pending.staged:
            self._pool.give_back(pending.staged.pop()[1])
        fence, pending.fence = pending.fence, 0
        self._unfinished.discard(pending)
        if fence:
            self._gl.DeleteSync(fence)

    def close(self) -> None:
        for pending in list(self._unfinished):
            self.discard(pending)
        self._pool.free_idle()

    def _worth_staging(self, read: Read) -> bool:
        """A software driver fills a pixel buffer at once, on this thread."""
        return self.hardware and _size(read) <= STAGED_BYTES

    def _read_now(self, read: Read) -> None:
        if isinstance(read, ReadImage):
            read.image.read(read.level, read.size, read.into.address)
            return
        buffer, offset, size = read.source
        buffer.read_into(read.into.data, size, offset=offset)  # twice as fast as glGetBufferSubData


def _size(read: Read) -> int:
    return read.size if isinstance(read, ReadImage) else read.source.size
