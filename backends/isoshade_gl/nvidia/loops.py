"""Moves a loop's test into its body, unless its counter is set just before it.

NVIDIA counts a loop's rounds from its counter's first value, even if an outer loop brings it back with
another. It does so only for a test in the header, which it also needs in order to unroll.
"""

from dataclasses import replace

from isoshade import ir
from isoshade.ir.build import TRUE, primitive


class Loops(ir.Rewriter):
    def block(self, old: ir.Block) -> ir.Block:
        new = super().block(old)
        return tuple(
            _tested_inside(each) if isinstance(each, ir.Loop) and not _starts_afresh(before, each) else each
            for before, each in zip((None, *new), new, strict=False)
        )


def _starts_afresh(before: ir.Statement | None, loop: ir.Loop) -> bool:
    """Whether `before` sets all that the loop both tests and changes."""
    started = before.place if isinstance(before, ir.Assign) else None
    tested = {node.variable for node in ir.walk(loop.condition, calls=True) if isinstance(node, ir.Load)}
    changed = {
        ir.root_of(node.place) if isinstance(node, ir.Assign) else node.result
        for node in ir.walk(loop, calls=True)
        if isinstance(node, ir.Assign | ir.Invoke | ir.Atomic)
    }
    return isinstance(started, ir.Load) and tested & changed == {started.variable}


def _tested_inside(loop: ir.Loop) -> ir.Loop:
    if isinstance(loop.condition, ir.Constant):
        return loop
    leave = ir.If(primitive("not", loop.condition), (ir.Jump("break"),))
    return replace(loop, condition=TRUE, body=(leave, *loop.body))
