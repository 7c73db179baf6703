"""Turns a kernel into one block with no jumps, in which all that touches memory is in plain sight.

Helpers that depend only on their arguments, and on memory that is of no interest, stay as calls.
"""

from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cache

from isoshade import ir
from isoshade.autodiff.jumps import without_jumps
from isoshade.ir.build import load


class Hoisting(ir.Rewriter):
    """Rewrites a block that has no jumps. An expression may add statements to `before`, ahead of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.before: list[ir.Statement] = []

    def function(self, old: ir.Function) -> ir.Function:
        return old

    def block(self, old: ir.Block) -> ir.Block:
        outer, self.before = self.before, []
        for statement in old:
            new = self.statement(statement)
            self.before += new
        block, self.before = self.before, outer
        return tuple(block)

    def statement(self, old: ir.Statement) -> ir.Block:
        if not isinstance(old, ir.Loop):
            return super().statement(old)
        body = self.block((*old.body, *old.step))
        test = (ir.Assign(load(ir.Variable("goes_on", ir.BOOL)), old.condition),)
        *first, last = self.block(test)
        assert isinstance(last, ir.Assign)
        if not first:
            return (ir.Loop(last.value, body, (), old.span, old.most_rounds),)
        return *first, last, ir.Loop(last.place, body + self.block(test), (), old.span, old.most_rounds)

    def saved(self, value: ir.Expression, name: str = "t") -> ir.Load:
        """A new local that holds `value`, which has been rewritten."""
        local = load(ir.Variable(name, value.type))
        self.before.append(ir.Assign(local, value, value.span))
        return local


def inlined(
    entry: ir.Function, watched: Container[ir.Variable], replacements: Mapping[ir.Variable, ir.Variable]
) -> ir.Block:
    """No function that the block calls has effects, or names a variable that is watched or replaced."""
    inliner = _Inliner(watched, replacements)
    return inliner.block((ir.Invoke(entry, ()),))


class _Inliner(Hoisting):
    def __init__(
        self, watched: Container[ir.Variable], replacements: Mapping[ir.Variable, ir.Variable]
    ) -> None:
        super().__init__()
        self._watched, self._replacements = watched, replacements
        self._locals: dict[ir.Variable, ir.Variable] = {}
        self._loops_deep = 0
        self._jumpless = cache(without_jumps)
        self._must_inline = cache(self._touches_memory)

    def statement(self, old: ir.Statement) -> ir.Block:
        if isinstance(old, ir.Invoke):
            result = self._inline(old.function, old.arguments)
            return (ir.Assign(self._load(old.result), result, old.span),) if old.result else ()
        self._loops_deep += isinstance(old, ir.Loop)
        new = super().statement(old)
        self._loops_deep -= isinstance(old, ir.Loop)
        match new:
            case (ir.Atomic() as atomic,):
                return (replace(atomic, result=self._load(atomic.result).variable),)
        return new

    def expression(self, old: ir.Expression) -> ir.Expression:
        match old:
            case ir.Load():
                return replace(self._load(old.variable), span=old.span)
            case ir.Length():
                return replace(old, variable=self._load(old.variable).variable)
            case ir.Call() if self._must_inline(old.function):
                return self._inline(old.function, old.arguments)
        return super().expression(old)

    def _load(self, old: ir.Variable) -> ir.Load:
        if old.space is not ir.Space.LOCAL:
            return load(self._replacements.get(old, old))
        if old not in self._locals:
            self._locals[old] = ir.Variable(old.name, old.type, span=old.span)
        return load(self._locals[old])

    def _touches_memory(self, function: ir.Function) -> bool:
        for node in ir.walk(*function.body):
            if isinstance(node, ir.Load | ir.Length):
                if node.variable in self._watched or node.variable in self._replacements:
                    return True
            elif isinstance(node, ir.Call | ir.Invoke) and self._must_inline(node.function):
                return True
        return False

    def _inline(self, function: ir.Function, arguments: tuple[ir.Expression, ...]) -> ir.Load:
        values = self.each(arguments)
        body, result = self._jumpless(function)
        outer, self._locals = self._locals, {}
        self.before += map(ir.Assign, map(self._load, function.parameters), values)
        if self._loops_deep:  # locals are zero at each call, and so is one that is never assigned
            for each in ir.locals_of(replace(function, body=body)):
                self.before.append(ir.Assign(self._load(each), load(ir.Variable("zero", each.type))))
        block = self.block(body)
        self.before += block
        answer, self._locals = self._load(result), outer
        return answer
