"""Calls to Python functions. Each is compiled once for each shape of its arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from types import FunctionType

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python import limits, source
from isoshade.frontend.python.calls import references
from isoshade.frontend.python.calls.annotations import declared_kind
from isoshade.frontend.python.calls.arguments import Keywords, by_parameter
from isoshade.frontend.python.calls.boundary import Boundary, filled
from isoshade.frontend.python.calls.specialising import specialise
from isoshade.frontend.python.model import counts, data, kinds
from isoshade.frontend.python.model.choices import either
from isoshade.frontend.python.model.definition import Definition
from isoshade.frontend.python.model.frame import PythonFrame, PythonProgram, Specialisation
from isoshade.frontend.python.model.values import (
    NONE,
    Closure,
    NameScope,
    Runtime,
    Static,
    Value,
    computed,
    is_uint,
    key_of,
    lift,
    load,
)
from isoshade.lang import reflection


def closure_of(program: PythonProgram, function: FunctionType) -> Closure:
    if function not in program.closures:
        file, node = source.locate(function, program.files)
        definition = file.analysed[node] = file.analysed.get(node) or Definition(file, node)
        positional = [parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args)]
        given = dict(zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False))
        defaults: Keywords = {
            name: lift(value, name) for name, value in (given | (function.__kwdefaults__ or {})).items()
        }
        program.closures[function] = Closure(definition, NameScope(function), defaults, _declared(function))
    return program.closures[function]


def _declared(function: FunctionType) -> dict[str, kinds.Kind | None]:
    try:
        annotations = reflection.annotations_of(function)
    except ShaderError:  # they name what only a type checker imports; the arguments give the types
        return {}
    return {name: declared_kind(annotation) for name, annotation in annotations.items()}


def _as_argument(frame: PythonFrame, value: Value) -> Value:
    """A float, vector or struct as data, so that one compiled helper serves every such constant."""
    kind = data.kind_if_data(frame, value) if isinstance(value, Static) else None
    if kind is None or kind in (ir.INT, ir.BOOL) or kinds.flavor_of(kind) or kinds.holds_array(kind):
        return value
    if isinstance(kind, kinds.StructKind) and not kind.converts:  # it may be a shader's compile-time settings
        return value
    return data.materialise(frame, value, kind)


def call_helper(
    frame: PythonFrame, callee: Closure | FunctionType, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    closure = callee if isinstance(callee, Closure) else closure_of(frame.program, callee)
    given = by_parameter(frame, closure, arguments, keywords)
    if not all(isinstance(value, Static) for value in given.values()):
        # A widened int stays known where it may meet a uint, so that it can wrap there as in Python.
        has_uint = any(map(is_uint, given.values()))
        given = {
            name: value if has_uint and data.is_widened(value) else _as_argument(frame, value)
            for name, value in given.items()
        }
    return _call(
        frame, replace(closure, defaults={}) if closure.defaults else closure, given, {}, frozenset()
    )


def _call(
    frame: PythonFrame,
    callee: Closure,
    given: Keywords,
    same: dict[str, str],
    apart: frozenset[frozenset[str]],
) -> Value:
    """The helper has a copy of each argument, so an object that it changes must be passed only once.

    `same` leads from a parameter to an earlier one with the same object. `apart` has pairs that differ.
    Where only the indices can tell, as in `collide(ps[i], ps[j])`, there is a call for each case.
    """
    program, boundary = frame.program, Boundary(frame)
    shapes: Keywords = {}
    positions: dict[str, int] = {}
    for name, value in given.items():
        position = len(boundary.parts)
        shapes[name] = shapes[same[name]] if name in same else boundary.shape(value, name)
        if isinstance(value, Runtime) and len(boundary.parts) > position:
            positions[name] = position
    closure = boundary.closure(callee)
    counted = counts.pass_on(frame, closure.definition, given, shapes)
    key = (
        key_of(closure),
        tuple(boundary.captured),
        tuple(same.items()),
        counted,
        *map(key_of, shapes.values()),
    )
    if key not in program.specialisations:
        limits.SPECIALISATIONS.check(len(program.specialisations) + 1)
        program.specialisations[key] = specialise(frame, key, closure, shapes, tuple(boundary.parts))
    helper, arguments = program.specialisations[key], list(boundary.parts.values())
    changed = (
        {path[0] for path in program.sharing.check(helper.function).changes}
        if helper.returning_arguments
        else ()
    )
    for (first, one), (second, other) in combinations(positions.items() if changed else (), 2):
        pair = frozenset((first, second))
        if pair in apart or not (one in changed or other in changed):
            continue
        if test := references.same_place(frame, arguments[one].expression, arguments[other].expression):
            joined = {name: first if to == second else to for name, to in same.items()} | {second: first}
            cases = [
                partial(_call, frame, callee, given, *case)
                for case in ((joined, apart), (same, apart | {pair}))
            ]
            return either(frame, computed(test, ir.BOOL), cases)
    frame.costly += 1
    frame.changes_objects |= helper.changes_objects and helper.has_effects
    frame.inlined_calls += 1 + helper.inlined_calls
    limits.INLINED_CALLS.check(frame.inlined_calls)
    pairs = [frozenset(map(positions.__getitem__, pair)) for pair in apart if pair <= positions.keys()]
    return _result(frame, helper, arguments, pairs)


def call_ir(frame: PythonFrame, function: ir.Function, arguments: Sequence[Value]) -> Value:
    """A call from library code to a function that is in the IR already."""
    given = [
        data.materialise(frame, argument, kinds.kind_of_type(parameter.type), coerced=True)
        for argument, parameter in zip(arguments, function.parameters, strict=True)
    ]
    kind = kinds.kind_of_type(function.result) if function.result else None
    parts = [ir.Variable("result", function.result)] if function.result else []
    result = load(parts[0], kind) if kind else NONE
    frame.costly += 1
    frame.program.ir_callees.add(function)
    helper = Specialisation(function, result, parts, kind, ir.has_effects(function), False, 0, None)
    return _result(frame, helper, given)


def _result(
    frame: PythonFrame, helper: Specialisation, given: Sequence[Runtime], apart: Sequence[frozenset[int]] = ()
) -> Value:
    function, kind = helper.function, helper.kind
    arguments = tuple(argument.expression for argument in given)
    if helper.returning_arguments:
        if (result := references.call(frame, helper, arguments, apart)) is None:
            return helper.result
    elif kind is None:
        if helper.has_effects:
            frame.effect(ir.Invoke(function, arguments, None, frame.here))
        return helper.result
    elif helper.has_effects:
        variable, result = frame.temporary(f"{function.name}_result", kind)
        frame.effect(ir.Invoke(function, arguments, variable, frame.here))
    else:
        call = ir.Call(kinds.ir_type(kind), function, arguments, frame.here)
        if isinstance(helper.result, Runtime):
            return data.derived(frame, call, kind, given)
        result = data.spill(frame, Runtime(call, kind), f"{function.name}_result")
    parts = [result] if len(helper.parts) == 1 else data.parts(frame, result)
    return filled(helper.result, dict(zip(helper.parts, parts, strict=True)))
