"""Matches the arguments of a call with the callee's parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any

from isoshade.errors import ShaderError
from isoshade.frontend.python.calls.annotations import conform
from isoshade.frontend.python.model import names
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.values import (
    Closure,
    Pack,
    Value,
)

Keywords = dict[str, Value]


def match_arguments(
    name: str, signature: Signature, arguments: Sequence[Any], keywords: Keywords
) -> Keywords:
    """The arguments by parameter, leaving out those that were not given."""
    try:
        return dict(signature.bind_partial(*arguments, **keywords).arguments)
    except TypeError as error:
        raise ShaderError(
            f"wrong arguments for `{name}`: {error}", help=f"it takes ({', '.join(signature.parameters)})"
        ) from None


def require(name: str, parameters: Sequence[str], given: Mapping[str, object]) -> None:
    if missing := [f"`{parameter}`" for parameter in parameters if parameter not in given]:
        raise ShaderError(f"the call to `{name}` lacks {', '.join(missing)}")


def by_parameter(
    frame: PythonFrame, callee: Closure, arguments: Sequence[Value], keywords: Keywords
) -> Keywords:
    definition = callee.definition
    if not keywords and len(arguments) == len(definition.node.args.args) == len(definition.parameters):
        given = dict(zip(definition.parameters, arguments, strict=True))
    else:
        matched: dict[str, Any] = match_arguments(definition.name, definition.signature, arguments, keywords)
        for name, parameter in definition.signature.parameters.items():
            if parameter.kind is Parameter.VAR_POSITIONAL:
                matched[name] = Pack(matched.get(name, ()))
            elif parameter.kind is Parameter.VAR_KEYWORD:
                matched[name] = names.keywords_of(matched.get(name, {}))
        matched = callee.defaults | matched
        require(definition.name, list(definition.parameters), matched)
        given = {name: matched[name] for name in definition.parameters}
    for name, value in given.items():
        declaration = definition.parameters[name]
        if declaration is definition.node.args.vararg or declaration is definition.node.args.kwarg:
            continue
        try:
            given[name] = conform(frame, value, callee.declared.get(name))
        except ShaderError as error:
            error.span = frame.span_of(value)
            error.notes.append((f"for `{name}`, declared here", definition.file.span(declaration)))
            raise
    return given
