"""Helpers that change their arguments.

The IR copies arguments in. So such a helper returns the arguments that it changed along with its result,
and its caller copies the changed parts back. The sharing rule refuses any call where that is not the same
as passing a reference.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import takewhile
from typing import cast

from isoshade import ir, operations
from isoshade.errors import ShaderError
from isoshade.frontend.python.checks.aliases import Path
from isoshade.frontend.python.checks.places import assignments_of_places
from isoshade.frontend.python.checks.sharing import CopyingCall, HelperSummary
from isoshade.frontend.python.model import data, names, order
from isoshade.frontend.python.model.definition import names_in
from isoshade.frontend.python.model.frame import PythonFrame, Specialisation, Statements
from isoshade.frontend.python.model.values import Runtime
from isoshade.ir import build


def with_returns(block: Sequence[ir.Statement], returns: Mapping[ir.Return, Statements]) -> ir.Block:
    """`block` with other statements in the place of each `return`."""
    filled: Statements = []
    for old in block:
        if isinstance(old, ir.Return):
            filled += returns[old]
        elif isinstance(old, ir.If):
            then, otherwise = with_returns(old.then, returns), with_returns(old.otherwise, returns)
            filled.append(ir.If(old.condition, then, otherwise, old.span))
        elif isinstance(old, ir.Loop):
            filled.append(ir.Loop(old.condition, with_returns(old.body, returns), old.step, old.span))
        else:
            filled.append(old)
    return tuple(filled)


def returning_arguments(function: ir.Function, positions: Sequence[int], reaches_end: bool) -> ir.Function:
    """`function`, returning a tuple of the parameters at `positions` and then its result."""
    if not positions:
        return function
    changed = [function.parameters[position] for position in positions]
    type = operations.tuple_type([*(each.type for each in changed), *filter(None, [function.result])])

    def extended(old: ir.Return) -> Statements:
        return [
            ir.Return(ir.Construct(type, (*map(build.load, changed), *filter(None, [old.value]))), old.span)
        ]

    body = (*function.body, ir.Return()) if reaches_end else function.body
    returns = {node: extended(node) for node in ir.walk(*body) if isinstance(node, ir.Return)}
    return replace(function, result=type, body=with_returns(body, returns))


def checked(frame: PythonFrame, function: ir.Function) -> HelperSummary:
    """Applies the sharing rule. Where a copy loses a store, the next attempt has names stand for places."""
    sharing, places = frame.program.sharing, frame.foresight.places

    def has_learnt() -> bool:
        known = len(places)
        places.update(() if frame.program.is_library else assignments_of_places(sharing, function))
        return len(places) > known

    try:
        summary = sharing.check(function)
    except ShaderError:
        has_learnt()
        raise
    if summary.missed and has_learnt():
        raise ShaderError(f"`{function.name}` changes an argument through another name")
    return summary


def same_place(frame: PythonFrame, first: ir.Expression, second: ir.Expression) -> ir.Expression | None:
    """The condition under which two objects are in one place; None if they never are."""
    home, steps = data.home_of(frame, first), (order.steps_of(first), order.steps_of(second))
    if home is None or home is not data.home_of(frame, second) or len(steps[0]) != len(steps[1]):
        return None
    tests = []
    for pair in zip(*steps, strict=True):
        one, other = (
            ir.Constant(ir.INT, x.number) if isinstance(x, ir.Field) else cast(ir.Index, x).index
            for x in pair
        )
        if not (isinstance(one, ir.Constant) and isinstance(other, ir.Constant)):
            tests.append(operations.apply("eq", one, other))
        elif one.value != other.value:
            return None
    return reduce(partial(operations.apply, "and"), tests) if tests else build.TRUE


def keep_arguments(frame: PythonFrame, parameters: Sequence[ir.Variable], following: ast.stmt) -> None:
    """Gives each name that `following` rebinds a new variable, so that its parameter keeps its stores."""
    if frame.errors or frame.program.is_library:
        return
    for name in frame.definition.parameters:
        old = frame.variables.get(name)
        is_object = old is not None and data.home_of(frame, old.expression) in parameters
        if old and is_object and frame.definition.sites[name] > 1 and name in names_in(following):
            frame.variables[name] = frame.declare(name, old.kind)
            names.bind(frame, name, names.read(frame, name))


def call(
    frame: PythonFrame,
    helper: Specialisation,
    arguments: tuple[ir.Expression, ...],
    apart: Collection[frozenset[int]],
) -> Runtime | None:
    """Calls a helper that changes its arguments, and gives the run-time parts of its result."""
    sharing, function = frame.program.sharing, helper.returning_arguments
    assert function is not None
    summary = sharing.check(helper.function)
    homes = {position: data.home_of(frame, arguments[position]) for position in summary.returned}
    if (
        inputs := {name for position in homes for name in names.inputs_in(arguments[position])}
        - frame.foresight.changed_inputs
    ):
        frame.foresight.changed_inputs |= inputs
        raise ShaderError(f"`{function.name}` changes an input of the shader")
    places = {
        position: order.pinned_place(frame, arguments[position]) for position, home in homes.items() if home
    }
    in_memory = [position for position, home in homes.items() if home and home.space in data.MEMORY]
    if in_memory:
        _refuse_early_readers(function)
    before = {position: frame.new_temporary(places[position].type, "before") for position in in_memory}
    with frame.block() as copies:
        for position, old in before.items():
            frame.emit(ir.Assign(old, places[position], frame.here))
    _add_copies(frame, copies)

    variable, result = (
        frame.temporary(f"{function.name}_result", helper.kind) if helper.kind else (None, None)
    )
    returned = (
        frame.new_temporary(function.result, "returned") if summary.returned and function.result else None
    )
    invoke = ir.Invoke(function, arguments, returned.variable if returned else variable, frame.here)
    sharing.copying_calls[invoke] = CopyingCall(helper.function, variable, places.keys(), apart)
    (frame.effect if helper.has_effects or in_memory else frame.emit)(invoke)
    frame.changes += bool(places)
    frame.changes_objects = True
    if returned is None:
        return result

    with frame.block() as copies:
        if result:
            frame.assign(result, build.part(returned, len(summary.returned)))
        for position, place in places.items():
            changed = build.part(returned, summary.returned.index(position))
            for steps in _changed_parts(path[1:] for path in summary.changes if path[0] == position):
                if position in before:
                    _store_if_changed(
                        frame, *(_part(each, steps) for each in (place, changed, before[position]))
                    )
                else:
                    frame.emit(ir.Assign(_part(place, steps), _part(changed, steps), frame.here))
    _add_copies(frame, copies)
    return result


def _add_copies(frame: PythonFrame, copies: Statements) -> None:
    frame.program.sharing.copies.update(node for node in ir.walk(*copies) if isinstance(node, ir.Assign))
    frame.body += copies


def _refuse_early_readers(function: ir.Function) -> None:
    for node in ir.walk(*function.body, calls=True):
        if isinstance(node, ir.Barrier) or (isinstance(node, ir.Jump) and node.kind == "discard"):
            raise ShaderError(
                f"`{function.name}` waits or discards, so its change to this element would come too late",
                help="pass the buffer and the index instead",
            )


def _changed_parts(changes: Iterable[Path]) -> list[Path]:
    """The fewest parts, at constant steps, that hold all of `changes`."""
    parts = {tuple(takewhile(lambda step: isinstance(step, int), path)) for path in changes}
    return sorted(path for path in parts if not any(path[:depth] in parts for depth in range(len(path))))


def _part(value: ir.Expression, steps: Path) -> ir.Expression:
    for step in steps:
        value = build.component(value, step) if isinstance(value.type, ir.Vector) else build.part(value, step)
    return value


def _store_if_changed(
    frame: PythonFrame, place: ir.Expression, new: ir.Expression, old: ir.Expression
) -> None:
    """Other invocations see this memory, so writing an old value back could undo a store of theirs."""
    if isinstance(place.type, ir.Scalar):
        pair = [operations.apply("float_bits_to_uint", x) if x.type is ir.FLOAT else x for x in (new, old)]
        frame.emit(ir.If(operations.apply("ne", *pair), (ir.Assign(place, new, frame.here),), (), frame.here))
        return
    count = len(ir.parts_of(place.type))
    frame.program.unroll(count)
    for step in range(count):
        _store_if_changed(frame, *(_part(each, (step,)) for each in (place, new, old)))
