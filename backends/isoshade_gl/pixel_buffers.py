"""A pool of buffers that reads pass through on their way to the host."""

import ctypes
from typing import NamedTuple

import moderngl

from isoshade.backend import HostBlock
from isoshade_gl.raw import enums as GL
from isoshade_gl.state import State

POOL_BYTES = 128 << 20
_STORAGE_VERSION = 440
_MAPPED_FOR_GOOD = GL.MAP_READ_BIT | GL.MAP_PERSISTENT_BIT | GL.MAP_COHERENT_BIT


class PixelBuffer(NamedTuple):
    buffer: moderngl.Buffer
    address: int | None  # where it stays mapped; mapping anew for each read waits for later frames too

    def copy_to(self, block: HostBlock, size: int) -> None:
        if self.address:
            ctypes.memmove(block.address, self.address, size)
        else:
            self.buffer.read_into(block.data, size)  # raises if it cannot map the buffer


class PixelBuffers:
    def __init__(self, state: State) -> None:
        self._gl, self._mgl = state.gl, state.mgl
        self._idle: dict[int, list[PixelBuffer]] = {}  # by size
        self._bytes = 0  # idle or not

    def take(self, size: int) -> PixelBuffer | None:
        """None if too many are in use."""
        size = max(1 << (size - 1).bit_length(), 4096)
        if idle := self._idle.get(size):
            return idle.pop()
        if self._bytes + size > POOL_BYTES:
            self.free_idle()
        if self._bytes + size > POOL_BYTES:
            return None
        buffer = self._mgl.buffer(reserve=size, dynamic=True)
        try:
            address = self._map(buffer) if self._mgl.version_code >= _STORAGE_VERSION else None
            self._gl.check("while making a pixel buffer")
        except BaseException:
            buffer.release()
            raise
        self._bytes += size
        return PixelBuffer(buffer, address)

    def give_back(self, taken: PixelBuffer) -> None:
        self._idle.setdefault(taken.buffer.size, []).append(taken)

    def free_idle(self) -> None:
        while self._idle:
            size, idle = self._idle.popitem()
            self._bytes -= size * len(idle)
            for buffer, _ in idle:
                buffer.release()

    def _map(self, buffer: moderngl.Buffer) -> int:
        gl = self._gl
        gl.BindBuffer(GL.PIXEL_PACK_BUFFER, buffer.glo)
        try:
            gl.BufferStorage(GL.PIXEL_PACK_BUFFER, buffer.size, 0, _MAPPED_FOR_GOOD | GL.CLIENT_STORAGE_BIT)
            return gl.MapBufferRange(GL.PIXEL_PACK_BUFFER, 0, buffer.size, _MAPPED_FOR_GOOD)
        finally:
            gl.BindBuffer(GL.PIXEL_PACK_BUFFER, 0)
