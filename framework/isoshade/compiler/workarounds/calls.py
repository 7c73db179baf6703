"""A base for passes that give pure functions an effect."""

from isoshade import ir
from isoshade.ir.build import load


class CallHoister(ir.Rewriter):
    """Only a statement may call a function with effects, so each such call is moved ahead of its statement.

    A subclass adds the functions that gain an effect to `impure`, and their callers follow. None of them
    may be called from a loop's condition or step. Rewrite with `module`, which takes callees first.
    """

    def __init__(self) -> None:
        super().__init__()
        self.impure: set[ir.Function] = set()
        self.ahead: list[ir.Statement] = []  # what must run before the statement that is being rewritten
        self._calls_impure = False

    def function(self, old: ir.Function) -> ir.Function:
        if old not in self._functions:
            self._calls_impure = False
            self._functions[old] = self.new_function(old)
            if self._calls_impure:
                self.impure.add(old)
        return self._functions[old]

    def new_function(self, old: ir.Function) -> ir.Function:
        return super().function(old)

    def block(self, old: ir.Block) -> ir.Block:
        outer, self.ahead = self.ahead, []
        for statement in old:
            new = self.statement(statement)
            self.ahead += new
        block, self.ahead = tuple(self.ahead), outer
        return block

    def statement(self, old: ir.Statement) -> ir.Block:
        if isinstance(old, ir.Invoke) and old.function in self.impure:
            self._calls_impure = True
            return self.invoke(old)
        return super().statement(old)

    def expression(self, old: ir.Expression) -> ir.Expression:
        if isinstance(old, ir.Call) and old.function in self.impure:
            result = ir.Variable("returned", old.type)
            call = self.statement(ir.Invoke(old.function, old.arguments, result, old.span))
            self.ahead += call
            return self.expression(load(result))
        return super().expression(old)

    def invoke(self, old: ir.Invoke) -> ir.Block:
        """A call to an impure function."""
        return super().statement(old)
