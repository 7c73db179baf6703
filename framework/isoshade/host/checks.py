"""Checks on plain arguments."""

import operator
import reprlib
from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeVar

from isoshade.errors import Error, nearest

INT_MAX = 2**31 - 1

_Choice = TypeVar("_Choice")


def shown(value: object) -> str:
    """A value in a message, however large it is."""
    return reprlib.repr(value)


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


def one_of(value: _Choice, what: str, choices: Iterable[str]) -> _Choice:
    known = list(choices)
    if not isinstance(value, str) or value not in known:
        raise Error(f"unknown {what} {shown(value)}; {nearest(str(value), known)}")
    return value
