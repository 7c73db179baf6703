"""Feeds a call with tensors that are on its own device.

Each is converted into scratch memory at once, ahead of the open batch. That takes its value at the time of
the call, and lets its owner go on without waiting for the draw.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from isoshade import ir
from isoshade.api.data.arrays import Array, DType, dtype_of, field_of, words_of
from isoshade.api.resource import Resource
from isoshade.backend import BufferRange
from isoshade.compiler import scalars_in, words_in
from isoshade.errors import Error
from isoshade.runtime.encoder import Encoder
from isoshade.tensors.elements import BOOL32, OF_DTYPE, UNORM8, ElementType
from isoshade.tensors.foreign import is_tensor, place_of
from isoshade.tensors.sharing import TensorSharing
from isoshade.tensors.views import Tensor

_Found: TypeAlias = list[tuple[int, ir.Type, object]]  # tensors, each with its offset in bytes and its type


def word_element(type: ir.Type) -> ElementType:
    """How a shader holds the numbers of a type, which must all be of one kind."""
    scalar = next(iter(scalars_in(type)))
    return BOOL32 if scalar is ir.BOOL else OF_DTYPE[dtype_of(scalar)]


def as_attribute(tensor: Tensor, words: ElementType) -> Tensor:
    """Bytes that are read as floats run from 0 to 1."""
    return tensor.read_as(UNORM8) if tensor.dtype == np.uint8 and words.is_float else tensor


def feed_tensor(
    sharing: TensorSharing,
    encoder: Encoder,
    tensor: Tensor,
    words: ElementType,
    limits: tuple[int, int] | None = None,
) -> BufferRange:
    scratch = encoder.reserve(4 * tensor.size)
    sharing.copy(tensor, sharing.in_buffer(scratch, words, tensor.shape), limits)
    return scratch


class UniformsOnDevice(Exception):
    """These uniforms hold tensors on the device, so the call needs shaders that read them from buffers."""

    def __init__(self, names: frozenset[str]) -> None:
        self.names = names


@dataclass(slots=True, eq=False)
class MixedUniform:
    """A uniform's value that is a tensor on the device, or has some among its fields or items."""

    source: object  # as the caller gave it
    rest: Array  # with zeros in their places
    tensors: list[tuple[int, ElementType, Tensor]]  # each with its offset in bytes, and its words

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.rest.shape)

    @property
    def dtype(self) -> DType:
        return self.rest.dtype

    def feed(self, sharing: TensorSharing, encoder: Encoder) -> BufferRange:
        data = words_of(self.rest, "a uniform")
        is_covered = sum(4 * tensor.size for *_, tensor in self.tensors) == len(data)
        scratch = encoder.reserve(len(data)) if is_covered else encoder.upload(data, alone=True)
        for offset, words, tensor in self.tensors:
            place = scratch._replace(offset=scratch.offset + offset)
            sharing.copy(tensor, sharing.in_buffer(place, words, tensor.shape))
        return scratch


def take_tensors(sharing: TensorSharing, type: ir.Type, value: object, what: str) -> tuple[object, _Found]:
    """A uniform's value with zeros for its tensors that are on this kind of device, and those tensors.

    What is wrong with the rest of it is left for the caller to find.
    """
    found: _Found = []
    return _take(sharing, what, found, type, value, 0), found


def _take(sharing: TensorSharing, what: str, found: _Found, type: ir.Type, value: object, at: int) -> object:
    if is_tensor(value) and not isinstance(value, Resource):
        place = place_of(value, what)
        if not place or place[0] != sharing.place[0] or dtype_of(type).base.names:
            return value
        found.append((at, type, value))
        return np.zeros((), dtype_of(type))
    take = partial(_take, sharing, what, found)
    if isinstance(type, ir.Array) and isinstance(value, list | tuple) and len(value) == type.length:
        size = 4 * words_in(type.element)
        return [take(type.element, item, at + number * size) for number, item in enumerate(value)]
    if not isinstance(type, ir.Struct) or isinstance(value, np.ndarray | np.void):
        return value
    fields = {}
    for number, (name, field) in enumerate(type.fields):
        try:
            fields[name] = take(field, field_of(value, name, number, type), at)
        except (AttributeError, LookupError):
            return value
        at += 4 * words_in(field)
    return fields


def borrowed_parts(sharing: TensorSharing, found: _Found, what: str) -> list[tuple[int, ElementType, Tensor]]:
    parts = []
    for offset, type, value in found:
        tensor, shape = sharing.borrow(value, what), dtype_of(type).shape
        assert tensor is not None
        if tensor.shape != shape:
            raise Error(f"{what} needs {type}, of shape {shape}, but its tensor has the shape {tensor.shape}")
        parts.append((offset, word_element(type), tensor))
    return parts


def as_given(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """With the caller's own tensors in place of our views of them."""
    return {name: x.source if isinstance(x, Tensor | MixedUniform) else x for name, x in inputs.items()}
