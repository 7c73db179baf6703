"""Drops the statements of a function's body that its result and its stores to memory do not depend on."""

from collections.abc import Container
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from isoshade import ir
from isoshade.ir import Variable


class _Footprint(NamedTuple):
    """The privates that a function and its callees touch, and whether they store to memory."""

    reads: frozenset[Variable]
    writes: frozenset[Variable]
    stores: bool


def without_dead_code(body: ir.Block, weak: Container[ir.Expression]) -> ir.Block:
    """A `weak` condition keeps alive none of the locals that it reads. Those that die then read as zero."""
    sweep = _Sweep(weak)
    while True:
        known = len(sweep.live)
        kept = sweep.block(body, keeps_jumps=False)
        if len(sweep.live) == known:
            return kept


class _Sweep:
    """A variable is live everywhere or nowhere, which is simple, and errs only by keeping too much."""

    def __init__(self, weak: Container[ir.Expression]) -> None:
        self.live: set[Variable | ir.Loop] = set()
        self._weak = weak
        self._footprint = cache(_footprint)

    def block(self, block: ir.Block, keeps_jumps: bool) -> ir.Block:
        kept = [self._statement(statement, keeps_jumps) for statement in reversed(block)]
        return tuple(statement for statement in reversed(kept) if statement)

    def _statement(self, old: ir.Statement, keeps_jumps: bool) -> ir.Statement | None:
        match old:
            case ir.If():
                then, otherwise = self.block(old.then, keeps_jumps), self.block(old.otherwise, keeps_jumps)
                if not (then or otherwise):
                    return None
                self._use(old.condition)
                return ir.If(old.condition, then, otherwise)
            case ir.Loop():
                step = tuple(each for each in old.step if self._statement(each, False))
                body = self.block(old.body, old in self.live)
                if not (body or step):
                    return None
                self.live.add(old)
                self._use(old.condition)
                return replace(old, body=body, step=step)
            case ir.Jump() if not keeps_jumps:
                return None
            case ir.Assign() if (root := ir.root_of(old.place)) and root.space is not ir.Space.STORAGE:
                if root not in self.live:
                    return None
            case ir.Invoke():
                footprint = self._footprint(old.function)
                if not (footprint.stores or old.result in self.live or footprint.writes & self.live):
                    return None
        self._use(old)
        return old

    def _use(self, used: ir.Node) -> None:
        if used not in self._weak:
            for node in ir.walk(used):
                if isinstance(node, ir.Load):
                    self.live.add(node.variable)
                elif isinstance(node, ir.Call | ir.Invoke):
                    self.live |= self._footprint(node.function).reads


def _footprint(function: ir.Function) -> _Footprint:
    nodes = list(ir.walk(*function.body, calls=True))
    changed = [ir.root_of(node.place) for node in nodes if isinstance(node, ir.Assign | ir.Atomic)]
    return _Footprint(
        frozenset(
            n.variable for n in nodes if isinstance(n, ir.Load) and n.variable.space is ir.Space.PRIVATE
        ),
        frozenset(root for root in changed if root and root.space is ir.Space.PRIVATE),
        any(root and root.space is ir.Space.STORAGE for root in changed),
    )
