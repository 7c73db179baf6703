"""Checks on plain arguments."""

import operator
from collections.abc import Callable, Iterable
from functools import wraps
from itertools import islice
from math import isfinite
from typing import Any, ParamSpec, TypeVar

from isoshade.errors import Error, nearest, shown
from isoshade.operations import INT_MAX

MAX_ITEMS = 1 << 20  # in a list of names, expectations or rows of arguments

_Choice = TypeVar("_Choice")
_Result = TypeVar("_Result")
_Parameters = ParamSpec("_Parameters")


def allocating(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For a function that copies or converts the caller's arrays, and so may exhaust the host's memory."""

    @wraps(function)
    def guarded(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        try:
            return function(*arguments, **keywords)
        except MemoryError as error:
            raise out_of_memory(error) from None

    return guarded


def out_of_memory(cause: MemoryError) -> Error:
    return Error(f"out of host memory: {cause}".rstrip(": "))


def flag(value: object, what: str) -> bool:
    if not (isinstance(value, int) or _is_numpy_integer(value)) or value not in (0, 1):
        raise Error(f"{what} must be True or False, not {shown(value)}")
    return bool(value)


def _is_numpy_integer(value: object) -> bool:
    import numpy as np  # not above: defining a scene should not load numpy

    return isinstance(value, np.integer | np.bool_)


def whole(value: Any, what: str, least: int = 0, most: int = INT_MAX) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise Error(f"{what} must be a whole number, not {shown(value)}") from None
    if not least <= number <= most:
        bounds = f"at least {least}" if number < least and most == INT_MAX else f"from {least} to {most}"
        raise Error(f"{what} must be {bounds}, not {shown(number)}")
    return number


def wholes(value: Any, what: str, counts: range, least: int = 0) -> tuple[int, ...]:
    try:
        numbers = tuple(islice(value, counts.stop))
    except TypeError:
        numbers = ()
    if len(numbers) not in counts:
        wanted = counts[0] if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
        raise Error(f"{what} must be {wanted} whole numbers, not {shown(value)}")
    return tuple(whole(number, f"each number in {what}", least) for number in numbers)


def finite(value: Any, what: str) -> float:
    try:
        if not getattr(value, "ndim", 0) and isfinite(value):  # older numpy takes an array of one number
            return float(value)
    except (TypeError, OverflowError):
        pass
    raise Error(f"{what} must be a finite number, not {shown(value)}")


def positive(value: Any, what: str) -> float:
    if (number := finite(value, what)) <= 0:
        raise Error(f"{what} must be above zero, not {shown(value)}")
    return number


def listed(value: Any, what: str) -> list[Any]:
    """The items of an iterable, which may turn out to be endless."""
    try:
        items = iter(value)
    except TypeError:
        raise Error(f"{what} must be a list, not {shown(value)}") from None
    if len(found := list(islice(items, MAX_ITEMS + 1))) > MAX_ITEMS:
        raise Error(f"{what} is past the limit of {MAX_ITEMS:,} items")
    return found


def one_of(value: _Choice, what: str, choices: Iterable[str]) -> _Choice:
    known = list(choices)
    if not isinstance(value, str) or value not in known:
        raise Error(
            f"unknown {what} {shown(value)}; {nearest(value[:100] if isinstance(value, str) else '', known)}"
        )
    return value
