"""How many rounds each loop can run at most, where the code shows that."""

import math
from collections.abc import Mapping
from typing import TypeAlias

from isoshade.ir.nodes import (
    Assign,
    Atomic,
    Block,
    Constant,
    Expression,
    Function,
    If,
    Invoke,
    Jump,
    Load,
    Loop,
    Operation,
    Space,
    Variable,
)
from isoshade.ir.types import FLOAT, INT, UINT, Type
from isoshade.ir.walk import Node, root_of, walk

_Range: TypeAlias = tuple[float, float]  # the least and the greatest value
_Known: TypeAlias = Mapping[Variable, _Range]

_ANY: _Range = (-math.inf, math.inf)
_INT_RANGES: dict[Type, _Range] = {INT: (-(2**31), 2**31 - 1), UINT: (0, 2**32 - 1)}
_FLOAT_STEPS = 2**16  # this many steps from zero, rounding takes less than 1% from a float's step
_UPWARD, _DOWNWARD = ("lt", "le"), ("gt", "ge")


def most_rounds(function: Function) -> dict[Loop, float]:
    """An upper bound for each loop of `function`. It is infinite where none is known."""
    bounds: dict[Loop, float] = {}
    _visit(function.body, {}, bounds)
    return bounds


def assigned_in(*nodes: Node) -> list[Variable | None]:
    """The variable that each statement under `nodes` stores to, not counting the functions called."""
    return [
        root_of(node.place) if isinstance(node, Assign) else node.result
        for node in walk(*nodes)
        if isinstance(node, Assign | Invoke | Atomic)
    ]


def _visit(block: Block, known: _Known, bounds: dict[Loop, float]) -> None:
    """`known` holds the ranges of the scalar locals, as the block starts."""
    known = dict(known)
    for node in block:
        if isinstance(node, Assign):
            if isinstance(node.place, Load) and node.place.variable.space is Space.LOCAL:
                if (value := _range_of(node.value, known)) != _ANY:
                    known[node.place.variable] = value
                else:
                    known.pop(node.place.variable, None)
            continue
        changed = set(assigned_in(node))
        unchanged = {variable: value for variable, value in known.items() if variable not in changed}
        if isinstance(node, If):
            _visit(node.then, known, bounds)
            _visit(node.otherwise, known, bounds)
        elif isinstance(node, Loop):
            rounds, counters = _count(node, node.condition, known, unchanged)
            rounds = min(rounds, node.most_rounds or math.inf)
            bounds[node] = max(rounds, bounds.get(node, 0))  # one node may stand in several places
            _visit(node.body, {**unchanged, **counters}, bounds)
        known = unchanged


def _count(loop: Loop, test: Expression, before: _Known, unchanged: _Known) -> tuple[float, _Known]:
    """The rounds that `test` allows, and the range of its counter at the start of each."""
    match test:
        case Operation(name="and"):
            counts = [_count(loop, term, before, unchanged) for term in test.arguments]
            return min(counts, key=lambda count: count[0])
        case Operation(name="lt" | "le" | "gt" | "ge", arguments=(Load(variable=counter), limit)):
            step = _step_of(loop, counter)
            start, end = before.get(counter, _ANY), _range_of(limit, unchanged)
            if step and test.name in (_UPWARD if step > 0 else _DOWNWARD):
                low, high = (start[0], end[1]) if step > 0 else (end[0], start[1])
                if _steps_safely(counter.type, low, high, step):
                    slack = 1.01 if counter.type is FLOAT else 1
                    return max(int((high - low) / abs(step) * slack) + 1, 0), {counter: (low, high)}
    return math.inf, {}


def _steps_safely(type: Type, low: float, high: float, step: float) -> bool:
    """Whether a counter gets from one end to the other without wrapping, or being stalled by rounding."""
    if type is FLOAT:
        return abs(low) + abs(high) < abs(step) * _FLOAT_STEPS < math.inf
    if type not in _INT_RANGES:
        return False
    least, greatest = _INT_RANGES[type]
    return least <= low + min(step, 0) and high + max(step, 0) <= greatest


def _step_of(loop: Loop, counter: Variable) -> float | None:
    """The constant that every round adds to `counter`, if nothing else changes it."""
    if counter.space is not Space.LOCAL or assigned_in(loop).count(counter) != 1:
        return None
    continues = any(isinstance(node, Jump) and node.kind == "continue" for node in walk(*loop.body))
    for node in loop.step if continues else (*loop.body, *loop.step):
        match node:
            case Assign(
                place=Load(variable=stepped),
                value=Operation(name="add" | "sub" as name, arguments=(Load() as old, Constant(value=step))),
            ) if stepped is counter is old.variable and isinstance(step, int | float):
                return step if name == "add" else -step
    return None


def _range_of(value: Expression, known: _Known) -> _Range:
    match value:
        case Constant(value=int(number) | float(number)) if math.isfinite(number):
            return number, number
        case Load():
            return known.get(value.variable, _ANY)
        case Operation(name="min" | "max" | "add" | "sub") if value.type in _INT_RANGES:
            (a, b), (c, d) = (_range_of(each, known) for each in value.arguments)
            if value.name in ("min", "max"):
                return (min(a, c), min(b, d)) if value.name == "min" else (max(a, c), max(b, d))
            low, high = (a + c, b + d) if value.name == "add" else (a - d, b - c)
            least, greatest = _INT_RANGES[value.type]
            if least <= low and high <= greatest:
                return low, high
    return _ANY
