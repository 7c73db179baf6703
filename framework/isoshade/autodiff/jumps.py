"""Turns `break`, `continue` and `return` into branches, so that every block runs to its end."""

import math
from enum import IntEnum
from typing import NamedTuple

from isoshade import ir
from isoshade.ir.build import FALSE, constant, load, primitive


class Jumpless(NamedTuple):
    """A function's body, which leaves any answer in `result`.

    If the function has no effects, it is made of `Assign`, `If` and `Loop` alone.
    """

    body: ir.Block
    result: ir.Variable


class _Leaving(IntEnum):
    NOTHING = 0
    ROUND = 1
    LOOP = 2
    FUNCTION = 3


def without_jumps(function: ir.Function) -> Jumpless:
    remover = _JumpRemover(function)
    return Jumpless(remover.block(function.body), remover.result)


def _jumps_out_of(*statements: ir.Statement) -> set[_Leaving]:
    found: set[_Leaving] = set()
    for statement in statements:
        match statement:
            case ir.Jump():
                found.add(_Leaving.LOOP if statement.kind == "break" else _Leaving.ROUND)
            case ir.Return():
                found.add(_Leaving.FUNCTION)
            case ir.If():
                found |= _jumps_out_of(*statement.then, *statement.otherwise)
            case ir.Loop():
                found |= _jumps_out_of(*statement.body) & {_Leaving.FUNCTION}
    return found


class _JumpRemover:
    """A jump notes what is being left in a variable, and the statements that it would skip test that."""

    def __init__(self, function: ir.Function) -> None:
        self.result = ir.Variable("result", function.result or ir.BOOL)
        self._leaving = load(ir.Variable("leaving", ir.INT))
        self._bounds = ir.most_rounds(function)

    def block(self, old: ir.Block) -> ir.Block:
        runs: list[list[ir.Statement]] = [[]]  # each ends with a statement that may jump
        for statement in old:
            runs[-1] += self._statement(statement)
            if _jumps_out_of(statement):
                runs.append([])
        first, *others = runs
        return (*first, *(ir.If(self._is(_Leaving.NOTHING), tuple(run)) for run in others if run))

    def _statement(self, old: ir.Statement) -> ir.Block:
        match old:
            case ir.Jump():
                return tuple(map(self._set, _jumps_out_of(old)))
            case ir.Return(value=value) if value is not None:
                return ir.Assign(load(self.result), value, old.span), self._set(_Leaving.FUNCTION)
            case ir.Return():
                return (self._set(_Leaving.FUNCTION),)
            case ir.If():
                return (ir.If(old.condition, self.block(old.then), self.block(old.otherwise), old.span),)
            case ir.Loop():
                return self._loop(old)
            case ir.Invoke() if ir.has_effects(old.function):
                return (old,)
            case ir.Invoke(result=None):
                return ()
            case ir.Invoke(result=ir.Variable() as result):
                call = ir.Call(result.type, old.function, old.arguments, old.span)
                return (ir.Assign(load(result), call, old.span),)
        return (old,)

    def _loop(self, old: ir.Loop) -> ir.Block:
        jumps, body = _jumps_out_of(*old.body), self.block(old.body)
        bound = max(int(self._bounds[old]), 1) if math.isfinite(self._bounds[old]) else None
        if _Leaving.ROUND in jumps:
            body += (self._arrive(_Leaving.ROUND),)
        if jumps <= {_Leaving.ROUND}:
            return (ir.Loop(old.condition, body, old.step, old.span, bound),)
        # After a jump the condition is not evaluated, since a call in it might then never end.
        goes_on = load(ir.Variable("goes_on", ir.BOOL))
        test = ir.Assign(goes_on, old.condition)
        body += (ir.If(self._is(_Leaving.NOTHING), (*old.step, test), (ir.Assign(goes_on, FALSE),)),)
        return test, ir.Loop(goes_on, body, (), old.span, bound), self._arrive(_Leaving.LOOP)

    def _is(self, leaving: _Leaving) -> ir.Expression:
        return primitive("eq", self._leaving, leaving.value)

    def _set(self, leaving: _Leaving) -> ir.Assign:
        return ir.Assign(self._leaving, constant(ir.INT, leaving.value))

    def _arrive(self, leaving: _Leaving) -> ir.If:
        return ir.If(self._is(leaving), (self._set(_Leaving.NOTHING),))
