"""Stretches llvmpipe's allowance of loop rounds, and marks the shaders that might still use it up.

Mesa 22.3's software drivers give 8 invocations 65,535 rounds between them, for all of a shader's loops.
Every loop takes one more to end, even in a branch that no invocation takes. When they are spent, each loop
stops after one round. A shader cannot renew the allowance, but an unrolled round costs none of it.
"""

import math
from dataclasses import replace

from isoshade import ir
from isoshade.compiler.workarounds.loop_exits import has_loop
from isoshade.compiler.workarounds.loop_results import falls_through, is_memory
from isoshade.ir import Block, Function, If, Loop, Space, Variable
from isoshade.ir.build import primitive

LOOP_ALLOWANCE = 65_535

# A module that lists a variable of this name might run out. `loop_checks` makes it nonzero when it has.
# It is found by its name, which no author can write, since a module from the disk cache holds a copy of it.
_CUT_SHORT = "cut short"

# Sizes are in IR nodes, with calls inlined.
_UNROLLED_SIZE = 2_500  # for a loop that is written out in full: enough for `**` and `gcd`
_WIDENED_SIZE = 320  # for a round of a loop that stays: llvmpipe runs all of it even when it is masked off
_MEMORY_SIZE = 20  # for a buffer or a texture, which llvmpipe reads for one invocation at a time
_MOST_COPIES = 8


def stretch_loop_limit(module: ir.Module) -> ir.Module:
    if not might_run_out(module):
        return module
    stretched = _Unroller().module(module)
    if might_run_out(stretched):
        return replace(stretched, variables=(*module.variables, Variable(_CUT_SHORT, ir.UINT, Space.PRIVATE)))
    return stretched


def cut_short_in(module: ir.Module) -> Variable | None:
    return next((each for each in module.variables if each.name == _CUT_SHORT), None)


def might_run_out(module: ir.Module) -> bool:
    if not has_loop(module):
        return False
    costs: dict[Function, float] = {}
    for function in ir.functions_of(module.entry):
        costs[function] = _cost(function.body, ir.most_rounds(function), costs)
    return costs[module.entry] >= LOOP_ALLOWANCE


def _cost(nodes: tuple[ir.Node, ...], rounds: dict[Loop, float], costs: dict[Function, float]) -> float:
    """The most of the allowance that running `nodes` can take."""
    total = 0.0
    for node in nodes:
        inside = _cost(ir.children(node), rounds, costs)
        if isinstance(node, Loop):  # a round to leave in, and another if `break` becomes a flag
            total += (rounds[node] + 2) * (1 + inside) + 1  # the last is for `loop_chains`
        else:
            total += inside + (costs[node.function] if isinstance(node, ir.Call | ir.Invoke) else 0)
    return total


class _Unroller(ir.Rewriter):
    """Writes out short loops in full, and gives other innermost loops several copies of their body."""

    def __init__(self) -> None:
        super().__init__()
        self._rounds: dict[Loop, float] = {}
        self._sizes: dict[Function, float] = {}
        self._written_out: set[Loop] = set()

    def function(self, old: Function) -> Function:
        if old not in self._functions:
            self._rounds = ir.most_rounds(old)
            super().function(old)
            self._sizes[old] = self._size(old.body)
        return self._functions[old]

    def statement(self, old: ir.Statement) -> Block:
        if not isinstance(old, Loop):
            return super().statement(old)
        [new] = super().statement(old)
        assert isinstance(new, Loop)
        rounds, size = self._rounds[old], self._size(ir.children(old))
        jumps = any(isinstance(node, ir.Jump | ir.Return) for node in ir.walk(*old.body))
        if rounds * size <= _UNROLLED_SIZE and not jumps and not _is_volatile(old.condition):
            self._written_out.add(old)
            return (If(new.condition, (*new.body, *new.step)),) * int(rounds)
        copies = int(min(_WIDENED_SIZE // size, _MOST_COPIES, rounds / _MOST_COPIES))
        if copies < 2 or not falls_through(new.body):
            return (new,)
        between: Block = *new.step, If(primitive("not", new.condition), (ir.Jump("break"),))
        return (replace(new, body=(*new.body, *between) * (copies - 1) + new.body),)

    def _size(self, nodes: tuple[ir.Node, ...]) -> float:
        """Infinite for code that is not to be copied. A loop that is written out counts only once."""
        size = 0.0
        for node in ir.walk(*nodes):
            if isinstance(node, ir.Barrier) or (isinstance(node, Loop) and node not in self._written_out):
                return math.inf
            if isinstance(node, ir.Call | ir.Invoke):
                size += self._sizes[node.function]
            size += _MEMORY_SIZE if is_memory(node) else 1
        return size


def _is_volatile(condition: ir.Expression) -> bool:
    """Whether another invocation could make it true again, once it has been false."""
    return any(map(is_memory, ir.walk(condition, calls=True)))
