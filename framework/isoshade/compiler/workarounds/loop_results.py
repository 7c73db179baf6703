"""Makes every loop leave at its top, so that llvmpipe keeps the values that it leaves with.

Mesa 22.3's software drivers run 8 invocations in step. After one has left a loop, they go on computing
the loop's values for it, and protect only those that are carried from one round to the next. So a value
that is computed before an exit and used after the loop may be overwritten: a vector that has been
stepped is stepped once more, a value from a buffer becomes zero, and one from a local array is read again.
Once the only exit comes before all else in a round, every value that outlives the loop is a carried one.

No test that follows a counter's step is an exit any longer, so these drivers do not need `loop_exits`.
"""

from isoshade import ir
from isoshade.compiler.workarounds.loop_exits import has_loop, is_counted
from isoshade.ir import BOOL, Assign, Block, If, Jump, Loop, Return, Space, Variable
from isoshade.ir.build import FALSE, TRUE, load, primitive

_CONTINUE = Jump("continue")


def leave_loops_at_the_top(module: ir.Module) -> ir.Module:
    """Afterwards no loop has a step, a `break`, a `return`, or a call in its condition."""
    if not has_loop(module):
        return module
    return _TopExits().module(module)


class _TopExits(ir.Rewriter):
    def function(self, old: ir.Function) -> ir.Function:
        if old not in self._functions:
            new = super().function(old)
            body = _FunctionBody(new.result).block(new.body, None)
            self._functions[old] = ir.Function(
                new.name, new.parameters, new.result, body, new.span, new.exact
            )
        return self._functions[old]


class _Round:
    """The statements that stand for the jumps in one loop's body."""

    def __init__(self, loop: Loop) -> None:
        self.running = load(Variable("running", BOOL))
        # A test of a counter stays in the header, where the driver must see it in order to unroll.
        self.keeps_test = is_counted(loop) and not any(
            is_memory(node) or isinstance(node, ir.Call) for node in ir.walk(loop.condition)
        )
        self.next: Block = (
            loop.step if self.keeps_test else (*loop.step, Assign(self.running, loop.condition))
        )
        self.leaves = self.returns = False

    def leave(self) -> Block:
        self.leaves = True
        return Assign(self.running, FALSE), _CONTINUE


class _FunctionBody:
    def __init__(self, result: ir.Type | None) -> None:
        self._result = None if result is None else load(Variable("result", result))
        self._returned = load(Variable("returned", BOOL))

    def block(self, block: Block, inside: _Round | None) -> Block:
        return tuple(new for node in block for new in self._statement(node, inside))

    def _statement(self, node: ir.Statement, inside: _Round | None) -> Block:
        match node:
            case If():
                then, otherwise = self.block(node.then, inside), self.block(node.otherwise, inside)
                return (If(node.condition, then, otherwise, node.span),)
            case Loop():
                return self._loop(node, inside)
            case Jump(kind="break") if inside:
                return inside.leave()
            case Jump(kind="continue") if inside:
                return *inside.next, node
            case Return() if inside:
                kept = (Assign(self._result, node.value),) if self._result and node.value else ()
                return *kept, Assign(self._returned, TRUE), *self._go_on_returning(inside)
        return (node,)

    def _go_on_returning(self, inside: _Round | None) -> Block:
        if inside is None:
            return (Return(self._result),)
        inside.returns = True
        return inside.leave()

    def _loop(self, loop: Loop, outer: _Round | None) -> Block:
        inner = _Round(loop)
        body = self.block(loop.body, inner)
        if falls_through(body):
            body += inner.next
        start: Block
        test: ir.Expression
        if not inner.keeps_test:
            start, test = (Assign(inner.running, loop.condition),), inner.running
        elif inner.leaves:
            start, test = (Assign(inner.running, TRUE),), primitive("and", loop.condition, inner.running)
        else:
            start, test = (), loop.condition
        after: Block = ()
        if not falls_through((loop,)):  # then a function with a result may have no other `return`
            after = self._go_on_returning(outer)
        elif inner.returns:
            after = (If(self._returned, self._go_on_returning(outer)),)
        return *start, Loop(test, body, (), loop.span), *after


def falls_through(block: Block) -> bool:
    """Whether control can reach the end of `block`."""
    match block[-1] if block else None:
        case Jump() | Return():
            return False
        case If(then=then, otherwise=otherwise):
            return falls_through(then) or falls_through(otherwise)
        case Loop(condition=ir.Constant(value=True), body=body):
            return _breaks(body)
    return True


def _breaks(block: Block) -> bool:
    """Whether `block` holds a `break` of the loop around it."""
    return any(
        _breaks(node.then) or _breaks(node.otherwise)
        if isinstance(node, If)
        else isinstance(node, Jump) and node.kind == "break"
        for node in block
    )


def is_memory(node: ir.Node) -> bool:
    """Whether `node` touches a buffer, an image or shared memory."""
    if isinstance(node, ir.Load):
        return node.variable.space in (Space.STORAGE, Space.SHARED)
    return isinstance(node, ir.TextureRead | ir.ImageStore)
