"""Uniform records: a batch's are uploaded at once, to a part of a ring that no earlier draw reads."""

from collections.abc import Callable, Sequence
from ctypes import c_char
from typing import TypeAlias

import moderngl

from isoshade.backend import Command, Dispatch, RenderPass
from isoshade.errors import Error
from isoshade_gl.device.state import ContextState
from isoshade_gl.raw import enums as GL

RING_BYTES = 1 << 20
# On NVIDIA a write through OpenGL delays a batch by 5 microseconds, and each record in mapped memory by 1.
MAPPED_BYTES = 1 << 10

Bind: TypeAlias = Callable[[int, int, int], None]  # a binding point, an offset and a size

_PERSISTENT = GL.MAP_WRITE_BIT | GL.MAP_PERSISTENT_BIT | GL.MAP_COHERENT_BIT


class _Slots(dict[int, tuple[int, int, bytes]]):
    """By a record's size: how much to bind, the step to the next record, and the padding between."""

    def __init__(self, alignment: int) -> None:
        self._alignment = alignment

    def __missing__(self, size: int) -> tuple[int, int, bytes]:
        bound = size + -size % 16  # a block's size is rounded up to a vec4's
        stride = bound + -bound % self._alignment
        slot = self[size] = bound, stride, bytes(stride - size)
        return slot


class _Ring:
    """When it is full it takes a new buffer. OpenGL keeps the old one for the draws that read it."""

    def __init__(self, state: ContextState, mapped: bool) -> None:
        self._gl, self._mgl, self._mapped = state.gl, state.mgl, mapped
        self._buffer: moderngl.Buffer | None = None
        self._end = self._size = 0

    def add(self, data: bytearray) -> tuple[Bind, int]:
        start = self._end
        if (end := start + len(data)) > self._size:
            self._renew(max(len(data), RING_BYTES))
            start, end = 0, len(data)
        self._end = end
        if self._mapped:
            self._memory[start:end] = data
        else:
            self._write(data, start)
        return self._bind, start

    def close(self) -> None:
        self._end = self._size = 0
        if self._buffer:
            self._buffer.release()

    def _renew(self, size: int) -> None:
        gl = self._gl
        if self._buffer and not self._mapped:
            self._end = self._size = 0
            self._buffer.orphan(size)
        else:
            self.close()
            self._buffer = self._mgl.buffer(reserve=size, dynamic=True)
        self._write, self._bind = self._buffer.write, self._buffer.bind_to_uniform_block
        if self._mapped:
            gl.BindBuffer(GL.UNIFORM_BUFFER, self._buffer.glo)
            gl.BufferStorage(GL.UNIFORM_BUFFER, size, None, _PERSISTENT)
            address = gl.MapBufferRange(GL.UNIFORM_BUFFER, 0, size, _PERSISTENT)
            if not address:
                gl.check("while making room for uniforms")
                raise Error("OpenGL cannot map a buffer for uniforms")
            self._memory = memoryview((c_char * size).from_address(address)).cast("B")
        self._size = size


class Uniforms:
    def __init__(self, state: ContextState) -> None:
        self.slots = _Slots(state.gl.integer(GL.UNIFORM_BUFFER_OFFSET_ALIGNMENT))
        self._many = _Ring(state, mapped=False)
        self._few = _Ring(state, mapped=True) if state.mgl.version_code >= 440 else self._many
        self.bind: Bind

    def upload(self, commands: Sequence[Command]) -> int:
        """Lays every record out in order, a stride apart, for `bind`. Returns the offset of the first."""
        data, slots = bytearray(), self.slots
        for command in commands:
            if type(command) is RenderPass:
                for record in command.uniforms:
                    data += record + slots[len(record)][2]
            elif type(command) is Dispatch:
                data += command.uniforms + slots[len(command.uniforms)][2]
        if not data:
            return 0
        self.bind, start = (self._few if len(data) <= MAPPED_BYTES else self._many).add(data)
        return start

    def close(self) -> None:
        self._many.close()
        self._few.close()
