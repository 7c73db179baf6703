"""How values pass into a helper and out of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python import limits
from isoshade.frontend.python.model import data, names, optionals, order
from isoshade.frontend.python.model.definition import Definition
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.values import (
    Binding,
    Cell,
    Closure,
    KnownVariable,
    LoopItems,
    Method,
    NameScope,
    Pack,
    Runtime,
    Value,
    Varies,
    load,
)


class Boundary:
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
            raise recursion_error(definition)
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


def filled(shape: Value, parts: Mapping[ir.Variable, Value]) -> Value:
    """`shape` with a value for each of its placeholders."""
    match shape:
        case Runtime(expression=ir.Load(variable=variable)):
            return parts.get(variable, shape)
        case Pack():
            return replace(shape, items=tuple(filled(item, parts) for item in shape.items))
        case Method():
            return Method(filled(shape.owner, parts), shape.function)
        case Closure():
            captured: dict[str, Binding | None] = {
                name: _filled_binding(held, parts) for name, held in shape.scope.names.items()
            }
            defaults = {name: filled(value, parts) for name, value in shape.defaults.items()}
            return replace(shape, scope=replace(shape.scope, names=captured), defaults=defaults)
    return shape


def _filled_binding(held: Binding | None, parts: Mapping[ir.Variable, Value]) -> Binding | None:
    if isinstance(held, Cell):
        return replace(held, box=cast(Runtime, filled(held.box, parts)))
    return filled(held, parts) if isinstance(held, Value) else held


def recursion_error(definition: Definition) -> ShaderError:
    return ShaderError(f"`{definition.name}` is recursive, and a GPU has no call stack", help="use a loop")
