"""Checks on what users pass to scenes."""

from collections.abc import Collection, Iterable, Mapping
from operator import index
from typing import Any, NamedTuple, TypeAlias

from isoshade.api.checks import listed, one_of
from isoshade.errors import Error, shown

Size: TypeAlias = tuple[int, int]  # width, height
Names: TypeAlias = tuple[str, ...]
ParameterValues: TypeAlias = Mapping[str, Any]


class Unparsed(NamedTuple):
    """A value as it was typed on the command line. The parameter's type says how to read it."""

    text: str


def checked_size(size: Any) -> Size:
    try:
        width, height = map(index, size)
    except (TypeError, ValueError):
        raise Error(f"a size is (width, height) in whole pixels, not {shown(size)}") from None
    if width < 1 or height < 1:
        raise Error(f"a size must be at least 1x1, not {shown(width)}x{shown(height)}")
    return width, height


def parameter_values(params: Any) -> dict[str, Any]:
    """Only their form is checked here. Their names and types are known once the scene is set up."""
    if params is None:
        return {}
    if not isinstance(params, Mapping) or not all(isinstance(name, str) for name in params):
        raise Error(f"a scene's parameters are a dict of names to values, not {shown(params)}")
    return dict(params)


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
