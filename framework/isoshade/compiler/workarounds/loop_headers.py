"""Moves a loop's test into its body, unless its counter is set just before it.

NVIDIA's OpenGL counts a loop's rounds from its counter's first value, even if an outer loop re-enters with
another. It does so only for a test in the header, which it also needs in order to unroll.
"""

from dataclasses import replace

from isoshade import ir
from isoshade.compiler.workarounds.logic import terms_of
from isoshade.ir.build import TRUE, primitive


def move_loop_tests(module: ir.Module) -> ir.Module:
    return _TestMover().module(module)


class _TestMover(ir.Rewriter):
    def block(self, old: ir.Block) -> ir.Block:
        new = super().block(old)
        return tuple(
            _tested_inside(before, each) if isinstance(each, ir.Loop) else each
            for before, each in zip((None, *new), new, strict=False)
        )


def _tested_inside(before: ir.Statement | None, loop: ir.Loop) -> ir.Loop:
    """Each term of an `and` gets its own exit, which takes fewer instructions than one for all."""
    if isinstance(loop.condition, ir.Constant):
        return loop
    terms = list(terms_of("and", loop.condition))
    header = terms.pop(0) if _starts_afresh(before, terms[0], loop) else TRUE
    exits = (ir.If(primitive("not", term), (ir.Jump("break"),)) for term in terms)
    return replace(loop, condition=header, body=(*exits, *loop.body))


def _starts_afresh(before: ir.Statement | None, test: ir.Expression, loop: ir.Loop) -> bool:
    """Whether `before` sets all that `test` reads and the loop changes."""
    started = before.place if isinstance(before, ir.Assign) else None
    tested = {node.variable for node in ir.walk(test, calls=True) if isinstance(node, ir.Load)}
    changed = {
        ir.root_of(node.place) if isinstance(node, ir.Assign) else node.result
        for node in ir.walk(loop, calls=True)
        if isinstance(node, ir.Assign | ir.Invoke | ir.Atomic)
    }
    return isinstance(started, ir.Load) and tested & changed == {started.variable}
