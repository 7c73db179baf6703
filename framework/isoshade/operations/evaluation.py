"""Rows computed on known values: for folding constants, and for running shaders on the CPU."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from isoshade import ir
from isoshade.operations.numbers import ON_CPU, ON_DEVICE, Casts, bitcast, each
from isoshade.operations.signatures import Instance, Kind
from isoshade.operations.table import OPERATIONS, Row, is_primitive, resolve
from isoshade.operations.terms import Formula, Operand, Step, Term


def kind_of_number(number: float) -> Kind:
    return ir.FLOAT if isinstance(number, float) else ir.BOOL if isinstance(number, bool) else None


def fitted(value: Any, target: ir.Type, casts: Casts) -> Any:
    """A scalar or vector as a `target`, repeated if need be. Other values are left alone."""
    if type(target) is ir.Scalar:
        return casts[target](value)
    if type(target) is ir.Vector:
        cast = casts[target.scalar]
        return tuple(map(cast, value)) if type(value) is tuple else (cast(value),) * target.size
    return value


def calculate(name: str, kinds: tuple[Kind, ...], values: Sequence[Any], casts: Casts) -> Known:
    """A row's result for arguments that have yet to be checked and widened."""
    instance = resolve(name, kinds)
    arguments = [
        value if kind is target else fitted(value, target, casts)
        for kind, value, target in zip(kinds, values, instance.parameters, strict=True)
    ]
    return Known(instance.result, evaluate(OPERATIONS[name], instance, arguments, casts), casts)


def evaluate(row: Row, instance: Instance, values: Sequence[Any], casts: Casts) -> Any:
    """A row's result for arguments of exactly the instance's types. It never raises."""
    types, result = instance
    if row.python and type(result) is not ir.Matrix and (casts is ON_CPU or is_primitive(row.name, types)):
        cast = casts[ir.scalar_of(result)]
        try:
            if type(result) is ir.Vector:
                return tuple(map(cast, map(row.python, *values)))
            return cast(row.python(*values))
        except (ArithmeticError, ValueError):  # Python has no answer; primitives always do
            casts = ON_DEVICE
            values = [fitted(value, target, casts) for value, target in zip(values, types, strict=True)]
    assert row.formula
    return row.formula(*[Known(*pair, casts) for pair in zip(types, values, strict=True)]).value


class Known(Term):
    """A term that is worked out at once, with the precision of `casts`."""

    __slots__ = ("casts",)

    def __init__(self, type: ir.Type, value: Any, casts: Casts) -> None:
        self.type = type
        self.value = value
        self.casts = casts

    def call(self, name: str, operands: Sequence[Operand]) -> Term:
        kinds = tuple([x.type if isinstance(x, Term) else kind_of_number(x) for x in operands])
        return calculate(name, kinds, list(map(self._value_of, operands)), self.casts)

    def _value_of(self, operand: Operand) -> Any:
        if isinstance(operand, Term):
            return operand.value
        return self.casts[ir.FLOAT](operand) if isinstance(operand, float) else operand

    def __getitem__(self, number: int) -> Term:
        return Known(part_type(self.type, number), self.value[number], self.casts)

    def join(self, type: ir.Type, parts: Sequence[Operand]) -> Term:
        return Known(type, tuple(map(self._value_of, parts)), self.casts)

    def like(self, number: float) -> Term:
        return Known(self.type, fitted(number, self.type, self.casts), self.casts)

    def cast(self, scalar: ir.Scalar) -> Term:
        return self._mapped(scalar, self.casts[scalar])

    def bits(self, scalar: ir.Scalar) -> Term:
        source = self.scalar
        return self if scalar is source else self._mapped(scalar, lambda x: bitcast(x, source, scalar))

    def _mapped(self, scalar: ir.Scalar, function: Callable[[Any], Any]) -> Term:
        return Known(ir.shaped(scalar, ir.size_of(self.type)), each(function, self.value), self.casts)

    def branch(self, name: str, then: Formula, otherwise: Formula, *operands: Term) -> Term:
        return (then if self.value else otherwise)(*operands)

    def repeat(self, others: Sequence[Term], while_: Formula, step: Step, most_rounds: int) -> Term:
        state: Sequence[Term] = (self, *others)
        while while_(*state).value:
            state = step(*state)
        return state[0]


def part_type(type: ir.Type, number: int) -> ir.Type:
    if isinstance(type, ir.Struct):
        return type.fields[number][1]
    return type.element if isinstance(type, ir.Array) else ir.parts_of(type)[number]
