"""The opaque values that a differentiated function sees, and the values that may hold some."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from math import prod
from typing import Any, NoReturn

import numpy as np

from isoshade import ir
from isoshade.api.data.arrays import Array, DType, as_array, conform, dtype_of, stored, words_of
from isoshade.api.inputs.each import Each
from isoshade.api.resource import Resource
from isoshade.errors import Error, shown
from isoshade.gradients.adjoints import Piece, Route, Slot
from isoshade.gradients.memory import FLOAT32
from isoshade.lang import reflection
from isoshade.tensors.capsules import HOST
from isoshade.tensors.foreign import is_tensor, library_of, place_of

_FIRST_CODE = 0x3F000001  # the bits of a float just above a half, which no integer input accepts
_OPERATORS = "add sub mul matmul truediv floordiv mod divmod pow and or xor lshift rshift"
_OTHER_USES = (
    "array array_ufunc array_function bool int float complex index iter contains getitem setitem "
    "neg pos abs invert round eq ne lt le gt ge reduce_ex"
)


class Argument:
    """An argument of `iso.vjp`, as its function sees it. Only its `shape` and `dtype` can be looked at."""

    def __init__(self, given: Any, what: str) -> None:
        self._what = what
        if isinstance(given, Resource):
            raise Error(f"{what} must be an array or a tensor, not {given!r}; `read()` gives an array")
        if getattr(given, "requires_grad", False):
            given = given.detach()
        self.dtype: DType
        # Torch is slow to answer DLPack's own question.
        if is_tensor(given) and (getattr(given, "is_cuda", False) or place_of(given, what) != HOST):
            self._value, self.dtype, held = _copy_of_tensor(given, what), FLOAT32, given.dtype
            has_floats = "float" in str(held)
        else:
            is_struct = reflection.is_struct(type(given))
            array = conform(given, reflection.type_of(type(given)), what) if is_struct else None
            self._value = np.array(as_array(given, what) if array is None else array)
            held = self.dtype = self._value.dtype
            has_floats = any(_float_fields(self._value))
        if not has_floats:
            raise Error(
                f"{what} holds {held}, which has no gradient; make it of floats, "
                "or let the function use it without taking it as an argument"
            )
        self.shape: tuple[int, ...] = tuple(self._value.shape)
        self.slot = Slot(prod(self.shape) * stored(self.dtype).itemsize // 4)

    def __repr__(self) -> str:
        return f"<{self._what}, of shape {self.shape}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError(f"{self!r} has no length")
        return self.shape[0]

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"there is no `{name}`: {self._refusal()}")

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise Error(self._refusal())

    def _refusal(self) -> str:
        return (
            f"{self._what} is opaque, since its gradient would be lost here: the function can only pass it "
            "to a draw, a kernel, `device.buffer`, `device.texture`, `write` or `iso.each`. "
            "Do anything else in a shader, or before the call"
        )


for _name in (*_OPERATORS.split(), *(f"r{each}" for each in _OPERATORS.split()), *_OTHER_USES.split()):
    setattr(Argument, f"__{_name}__", Argument._refuse)


def is_array_of_floats(value: object) -> bool:
    """Whether it is an argument that a call would take in the same way from a buffer."""
    return type(value) is Argument and value.dtype.kind == "f" and bool(value.shape) and 0 not in value.shape


def value_of(argument: Argument) -> Any:
    """A private copy from before the function ran: an array, or a tensor if that is not on the host."""
    return argument._value


def _copy_of_tensor(tensor: Any, what: str) -> Any:
    """Its own library makes it, since no device is known until the function uses one."""
    library = library_of(tensor)
    if not (copy := getattr(library, "clone", None) or getattr(library, "copy", None)):
        raise Error(
            f"{what} must be copied before the function runs, but its library has neither `clone` nor "
            "`copy`; convert it with the `from_dlpack` of another, such as PyTorch or CuPy"
        )
    return copy(tensor)


def _float_fields(array: Array) -> Iterator[tuple[Array]]:
    """Views of the parts that are floats, each in a tuple."""
    if array.dtype.kind == "f":
        yield (array,)
    for name in array.dtype.names or ():
        yield from _float_fields(array[name])


def parts_of(value: Any) -> Mapping[Any, Any] | None:
    """The items or fields of a value that could hold an argument."""
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and (type(value) is Each or reflection.is_struct(type(value))):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """`value` with `change` applied to each leaf. A struct in which anything changes becomes a dict."""
    if (parts := parts_of(value)) is None:
        return change(value)
    new = {key: mapped(part, change) for key, part in parts.items()}
    if not isinstance(value, list | dict) and all(new[key] is part for key, part in parts.items()):
        return value
    if isinstance(value, list | tuple):
        items = new.values()
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return Each(**new) if type(value) is Each else new


def substituted(value: Any, change: Callable[[Argument], Any]) -> Any:
    return mapped(value, lambda leaf: change(leaf) if type(leaf) is Argument else leaf)


def arguments_in(value: Any) -> list[Argument]:
    """Each once."""
    found: dict[int, Argument] = {}
    substituted(value, lambda argument: found.setdefault(id(argument), argument))
    return list(found.values())


def route_of(value: Any, type: ir.Type | None) -> Route | None:
    """Where the arguments in a value lie, once it is made into words of `type`, or into an array."""
    if not (arguments := arguments_in(value)):
        return None
    if isinstance(value, Argument) and _has_layout(value.dtype, type):
        return Route.to(value.slot)
    # The value is converted as the call converts it, with a code in place of each float of an argument.
    starts = np.cumsum([0, *(each.slot.words for each in arguments)])
    first_codes = {id(each): int(start) for each, start in zip(arguments, starts, strict=False)}
    without = _words(substituted(value, lambda each: np.zeros(each.shape, stored(each.dtype))), type)
    try:
        coded = _words(substituted(value, lambda each: _codes(each, first_codes[id(each)])), type)
    except Error:
        raise Error(f"{shown(value)} puts floats that have a gradient where {type} has integers") from None
    places = np.flatnonzero(coded != without)
    numbers = coded[places].astype(np.int64) - _FIRST_CODE
    owners = np.searchsorted(starts, numbers, "right") - 1
    breaks = np.flatnonzero((np.diff(places) != 1) | (np.diff(numbers) != 1) | (np.diff(owners) != 0)) + 1
    pieces = tuple(
        Piece(
            arguments[owners[at]].slot, int(numbers[at] - starts[owners[at]]), int(places[at]), int(end - at)
        )
        for at, end in zip((0, *breaks), (*breaks, len(places)), strict=True)
        if end > at
    )
    return Route(len(coded), pieces) if pieces else None


def _has_layout(dtype: DType, type: ir.Type | None) -> bool:
    """Whether the words of such an array reach a shader in their own order, with floats as floats."""
    if type is None:
        return True
    while isinstance(type, ir.Array):
        type = type.element
    wanted = dtype_of(type).base
    if dtype.names:
        return stored(dtype) == stored(wanted)
    return wanted.kind == "f" or bool(wanted.names)  # each row may be a struct of floats


def _codes(argument: Argument, first: int) -> Array:
    codes = np.arange(argument.slot.words, dtype=np.uint32) + np.uint32(_FIRST_CODE + first)
    return only_floats(codes.view(stored(argument.dtype)).reshape(argument.shape))


def only_floats(array: Array) -> Array:
    """A copy, with zero in each field that is not a float."""
    result = np.zeros_like(array)
    for (into,), (source,) in zip(_float_fields(result), _float_fields(array), strict=True):
        into[...] = source
    return result


def _words(value: Any, type: ir.Type | None) -> Array:
    what = "a value that holds an argument"
    array = as_array(value, what) if type is None else conform(value, type, what)
    return words_of(array, what).view(np.uint32)
