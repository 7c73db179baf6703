"""The context's one vertex array, which each draw points at its own buffers.

An array for each mesh would take fewer calls. But on NVIDIA's driver, an array that is bound again after
one of its buffers was written to now and then fetches the buffer's earlier contents.
"""

from collections.abc import Sequence
from ctypes import c_void_p
from typing import NamedTuple

from isoshade.backend import Attribute, BufferRange
from isoshade.ir import FLOAT, INT, UINT, scalar_of, size_of
from isoshade_gl.raw import enums as GL
from isoshade_gl.raw.functions import Functions, generate, names

_TYPES = {FLOAT: GL.FLOAT, INT: GL.INT, UINT: GL.UNSIGNED_INT}


class VertexInputs(NamedTuple):
    """Buffers go by their names."""

    indices: int = 0  # 0 if there are none
    pointers: tuple[tuple[int, int, int, int, int], ...] = ()  # each a buffer, size, type, stride and offset
    per_instance: tuple[bool, ...] = ()

    @classmethod
    def of(
        cls, attributes: Sequence[Attribute], ranges: Sequence[BufferRange], indices: BufferRange | None
    ) -> "VertexInputs":
        pointers = [
            (part.buffer.glo, size_of(type), _TYPES[scalar_of(type)], stride, part.offset)
            for (type, stride, _), part in zip(attributes, ranges, strict=True)
        ]
        per_instance = [each.per_instance for each in attributes]
        return cls(indices.buffer.glo if indices else 0, tuple(pointers), tuple(per_instance))


class VertexArray:
    def __init__(self, gl: Functions) -> None:
        self.inputs: VertexInputs | None = None  # None if they are not known
        self._gl = gl
        self._most_enabled = 0
        self._name = generate(gl.GenVertexArrays)
        gl.BindVertexArray(self._name)

    def fetch(self, inputs: VertexInputs) -> None:
        gl, before, self.inputs = self._gl, self.inputs, None
        if before is None or inputs.per_instance != before.per_instance:
            self._enable(inputs.per_instance)
        if before is None or inputs.indices != before.indices:
            gl.BindBuffer(GL.ELEMENT_ARRAY_BUFFER, inputs.indices)
        for location, (buffer, size, type, stride, offset) in enumerate(inputs.pointers):
            gl.BindBuffer(GL.ARRAY_BUFFER, buffer)
            if type == GL.FLOAT:
                gl.VertexAttribPointer(location, size, type, False, stride, c_void_p(offset))
            else:
                gl.VertexAttribIPointer(location, size, type, stride, c_void_p(offset))
        self.inputs = inputs

    def forget(self) -> None:
        """Deleting a buffer takes it out of the array, and its name is then used again."""
        self.inputs = None

    def close(self) -> None:
        self._gl.DeleteVertexArrays(1, names(self._name))

    def _enable(self, per_instance: Sequence[bool]) -> None:
        gl, self._most_enabled = self._gl, max(self._most_enabled, len(per_instance))
        for location, divisor in enumerate(per_instance):
            gl.VertexAttribDivisor(location, divisor)
            gl.EnableVertexAttribArray(location)
        for location in range(len(per_instance), self._most_enabled):
            gl.DisableVertexAttribArray(location)
        self._most_enabled = len(per_instance)
