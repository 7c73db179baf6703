"""Copies of code with locals of their own, since one kernel may hold several copies of a function."""

from collections.abc import Mapping
from dataclasses import replace

from isoshade import ir
from isoshade.ir import Expression, Function, Variable
from isoshade.ir.build import load


class Renaming(ir.Rewriter):
    """`replacements` are for variables of the module. With `all_exact`, every function becomes exact."""

    def __init__(self, replacements: Mapping[Variable, Variable], all_exact: bool = False) -> None:
        super().__init__()
        self._replacements, self._all_exact = replacements, all_exact
        self._locals: dict[Variable, Variable] = {}
        self._copies: dict[Function, Function] = {}

    def variable(self, old: Variable) -> Variable:
        if old.space is not ir.Space.LOCAL:
            return self._replacements.get(old, old)
        if old not in self._locals:
            self._locals[old] = replace(old)
        return self._locals[old]

    def function(self, old: Function) -> Function:
        if old not in self._copies:
            outer, self._locals = self._locals, {}
            parameters, body = tuple(map(self.variable, old.parameters)), self.block(old.body)
            self._copies[old] = replace(
                old, parameters=parameters, body=body, exact=old.exact or self._all_exact
            )
            self._locals = outer
        return self._copies[old]

    def statement(self, old: ir.Statement) -> ir.Block:
        [new] = super().statement(old)
        if isinstance(new, ir.Invoke | ir.Atomic) and new.result:
            return (replace(new, result=self.variable(new.result)),)
        return (new,)

    def expression(self, old: Expression) -> Expression:
        return load(self.variable(old.variable)) if isinstance(old, ir.Load) else super().expression(old)
