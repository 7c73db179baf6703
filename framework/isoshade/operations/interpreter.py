"""Runs a function of the IR on the CPU, in 64-bit floats. It may have no effects, and read no inputs."""

from collections.abc import Sequence
from typing import Any

from isoshade import ir
from isoshade.ir.build import zero
from isoshade.operations.evaluation import Known, evaluate
from isoshade.operations.numbers import ON_CPU
from isoshade.operations.signatures import Instance
from isoshade.operations.table import OPERATIONS


def run(function: ir.Function, arguments: Sequence[ir.Value]) -> ir.Value:
    call = _Activation(dict(zip(function.parameters, arguments, strict=True)))
    call.run(function.body)
    return call.result


class _Activation:
    def __init__(self, variables: dict[ir.Variable, Any]) -> None:
        self._variables = variables
        self.result: ir.Value = ()

    def run(self, block: ir.Block) -> str | None:
        """Gives the kind of jump that ended the block, if one did."""
        return next(filter(None, map(self._statement, block)), None)

    def _statement(self, statement: ir.Statement) -> str | None:
        match statement:
            case ir.Assign():
                self._store(statement.place, self._value(statement.value))
            case ir.If():
                return self.run(statement.then if self._value(statement.condition) else statement.otherwise)
            case ir.Loop():
                while self._value(statement.condition):
                    if (jump := self.run(statement.body)) in ("break", "return"):
                        return None if jump == "break" else jump
                    self.run(statement.step)
            case ir.Invoke():
                result = run(statement.function, list(map(self._value, statement.arguments)))
                if statement.result:
                    self._variables[statement.result] = result
            case ir.Jump():
                return statement.kind
            case ir.Return():
                self.result = self._value(statement.value) if statement.value else ()
                return "return"
            case _:
                raise TypeError(f"{type(statement).__name__} has an effect")
        return None

    def _store(self, place: ir.Expression, value: Any) -> None:
        if isinstance(place, ir.Load):
            self._variables[place.variable] = value
            return
        assert isinstance(place, ir.Field | ir.Index | ir.Swizzle)
        whole = list(self._value(place.base))
        numbers = self._selected(place, len(whole))
        for number, part in zip(numbers, value if numbers[1:] else [value], strict=True):
            whole[number] = part
        self._store(place.base, tuple(whole))

    def _selected(self, node: ir.Field | ir.Index | ir.Swizzle, length: int) -> tuple[int, ...]:
        if isinstance(node, ir.Index):
            return (min(max(self._value(node.index), 0), length - 1),)
        return (node.number,) if isinstance(node, ir.Field) else node.components

    def _value(self, node: ir.Expression) -> Any:
        match node:
            case ir.Constant():
                return node.value
            case ir.Load(variable=variable):
                if variable not in self._variables:
                    self._variables[variable] = (
                        zero(node.type).value if variable.value is None else variable.value
                    )
                return self._variables[variable]
            case ir.Field() | ir.Index() | ir.Swizzle():
                whole = self._value(node.base)
                parts = tuple(whole[number] for number in self._selected(node, len(whole)))
                return parts if parts[1:] else parts[0]
            case ir.Operation():
                return _operated(node, list(map(self._value, node.arguments)))
            case ir.Call():
                return run(node.function, list(map(self._value, node.arguments)))
            case ir.Construct(type=ir.Vector(size=size)):
                values = map(self._value, node.arguments)
                flat = tuple(x for value in values for x in (value if isinstance(value, tuple) else (value,)))
                return flat * (size // len(flat))
            case ir.Construct():
                return tuple(map(self._value, node.arguments))
        raise TypeError(f"{type(node).__name__} reads an input")


def _operated(operation: ir.Operation, values: list[Any]) -> Any:
    types = tuple(argument.type for argument in operation.arguments)
    if operation.name in OPERATIONS:
        return evaluate(OPERATIONS[operation.name], Instance(types, operation.type), values, ON_CPU)
    reread = {"convert": Known.cast, "bitcast": Known.bits}[operation.name]
    return reread(Known(types[0], values[0], ON_CPU), ir.scalar_of(operation.type)).value
