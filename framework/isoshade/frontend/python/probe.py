"""Compiles a call to any helper outside a shader, so that it can be tested on a device."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from inspect import signature
from types import FunctionType
from typing import Any, NamedTuple, cast

from isoshade import ir
from isoshade.errors import Error, ShaderError
from isoshade.frontend.python.calls import dispatch
from isoshade.frontend.python.calls.annotations import besides_none, declared_kind
from isoshade.frontend.python.calls.helpers import closure_of
from isoshade.frontend.python.decorators import undecorated
from isoshade.frontend.python.entry import within_the_stack
from isoshade.frontend.python.integers import formats
from isoshade.frontend.python.model import data, kinds
from isoshade.frontend.python.model.failures import each_of
from isoshade.frontend.python.model.frame import PythonFrame, PythonProgram
from isoshade.frontend.python.model.kinds import Kind, StructKind
from isoshade.frontend.python.model.values import Pack, Static, Value, is_none, key_of, lift, load
from isoshade.frontend.python.syntax.rules import RULES
from isoshade.lang import reflection


class CompiledCall(NamedTuple):
    """A call, as statements of a fragment shader."""

    variables: tuple[ir.Variable, ...]  # of the module
    parameters: tuple[ir.Variable, ...]  # locals that must hold the run-time arguments
    arguments: list[tuple[ir.Value, ...]]  # their values, for each row
    body: ir.Block
    result: ir.Expression | None  # to be read after `body`
    python_value: Callable[[ir.Value], Any]  # of the result


def _caller() -> None:
    """Stands for the shader that makes the call."""


def compile_probe(function: Callable[..., Any], rows: Sequence[Sequence[Any]]) -> CompiledCall:
    """Arguments that are data become run-time values. Others must be the same in every row."""
    program = PythonProgram("fragment", RULES, [])
    frame = PythonFrame(program, closure_of(program, cast(FunctionType, _caller)), lambda frame, value: None)
    if len({len(row) for row in rows}) != 1:
        raise Error("every row must have the same number of arguments")
    parameters: list[ir.Variable] = []
    arguments: list[Value] = []
    columns: list[list[ir.Value]] = []
    for (name, annotation), column in zip(
        _parameters(function, rows[0]), zip(*rows, strict=True), strict=True
    ):
        values = _converted(name, annotation, column)
        kind = _kind(frame, name, annotation, values)
        if kind is None:
            arguments.append(values[0])
            continue
        parameters.append(ir.Variable(name, kinds.ir_type(kind)))
        arguments.append(load(parameters[-1], kind))
        columns.append(
            [data.constant_value(data.materialise(frame, x, kind, True).expression) for x in values]
        )
    try:
        with within_the_stack():
            returned = dispatch.call(frame, lift(function), arguments, {})
            nothing = is_none(returned)
            result = None if nothing else data.materialise(frame, _with_none_held(frame, returned))
            ending = ir.Return(result.expression if result else None)
            result_type = result.expression.type if result else None
            probe = ir.Function("probe", tuple(parameters), result_type, (*frame.body, ending))
            probe = program.finished(probe)
    except ShaderError as error:
        for each in each_of(error):
            each.notes = [note for note in each.notes if note[1] != frame.here]
        if error.span in (None, frame.here):
            called = program.closures.get(function) if isinstance(function, FunctionType) else None
            error.span = called.definition.span if called else None
        raise
    return CompiledCall(
        tuple(program.variables),
        probe.parameters,
        [tuple(column[number] for column in columns) for number in range(len(rows))],
        probe.body[:-1],
        cast(ir.Return, probe.body[-1]).value,
        lambda value: _python_value(result.kind, value) if result else None,
    )


def _with_none_held(frame: PythonFrame, result: Value) -> Value:
    """A tuple whose items are all data, though some are always None."""
    if isinstance(result, Pack) and result.flavor == "tuple":
        return Pack(tuple(_with_none_held(frame, item) for item in result.items))
    return data.materialise(frame, result, kinds.optional(ir.BOOL)) if is_none(result) else result


def _parameters(function: Callable[..., Any], row: Sequence[Any]) -> list[tuple[str, Any]]:
    """The name and any annotation of each argument."""
    named: list[tuple[str, Any]] = [(f"argument_{number + 1}", None) for number in range(len(row))]
    plain = getattr(function, "__func__", function)
    if isinstance(plain, FunctionType):
        annotations = {}
        with suppress(ShaderError):  # as in any call to a helper
            annotations = reflection.annotations_of(undecorated(plain))
        for number, parameter in enumerate([*signature(function).parameters.values()][: len(row)]):
            if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                break
            named[number] = parameter.name, annotations.get(parameter.name)
    return named


def _converted(name: str, annotation: Any, column: Sequence[Any]) -> list[Static]:
    annotation = besides_none(annotation)
    if declared_kind(annotation) is None:
        return [lift(value, name) for value in column]
    return [lift(value if value is None else reflection.coerce(value, annotation), name) for value in column]


def _kind(frame: PythonFrame, name: str, annotation: Any, values: Sequence[Static]) -> Kind | None:
    found = [data.kind_if_data(frame, value) for value in values]
    if all(found):
        return declared_kind(besides_none(annotation)) or kinds.join_all([*filter(None, found)], f"`{name}`")
    if any(found) and all(kind or is_none(value) for kind, value in zip(found, values, strict=True)):
        return data.common_kind(frame, values, f"`{name}`")
    if len(set(map(key_of, values))) > 1:
        raise Error(f"`{name}` is not data, so it must be the same in every row")
    return None


def _python_value(kind: Kind, value: Any) -> Any:
    if kind is ir.INT and isinstance(value, tuple):
        return formats.python_value(value)
    if isinstance(kind, ir.Scalar | ir.Vector | ir.Matrix):
        return reflection.python_value(kind, value)
    if isinstance(kind, kinds.OptionalKind):
        return _python_value(kind.inner, value[1]) if value[0] else None
    parts = list(map(_python_value, kinds.parts_of(kind), value))
    if isinstance(kind, StructKind):
        return reflection.instance_of(kind.cls, parts)
    return tuple(parts) if kinds.flavor_of(kind) == "tuple" else parts
