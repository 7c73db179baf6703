"""Reading and binding names."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterable
from dataclasses import replace

from isoshade import ir, lang
from isoshade.errors import ShaderError
from isoshade.frontend.python.model import counts, data, optionals, order
from isoshade.frontend.python.model.failures import FollowsFromError
from isoshade.frontend.python.model.flow import variable_of
from isoshade.frontend.python.model.foresight import Foresight
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import (
    Items,
    Kind,
    OptionalKind,
    a,
    conversion_help,
    join,
    optional,
    without_none,
)
from isoshade.frontend.python.model.values import (
    FAILED,
    VARIES,
    Binding,
    Cell,
    KnownVariable,
    NameScope,
    Pack,
    Runtime,
    Static,
    Value,
    Varies,
    describe,
    is_literal,
    is_none,
    lift,
)
from isoshade.operations.numbers import INT_MAX, UINT_MAX

PUBLIC: list[str] = vars(lang)["__all__"]  # the language's names, after `iso.`
_EXACT_IN_A_FLOAT = 2**24


def read(frame: PythonFrame, name: str) -> Value:
    owner = frame.scope.owner(name)
    binding = (owner.names if owner else frame.flow.names).get(name)  # a failed import owns no name
    if binding is FAILED:
        raise FollowsFromError(f"`{name}` has no value, because of an earlier error")
    if owner is None:
        return _outside(frame.scope, name)
    if isinstance(binding, KnownVariable):
        binding = binding.value
    if isinstance(binding, Runtime):
        held = binding.expression
        if isinstance(held, ir.Load):
            binding = Runtime(ir.Load(held.type, held.variable, frame.here), binding.kind)
        return optionals.narrowed(frame, binding) if type(binding.kind) is OptionalKind else binding
    if isinstance(binding, Cell):
        return data.part(frame, binding.box, 0)
    if isinstance(binding, Varies):
        foresee_none(frame, name)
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


def foresee_none(frame: PythonFrame, name: str) -> None:
    """Notes that a name which varies needs a variable with room for None, if that is how it varies."""
    if name in frame.given_none and name in frame.variables:
        frame.foresight.kinds[name] = optional(frame.variables[name].kind)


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
    if name in definition.cells or name in definition.nonlocals:
        _bind_cell(frame, name, value)
        return
    if not _is_single(frame, name):
        _bind_variable(frame, name, value)
        return
    value = order.with_list_built(frame, value)
    if not isinstance(value, Runtime):
        frame.flow.set(name, order.save(frame, value, name))
    elif data.is_table(frame, value):
        frame.flow.set(name, value)
    elif place := order.as_place(frame, value, name):
        frame.flow.set(name, place)
    else:
        previous = frame.variables.get(name)
        home = _variable_for(frame, name, value.kind)
        if value.kind is ir.INT and (variable := ir.root_of(home.expression)):
            if not counts.is_count(frame, value.expression):
                frame.program.counts.discard(variable)
            elif home is not previous:
                frame.program.counts.add(variable)
            if not data.never_negative(frame, value.expression):
                frame.program.never_negative.discard(variable)
            elif home is not previous:
                frame.program.never_negative.add(variable)
        frame.assign(home, value.expression)
        optionals.note_presence(frame, home, False)
        frame.flow.set(name, home)


def _is_single(frame: PythonFrame, name: str) -> bool:
    """Only such a name can stand for a place. The wider test is slow, so it waits until one must."""
    definition = frame.definition
    return definition.is_single(name) or bool(frame.foresight.places and name in definition.block_locals)


def declare(frame: PythonFrame, name: str, kind: Kind) -> None:
    """Fixes the kind of a variable that has none yet."""
    frame.variables.setdefault(name, frame.declare(name, frame.foresight.kinds.get(name, kind)))


def _variable_for(frame: PythonFrame, name: str, kind: Kind) -> Runtime:
    if name not in frame.variables or frame.variables[name].kind != kind:
        frame.variables[name] = frame.declare(name, kind)
    return frame.variables[name]


def _bind_variable(frame: PythonFrame, name: str, value: Value) -> None:
    home, kind = frame.variables.get(name), data.kind_if_data(frame, value)
    foreseen = frame.foresight.kinds.get(name)
    _check_assumptions(frame, name, value, kind)
    if home is None:
        first = _first_kind(value, kind, foreseen)
        if first is None:
            frame.flow.set(name, order.save(frame, value, name))
            if is_none(value):
                frame.given_none.add(name)
            return
        home = _variable_for(frame, name, first)
    _check_fits(frame, name, home, value, frame.foresight)
    exact = None
    if kind is ir.INT and foreseen and without_none(foreseen) is ir.FLOAT:
        exact = frame.exact_ints.setdefault(name, frame.declare(name, ir.INT))
        frame.assign(exact, data.materialise(frame, value, ir.INT).expression)
        value = value if isinstance(value, Static) else exact
    stored = data.materialise(frame, value, home.kind)
    frame.assign(home, stored.expression)
    optionals.note_presence(frame, home, not (kind is None or isinstance(kind, OptionalKind)))
    if exact:
        frame.flow.set(name, KnownVariable(value if isinstance(value, Static) else exact, home, exact))
    elif isinstance(value, Static) and (kind is None or without_none(home.kind) in (kind, ir.UINT)):
        frame.flow.set(name, KnownVariable(value, home))
    elif isinstance(known := data.as_stored(value, stored), Static):
        frame.flow.set(name, KnownVariable(known, home))
    else:
        frame.flow.set(name, home)


def _first_kind(value: Value, kind: Kind | None, foreseen: Kind | None) -> Kind | None:
    """The kind of a variable whose first value is `value`; None if that needs no variable."""
    if foreseen and (kind or is_none(value)):
        return foreseen
    only_a_uint = isinstance(value, Static) and kind is ir.INT and INT_MAX < value.obj <= UINT_MAX
    return ir.UINT if only_a_uint else kind


def _check_fits(frame: PythonFrame, name: str, home: Runtime, value: Value, foresight: Foresight) -> None:
    """Refuses a value that its variable cannot hold. If a wider one could, the next attempt has that."""
    old, kind = home.kind, data.kind_if_data(frame, value)
    if without_none(old) is ir.UINT and is_literal(value):
        return
    needed = optional(old) if is_none(value) else kind and join(old, kind)
    if needed == old:
        return
    if needed and (without_none(old), without_none(needed)) in ((old, old), (ir.INT, ir.FLOAT)):
        foresight.kinds[name] = needed
    raise _changes_type(name, home, kind, value)


def _check_assumptions(frame: PythonFrame, name: str, value: Value, kind: Kind | None) -> None:
    """Fails the attempt if a loop around this line took `name` to stay None or an int, and it does not."""
    for loop, was_none in frame.assumed_narrow.get(name, ()):
        is_inside = loop.lineno <= getattr(frame.node, "lineno", 0) <= (loop.end_lineno or 0)
        if is_inside and not (is_none(value) if was_none else kind is ir.INT):
            frame.foresight.widened_in.add((loop, name))
            if kind and was_none:
                frame.foresight.kinds[name] = optional(kind)
            raise ShaderError(f"`{name}` changes its type in this loop")


def _bind_cell(frame: PythonFrame, name: str, value: Value) -> None:
    owner = frame.scope.owner(name)
    if owner is None:
        raise ShaderError(
            f"`{name}` belongs to a function outside the shader, which cannot change it",
            help="return the value, or store it in an `iso.Storage`",
        )
    is_own = name in frame.definition.cells
    if is_own and name not in frame.cells:
        kind = _first_kind(value, data.kind_if_data(frame, value), frame.foresight.kinds.get(name))
        box = frame.declare(name, Items(kind or data.kind_of(frame, value), 1, "list"))
        frame.cells[name] = Cell(box, frame.foresight)
    cell = frame.cells[name] if is_own else owner.names.get(name)
    if not isinstance(cell, Cell):
        read(frame, name)  # which says why it has no value
        raise ShaderError(f"`{name}` needs a value before this function is called")
    place = data.materialise(frame, data.part(frame, cell.box, 0))
    _check_fits(frame, name, place, value, cell.foresight)
    is_small = (
        isinstance(value, Static) and isinstance(value.obj, int) and abs(value.obj) <= _EXACT_IN_A_FLOAT
    )
    if (
        cell.foresight.kinds.get(name) is ir.FLOAT
        and data.kind_if_data(frame, value) is ir.INT
        and not is_small
    ):
        raise ShaderError(
            f"`{name}` also holds floats, and as one this int could lose digits",
            help="convert it with `float(...)`",
        )
    frame.assign(place, data.materialise(frame, value, place.kind).expression)
    frame.changes_objects = True
    if is_own:
        frame.flow.set(name, cell)


def _changes_type(name: str, home: Runtime, kind: Kind | None, value: Value) -> ShaderError:
    old = home.kind
    if (old, kind) == (ir.INT, ir.UINT):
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
    owned = owned and name not in definition.cells and name not in frame.foresight.kinds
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
    stored_into, changed = frame.definition.stored_into, frame.foresight.changed_inputs
    if changed and not changed.isdisjoint(inputs_in(value.expression)):
        return True
    return name in stored_into or (bool(stored_into) and isinstance(value.expression, ir.Construct))


def inputs_in(value: ir.Expression) -> list[str]:
    """The names of the stage's inputs that an object is, or is put together from."""
    if isinstance(value, ir.Construct) and isinstance(value.type, ir.Struct):
        return [name for part in value.arguments for name in inputs_in(part)]
    root = ir.root_of(value)
    return [root.name] if root and root.space is ir.Space.INPUT else []


def enter_loop(frame: PythonFrame, loop: ast.stmt) -> None:
    """Forgets what is known of the names that a run-time loop binds."""
    for name in frame.definition.bound_in[loop]:
        binding = frame.flow.names.get(name)
        if isinstance(binding, Cell) or binding is FAILED:
            continue
        if home := frame.variables.get(name):
            optionals.note_presence(frame, home, False)
        if _is_single(frame, name):
            frame.flow.set(name, None)
        elif (narrow := _if_narrow(binding)) and (loop, name) not in frame.foresight.widened_in:
            frame.assumed_narrow.setdefault(name, []).append((loop, isinstance(narrow, Static)))
            frame.flow.set(name, narrow)
        elif binding is not None:
            frame.flow.set(name, variable_of(binding) or VARIES)


def _if_narrow(binding: Binding | None) -> Binding | None:
    """What holds in every round of a loop, if a name that is None or an int stays so."""
    if isinstance(binding, KnownVariable) and binding.as_int:
        return KnownVariable(binding.as_int, binding.variable, binding.as_int)
    return binding if isinstance(binding, Static) and is_none(binding) else None


def keywords_of(values: dict[str, Value]) -> Pack:
    return Pack(tuple(values.values()), "dict", tuple(values))
