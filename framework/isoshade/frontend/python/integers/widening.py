"""The steps of the analysis, in order."""

from dataclasses import replace

from isoshade import ir
from isoshade.frontend.python.integers.bounds import FunctionBounds, RangeAnalysis
from isoshade.frontend.python.integers.graph import Graph
from isoshade.frontend.python.integers.marks import MarkedCopy, Marks
from isoshade.frontend.python.integers.needs import Demand, refuse_large_literals
from isoshade.frontend.python.integers.ranges import INT32, RULES
from isoshade.frontend.python.integers.residues import Reducer, early_remainders
from isoshade.frontend.python.integers.rewriting import Widening
from isoshade.operations.numbers import INT_MAX, INT_MIN


def with_python_ints(entry: ir.Function, marks: Marks) -> ir.Function:
    """`entry`, with CPython's arithmetic on ints. Those in its parameters and result have 32 bits."""
    if not any(map(_may_overflow, ir.walk(*entry.body, calls=True))):
        return entry
    originals = _copies(MarkedCopy(marks), {function: function for function in ir.functions_of(entry)})
    analysis, bounds = _analysed(list(originals))
    if moduli := early_remainders(analysis.cases.values()):
        originals = _copies(Reducer(moduli), originals)
        _, bounds = _analysed(list(originals))
    refuse_large_literals(bounds, bounds.results)
    needs = Demand().needs(bounds, (32,) * len(bounds.results))
    widened = Widening(originals).widened(needs)
    return _OwnLocals().function(widened.built) if widened.is_changed else entry


def _copies(
    rewriter: ir.Rewriter, originals: dict[ir.Function, ir.Function]
) -> dict[ir.Function, ir.Function]:
    """The same table, from each function to the front end's original, with the functions rewritten."""
    return {rewriter.function(function): original for function, original in originals.items()}


def _analysed(functions: list[ir.Function]) -> tuple[RangeAnalysis, FunctionBounds]:
    """The entry is the last of `functions`."""
    graphs = {function: Graph(function) for function in functions}
    analysis, entry = RangeAnalysis(graphs), functions[-1]
    return analysis, analysis.bounds(entry, [INT32] * len(graphs[entry].parameters))


class _OwnLocals(ir.Rewriter):
    """A local belongs to one function. But one helper may have become several, and the functions that
    formulas call are also used as they are, when the compiler expands an operation."""

    def __init__(self) -> None:
        super().__init__()
        self._locals: list[dict[ir.Variable, ir.Variable]] = []

    def function(self, old: ir.Function) -> ir.Function:
        if old not in self._functions:
            self._locals.append({each: replace(each) for each in (*old.parameters, *ir.locals_of(old))})
            copy, own = super().function(old), self._locals.pop()
            self._functions[old] = replace(copy, parameters=tuple(own[each] for each in old.parameters))
        return self._functions[old]

    def statement(self, old: ir.Statement) -> ir.Block:
        [new] = super().statement(old)
        if isinstance(new, ir.Invoke | ir.Atomic) and new.result:
            return (replace(new, result=self._locals[-1][new.result]),)
        return (new,)

    def expression(self, old: ir.Expression) -> ir.Expression:
        if isinstance(old, ir.Load):
            return ir.Load(old.type, self._locals[-1].get(old.variable, old.variable), old.span)
        return super().expression(old)


def _may_overflow(node: ir.Node) -> bool:
    if isinstance(node, ir.Constant):
        return node.type is ir.INT and node.value not in range(INT_MIN, INT_MAX + 1)
    if not isinstance(node, ir.Operation) or node.type is not ir.INT:
        return False
    return node.name in RULES or node.arguments[0].type is ir.UINT
