"""Evaluating annotations that were left as text, as `from __future__ import annotations` leaves them."""

import inspect
import re
from collections.abc import Mapping
from contextlib import suppress
from types import FrameType, NoneType, SimpleNamespace
from typing import Any, ForwardRef, get_type_hints

from isoshade.errors import ShaderError

# The latest struct of each name, by module and enclosing definition. A function's text annotations
# may name one that its closure does not hold.
_STRUCTS: dict[tuple[str, str], dict[str, type]] = {}


def remember_struct(cls: type) -> None:
    _STRUCTS.setdefault((cls.__module__, cls.__qualname__.rpartition(".")[0]), {})[cls.__name__] = cls


def structs_around(definition: Any) -> dict[str, type]:
    """The structs made in the functions and classes that enclose a definition."""
    found: dict[str, type] = {}
    path = definition.__qualname__.split(".")
    for depth in range(1, len(path)):
        found |= _STRUCTS.get((definition.__module__, ".".join(path[:depth])), {})
    return found


def calling_frame(depth: int) -> FrameType:
    """The frame `depth` calls above that of the function that asks."""
    frame = inspect.currentframe()
    for _ in range(depth + 1):
        assert frame
        frame = frame.f_back
    assert frame
    return frame


def local_scope(annotations: Mapping[str, Any], frame: FrameType | None) -> dict[str, Any]:
    """The locals of `frame` that annotations name. A decorator takes these before the frame ends."""
    if frame is None or frame.f_locals is frame.f_globals:
        return {}
    names = frame.f_locals
    return {word: names[word] for word in re.findall(r"\w+", repr(annotations)) if word in names}


def evaluated(
    owner: str, annotations: Mapping[str, Any], module: dict[str, Any], scope: Mapping[str, Any]
) -> dict[str, Any]:
    results = {}
    for name, annotation in annotations.items():
        if not _holds_text(annotation):
            results[name] = annotation
            continue
        holder = SimpleNamespace(__annotations__={name: annotation})
        try:
            result = get_type_hints(holder, module, dict(scope), include_extras=True)[name]
        except ShaderError:
            raise
        except Exception as error:  # an annotation is any expression
            raise ShaderError(f"cannot evaluate the annotation of `{name}` in `{owner}`: {error}") from error
        results[name] = None if result is NoneType else result
    return results


def _holds_text(annotation: Any) -> bool:
    return isinstance(annotation, str | ForwardRef) or any(
        map(_holds_text, getattr(annotation, "__args__", ()))
    )


def annotations_of(function: Any, scope: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """A function's annotations by parameter name, and `"return"`. `scope` is from `local_scope`."""
    annotations = function.__annotations__
    if not any(map(_holds_text, annotations.values())):
        return dict(annotations)
    names: dict[str, Any] = {**structs_around(function), **(scope or {})}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet bound
            names[name] = cell.cell_contents
    names |= {each.__name__: each for each in getattr(function, "__type_params__", ())}
    return evaluated(function.__name__, annotations, function.__globals__, names)
