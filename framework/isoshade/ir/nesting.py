"""Flattens deeply nested conditions, for code targets.

Mesa's software drivers silently ignore conditions nested more than 80 deep. They count each `elif`
as a level, and each early exit too, since they move the code that follows it into an `else`.
"""

from isoshade.ir.nodes import (
    Assign,
    Block,
    Constant,
    Expression,
    Function,
    If,
    Jump,
    Load,
    Loop,
    Operation,
    Return,
    Statement,
    Variable,
)
from isoshade.ir.types import BOOL, Type

_DEEPEST = 24  # well short of 80, because callers and callees add theirs
_NO_EXIT, _LEAVES_ROUND, _LEAVES_FUNCTION = range(3)
_TRUE, _FALSE = Constant(BOOL, True), Constant(BOOL, False)


def shallow_body(function: Function) -> Block:
    """The function's body, or if that is deep, one with the same meaning that nests only its loops."""
    if _measure(function.body)[0] <= _DEEPEST:
        return function.body
    return _Flattener(function.result).body(function.body)


def _measure(block: Block) -> tuple[int, int]:
    """A block's depth as a driver counts it, and the furthest that a jump leaves it."""
    deepest, early_exits, furthest = 0, 0, _NO_EXIT
    for node in block:
        if isinstance(node, If):
            depth, exit = map(max, _measure(node.then), _measure(node.otherwise))
        elif isinstance(node, Loop):
            depth, exit = _measure(node.body)
            exit = exit if exit == _LEAVES_FUNCTION else _NO_EXIT
        elif isinstance(node, Return):
            return deepest, _LEAVES_FUNCTION
        elif isinstance(node, Jump):
            return deepest, max(furthest, _LEAVES_ROUND)
        else:
            continue
        deepest = max(deepest, early_exits + 1 + depth)
        early_exits += exit != _NO_EXIT
        furthest = max(furthest, exit)
    return deepest, furthest


def _local(name: str, type: Type = BOOL) -> Load:
    return Load(type, Variable(name, type))


def _not(flag: Load) -> Operation:
    return Operation(BOOL, "not", (flag,))


class _Flattener:
    """Gives each branch a flag, and lays its statements out under that. Jumps only set flags."""

    def __init__(self, result: Type | None) -> None:
        self._result = None if result is None else _local("result", result)
        self._jumped = _local("jumped")  # skips all up to the end of the round, or of the function
        self._leaving = _local("leaving")  # and then the loop
        self._returned = _local("returned")  # and then every loop

    def body(self, block: Block) -> Block:
        return *self._block(block, None), Return(self._result)

    def _block(self, block: Block, taken: Load | None) -> list[Statement]:
        runs: Expression = _not(self._jumped)
        if taken is not None:
            runs = Operation(BOOL, "and", (taken, runs))
        flat: list[Statement] = []
        pending: list[Statement] = []
        for node in block:
            if isinstance(node, If):
                then, otherwise = _local("then"), _local("otherwise")
                pending += Assign(then, node.condition), Assign(otherwise, _not(then))
                flat.append(If(runs, tuple(pending), (Assign(then, _FALSE), Assign(otherwise, _FALSE))))
                flat += self._block(node.then, then) + self._block(node.otherwise, otherwise)
                pending = []
                continue
            pending += self._statement(node)
            if isinstance(node, Loop):  # it may have returned
                flat.append(If(runs, tuple(pending)))
                pending = []
        return [*flat, If(runs, tuple(pending))] if pending else flat

    def _statement(self, node: Statement) -> list[Statement]:
        jump, leave = Assign(self._jumped, _TRUE), Assign(self._leaving, _TRUE)
        match node:
            case Loop():
                end = If(self._leaving, (Jump("break"),)), Assign(self._jumped, _FALSE)
                loop = Loop(node.condition, (*self._block(node.body, None), *end), node.step, node.span)
                return [loop, Assign(self._jumped, self._returned), Assign(self._leaving, self._returned)]
            case Return():
                kept = [Assign(self._result, node.value)] if self._result and node.value else []
                return [*kept, jump, leave, Assign(self._returned, _TRUE)]
            case Jump(kind="break"):
                return [jump, leave]
            case Jump(kind="continue"):
                return [jump]
        return [node]
