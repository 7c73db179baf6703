"""Python's order of evaluation: a value is saved before anything later can change it."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.model import data
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.values import LoopItems, Method, Pack, Runtime, Value, describe

_READ_ONLY = (ir.Space.UNIFORM, ir.Space.CONSTANT, ir.Space.INPUT)


def with_list_built(frame: PythonFrame, value: Value) -> Value:
    """Makes a new list into run-time data, since from here on it may be shared and stored into."""
    if isinstance(value, Pack) and value.flavor == "list" and (kind := data.kind_if_data(frame, value)):
        return data.materialise(frame, value, kind)
    return value


def save(frame: PythonFrame, value: Value, name: str = "value") -> Value:
    """`value` in a form that later stores and assignments leave alone."""
    value = with_list_built(frame, value)
    if isinstance(value, Runtime):
        root = data.fixed_root(frame, value.expression)
        # A temporary is never rebound, but it is an object, which a tuple's name may be used to store into.
        intact = isinstance(value.expression, ir.Load) or not frame.definition.stored_into
        if root and ((root in frame.temporaries and intact) or root.space in _READ_ONLY):
            return value
        return data.spill(frame, value, name)
    if isinstance(value, Pack):
        return replace(value, items=tuple(save(frame, item, name) for item in value.items))
    if isinstance(value, Method):
        return Method(save(frame, value.owner, name), value.function)
    if isinstance(value, LoopItems):
        raise cannot_keep(value)
    return value


def cannot_keep(value: LoopItems) -> ShaderError:
    return ShaderError(
        f"{describe(value)} cannot be kept for later", help="write it in the loop or call that reads it"
    )


def after(frame: PythonFrame, earlier: list[Value], node: ast.AST) -> Value:
    """Evaluates `node`. If that changes anything, `earlier` operands are first saved, in place."""
    mark, changes = frame.mark(), frame.changes
    value = frame.evaluate(node)
    if frame.changes != changes and earlier:
        with frame.back_at(mark):
            # An iterator has already saved what it reads.
            earlier[:] = [x if isinstance(x, LoopItems) else save(frame, x, "operand") for x in earlier]
    return value


def operands(frame: PythonFrame, nodes: Sequence[ast.AST]) -> list[Value]:
    """Evaluates `nodes` from left to right."""
    values: list[Value] = []
    for node in nodes:
        values.append(after(frame, values, node))
    return values
