"""Reading and binding names."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable
from dataclasses import replace

from isoshade import ir, lang
from isoshade.errors import ShaderError
from isoshade.frontend.python.model import data, order
from isoshade.frontend.python.model.flow import variable_of
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import Kind, a, conversion_help, join
from isoshade.frontend.python.model.values import (
    VARIES,
    KnownVariable,
    NameScope,
    Pack,
    Runtime,
    Static,
    Value,
    Varies,
    describe,
    is_literal,
    lift,
)
from isoshade.operations.numbers import INT_MAX, UINT_MAX

PUBLIC: list[str] = vars(lang)["__all__"]  # the language's names, after `iso.`


def read(frame: PythonFrame, name: str) -> Value:
    owner = frame.scope.owner(name)
    if owner is None:
        return _outside(frame.scope, name)
    binding = owner.names.get(name)
    if isinstance(binding, Runtime):
        held = binding.expression
        if isinstance(held, ir.Load):
            return Runtime(ir.Load(held.type, held.variable, frame.here), binding.kind)
        return binding
    if isinstance(binding, KnownVariable):
        return binding.value
    if isinstance(binding, Varies):
        raise ShaderError(
            f"`{name}` holds a compile-time value, but which one depends on a run-time branch or loop",
            help="give it a number, vector or struct on every path, or use it inside each branch",
        )
    if binding is None:
        if any(logged == name for logged, _ in frame.flow.log):
            raise ShaderError(
                f"`{name}` is not assigned on every path that leads here",
                help="give it a value before the branch or loop that assigns it",
            )
        raise ShaderError(f"`{name}` is read before it is assigned", help="assign it first")
    return binding


def _outside(scope: NameScope, name: str) -> Static:
    function = scope.function
    free = function.__code__.co_freevars
    if name in free and function.__closure__:
        try:
            return lift(function.__closure__[free.index(name)].cell_contents, name)
        except ValueError:
            raise ShaderError(f"`{name}` has no value yet in the function around this one") from None
    for namespace in (function.__globals__, vars(builtins)):
        if name in namespace:
            return lift(namespace[name], name)
    help: str | None = f"import it: `from isoshade import {name}`"
    if name not in PUBLIC:
        help = suggestion(name, [*scope.names, *function.__globals__, *PUBLIC])
    raise ShaderError(f"`{name}` is not defined", help=help)


def suggestion(name: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    close = get_close_matches(name, sorted(known), n=1)
    return f"did you mean `{close[0]}`?" if close else None


def bind(frame: PythonFrame, name: str, value: Value) -> None:
    """`name = value`, for a local. A name that is bound in several places has one variable."""
    definition = frame.definition
    if not definition.is_single(name):
        _bind_variable(frame, name, value)
        return
    value = order.with_list_built(frame, value)
    if not isinstance(value, Runtime):
        frame.flow.set(name, order.save(frame, value, name))
    elif data.is_table(frame, value):
        frame.flow.set(name, value)
    else:
        previous = frame.variables.get(name)
        home = _variable_for(frame, name, value.kind)
        if value.kind is ir.INT and (variable := ir.root_of(home.expression)):
            if not data.never_negative(frame, value.expression):
                frame.program.never_negative.discard(variable)
            elif home is not previous:
                frame.program.never_negative.add(variable)
        frame.assign(home, value.expression)
        frame.flow.set(name, home)


def declare(frame: PythonFrame, name: str, kind: Kind) -> None:
    """Fixes the kind of a variable that has none yet."""
    frame.variables.setdefault(name, frame.declare(name, kind))


def _variable_for(frame: PythonFrame, name: str, kind: Kind) -> Runtime:
    if name not in frame.variables or frame.variables[name].kind != kind:
        frame.variables[name] = frame.declare(name, kind)
    return frame.variables[name]


def _bind_variable(frame: PythonFrame, name: str, value: Value) -> None:
    home, kind = frame.variables.get(name), data.kind_if_data(frame, value)
    if home is None:
        if kind is None:
            frame.flow.set(name, order.save(frame, value, name))
            return
        only_a_uint = isinstance(value, Static) and kind is ir.INT and INT_MAX < value.obj <= UINT_MAX
        home = _variable_for(frame, name, ir.UINT if only_a_uint else kind)
    elif home.kind is ir.UINT and is_literal(value):
        pass
    elif kind is None or join(home.kind, kind) != home.kind:
        raise _changes_type(name, home, kind, value)
    stored = data.materialise(frame, value, home.kind)
    frame.assign(home, stored.expression)
    if isinstance(value, Static) and home.kind in (kind, ir.UINT):
        frame.flow.set(name, KnownVariable(value, home))
    elif isinstance(known := data.as_stored(value, stored), Static):
        frame.flow.set(name, KnownVariable(known, home))
    else:
        frame.flow.set(name, home)


def _changes_type(name: str, home: Runtime, kind: Kind | None, value: Value) -> ShaderError:
    old = home.kind
    if (old, kind) == (ir.INT, ir.FLOAT):
        help = f"make it a float from the start: write `0.0` for `0`, or `{name} = float(...)`"
    elif (old, kind) == (ir.INT, ir.UINT):
        help = f"make it a uint from the start: `{name} = uint(...)`"
    elif old is ir.BOOL and kind in (ir.INT, ir.FLOAT):
        help = f"make it {a(kind)} from the start: `{name} = {kind}(...)`"
    elif isinstance(old, ir.Scalar) and isinstance(kind, ir.Vector):
        help = f"make it {a(kind)} from the start, as in `{name} = {kind}(0)`, or use a new name"
    elif kind and (conversion := conversion_help(kind, old)):
        help = f"{conversion}, or use a new name"
    else:
        help = "a variable has one type: use a new name"
    return ShaderError(
        f"`{name}` is {a(old)}, so it cannot become {a(kind) if kind else describe(value)}",
        help=help,
        notes=[(f"`{name}` became {a(old)} here", home.expression.span)],
    )


def bind_parameter(frame: PythonFrame, name: str, value: Value, owned: bool) -> None:
    """Starts a function with `name` bound. An `owned` variable is the function's own to assign."""
    definition = frame.definition
    if owned and isinstance(value, Runtime) and not data.is_table(frame, value):
        span = frame.span(definition.parameters[name])
        frame.variables[name] = Runtime(replace(value.expression, span=span), value.kind)
        frame.flow.set(name, frame.variables[name])
    elif definition.sites[name] > 1 or (isinstance(value, Runtime) and _may_change(frame, name, value)):
        with frame.at(definition.parameters[name]):
            bind(frame, name, value)
    else:
        frame.flow.set(name, value)


def _may_change(frame: PythonFrame, name: str, value: Runtime) -> bool:
    """Whether a parameter may be stored into: by name or, for a struct of varyings, through an alias."""
    stored_into = frame.definition.stored_into
    return name in stored_into or (bool(stored_into) and isinstance(value.expression, ir.Construct))


def enter_loop(frame: PythonFrame, loop: ast.stmt) -> None:
    """Forgets what is known of the names that a run-time loop binds."""
    for name in frame.definition.bound_in[loop]:
        binding = frame.flow.names.get(name)
        if frame.definition.is_single(name):
            frame.flow.set(name, None)
        elif binding is not None:
            frame.flow.set(name, variable_of(binding) or VARIES)


def keywords_of(values: dict[str, Value]) -> Pack:
    return Pack(tuple(values.values()), "dict", tuple(values))
