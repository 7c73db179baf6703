"""Checks on what users pass to scenes."""

from collections.abc import Collection, Iterable
from operator import index
from typing import Any, TypeAlias

from isoshade.api.checks import listed, one_of
from isoshade.errors import Error, shown

Size: TypeAlias = tuple[int, int]  # width, height
Names: TypeAlias = tuple[str, ...]


def checked_size(size: Any) -> Size:
    try:
        width, height = map(index, size)
    except (TypeError, ValueError):
        raise Error(f"a size is (width, height) in whole pixels, not {shown(size)}") from None
    if width < 1 or height < 1:
        raise Error(f"a size must be at least 1x1, not {shown(width)}x{shown(height)}")
    return width, height


def image_names(images: Any, known: Collection[str]) -> Names:
    several = isinstance(images, Iterable) and not isinstance(images, str)
    names = tuple(listed(images, "`images=`")) if several else ()
    if not names:
        raise Error(
            f"`images=` takes a list of one or more names, such as {list(known)}, not {shown(images)}"
        )
    for name in names:
        if isinstance(name, str) and name == "depth" and name not in known:
            raise Error("this scene has no depth image; declare it with `depth=True`")
        one_of(name, "image", known)
    return names
