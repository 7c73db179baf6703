"""A pool of buffers that data passes through between the host and a hardware device."""

from ctypes import c_int

import moderngl

from isoshade.errors import Error
from isoshade_gl.device.state import ContextState
from isoshade_gl.raw import enums as GL

POOL_BYTES = 256 << 20


class StagingBuffers:
    def __init__(self, state: ContextState, hardware: bool) -> None:
        self._gl, self._mgl = state.gl, state.mgl
        self.useful = hardware  # a software driver would only copy twice, on this thread
        self._idle: dict[int, list[moderngl.Buffer]] = {}  # by size
        self._mapped: set[moderngl.Buffer] = set()
        self._bytes = 0  # idle or not

    def take(self, size: int) -> moderngl.Buffer | None:
        """None if the pool is full, or the driver is a software one."""
        size = max(1 << (size - 1).bit_length(), 4096)
        if idle := self._idle.get(size):
            return idle.pop()
        if not self.useful or size > POOL_BYTES:
            return None
        if self._bytes + size > POOL_BYTES:
            self._free_idle()
        if self._bytes + size > POOL_BYTES:
            return None
        buffer = self._mgl.buffer(reserve=size)
        try:
            self._gl.BindBuffer(GL.COPY_READ_BUFFER, buffer.glo)
            self._gl.BufferData(GL.COPY_READ_BUFFER, size, None, GL.STREAM_READ)  # in cached host memory
            self._gl.check("while making a staging buffer")
        except BaseException:
            buffer.release()
            raise
        self._bytes += size
        return buffer

    def map(self, buffer: moderngl.Buffer, size: int, access: int) -> int:
        """The address of its first bytes, until it is unmapped or given back."""
        self.unmap(buffer)
        self._mapped.add(buffer)
        self._gl.BindBuffer(GL.COPY_READ_BUFFER, buffer.glo)
        if address := self._gl.MapBufferRange(GL.COPY_READ_BUFFER, 0, size, access):
            return address
        self._gl.check("while mapping a staging buffer")
        raise Error("OpenGL cannot map a staging buffer")

    def unmap(self, buffer: moderngl.Buffer) -> None:
        if buffer in self._mapped:
            gl, mapped = self._gl, (c_int * 1)()
            gl.BindBuffer(GL.COPY_READ_BUFFER, buffer.glo)
            # Ctrl-C may have come before the buffer was mapped.
            gl.GetBufferParameteriv(GL.COPY_READ_BUFFER, GL.BUFFER_MAPPED, mapped)
            if mapped[0]:
                gl.UnmapBuffer(GL.COPY_READ_BUFFER)
            self._mapped.remove(buffer)

    def give_back(self, buffer: moderngl.Buffer) -> None:
        if self._mapped:
            self.unmap(buffer)
        self._idle.setdefault(buffer.size, []).append(buffer)

    def close(self) -> None:
        self._free_idle()

    def _free_idle(self) -> None:
        while self._idle:
            size, idle = self._idle.popitem()
            self._bytes -= size * len(idle)
            for buffer in idle:
                buffer.release()
