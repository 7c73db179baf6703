"""Keeps the time that llvmpipe takes to compile many loops from doubling with each one.

All of a shader's loops count down one allowance of rounds, and LLVM works out a formula for its value in
each loop from those of all the loops before. It gives up at a loop that holds another, so every innermost
loop is put inside one that runs once.
"""

from isoshade import ir
from isoshade.compiler.workarounds.loop_exits import opaque_zero
from isoshade.ir import Block, Loop
from isoshade.ir.build import TRUE, primitive

_HARMLESS_LOOPS = 8  # with calls inlined; 12 take a second or two, and 16 take minutes


def break_loop_chains(module: ir.Module) -> ir.Module:
    """Takes loops as `leave_loops_at_the_top` makes them. Only those that it adds have a constant test."""
    counts: dict[ir.Function, int] = {}
    for function in ir.functions_of(module.entry):
        counts[function] = _loops_in(function.body, counts)
    if counts[module.entry] <= _HARMLESS_LOOPS:
        return module
    zero, module = opaque_zero(module)
    return _Wrapper(zero, counts).module(module)


def _loops_in(block: Block, counts: dict[ir.Function, int]) -> int:
    return sum(
        counts[node.function] if isinstance(node, ir.Call | ir.Invoke) else isinstance(node, Loop)
        for node in ir.walk(*block)
    )


class _Wrapper(ir.Rewriter):
    def __init__(self, zero: ir.Expression, counts: dict[ir.Function, int]) -> None:
        super().__init__()
        self._leave = ir.If(primitive("eq", zero, 0), (ir.Jump("break"),))
        self._counts = counts

    def block(self, old: Block) -> Block:
        new: list[ir.Statement] = []
        for statement in old:
            wrapped = list(self.statement(statement))
            if isinstance(statement, Loop) and not _loops_in(statement.body, self._counts):
                while new and isinstance(new[-1], ir.Assign):  # the driver must still see a counter's start
                    wrapped.insert(0, new.pop())
                wrapped = [Loop(TRUE, (*wrapped, self._leave))]
            new += wrapped
        return tuple(new)
