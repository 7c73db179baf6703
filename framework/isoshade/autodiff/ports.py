"""Differentiates a block whose values come from memory and go to it.

A *source* is a value that enters, and a *sink* one that leaves. Each is an operation on one float, the token,
so the block becomes a function from the token to the token, and its pullback visits them all in reverse.
What happens there is left to the caller.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from isoshade import ir
from isoshade.autodiff.reverse import Pullbacks, Rule
from isoshade.ir.build import load, zero

# Is given the indices of an access, and a local for the adjoint of its value.
Backward: TypeAlias = Callable[[Sequence[ir.Expression], ir.Expression], ir.Block]


class Ports:
    def __init__(self) -> None:
        self._token = load(ir.Variable("token", ir.FLOAT))
        self._rules: dict[str, Rule] = {}
        self._passed_on: dict[str, int] = {}  # the argument that each operation gives as its result

    def source(
        self, value: ir.Expression, indices: Sequence[ir.Expression], backward: Backward
    ) -> ir.Expression:
        """Stands for `value`, which now varies. `backward` takes its adjoint."""

        def rule(
            arguments: tuple[ir.Expression, ...], adjoint: ir.Expression
        ) -> tuple[ir.Block, Sequence[ir.Expression]]:
            return backward(arguments[2:], adjoint), (zero(ir.FLOAT),)

        return self._operation(rule, 1, (self._token, value, *indices))

    def sink(self, value: ir.Expression, indices: Sequence[ir.Expression], backward: Backward) -> ir.Assign:
        """Lets `value` leave. `backward` fills in its adjoint, which starts as zero."""

        def rule(
            arguments: tuple[ir.Expression, ...], _: ir.Expression
        ) -> tuple[ir.Block, Sequence[ir.Expression]]:
            share = load(ir.Variable("d_stored", value.type))
            start = ir.Assign(share, zero(value.type))
            return (start, *backward(arguments[2:], share)), (zero(ir.FLOAT), share)

        return ir.Assign(self._token, self._operation(rule, 0, (self._token, value, *indices)))

    def entry(self, name: str, body: ir.Block) -> ir.Function:
        """A kernel's entry that runs `body` forwards and then backwards. `body` must have no effects."""
        function = ir.Function(name, (self._token.variable,), ir.FLOAT, (*body, ir.Return(self._token)))
        call = Pullbacks(self._rules).call(function, (zero(ir.FLOAT),), (0,), zero(ir.FLOAT))
        entry = ir.Function(name, (), None, (ir.Invoke(call.function, call.arguments),))
        return ir.OwnLocals().function(_WithoutPorts(self._passed_on).function(entry))

    def _operation(self, rule: Rule, passed_on: int, arguments: tuple[ir.Expression, ...]) -> ir.Operation:
        name = f"port {len(self._rules)}"
        self._rules[name], self._passed_on[name] = rule, passed_on
        return ir.Operation(arguments[passed_on].type, name, arguments)


class _WithoutPorts(ir.Rewriter):
    def __init__(self, passed_on: dict[str, int]) -> None:
        super().__init__()
        self._passed_on = passed_on

    def expression(self, old: ir.Expression) -> ir.Expression:
        if isinstance(old, ir.Operation) and old.name in self._passed_on:
            return self.expression(old.arguments[self._passed_on[old.name]])
        return super().expression(old)
