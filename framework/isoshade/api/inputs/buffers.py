"""The inputs that take a buffer or an array: attributes, storage, indices, and large uniforms."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any

import numpy as np

from isoshade import ir
from isoshade.api.core.buffers import BufferCore, BufferField, has_either_sign
from isoshade.api.data.arrays import Array, as_array, cast, conform, dtype_of, words_of
from isoshade.api.inputs.elements import (
    ElementLayout,
    array_layout,
    array_words,
    buffer_layout,
    field_layout,
    layout_of,
    own_words,
)
from isoshade.api.inputs.packing import checked_array
from isoshade.api.resource import Resource
from isoshade.backend import BufferRange, Bytes
from isoshade.compiler import Source, scalars_in, words_in
from isoshade.errors import Error
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.feeds import Feed, Supply
from isoshade.runtime.queue import Queue

MAX_STRIDE = 2048


@dataclass(slots=True, eq=False)
class Elements:
    """A checked buffer or array."""

    layout: ElementLayout
    length: int
    supply: Supply
    buffer: BufferCore | None  # None for an array


class BufferSlot:
    """An input whose elements have `type`. Each dtype is checked against that once, for every length."""

    _is_attribute = False

    def __init__(self, queue: Queue, name: str, type: ir.Type, what: str = "") -> None:
        self.name = name
        self.type = type
        self.what = what or f"`{name}`"
        self.words = dtype_of(type).base
        self._queue = queue
        self._longest_row = words_in(type)
        self._buffer_layouts: dict[object, ElementLayout] = {}
        self._array_layouts: dict[object, tuple[ElementLayout, Feed, int]] = {}

    def as_array(self, value: object) -> Array:
        """Converts a value that is neither a resource nor a plain ndarray."""
        kind = type(value)
        if hasattr(kind, "__array__") or hasattr(kind, "__dlpack__"):
            return as_array(value, self.what)
        if isinstance(value, list | tuple) or self.words.names:
            return conform(value, self.type, self.what)
        return as_array(value, self.what)

    def check(self, value: Array | Resource | BufferField) -> Elements:
        if isinstance(value, np.ndarray):
            return self._check_array(value)
        if isinstance(value, BufferField):
            return self._check_field(value)
        buffer = value.core
        if not isinstance(buffer, BufferCore):
            raise Error(f"{self.what} must be a buffer or an array, not {value!r}")
        buffer.check_argument(self._queue, self.what)
        shape, words = buffer.shape, buffer.words
        key = buffer.dtype, words, self._row(shape)
        layout = self._buffer_layouts.get(key)
        if layout is None:
            dtype = words if has_either_sign(buffer.dtype) else buffer.dtype
            layout = buffer_layout(dtype, shape, self._given_type(shape), self.what, self._is_attribute)
            self._buffer_layouts[key] = layout
        length = self._length(layout, shape)
        if not length:
            return Elements(layout, 0, partial(_zeros, layout.stride), buffer)
        if (
            words is not self.words
            and not buffer.shader_wrote
            and words.kind + self.words.kind in ("iu", "ui")
        ):
            cast(np.array(buffer.bounds()), self.words, self.what)  # refuses what the other sign would change
        return Elements(layout, length, buffer.range, buffer)

    def _check_field(self, field: BufferField) -> Elements:
        raise Error(f"{self.what} must be a whole buffer; one field of a buffer can only be an attribute")

    def _check_array(self, array: Array) -> Elements:
        shape = array.shape
        key = array.dtype, self._row(shape)
        layout, feed, item_bytes = self._array_layouts.get(key) or self._add_array_layout(key, array)
        self._check_size(array.size * item_bytes)
        length = self._length(layout, shape)
        return Elements(layout, length, feed if length else partial(_zeros, layout.stride), None)

    def _check_size(self, size: int) -> None:
        """Comes before any conversion, as a huge array may be a view that takes no memory."""
        if size > self._queue.abilities.limits.buffer_bytes:
            self._queue.abilities.within("buffer_bytes", size, f"the size of {self.what} in bytes")

    def _add_array_layout(self, key: object, array: Array) -> tuple[ElementLayout, Feed, int]:
        item_bytes = self.words.itemsize if array.dtype.names else 4
        self._check_size(array.size * item_bytes)
        type, name, what, attribute = self._given_type(array.shape), self.name, self.what, self._is_attribute
        layout = array_layout(array, type, what, attribute)
        as_it_is = array.dtype == self.words and ir.BOOL not in scalars_in(type)

        def feed(encoder: Encoder, inputs: Mapping[str, Any]) -> BufferRange:
            given = inputs[name]
            return encoder.upload(own_words(given) if as_it_is else array_words(given, type, what, attribute))

        self._array_layouts[key] = layout, feed, item_bytes
        return layout, feed, item_bytes

    def _row(self, shape: tuple[int, ...]) -> int:
        """The last axis, where it could decide the layout."""
        return shape[-1] if len(shape) > 1 and shape[-1] <= self._longest_row else -1

    def _given_type(self, shape: tuple[int, ...]) -> ir.Type:
        return self.type

    def _length(self, layout: ElementLayout, shape: tuple[int, ...]) -> int:
        """How many elements an array holds: its last axes have an element's shape, or it is flat."""
        wanted = layout.shape
        if shape and shape[1:] == wanted:
            return shape[0]
        each, total = prod(wanted), prod(shape)
        if total and shape[len(shape) - len(wanted) :] != wanted and (len(shape) != 1 or total % each):
            raise Error(
                f"{self.what} has the shape {shape}, but the shader reads it as {layout.type}, "
                f"which needs (N, {', '.join(map(str, wanted))}){self.constant_hint(total < each)}"
            )
        return total // each

    def constant_hint(self, looks_constant: bool) -> str:
        """What to add to an error about a value that may have been meant for every vertex."""
        return ""


class AttributeSlot(BufferSlot):
    """If `pads`, a shorter vector may be given, and the shader fills it from (0, 0, 0, 1)."""

    _is_attribute = True

    def __init__(self, queue: Queue, variable: ir.Variable, pads: bool) -> None:
        super().__init__(queue, variable.name, variable.type)
        self.per_instance = variable.per_instance
        self._pads = pads

    def _check_field(self, field: BufferField) -> Elements:
        buffer = field.buffer
        buffer.check_argument(self._queue, self.what)
        key = buffer.dtype, field.name
        layout = self._buffer_layouts.get(key)
        if layout is None:
            type = self._given_type((1, *buffer.dtype[field.name].shape))
            layout = self._buffer_layouts[key] = field_layout(buffer.dtype, field.name, type, self.what)
        length = prod(buffer.shape)
        return Elements(layout, length, buffer.range if length else partial(_zeros, layout.stride), buffer)

    def _given_type(self, shape: tuple[int, ...]) -> ir.Type:
        type = self.type
        if self._pads and isinstance(type, ir.Vector) and len(shape) > 1 and 0 < shape[-1] < type.size:
            return ir.shaped(type.scalar, shape[-1])
        return type

    def constant_hint(self, looks_constant: bool) -> str:
        if not looks_constant:
            return ""
        each = "instance" if self.per_instance else "vertex"
        return (
            f"; {self.what} is an attribute, with a value for each {each}"
            f": to give them all one value, declare it as a uniform (`iso.Uniform[{self.type}]`)"
        )


class StorageSlot(BufferSlot):
    def __init__(self, queue: Queue, name: str, type: ir.Type, written: bool) -> None:
        super().__init__(queue, name, type)
        self.written = written

    def check(self, value: Array | Resource | BufferField) -> Elements:
        elements = self._elements(value)
        if self.written and elements.buffer is None:
            raise Error(
                f"the shader stores to {self.what}, so it must be a buffer: pass `device.buffer(array)`"
            )
        if self.written and elements.buffer and elements.layout.sources[0] is not Source.DECLARED:
            raise Error(
                f"the shader stores floats to {self.what}, but it holds {elements.buffer.dtype}; "
                "make it of floats"
            )
        abilities, size = self._queue.abilities, elements.length * elements.layout.stride
        if size > abilities.limits.storage_bytes:
            abilities.within("storage_bytes", size, f"the size of {self.what} in bytes")
        return elements

    _elements = BufferSlot.check


class LargeUniformSlot(StorageSlot):
    """A uniform that does not fit the block, and so travels as a buffer of one element."""

    def __init__(self, queue: Queue, variable: ir.Variable) -> None:
        super().__init__(queue, variable.name, variable.type, False)
        self.what = f"the uniform `{variable.name}`"
        self._layout = layout_of(ir.UINT, (), (Source.DECLARED,), 4 * words_in(variable.type))

    def as_array(self, value: object) -> Array:
        return checked_array(self.type, value, self.what)

    def _elements(self, value: Array | Resource | BufferField) -> Elements:
        self.as_array(value)
        return Elements(self._layout, 1, self._feed, None)

    def _feed(self, encoder: Encoder, inputs: Mapping[str, Any]) -> BufferRange:
        data: Bytes = words_of(self.as_array(inputs[self.name]), self.what)
        return encoder.upload(data)


def _zeros(size: int, encoder: Encoder, _: Mapping[str, Any]) -> BufferRange:
    """Stands in for an empty buffer: a shader's clamped read still needs one element."""
    return encoder.upload(bytes(size))
