"""How a value of any type is held: as a flat list of leaves, one for each scalar in it.

A leaf is a numpy scalar while every lane agrees on it, and otherwise has a first axis of lanes. An
array has the leaves of one element, each with one more axis. A leaf's rank counts those axes.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from isoshade import ir
from isoshade_numpy.arrays import Array

Value: TypeAlias = Sequence[Array]

DTYPES: dict[ir.Scalar, type[np.generic]] = {
    ir.FLOAT: np.float32,
    ir.INT: np.int32,
    ir.UINT: np.uint32,
    ir.BOOL: np.bool_,
    ir.INT64: np.int64,
    ir.UINT64: np.uint64,
    ir.UINT8: np.uint8,
    ir.UINT16: np.uint16,
}


class Leaf(NamedTuple):
    dtype: type[np.generic]
    shape: tuple[int, ...]  # the lengths of the arrays around it, outermost first


@lru_cache(1024)
def leaves_of(type: ir.Type) -> tuple[Leaf, ...]:
    if isinstance(type, ir.Scalar):
        return (Leaf(DTYPES[type], ()),)
    if isinstance(type, ir.Array):
        return tuple(Leaf(dtype, (type.length or 0, *shape)) for dtype, shape in leaves_of(type.element))
    return tuple(leaf for part in ir.parts_of(type) for leaf in leaves_of(part))


def leaves_in_part(type: ir.Type, number: int) -> range:
    """Which leaves make up one component, column or field."""
    sizes = [len(leaves_of(part)) for part in ir.parts_of(type)[: number + 1]]
    return range(sum(sizes[:-1]), sum(sizes))


def zero(type: ir.Type) -> list[Array]:
    return [np.zeros(shape, dtype)[()] for dtype, shape in leaves_of(type)]


def constant(type: ir.Type, value: ir.Value) -> list[Array]:
    if isinstance(type, ir.Scalar):
        return [DTYPES[type](value)]
    assert isinstance(value, tuple)
    parts = [constant(*part) for part in zip(ir.parts_of(type), value, strict=True)]
    if isinstance(type, ir.Array):
        return [np.array(elements) for elements in zip(*parts, strict=True)]
    return [leaf for part in parts for leaf in part]


def from_bytes(type: ir.Type, data: Array) -> list[Array]:
    """Views of a number, a vector, or an array of either, that starts `data`."""
    element = type.element if isinstance(type, ir.Array) else type
    size, scalar = ir.size_of(element), ir.scalar_of(element)
    words = data[: len(data) - len(data) % (scalar.bits // 8)].view(DTYPES[scalar])
    if not isinstance(type, ir.Array):
        return list(words[:size])
    length = type.length or len(words) // size
    return list(words[: length * size].reshape(length, size).T)
