"""Structured control flow over lanes, straight into SSA form.

A variable's value counts only in the lanes that are on, so an assignment never blends: values are blended
where lanes meet again. That keeps a loop's counter a scalar even if lanes leave the loop at different times.

Lanes that jump while others go on are *parked* at the jump's target, with the variables that are live there.
A jump of all the lanes, with none parked on the way, is a plain branch.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import TypeAlias

from isoshade import ir
from isoshade_llvm.emitter.access import LoadsAndStores
from isoshade_llvm.emitter.code import BasicBlock
from isoshade_llvm.emitter.layout import leaves_of
from isoshade_llvm.emitter.values import FALSE, TRUE, ZEROS, NanBits, Shape, Value

Leaves: TypeAlias = Sequence[Value]

# What a state holds: a variable; the mask, under None; or the same for lanes parked at a depth of scopes.
_Slot: TypeAlias = ir.Variable | tuple[int, ir.Variable | None] | None
_State: TypeAlias = dict[_Slot, Leaves]
_Arm: TypeAlias = Callable[[], None] | None
_Edge: TypeAlias = tuple[BasicBlock, _State]

_TRIES_BEFORE_WIDENING_ALL = 12


@dataclass(eq=False)
class FlowScope:
    """A stretch of code at whose end paths meet: a branch, a loop, one round of it, or a function."""

    variables: Sequence[ir.Variable]  # those that it changes, and that are live at its end
    depth: int
    diverged: bool  # whether other lanes are waiting at its end from the start
    edges: list[_Edge] = field(default_factory=list)
    loses_lanes: bool = False  # whether lanes jump from it to beyond its end


class ControlFlow:
    def __init__(self, code: LoadsAndStores, mask: Value) -> None:
        self._code = code
        self._state: _State = {None: (mask,)}
        self._parked: list[_Slot] = []  # every slot that was ever parked in a scope that is still open
        self._scopes: list[FlowScope] = []
        self._loop_shapes: dict[Hashable, dict[_Slot, list[Shape]]] = {}
        self._tries = 0  # at emitting the outermost loop
        self._open_loops: list[dict[_Slot, list[Shape]]] = []
        self._shapes_hold = True
        self.reachable = True

    @property
    def mask(self) -> Value:
        """The lanes that are on. There is at least one, except in a branch that is run `always`."""
        return self._state[None][0]

    def __getitem__(self, variable: ir.Variable) -> Leaves:
        return _held(self._state, variable)

    def __setitem__(self, variable: ir.Variable, leaves: Leaves) -> None:
        self._state[variable] = leaves

    def take(self, variable: ir.Variable) -> Leaves:
        """Its value, which the state then forgets."""
        leaves = self[variable]
        self._state.pop(variable, None)
        return leaves

    # Scopes and jumps.

    @contextmanager
    def scope(self, variables: Sequence[ir.Variable]) -> Iterator[FlowScope]:
        """Afterwards, only `variables` have changed."""
        before, scope = self._state.copy(), self._open(variables)
        yield scope
        self._close(scope, before)
        if scope.loses_lanes:
            self._skip_if_all_off()

    def jump(self, target: FlowScope) -> None:
        landing = self._landing(target)
        if landing is not target:
            self._park(target)
        for scope in self._scopes[target.depth + 1 :]:
            scope.loses_lanes |= landing is not target
        self._leave_for(landing)

    def _open(self, variables: Sequence[ir.Variable], diverged: bool = False) -> FlowScope:
        self._scopes.append(FlowScope(variables, len(self._scopes), diverged))
        return self._scopes[-1]

    def _landing(self, target: FlowScope) -> FlowScope:
        """The innermost scope, on the way to `target`, at whose end lanes are waiting."""
        for scope in reversed(self._scopes[target.depth + 1 :]):
            if scope.diverged or (scope.depth, None) in self._state:
                return scope
        return target

    def _leave_for(self, scope: FlowScope) -> None:
        scope.edges.append((self._code.block, self._state))
        self.reachable = False

    def _park(self, target: FlowScope) -> None:
        code, state, mask = self._code, self._state, self.mask
        for variable in (None, *target.variables):
            slot = target.depth, variable
            if slot not in self._parked:
                self._parked.append(slot)
            if slot not in state:
                state[slot] = _held(state, variable)
            elif variable is None:
                state[slot] = (code.apply("or", state[slot][0], mask),)
            else:
                state[slot] = self._blended(mask, self[variable], state[slot])
        state[None] = (FALSE,)

    def _blended(self, mask: Value, then: Leaves, otherwise: Leaves) -> Leaves:
        return [self._code.choose(mask, a, b) for a, b in zip(then, otherwise, strict=True)]

    def _close(self, scope: FlowScope, before: _State) -> None:
        if self.reachable:
            self._leave_for(scope)
        self._scopes.pop()
        self.reachable = bool(scope.edges)
        if self.reachable:
            self._meet(scope.edges, scope.variables, before)
            self._unpark(scope)
            if not scope.loses_lanes:
                self._state[None] = before[None]
        self._parked = [slot for slot in self._parked if isinstance(slot, tuple) and slot[0] < scope.depth]

    def _unpark(self, scope: FlowScope) -> None:
        state = self._state
        if waiting := state.pop((scope.depth, None), None):
            for variable in scope.variables:
                parked = state.pop((scope.depth, variable))
                alone = self.mask is FALSE
                state[variable] = parked if alone else self._blended(waiting[0], parked, self[variable])
            state[None] = (self._code.apply("or", self.mask, waiting[0]),)

    def _skip_if_all_off(self) -> None:
        if not self.reachable:
            return
        landing = self._landing(self._scopes[0])
        if self.mask is FALSE:
            self._leave_for(landing)
        else:
            _, all_off = self._code.fork(self._code.any(self.mask))
            landing.edges.append((all_off, {**self._state, None: (FALSE,)}))

    def _meet(self, edges: list[_Edge], variables: Sequence[ir.Variable], before: _State) -> None:
        """Goes on where the edges meet, in a state that differs from `before` in `variables` and in masks."""
        code, state = self._code, before.copy()
        blocks = [block for block, _ in edges]
        meeting = code.join(*blocks) if len(edges) > 1 else blocks[0]
        parked = [slot for slot in self._parked if any(slot in each for _, each in edges)]
        for slot in (None, *variables, *parked):
            state[slot], *others = arriving = [_held(each, slot) for _, each in edges]
            if any(other != state[slot] for other in others):
                state[slot] = [self._phi(meeting, blocks, values) for values in zip(*arriving, strict=True)]
        code.block, self._state = meeting, state

    def _phi(self, meeting: BasicBlock, blocks: list[BasicBlock], values: Leaves) -> Value:
        if values.count(values[0]) == len(values):
            return values[0]
        shape = values[0].shape
        for value in values:
            shape = shape.joined(value.shape)
        result = shape.named(self._code.name())
        self._write_phi(meeting, result, blocks, values)
        return result

    def _write_phi(
        self, meeting: BasicBlock, result: Value, blocks: list[BasicBlock], values: Leaves
    ) -> None:
        code, sources = self._code, []
        for code.block, value in zip(blocks, values, strict=True):
            sources.append(f"[{code.reshaped(value, result.shape).text}, %{code.block.label}]")
        meeting.lines.insert(0, f"{result.text} = phi {code.type_of(result)} {', '.join(sources)}")

    # Branches.

    def branch(
        self,
        condition: Value,
        variables: Sequence[ir.Variable],
        arms: tuple[_Arm, _Arm],
        always: tuple[bool, bool],
    ) -> None:
        """An arm that is run `always` is cheaper than asking whether any lane takes it, and is harmless."""
        if condition.known is not None:
            if arm := arms[0] if condition.known else arms[1]:
                arm()
        elif condition.wide:
            self._diverge(condition, variables, arms, always)
        else:
            start = self._state
            with self.scope(variables) as scope:
                for block, arm in zip(self._code.fork(condition.text), arms, strict=True):
                    self._code.block, self._state, self.reachable = block, start.copy(), True
                    if arm:
                        arm()
                    if self.reachable:
                        self._leave_for(scope)

    def _diverge(
        self,
        condition: Value,
        variables: Sequence[ir.Variable],
        arms: tuple[_Arm, _Arm],
        always: tuple[bool, bool],
    ) -> None:
        code, start, mask = self._code, self._state.copy(), self.mask
        ends, loses_lanes = [], False
        for taken, arm, unasked in zip((condition, code.apply("not", condition)), arms, always, strict=True):
            self._state.update({variable: _held(start, variable) for variable in variables})
            self._state[None] = (code.both(mask, taken),)
            if arm:
                loses_lanes |= self._run_arm(arm, variables, unasked)
            ends.append((self.mask, [self[variable] for variable in variables]))
        (then_mask, then_values), (other_mask, other_values) = ends
        pick = FALSE if then_mask is FALSE else TRUE if other_mask is FALSE else condition
        for variable, then, otherwise in zip(variables, then_values, other_values, strict=True):
            self[variable] = self._blended(pick, then, otherwise)
        self._state[None] = (code.apply("or", then_mask, other_mask) if loses_lanes else mask,)
        if loses_lanes:
            self._skip_if_all_off()

    def _run_arm(self, arm: Callable[[], None], variables: Sequence[ir.Variable], always: bool) -> bool:
        """Gives whether any lanes jump out of it."""
        before, scope = self._state.copy(), self._open(variables, diverged=True)
        if not always:
            self._skip_if_all_off()
        arm()
        self._close(scope, before)
        return scope.loses_lanes

    # Loops.

    def loop(self, key: Hashable, carried: Sequence[ir.Variable], one_round: Callable[[], None]) -> None:
        """Repeats `one_round` until it jumps out. `key` is the same each time that this loop is emitted.

        The shapes at a loop's head depend on what a round makes of them. They start as narrow as they enter,
        and the outermost loop is emitted again until they hold, in it and in all the loops inside it.
        """
        if self._open_loops:
            self._emit_loop(key, carried, one_round)
            return
        code, block, state = self._code, self._code.block, self._state
        block_count, scopes = len(code.blocks), [(len(s.edges), s.loses_lanes) for s in self._scopes]
        for self._tries in count():
            self._shapes_hold = True
            self._emit_loop(key, carried, one_round)
            if self._shapes_hold:
                break
            del code.blocks[block_count:]
            code.block, self._state = block, state
            for scope, (edge_count, lost_lanes) in zip(self._scopes, scopes, strict=True):
                scope.loses_lanes = lost_lanes
                del scope.edges[edge_count:]

    def _emit_loop(
        self, key: Hashable, carried: Sequence[ir.Variable], one_round: Callable[[], None]
    ) -> None:
        code, before, start = self._code, self._code.block, self._state
        shapes = self._loop_shapes.setdefault(key, {})
        _widen(shapes, start, [None, *carried, *[slot for slot in shapes if slot in start]])
        if self._tries == _TRIES_BEFORE_WIDENING_ALL:  # a long chain of copies would take one for each link
            shapes.update({slot: [_widest(shape, code.lanes) for shape in shapes[slot]] for slot in carried})
        with code.looping() as head:
            phis = {slot: [shape.named(code.name()) for shape in each] for slot, each in shapes.items()}
            if not shapes[None][0].wide:  # no lane leaves on its own
                del phis[None]
            self._parked += [slot for slot in phis if isinstance(slot, tuple) and slot not in self._parked]
            self._state, self.reachable = start | phis, True
            entered = self._state.copy()
            self._open_loops.append(shapes)
            one_round()
            self._open_loops.pop()
        edges = [(before, start)]
        if self.reachable:
            edges.append((code.block, self._state))
            code.block.end = f"br label %{head.label}"
            changed = [slot for slot in self._parked if _differs(self._state, entered, slot)]
            if _widen(shapes, self._state, [*shapes, *changed], parking=True):
                self._shapes_hold = False
                for outer in self._open_loops:  # each would otherwise need a try of its own to learn this
                    _widen(outer, self._state, [slot for slot in carried if slot in outer])
        for slot, results in phis.items() if self._shapes_hold else ():
            for result, *values in zip(results, *[_held(state, slot) for _, state in edges], strict=True):
                self._write_phi(head, result, [block for block, _ in edges], values)
        self.reachable = False


def _held(state: _State, slot: _Slot) -> Leaves:
    """What has not been assigned is zero. Where nothing is parked, any value would do: the variable's own
    is the likeliest to need no phi.
    """
    if slot in state:
        return state[slot]
    if isinstance(slot, ir.Variable):
        return [ZEROS[scalar] for scalar in leaves_of(slot.type)]
    return _held(state, slot[1]) if slot and slot[1] else (FALSE,)


def _differs(state: _State, other: _State, slot: _Slot) -> bool:
    return slot in state and (slot not in other or list(state[slot]) != list(other[slot]))


def _widest(shape: Shape, lanes: int) -> Shape:
    return Shape(shape.scalar, lanes > 1, 0, NanBits.COPIED if shape.scalar is ir.FLOAT else shape.nan)


def _widen(
    shapes: dict[_Slot, list[Shape]], state: _State, slots: Sequence[_Slot], parking: bool = False
) -> bool:
    """Makes room in `shapes` for what `state` holds, and gives whether any had to change."""
    changed = False
    for slot in slots:
        found = [value.shape for value in _held(state, slot)]
        if slot in shapes:
            found = [old.joined(new) for old, new in zip(shapes[slot], found, strict=True)]
        elif parking:  # lanes park in different rounds
            found = [shape._replace(wide=True, stride=0) for shape in found]
        changed |= found != shapes.get(slot)
        shapes[slot] = found
    return changed
