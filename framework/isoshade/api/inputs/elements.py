"""How a shader reads the elements of a buffer or an array. That depends on its dtype, not on its length."""

from dataclasses import dataclass
from itertools import accumulate
from math import prod
from typing import NamedTuple

import numpy as np

from isoshade import ir
from isoshade.api.core.buffers import FieldPath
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
from isoshade.backend import Bytes
from isoshade.compiler import UNORM_STEP, WordFormat, leaves_of, scalars_in, words_in
from isoshade.errors import Error


class SignChange(NamedTuple):
    """Ints in a buffer that a shader reads as uints, or the reverse."""

    path: FieldPath
    read_as: DType
    what: str


@dataclass(slots=True, eq=False)
class ElementLayout:
    """A leaf is a scalar or a vector within an element. Each leaf of an attribute is fetched on its own."""

    type: ir.Type  # of an element as it is given, which may be a shorter vector than the shader's
    shape: tuple[int, ...]  # the last axes of an array of such elements
    stride: int
    sources: tuple[WordFormat, ...]  # for each leaf, what its words hold
    sizes: tuple[int, ...]  # for each leaf, its components
    offsets: tuple[int, ...]  # for each leaf, where it starts in an element
    sign_changes: tuple[SignChange, ...] = ()


def layout_of(
    type: ir.Type, shape: tuple[int, ...], sources: tuple[WordFormat, ...], stride: int = 0, start: int = 0
) -> ElementLayout:
    """`stride` and `start` place a field within the structs of a buffer."""
    sizes = tuple(ir.size_of(leaf) for _, leaf in leaves_of(type))
    offsets = tuple(accumulate((4 * size for size in sizes), initial=start))[:-1]
    stride = stride or 4 * words_in(type)
    return ElementLayout(type, shape, stride, _for_each_leaf(sources, type), sizes, offsets)


def buffer_layout(
    dtype: DType, shape: tuple[int, ...], type: ir.Type, what: str, attribute: bool
) -> ElementLayout:
    """In an `attribute`, bytes that are read as floats run from 0 to 1."""
    if _rows_are_structs(dtype, shape, type):
        return layout_of(type, shape[-1:], (WordFormat.DECLARED,))
    return layout_of(type, dtype_of(type).shape, _sources(dtype, type, what, attribute))


def field_layout(record: DType, name: str, type: ir.Type, what: str) -> ElementLayout:
    """For one field of a buffer of structs, as an attribute."""
    field, words = record[name], stored(record)
    sources = _sources(field.base, type, what, True)
    if field.shape not in (dtype_of(type).shape, (prod(dtype_of(type).shape),)):
        raise Error(f"{what} is a field of shape {field.shape}, but the shader reads it as {type}")
    assert words.fields is not None
    return layout_of(type, (), sources, words.itemsize, words.fields[name][1])


def sign_changes(held: DType, wanted: DType, what: str, path: FieldPath = ()) -> tuple[SignChange, ...]:
    """Compares a buffer's words with a shader's, once a layout has been found for the two."""
    if not held.names:
        return (SignChange(path, wanted, what),) if {held.kind, wanted.kind} == {"i", "u"} else ()
    return tuple(
        change
        for name in held.names
        for change in sign_changes(held[name].base, wanted[name].base, f"`{name}` in {what}", (*path, name))
    )


def array_layout(array: Array, type: ir.Type, what: str, attribute: bool) -> ElementLayout:
    """An array is converted on the host, so the shader always finds the words that it declares."""
    conformed(array[:0] if array.ndim else array, type, what, attribute)  # refuses a dtype that cannot serve
    as_rows = _rows_are_structs(array.dtype, array.shape, type)
    return layout_of(type, array.shape[-1:] if as_rows else dtype_of(type).shape, (WordFormat.DECLARED,))


def array_words(array: Array, type: ir.Type, what: str, attribute: bool) -> Bytes:
    return words_of(conformed(array, type, what, attribute), what)


def conformed(value: Array, type: ir.Type, what: str, attribute: bool) -> Array:
    if _rows_are_structs(value.dtype, value.shape, type):
        return bytes_of(cast(value, stored(value.dtype), what)).view(dtype_of(type))
    return conform(_normalised(value, type, what) if attribute else value, type, what)


def _normalised(value: Array, type: ir.Type, what: str) -> Array:
    """With the bytes that are read as floats scaled to run from 0 to 1."""
    if isinstance(type, ir.Struct):
        names = value.dtype.names
        if not names:
            return value
        columns = {
            name: np.asarray(_normalised(value[name], field, what))
            for name, field in type.fields
            if name in names
        }
        result = np.empty(
            value.shape, [(name, c.dtype, c.shape[value.ndim :]) for name, c in columns.items()]
        )
        for name, column in columns.items():
            result[name] = column
        return result
    array = as_array(value, what)
    return (
        array * np.float32(UNORM_STEP)
        if array.dtype == np.uint8 and dtype_of(type).base.kind == "f"
        else array
    )


def _rows_are_structs(dtype: DType, shape: tuple[int, ...], type: ir.Type) -> bool:
    """Whether an array has a row for each value of `type`, a struct of nothing but floats, or but ints."""
    return (
        isinstance(type, ir.Struct)
        and dtype.kind in "fi"
        and len(shape) > 1
        and shape[-1] == words_in(type)
        and all(scalar is (ir.FLOAT if dtype.kind == "f" else ir.INT) for scalar in scalars_in(type))
    )


def _sources(dtype: DType, type: ir.Type, what: str, attribute: bool) -> tuple[WordFormat, ...]:
    """How a shader must read a buffer, whose words cannot be converted in advance."""
    wanted = dtype_of(type).base
    if wanted.names and not dtype.names:
        raise Error(f"{what} must be an array of {type}: make it with `iso.dtype({type})`")
    if not wanted.names and not dtype.names:
        if wanted.kind != "f" and dtype.kind == "f":
            raise Error(f"{what} holds floats, but the shader reads it as {type}")
        if wanted.kind != "f" or dtype.kind == "f":
            return (WordFormat.DECLARED,)
        return (
            WordFormat.UNORM
            if attribute and dtype == np.uint8
            else WordFormat.INT
            if dtype.kind == "i"
            else WordFormat.UINT,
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
    if all(sources == (WordFormat.DECLARED,) for _, sources in found):
        return (WordFormat.DECLARED,)
    if not attribute:
        raise mismatch
    one = [source for field, sources in found for source in _for_each_leaf(sources, field)]
    return tuple(one * prod(dtype_of(type).shape))


def _for_each_leaf(sources: tuple[WordFormat, ...], type: ir.Type) -> tuple[WordFormat, ...]:
    return sources * len(leaves_of(type)) if len(sources) == 1 else sources
