"""Compiles statements and functions."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from isoshade import ir
from isoshade.ir import Space, Variable
from isoshade_numpy.shading.analysis import Analysis, Variables, in_memory, own_nodes, steps_in
from isoshade_numpy.shading.atomics import atomic, image_atomic
from isoshade_numpy.shading.expressions import Call, ExpressionCompiler
from isoshade_numpy.shading.lanes import Execute, Join, Lanes
from isoshade_numpy.shading.loops import CompiledLoop
from isoshade_numpy.shading.places import Store, writer
from isoshade_numpy.shading.textures import image_store
from isoshade_numpy.shading.values import Value, zero

_WORTH_COMPACTING = 16  # steps in a branch


class _JumpTargets(NamedTuple):
    """Where jumps lead."""

    joins: dict[str, Join]  # by the kind of jump
    result: Variable | None
    live_in_loop: Variables = frozenset()  # what may be read after a `break` or a `continue`


class FunctionCompiler:
    def __init__(self) -> None:
        self.arrays: set[Variable] = set()  # the locals that are kept in memory
        self._functions: dict[ir.Function, Call] = {}
        self._expressions = ExpressionCompiler(self._functions)
        self._analysis = Analysis()

    def compile(self, entry: ir.Function) -> Call:
        for function in ir.functions_of(entry):
            self._functions[function] = self._function(function)
        return self._functions[entry]

    def _function(self, function: ir.Function) -> Call:
        summary, outside = self._analysis.block(function.body), self._analysis.function(function)
        result = None if function.result is None else Variable("result", function.result)
        results = [result] if result else []
        locals = {v for v in (*summary.reads, *summary.assigns, *results) if v.space is Space.LOCAL}
        arrays = [each for each in locals.union(function.parameters) if in_memory(each)]
        unset = (locals & summary.reads).difference(function.parameters, arrays)
        zeros = {each: zero(each.type) for each in unset}
        self.arrays.update(arrays)
        stores = list(map(self._store, function.parameters))
        load = self._expressions.compile(ir.Load(result.type, result)) if result else lambda lanes: ()
        body = self._body(function.body, result, _join([*outside.assigns, *results]))

        def call(lanes: Lanes, arguments: Sequence[Value]) -> tuple[Lanes | None, Value]:
            lanes.update(zeros)
            for each in arrays:
                lanes.wave.memory[each] = zero(each.type)
            for store, argument in zip(stores, arguments, strict=True):
                store(lanes, argument)
            return body(lanes), load(lanes)

        return call

    def _body(self, block: ir.Block, result: Variable | None, end: Join) -> Execute:
        """Gives back the very lanes that it is given, or None."""
        if block and isinstance(last := block[-1], ir.Return):
            given = (ir.Assign(ir.Load(result.type, result), last.value),) if result and last.value else ()
            block = (*block[:-1], *given)
        body = self._block(
            block, _JumpTargets({"return": end}, result), frozenset([result] if result else ())
        )
        return _until(end, body) if self._analysis.block(block).jumps else body

    def _block(self, block: ir.Block, scope: _JumpTargets, live: Variables) -> Execute:
        """`live` are the locals that may be read afterwards."""
        statements = []
        for statement in reversed(block):
            statements.append(self._statement(statement, scope, live))
            summary = self._analysis.statement(statement)
            live = (live - summary.replaces) | summary.reads
            if summary.jumps:
                live |= scope.live_in_loop
        statements.reverse()
        steps = sum(1 + steps_in(own_nodes(statement)) for statement in block)

        def run(lanes: Lanes) -> Lanes | None:
            lanes.wave.steps += steps
            for statement in statements:
                following = statement(lanes)
                if following is None:
                    return None
                lanes = following
            return lanes

        return run

    def _statement(self, node: ir.Statement, scope: _JumpTargets, live: Variables) -> Execute:
        expressions = self._expressions
        match node:
            case ir.Assign():
                return self._assign(node)
            case ir.If():
                return self._if(node, scope, live)
            case ir.Loop():
                return self._loop(node, scope, live)
            case ir.Invoke():
                return self._invoke(node)
            case ir.Atomic() if texel := ir.texel_of(node.place):
                return image_atomic(
                    node, texel, expressions.each(texel.arguments)[0], expressions.each(node.arguments)
                )
            case ir.Atomic():
                return atomic(node, expressions.path(node.place), expressions.each(node.arguments))
            case ir.ImageStore():
                return image_store(node, *expressions.each((node.at, node.value)))
            case ir.Jump(kind):
                return _discard if kind == "discard" else scope.joins[kind].arrive
            case ir.Return(value) if value and scope.result:
                give = self._assign(ir.Assign(ir.Load(value.type, scope.result), value))
                return _then_arrive(give, scope.joins["return"])
            case ir.Return():
                return scope.joins["return"].arrive
        return lambda lanes: lanes  # a barrier: the lanes of a workgroup are always in step

    def _store(self, variable: Variable) -> Store:
        return writer(self._expressions.path(ir.Load(variable.type, variable)))

    def _assign(self, node: ir.Assign) -> Execute:
        evaluate, store = self._expressions.compile(node.value), writer(self._expressions.path(node.place))

        def run(lanes: Lanes) -> Lanes:
            store(lanes, evaluate(lanes))
            return lanes

        return run

    def _invoke(self, node: ir.Invoke) -> Execute:
        call, arguments = self._functions[node.function], self._expressions.each(node.arguments)
        store = self._store(node.result) if node.result else None

        def run(lanes: Lanes) -> Lanes | None:
            following, result = call(lanes, [argument(lanes) for argument in arguments])
            if store and following is not None:
                store(following, result)
            return following

        return run

    def _if(self, node: ir.If, scope: _JumpTargets, live: Variables) -> Execute:
        condition = self._expressions.compile(node.condition)
        then, otherwise = self._block(node.then, scope, live), self._block(node.otherwise, scope, live)
        long_then, long_otherwise = (
            self._analysis.block(block).steps > _WORTH_COMPACTING for block in (node.then, node.otherwise)
        )
        end = _join(_still_needed(self._analysis.statement(node).assigns, live))

        def run(lanes: Lanes) -> Lanes | None:
            mask, busy = lanes.among(condition(lanes)[0])
            if not busy:
                return otherwise(lanes)
            if busy == lanes.busy:
                return then(lanes)
            end.open(lanes)
            taken = lanes.split(mask, busy)
            first = then(taken.compacted() if long_then else taken)
            if first is None:
                end.close()
                return otherwise(lanes.compacted())
            end.arrive(first)
            if (second := otherwise(lanes.compacted() if long_otherwise else lanes)) is not None:
                end.arrive(second)
            return end.close()

        return run

    def _loop(self, node: ir.Loop, scope: _JumpTargets, live: Variables) -> Execute:
        summary = self._analysis.statement(node)
        inside = live | summary.reads
        end, next_round = (_join(_still_needed(summary.assigns, each)) for each in (live, inside))
        scope = _JumpTargets({**scope.joins, "break": end, "continue": next_round}, scope.result, inside)
        if "continue" in self._analysis.block(node.body).jumps:
            body = _until(next_round, self._block(node.body, scope, inside))
            step = self._block(node.step, scope, inside)

            def round(lanes: Lanes) -> Lanes | None:
                return None if body(lanes) is None else step(lanes)

            whole_round: Execute = round
        else:
            whole_round = self._block((*node.body, *node.step), scope, inside)
        condition, steps = self._expressions.compile(node.condition), 3 + steps_in(own_nodes(node))
        return CompiledLoop(node, condition, whole_round, end, steps, summary.together).run


def _still_needed(assigned: Variables, live: Variables) -> list[Variable]:
    return [each for each in assigned if each in live or each.space is not Space.LOCAL]


def _join(variables: Iterable[Variable]) -> Join:
    return Join(each for each in variables if not in_memory(each))


def _then_arrive(body: Execute, end: Join) -> Execute:
    def run(lanes: Lanes) -> None:
        if (following := body(lanes)) is not None:
            end.arrive(following)

    return run


def _until(end: Join, body: Execute) -> Execute:
    """Runs `body`, whose lanes reach `end` by a jump or by finishing."""

    def run(lanes: Lanes) -> Lanes | None:
        end.open(lanes)
        if (following := body(lanes)) is not None:
            end.arrive(following)
        return end.close()

    return run


def _discard(lanes: Lanes) -> Lanes | None:
    """In a quad, a lane goes on as a helper, so that its neighbours keep their derivatives."""
    wave = lanes.wave
    wave.discarded[lanes.ids if lanes.active is None else lanes.ids[lanes.active]] = True
    return None if wave.helpers is None else lanes
