"""The flow of ints through one function, as a graph in static single assignment form.

Each int in a struct or tuple has a node of its own. The elements of a list share theirs.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeAlias

from isoshade import ir
from isoshade.errors import Span
from isoshade.frontend.python.integers import ranges, sources
from isoshade.frontend.python.integers.ranges import Range
from isoshade.operations.numbers import INT_MAX, INT_MIN

Path: TypeAlias = tuple[int, ...]  # the numbers of the fields that lead to an int
Nodes: TypeAlias = "dict[Path, Node]"  # of the ints in one value
_Locals: TypeAlias = "ChainMap[ir.Variable, Nodes]"

COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
# Operations that give no int, but whose result depends on all the bits of one.
_OBSERVERS = frozenset((*COMPARISONS, "equals", "to_float", "to_bool"))
_SCALINGS = ("pow", "ldexp")  # of a float, by an int
_OPPOSITE = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


@dataclass(slots=True, eq=False)
class Node:
    """An int. Its `operation` is one of `ranges.RULES`, or:

    - a comparison: the first input, where it is known to compare so with the second;
    - `select`: also any place where paths meet;
    - `known`, `parameter` or `result` (of a call), which have no inputs;
    - `carried`: a variable at the head of a loop, from before the loop or from its last round.
    """

    operation: str
    inputs: tuple[Node, ...] = ()
    span: Span | None = None
    known: Range = ranges.ZERO


@dataclass(slots=True, eq=False)
class CallSite:
    function: ir.Function
    arguments: list[Node]  # every int in them, in order
    results: list[Node]


@dataclass(slots=True, eq=False)
class Cycle:
    """A loop."""

    carried: list[Node]
    steps: list[Step] = field(default_factory=list)
    guards: list[Node] = field(default_factory=list)  # the comparisons that hold as each round starts


Step: TypeAlias = Node | CallSite | Cycle


@lru_cache(maxsize=1024)
def paths_in(type: ir.Type | None) -> tuple[Path, ...]:
    if isinstance(type, ir.Array):
        return paths_in(type.element)
    if isinstance(type, ir.Struct):
        return tuple(
            (number, *path) for number, (_, each) in enumerate(type.fields) for path in paths_in(each)
        )
    return ((),) if type is ir.INT else ()


def in_field(values: Mapping[Path, Any], number: int) -> dict[Path, Any]:
    return {path[1:]: value for path, value in values.items() if path[0] == number}


def is_arithmetic(operation: ir.Operation) -> bool:
    """Whether an operation makes an int out of ints, by one of `ranges.RULES`."""
    return (
        operation.type is ir.INT and operation.name in ranges.RULES and operation.arguments[-1].type is ir.INT
    )


class Graph:
    """No expression may be in two places of `function`."""

    def __init__(self, function: ir.Function) -> None:
        self.function = function
        self.steps: list[Step] = []  # each after those that it reads, but for loops
        self.nodes: dict[ir.Node, Nodes] = {}  # of each expression that holds ints
        self.calls: dict[ir.Node, CallSite] = {}
        self.observed: list[Node] = []  # ints whose whole value is used
        self.wrapped: list[Node] = []  # ints whose lowest 32 bits are used
        self.as_uints: list[Node] = []  # the same, where that is what the author asks for
        self.has_large_literals = False
        self.reads: list[tuple[ir.Variable, Nodes]] = []  # of locals
        self._tables: dict[ir.Variable, Nodes] = {}
        self._jumps: dict[str, list[dict[ir.Variable, Nodes]]] = {}
        self._assigned: list[ir.Variable] = []  # by the innermost loop
        self._returned: list[Nodes] = []
        self._zero = self._known(ranges.ZERO)

        given = {each: self._new("parameter", each.type) for each in function.parameters}
        self.parameters = [node for nodes in given.values() for node in nodes.values()]
        self._locals: _Locals = ChainMap(given)
        self._block(function.body)
        self.result = self._merged(self._returned or [self._zeros(function.result)])
        self.used = self._used()
        self.steps = _only(self.used, self.steps)

    def _used(self) -> set[Node]:
        """An inner loop's variables are carried by each loop around it, mostly for nothing."""
        pending = [node for nodes in (self.result, *self.nodes.values()) for node in nodes.values()]
        used: set[Node] = set()
        while pending:
            if (node := pending.pop()) not in used:
                used.add(node)
                pending += node.inputs
        return used

    def _node(self, operation: str, *inputs: Node, span: Span | None = None) -> Node:
        self.steps.append(node := Node(operation, inputs, span))
        return node

    def _known(self, known: Range) -> Node:
        self.steps.append(node := Node("known", known=known))
        return node

    def _new(self, operation: str, type: ir.Type | None) -> Nodes:
        return {path: Node(operation) for path in paths_in(type)}

    def _zeros(self, type: ir.Type | None) -> Nodes:
        return dict.fromkeys(paths_in(type), self._zero)

    def _held(self, variable: ir.Variable) -> Nodes:
        return self._locals.get(variable) or self._zeros(variable.type)

    def _merged(self, options: Sequence[Nodes]) -> Nodes:
        distinct = {path: dict.fromkeys(option[path] for option in options) for path in options[0]}
        return {
            path: self._node("select", *nodes) if len(nodes) > 1 else options[0][path]
            for path, nodes in distinct.items()
        }

    def _snapshot(self, variables: Iterable[ir.Variable]) -> dict[ir.Variable, Nodes]:
        return {variable: self._held(variable) for variable in variables}

    def _join(self, paths: Sequence[dict[ir.Variable, Nodes]]) -> bool:
        """Goes on from several paths, each with the locals that it changed. False if there are none."""
        for variable in dict.fromkeys(variable for path in paths for variable in path):
            self._locals[variable] = self._merged(
                [path.get(variable) or self._held(variable) for path in paths]
            )
        return bool(paths)

    def _block(self, block: ir.Block) -> bool:
        """Gives whether its end can be reached."""
        goes_on = [self._statement(statement) for statement in block]
        return all(goes_on)

    def _statement(self, statement: ir.Statement) -> bool:
        match statement:
            case ir.Assign():
                self._store(statement.place, self._expression(statement.value))
            case ir.If():
                return self._branch(statement)
            case ir.Loop():
                return self._loop(statement)
            case ir.Return():
                self._returned += [self._expression(statement.value)] if statement.value else []
                return False
            case ir.Jump():
                self._jumps.setdefault(statement.kind, []).append(self._snapshot(self._assigned))
                return False
            case ir.Invoke():
                results = self._call(statement)
                if statement.result:
                    self._locals[statement.result] = results
            case _:
                self._use(ir.children(statement), self.wrapped)
                if isinstance(statement, ir.Atomic) and statement.result.type is ir.INT:
                    self._locals[statement.result] = {(): self._known(ranges.INT32)}
        return True

    def _store(self, place: ir.Expression, value: Nodes) -> None:
        fields: Path = ()
        in_list = in_vector = False
        while isinstance(place, ir.Field | ir.Index | ir.Swizzle):
            if isinstance(place, ir.Field):
                fields = (place.number, *fields)
            elif isinstance(place, ir.Index):
                self._use([place.index], self.wrapped)
                in_list = True
            in_vector |= isinstance(place.base.type, ir.Vector)
            place = place.base
        assert isinstance(place, ir.Load)
        if in_vector or place.variable.space is not ir.Space.LOCAL:
            self.wrapped += value.values()
        elif value:
            old, new = self._held(place.variable), {fields + path: node for path, node in value.items()}
            self._locals[place.variable] = old | (self._merged([new, old]) if in_list else new)

    def _branch(self, branch: ir.If) -> bool:
        self._expression(branch.condition)
        outer, ends = self._locals, []
        for holds, block in ((True, branch.then), (False, branch.otherwise)):
            changed: dict[ir.Variable, Nodes] = {}
            self._locals = outer.new_child(changed)
            self._assume(branch.condition, holds)
            if self._block(block):
                ends.append(changed)
        self._locals = outer
        return self._join(ends)

    def _loop(self, loop: ir.Loop) -> bool:
        around = self.steps, self._jumps, self._assigned, self._locals
        before = self._snapshot(_assigned_in(loop))
        head = {variable: self._new("carried", variable.type) for variable in before}
        cycle = Cycle([node for nodes in head.values() for node in nodes.values()])
        self.steps.append(cycle)
        self.steps, self._jumps, self._assigned = cycle.steps, {"break": [], "continue": []}, list(before)
        self._locals = self._locals.new_child(dict(head))

        self._expression(loop.condition)
        cycle.guards = self._assume(loop.condition, True)
        ends = [self._snapshot(before)] if self._block(loop.body) else []
        repeats = self._join(ends + self._jumps["continue"])
        self._block(loop.step)
        for variable, nodes in head.items():
            for path, node in nodes.items():
                node.inputs = before[variable][path], (self._held(variable) if repeats else nodes)[path]

        exits = self._jumps["break"] + [head] * (not isinstance(loop.condition, ir.Constant))
        self.steps, self._jumps, self._assigned, self._locals = around
        return self._join(exits)

    def _assume(self, condition: ir.Expression, holds: bool) -> list[Node]:
        """Narrows the locals that a condition compares, and gives their new nodes."""
        if not isinstance(condition, ir.Operation):
            return []
        name, arguments = condition.name, condition.arguments
        if name == "not":
            return self._assume(arguments[0], not holds)
        if name == ("and" if holds else "or"):
            return [node for each in arguments for node in self._assume(each, holds)]
        if name not in COMPARISONS or arguments[0].type is not ir.INT:
            return []
        name, narrowed = name if holds else _OPPOSITE[name], []
        for comparison, (side, other) in ((name, arguments), (_MIRRORED[name], arguments[::-1])):
            if comparison != "ne" and isinstance(side, ir.Load) and side.variable.space is ir.Space.LOCAL:
                narrowed.append(self._node(comparison, self._held(side.variable)[()], self.nodes[other][()]))
                self._locals[side.variable] = {(): narrowed[-1]}
        return narrowed

    def _use(self, operands: Iterable[Any], how: list[Node]) -> None:
        for operand in operands:
            how += self._expression(operand).values()

    def _call(self, call: ir.Call | ir.Invoke) -> Nodes:
        arguments = [self._expression(argument) for argument in call.arguments]
        given = [nodes[path] for nodes in arguments for path in sorted(nodes)]
        self.nodes[call] = results = self._new("result", call.function.result)
        self.calls[call] = CallSite(call.function, given, list(results.values()))
        self.steps.append(self.calls[call])
        return results

    def _expression(self, expression: ir.Expression) -> Nodes:
        nodes = self._nodes_of(expression)
        if nodes:
            self.nodes[expression] = nodes
        return nodes

    def _nodes_of(self, expression: ir.Expression) -> Nodes:
        match expression:
            case ir.Load(variable=variable):
                return self._load(variable) if paths_in(variable.type) else {}
            case ir.Constant(type=ir.INT, value=int(number)) if not INT_MIN <= number <= INT_MAX:
                self.has_large_literals = True
                return {(): self._known(Range(number, number, literal=expression))}
            case ir.Constant():
                return self._constants(expression.type, expression.value)
            case ir.Operation():
                return self._operation(expression)
            case ir.Field():
                return in_field(self._expression(expression.base), expression.number)
            case ir.Index(base=base) if isinstance(base.type, ir.Array):
                self._use([expression.index], self.wrapped)
                return self._expression(base)
            case ir.Construct(type=ir.Array()):
                return self._merged([self._expression(each) for each in expression.arguments])
            case ir.Construct(type=ir.Struct()):
                parts = enumerate(map(self._expression, expression.arguments))
                return {(number, *path): node for number, nodes in parts for path, node in nodes.items()}
            case ir.Call():
                return self._call(expression)
        self._use(ir.children(expression), self.wrapped)
        return self._given(expression)

    def _given(self, expression: ir.Expression) -> Nodes:
        """An expression that is not worked out from other ints."""
        return {path: self._known(sources.range_of(expression)) for path in paths_in(expression.type)}

    def _load(self, variable: ir.Variable) -> Nodes:
        if variable.space is ir.Space.LOCAL:
            self.reads.append((variable, nodes := self._held(variable)))
            return nodes
        if variable.space is not ir.Space.CONSTANT:
            return self._given(ir.Load(variable.type, variable))
        if variable not in self._tables:
            self._tables[variable] = self._constants(variable.type, variable.value)
        return self._tables[variable]

    def _constants(self, type: ir.Type, value: Any) -> Nodes:
        return {path: self._known(sources.range_in(type, value, path)) for path in paths_in(type)}

    def _operation(self, operation: ir.Operation) -> Nodes:
        name, arguments = operation.name, operation.arguments
        if name == "select" and paths_in(operation.type):
            self._expression(arguments[0])
            return self._merged([self._expression(each) for each in arguments[1:]])
        if is_arithmetic(operation):
            inputs = [self._expression(each)[()] for each in arguments]
            return {(): self._node(name, *inputs, span=operation.span)}
        is_observed = name in _OBSERVERS or name in _SCALINGS
        self._use(
            arguments, self.observed if is_observed else self.as_uints if name == "to_uint" else self.wrapped
        )
        return self._given(operation)


def _only(used: set[Node], steps: Sequence[Step]) -> list[Step]:
    for step in steps:
        if isinstance(step, Cycle):
            step.carried = [node for node in step.carried if node in used]
            step.guards = [guard for guard in step.guards if used.issuperset(guard.inputs)]
            step.steps = _only(used, step.steps)
    return [step for step in steps if not isinstance(step, Node) or step in used]


def _assigned_in(loop: ir.Loop) -> list[ir.Variable]:
    """The locals with ints in them that a loop stores to."""
    found = dict.fromkeys(ir.assigned_in(loop))
    return [each for each in found if each and each.space is ir.Space.LOCAL and paths_in(each.type)]
