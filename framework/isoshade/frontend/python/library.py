"""Compiles functions that the framework itself writes in the shader language, such as the rasteriser's.

Library code sees more than a user's shader does, and is trusted more:

- An `ir.Function` can be called, and an `ir.Variable` or `ir.Constant` stands for its value.
- `Annotated[int, ir.INT64]` and `Annotated[int, ir.UINT64]` are 64-bit integers. Narrower ones widen to them.
- Ints wrap, and indices are neither wrapped nor clamped: they must be in range.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from types import FunctionType
from typing import Any, cast

from isoshade import ir
from isoshade.frontend.python.calls.helpers import call_helper, closure_of
from isoshade.frontend.python.model import data, kinds
from isoshade.frontend.python.model.frame import PythonFrame, PythonProgram
from isoshade.frontend.python.model.values import ResourceValue, Runtime, Static, Value, is_none, lift, load
from isoshade.frontend.python.syntax.rules import RULES


def compile_library(
    function: Callable[..., object], *arguments: object
) -> tuple[ir.Function, set[ir.Function]]:
    """A function that calls `function`; and the IR functions that it reaches, which were given to it.

    Each `ir.Type` among the arguments becomes a parameter. The others are compile-time values.
    """
    rules = {ast.Name: _with_ir_values(ast.Name), ast.Attribute: _with_ir_values(ast.Attribute)}
    program = PythonProgram("compute", cast(Any, RULES) | rules, [], is_library=True)
    frame = PythonFrame(program, closure_of(program, cast(FunctionType, _caller)), lambda frame, value: None)
    parameters: list[ir.Variable] = []
    values: list[Value] = []
    for argument in arguments:
        if isinstance(argument, ir.Type):
            parameters.append(ir.Variable(f"argument_{len(parameters)}", argument))
            values.append(load(parameters[-1], kinds.kind_of_type(argument)))
        else:
            values.append(lift(argument))
    returned = call_helper(frame, cast(FunctionType, function), values, {})
    result = None if is_none(returned) else data.materialise(frame, returned).expression
    body = (*frame.body, ir.Return(result)) if result else tuple(frame.body)
    call = ir.Function(function.__name__, tuple(parameters), result.type if result else None, body)
    return call, program.ir_callees


def _caller() -> None:
    """Stands for the code that makes the call."""


def _with_ir_values(kind: type[ast.AST]) -> Callable[[PythonFrame, Any], Value]:
    def rule(frame: PythonFrame, node: ast.AST) -> Value:
        value: Value = RULES[kind](frame, node)
        match value:
            case Static(obj=ir.Variable(space=space, type=ir.Array(element, length)) as variable) if (
                space in (ir.Space.SHARED, ir.Space.STORAGE)
            ):
                return ResourceValue(variable, kinds.Items(kinds.kind_of_type(element), length, "list"))
            case Static(obj=ir.Variable() as variable):
                return load(variable, kinds.kind_of_type(variable.type))
            case Static(obj=ir.Constant() as constant):
                return Runtime(constant, kinds.kind_of_type(constant.type))
        return value

    return rule
