"""What each statement reads, assigns and costs, so that a `Join` keeps only what is needed."""

from collections.abc import Iterable
from typing import NamedTuple

from isoshade import ir
from isoshade.ir import Space, Variable

# Roughly what each takes, where one operation on one component is 1.
_STEPS = {ir.Atomic: 300, ir.ImageStore: 100, ir.TextureRead: 50, ir.Invoke: 30, ir.Index: 5, ir.Call: 5}
_FILTERING_STEPS = 300

Variables = frozenset[Variable]


class Summary(NamedTuple):
    reads: Variables = frozenset()  # those whose earlier value may be seen
    replaces: Variables = frozenset()  # those that are assigned whole, on every way to the end
    assigns: Variables = frozenset()
    jumps: frozenset[str] = frozenset()  # the ways out: "break", "continue", "return" and "discard"
    steps: int = 0  # for one pass through all of it
    together: bool = False  # whether a lane may need the rest of its quad or workgroup


def in_memory(variable: Variable) -> bool:
    """Whether it is kept by the wave and updated in place, rather than by the lanes."""
    return variable.space is Space.SHARED or ir.holds_array(variable.type)


def own_nodes(statement: ir.Statement) -> list[ir.Node]:
    """A statement and its expressions, without the blocks inside it."""
    if isinstance(statement, ir.If | ir.Loop):
        return [statement, *ir.walk(statement.condition)]
    return list(ir.walk(statement))


def steps_in(nodes: Iterable[ir.Node]) -> int:
    return sum(map(_steps, nodes))


def _steps(node: ir.Node) -> int:
    if isinstance(node, ir.Operation):
        return ir.size_of(node.type)
    if isinstance(node, ir.TextureRead) and node.method not in ("fetch", "load", "size"):
        return _FILTERING_STEPS
    return _STEPS.get(type(node), 0)


def _needs_others(node: ir.Node) -> bool:
    if isinstance(node, ir.Operation):
        return node.name in ("dfdx", "dfdy")
    return isinstance(node, ir.Barrier) or (
        isinstance(node, ir.TextureRead) and node.method in ("sample", "bias")
    )


class Analysis:
    def __init__(self) -> None:
        self._known: dict[ir.Statement | ir.Function, Summary] = {}

    def function(self, function: ir.Function) -> Summary:
        """What a caller sees of it."""
        if function not in self._known:
            body = self.block(function.body)
            assigns = frozenset(each for each in body.assigns if each.space is not Space.LOCAL)
            jumps = body.jumps - {"return"}
            self._known[function] = Summary(
                assigns=assigns, jumps=jumps, steps=body.steps, together=body.together
            )
        return self._known[function]

    def block(self, block: ir.Block) -> Summary:
        return _in_sequence(list(map(self.statement, block)))

    def statement(self, statement: ir.Statement) -> Summary:
        if statement not in self._known:
            nodes = own_nodes(statement)
            calls = [self.function(node.function) for node in nodes if isinstance(node, ir.Call | ir.Invoke)]
            replaced = statement.place if isinstance(statement, ir.Assign) else None
            loads = [node for node in nodes if isinstance(node, ir.Load)]
            if isinstance(replaced, ir.Load):
                del loads[0]
            own = Summary(
                frozenset(load.variable for load in loads),
                steps=1 + steps_in(nodes),
                together=any(map(_needs_others, nodes)),
            )
            self._known[statement] = _in_sequence([own, *calls, self._effect(statement)])
        return self._known[statement]

    def _effect(self, statement: ir.Statement) -> Summary:
        match statement:
            case ir.Assign(place) if root := ir.root_of(place):
                assigned = frozenset({root})
                return Summary(
                    replaces=assigned if isinstance(place, ir.Load) else frozenset(), assigns=assigned
                )
            case ir.Invoke(result=Variable() as result) | ir.Atomic(result=result):
                return Summary(replaces=frozenset({result}), assigns=frozenset({result}))
            case ir.If():
                then, otherwise = self.block(statement.then), self.block(statement.otherwise)
                return _in_any_order([then, otherwise])._replace(replaces=then.replaces & otherwise.replaces)
            case ir.Loop():
                inside = _in_any_order([self.block(statement.body), self.block(statement.step)])
                return inside._replace(jumps=inside.jumps - {"break", "continue"}, steps=inside.steps * 8)
            case ir.Jump(kind):
                return Summary(jumps=frozenset({kind}))
            case ir.Return():
                return Summary(jumps=frozenset({"return"}))
        return Summary()


def _in_any_order(parts: list[Summary]) -> Summary:
    return _in_sequence([part._replace(replaces=frozenset()) for part in parts])


def _in_sequence(parts: list[Summary]) -> Summary:
    reads: set[Variable] = set()
    replaces: set[Variable] = set()
    for part in parts:
        reads |= part.reads - replaces
        replaces |= part.replaces
    return Summary(
        frozenset(reads),
        frozenset(replaces),
        frozenset().union(*[part.assigns for part in parts]),
        frozenset().union(*[part.jumps for part in parts]),
        sum([part.steps for part in parts]),
        any(part.together for part in parts),
    )
