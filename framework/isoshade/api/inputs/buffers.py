"""The inputs that take a buffer or an array: attributes, storage, indices, and large uniforms."""

from collections.abc import Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np

from isoshade import ir
from isoshade.api.core.buffers import BufferCore, BufferField
from isoshade.api.data.arrays import (
    Array,
    Values,
    as_array,
    as_values,
    bytes_of,
    cast,
    conform,
    dtype_of,
    words_of,
)
from isoshade.api.inputs.bound import Bound, upload_zeros
from isoshade.api.inputs.elements import (
    ElementLayout,
    array_layout,
    array_words,
    buffer_layout,
    field_layout,
    layout_of,
    sign_changes,
)
from isoshade.api.inputs.packing import checked_array
from isoshade.api.inputs.tensors import (
    MixedUniform,
    as_attribute,
    feed_tensor,
    mixed_uniform,
    word_element,
)
from isoshade.api.resource import Resource
from isoshade.backend import BufferRange
from isoshade.compiler import WordFormat, scalars_in, words_in
from isoshade.errors import Error
from isoshade.operations import INT_MAX
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.feeds import Feed
from isoshade.runtime.queue import Queue
from isoshade.tensors.views import Tensor

MAX_STRIDE = 2048
_COPIED_BYTES = 16 << 10  # up to this, copying an array is quicker than viewing it as bytes


class BufferSlot:
    """An input whose elements have `type`. Each dtype is checked against that once, for every length."""

    written = False
    _is_attribute = False

    def __init__(self, queue: Queue, name: str, type: ir.Type, what: str = "") -> None:
        self.name = name
        self.type = type
        self.what = what or f"`{name}`"
        self._queue = queue
        self._words = dtype_of(type).base
        self._limit = "buffer_bytes"
        self._max_bytes = queue.abilities.limits.buffer_bytes
        self._longest_row = words_in(type)
        self._buffer_layouts: dict[object, ElementLayout] = {}
        self._array_layouts: dict[object, tuple[ElementLayout, Feed]] = {}

    def as_array(self, value: Any) -> Any:
        """Converts a value that is neither a resource nor a plain ndarray. A `Tensor` stands for an array."""
        kind = type(value)
        if kind is Tensor:
            return value
        if hasattr(kind, "__array__") or hasattr(kind, "__dlpack__"):
            return as_values(self._queue.tensors, value, self.what)
        if isinstance(value, list | tuple) or self._words.names:
            return conform(value, self.type, self.what)
        return as_array(value, self.what)

    def bind(self, value: Values | Resource | BufferField, bound: Bound) -> None:
        """Checks a value, and adds it to `bound`."""
        if isinstance(value, Resource):
            buffer = value.core
            if not isinstance(buffer, BufferCore):
                raise Error(f"{self.what} must be a buffer or an array, not {value!r}")
            buffer.check_argument(self._queue, self.what)
            shape = buffer.shape
            key = buffer.dtype, buffer.words, self._row(shape)
            layout = self._buffer_layouts.get(key) or self._add_buffer_layout(key, buffer)
            if layout.sign_changes:
                _check_signs(buffer, layout)
            if self.written:
                bound.changes += (partial(buffer.note_store, self._words),)
            bound.add_buffer(layout, self.length(layout, shape), buffer.range)
        elif self.written and not isinstance(value, BufferField):
            raise Error(
                f"the shader stores to {self.what}, so it must be a buffer: pass `device.buffer(array)`"
            )
        elif isinstance(value, np.ndarray):
            form = value.dtype, self._row(value.shape)
            layout, feed = self._array_layouts.get(form) or self._add_array_layout(form, value)
            bound.add_array(layout, feed, self)
        elif isinstance(value, Tensor):
            bound.add_array(*self._tensor_layout(value), self)
        else:
            self._bind_field(value, bound)

    def length(self, layout: ElementLayout, shape: tuple[int, ...]) -> int:
        """How many elements an array holds: its last axes have an element's shape, or it is flat."""
        wanted = layout.shape
        if shape and shape[1:] == wanted:
            length = shape[0]
        else:
            each, total = prod(wanted), prod(shape)
            if total and shape[len(shape) - len(wanted) :] != wanted and (len(shape) != 1 or total % each):
                raise Error(
                    f"{self.what} has the shape {shape}, but the shader reads it as {layout.type}, "
                    f"which needs (N, {', '.join(map(str, wanted))}){self.constant_hint(total < each)}"
                )
            length = total // each
        if length * layout.stride > self._max_bytes:
            self._check_size(length * layout.stride, self.what)
        return length

    def bind_as_storage(self) -> None:
        """Holds it to the size that one binding can have."""
        limits = self._queue.abilities.limits
        if limits.storage_bytes < self._max_bytes:
            self._limit, self._max_bytes = "storage_bytes", limits.storage_bytes

    def _check_size(self, size: int, what: str) -> None:
        self._queue.abilities.within(self._limit, size, f"the size of {what} in bytes")

    def _bind_field(self, field: BufferField, bound: Bound) -> None:
        raise Error(f"{self.what} must be a whole buffer; one field of a buffer can only be an attribute")

    def _add_buffer_layout(self, key: object, buffer: BufferCore) -> ElementLayout:
        layout = buffer_layout(
            buffer.signed_dtype(), buffer.shape, self._given_type(buffer.shape), self.what, self._is_attribute
        )
        if self.written and layout.sources[0] is not WordFormat.DECLARED:
            raise Error(
                f"the shader stores floats to {self.what}, but it holds {buffer.dtype}; make it of floats"
            )
        layout.sign_changes = sign_changes(buffer.words, self._words, self.what)
        self._buffer_layouts[key] = layout
        return layout

    def _add_array_layout(self, key: object, array: Array) -> tuple[ElementLayout, Feed]:
        type, name, what, attribute = self._given_type(array.shape), self.name, self.what, self._is_attribute
        layout = array_layout(array, type, what, attribute)
        as_it_is = array.dtype == self._words and ir.BOOL not in scalars_in(type)

        def feed(encoder: Encoder, inputs: Mapping[str, Any]) -> BufferRange:
            given = inputs[name]
            if not given.size:
                return upload_zeros(layout.stride, encoder, inputs)
            if not as_it_is:
                return encoder.upload(array_words(given, type, what, attribute))
            return encoder.upload(given.tobytes() if given.nbytes <= _COPIED_BYTES else bytes_of(given))

        self._array_layouts[key] = layout, feed
        return layout, feed

    def _tensor_layout(self, tensor: Tensor) -> tuple[ElementLayout, Feed]:
        """It is converted to the words that an array of its dtype would be, and has that one's layout."""
        form, sharing, name = (tensor.dtype, self._row(tensor.shape)), self._queue.tensors, self.name
        no_rows = np.zeros((0, *tensor.shape[1:])[: tensor.ndim], tensor.dtype)
        layout, _ = self._array_layouts.get(form) or self._add_array_layout(form, no_rows)
        words, is_attribute = word_element(self.type), self._is_attribute
        assert sharing is not None

        def feed(encoder: Encoder, inputs: Mapping[str, Any]) -> BufferRange:
            given = inputs[name]
            if 0 in given.shape:
                return upload_zeros(layout.stride, encoder, inputs)
            return feed_tensor(sharing, encoder, as_attribute(given, words) if is_attribute else given, words)

        return layout, feed

    def _row(self, shape: tuple[int, ...]) -> int:
        """The last axis, where it could decide the layout."""
        return shape[-1] if len(shape) > 1 and shape[-1] <= self._longest_row else -1

    def _given_type(self, shape: tuple[int, ...]) -> ir.Type:
        return self.type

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

    def _bind_field(self, field: BufferField, bound: Bound) -> None:
        buffer, name = field.buffer, field.name
        buffer.check_argument(self._queue, self.what)
        key = buffer.dtype, buffer.words, name
        layout = self._buffer_layouts.get(key)
        if layout is None:
            type = self._given_type((1, *buffer.dtype[name].shape))
            layout = self._buffer_layouts[key] = field_layout(buffer.signed_dtype(), name, type, self.what)
            layout.sign_changes = sign_changes(buffer.words[name].base, self._words, self.what, (name,))
        if layout.sign_changes:
            _check_signs(buffer, layout)
        bound.add_buffer(layout, self._field_length(layout, buffer.shape), buffer.range)

    def _field_length(self, layout: ElementLayout, shape: tuple[int, ...]) -> int:
        return self.length(layout, (prod(shape),))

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
        self.bind_as_storage()


class LargeUniformSlot(StorageSlot):
    """A uniform that is too large for the block, or is on the device, as a buffer of one element."""

    def __init__(self, queue: Queue, variable: ir.Variable) -> None:
        super().__init__(queue, variable.name, variable.type, False)
        self.what = f"the uniform `{variable.name}`"
        self._layout = layout_of(
            ir.UINT, dtype_of(self.type).shape, (WordFormat.DECLARED,), 4 * words_in(self.type)
        )

    def as_array(self, value: object) -> Array | MixedUniform:
        sharing = self._queue.tensors
        mixed = mixed_uniform(sharing, self.type, value, self.what) if sharing else None
        return mixed or checked_array(self.type, value, self.what)

    def bind(self, value: Values | Resource | BufferField, bound: Bound) -> None:
        self.as_array(value)
        bound.add_array(self._layout, self._feed, self)

    def _feed(self, encoder: Encoder, inputs: Mapping[str, Any]) -> BufferRange:
        value = self.as_array(inputs[self.name])
        if not isinstance(value, MixedUniform):
            return encoder.upload(words_of(value, self.what))
        assert self._queue.tensors is not None
        if value.rest is None:
            scratch = encoder.reserve(self._layout.stride)
        else:  # `alone` writes it at once, and so before the tensors
            rest = checked_array(self.type, value.rest, self.what)
            scratch = encoder.upload(words_of(rest, self.what), alone=True)
        return value.feed(self._queue.tensors, scratch)


def _check_signs(buffer: BufferCore, layout: ElementLayout) -> None:
    """Refuses ints that would change if read as uints, and the reverse, while the host knows them."""
    if not buffer.size or buffer.shader_wrote:
        return
    for path, read_as, what in layout.sign_changes:
        least, most = buffer.bounds(path)
        if least < 0 or most > INT_MAX:
            cast(np.array([least, most]), read_as, what)
