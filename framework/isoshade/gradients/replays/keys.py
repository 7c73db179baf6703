"""Two calls with equal keys give the same commands, whatever the arguments and the resources hold."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from isoshade.api.core.buffers import BufferCore, BufferField
from isoshade.api.core.targets import ViewCore
from isoshade.api.core.textures import TextureCore
from isoshade.api.geometry import Geometry
from isoshade.api.inputs.each import Each
from isoshade.api.resource import Resource
from isoshade.gradients.arguments import Argument

_MOST_ARRAY_BYTES = 64 << 10
_ONLY_ENCODE = {"View.draw", "Kernel.run", "Target.clear", "Texture.write", "Texture.build_mipmaps"}


class NoKey(Exception):
    """The call cannot be replayed, so it must be made each time."""


class Keys:
    """Each method gives a key, and a copy of the value that later changes to the original do not affect."""

    def __init__(self, arguments: Iterable[Argument]) -> None:
        self._numbers = {id(each): number for number, each in enumerate(arguments)}

    def of_call(
        self, name: str, arguments: tuple[Any, ...], keywords: Mapping[str, Any]
    ) -> tuple[object, list[Any]]:
        """The copies of the keywords follow those of the arguments."""
        # The host follows the values in a buffer of integers, so it must see each write to one.
        if name not in _ONLY_ENCODE and (name != "Buffer.write" or arguments[0].dtype.kind != "f"):
            raise NoKey
        keys, copies = self.of_items((*arguments, *keywords.values()))
        return (name, *keywords, keys), copies

    def of_items(self, items: Iterable[Any]) -> tuple[list[object], list[Any]]:
        keys, copies = [], []
        for item in items:
            kind = type(item)
            if isinstance(item, Resource):
                key = _key_of_core(item.core)
            elif kind is Argument and id(item) in self._numbers:
                key = self._numbers[id(item)]
            elif kind is float:
                key = item.hex()  # which tells -0.0 from 0.0
            elif kind is int or kind is bool or item is None:
                key = kind, item
            else:
                key, item = self._of_other(item)
            keys.append(key)
            copies.append(item)
        return keys, copies

    def _of_other(self, value: Any) -> tuple[object, Any]:
        kind = type(value)
        if kind is BufferField:
            return (value.buffer.token, value.name), value
        if (kind is np.ndarray or isinstance(value, np.number)) and not value.dtype.hasobject:
            if value.nbytes > _MOST_ARRAY_BYTES:
                raise NoKey
            return (kind, value.dtype, value.shape, value.tobytes()), value.copy()
        if kind not in _CONTAINERS:
            raise NoKey
        items_of, rebuilt = _CONTAINERS[kind]
        keys, copies = self.of_items(items_of(value))
        return (kind, keys), rebuilt(copies)


def _key_of_core(core: Any) -> object:
    """A token stands for all that the plans of a resource depend on."""
    if type(core) is BufferCore:
        return core.token
    if isinstance(core, ViewCore):
        target = core.target
        if target.watcher is not None:
            raise NoKey
        key, images = (core.token, target.token), target.images
    else:
        key, images = core.token, [core.image] if isinstance(core, TextureCore) and not core.released else []
    for image in images:
        if image.has_copies:  # a replay would not tell the host that those are out of date
            raise NoKey
    return key


_GEOMETRY = [each.name for each in fields(Geometry)]
_CONTAINERS: dict[type, tuple[Callable[[Any], Iterable[Any]], Callable[[list[Any]], Any]]] = {
    tuple: (iter, tuple),
    list: (iter, list),
    Each: (lambda each: (each.values,), lambda items: Each(*items)),
    Geometry: (
        lambda geometry: [getattr(geometry, name) for name in _GEOMETRY],
        lambda items: Geometry(**dict(zip(_GEOMETRY, items, strict=True))),
    ),
}
