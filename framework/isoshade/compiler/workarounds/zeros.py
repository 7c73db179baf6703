"""Keeps a driver from simplifying float arithmetic with a zero that it can see.

Mesa takes `x * 0.0` and `0.0 / x` for 0.0, and `x + 0.0` for `x`, even where they are `precise`. That loses
signs and NaNs. OpenGL has no way to forbid it, and llvmpipe's last step does it whatever SPIR-V asks. The
driver finds zeros after inlining and unrolling, so a value that it may work out to be zero is tied to an
input that it cannot see through. That is done where the value first meets run-time data, and so mostly
outside loops.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from functools import lru_cache
from itertools import takewhile
from typing import TypeAlias, TypeGuard

from isoshade import ir
from isoshade.compiler.workarounds.loop_exits import opaque_zero
from isoshade.ir import Builtin, Expression, Function, Space, Variable
from isoshade.ir.build import cast, load, part, primitive

_Holder: TypeAlias = Variable | Function  # a function holds its result

_ARITHMETIC = ("add", "sub", "mul", "div")
_MOST_HIDDEN = 32  # floats in one value; those of a larger one are hidden as they are used
_IVEC3 = ir.Vector(ir.INT, 3)
_OWN = (Space.LOCAL, Space.PRIVATE)


class _Sight(IntEnum):
    """What a driver's compiler may know of a value. A mixture is the greatest of its parts."""

    NONZERO = 0
    MAYBE_ZERO = 1
    UNKNOWN = 2


def hide_zeros(module: ir.Module) -> ir.Module:
    source, with_input = opaque_zero(module)
    hider = _ZeroHider(_sights(module))
    hidden = hider.module(with_input)
    if not hider.used:
        return module
    entry = replace(hidden.entry, body=(ir.Assign(load(hider.zero), source), *hidden.entry.body))
    return replace(hidden, variables=(*hidden.variables, hider.zero), entry=entry)


@lru_cache(maxsize=1024)
def _floats_in(type: ir.Type) -> int:
    if isinstance(type, ir.Array):
        return (type.length or 0) * _floats_in(type.element)
    return 1 if type is ir.FLOAT else sum(map(_floats_in, ir.parts_of(type)))


def _can_hide(type: ir.Type) -> bool:
    return 0 < _floats_in(type) <= _MOST_HIDDEN


def _has_zero(value: ir.Value) -> bool:
    return 0 in ir.numbers_in(value)


def _is_private_ids(variable: Variable | None) -> TypeGuard[Variable]:
    return variable is not None and variable.space is Space.PRIVATE and variable.type is _IVEC3


def _global_ids(module: ir.Module) -> Iterator[Variable]:
    """Where a kernel's prologue adds the local id to its group's. It is as unknown as an input is."""
    for statement in takewhile(lambda each: isinstance(each, ir.Assign), module.entry.body):
        match statement:
            case ir.Assign(
                place=ir.Load(variable=ids),
                value=ir.Operation(
                    name="add", arguments=(_, ir.Load(variable=Variable(builtin=Builtin.LOCAL_ID)))
                ),
            ):
                changes = [
                    node for node in ir.walk(*module.entry.body, calls=True) if isinstance(node, ir.Assign)
                ]
                if sum(ir.root_of(node.place) is ids for node in changes) == 1:
                    yield ids


def _sources(value: Expression) -> Iterator[_Sight | _Holder]:
    """What the sight of an expression is the greatest of."""
    pending: list[ir.Node] = [value]
    for node in pending:
        if isinstance(node, ir.Constant):
            yield _Sight(_has_zero(node.value))
        elif isinstance(node, ir.Load):
            variable = node.variable
            if variable.space is Space.CONSTANT:
                yield _Sight.MAYBE_ZERO
            elif variable.space not in _OWN:
                yield _Sight.UNKNOWN
            else:  # what is never hidden may be known, as a loop's counter is once the loop is unrolled
                yield variable if _can_hide(variable.type) else _Sight.MAYBE_ZERO
        elif isinstance(node, ir.Call):
            yield node.function if _can_hide(node.type) else _Sight.MAYBE_ZERO
        elif isinstance(node, ir.TextureRead):
            yield _Sight.UNKNOWN
        else:
            if isinstance(node, ir.Operation):
                yield _Sight.MAYBE_ZERO
                if node.name == "convert" and _is_private_ids(root := ir.root_of(node.arguments[0])):
                    yield root
            pending += ir.children(node)


def _flows(function: Function) -> Iterator[tuple[_Holder, Iterator[_Sight | _Holder]]]:
    for node in ir.walk(*function.body):
        if isinstance(node, ir.Assign) and (root := ir.root_of(node.place)) and _can_hide(node.value.type):
            yield root, _sources(node.value)
        elif isinstance(node, ir.Return) and node.value:
            yield function, _sources(node.value)
        elif isinstance(node, ir.Call | ir.Invoke):
            yield from zip(node.function.parameters, map(_sources, node.arguments), strict=True)
            if isinstance(node, ir.Invoke) and node.result:
                yield node.result, iter([node.function])


def _sights(module: ir.Module) -> dict[_Holder, _Sight]:
    """A variable is unknown if any value that it is given is."""
    readers: dict[_Sight | _Holder, list[_Holder]] = defaultdict(list)
    readers[_Sight.UNKNOWN] += _global_ids(module)
    for function in ir.functions_of(module.entry):
        for holder, sources in _flows(function):
            for source in sources:
                readers[source].append(holder)
    sights: dict[_Holder, _Sight] = {}
    for sight in reversed(_Sight):
        pending = readers[sight]
        for holder in pending:
            if holder not in sights:
                sights[holder] = sight
                pending += readers[holder]
    return sights


class _ZeroHider(ir.Rewriter):
    def __init__(self, sights: dict[_Holder, _Sight]) -> None:
        super().__init__()
        self.zero = Variable("unseen_zero", ir.UINT, Space.PRIVATE)
        self.used = False
        self._sights = sights
        self._hiders: dict[ir.Type, Function] = {}
        self._inside: list[Function] = []

    def function(self, old: Function) -> Function:
        self._inside.append(old)
        new = super().function(old)
        self._inside.pop()
        return new

    def statement(self, old: ir.Statement) -> ir.Block:
        if isinstance(old, ir.Return) and old.value:
            return (replace(old, value=self._given(self._inside[-1], old.value)),)
        if isinstance(old, ir.Invoke):
            return (replace(old, function=self.function(old.function), arguments=self._arguments(old)),)
        return super().statement(old)

    def assign(self, old: ir.Assign) -> ir.Assign:
        root = ir.root_of(old.place)
        if root is None or root.space not in _OWN:
            return super().assign(old)
        return ir.Assign(self.expression(old.place), self._given(root, old.value), old.span)

    def expression(self, old: Expression) -> Expression:
        match old:
            case ir.Call():
                return ir.Call(old.type, self.function(old.function), self._arguments(old), old.span)
            case ir.Operation(arguments=(left, right)) if old.name in _ARITHMETIC:
                arguments = self._operand(left, right), self._operand(right, left)
                return ir.Operation(old.type, old.name, arguments, old.span)
            case ir.Construct(arguments=(_, _, *_)) if (
                _can_hide(old.type) and self._sight(old) is _Sight.UNKNOWN
            ):
                return ir.Construct(old.type, tuple(map(self._hidden, old.arguments)), old.span)
            case ir.Operation(name="choose", arguments=(condition, *choices)) if (
                self._sight(condition) is not _Sight.UNKNOWN and self._sight(old) is _Sight.UNKNOWN
            ):
                return replace(old, arguments=(self.expression(condition), *map(self._hidden, choices)))
        return super().expression(old)

    def _sight(self, value: Expression) -> _Sight:
        sight = _Sight.NONZERO
        for source in _sources(value):
            sight = max(
                sight, source if isinstance(source, _Sight) else self._sights.get(source, _Sight.MAYBE_ZERO)
            )
            if sight is _Sight.UNKNOWN:
                break
        return sight

    def _operand(self, value: Expression, other: Expression) -> Expression:
        """Beside a constant, a zero that the driver can see is folded rightly."""
        is_safe = isinstance(other, ir.Constant) and not _has_zero(other.value)
        return self.expression(value) if is_safe else self._hidden(value)

    def _arguments(self, call: ir.Call | ir.Invoke) -> tuple[Expression, ...]:
        return tuple(map(self._given, call.function.parameters, call.arguments))

    def _given(self, holder: _Holder, value: Expression) -> Expression:
        return self._hidden(value) if self._sights.get(holder) is _Sight.UNKNOWN else self.expression(value)

    def _hidden(self, old: Expression) -> Expression:
        new = self.expression(old)
        if not (self._inside[-1].exact and _can_hide(old.type) and self._sight(old) is _Sight.MAYBE_ZERO):
            return new
        self.used = True
        return self._tied(new)

    def _tied(self, value: Expression) -> Expression:
        type = value.type
        if type not in self._hiders:
            given = Variable("value", type)
            body = *self._tie(load(given)), ir.Return(load(given))
            self._hiders[type] = Function("unseen", (given,), type, body)
        return ir.Call(type, self._hiders[type], (value,))

    def _tie(self, place: Expression) -> ir.Block:
        type = place.type
        if isinstance(type, ir.Scalar | ir.Vector):
            bits = cast("bitcast", place, ir.UINT)
            zeros = load(self.zero) if type is ir.FLOAT else ir.Construct(bits.type, (load(self.zero),))
            return (ir.Assign(place, cast("bitcast", primitive("bit_xor", bits, zeros), ir.FLOAT)),)
        parts = [part(place, number) for number in range(len(ir.parts_of(type)))]
        return tuple(ir.Assign(each, self._tied(each)) for each in parts if _can_hide(each.type))
