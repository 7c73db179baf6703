"""Checks on what users pass to scenes."""

from collections.abc import Collection, Iterable
from math import isfinite
from operator import index
from typing import Any, TypeAlias

from isoshade.errors import Error
from isoshade.host.checks import one_of

Size: TypeAlias = tuple[int, int]  # width, height
Names: TypeAlias = tuple[str, ...]


def checked_size(size: Any) -> Size:
    try:
        width, height = map(index, size)
    except (TypeError, ValueError):
        raise Error(f"a size is (width, height) in whole pixels, not {size!r}") from None
    if width < 1 or height < 1:
        raise Error(f"a size must be at least 1x1, not {width}x{height}")
    return width, height


def image_names(images: Any, known: Collection[str]) -> Names:
    names = tuple(images) if isinstance(images, Iterable) and not isinstance(images, str) else ()
    if not names:
        raise Error(f"`images=` takes a list of one or more names, such as {list(known)}, not {images!r}")
    for name in names:
        if name == "depth" and name not in known:
            raise Error("this scene has no depth image; declare it with `depth=True`")
        one_of(name, "image", known)
    return names


def finite(name: str, value: Any) -> float:
    try:
        if isfinite(value):
            return float(value)
    except (TypeError, OverflowError):
        pass
    raise Error(f"{name} must be a finite number, not {value!r}")


def positive(name: str, value: Any) -> float:
    if (number := finite(name, value)) <= 0:
        raise Error(f"{name} must be above zero, not {value!r}")
    return number


def count(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or value < 1:
        raise Error(f"{name} must be a whole number above zero, not {value!r}")
    return index(value)
