"""Uniform values into the bytes of their block."""

import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from isoshade import ir
from isoshade.api.data.arrays import conform, dtype_of, words_of
from isoshade.api.resource import Resource
from isoshade.compiler import UniformField, words_in
from isoshade.errors import Error, shown
from isoshade.lang.reflection import class_of

Packer = Callable[[Any], bytes]

# What a quick packer raises for a value that it does not take. `pack` then converts it, or explains.
DECLINED = (TypeError, ValueError, OverflowError, struct.error)
NOT_ROUTINE = (AttributeError, KeyError, Error, *DECLINED)  # those, and what a call with no plan raises

_CODES = {ir.FLOAT: "f", ir.INT: "i", ir.UINT: "I"}
_FLOAT32 = np.dtype(np.float32)


def pack(field: UniformField, value: object) -> bytes:
    """Takes a value in any form."""
    data = checked_words(field.type, value, f"the uniform `{field.name}`")
    record, at = bytearray(field.size), 0
    for start, member in zip(field.starts, field.members, strict=True):
        piece = data[at : at + 4 * words_in(member.type)]
        record[start : start + len(piece)] = piece
        at += len(piece)
    return bytes(record)


def checked_words(type: ir.Type, value: object, what: str) -> bytes:
    if isinstance(value, Resource):
        raise Error(f"{what} must be {type}, not {value!r}")
    shape = dtype_of(type).shape
    array = value if isinstance(value, np.ndarray) and value.shape != shape else conform(value, type, what)
    if array.shape != shape:
        raise Error(
            f"{what} must be {type}, of shape {shape}, but {shown(value)} has the shape {array.shape}"
        )
    return words_of(array, what).tobytes()


def quick_packers(field: UniformField) -> tuple[Packer, Callable[..., bytes]]:
    """Take the usual forms of a value at the least cost for each draw: whole, or as a tuple's items."""
    kind = field.type
    if not isinstance(kind, ir.Scalar | ir.Vector | ir.Matrix) or ir.scalar_of(kind) is ir.BOOL:
        return partial(pack, field), lambda *items: pack(field, items)
    code, ends = _CODES[ir.scalar_of(kind)], [*field.starts[1:], field.size]
    layout = "".join(
        f"{ir.size_of(member.type)}{code}{end - start - 4 * ir.size_of(member.type)}x"
        for member, start, end in zip(field.members, field.starts, ends, strict=True)
    )
    numbers = struct.Struct("=" + layout).pack
    if isinstance(kind, ir.Scalar):
        return numbers, _declined
    shape, own_class, flat = dtype_of(kind).shape, class_of(kind), isinstance(kind, ir.Vector)
    exact = _FLOAT32 if code == "f" and field.size == 4 * words_in(kind) else None

    def packer(value: Any) -> bytes:
        given = type(value)
        if flat and (given is tuple or given is list):
            return numbers(*value)
        if given is own_class:
            if flat:
                return numbers(*value._values)
            value = np.asarray(value)
        elif given is not np.ndarray or value.shape != shape:
            raise TypeError
        data: bytes = value.tobytes() if value.dtype is exact else numbers(*value.ravel().tolist())
        return data

    return packer, numbers if flat else _declined


def _declined(*_: object) -> bytes:
    raise TypeError
