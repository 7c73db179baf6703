"""Range analysis: bounds on every int of a function, given those on its arguments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from math import inf

from isoshade import ir
from isoshade.frontend.python.integers import ranges
from isoshade.frontend.python.integers.graph import COMPARISONS, CallSite, Cycle, Graph, Node, Step
from isoshade.frontend.python.integers.ranges import ZERO, Growth, Range, union
from isoshade.operations.numbers import INT_MAX

_MOST_ROUNDS = INT_MAX  # of one loop, in one invocation
_ROUNDS_FOLLOWED = 256  # one by one, for loops inside each other together
_ROUNDS_BEFORE_WIDENING = 2
_MOST_CASES = 32  # of one function, after which its arguments' ranges are rounded up to whole words
_WIDENED_BITS = (31, 63)


class RangeAnalysis:
    """A helper is analysed anew for each set of ranges that it is called with."""

    def __init__(self, graphs: Mapping[ir.Function, Graph]) -> None:
        self._graphs = graphs
        self.cases: dict[tuple[ir.Function, tuple[Range, ...]], FunctionBounds] = {}
        self._counts: Counter[ir.Function] = Counter()

    def bounds(self, function: ir.Function, arguments: Sequence[Range]) -> FunctionBounds:
        key = function, tuple(arguments)
        if key not in self.cases and self._counts[function] >= _MOST_CASES:
            key = function, tuple(_widened(Range(0, 0), each) for each in arguments)
        if key not in self.cases:
            self._counts[function] += 1
            self.cases[key] = FunctionBounds(self, self._graphs[function], key[1])
        return self.cases[key]


class FunctionBounds:
    def __init__(self, analysis: RangeAnalysis, graph: Graph, arguments: Sequence[Range]) -> None:
        self.graph = graph
        self.ranges = dict(zip(graph.parameters, arguments, strict=True))
        self.callees: dict[CallSite, FunctionBounds] = {}
        self._analysis = analysis
        self._increases: dict[Node, _Increase] = {}  # of carried ints, over all the rounds of their loops
        self._follow(graph.steps, _ROUNDS_FOLLOWED)

    def _follow(self, steps: Sequence[Step], allowance: int) -> None:
        for step in steps:
            if isinstance(step, Node):
                self.ranges[step] = self._range_of(step)
            elif isinstance(step, Cycle):
                self._loop(step, allowance)
            else:
                callee = self._analysis.bounds(step.function, [self.ranges[each] for each in step.arguments])
                self.callees[step] = callee
                for result, returned in zip(step.results, callee.results, strict=True):
                    self.ranges[result] = callee.ranges[returned]

    @property
    def results(self) -> list[Node]:
        return [self.graph.result[path] for path in sorted(self.graph.result)]

    def _range_of(self, node: Node) -> Range:
        if node.operation == "known":
            return node.known
        operands = [self.ranges[each] for each in node.inputs]
        if node.operation in COMPARISONS:
            value, bound = operands
            low, high = _allowed(node.operation, bound)
            return ranges.limited(value, low, high)
        result = ranges.RULES[node.operation](*operands)
        return ranges.scrambled(result) if _is_step_of_a_hash(node) else result

    def _loop(self, cycle: Cycle, allowance: int) -> None:
        """Grows the range of each carried int until it holds in every round."""
        for node in cycle.carried:
            start = self.ranges[node.inputs[0]]
            # Deep in a nest of loops it goes on from the last visit, or the visits would multiply.
            self.ranges[node] = start if allowance else union(start, self.ranges.get(node, start))
        inner_allowance = allowance // 4
        for rounds in count():
            self._follow(cycle.steps, inner_allowance)
            most_rounds = self._count_rounds(cycle)
            grown = {node: new for node in cycle.carried if (new := self._grown(node)) != self.ranges[node]}
            if not grown or rounds >= most_rounds:
                break
            if rounds >= _ROUNDS_BEFORE_WIDENING:
                if most_rounds <= allowance:
                    inner_allowance = min(inner_allowance, allowance // int(most_rounds))
                else:
                    grown = {node: _widened(self.ranges[node], new) for node, new in grown.items()}
            self.ranges |= grown
        if allowance and self._narrow(cycle):
            self._follow(cycle.steps, inner_allowance)

    def _grown(self, carried: Node) -> Range:
        old, (start, end) = self.ranges[carried], (self.ranges[each] for each in carried.inputs)
        if old.holds(end) and end.growth is not Growth.SCRAMBLED:
            return old
        if (increase := self._increases.get(carried)) and not end.fractional:
            new = union(old, ranges.add(union(start, *increase.restarts), increase.amount))
        else:
            new = union(old, end)
        return new._replace(growth=Growth.HASH) if end.growth else new

    def _narrow(self, cycle: Cycle) -> bool:
        """Takes back what was overestimated, now that the end of a round is known. True if anything was."""
        old = [self.ranges[node] for node in cycle.carried]
        for node in cycle.carried:
            reached = union(*[self.ranges[each] for each in node.inputs])
            self.ranges[node] = ranges.limited(self.ranges[node], reached.low, reached.high)
        return old != [self.ranges[node] for node in cycle.carried]

    def _count_rounds(self, cycle: Cycle) -> float:
        """The most rounds that a loop can run. It also notes what they add to each counter and total."""
        per_round = self._increases_per_round(cycle)
        most: float = _MOST_ROUNDS
        for guard in cycle.guards:
            counter, stop = guard.inputs
            if (step := per_round.get(counter)) and not step.restarts:
                start = self.ranges[counter.inputs[0]]
                low, high = _allowed(guard.operation, self.ranges[stop])
                for distance, least in (
                    (high - start.low, step.amount.low),
                    (start.high - low, -step.amount.high),
                ):
                    if least > 0 and distance < inf and not start.fractional:
                        most = min(most, max(distance // least + 1, 0))
        for node in cycle.carried:
            self._increases.pop(node, None)
        for node, step in per_round.items():
            self._increases[node] = _Increase(ranges.multiply(step.amount, Range(0, most)), step.restarts)
        return most

    def _increases_per_round(self, cycle: Cycle) -> dict[Node, _Increase]:
        """For the carried ints that a round only adds to, or starts afresh."""
        found = {node: {node: _Increase(ZERO)} for node in cycle.carried}  # each node, less carried ones
        for node in _nodes_in(cycle.steps):
            bases = dict.fromkeys(base for each in node.inputs for base in found.get(each, ()))
            increases = {
                base: self._increase(node, [found.get(x, {}).get(base) for x in node.inputs])
                for base in bases
            }
            found[node] = {base: increase for base, increase in increases.items() if increase}
        return {node: step for node in cycle.carried if (step := found.get(node.inputs[1], {}).get(node))}

    def _increase(self, node: Node, of_inputs: Sequence[_Increase | None]) -> _Increase | None:
        """How far `node` is from a carried int, given the same for its inputs."""
        name, first = node.operation, of_inputs[0]
        operands = [self.ranges[each] for each in node.inputs]
        if name in ("select", "min", "max"):
            amounts = [each.amount if each else ZERO for each in of_inputs]
            pairs = zip(of_inputs, operands, strict=True)
            restarts = [x for each, operand in pairs for x in (each.restarts if each else [operand])]
            return _Increase(union(*amounts), restarts)
        if name == "add" and not first and of_inputs[1]:
            return of_inputs[1].plus(operands[0])
        if not first or name in COMPARISONS:
            return first
        if name == "add" or (name == "next_count" and union(*operands).bits > 32):
            return first.plus(operands[1])
        if name == "sub":
            return first.plus(ranges.negate(operands[1]))
        if name == "carried" and (inner := self._increases.get(node)):
            return first.plus(inner.amount, inner.restarts)
        return None


class _Increase:
    """An int is within `amount` of an earlier one, or of one of `restarts`."""

    def __init__(self, amount: Range, restarts: Sequence[Range] = ()) -> None:
        self.amount = amount
        self.restarts = [union(*restarts)] if restarts else []

    def plus(self, amount: Range, restarts: Sequence[Range] = ()) -> _Increase:
        return _Increase(ranges.add(self.amount, amount), [*self.restarts, *restarts])


def _nodes_in(steps: Sequence[Step]) -> Iterator[Node]:
    for step in steps:
        if isinstance(step, Cycle):
            yield from step.carried
            yield from _nodes_in(step.steps)
        elif isinstance(step, Node):
            yield step


def _allowed(comparison: str, bound: Range) -> tuple[float, float]:
    """The least and greatest ints that can compare so with `bound`."""
    if bound.fractional:
        return -inf, inf
    low = {"gt": bound.low + 1, "ge": bound.low, "eq": bound.low}.get(comparison, -inf)
    return low, {"lt": bound.high - 1, "le": bound.high, "eq": bound.high}.get(comparison, inf)


def _is_step_of_a_hash(node: Node) -> bool:
    """Whether it is `(h ^ n) * k`, or `(h << 5) + h`, which multiplies by an odd number too."""
    if node.operation == "mul":
        return any(each.operation == "bit_xor" for each in node.inputs)
    shifted = [each.inputs[0] for each in node.inputs if each.operation == "shift_left"]
    return node.operation in ("add", "sub", "bit_xor") and any(each in node.inputs for each in shifted)


def _widened(old: Range, new: Range) -> Range:
    """`new`, with each end that is beyond `old` moved out to the end of one word, of two, or of none."""
    limits = [2**bits for bits in _WIDENED_BITS]
    low = old.low if new.low >= old.low else next((-x for x in limits if -x <= new.low), -inf)
    high = old.high if new.high <= old.high else next((x - 1 for x in limits if x > new.high), inf)
    return new._replace(low=low, high=high)
