"""Feeds a call with tensors that are on its own device.

Each is converted into scratch memory at once, ahead of the open batch. That takes its value at the time of
the call, and lets its owner go on without waiting for the draw.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from isoshade import ir
from isoshade.api.data.arrays import dtype_of, field_of
from isoshade.api.resource import Resource
from isoshade.backend import BufferRange
from isoshade.compiler import scalars_in, words_in
from isoshade.errors import Error
from isoshade.runtime.encoder import Encoder
from isoshade.tensors.elements import BOOL32, OF_DTYPE, UNORM8, ElementType
from isoshade.tensors.foreign import is_tensor
from isoshade.tensors.views import Tensor

if TYPE_CHECKING:
    from isoshade.tensors.sharing import TensorSharing

_Parts: TypeAlias = list[tuple[int, ElementType, Tensor]]  # each with its offset in bytes, and its words


@lru_cache(maxsize=1024)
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
    sharing.fill_scratch(scratch, tensor, words, limits)
    return scratch


class UniformsOnDevice(Exception):
    """These uniforms hold tensors on the device, so the call needs shaders that read them from buffers."""

    def __init__(self, names: frozenset[str]) -> None:
        self.names = names


@dataclass(slots=True, eq=False)
class MixedUniform:
    """A uniform's value that is a tensor on the device, or has some among its fields or items."""

    source: object  # as the caller gave it
    rest: object  # with zeros in their places; None if it is one tensor
    tensors: _Parts
    shape: tuple[int, ...]
    dtype = None  # with `shape`, this lets it stand for an array in the key of a plan

    def feed(self, sharing: TensorSharing, scratch: BufferRange) -> BufferRange:
        """Puts the tensors in their places among the uniform's words."""
        for offset, words, tensor in self.tensors:
            place = BufferRange(scratch.buffer, scratch.offset + offset, 4 * tensor.size)
            sharing.fill_scratch(place, tensor, words)
        return scratch


def mixed_uniform(sharing: TensorSharing, type: ir.Type, value: object, what: str) -> MixedUniform | None:
    """None if the value has no tensor on the device. What is wrong with the rest is left to be found."""
    if isinstance(value, MixedUniform):
        return value
    tensors: _Parts = []
    rest = _take(sharing, what, tensors, type, value, 0)
    if not tensors:
        return None
    return MixedUniform(value, None if tensors[0][2].source is value else rest, tensors, dtype_of(type).shape)


def _take(sharing: TensorSharing, what: str, found: _Parts, type: ir.Type, value: object, at: int) -> object:
    """Moves the tensors in a value, which starts `at` bytes into its uniform, to `found`."""
    if is_tensor(value) and not isinstance(value, Resource):
        dtype = dtype_of(type)
        if dtype.base.names or not (tensor := sharing.borrow(value, what)):
            return value
        if tensor.shape != dtype.shape:
            raise Error(
                f"{what} needs {type}, of shape {dtype.shape}, but its tensor has the shape {tensor.shape}"
            )
        found.append((at, word_element(type), tensor))
        return np.zeros((), dtype)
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


def as_given(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """With the caller's own tensors in place of our views of them."""
    return {name: x.source if isinstance(x, Tensor | MixedUniform) else x for name, x in inputs.items()}
