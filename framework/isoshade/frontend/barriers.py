"""A barrier must be reached by a whole workgroup, or by none of it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from isoshade import ir
from isoshade.errors import ShaderError, Span

_PER_INVOCATION = (ir.Builtin.LOCAL_ID, ir.Builtin.GLOBAL_ID, ir.Builtin.LOCAL_INDEX)
_UNKNOWN = Span("", 0, 0, 0, "")


def checked_barriers(entry: ir.Function) -> ir.Function:
    """Refuses a barrier under a condition that visibly differs between invocations.

    The usual guard, `if id >= count: return` at the kernel's top level, retires the invocation instead.
    """
    function, varying, body = _Divergence({}), 0, list(entry.body)
    last = max((number for number, statement in enumerate(body) if _waits(statement)), default=0)
    for number, statement in enumerate(entry.body):
        match statement:
            case ir.If(condition, (ir.Return() as leave,), ()) if number < last and function.varies(
                condition, varying
            ):
                body[number] = replace(statement, then=(replace(leave, retires=True),))
            case _:
                varying = function.block((statement,), varying, None)
    return replace(entry, body=tuple(body))


def _waits(statement: ir.Statement) -> bool:
    return any(isinstance(node, ir.Barrier) for node in ir.walk(statement, calls=True))


@dataclass
class _Jumps:
    """The jumps seen so far in a loop's body."""

    varying: int = 0  # the variables that differ between invocations at any of those jumps
    broke: Span | None = None  # the condition under which only some invocations left the loop
    continued: Span | None = None


class _Divergence:
    """Follows which values of one function differ between the invocations of a workgroup.

    `varying` is the set of such variables, as a bit mask. `split` is the place of a condition that only
    some invocations passed on their way here, if there is one.
    """

    def __init__(self, results: dict[object, bool]) -> None:
        self.results = results
        self.bits: dict[ir.Variable, int] = {}
        self.heads: dict[ir.Loop, tuple[int, Span | None]] = {}
        self.jumps = _Jumps()
        self.returned: Span | None = None
        self.result_varies = False

    def bit(self, variable: ir.Variable) -> int:
        return self.bits.setdefault(variable, 1 << len(self.bits))

    def varies(self, node: ir.Node, varying: int) -> bool:
        if isinstance(node, ir.Load):
            return node.variable.builtin in _PER_INVOCATION or bool(varying & self.bit(node.variable))
        if isinstance(node, ir.Call):
            return self.call(node, varying, None)
        return any(self.varies(child, varying) for child in ir.children(node))

    def call(self, call: ir.Call | ir.Invoke, varying: int, split: Span | None) -> bool:
        arguments = tuple(self.varies(argument, varying) for argument in call.arguments)
        key = call.function, arguments, split is None
        if key not in self.results:
            callee = _Divergence(self.results)
            pairs = zip(call.function.parameters, arguments, strict=True)
            try:
                callee.block(
                    call.function.body, sum(callee.bit(one) for one, varies in pairs if varies), split
                )
            except ShaderError as error:
                error.notes.append((f"in `{call.function.name}`, called here", call.span))
                raise
            self.results[key] = callee.result_varies
        return self.results[key]

    def block(self, block: ir.Block, varying: int, split: Span | None) -> int:
        for statement in block:
            split = split or self.returned or self.jumps.broke or self.jumps.continued
            varying = self.statement(statement, varying, split)
        return varying

    def statement(self, statement: ir.Statement, varying: int, split: Span | None) -> int:
        match statement:
            case ir.Assign(place=place) if (root := ir.root_of(place)) and root.space is ir.Space.LOCAL:
                partly = not isinstance(place, ir.Load) and self.varies(place, varying)
                return self.set(varying, root, bool(split) or partly or self.varies(statement.value, varying))
            case ir.Atomic():
                return self.set(varying, statement.result, True)
            case ir.Invoke(result=result):
                varies = self.call(statement, varying, split)
                return self.set(varying, result, varies or bool(split)) if result else varying
            case ir.If():
                split = split or self.splits(statement, varying)
                return self.block(statement.then, varying, split) | self.block(
                    statement.otherwise, varying, split
                )
            case ir.Loop():
                return self.loop(statement, varying, split)
            case ir.Jump(kind=kind):
                self.jumps.varying |= varying
                if kind == "break":
                    self.jumps.broke = self.jumps.broke or split
                else:
                    self.jumps.continued = self.jumps.continued or split
            case ir.Return(value=value):
                self.returned = self.returned or split
                self.result_varies |= bool(split or (value and self.varies(value, varying)))
            case ir.Barrier() if split:
                raise ShaderError(
                    "only some invocations of the workgroup would reach this barrier",
                    statement.span,
                    "move the barrier out of the branch, and guard the work around it instead",
                    [("this condition differs between invocations", split)],
                )
        return varying

    def loop(self, loop: ir.Loop, varying: int, split: Span | None) -> int:
        outer = self.jumps
        known, earlier = self.heads.get(loop, (0, None))
        head = varying | known, split or earlier
        while True:
            varying, split = head
            split = split or self.splits(loop, varying)
            self.jumps = _Jumps()
            end = self.block(loop.body, varying, split) | self.jumps.varying
            split = split or self.jumps.broke or self.returned
            self.jumps = _Jumps()
            again = varying | end | self.block(loop.step, end, split), split
            if again == head:
                break
            head = again
        self.jumps, self.heads[loop] = outer, head
        return head[0]

    def splits(self, statement: ir.If | ir.Loop, varying: int) -> Span | None:
        if self.varies(statement.condition, varying):
            return statement.condition.span or statement.span or _UNKNOWN
        return None

    def set(self, varying: int, variable: ir.Variable, varies: bool) -> int:
        return varying | self.bit(variable) if varies else varying & ~self.bit(variable)
