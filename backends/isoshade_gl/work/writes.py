"""Takes data to the device. Large writes are staged, as a driver copies on one thread, and slowly."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import moderngl

from isoshade.backend import Bytes, Copier, WriteBuffer, WriteImage
from isoshade_gl.device.state import ContextState
from isoshade_gl.raw import enums as GL
from isoshade_gl.work.staging import StagingBuffers

STAGED_BUFFER_BYTES = 4 << 20
STAGED_IMAGE_BYTES = 256 << 10


class Writer:
    def __init__(self, state: ContextState, pool: StagingBuffers, copier: Copier) -> None:
        self._mgl = state.mgl
        self._pool, self._copier = pool, copier

    def write_buffer(self, command: WriteBuffer) -> None:
        size = len(command.data)
        if size >= STAGED_BUFFER_BYTES and (staging := self._pool.take(size)):
            with self._filled(staging, command.data):
                self._mgl.copy_buffer(command.buffer, staging, size, write_offset=command.offset)
        else:
            command.buffer.write(command.data, offset=command.offset)

    def write_image(self, command: WriteImage) -> None:
        size = len(command.data)
        if size >= STAGED_IMAGE_BYTES and (staging := self._pool.take(size)):
            with self._filled(staging, command.data):
                command.image.write_from(staging, 0, command.level, command.origin, command.extent)
        else:
            command.image.write(command.level, command.origin, command.extent, _address_of(command.data))

    @contextmanager
    def _filled(self, staging: moderngl.Buffer, data: Bytes) -> Iterator[None]:
        """It goes back to the pool at once: OpenGL orders its next use after this one."""
        try:
            address = self._pool.map(staging, len(data), GL.MAP_WRITE_BIT | GL.MAP_INVALIDATE_RANGE_BIT)
            self._copier.copy([(address, _address_of(data), len(data))])
            self._pool.unmap(staging)
            yield
        finally:
            self._pool.give_back(staging)


def _address_of(data: Bytes) -> int:
    if isinstance(data, bytes):
        return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0
    return data.ctypes.data
