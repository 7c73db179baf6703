"""Statements, and calls: inlined, or to a copy of the function for the shapes of its arguments."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from isoshade import ir
from isoshade.ir import Builtin, Space
from isoshade.ir.build import load
from isoshade_llvm.emitter.access import LoadsAndStores
from isoshade_llvm.emitter.atomics import atomic
from isoshade_llvm.emitter.elementary import is_rarely_called
from isoshade_llvm.emitter.expressions import Datum, Expressions
from isoshade_llvm.emitter.flow import FlowScope, Leaves
from isoshade_llvm.emitter.layout import Place, is_bulky, leaves_of
from isoshade_llvm.emitter.unit import Unit
from isoshade_llvm.emitter.values import TRUE, Shape, Value

_CHEAP_NODES = 24  # an arm of this many runs even if no lane takes it
_MOST_UNROLLED_ROUNDS = 16
_MOST_UNROLLED_WEIGHT = 2000
_SHORT_LOOP_ROUNDS = 256

# In a function that is not inlined, this stands for the terminator that gives up, until its type is known.
_GIVE_UP = "ret poison"


def emit_entry(
    unit: Unit, code: LoadsAndStores, ids: Mapping[Builtin, Leaves], mask: Value, leave: str
) -> None:
    """Emits a gang's run of the kernel. `leave` is the terminator for when it is interrupted."""
    body = _Body(unit, code, mask, leave)
    for variable in unit.module.variables:
        if variable.builtin:
            body.flow[variable] = ids[variable.builtin]
        elif variable.space is Space.PRIVATE and is_bulky(variable.type):
            body.zero(variable)
    with ir.deep_recursion():
        body.inline(unit.entry, [], ())
    if not body.flow.reachable:
        code.block = code.new_block()


@dataclass
class _Inlined:
    """One call that is being inlined."""

    path: tuple[object, ...]  # the calls that lead to it
    scope: FlowScope
    result: ir.Variable | None
    loops: list[tuple[FlowScope, FlowScope]] = field(default_factory=list)  # where `break` and `continue` go


class _Body(Expressions):
    """The body of one LLVM function."""

    def __init__(self, unit: Unit, code: LoadsAndStores, mask: Value, leave: str) -> None:
        super().__init__(unit, code, mask)
        self._leave = leave
        self._calls: list[_Inlined] = []
        self._results: dict[Hashable, ir.Variable] = {}  # the same each time that a loop is emitted

    # Statements.

    def _block(self, block: ir.Block) -> None:
        for statement in block:
            if self.flow.reachable:
                self.code.split_if_long()
                self._statement(statement)

    def _statement(self, node: ir.Statement) -> None:
        flow, current = self.flow, self._calls[-1]
        match node:
            case ir.Assign():
                self.assign(node.place, self.copied(node.value))
            case ir.If():
                then, otherwise = (
                    partial(self._block, arm) if arm else None for arm in (node.then, node.otherwise)
                )
                (condition,) = self.leaves(node.condition)
                cheap = (
                    (_is_cheap(node.then), _is_cheap(node.otherwise)) if condition.wide else (False, False)
                )
                flow.branch(condition, self.unit.analysis.merged(node), (then, otherwise), cheap)
            case ir.Loop():
                self._loop(node)
            case ir.Jump():
                flow.jump(current.loops[-1][node.kind == "continue"])
            case ir.Return():
                if node.value is not None and current.result:
                    self.assign(load(current.result), self.copied(node.value))
                flow.jump(current.scope)
            case ir.Invoke():
                result = self.call(node)
                if node.result:
                    self.assign(load(node.result), result)
            case ir.Atomic():
                operands = [self.leaves(argument)[0] for argument in node.arguments]
                flow[node.result] = [
                    atomic(self.code, node.kind, self.place(node.place), operands, flow.mask)
                ]
            case ir.Barrier():
                self.unit.machine.barrier(self.code)

    def _loop(self, node: ir.Loop) -> None:
        flow, analysis, current = self.flow, self.unit.analysis, self._calls[-1]
        rounds, weight = self._rounds(node), analysis.loop_weights[node]
        is_short = rounds is not None and rounds <= _SHORT_LOOP_ROUNDS and not _has_loop(node)

        def one_round() -> None:
            (condition,) = self.leaves(node.condition)
            flow.branch(condition, (), (None, partial(flow.jump, whole)), (True, True))
            if flow.reachable:
                with flow.scope(analysis.merged(node, "step")) as this_round:
                    current.loops.append((whole, this_round))
                    self._block(node.body)
                    current.loops.pop()
            self._block(node.step)
            if flow.reachable and not is_short:
                self.unit.machine.end_round(self.code, self._leave)

        with flow.scope(analysis.merged(node)) as whole:
            if is_short and rounds is not None and _is_worth_unrolling(rounds, weight):
                while flow.reachable:
                    one_round()
            else:
                flow.loop((node, current.path), analysis.merged(node, "head"), one_round)

    def _rounds(self, node: ir.Loop) -> int | None:
        """The most rounds that a loop can have, if it plainly counts up from one constant to another."""
        match node.condition, node.step:
            case ir.Operation(name="lt", arguments=(ir.Load() as tested, stop)), (ir.Assign(stepped, total),):
                counter = tested.variable
            case _:
                return None
        match stepped, total, stop:
            case (
                ir.Load(ir.INT),
                ir.Operation(name="add", arguments=(ir.Load() as old, ir.Constant(value=int(step)))),
                ir.Constant(value=int(end)),
            ) if counter is stepped.variable is old.variable and 0 < step < 2**31 - end:
                start = self.flow[counter][0].known
                if start is not None and not self.unit.analysis.changes(node.body, counter):
                    return len(range(start, end, step))
        return None

    # Calls.

    def call(self, site: ir.Call | ir.Invoke) -> Datum:
        function, arguments = site.function, [self.copied(argument) for argument in site.arguments]
        if self.unit.analysis.is_inlined(function):
            result = self.inline(function, arguments, (*self._calls[-1].path, site))
        else:
            result = self._call_outlined(function, arguments)
        if not self.flow.reachable:  # it never returns, but the rest of the statement needs a block
            self.code.block, self.flow.reachable = self.code.new_block(self.code.block), True
        return result

    def inline(self, function: ir.Function, arguments: Sequence[Datum], path: tuple[object, ...]) -> Datum:
        flow, summary = self.flow, self.unit.analysis.summaries[function]
        result = ir.Variable("result", function.result) if function.result else None
        changed = self.unit.analysis.variables(summary.changes)
        if result:
            result = self._results.setdefault((function, path), result)
        callers_exactness, self.exact = self.exact, function.exact
        with flow.scope([result, *changed] if result and not is_bulky(result.type) else changed) as scope:
            for parameter, argument in zip(function.parameters, arguments, strict=True):
                self.assign(load(parameter), argument)
            for variable in summary.bulky_locals:
                self.zero(variable)
            self._calls.append(_Inlined(path, scope, result))
            self._block(function.body)
            self._calls.pop()
        self.exact = callers_exactness
        if result is None:
            return ()
        return self.variable(result) if is_bulky(result.type) else flow.take(result)

    def _call_outlined(self, function: ir.Function, arguments: Sequence[Datum]) -> Leaves:
        """The privates that the function names go in as arguments, and those that it changes come back."""
        unit, code, flow = self.unit, self.code, self.flow
        summary = unit.analysis.summaries[function]
        passed = [flow.mask] if flow.mask is not TRUE else []
        for datum in (*arguments, *[flow[variable] for variable in unit.analysis.variables(summary.needs)]):
            assert not isinstance(datum, Place)
            passed += datum
        key = function, flow.mask is TRUE, tuple(value.shape for value in passed)
        if key not in unit.specialised:
            unit.specialised[key] = _define(unit, *key)
        name, shapes = unit.specialised[key]
        type, listed = _struct(code, shapes), ", ".join([unit.machine.context, *map(code.typed, passed)])
        returned = code.fresh(f"call fastcc {type} {name}({listed})")
        if summary.has_loop:
            unit.machine.end_call(code, self._leave)
        leaves = iter(
            [s.named(code.pure(f"extractvalue {type} {returned}, {n}")) for n, s in enumerate(shapes)]
        )
        for variable in unit.analysis.variables(summary.changes):
            flow[variable] = _next_of(variable, leaves)
        return list(leaves)


def _define(
    unit: Unit, function: ir.Function, all_on: bool, shapes: tuple[Shape, ...]
) -> tuple[str, list[Shape]]:
    code, analysis = LoadsAndStores(unit.machine.lanes), unit.analysis
    summary, parameters = analysis.summaries[function], [shape.named(code.name()) for shape in shapes]
    leaves = iter(parameters)
    body = _Body(unit, code, TRUE if all_on else next(leaves), _GIVE_UP)
    arguments = [_next_of(parameter, leaves) for parameter in function.parameters]
    for variable in analysis.variables(summary.needs):
        body.flow[variable] = _next_of(variable, leaves)
    result = body.inline(function, arguments, ())
    assert not isinstance(result, Place)
    results = [*(leaf for each in analysis.variables(summary.changes) for leaf in body.flow[each]), *result]
    type, packed = _struct(code, [value.shape for value in results]), "poison"
    if body.flow.reachable:
        for number, value in enumerate(results):
            packed = code.pure(f"insertvalue {type} {packed}, {code.typed(value)}, {number}")
        code.block.end = f"ret {type} {packed}"
    name, listed = (
        f"@function{len(unit.definitions)}",
        ", ".join([unit.machine.context, *map(code.typed, parameters)]),
    )
    attributes = "nounwind cold" if is_rarely_called(function) else "nounwind"
    text = code.text().replace(_GIVE_UP, f"ret {type} poison")
    unit.definitions.append(f"define internal fastcc {type} {name}({listed}) {attributes} {{\n{text}}}")
    return name, [value.shape for value in results]


def _struct(code: LoadsAndStores, shapes: Sequence[Shape]) -> str:
    return f"{{{', '.join(map(code.type_of, shapes))}}}"


def _next_of(variable: ir.Variable, leaves: Iterator[Value]) -> Leaves:
    return list(islice(leaves, len(leaves_of(variable.type))))


def _has_loop(loop: ir.Loop) -> bool:
    return any(isinstance(node, ir.Loop) for node in ir.walk(*loop.body, calls=True))


def _is_worth_unrolling(rounds: int, weight: int) -> bool:
    return rounds <= _MOST_UNROLLED_ROUNDS and rounds * weight <= _MOST_UNROLLED_WEIGHT


def _is_cheap(arm: ir.Block) -> bool:
    """Whether it is short, and does nothing that needs a lane to be on."""
    for count, node in enumerate(ir.walk(*arm)):
        match node:
            case ir.Load(variable=variable):
                if variable.space is Space.SHARED or is_bulky(variable.type):
                    return False
            case ir.Operation(name="quotient") | ir.Call() | ir.Invoke() | ir.If() | ir.Loop() | ir.Barrier():
                return False
            case ir.Constant() | ir.Construct() if is_bulky(node.type):
                return False
        if count == _CHEAP_NODES:
            return False
    return True
