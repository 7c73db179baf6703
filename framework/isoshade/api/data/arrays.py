"""Arrays as people have them, into the 32-bit words that a device holds."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from isoshade import ir
from isoshade.api.resource import Resource
from isoshade.errors import Error, Unsupported, shown
from isoshade.lang import reflection
from isoshade.runtime.readback import Array as Array
from isoshade.runtime.readback import DType as DType
from isoshade.tensors.foreign import REFUSALS, host_array, is_tensor, unreadable
from isoshade.tensors.views import Tensor

if TYPE_CHECKING:
    from isoshade.tensors.sharing import TensorSharing

Values: TypeAlias = Array | Tensor

MAX_LISTED = 1 << 27  # numbers in nested lists, which may repeat one row and so take no memory
MAX_STACKED = 1 << 30
MAX_AXES = 32
_SEARCHED_ROW = 64

_SCALARS = {ir.FLOAT: "float32", ir.INT: "int32", ir.UINT: "uint32", ir.BOOL: "bool"}
_WORDS = {"f": "float32", "i": "int32", "u": "uint32", "b": "uint32"}


def dtype(annotation: object) -> DType:
    """The numpy dtype of a struct, or of any other shader type."""
    return dtype_of(reflection.type_of(annotation))


@lru_cache(maxsize=1024)
def dtype_of(type: ir.Type) -> DType:
    match type:
        case ir.Scalar():
            return np.dtype(_SCALARS[type])
        case ir.Vector(scalar, size):
            return np.dtype((_SCALARS[scalar], (size,)))
        case ir.Matrix(columns, rows):
            return np.dtype(("float32", (rows, columns)))
        case ir.Array(element, int(length)):
            inner = dtype_of(element)
            return np.dtype((inner.base, (length, *inner.shape)))
        case ir.Struct():
            return np.dtype([(name, dtype_of(field)) for name, field in type.fields])
    raise Error(f"{type} has no numpy dtype")


@lru_cache(maxsize=1024)
def stored(dtype: DType) -> DType:
    """The packed, 32-bit dtype in which a device holds `dtype`."""
    if dtype.shape:
        return np.dtype((stored(dtype.base), dtype.shape))
    if dtype.names:
        return np.dtype([(name, stored(dtype[name])) for name in dtype.names])
    if dtype.kind not in _WORDS:
        raise Error(f"a device holds floats, integers and bools, not {dtype}")
    return np.dtype(_WORDS[dtype.kind])


def _is_struct_object(value: object) -> bool:
    """A named tuple is left to numpy, which reads it as a row."""
    return reflection.is_struct(type(value)) and not isinstance(value, tuple)


def as_array(value: object, what: str) -> Array:
    """Any array-like of numbers, or of structs."""
    try:
        if isinstance(value, np.ndarray):
            array = np.asarray(value)
        elif isinstance(value, list | tuple) and value and _is_struct_object(value[0]):
            array = conform(value, reflection.type_of(type(value[0])), what)
        elif is_tensor(value) and not isinstance(value, Resource):
            array = host_array(value, what)
        else:
            _check_nesting(value, what)
            array = _stacked(value, what)
    except (TypeError, ValueError, OverflowError, RuntimeError, BufferError) as error:
        raise unreadable(value, what, error) from None
    if array.dtype.kind not in _WORDS and not array.dtype.names:
        raise Error(f"{what} must hold real numbers of up to 64 bits, not {shown(value)}")
    return array


def _stacked(value: object, what: str) -> Array:
    """numpy reads lists of numbers far sooner, so tensors are looked for only in one that it cannot read."""
    with suppress(*REFUSALS):
        if (array := np.asarray(value)).dtype != object:
            return array
    if isinstance(value, list | tuple):
        value = [_without_tensors(item, what) for item in value]
    return np.asarray(value)


def _without_tensors(item: object, what: str) -> object:
    """A long row is left alone: a list may repeat it any number of times, and take no memory to do so."""
    if isinstance(item, list | tuple) and len(item) <= _SEARCHED_ROW:
        return [as_array(part, what) if is_tensor(part) else part for part in item]
    return as_array(item, what) if is_tensor(item) else item


def as_values(sharing: TensorSharing | None, value: object, what: str) -> Values:
    """A tensor that is on the device stays there."""
    if sharing and is_tensor(value) and not isinstance(value, Resource):
        return sharing.borrow(value, what) or as_array(value, what)
    return as_array(value, what)


def with_axis(values: Values, axis: int) -> Values:
    return values.with_axis(axis) if isinstance(values, Tensor) else np.expand_dims(values, axis)


def _check_nesting(value: Any, what: str) -> None:
    """Judges by the first item of each list, since numpy would visit them all before it failed."""
    count = 1
    for _ in range(MAX_AXES + 1):
        if count > 1 and isinstance(value, np.ndarray) and count * value.size > MAX_STACKED:
            raise Unsupported(f"{what} is past the limit of {MAX_STACKED:,} numbers in a list of arrays")
        if not isinstance(value, list | tuple | range) or not value:
            return
        count, value = count * len(value[: MAX_LISTED + 1] if type(value) is range else value), value[0]
        if count > MAX_LISTED:
            raise Unsupported(
                f"{what} is past the limit of {MAX_LISTED:,} items in lists; pass a numpy array"
            )
    raise Unsupported(f"{what} is past the limit of {MAX_AXES} lists inside each other")


def cast(array: Array, to: DType, what: str) -> Array:
    """`array` in another dtype, refusing any value that it cannot hold. Fields go by name."""
    if array.dtype == to:
        return array
    if to.names or array.dtype.names:
        return _cast_fields(array, to, what)
    if to.kind in "iu" and array.size and not np.can_cast(array.dtype, to):
        limits = np.iinfo(to)
        for value in (array.min().item(), array.max().item()):
            if not limits.min <= value <= limits.max:
                raise Error(f"{what} holds {value}, which does not fit {to}")
        if array.dtype.kind == "f" and (fractions := array[array != np.trunc(array)]).size:
            raise Error(
                f"{what} holds {fractions.flat[0]}, which is not a whole number, so does not fit {to}"
            )
    if to.kind != "f" or (array.dtype.itemsize <= to.itemsize and array.dtype.kind == "f"):
        return array.astype(to, order="C")
    try:
        with np.errstate(over="raise"):
            return array.astype(to, order="C")
    except FloatingPointError:
        finite = array[np.isfinite(array)]
        largest = max(finite.min().item(), finite.max().item(), key=abs)
        raise Error(
            f"{what} holds {largest}, which does not fit {to}: its largest number is {np.finfo(to).max:g}"
        ) from None


def _cast_fields(array: Array, to: DType, what: str) -> Array:
    if not to.names:
        raise Error(f"{what} has the fields {', '.join(array.dtype.names or ())}; pass one of them")
    if missing := [name for name in to.names if name not in (array.dtype.names or ())]:
        raise Error(f"{what} lacks the field `{missing[0]}`; `iso.dtype` gives a struct's dtype")
    result = np.empty(array.shape, to)
    for name in to.names:
        if array.dtype[name].shape != to[name].shape:
            raise Error(f"`{name}` in {what} has the shape {array.dtype[name].shape}, not {to[name].shape}")
        result[name] = cast(array[name], to[name].base, f"`{name}` in {what}")
    return result


def conform(value: Any, type: ir.Type, what: str) -> Array:
    """Any number of values of `type`, in the base of its dtype. The caller checks the shape."""
    while isinstance(type, ir.Array):
        type = type.element
    if not isinstance(type, ir.Struct):
        return cast(as_array(value, what), dtype_of(type).base, what)
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        return cast(np.asarray(value), dtype_of(type), what)
    if not isinstance(value, list | tuple) or _is_record(value, type):
        return _from_records([value], type, what).reshape(())
    _check_nesting(value, what)
    if value and isinstance(value[0], list | tuple) and not _is_record(value[0], type):
        rows = [conform(row, type, what) for row in value]
        if len({row.shape for row in rows}) > 1:
            raise Error(f"the rows of {what} differ in length")
        return np.stack(rows)
    return _from_records(value, type, what)


def _is_record(value: object, type: ir.Struct) -> bool:
    """Whether `value` is a tuple of the fields of one struct, rather than a tuple of such structs."""
    if not isinstance(value, tuple) or len(value) != len(type.fields):
        return False
    whole = any(
        reflection.is_struct(item.__class__) and reflection.type_of(item.__class__) == type for item in value
    )
    named = hasattr(value, "_fields") or all(isinstance(item, Mapping | np.void) for item in value)
    return type.name == "tuple" or not (whole or named)


def _from_records(records: Any, type: ir.Struct, what: str) -> Array:
    result = np.empty(len(records), dtype_of(type))
    for number, (name, field) in enumerate(type.fields if len(records) else ()):
        try:
            column = [field_of(record, name, number, type) for record in records]
        except (AttributeError, LookupError, ValueError):
            raise Error(f"{what} must be made of {type} values, but lacks the field `{name}`") from None
        values = conform(column, field, f"`{name}` in {what}")
        if values.shape != result[name].shape:
            raise Error(f"`{name}` in {what} must be {field}, not of shape {values.shape[1:]}")
        result[name] = values
    return result


def field_of(record: Any, name: str, number: int, type: ir.Struct) -> Any:
    if isinstance(record, Mapping | np.void | np.ndarray):
        return record[name]  # type: ignore[call-overload,unused-ignore]
    return record[number] if _is_record(record, type) else getattr(record, name)


def words_of(array: Array, what: str) -> NDArray[np.uint8]:
    """The bytes that a device holds for `array`: its own memory, if that is already right."""
    return bytes_of(cast(array, stored(array.dtype), what))


def bytes_of(array: Array) -> NDArray[np.uint8]:
    return np.frombuffer(np.ascontiguousarray(array), np.uint8)
