"""A pool of buffers that reads pass through on their way to the host.

They are mapped anew for each read: on NVIDIA, copying out of a persistent mapping is slower.
"""

import moderngl

from isoshade_gl.device.state import State

POOL_BYTES = 128 << 20


class PixelBuffers:
    def __init__(self, state: State) -> None:
        self._gl, self._mgl = state.gl, state.mgl
        self._idle: dict[int, list[moderngl.Buffer]] = {}  # by size
        self._bytes = 0  # idle or not

    def take(self, size: int) -> moderngl.Buffer | None:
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
            self._gl.check("while making a pixel buffer")
        except BaseException:
            buffer.release()
            raise
        self._bytes += size
        return buffer

    def give_back(self, buffer: moderngl.Buffer) -> None:
        self._idle.setdefault(buffer.size, []).append(buffer)

    def free_idle(self) -> None:
        while self._idle:
            size, idle = self._idle.popitem()
            self._bytes -= size * len(idle)
            for buffer in idle:
                buffer.release()
