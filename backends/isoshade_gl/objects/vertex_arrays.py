"""A bounded cache of vertex arrays: one for each pipeline and set of buffers."""

from collections import OrderedDict
from typing import TypeAlias

import moderngl

from isoshade.backend import BufferRange
from isoshade.ir import FLOAT, INT, UINT, scalar_of, size_of
from isoshade_gl.objects.programs import Pipeline

CAPACITY = 4096

Key: TypeAlias = tuple[Pipeline, tuple[BufferRange, ...], moderngl.Buffer | None]  # the last holds indices

# moderngl's names for the class of an attribute, and for its components.
_COMPONENTS = {FLOAT: ("f", "f4"), INT: ("i", "i4"), UINT: ("i", "u4")}


class VertexArrays:
    def __init__(self, mgl: moderngl.Context) -> None:
        self._mgl = mgl
        self._arrays: OrderedDict[Key, moderngl.VertexArray] = OrderedDict()
        self._keys: dict[object, set[Key]] = {}  # by the pipelines and buffers in them
        self.get = self._arrays.get

    def create(self, key: Key) -> moderngl.VertexArray:
        if len(self._arrays) >= CAPACITY:
            self._delete(next(iter(self._arrays)))
        pipeline, ranges, indices = key
        array = self._mgl.vertex_array(pipeline.linked, [], indices)
        for location, (attribute, part) in enumerate(zip(pipeline.attributes, ranges, strict=True)):
            kind, component = _COMPONENTS[scalar_of(attribute.type)]
            array.bind(
                location,
                kind,
                part.buffer,
                f"{size_of(attribute.type)}{component}",
                offset=part.offset,
                stride=attribute.stride,
                divisor=attribute.per_instance,
            )
        for owner in _owners(key):  # first, so that Ctrl-C cannot leave an array that `forget` misses
            self._keys.setdefault(owner, set()).add(key)
        self._arrays[key] = array
        return array

    def forget(self, owner: object) -> None:
        """Deletes the arrays of a pipeline or a buffer, which would otherwise keep it alive."""
        for key in list(self._keys.get(owner, ())):
            self._delete(key)
        self._keys.pop(owner, None)

    def _delete(self, key: Key) -> None:
        if array := self._arrays.pop(key, None):
            array.release()
        for owner in _owners(key):
            self._keys.get(owner, set()).discard(key)


def _owners(key: Key) -> list[object]:
    pipeline, ranges, indices = key
    return [pipeline, indices, *(part.buffer for part in ranges)]
