"""Takes `% m` at each step of a product that grows without bound, where only its remainder is ever used."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace

from isoshade import ir
from isoshade.frontend.python.integers.bounds import FunctionBounds
from isoshade.frontend.python.integers.graph import Graph, Node

# The remainder of each one's result depends only on those of its inputs.
_RING = frozenset(("add", "sub", "mul", "neg", "select", "carried"))

_Modulus = ir.Constant | ir.Load


def early_remainders(cases: Iterable[FunctionBounds]) -> dict[ir.Expression, _Modulus]:
    """The operations whose results are too large to hold, each with a modulus that it may be reduced by."""
    too_large: dict[Graph, set[Node]] = defaultdict(set)
    fractional: set[Node] = set()
    for bounds in cases:
        too_large[bounds.graph].update(node for node, known in bounds.ranges.items() if known.is_too_large)
        fractional.update(node for node, known in bounds.ranges.items() if known.fractional)
    found: dict[ir.Expression, _Modulus] = {}
    for graph, nodes in too_large.items():
        for modulus, remainders in _remainders(graph) if nodes else ():
            reducible = _only_used_by(remainders, graph, nodes - fractional)
            for expression, own in graph.nodes.items():
                if (
                    isinstance(expression, ir.Operation)
                    and expression.type is ir.INT
                    and own.get(()) in reducible
                ):
                    found[expression] = modulus
    return found


class Reducer(ir.Rewriter):
    def __init__(self, moduli: dict[ir.Expression, _Modulus]) -> None:
        super().__init__()
        self._moduli = moduli

    def expression(self, old: ir.Expression) -> ir.Expression:
        new = super().expression(old)
        if old not in self._moduli:
            return new
        return ir.Operation(ir.INT, "mod", (new, replace(self._moduli[old])), old.span)


def _remainders(graph: Graph) -> Iterable[tuple[_Modulus, set[Node]]]:
    """Each modulus that is the same throughout the function, with the `%` operations that use it."""
    assigned = set(ir.assigned_in(*graph.function.body))
    groups: dict[Hashable, tuple[_Modulus, set[Node]]] = {}
    for expression, nodes in graph.nodes.items():
        match expression:
            case ir.Operation(name="mod", arguments=(_, ir.Constant() as modulus)):
                groups.setdefault(modulus.value, (modulus, set()))[1].add(nodes[()])
            case ir.Operation(name="mod", arguments=(_, ir.Load() as given)) if (
                given.variable not in assigned
            ):
                groups.setdefault(given.variable, (given, set()))[1].add(nodes[()])
    return groups.values()


def _only_used_by(remainders: set[Node], graph: Graph, candidates: set[Node]) -> set[Node]:
    """The candidates whose values go nowhere but into each other, and into the left of `remainders`."""
    kept = {node for node in candidates if node.operation in _RING}
    escaping = [*graph.observed, *graph.wrapped, *graph.as_uints, *graph.result.values()]
    escaping += [argument for site in graph.calls.values() for argument in site.arguments]
    for node in graph.used - kept:
        escaping += node.inputs[1:] if node in remainders else node.inputs
    for node in escaping:
        if node in kept:
            kept.remove(node)
            escaping += node.inputs
    return kept
