"""What the emitter must know of a kernel beforehand: each function's size and needs, and which variables
are live where paths meet. Sets of variables are integers, with a bit for each.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import NamedTuple

from isoshade import ir
from isoshade.ir import Space
from isoshade_llvm.emitter.elementary import is_rarely_called
from isoshade_llvm.emitter.layout import is_bulky, leaves_of

_IN_REGISTERS = (Space.LOCAL, Space.PRIVATE, Space.INPUT)
_ACCESS_WEIGHT = 8


@dataclass
class FunctionSummary:
    """Of a function, with those that it calls."""

    weight: int = 0  # roughly its instructions, after inlining
    reads: int = 0  # the privates and inputs that it may read before assigning them
    overwrites: int = 0  # the privates that it assigns whole, on every path
    changes: int = 0  # those that it may assign; in the end, only those that a caller goes on to read
    has_barrier: bool = False
    has_loop: bool = False
    must_inline: bool = False
    bulky_locals: list[ir.Variable] = field(default_factory=list)

    @property
    def needs(self) -> int:
        """The privates and inputs that a call must pass."""
        return self.reads | self.changes & ~self.overwrites


class _Live(NamedTuple):
    """What is live where each kind of jump lands."""

    at_return: int
    at_break: int = 0
    at_continue: int = 0


class KernelAnalysis:
    def __init__(self, entry: ir.Function, inline_weight: int) -> None:
        self.summaries: dict[ir.Function, FunctionSummary] = {}
        self.loop_weights: dict[ir.Loop, int] = {}
        self._inline_weight = inline_weight
        self._variables: list[ir.Variable] = []
        self._bits: dict[ir.Variable, int] = {}
        self._globals = 0  # the privates and inputs
        self._used: dict[ir.Statement, int] = {}  # by the statement's own expressions
        self._changed: dict[ir.Statement, int] = {}  # by it, or by any statement inside it
        self._exposed: dict[tuple[ir.Loop, int], int] = {}  # what it may read before assigning
        self._live_at_return: dict[ir.Function, int] = defaultdict(int)
        self._live: dict[tuple[ir.Statement, str], int] = defaultdict(int)
        functions = ir.functions_of(entry)
        nodes = (node for function in functions for node in ir.walk(*function.body))
        self._calls = Counter(node.function for node in nodes if isinstance(node, ir.Call | ir.Invoke))
        for function in functions:
            self._summarise(function)
        for function in reversed(functions):
            live = self._live_at_return[function]
            self._live_before(function.body, live, _Live(live), record=True)
            self.summaries[function].changes &= live

    def is_inlined(self, function: ir.Function) -> bool:
        summary = self.summaries[function]
        if summary.must_inline or is_rarely_called(function):
            return summary.must_inline
        calls = self._calls[function]
        return (
            summary.weight * 8 <= self._inline_weight or summary.weight * (calls - 1) <= self._inline_weight
        )

    def variables(self, bits: int) -> list[ir.Variable]:
        found = []
        while bits:
            found.append(self._variables[bits.bit_length() - 1])
            bits ^= 1 << bits.bit_length() - 1
        return found

    def merged(self, statement: ir.If | ir.Loop, point: str = "after") -> list[ir.Variable]:
        """The variables that it changes, and that are live "after" it, or at a loop's "head" or "step"."""
        changed = self._changed[statement]
        if isinstance(statement, ir.Loop) and point == "step":
            changed = self._changed_by(statement.body)
        return self.variables(changed & self._live[statement, point])

    def changes(self, block: ir.Block, variable: ir.Variable) -> bool:
        return bool(self._changed_by(block) & self._bit(variable))

    def _changed_by(self, block: ir.Block) -> int:
        return reduce(or_, [self._changed[statement] for statement in block], 0)

    def _bit(self, variable: ir.Variable) -> int:
        bit = self._bits.get(variable)
        if bit is None:
            bit = 0
            if variable.space in _IN_REGISTERS and not is_bulky(variable.type):
                bit = 1 << len(self._variables)
                self._variables.append(variable)
                self._globals |= 0 if variable.space is Space.LOCAL else bit
            self._bits[variable] = bit
        return bit

    def _summarise(self, function: ir.Function) -> None:
        summary = self.summaries[function] = FunctionSummary()
        summary.changes = self._scan(function.body, summary) & self._globals
        body, everything = function.body, self._globals
        summary.reads = self._live_before(body, 0, _Live(0), record=False) & everything
        if summary.changes:
            summary.overwrites = everything & ~self._live_before(
                body, everything, _Live(everything), record=False
            )
        summary.bulky_locals = [each for each in ir.locals_of(function) if is_bulky(each.type)]
        passed = [each.type for each in function.parameters] + ([function.result] if function.result else [])
        summary.must_inline |= any(map(is_bulky, passed))

    def _scan(self, block: ir.Block, summary: FunctionSummary) -> int:
        """Notes what each statement uses and changes, and gives all that the block changes."""
        total = 0
        for node in block:
            changed, weight = 0, summary.weight
            if isinstance(node, ir.If | ir.Loop):
                used = self._scan_expressions((node.condition,), summary)
                inner = (*node.then, *node.otherwise) if isinstance(node, ir.If) else (*node.body, *node.step)
                changed = self._scan(inner, summary)
                summary.weight += _ACCESS_WEIGHT
            elif isinstance(node, ir.Assign) and isinstance(node.place, ir.Load):
                self._scan_expressions((node.place,), summary)
                used = self._scan_expressions((node.value,), summary)
            else:
                used = self._scan_expressions((node,), summary)
            match node:
                case ir.Loop():
                    summary.has_loop, self.loop_weights[node] = True, summary.weight - weight
                case ir.Barrier():
                    summary.has_barrier = summary.must_inline = True
                case ir.Assign():
                    changed = self._bit(root) if (root := ir.root_of(node.place)) else 0
                case ir.Invoke():
                    changed = self.summaries[node.function].changes | (
                        self._bit(node.result) if node.result else 0
                    )
                case ir.Atomic():
                    changed = self._bit(node.result)
            self._used[node], self._changed[node] = used, changed
            total |= changed
        return total

    def _scan_expressions(self, roots: tuple[ir.Node, ...], summary: FunctionSummary) -> int:
        used = 0
        for node in ir.walk(*roots):
            if isinstance(node, ir.Load):
                variable = node.variable
                used |= self._bit(variable)
                if is_bulky(variable.type):
                    summary.weight += _ACCESS_WEIGHT
                    summary.must_inline |= variable.space is Space.PRIVATE
            elif isinstance(node, ir.Operation):
                summary.weight += len(leaves_of(node.type))
            elif isinstance(node, ir.Call | ir.Invoke):
                callee = self.summaries[node.function]
                summary.weight += callee.weight if self.is_inlined(node.function) else _ACCESS_WEIGHT
                used |= callee.reads
                summary.has_barrier |= callee.has_barrier
                summary.has_loop |= callee.has_loop
                summary.must_inline |= callee.must_inline
        return used

    def _live_before(self, block: ir.Block, live: int, jumps: _Live, record: bool) -> int:
        for node in reversed(block):
            if record and isinstance(node, ir.If | ir.Loop):
                self._live[node, "after"] |= live
            match node:
                case ir.Assign(place=ir.Load(variable=result)) | ir.Atomic(result=result):
                    live &= ~self._bit(result)
                case ir.Invoke():
                    live &= ~self._bit(node.result) if node.result else -1
                    if record:
                        self._live_at_return[node.function] |= live & self._globals
                    live &= ~self.summaries[node.function].overwrites
                case ir.If():
                    then = self._live_before(node.then, live, jumps, record)
                    live = then | self._live_before(node.otherwise, live, jumps, record)
                case ir.Loop():
                    live = self._live_at_head(node, live, jumps.at_return, record)
                case ir.Jump():
                    live = jumps.at_break if node.kind == "break" else jumps.at_continue
                case ir.Return():
                    live = jumps.at_return
            live |= self._used[node]
        return live

    def _live_at_head(self, loop: ir.Loop, after: int, at_return: int, record: bool) -> int:
        def before_round(head: int, jumps: _Live, record: bool) -> int:
            step = self._live_before(loop.step, head, jumps, record)
            if record:
                self._live[loop, "step"] |= step
            return self._used[loop] | self._live_before(
                loop.body, step, jumps._replace(at_continue=step), record
            )

        if (loop, at_return) not in self._exposed:
            self._exposed[loop, at_return] = before_round(0, _Live(at_return), False)
        head = self._exposed[loop, at_return] | after
        if record:
            self._live[loop, "head"] |= head
            before_round(head, _Live(at_return, after), True)
        return head
