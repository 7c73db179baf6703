"""Flattens deeply nested conditions.

Mesa's software drivers silently ignore conditions nested more than 80 deep, once calls are inlined. They
count each `elif` as a level, and each early exit too, since they move the code after it into an `else`.
"""

from collections.abc import Mapping
from dataclasses import replace

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.ir import (
    BOOL,
    Assign,
    Block,
    Expression,
    Function,
    If,
    Jump,
    Load,
    Loop,
    Return,
    Statement,
    Type,
    Variable,
)
from isoshade.ir.build import FALSE, TRUE, primitive
from isoshade.ir.calls import call_graph

_SHALLOW = 24  # a function that is deeper, with those that it calls, is flattened
_SAFE = 64  # a module that cannot be deeper than this is left as it is
_DEEPEST = 76
_NO_EXIT, _LEAVES_ROUND, _LEAVES_FUNCTION = range(3)


def flatten_nesting(module: ir.Module) -> ir.Module:
    at_most: dict[Function, int] = {}  # the depth if every call stood at its caller's deepest point
    for function, callees in call_graph(module.entry).items():
        called = max((at_most[callee] for callee in callees), default=0)
        at_most[function] = _measure(function.body, None)[0] + called
    return module if at_most[module.entry] <= _SAFE else _DepthLimiter().module(module)


class _DepthLimiter(ir.Rewriter):
    """Flattens each function that is too deep. It must be given callees before their callers."""

    def __init__(self) -> None:
        super().__init__()
        self._depths: dict[Function, int] = {}

    def function(self, old: Function) -> Function:
        new = super().function(old)
        if new not in self._depths:
            depth = _measure(new.body, self._depths)[0]
            if depth > _SHALLOW:
                flat = _Flattener(new.result).body(new.body)
                if (flat_depth := _measure(flat, self._depths)[0]) < depth:
                    new, depth = replace(new, body=flat), flat_depth
            if depth > _DEEPEST:
                raise ShaderError(
                    f"past the limit of {_DEEPEST} levels of loops and conditional calls inside each other",
                    old.span,
                    "call fewer functions through each other",
                )
            self._functions[old], self._depths[new] = new, depth
        return new


def _measure(block: Block, called: Mapping[Function, int] | None) -> tuple[int, int]:
    """A block's depth as Mesa counts it, and its furthest exit. `called` has the depths of callees."""
    deepest, early_exits, furthest = 0, 0, _NO_EXIT
    for node in block:
        if called:
            deepest = max(deepest, early_exits + isinstance(node, Loop) + _deepest_call(node, called))
        if isinstance(node, If):
            depth, exit = map(max, _measure(node.then, called), _measure(node.otherwise, called))
        elif isinstance(node, Loop):
            depth, exit = _measure((*node.body, *node.step), called)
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


def _deepest_call(statement: Statement, called: Mapping[Function, int]) -> int:
    nodes = ir.walk(statement.condition if isinstance(statement, If | Loop) else statement)
    return max((called[node.function] for node in nodes if isinstance(node, ir.Call | ir.Invoke)), default=0)


def _local(name: str, type: Type = BOOL) -> Load:
    return Load(type, Variable(name, type))


class _Flattener:
    """Turns nested branches into a flat list of `if`s on flags. A jump only sets flags."""

    def __init__(self, result: Type | None) -> None:
        self._result = None if result is None else _local("result", result)
        self._jumped = _local("jumped")  # skips the rest of the round, or of the function
        self._leaving = _local("leaving")  # also ends the loop
        self._returned = _local("returned")  # also ends every loop around it

    def body(self, block: Block) -> Block:
        return *self._block(block, None), Return(self._result)

    def _block(self, block: Block, taken: Load | None) -> list[Statement]:
        runs: Expression = primitive("not", self._jumped)
        if taken is not None:
            runs = primitive("and", taken, runs)
        flat: list[Statement] = []
        pending: list[Statement] = []
        for node in block:
            if isinstance(node, If):
                then, otherwise = _local("then"), _local("otherwise")
                pending += Assign(then, node.condition), Assign(otherwise, primitive("not", then))
                flat.append(If(runs, tuple(pending), (Assign(then, FALSE), Assign(otherwise, FALSE))))
                flat += self._block(node.then, then) + self._block(node.otherwise, otherwise)
                pending = []
                continue
            pending += self._statement(node)
            if isinstance(node, Loop):  # it may have returned
                flat.append(If(runs, tuple(pending)))
                pending = []
        return [*flat, If(runs, tuple(pending))] if pending else flat

    def _statement(self, node: Statement) -> list[Statement]:
        jump, leave = Assign(self._jumped, TRUE), Assign(self._leaving, TRUE)
        match node:
            case Loop():
                end = If(self._leaving, (Jump("break"),)), Assign(self._jumped, FALSE)
                loop = Loop(node.condition, (*self._block(node.body, None), *end), node.step, node.span)
                return [loop, Assign(self._jumped, self._returned), Assign(self._leaving, self._returned)]
            case Return():
                kept = [Assign(self._result, node.value)] if self._result and node.value else []
                return [*kept, jump, leave, Assign(self._returned, TRUE)]
            case Jump(kind="break"):
                return [jump, leave]
            case Jump(kind="continue"):
                return [jump]
        return [node]
