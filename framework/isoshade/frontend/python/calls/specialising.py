"""Compiles a function's body for one shape of its arguments."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.calls import references
from isoshade.frontend.python.calls.annotations import conform
from isoshade.frontend.python.calls.arguments import Keywords
from isoshade.frontend.python.calls.boundary import Boundary, filled, recursion_error
from isoshade.frontend.python.model import data, kinds, names
from isoshade.frontend.python.model.failures import combined, each_of
from isoshade.frontend.python.model.foresight import Foresight, with_foresight
from isoshade.frontend.python.model.frame import PythonFrame, PythonProgram, Specialisation, Statements
from isoshade.frontend.python.model.values import (
    NONE,
    Closure,
    Pack,
    Runtime,
    Value,
    describe,
    is_none,
    key_of,
    load,
)

_REFUSED = {
    ast.Global: ("a shader cannot assign globals", "return the value, or store it in an `iso.Storage`"),
    ast.Yield: ("a shader cannot be or call a generator", "return a list or a tuple"),
    ast.YieldFrom: ("a shader cannot be or call a generator", "return a list or a tuple"),
}


def specialise(
    caller: PythonFrame,
    key: Hashable,
    closure: Closure,
    shapes: Keywords,
    parameters: tuple[ir.Variable, ...],
) -> Specialisation:
    program, definition = caller.program, closure.definition
    # It is not recursion to enter a helper again with other types or functions: `twice(lambda: twice(f))`.
    identity = tuple(data.kind_if_data(caller, each) or key_of(each) for each in (closure, *shapes.values()))
    if identity in program.active:
        raise recursion_error(definition)
    unrolled = program.unrolled

    def attempt(foresight: Foresight) -> Specialisation:
        program.unrolled = unrolled
        return _compile_helper(program, closure, shapes, parameters, foresight)

    program.active.append(identity)
    program.depth += 2
    try:
        if key in program.failures:  # or each call would compile it again, and all that it calls
            raise program.failures[key][0]
        return with_foresight(attempt)
    except ShaderError as error:
        program.failures[key] = error, (closure, shapes)
        noted = combined([error])
        for each in each_of(noted):
            each.notes.append((f"in `{definition.name}`, called here", caller.here))
        raise noted from None
    finally:
        program.active.pop()
        program.depth -= 2


def _compile_helper(
    program: PythonProgram,
    closure: Closure,
    shapes: Keywords,
    parameters: tuple[ir.Variable, ...],
    foresight: Foresight,
) -> Specialisation:
    definition, declared = closure.definition, closure.declared.get("return")
    returns: dict[ir.Return, tuple[ast.AST, Value]] = {}

    def on_return(frame: PythonFrame, value: Value) -> None:
        value = conform(frame, value, declared)
        boundary = Boundary(frame, returning=True)
        value = filled(boundary.shape(value, "result"), boundary.parts)  # a closure keeps its present values
        frame.leave(placeholder := ir.Return(None, frame.here))
        returns[placeholder] = frame.node, value

    def lacks_result() -> bool:
        """The end of the body returns None, in a helper that says it may, or does so elsewhere."""
        nones = [is_none(value) for _, value in returns.values()]
        if not all(nones) and (isinstance(declared, kinds.OptionalKind) or (any(nones) and not declared)):
            on_return(frame, NONE)
            return False
        return not all(nones)

    frame = PythonFrame(program, closure, on_return, foresight)
    seen: set[Value] = set()
    for name, shape in shapes.items():
        if isinstance(shape, Runtime) and shape in seen:  # one object, passed twice
            with frame.at(definition.parameters[name]):
                names.bind(frame, name, shape)
            continue
        if isinstance(shape, Runtime) and not data.is_table(frame, shape):
            seen.add(shape)
        if closure.declared.get(name) is ir.UINT and not data.is_optional(shape):
            with frame.at(definition.parameters[name]):
                names.declare(frame, name, ir.UINT)
        names.bind_parameter(frame, name, shape, owned=True)
    run_body(frame, lacks_result, parameters)
    reaches_end = frame.flow.reachable
    shape, parts, kind, blocks = _returned(frame, returns, declared)
    body = references.with_returns(frame.body, blocks)
    function = ir.Function(
        definition.name, parameters, kinds.ir_type(kind) if kind else None, body, definition.span
    )
    extended = None
    if frame.changes_objects and (summary := references.checked(frame, function)).changes:
        extended = references.returning_arguments(function, summary.returned, reaches_end)
    counts = frame.has_effects, frame.changes_objects, frame.inlined_calls
    return Specialisation(function, shape, parts, kind, *counts, (closure, shapes), extended)


def run_body(
    frame: PythonFrame, lacks_result: Callable[[], bool], parameters: Sequence[ir.Variable] = ()
) -> None:
    """Compiles a function's statements, and refuses a path that ends without the result."""
    definition = frame.definition
    if isinstance(definition.node, ast.AsyncFunctionDef):
        raise ShaderError("a shader cannot be or call an `async` function", definition.span, "remove `async`")
    if node := definition.refused:
        message, help = _REFUSED[type(node)]
        raise ShaderError(message, frame.span(node), help)
    for statement in definition.body:
        if frame.changes_objects:
            references.keep_arguments(frame, parameters, statement)
        frame.run([statement])
    frame.raise_errors()
    if frame.flow.reachable and lacks_result():
        raise ShaderError(
            f"`{definition.name}` can get past this statement without returning a value",
            frame.span(definition.body[-1]),
            "end every path with a `return`",
        )


def _returned(
    frame: PythonFrame, returns: Mapping[ir.Return, tuple[ast.AST, Value]], declared: kinds.Kind | None
) -> tuple[Value, list[ir.Variable], kinds.Kind | None, dict[ir.Return, Statements]]:
    """The shape of the result, its placeholders, their kind together, and the code for each `return`."""
    frame.flow.reachable = True
    same = len({key_of(value) for _, value in returns.values()}) < 2
    common = (
        None
        if same
        else ir.UINT
        if declared is ir.UINT
        else _common_kind(frame, list(returns.values()), declared)
    )
    shape: Value = NONE
    parts: dict[ir.Variable, Runtime] = {}
    kind = None
    blocks = {}
    for placeholder, (node, value) in returns.items():
        with frame.at(node), frame.block() as block:
            boundary = Boundary(frame, returning=True)
            if common:
                whole = data.materialise(frame, value, common)
                variable = ir.Variable("result", whole.expression.type)
                shape, parts = load(variable, common), {variable: whole}
            else:
                shape, parts = boundary.shape(value, "result"), boundary.parts
            values = list(parts.values())
            if len(values) > 1:
                values = [data.materialise(frame, Pack(tuple(values)))]
            kind = values[0].kind if values else None
            frame.emit(ir.Return(values[0].expression if values else None, placeholder.span))
        blocks[placeholder] = block
    return shape, list(parts), kind, blocks


def _common_kind(
    frame: PythonFrame, returns: Sequence[tuple[ast.AST, Value]], declared: kinds.Kind | None
) -> kinds.Kind:
    values = data.with_literals_adopted(frame, [value for _, value in returns])
    if declared is None or isinstance(declared, kinds.OptionalKind) or not any(map(is_none, values)):
        with suppress(ShaderError):  # what follows finds the two paths to blame
            return data.common_kind(frame, values, "the results")
    returns = [(node, value) for (node, _), value in zip(returns, values, strict=True)]
    first_node, first = returns[0]
    common = data.kind_if_data(frame, first)
    for node, value in returns[1:]:
        kind = data.kind_if_data(frame, value)
        joined = common and kind and kinds.join(common, kind)
        if joined is None and key_of(value) != key_of(first):
            help = kinds.conversion_help(kind, common) if common and kind else None
            if declared and (is_none(value) or is_none(first)):
                help = f"if it may return None, declare it `-> {kinds.optional(declared)}`"
            raise ShaderError(
                f"this returns {describe(value)}, but another path returns {describe(first)}",
                frame.span(node),
                help or "return a number, vector or struct of one type on every path",
                [("the other is here", frame.span(first_node))],
            )
        common = joined
    assert common is not None
    return common
