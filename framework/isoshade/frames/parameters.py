"""A scene's parameters, which are those of its draw function after the frame."""

from __future__ import annotations

import ast
import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import partial
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from isoshade.api.checks import finite, flag, whole
from isoshade.api.data.arrays import as_array
from isoshade.errors import Error, nearest, shown
from isoshade.frames.arguments import ParameterValues, Unparsed
from isoshade.frames.frame import Draw
from isoshade.frames.hints import ColorPicker, Slider
from isoshade.lang.matrix import Matrix
from isoshade.lang.reflection.scopes import evaluated
from isoshade.lang.scalars import uint
from isoshade.lang.vector import Vector

_SWITCH_WORDS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
_BY_NAME = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Any  # without `Annotated`; `object` if there is no annotation
    default: Any  # `inspect.Parameter.empty` if it must be given
    hint: Slider | ColorPicker | None

    def checked(self, value: Any) -> Any:
        """The value as the parameter's type."""
        return _converted(self.type, value, f"the parameter `{self.name}`")


class Parameters:
    def __init__(self, draw: Draw) -> None:
        try:
            listed = list(inspect.signature(draw).parameters.values())[1:]
        except ValueError:  # some functions that are written in C have no signature
            listed = []
        self.declared = {each.name: _declared(each, draw) for each in listed if each.kind in _BY_NAME}
        self._required = [
            each.name for each in self.declared.values() if each.default is inspect.Parameter.empty
        ]

    def checked(self, values: ParameterValues) -> dict[str, Any]:
        """The keywords for a call of the draw function."""
        for name in values:
            if name not in self.declared:
                raise Error(f"the scene has no parameter {name!r}; {nearest(name, list(self.declared))}")
        for name in self._required:
            if name not in values:
                raise Error(f"the parameter `{name}` has no default: give it in `params=`, or with --set")
        return {name: self.declared[name].checked(value) for name, value in values.items()}

    def still_valid(self, values: ParameterValues) -> dict[str, Any]:
        """Those values for an earlier version of the scene that suit this one too."""
        kept = {}
        for name in values.keys() & self.declared.keys():
            with suppress(Error):
                value = values[name]
                # A reload makes an enum anew, so its members are found again by name.
                kept[name] = self.declared[name].checked(value.name if isinstance(value, Enum) else value)
        return kept


def choices_of(annotation: Any) -> dict[str, Any]:
    """The values of a `Literal` or an enum, by their labels. Other types have none."""
    if get_origin(annotation) is Literal:
        return {str(value): value for value in get_args(annotation)}
    return dict(annotation.__members__) if _is_subclass(annotation, Enum) else {}


def _declared(parameter: inspect.Parameter, draw: Draw) -> Parameter:
    name = parameter.name
    if name == "time":
        raise Error("a scene's parameter cannot be named `time`, which is `frame.time`")
    annotation = object if parameter.annotation is parameter.empty else parameter.annotation
    if isinstance(annotation, str):
        annotation = _evaluated(annotation, draw, name)
    annotation, *extras = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
    if any(each is Slider or each is ColorPicker for each in extras):
        raise Error(f"the parameter `{name}` needs a call, as in `iso.Slider(0, 1)` or `iso.ColorPicker()`")
    hint = next((each for each in extras if isinstance(each, Slider | ColorPicker)), None)
    if hint is not None and not _suits(hint, annotation):
        raise Error(f"the parameter `{name}` is {_named(annotation)}, which cannot have {hint}")
    return Parameter(name, object if annotation is Any else annotation, parameter.default, hint)


def _evaluated(annotation: str, draw: Callable[..., Any], name: str) -> Any:
    while isinstance(draw, partial):
        draw = draw.func
    function = inspect.unwrap(draw if inspect.isroutine(draw) else type(draw).__call__)
    nonlocals = inspect.getclosurevars(function).nonlocals
    return evaluated(function.__name__, {name: annotation}, function.__globals__, nonlocals)[name]


def _suits(hint: Slider | ColorPicker, annotation: Any) -> bool:
    if not _is_subclass(annotation, Vector):
        return isinstance(hint, Slider) and annotation in (float, int, uint)
    zeros = np.asarray(annotation(0))
    return zeros.dtype.kind != "b" if isinstance(hint, Slider) else zeros.dtype.kind == "f" and len(zeros) > 2


def _converted(annotation: Any, value: Any, what: str) -> Any:
    if get_origin(annotation) in (Union, UnionType):
        # None is tried first, so that `--set name=None` is not taken for text.
        for option in sorted(get_args(annotation), key=lambda option: option is not NoneType):
            with suppress(Error):
                return _converted(option, value, what)
        raise _mismatch(annotation, value, what)
    if choices := choices_of(annotation):
        return _chosen(choices, value, what)
    if isinstance(value, Unparsed):
        value = _parsed(annotation, value.text)
    if annotation is bool:
        return flag(value, what)
    if annotation is float:
        return finite(value, what)
    if annotation is int:
        return whole(value, what, -(2**63), 2**64 - 1)
    if annotation is uint:
        return uint(whole(value, what, 0, 2**32 - 1))
    if _is_subclass(annotation, Vector | Matrix):
        return _numbers(annotation, value, what)
    if annotation is Path and isinstance(value, str | os.PathLike):
        return Path(value)
    container = get_origin(annotation) or annotation
    if container is np.ndarray:
        return as_array(value, what)
    with suppress(TypeError):  # not every annotation, such as a protocol, can be tested for
        if not isinstance(value, container):
            raise _mismatch(annotation, value, what)
    return value


def _parsed(annotation: Any, text: str) -> Any:
    if annotation in (str, Path):
        return text
    if annotation is bool and text.lower() in _SWITCH_WORDS:
        return _SWITCH_WORDS[text.lower()]
    try:
        return ast.literal_eval(text.strip())
    except (SyntaxError, ValueError, TypeError, RecursionError):
        return text


def _chosen(choices: dict[str, Any], value: Any, what: str) -> Any:
    label = value.text if isinstance(value, Unparsed) else value
    for name, choice in choices.items():
        if isinstance(label, str) and label == name:
            return choice
        if value is choice or (isinstance(value, int | np.integer) and value == choice):
            return choice
    raise Error(f"{what} cannot be {shown(label)}; {nearest(str(label)[:100], list(choices))}")


def _numbers(annotation: Any, value: Any, what: str) -> Any:
    """A vector or a matrix. A matrix is given as rows, as in mathematics."""
    wanted = np.asarray(annotation(0))
    kinds = {"f": "fiu", "b": "b"}.get(wanted.dtype.kind, "iu")
    with suppress(Error):
        given = as_array(value, what)
        if given.shape == wanted.shape and given.dtype.kind in kinds:
            return annotation(given)
    raise _mismatch(annotation, value, what)


def _mismatch(annotation: Any, value: Any, what: str) -> Error:
    given = value.text if isinstance(value, Unparsed) else value
    return Error(f"{what} must be {_named(annotation)}, not {shown(given)}")


def _named(annotation: Any) -> str:
    return f"of the type {annotation.__name__ if isinstance(annotation, type) else annotation}"


def _is_subclass(annotation: Any, base: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, base)
