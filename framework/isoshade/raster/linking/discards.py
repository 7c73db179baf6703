"""Turns `discard` into a flag, since a kernel's invocation has other pixels still to draw."""

from dataclasses import replace

from isoshade import ir
from isoshade.ir import Variable
from isoshade.ir.build import TRUE, constant, load, primitive

_SPARE_ROUNDS = 1024  # that a discarded fragment gives a loop which might never end


def discards(*block: ir.Statement) -> bool:
    return any(isinstance(node, ir.Jump) and node.kind == "discard" for node in ir.walk(*block, calls=True))


class Demotion(ir.Rewriter):
    """A discard sets `discarded` and `silent`. From then on, nothing is stored, and the loops around it end.

    If the shader `goes_on`, the rest still runs, for the sake of the neighbours' derivatives. The discard may
    have been all that kept a later loop from being endless, so such loops are cut short.
    """

    def __init__(self, discarded: Variable, silent: Variable, goes_on: bool) -> None:
        super().__init__()
        self._discarded, self._silent, self._goes_on = load(discarded), load(silent), goes_on
        self._copies: dict[tuple[ir.Function, bool], ir.Function] = {}
        self._is_past_discard = False  # whether a discarded fragment can reach the code that is being copied
        self._leave = ir.Return()

    def function(self, old: ir.Function) -> ir.Function:
        key = old, self._is_past_discard
        if key not in self._copies:
            outer = self._leave
            self._leave = ir.Return(load(Variable("zero", old.result)) if old.result else None)
            body = self.block(old.body) if ir.has_effects(old) or self._is_past_discard else old.body
            if old.result and discards(*old.body) and not isinstance(body[-1], ir.Return):
                body = (*body, self._leave)
            self._copies[key], self._leave = replace(old, body=body), outer
        return self._copies[key]

    def expression(self, old: ir.Expression) -> ir.Expression:
        return super().expression(old) if self._is_past_discard else old

    def statement(self, old: ir.Statement) -> ir.Block:
        match old:
            case ir.Jump(kind="discard"):
                flags = ir.Assign(self._discarded, TRUE), ir.Assign(self._silent, TRUE)
                self._is_past_discard = self._goes_on
                return flags if self._goes_on else (*flags, self._leave)
            case ir.Invoke() if discards(old):
                call = super().statement(old)
                self._is_past_discard = self._goes_on
                return call if self._goes_on else (*call, ir.If(self._discarded, (self._leave,)))
            case ir.Loop() if discards(*old.body):
                condition = primitive("and", old.condition, primitive("not", self._discarded))
                return (replace(old, condition=condition, body=self.block(old.body)),)
            case ir.Loop() if self._is_past_discard and not _is_counted(old):
                return self._cut_short(old)
            case ir.Atomic(kind="compare_exchange"):  # it claims success, which ends a loop that retries
                return (ir.If(self._silent, (ir.Assign(load(old.result), old.arguments[0]),), (old,)),)
            case ir.Atomic() | ir.ImageStore():
                return (ir.If(primitive("not", self._silent), (old,)),)
            case ir.Assign() if (root := ir.root_of(old.place)) and root.space is ir.Space.STORAGE:
                return (ir.If(primitive("not", self._silent), (old,)),)
        return super().statement(old)

    def _cut_short(self, loop: ir.Loop) -> ir.Block:
        rounds = load(Variable("rounds", ir.INT))
        may_go_on = primitive("or", primitive("not", self._discarded), primitive("lt", rounds, _SPARE_ROUNDS))
        condition = primitive("and", self.expression(loop.condition), may_go_on)
        step = *loop.step, ir.Assign(rounds, primitive("add", rounds, 1))
        start = ir.Assign(rounds, constant(ir.INT, 0))
        return start, replace(loop, condition=condition, body=self.block(loop.body), step=step)


def _is_counted(loop: ir.Loop) -> bool:
    """Whether it tests an integer that it steps, as a loop over a range does."""
    counters = {ir.root_of(each.place) for each in loop.step if each.place.type in (ir.INT, ir.UINT)}
    tested = {node.variable for node in ir.walk(loop.condition) if isinstance(node, ir.Load)}
    return bool(loop.most_rounds or counters & tested)
