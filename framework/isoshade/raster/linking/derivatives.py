"""Derivatives without neighbours: one invocation runs the shader for all of its pixel's 2x2 square.

Lane 0 is the pixel itself, lane 1 the one beside it, lane 2 the one above or below, and lane 3 the last.
They run in lockstep, each under a mask of its own, as on a GPU. Dead code is then dropped, so that a
neighbour computes only what a derivative depends on: as a rule, a texture coordinate.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, reduce
from typing import NamedTuple, TypeAlias

from isoshade import ir
from isoshade.ir import BOOL, FLOAT, Expression, Function, Variable
from isoshade.ir.build import FALSE, TRUE, component, load, primitive
from isoshade.raster.linking.copying import Renaming
from isoshade.raster.linking.dead_code import without_dead_code

LANES = range(4)
_AXES = {"dfdx": 0, "dfdy": 1}
_Lanes: TypeAlias = Sequence[Expression]


def has_derivatives(*nodes: ir.Node) -> bool:
    return any(isinstance(node, ir.Operation) and node.name in _AXES for node in ir.walk(*nodes, calls=True))


def in_lockstep(
    function: Function, arguments: Sequence[_Lanes], flips: Expression, privates: Collection[Variable]
) -> ir.Block:
    """Statements that call `function` in each lane, and return the result of lane 0.

    `arguments` go by parameter and then by lane. `flips` has 1 for each axis on which lane 0 comes first,
    and else -1. Each lane gets its own copy of `privates`.
    """
    lockstep = _Lockstep(flips, privates)
    results = lockstep.call(function, arguments, [TRUE] * len(LANES))
    return without_dead_code((*lockstep.body, ir.Return(results[0])), lockstep.any_lane_tests)


class _Lane(Renaming):
    """Copies code for one lane of one call. A function that touches none of the lane's privates is shared."""

    def __init__(self, privates: dict[Variable, Variable]) -> None:
        super().__init__(privates)
        self.hoisted: dict[Expression, Expression] = {}
        self._is_own = cache(
            lambda function: any(
                isinstance(node, ir.Load) and node.variable in privates
                for node in ir.walk(*function.body, calls=True)
            )
        )

    def function(self, old: Function) -> Function:
        return super().function(old) if self._is_own(old) else old

    def expression(self, old: Expression) -> Expression:
        return self.hoisted.get(old) or super().expression(old)


class _InlinedCall(NamedTuple):
    """A call that is being inlined. Each jump turns off the masks from that of its construct inwards."""

    lanes: list[_Lane]
    results: _Lanes
    masks: tuple[_Lanes, ...]
    loop: int = 0  # where the innermost loop's two masks are: that of `break`, and then that of `continue`


class _Lockstep:
    def __init__(self, flips: Expression, privates: Collection[Variable]) -> None:
        self.body: list[ir.Statement] = []
        self.any_lane_tests: set[Expression] = set()
        self._flips = flips
        self._privates = [{each: replace(each) for each in privates} if lane else {} for lane in LANES]
        self._has_derivatives = cache(lambda function: has_derivatives(*function.body))

    def call(self, function: Function, arguments: Sequence[_Lanes], masks: _Lanes) -> _Lanes:
        lanes = list(map(_Lane, self._privates))
        for parameter, values in zip(function.parameters, arguments, strict=True):
            self._assign([load(lane.variable(parameter)) for lane in lanes], values, masks)
        for local in ir.locals_of(function):
            zero = load(Variable("zero", local.type))
            self.body += [ir.Assign(load(lane.variable(local)), zero) for lane in lanes]
        results = _new("result", function.result) if function.result else []
        self._block(function.body, _InlinedCall(lanes, results, (self._masks(masks),)))
        return results

    def _block(self, block: ir.Block, scope: _InlinedCall) -> None:
        for statement in block:
            if self._needs_lockstep(statement) or _jumps_out(statement):
                self._statement(statement, scope)
            else:
                self._in_each_lane(statement, scope)

    def _in_each_lane(self, statement: ir.Statement, scope: _InlinedCall) -> None:
        self.body += [
            ir.If(mask, lane.statement(statement))
            for lane, mask in zip(scope.lanes, scope.masks[-1], strict=True)
        ]

    def _statement(self, statement: ir.Statement, scope: _InlinedCall) -> None:
        masks = scope.masks[-1]
        match statement:
            case ir.If():
                tests = self._values(statement.condition, scope)
                then = self._masks(masks, tests)
                otherwise = self._masks(masks, [primitive("not", each) for each in then])
                for block, inner in ((statement.then, then), (statement.otherwise, otherwise)):
                    start = len(self.body)
                    self._block(block, scope._replace(masks=(*scope.masks, inner)))
                    self.body[start:] = [ir.If(self._any(inner), tuple(self.body[start:]))]
            case ir.Loop():
                self._loop(statement, scope)
            case ir.Return() | ir.Jump():
                first = 0
                if isinstance(statement, ir.Jump):
                    first = scope.loop + (statement.kind == "continue")
                elif statement.value is not None:
                    values = self._values(statement.value, scope)
                    self._assign(scope.results, values, masks, always_masked=True)
                for outer in scope.masks[first:]:
                    self._assign(outer, [FALSE] * len(LANES), masks, always_masked=True)
            case ir.Invoke() if self._has_derivatives(statement.function):
                results = self.call(
                    statement.function, [self._values(x, scope) for x in statement.arguments], masks
                )
                if statement.result:
                    places = [load(lane.variable(statement.result)) for lane in scope.lanes]
                    self._assign(places, results, masks, always_masked=True)
            case _:
                self._hoist(statement, scope)
                self._in_each_lane(statement, scope)

    def _loop(self, loop: ir.Loop, scope: _InlinedCall) -> None:
        looping = self._masks(scope.masks[-1])
        around = scope._replace(masks=(*scope.masks, looping), loop=len(scope.masks))
        start = len(self.body)
        self._assign(looping, self._values(loop.condition, around), looping, always_masked=True)
        self._block(loop.body, around._replace(masks=(*around.masks, self._masks(looping))))
        self._block(loop.step, around)
        self.body[start:] = [ir.Loop(self._any(looping), tuple(self.body[start:]))]

    def _values(self, expression: Expression, scope: _InlinedCall) -> _Lanes:
        self._hoist(expression, scope)
        return [lane.expression(expression) for lane in scope.lanes]

    def _hoist(self, node: ir.Node, scope: _InlinedCall) -> None:
        """Works out the derivatives under `node` first, so that what is left can be copied for each lane."""
        if isinstance(node, ir.Operation) and node.name in _AXES:
            axis, operands = _AXES[node.name], _new("operand", node.type)
            self._assign(operands, self._values(node.arguments[0], scope), scope.masks[-1])
            flip = component(self._flips, axis)
            flip = flip if node.type is FLOAT else ir.Construct(node.type, (flip,))
            bit = 1 << axis
            found: _Lanes = [
                primitive("mul", primitive("sub", operands[n | bit], operands[n & ~bit]), flip) for n in LANES
            ]
        elif isinstance(node, ir.Call) and self._has_derivatives(node.function):
            found = self.call(
                node.function, [self._values(x, scope) for x in node.arguments], scope.masks[-1]
            )
        else:
            for child in ir.children(node):
                self._hoist(child, scope)
            return
        for lane, value in zip(scope.lanes, found, strict=True):
            lane.hoisted[node] = value

    def _assign(self, places: _Lanes, values: _Lanes, masks: _Lanes, always_masked: bool = False) -> None:
        """A simple value is also worked out in a lane that is off.

        So sampling in a branch still finds the coordinates of neighbours that went the other way.
        """
        for place, value, mask in zip(places, values, masks, strict=True):
            is_masked = always_masked or not _is_simple(value)
            self.body.append(
                ir.If(mask, (ir.Assign(place, value),)) if is_masked else ir.Assign(place, value)
            )

    def _masks(self, outer: _Lanes, tests: _Lanes | None = None) -> _Lanes:
        masks = _new("active", BOOL)
        self.body += map(ir.Assign, masks, outer)
        if tests:
            self._assign(masks, tests, masks, always_masked=True)
        return masks

    def _any(self, masks: _Lanes) -> Expression:
        test = reduce(lambda first, second: primitive("or", first, second), masks)
        self.any_lane_tests.add(test)
        return test

    def _needs_lockstep(self, statement: ir.Statement) -> bool:
        return any(
            node.name in _AXES if isinstance(node, ir.Operation) else self._has_derivatives(node.function)
            for node in ir.walk(statement)
            if isinstance(node, ir.Operation | ir.Call | ir.Invoke)
        )


def _new(name: str, type: ir.Type) -> _Lanes:
    return [load(Variable(name, type)) for _ in LANES]


def _is_simple(value: Expression) -> bool:
    """Whether it calls only functions that are one expression, such as those that read a table's uniforms."""
    bodies = (node.function.body for node in ir.walk(value, calls=True) if isinstance(node, ir.Call))
    return all(len(body) == 1 and isinstance(body[0], ir.Return) for body in bodies)


def _jumps_out(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.If):
        return any(map(_jumps_out, (*statement.then, *statement.otherwise)))
    if isinstance(statement, ir.Loop):
        return any(isinstance(node, ir.Return) for node in ir.walk(statement))
    return isinstance(statement, ir.Jump | ir.Return)
