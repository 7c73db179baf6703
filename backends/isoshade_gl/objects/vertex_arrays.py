"""A bounded cache of vertex arrays: one for each layout of attributes and set of buffers."""

from collections import OrderedDict
from collections.abc import Callable
from typing import TypeAlias

import moderngl

from isoshade.backend import Attribute, BufferRange
from isoshade.ir import FLOAT, INT, scalar_of, size_of
from isoshade_gl.device.state import ContextState
from isoshade_gl.raw import enums as GL
from isoshade_gl.raw.functions import generate

CAPACITY = 4096

Key: TypeAlias = tuple[tuple[Attribute, ...], tuple[BufferRange, ...], moderngl.Buffer | None]  # and indices


class VertexArrays:
    def __init__(self, state: ContextState, before_deleting: Callable[[], None]) -> None:
        self._state, self._before_deleting = state, before_deleting
        self._arrays: OrderedDict[Key, int] = OrderedDict()
        self._keys: dict[object, set[Key]] = {}  # by the buffers in them

    def find(self, key: Key) -> int:
        return self._arrays.get(key) or self._create(key)

    def forget(self, buffer: object) -> None:
        """Deletes a buffer's arrays, which would otherwise keep it alive."""
        for key in list(self._keys.get(buffer, ())):
            self._delete(key)
        self._keys.pop(buffer, None)

    def close(self) -> None:
        for key in list(self._arrays):
            self._delete(key)

    def _create(self, key: Key) -> int:
        if len(self._arrays) >= CAPACITY:
            self._delete(next(iter(self._arrays)))
        gl, (attributes, ranges, indices) = self._state.gl, key
        array = generate(gl.GenVertexArrays)
        self._state.fetch_from(array)
        if indices:
            gl.BindBuffer(GL.ELEMENT_ARRAY_BUFFER, indices.glo)
        for location, ((type, stride, per_instance), part) in enumerate(zip(attributes, ranges, strict=True)):
            gl.BindBuffer(GL.ARRAY_BUFFER, part.buffer.glo)
            if scalar_of(type) is FLOAT:
                gl.VertexAttribPointer(location, size_of(type), GL.FLOAT, False, stride, part.offset)
            else:
                component = GL.INT if scalar_of(type) is INT else GL.UNSIGNED_INT
                gl.VertexAttribIPointer(location, size_of(type), component, stride, part.offset)
            gl.VertexAttribDivisor(location, per_instance)
            gl.EnableVertexAttribArray(location)
        for buffer in _buffers(key):  # first, so that Ctrl-C cannot leave an array that `forget` misses
            self._keys.setdefault(buffer, set()).add(key)
        self._arrays[key] = array
        return array

    def _delete(self, key: Key) -> None:
        self._before_deleting()
        if array := self._arrays.pop(key, None):
            self._state.delete_vertex_array(array)
        for buffer in _buffers(key):
            self._keys.get(buffer, set()).discard(key)


def _buffers(key: Key) -> list[object]:
    _, ranges, indices = key
    return [indices, *(part.buffer for part in ranges)]
