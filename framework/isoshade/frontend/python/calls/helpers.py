"""Calls to Python functions. Each is compiled once for each shape of its arguments."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from inspect import Parameter, Signature
from itertools import combinations
from types import FunctionType
from typing import Any, cast

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python import limits, source
from isoshade.frontend.python.calls import references
from isoshade.frontend.python.calls.annotations import conform, declared_kind
from isoshade.frontend.python.model import counts, data, kinds, names, optionals, order
from isoshade.frontend.python.model.choices import either
from isoshade.frontend.python.model.definition import Definition
from isoshade.frontend.python.model.failures import combined, each_of
from isoshade.frontend.python.model.foresight import Foresight, with_foresight
from isoshade.frontend.python.model.frame import PythonFrame, PythonProgram, Specialisation, Statements
from isoshade.frontend.python.model.values import (
    NONE,
    Binding,
    Cell,
    Closure,
    KnownVariable,
    LoopItems,
    Method,
    NameScope,
    Pack,
    Runtime,
    Static,
    Value,
    Varies,
    computed,
    describe,
    is_none,
    is_uint,
    key_of,
    lift,
    load,
)
from isoshade.lang import reflection

Keywords = dict[str, Value]

_REFUSED = {
    ast.Global: ("a shader cannot assign globals", "return the value, or store it in an `iso.Storage`"),
    ast.Yield: ("a shader cannot be or call a generator", "return a list or a tuple"),
    ast.YieldFrom: ("a shader cannot be or call a generator", "return a list or a tuple"),
}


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


def _by_parameter(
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


class _Boundary:
    """Splits values that pass between functions into their shape and their run-time parts."""

    def __init__(self, frame: PythonFrame, returning: bool = False) -> None:
        self.frame = frame
        self.returning = returning
        self.parts: dict[ir.Variable, Runtime] = {}
        self.captured: list[int] = []  # for each object that a closure uses, which of `_objects` it is
        self._objects: dict[ir.Variable, tuple[int, Value]] = {}
        self._open: list[Closure] = []
        self._closures = 0

    def shape(self, value: Value, name: str) -> Value:
        value = order.with_list_built(self.frame, value)
        match value:
            case Runtime() if not data.is_table(self.frame, value):
                variable = ir.Variable(name, value.expression.type, span=value.expression.span)
                self.parts[variable] = value
                return load(variable, value.kind)
            case Pack():
                return replace(value, items=tuple(self.shape(item, name) for item in value.items))
            case Method():
                return Method(self.shape(value.owner, name), value.function)
            case Closure():
                return self.closure(value)
            case LoopItems():
                raise order.cannot_keep(value)
        return value

    def closure(self, closure: Closure) -> Closure:
        """A copy that holds the present values of the names it uses."""
        definition, outdated_by = closure.definition, closure.outdated_by
        if any(closure is other for other in self._open):
            raise _recursion(definition)
        if self.returning and outdated_by:
            raise ShaderError(
                f"the function returned here uses `{outdated_by}`, which its caller may go on to rebind",
                help=f"give the function its own copy, with a default: `{outdated_by}={outdated_by}`",
            )
        self._open.append(closure)
        self._closures += 1
        limits.CLOSURES.check(self._closures)
        captured: dict[str, Binding | None] = {}
        for name in definition.free:
            if owner := closure.scope.owner(name):
                held = owner.names.get(name)
                captured[name] = self._capture(held.value if isinstance(held, KnownVariable) else held, name)
                if not (self.returning or isinstance(held, Cell)) and (held is None or name in owner.rebound):
                    outdated_by = name
        defaults = {name: self.shape(value, name) for name, value in closure.defaults.items()}
        self._open.pop()
        scope = NameScope(closure.scope.function, None, captured, captured)
        return Closure(definition, scope, defaults, closure.declared, outdated_by)

    def _capture(self, held: Value | Cell | Varies | None, name: str) -> Binding | None:
        """An object that several closures use is passed once, so that each sees the others' stores."""
        if held is None or isinstance(held, Varies):
            names.foresee_none(self.frame, name)
            return held
        if isinstance(held, Cell):
            return replace(held, box=cast(Runtime, self._capture(held.box, name)))
        if isinstance(held, Runtime):
            held = optionals.narrowed(self.frame, held)
        match held:
            case Runtime(expression=ir.Load(type=type, variable=variable)) if not (
                isinstance(type, ir.Scalar) or self.returning or self.frame.program.is_library
            ):
                if variable not in self._objects:
                    self._objects[variable] = len(self._objects), self.shape(held, name)
                number, shape = self._objects[variable]
                self.captured.append(number)
                return shape
        return self.shape(held, name)


def _filled(shape: Value, parts: Mapping[ir.Variable, Value]) -> Value:
    """`shape` with a value for each of its placeholders."""
    match shape:
        case Runtime(expression=ir.Load(variable=variable)):
            return parts.get(variable, shape)
        case Pack():
            return replace(shape, items=tuple(_filled(item, parts) for item in shape.items))
        case Method():
            return Method(_filled(shape.owner, parts), shape.function)
        case Closure():
            captured: dict[str, Binding | None] = {
                name: _filled_binding(held, parts) for name, held in shape.scope.names.items()
            }
            defaults = {name: _filled(value, parts) for name, value in shape.defaults.items()}
            return replace(shape, scope=replace(shape.scope, names=captured), defaults=defaults)
    return shape


def _filled_binding(held: Binding | None, parts: Mapping[ir.Variable, Value]) -> Binding | None:
    if isinstance(held, Cell):
        return replace(held, box=cast(Runtime, _filled(held.box, parts)))
    return _filled(held, parts) if isinstance(held, Value) else held


def _recursion(definition: Definition) -> ShaderError:
    return ShaderError(f"`{definition.name}` is recursive, and a GPU has no call stack", help="use a loop")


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
    given = _by_parameter(frame, closure, arguments, keywords)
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
    program, boundary = frame.program, _Boundary(frame)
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
        program.specialisations[key] = _specialise(frame, key, closure, shapes, tuple(boundary.parts))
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
    return _filled(helper.result, dict(zip(helper.parts, parts, strict=True)))


def _specialise(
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
        raise _recursion(definition)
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
        boundary = _Boundary(frame, returning=True)
        value = _filled(boundary.shape(value, "result"), boundary.parts)  # a closure keeps its present values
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
            boundary = _Boundary(frame, returning=True)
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
