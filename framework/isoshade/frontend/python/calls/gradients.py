"""Compiles `iso.gradient` to a request, which `isoshade.autodiff` meets once the shader is checked."""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any, cast

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.python.calls.helpers import call_helper
from isoshade.frontend.python.gradients import gradient, gradient_at
from isoshade.frontend.python.model import data, kinds
from isoshade.frontend.python.model.failures import each_of
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.values import Method, Runtime, Value, describe
from isoshade.lang import copy


def _gradient(frame: PythonFrame, function: Value, /) -> Value:
    return Method(function, gradient_at)


def _gradient_at(
    frame: PythonFrame, function: Value, point: Value, /, *arguments: Value, **keywords: Value
) -> Value:
    from isoshade import autodiff  # most programs never need it

    kind = data.kind_of(frame, point)
    kind = ir.FLOAT if kind is ir.INT else kind
    if not autodiff.holds_floats(kinds.ir_type(kind)):
        raise ShaderError(
            f"a gradient is taken by the first argument, and {describe(point)} holds no floats",
            help="convert it to floats",
        )
    # In a variable, it is passed as one run-time value, even if it is a constant or a table.
    variable = data.spill(frame, data.materialise(frame, point, kind, coerced=True), "point")
    frame.program.has_gradient = True
    try:
        return call_helper(
            frame, cast(FunctionType, _gradient_of), [variable, function, *arguments], keywords
        )
    except ShaderError as error:
        for each in each_of(error):
            each.notes = [
                (text, frame.here if _is_in_this_file(span) else span)
                for text, span in each.notes
                if _gradient_of.__name__ not in text
            ]
            each.span = frame.here if _is_in_this_file(each.span) else each.span
        raise


def _is_in_this_file(span: Span | None) -> bool:
    return span is not None and span.file == __file__


def _gradient_of(point: Any, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Shader code. It gives any callable an IR function round it, whose first parameter is the point."""
    return _requested(function(copy(point), *arguments, **keywords), point)


def _requested(value: float, point: Any) -> Any:
    """Only a name for `_request`, in shader code."""


def _request(frame: PythonFrame, value: Value, point: Runtime, /) -> Value:
    from isoshade import autodiff

    if data.kind_if_data(frame, value) not in (ir.FLOAT, ir.INT):
        raise ShaderError(
            f"`iso.gradient` needs a function that returns a float, but this returns {describe(value)}",
            help="take the gradient of one component at a time",
        )
    result = data.materialise(frame, value, ir.FLOAT, coerced=True)
    request = autodiff.request_gradient(result.expression, point.expression, frame.here)
    return Runtime(request, point.kind)


GRADIENTS: dict[object, Callable[..., Value]] = {
    gradient: _gradient,
    gradient_at: _gradient_at,
    _requested: _request,
}
