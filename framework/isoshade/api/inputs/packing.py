"""Packs the values of uniforms into the bytes of their block."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy import ndarray

from isoshade import ir
from isoshade.api.data.arrays import Array, conform, dtype_of, words_of
from isoshade.api.inputs.tensors import UniformsOnDevice, mixed_uniform
from isoshade.api.resource import Resource
from isoshade.compiler import UniformField, leaves_of, scalars_in, words_in
from isoshade.errors import Error, shown
from isoshade.lang.reflection import class_of, components_of
from isoshade.tensors.foreign import is_tensor

if TYPE_CHECKING:
    from isoshade.tensors.sharing import TensorSharing

# Packs the usual forms of a value at little cost, and raises one of `DECLINED` for any other.
_QuickPacker: TypeAlias = Callable[[Any], bytes]
DECLINED = (TypeError, ValueError, OverflowError, RuntimeError, struct.error)

_CODES = {ir.FLOAT: "f", ir.INT: "i", ir.UINT: "I", ir.BOOL: "I"}


@dataclass(frozen=True, slots=True)
class QuickUniform:
    name: str
    pack_items: Callable[..., bytes]  # of a tuple
    plain: type  # the kind of number that it is given as a rule
    pack_plain: _QuickPacker
    pack: _QuickPacker  # any other value


class UniformPacker:
    """Its `quick` packers raise one of `DECLINED` for a value in an unusual form, which `convert` takes."""

    def __init__(self, fields: Sequence[UniformField], sharing: TensorSharing | None = None) -> None:
        self.quick = [QuickUniform(field.name, *_field_packers(field)) for field in fields]
        self._fields = fields
        self._sharing = sharing

    def convert(self, inputs: dict[str, Any]) -> bytes:
        """Packs values in any form, or says what is wrong with one. It may raise `UniformsOnDevice`."""
        record, on_device = b"", []
        for field, quick in zip(self._fields, self.quick, strict=True):
            name = field.name
            try:
                record += quick.pack(inputs[name])
            except DECLINED:
                try:
                    what = f"the uniform `{name}`"
                    if self._sharing and (
                        mixed := mixed_uniform(self._sharing, field.type, inputs[name], what)
                    ):
                        inputs[name] = mixed
                        on_device.append(name)
                    else:
                        record += _pack_any(field, inputs[name], what)
                except Error as error:
                    raise error from None  # that a quick packer declined it is of no interest
        if on_device:
            raise UniformsOnDevice(frozenset(on_device))
        return record


def checked_array(type: ir.Type, value: object, what: str) -> Array:
    """One value of `type`, from any form that it may be given in."""
    if isinstance(value, Resource):
        raise Error(f"{what} must be {type}, not {value!r}")
    shape = dtype_of(type).shape
    array = value if isinstance(value, np.ndarray) and value.shape != shape else conform(value, type, what)
    if array.shape != shape:
        raise Error(
            f"{what} must be {type}, of shape {shape}, but {shown(value)} has the shape {array.shape}"
        )
    return array


def _field_packers(field: UniformField) -> tuple[Callable[..., bytes], type, _QuickPacker, _QuickPacker]:
    kind = field.type
    sizes = [4 * words_in(kind)] if ir.holds_array(kind) else [4 * words_in(m.type) for m in field.members]
    ends = [*field.starts[1:], field.size]
    gaps = [end - start - size for start, end, size in zip(field.starts, ends, sizes, strict=True)]
    quick = _unbroken_packer(kind, *gaps) if ir.holds_array(kind) else _quick_packer(kind, iter(gaps))
    if isinstance(kind, ir.Vector):
        return _numbers_packer(kind, iter(gaps)), float, quick, quick
    pack_plain = _numbers_packer(kind, iter(gaps)) if isinstance(kind, ir.Scalar) else quick
    return lambda *items: quick(items), int if kind in (ir.INT, ir.UINT) else float, pack_plain, quick


def _pack_any(field: UniformField, value: object, what: str) -> bytes:
    data = words_of(checked_array(field.type, value, what), what).tobytes()
    record, at = bytearray(field.size), 0
    for start, member in zip(field.starts, field.members, strict=True):
        piece = data[at : at + 4 * words_in(member.type)]
        record[start : start + len(piece)] = piece
        at += len(piece)
    return bytes(record)


def _unbroken_packer(kind: ir.Type, gap: int) -> _QuickPacker:
    """The words of a value that holds an array follow each other, with padding only at the end."""
    pack, padding = _quick_packer(kind, repeat(0)), bytes(gap)
    return lambda value: pack(value) + padding


def _quick_packer(kind: ir.Type, gaps: Iterator[int]) -> _QuickPacker:
    """`gaps` gives the bytes of padding after each scalar, vector or row of a matrix."""
    if isinstance(kind, ir.Struct):
        return _struct_packer(kind, gaps)
    if isinstance(kind, ir.Array):
        return _array_packer(kind)
    numbers = _numbers_packer(kind, gaps)
    if isinstance(kind, ir.Scalar):
        return _scalar_packer(numbers)
    shape, own_class, is_vector = dtype_of(kind).shape, class_of(kind), isinstance(kind, ir.Vector)
    gapless = ir.scalar_of(kind) is ir.FLOAT and len(numbers(*[0] * words_in(kind))) == 4 * words_in(kind)
    as_it_is = np.dtype(np.float32) if gapless else None

    def pack(value: Any) -> bytes:
        if type(value) is not ndarray:
            if type(value) is own_class:
                return numbers(*(components_of(value) if is_vector else _by_row(value)))
            if is_vector and type(value) in (tuple, list):
                return numbers(*value)
            raise TypeError
        if value.shape != shape:
            raise TypeError
        return value.tobytes() if value.dtype is as_it_is else numbers(*value.ravel().tolist())

    return pack


def _by_row(matrix: Any) -> list[float]:
    """A matrix iterates over its columns, and the block holds rows."""
    return [number for row in zip(*map(components_of, matrix), strict=True) for number in row]


def _scalar_packer(number: _QuickPacker) -> _QuickPacker:
    def pack(value: Any) -> bytes:
        # `struct` would take a tensor by waiting for its GPU, and would drop its gradient unnoticed.
        if type(value) is not float and type(value) is not int and is_tensor(value):
            raise TypeError
        return number(value)

    return pack


def _numbers_packer(kind: ir.Type, gaps: Iterator[int]) -> Callable[..., bytes]:
    """Takes each number of a scalar, a vector or a matrix as an argument."""
    scalar = ir.scalar_of(kind)
    layout = "".join(f"{ir.size_of(leaf)}{_CODES[scalar]}{next(gaps)}x" for _, leaf in leaves_of(kind))
    pack = struct.Struct("=" + layout).pack

    def pack_bools(*values: object) -> bytes:
        for value in values:
            if value is not True and value is not False:
                raise TypeError
        return pack(*values)

    return pack_bools if scalar is ir.BOOL else pack


def _struct_packer(kind: ir.Struct, gaps: Iterator[int]) -> _QuickPacker:
    names = [name for name, _ in kind.fields]
    packers = [_quick_packer(field, gaps) for _, field in kind.fields]
    by_attribute = list(zip(map(attrgetter, names), packers, strict=True))
    by_key = list(zip(map(itemgetter, names), packers, strict=True))
    by_position = list(zip(map(itemgetter, range(len(names))), packers, strict=True))
    own_class, keys, dtype = class_of(kind), set(names), dtype_of(kind)

    def pack(value: Any) -> bytes:
        given = type(value)
        fields: Sequence[tuple[Callable[[Any], Any], _QuickPacker]]
        if given is tuple and len(value) == len(names):
            fields = by_position
        elif given is own_class and given is not tuple:
            fields = by_attribute
        elif (given is dict and value.keys() >= keys) or (given is np.void and value.dtype == dtype):
            fields = by_key
        else:
            raise TypeError
        record = b""
        for field_of, packer in fields:
            record += packer(field_of(value))
        return record

    return pack


def _array_packer(kind: ir.Array) -> _QuickPacker:
    element, dtype = _quick_packer(kind.element, repeat(0)), dtype_of(kind)
    base, shape, has_bools = dtype.base, dtype.shape, ir.BOOL in scalars_in(kind.element)

    def pack(value: Any) -> bytes:
        if type(value) is np.ndarray and value.dtype == base and value.shape == shape and not has_bools:
            return value.tobytes()
        if type(value) is list and len(value) == shape[0]:
            return b"".join(map(element, value))
        raise TypeError

    return pack
