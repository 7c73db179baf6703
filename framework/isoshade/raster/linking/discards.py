"""Turns `discard` into a flag, since a kernel's invocation has other pixels still to draw."""

from dataclasses import replace

from isoshade import ir
from isoshade.ir import Variable
from isoshade.ir.build import TRUE, load, primitive


def discards(*block: ir.Statement) -> bool:
    return any(isinstance(node, ir.Jump) and node.kind == "discard" for node in ir.walk(*block, calls=True))


class Demotion(ir.Rewriter):
    """A discard sets `discarded` and `silent`. From then on, nothing is stored, and its loops end.

    If the shader `goes_on`, the rest still runs, for the sake of the neighbours' derivatives.
    """

    def __init__(self, discarded: Variable, silent: Variable, goes_on: bool) -> None:
        super().__init__()
        self._discarded, self._silent, self._goes_on = load(discarded), load(silent), goes_on
        self._copies: dict[ir.Function, ir.Function] = {}
        self._leave = ir.Return()

    def function(self, old: ir.Function) -> ir.Function:
        if old not in self._copies:
            outer = self._leave
            self._leave = ir.Return(load(Variable("zero", old.result)) if old.result else None)
            body = self.block(old.body) if ir.has_effects(old) else old.body
            if old.result and discards(*old.body) and not isinstance(body[-1], ir.Return):
                body = (*body, self._leave)
            self._copies[old], self._leave = replace(old, body=body), outer
        return self._copies[old]

    def expression(self, old: ir.Expression) -> ir.Expression:
        return old  # expressions are pure

    def statement(self, old: ir.Statement) -> ir.Block:
        match old:
            case ir.Jump(kind="discard"):
                flags = ir.Assign(self._discarded, TRUE), ir.Assign(self._silent, TRUE)
                return flags if self._goes_on else (*flags, self._leave)
            case ir.Loop() if discards(*old.body):
                condition = primitive("and", old.condition, primitive("not", self._discarded))
                return (ir.Loop(condition, self.block(old.body), old.step),)
            case ir.Atomic(kind="compare_exchange"):  # it claims success, which ends a loop that retries
                return (ir.If(self._silent, (ir.Assign(load(old.result), old.arguments[0]),), (old,)),)
            case ir.Atomic() | ir.ImageStore():
                return (ir.If(primitive("not", self._silent), (old,)),)
            case ir.Assign() if (root := ir.root_of(old.place)) and root.space is ir.Space.STORAGE:
                return (ir.If(primitive("not", self._silent), (old,)),)
        return super().statement(old)
