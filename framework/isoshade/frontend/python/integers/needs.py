"""Demanded bits: how many of the lowest bits of each int can reach a result.

The lowest bits of a sum or a product depend only on the lowest bits of its operands. So an index, or a
value that is masked, needs no more than the 32 bits that a device has.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from math import inf

from isoshade import ir, operations
from isoshade.errors import ShaderError
from isoshade.frontend.python.integers.bounds import FunctionBounds
from isoshade.frontend.python.integers.formats import IntFormat
from isoshade.frontend.python.integers.graph import COMPARISONS, CallSite, Node
from isoshade.frontend.python.integers.ranges import ROUNDINGS, Growth, Range

_MODULAR = frozenset(
    ("add", "sub", "mul", "neg", "bit_or", "bit_xor", "bit_not", "select", "carried", *ROUNDINGS)
)
_WRAPPING = ("wrap", "clamp", "sign")


class Demand:
    """The needs of each function, for each way in which its results are used."""

    def __init__(self) -> None:
        self.needs = cache(lambda bounds, of_results: Needs(self, bounds, of_results))


class Needs:
    def __init__(self, demand: Demand, bounds: FunctionBounds, of_results: Sequence[float]) -> None:
        self.bounds = bounds
        self.callees: dict[CallSite, Needs] = {}
        self._demand = demand
        self._bits: dict[Node, float] = {}
        self._pending: list[Node] = []
        self._sites = {result: site for site in bounds.callees for result in site.results}

        for node, bits in zip(bounds.results, of_results, strict=True):
            self._need(node, bits)
        for node in bounds.graph.observed:
            self._need(node, inf)
        refuse_large_literals(bounds, bounds.graph.wrapped)
        for node in (*bounds.graph.wrapped, *bounds.graph.as_uints):
            self._need(node, 32)
        for site in bounds.callees:
            self._call(site)
        while self._pending:
            self._pass_on(self._pending.pop())

    def bits(self, node: Node) -> float:
        """It is infinite for an int that is needed whole, and is too large to hold."""
        return self._bits.get(node, 0)

    def format(self, node: Node) -> IntFormat:
        known = self.bounds.ranges[node]
        return IntFormat(max(-(-int(min(self.bits(node), 32 * known.words)) // 32), 1), known.fractional)

    def _need(self, node: Node, bits: float) -> None:
        known = self.bounds.ranges[node]
        if bits > 32 * known.words:
            bits = inf if known.is_too_large else 32 * known.words
        if bits > self.bits(node):
            self._bits[node] = bits
            self._pending.append(node)

    def _call(self, site: CallSite) -> None:
        callee = self._demand.needs(self.bounds.callees[site], tuple(map(self.bits, site.results)))
        self.callees[site] = callee
        for argument, parameter in zip(site.arguments, callee.bounds.graph.parameters, strict=True):
            self._need(argument, callee.bits(parameter))

    def _pass_on(self, node: Node) -> None:
        if node in self._sites:
            self._call(self._sites[node])
        elif node.inputs:
            known, bits = self.bounds.ranges[node], self.bits(node)
            if bits == inf and known.growth is Growth.HASH and node.span:
                raise _too_large(node)
            operands = [self.bounds.ranges[each] for each in node.inputs]
            # An int is converted whole if it meets a float.
            meets_float = known.fractional and node.operation not in ("select", "carried")
            needed = [inf] * len(operands) if meets_float else _of_operands(node.operation, bits, operands)
            for operand, count in zip(node.inputs, needed, strict=True):
                self._need(operand, count)


def _of_operands(name: str, bits: float, operands: Sequence[Range]) -> Sequence[float]:
    """The bits of each operand that the lowest `bits` of a result depend on."""
    if name in _MODULAR:
        return [bits] * len(operands)
    if name in _WRAPPING:
        return [32] * len(operands)
    if name in COMPARISONS:
        return bits, 0
    last = operands[-1]
    if name == "bit_and":
        masks = [(each.bits - 1, at) for at, each in enumerate(operands) if each.low >= 0]
        width, mask = min(masks, default=(inf, 0))
        return [bits if at == mask else min(bits, width) for at in range(2)]
    if name in ("shift_left", "shift_right"):
        count = 32 if last.high < 2**32 else inf  # a count that wraps to a negative one moves all bits out
        return bits if name == "shift_left" else bits + (last.high if last.low >= 0 else inf), count
    if name == "pow":
        return bits, inf
    divisor = last.constant or 0
    if name in ("floor_div", "mod") and divisor > 0 and divisor.bit_count() == 1:
        shift = divisor.bit_length() - 1
        return bits + shift if name == "floor_div" else min(bits, shift), inf
    return [inf] * len(operands)


def refuse_large_literals(bounds: FunctionBounds, narrowed: Sequence[Node]) -> None:
    """`h & 0xFFFFFFFF` is fine on the way to a result, but as the result it would often not fit."""
    for node in narrowed:
        if literal := bounds.ranges[node].literal:
            operations.implicit(literal, ir.INT)  # raises, with the advice for a literal that does not fit


def _too_large(node: Node) -> ShaderError:
    return ShaderError(
        "in Python this int grows to hundreds of bits, and its high bits reach the result",
        node.span,
        "for a hash, work in `iso.uint`, which wraps: start with `h = iso.uint(seed)`, and write "
        "`h = h * 31 + iso.uint(n)`. To stay with ints, take `%` or `&` at each step",
    )
