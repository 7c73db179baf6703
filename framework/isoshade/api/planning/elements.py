"""A buffer or an array, checked against the type that a shader reads it as."""

from functools import lru_cache
from itertools import accumulate
from math import prod
from typing import NamedTuple

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer, BufferField
from isoshade.api.data.arrays import (
    Array,
    DType,
    as_array,
    bytes_of,
    cast,
    conform,
    dtype_of,
    stored,
    words_of,
)
from isoshade.api.resource import Resource
from isoshade.backend import BufferRange
from isoshade.compiler import UNORM_STEP, Linked, Source, leaves_of, scalars_in, words_in
from isoshade.errors import Error
from isoshade.runtime.queue import Queue


class Elements(NamedTuple):
    """`length` values, `stride` bytes apart. `sources` has one for each leaf, or one for them all."""

    holder: Buffer | Array
    length: int
    offset: int
    stride: int
    sources: tuple[Source, ...]

    def range(self, queue: Queue, alone: bool = False) -> BufferRange:
        """Uploads an array, so the command that uses it must be queued before the next flush."""
        if not self.length:  # a shader's clamped read still needs one element
            return queue.upload(bytes(self.stride))
        if isinstance(self.holder, Buffer):
            buffer, _, size = self.holder._range()
            return BufferRange(buffer, self.offset, size - self.offset)
        return queue.upload(self.holder, alone)


def elements_of(queue: Queue, value: object, type: ir.Type, what: str, attribute: bool) -> Elements:
    """In an `attribute`, bytes that are read as floats run from 0 to 1."""
    size = 4 * words_in(type)
    if isinstance(value, BufferField):
        if not attribute:
            raise Error(f"{what} must be a whole buffer; one field of a buffer can only be an attribute")
        buffer, name = value
        buffer._check_contents(queue, what)
        record, field = stored(buffer.dtype), buffer.dtype[name]
        if _length(field.base, field.shape, type, what) != 1:
            raise Error(f"{what} is a field of shape {field.shape}, but the shader reads it as {type}")
        assert record.fields is not None
        sources = _sources(field.base, type, what, True)
        return Elements(buffer, prod(buffer.shape), record.fields[name][1], record.itemsize, sources)
    if isinstance(value, Buffer):
        value._check_contents(queue, what)
        if _rows_are_structs(value.dtype, value.shape, type):
            return Elements(value, prod(value.shape) * 4 // size, 0, size, (Source.DECLARED,))
        length = _length(value.dtype, value.shape, type, what)
        _check_signs(value, dtype_of(type).base, what)
        dtype = value._held if value.dtype.kind in "iu" and value.dtype.itemsize > 4 else value.dtype
        return Elements(value, length, 0, size, _sources(dtype, type, what, attribute))
    if isinstance(value, Resource):
        raise Error(f"{what} must be a buffer or an array, not {value!r}")
    if isinstance(value, np.ndarray):  # before it is converted: it may be a view that takes no memory
        held = value.size * (dtype_of(type).base.itemsize if value.dtype.names else 4)
        queue.abilities.within("buffer_bytes", held, f"the size of {what} in bytes")
    array = _conformed(value, type, what, attribute)
    length = _length(array.dtype, array.shape, type, what)
    return Elements(words_of(array, what), length, 0, size, (Source.DECLARED,))


def attribute_type(linked: Linked, variable: ir.Variable, value: object) -> ir.Type:
    """The attribute's own type, or the shorter vector that is given for it, where the shader allows that."""
    type = variable.type
    if not linked.modules[0].pads_attributes or not isinstance(type, ir.Vector):
        return type
    if isinstance(value, BufferField):
        shape = (1, *value.buffer.dtype[value.name].shape)
    elif isinstance(value, Resource):
        shape = value.shape if isinstance(value, Buffer) else ()
    else:
        first = value[:1] if isinstance(value, list | tuple) else value
        shape = as_array(first, f"`{variable.name}`").shape
    short = len(shape) > 1 and 0 < shape[-1] < type.size
    return ir.shaped(ir.scalar_of(type), shape[-1]) if short else type


def array_words(value: object, type: ir.Type, what: str, attribute: bool) -> Array:
    """The bytes of an array whose shape is known to fit."""
    return words_of(_conformed(value, type, what, attribute), what)


@lru_cache(maxsize=1024)
def leaf_offsets(type: ir.Type) -> tuple[int, ...]:
    return tuple(accumulate((4 * words_in(leaf) for _, leaf in leaves_of(type)), initial=0))[:-1]


def _check_signs(buffer: Buffer, wanted: DType, what: str) -> None:
    """Refuses ints that would change if read as uints, and the reverse."""
    if {buffer._held.kind, wanted.kind} == {"i", "u"} and buffer._size and not buffer._shader_wrote:
        cast(np.array(buffer._bounds()), wanted, what)


def _conformed(value: object, type: ir.Type, what: str, attribute: bool) -> Array:
    if isinstance(value, np.ndarray) and _rows_are_structs(value.dtype, value.shape, type):
        return bytes_of(cast(value, stored(value.dtype), what)).view(dtype_of(type))
    return conform(_normalised(value, type) if attribute else value, type, what)


def _normalised(value: object, type: ir.Type) -> object:
    if isinstance(value, list | tuple):
        return value
    if isinstance(type, ir.Struct):
        names = value.dtype.names if isinstance(value, np.ndarray) else None
        if not isinstance(value, np.ndarray) or not names:
            return value
        columns = {
            name: np.asarray(_normalised(value[name], field)) for name, field in type.fields if name in names
        }
        result = np.empty(
            value.shape, [(name, c.dtype, c.shape[value.ndim :]) for name, c in columns.items()]
        )
        for name, column in columns.items():
            result[name] = column
        return result
    array = as_array(value, "an attribute")
    return (
        array * np.float32(UNORM_STEP)
        if array.dtype == np.uint8 and dtype_of(type).base.kind == "f"
        else array
    )


def _rows_are_structs(dtype: DType, shape: tuple[int, ...], type: ir.Type) -> bool:
    """Whether an array of floats has a row for each value of `type`, a struct of nothing but floats."""
    return (
        isinstance(type, ir.Struct)
        and dtype.kind == "f"
        and len(shape) > 1
        and shape[-1] == words_in(type)
        and all(scalar is ir.FLOAT for scalar in scalars_in(type))
    )


def _length(dtype: DType, shape: tuple[int, ...], type: ir.Type, what: str) -> int:
    """How many values of `type` an array holds: its last axes have the type's shape, or it is flat."""
    wanted = dtype_of(type)
    if wanted.base.names and not dtype.names:
        raise Error(f"{what} must be an array of {type}: make it with `iso.dtype({type})`")
    each, total = prod(wanted.shape), prod(shape)
    if (
        total
        and shape[len(shape) - len(wanted.shape) :] != wanted.shape
        and (len(shape) != 1 or total % each)
    ):
        needed = ", ".join(map(str, wanted.shape))
        raise Error(
            f"{what} has the shape {shape}, but the shader reads it as {type}, which needs (N, {needed})"
        )
    return total // each


def _sources(dtype: DType, type: ir.Type, what: str, attribute: bool) -> tuple[Source, ...]:
    """How a shader must read a buffer, whose words cannot be converted in advance."""
    wanted = dtype_of(type).base
    if not wanted.names and not dtype.names:
        if wanted.kind != "f" and dtype.kind == "f":
            raise Error(f"{what} holds floats, but the shader reads it as {type}")
        if wanted.kind != "f" or dtype.kind == "f":
            return (Source.DECLARED,)
        return (
            Source.UNORM
            if attribute and dtype == np.uint8
            else Source.INT
            if dtype.kind == "i"
            else Source.UINT,
        )
    mismatch = Error(
        f"{what} has the dtype {dtype}, but the shader reads it as {type}, whose dtype is {wanted}"
    )
    if dtype.names != wanted.names or any(
        dtype[name].shape != wanted[name].shape for name in wanted.names or ()
    ):
        raise mismatch
    struct = type
    while isinstance(struct, ir.Array):
        struct = struct.element
    assert isinstance(struct, ir.Struct)
    found = [
        (field, _sources(dtype[name].base, field, f"`{name}` in {what}", attribute))
        for name, field in struct.fields
    ]
    if all(sources == (Source.DECLARED,) for _, sources in found):
        return (Source.DECLARED,)
    if not attribute:
        raise mismatch
    one = [source for field, sources in found for source in for_each_leaf(sources, field)]
    return tuple(one * prod(dtype_of(type).shape))


def for_each_leaf(sources: tuple[Source, ...], type: ir.Type) -> tuple[Source, ...]:
    return sources * len(leaves_of(type)) if len(sources) == 1 else sources
