"""The steps of the analysis, in order."""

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
    return ir.OwnLocals().function(widened.built) if widened.is_changed else entry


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


def _may_overflow(node: ir.Node) -> bool:
    if isinstance(node, ir.Constant):
        return node.type is ir.INT and node.value not in range(INT_MIN, INT_MAX + 1)
    if not isinstance(node, ir.Operation) or node.type is not ir.INT:
        return False
    return node.name in RULES or node.arguments[0].type is ir.UINT
