"""Finds the values that need an adjoint.

A value is *varied* if it changes smoothly with the chosen parameters. A variable is *active* if it
is ever varied, and the result changes smoothly with it. The order of statements is not considered.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from isoshade import ir
from isoshade.autodiff.adjoints import holds_floats
from isoshade.autodiff.jumps import without_jumps
from isoshade.errors import ShaderError
from isoshade.operations import OPERATIONS

Positions = tuple[int, ...]  # among a function's parameters


class Activity:
    """`of_callee` gives the same analysis for each function that this one calls."""

    def __init__(
        self,
        function: ir.Function,
        chosen: Positions,
        of_callee: Callable[[ir.Function, Positions], Activity],
    ) -> None:
        self.body, self.result = without_jumps(function)
        self._of_callee = of_callee
        self._varied = {function.parameters[position] for position in chosen}
        self._known: dict[ir.Expression, bool] = {}
        stores: dict[ir.Variable | None, list[ir.Expression]] = defaultdict(list)
        for node in ir.walk(*self.body):
            if isinstance(node, ir.Assign):
                stores[ir.root_of(node.place)].append(node.value)
        self._spread(stores)
        self.active = self._reaching_result(stores)
        for node in ir.walk(*self.body):
            self._check(node)

    def is_varied(self, value: ir.Expression) -> bool:
        if value not in self._known:
            self._known[value] = holds_floats(value.type) and self._is_varied(value)
        return self._known[value]

    def varied_among(self, arguments: Iterable[ir.Expression]) -> Positions:
        return tuple(position for position, argument in enumerate(arguments) if self.is_varied(argument))

    def _is_varied(self, value: ir.Expression) -> bool:
        match value:
            case ir.Load():
                return value.variable in self._varied
            case ir.Call():
                chosen = self.varied_among(value.arguments)
                return bool(chosen and self._of_callee(value.function, chosen).active)
            case ir.Operation() if _derivative_of(value) == "flat":
                return False
        return any(map(self.is_varied, _operands(value)))

    def _spread(self, stores: dict[ir.Variable | None, list[ir.Expression]]) -> None:
        count = -1
        while count < len(self._varied):
            count = len(self._varied)
            for variable, values in stores.items():
                self._known.clear()
                if variable and variable not in self._varied and any(map(self.is_varied, values)):
                    self._varied.add(variable)

    def _reaching_result(self, stores: dict[ir.Variable | None, list[ir.Expression]]) -> set[ir.Variable]:
        found: set[ir.Variable] = set()
        pending: list[ir.Expression] = [ir.Load(self.result.type, self.result)]
        while pending:
            value = pending.pop()
            if not self.is_varied(value):
                continue
            pending += _operands(value)
            if isinstance(value, ir.Load) and value.variable not in found:
                found.add(value.variable)
                pending += stores[value.variable]
        return found

    def _check(self, node: ir.Node) -> None:
        """Refuses to turn a varied float into bits, here or in a callee: they could become a float again."""
        if isinstance(node, ir.Call) and (chosen := self.varied_among(node.arguments)):
            self._of_callee(node.function, chosen)
        elif (
            isinstance(node, ir.Operation)
            and _derivative_of(node) == "bits"
            and self.varied_among(node.arguments)
        ):
            raise ShaderError(
                f"a gradient cannot pass through `{node.name}`",
                node.span,
                "if the value is meant to change in steps, give it the result of `iso.floor`",
            )


def _derivative_of(operation: ir.Operation) -> object:
    if operation.name == "bitcast":  # a primitive that has no row
        return "bits"
    return OPERATIONS[operation.name].derivative if operation.name in OPERATIONS else None


def _operands(value: ir.Expression) -> list[ir.Expression]:
    return [child for child in ir.children(value) if isinstance(child, ir.Expression)]
