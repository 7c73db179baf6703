"""The functions that compile to statements of their own, and what they do on the CPU."""

import operator
from collections.abc import Callable
from copy import copy as shallow_copy
from copy import deepcopy
from dataclasses import fields, is_dataclass
from functools import reduce
from typing import Any, NoReturn, SupportsIndex, TypeVar, cast, overload

from isoshade.errors import Discarded
from isoshade.lang.cpu import OperandError
from isoshade.lang.resources import IntImage2D, Storage, UintImage2D
from isoshade.lang.scalars import uint
from isoshade.lang.values import ivec2
from isoshade.operations.numbers import as_int

__all__ = [
    "atomic_add",
    "atomic_and",
    "atomic_compare_exchange",
    "atomic_exchange",
    "atomic_max",
    "atomic_min",
    "atomic_or",
    "atomic_xor",
    "barrier",
    "copy",
    "discard",
]

_T = TypeVar("_T")
_Integer = TypeVar("_Integer", bound=int)


def copy(value: _T, /) -> _T:
    """A value that shares nothing with `value`, so that a store into either leaves the other alone."""
    if isinstance(value, list | tuple):  # `[v] * 3` holds one object, which `deepcopy` would keep shared
        rebuild: Callable[[Any], _T] = getattr(value, "_make", type(value))  # `_make` is a named tuple's
        return rebuild(map(copy, value))
    if is_dataclass(value) and not isinstance(value, type):
        duplicate = shallow_copy(value)
        for field in fields(value):
            object.__setattr__(duplicate, field.name, copy(getattr(value, field.name)))
        return cast(_T, duplicate)
    return deepcopy(value)


def discard() -> NoReturn:
    """Ends a fragment shader and drops its fragment. On the CPU, raises `iso.Discarded`."""
    raise Discarded("the shader discarded its fragment")


def barrier() -> None:
    """Waits for the whole workgroup, and makes its stores visible to it. On the CPU, does nothing."""


def _update(container: Any, index: Any, field: str | None, change: Callable[[Any], Any]) -> Any:
    if hasattr(container, "store"):
        return _update_texel(container, index, change)
    try:
        *path, last = field.split(".") if field else [""]
        owner = reduce(getattr, path, container[index])
        old = getattr(owner, last) if field else owner
        new = change(old)
        if field:
            setattr(owner, last, new)
        else:
            container[index] = new
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        raise OperandError(f"an atomic updates a number in a list or array: {error}") from None
    return old


def _update_texel(image: Any, at: Any, change: Callable[[Any], Any]) -> Any:
    texel = copy(image.load(at))
    old = texel.x
    texel.x = change(old)
    image.store(at, texel)
    return old


def _wrapped(number: int, like: Any) -> int:
    return uint(number) if isinstance(like, uint) else as_int(number)


class _Atomic:
    """Updates `container[index]`, or its `field` (a dotted path), in one step, and gives its old value.

    The container is storage or shared memory, and the place holds an int or uint, or for `atomic_add` a
    float. It may also be an image of integers, with a texel's coordinates as the index.
    """

    def __init__(self, name: str, combine: Callable[[Any, Any], int]) -> None:
        self.__name__ = name
        self._combine = combine

    def __repr__(self) -> str:
        return f"<function {self.__name__}>"

    def __reduce__(self) -> str:
        return self.__name__

    @overload
    def __call__(self, container: Storage[_Integer], index: SupportsIndex, value: int, /) -> _Integer: ...
    @overload
    def __call__(
        self, container: Storage[Any], index: SupportsIndex, value: float, /, *, field: str
    ) -> Any: ...
    @overload
    def __call__(self, container: Storage[float], index: SupportsIndex, value: float, /) -> float: ...
    @overload
    def __call__(self, container: IntImage2D | UintImage2D, index: ivec2, value: int, /) -> Any: ...
    def __call__(self, container: Any, index: Any, value: Any, /, *, field: str | None = None) -> Any:
        def change(old: Any) -> Any:
            if self is atomic_add and not isinstance(old, SupportsIndex):
                return float(old) + float(value)
            number = old if isinstance(old, uint) else operator.index(old)
            return _wrapped(self._combine(number, operator.index(value)), old)

        return _update(container, index, field, change)


atomic_add = _Atomic("atomic_add", operator.add)
atomic_min = _Atomic("atomic_min", min)
atomic_max = _Atomic("atomic_max", max)
atomic_and = _Atomic("atomic_and", operator.and_)
atomic_or = _Atomic("atomic_or", operator.or_)
atomic_xor = _Atomic("atomic_xor", operator.xor)
atomic_exchange = _Atomic("atomic_exchange", lambda old, new: new)


@overload
def atomic_compare_exchange(
    container: Storage[_Integer], index: SupportsIndex, expected: int, value: int, /
) -> _Integer: ...
@overload
def atomic_compare_exchange(
    container: Storage[Any], index: SupportsIndex, expected: int, value: int, /, *, field: str
) -> Any: ...
@overload
def atomic_compare_exchange(
    container: IntImage2D | UintImage2D, index: ivec2, expected: int, value: int, /
) -> Any: ...
def atomic_compare_exchange(
    container: Any, index: Any, expected: int, value: int, /, *, field: str | None = None
) -> Any:
    """Stores `value` only if the place holds `expected`, in one step, and gives its old value."""

    def change(old: Any) -> int:
        return _wrapped(operator.index(value if old == operator.index(expected) else old), old)

    return _update(container, index, field, change)
