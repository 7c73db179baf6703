"""`while`, `for` and comprehensions."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.integers.marks import next_count
from isoshade.frontend.python.model import data, names, optionals, order, sequences
from isoshade.frontend.python.model.definition import names_in
from isoshade.frontend.python.model.flow import Junction
from isoshade.frontend.python.model.frame import LoopExits, PythonFrame
from isoshade.frontend.python.model.operators import negate, operand, operate
from isoshade.frontend.python.model.values import LoopItems, NameScope, Pack, Runtime, Static, Value
from isoshade.frontend.python.syntax.assignments import store
from isoshade.frontend.python.syntax.expressions import branch_condition, condition
from isoshade.ir import build
from isoshade.operations.numbers import INT_MAX, INT_MIN

_BREAK = ir.Jump("break")


def break_(frame: PythonFrame, node: ast.Break) -> None:
    exits = frame.loops[-1]
    if exits.flag:
        frame.assign(exits.flag, build.TRUE)
    exits.broken.add()
    exits.jumps += 1
    frame.leave(ir.Jump("break", frame.here))


def continue_(frame: PythonFrame, node: ast.Continue) -> None:
    exits = frame.loops[-1]
    exits.continued.add()
    exits.jumps += 1
    frame.leave(ir.Jump("break" if exits.unrolled else "continue", frame.here))


def _exits(frame: PythonFrame, flagged: bool) -> LoopExits:
    flag = frame.declare("broke", ir.BOOL) if flagged else None
    if flag:
        frame.assign(flag, build.FALSE)
    return LoopExits(Junction(frame.flow), Junction(frame.flow), flag)


def _body(frame: PythonFrame, node: ast.For | ast.While, exits: LoopExits) -> None:
    """Leaves the flow at the end of an iteration."""
    frame.loops.append(exits)
    frame.run(node.body)
    frame.loops.pop()
    exits.continued.add()
    exits.continued.resume()


def _unless_broken(frame: PythonFrame, exits: LoopExits, guarded: bool, compile: Callable[[], None]) -> None:
    if not (guarded and exits.flag):
        compile()
        return
    with frame.block() as block:
        compile()
    if block:
        frame.body.append(ir.If(operand(frame, negate(frame, exits.flag)), tuple(block), (), frame.here))


def _finish(frame: PythonFrame, node: ast.For | ast.While, exits: LoopExits) -> None:
    """Compiles `else`, given the flow where the loop runs out, and joins the paths that broke."""
    _unless_broken(frame, exits, exits.broken.reached, lambda: frame.run(node.orelse))
    exits.broken.add()
    exits.broken.resume()


def while_(frame: PythonFrame, node: ast.While) -> None:
    exits = _exits(frame, bool(node.orelse))
    names.enter_loop(frame, node)
    with frame.block() as body:
        test = branch_condition(frame, node.test)
    if not frame.flow.reachable or (isinstance(test, Static) and not test.obj):
        frame.body += body
        frame.run(node.orelse)
        return
    header, ran_out = operand(frame, test), Junction(frame.flow)
    if not isinstance(test, Static):
        with optionals.assuming(frame, optionals.facts_if(frame, node.test, False)):
            ran_out.add()
        optionals.assume(frame, optionals.facts_if(frame, node.test, True))
        if body:
            header = build.TRUE
            body.append(ir.If(operand(frame, negate(frame, test)), (_BREAK,), (), frame.here))
    with frame.block(body):
        _body(frame, node, exits)
    frame.body.append(ir.Loop(header, tuple(body), (), frame.here))
    ran_out.resume()
    _finish(frame, node, exits)


def _loop_items(frame: PythonFrame, node: ast.For) -> tuple[LoopItems, Value | None, bool]:
    """What a loop reads; how many items, unless it is a run-time range; and whether it must be unrolled."""
    frame.about_to_rebind = frame.definition.bound_in[node]
    iterable = frame.evaluate(node.iter)
    with frame.at(node.iter):
        items = sequences.stream(frame, iterable)
        frame.about_to_rebind = set()
        known = not items.bounds or all(isinstance(bound, Static) for bound in items.bounds)
        count = items.length() if known else None
        unrolled = not sequences.is_uniform(frame, items)
        if unrolled and not isinstance(count, Static):
            raise ShaderError("items of several types need a number of steps that is known at compile time")
    return items, count, unrolled


def for_(frame: PythonFrame, node: ast.For) -> None:
    found = frame.attempt(node.iter, _loop_items, frame, node)
    if not frame.flow.reachable:
        return
    if found is None:  # the body is compiled only for its own errors
        frame.forget(node.target)
        skipped = frame.flow.here()
        _body(frame, node, _exits(frame, False))
        skipped.resume()
        frame.forget(node)
        return
    items, count, unrolled = found
    if isinstance(count, Static) and (unrolled or count.obj == 0):
        _unroll(frame, node, items, count.obj)
    elif items.bounds:
        _count(frame, node, items.bounds, lambda counter: counter, runs=count is not None)
    else:
        assert count is not None
        stop = sequences.pinned(frame, count, "count")
        _count(frame, node, (Static(0), stop, Static(1)), items.item, runs=isinstance(count, Static))


def _count(
    frame: PythonFrame,
    node: ast.For,
    bounds: tuple[Value, Value, Value],
    item: Callable[[Value], Value],
    runs: bool,
) -> None:
    """A run-time loop over a range. `runs` says that it is not empty."""
    start, stop, step = bounds
    target, exits = node.target, _exits(frame, bool(node.orelse))
    with frame.at(target):
        counter = frame.declare(target.id if isinstance(target, ast.Name) else "i", ir.INT)
    variable = ir.root_of(counter.expression)
    assert variable is not None
    frame.program.counters.add(variable)
    frame.program.counts.add(variable)
    if all(isinstance(bound, Static) and bound.obj >= 0 for bound in (start, step)):
        frame.program.never_negative.add(variable)
    with frame.at(node.iter):
        frame.assign(counter, data.materialise(frame, start, ir.INT).expression)
        test, following = _advance(frame, counter, stop, step)
    names.enter_loop(frame, node)
    head = frame.flow.here()
    with frame.block() as body:
        with frame.at(node.iter):
            value = item(counter)
        if value is counter and isinstance(target, ast.Name) and target.id in frame.definition.loop_only:
            frame.flow.set(target.id, counter)
        else:
            store(frame, target, value)
        _body(frame, node, exits)
    if not runs:
        head.resume()
    header = operand(frame, test) if frame.flow.reachable else build.TRUE
    advance = ir.Assign(counter.expression, following)
    frame.body.append(ir.Loop(header, tuple(body), (advance,), frame.here))
    _finish(frame, node, exits)


def _advance(frame: PythonFrame, counter: Runtime, stop: Value, step: Value) -> tuple[Value, ir.Expression]:
    """Whether to go on, and the next count."""
    if isinstance(step, Static):
        test = operate(frame, "lt" if step.obj > 0 else "gt", counter, stop)
        if abs(step.obj) == 1 or (isinstance(stop, Static) and INT_MIN <= stop.obj + step.obj <= INT_MAX):
            return test, operand(frame, operate(frame, "add", counter, step))
    else:
        below, above = operate(frame, "lt", counter, stop), operate(frame, "gt", counter, stop)
        rising, falling = operate(frame, "gt", step, Static(0)), operate(frame, "lt", step, Static(0))
        test = operate(frame, "select", rising, below, operate(frame, "and", falling, above))
    operands = tuple(operand(frame, each) for each in (counter, step, stop))
    following = next_count(operands[0], operands[1], frame.here)
    frame.program.integers.steps[following] = operands
    return test, following


def _unroll(frame: PythonFrame, node: ast.For, items: LoopItems, count: int) -> None:
    """Compiles the body once for each item. A body that jumps is a loop that runs once."""
    frame.program.unroll(count)
    breaks = any(isinstance(inner, ast.Break) for inner in ast.walk(node))
    exits = _exits(frame, breaks)
    exits.unrolled = True

    def iteration(position: int) -> None:
        exits.continued, exits.jumps = Junction(frame.flow), 0
        store(frame, node.target, items.item(Static(position)))
        with frame.block() as body:
            frame.loops.append(exits)
            frame.run(node.body)
            frame.loops.pop()
            if exits.jumps:
                frame.emit(_BREAK)
        exits.continued.add()
        exits.continued.resume()
        frame.body += [ir.Loop(build.TRUE, tuple(body), (), frame.here)] if exits.jumps else body

    for position in range(count):
        if frame.flow.reachable:
            _unless_broken(frame, exits, exits.broken.reached, partial(iteration, position))
    _finish(frame, node, exits)


def comprehension(frame: PythonFrame, node: ast.ListComp | ast.GeneratorExp) -> Value:
    if isinstance(node, ast.GeneratorExp) and node is not frame.wanted_generator:
        raise ShaderError(
            "a generator must go straight to `*`, `sum`, `min`, `max`, `any`, `all`, `list` or `tuple`",
            help="make it a list, with `[...]`",
        )
    own = frozenset[str]().union(*(names_in(clause.target) for clause in node.generators))
    outer, scope = frame.scope, NameScope(frame.scope.function, frame.scope, {}, own, own)
    results: list[Value] = []

    def bind(name: str, value: Value) -> None:
        scope.names[name] = order.keep(frame, value, name)

    def expand(level: int, iterable: Value) -> None:
        clause = node.generators[level]
        with frame.at(clause.iter):
            items = sequences.items_of(frame, sequences.stream(frame, iterable), "a comprehension")
            frame.program.unroll(len(items) if len(items) <= 4 else 0)
        for item in items:
            store(frame, clause.target, item, bind)
            if not all(_passes(frame, test) for test in clause.ifs):
                continue
            if level + 1 < len(node.generators):
                expand(level + 1, order.after(frame, results, node.generators[level + 1].iter))
            else:
                results.append(order.after(frame, results, node.elt, copy=isinstance(node, ast.GeneratorExp)))

    first = frame.evaluate(node.generators[0].iter)
    changes, frame.scope = frame.changes, scope
    try:
        expand(0, first)
    finally:
        frame.scope = outer
    frame.changes_before[node] = changes
    return Pack(tuple(results), "list")


def _passes(frame: PythonFrame, test: ast.expr) -> bool:
    changes, holds = frame.changes, condition(frame, test)
    if not isinstance(holds, Static) or frame.changes != changes:
        raise ShaderError(
            "the `if` of a comprehension decides its length, so it must be known at compile time",
            frame.span(test),
            "choose the item instead, as in `x if test else 0.0`",
        )
    return bool(holds.obj)
