"""Visits the rounds of a loop in reverse, though a device has no memory to record them all.

The forward sweep saves the loop's inputs and counts its rounds. To reverse a round, the backward sweep
replays the loop up to it from the latest checkpoint, and leaves a new checkpoint each time that it has
gone half of the remaining way. So n rounds take about n log n steps and log n checkpoints.
With no room for another checkpoint, it replays further: that costs time, and never accuracy.
"""

from collections.abc import Container, Sequence

from isoshade import ir
from isoshade.autodiff.adjoints import increment
from isoshade.errors import ShaderError
from isoshade.ir.build import element, load, primitive, zero
from isoshade.operations import OPERATIONS

_MOST_CHECKPOINTS = 20
_FEWEST_CHECKPOINTS = 3
_ROOM = 4096  # numbers in the checkpoints of one loop, unless the fewest need more


def reversed_loop(
    loop: ir.Loop, reversed_round: ir.Block, changing: Container[ir.Variable | None]
) -> tuple[ir.Block, ir.Block]:
    """The loop's forward and backward sweeps. `reversed_round` is both sweeps of one round.

    `changing` has the variables that the function assigns. The backward sweep overwrites them.
    """
    _refuse_neighbours(loop)
    one_round = (*loop.body, *loop.step)
    inputs = [load(each) for each in _read_first(one_round, set()) if each in changing]
    saved = [load(ir.Variable(f"{each.variable.name}_before", each.type)) for each in inputs]
    rounds, now = (load(ir.Variable(name, ir.INT)) for name in ("rounds", "round"))
    counted = ir.Loop(loop.condition, (*loop.body, increment(rounds)), loop.step, loop.span, loop.most_rounds)
    forward: ir.Block = (*map(ir.Assign, saved, inputs), ir.Assign(rounds, zero(ir.INT)), counted)

    assigned = set(ir.assigned_in(loop))
    stack = _Checkpoints(now, [each for each in inputs if each.variable in assigned], loop.most_rounds)
    is_halfway = primitive("ge", primitive("sub", now, stack.round), primitive("sub", rounds, now))
    replayed = (*one_round, increment(now), stack.push_if(is_halfway))
    step_back = (
        increment(rounds, -1),
        stack.pop_if(primitive("gt", stack.round, rounds)),
        *stack.restore(),
        ir.Loop(primitive("lt", now, rounds), replayed, (), loop.span, loop.most_rounds),
        *reversed_round,
    )
    backward = (
        *map(ir.Assign, inputs, saved),
        ir.Assign(now, zero(ir.INT)),
        *stack.start(),
        ir.Loop(primitive("gt", rounds, 0), step_back, (), loop.span, loop.most_rounds),
    )
    return forward, backward


def _refuse_neighbours(loop: ir.Loop) -> None:
    """Pixels that ran different numbers of rounds are not at the same round while they replay them."""
    for node in ir.walk(*loop.body, *loop.step, calls=True):
        row = OPERATIONS.get(node.name) if isinstance(node, ir.Operation) else None
        if (row and row.fragment_only) or (
            isinstance(node, ir.TextureRead) and node.method in ("sample", "bias")
        ):
            raise ShaderError(
                "a loop that a gradient passes through cannot look at neighbouring pixels",
                node.span,
                "compute it before the loop, or give `sample` a `level`",
            )


class _Checkpoints:
    """A stack that holds the number of a round, and the variables as that round started."""

    def __init__(self, now: ir.Load, carried: Sequence[ir.Load], most_rounds: int | None) -> None:
        self._state = [now, *carried]
        fitting = max(_ROOM // sum(_numbers_in(each.type) for each in self._state), _FEWEST_CHECKPOINTS)
        needed = most_rounds.bit_length() + 1 if most_rounds else _MOST_CHECKPOINTS
        self._depth = min(needed, fitting, _MOST_CHECKPOINTS)
        self._top = load(ir.Variable("checkpoint", ir.INT))
        stacks = [
            ir.Variable(f"{each.variable.name}_checkpoints", ir.Array(each.type, self._depth))
            for each in self._state
        ]
        self._latest = [element(load(each), self._top) for each in stacks]
        self.round = self._latest[0]

    def start(self) -> ir.Block:
        return ir.Assign(self._top, zero(ir.INT)), *self._save()

    def push_if(self, condition: ir.Expression) -> ir.If:
        has_room = primitive("lt", self._top, self._depth - 1)
        return ir.If(primitive("and", condition, has_room), (increment(self._top), *self._save()))

    def pop_if(self, condition: ir.Expression) -> ir.If:
        return ir.If(condition, (increment(self._top, -1),))

    def restore(self) -> ir.Block:
        return tuple(map(ir.Assign, self._state, self._latest))

    def _save(self) -> ir.Block:
        return tuple(map(ir.Assign, self._latest, self._state))


def _numbers_in(type: ir.Type) -> int:
    return sum(map(_numbers_in, ir.parts_of(type))) or 1


def _read_first(block: ir.Block, written: set[ir.Variable]) -> dict[ir.Variable, None]:
    """The variables whose earlier values a block may use. It adds those that it surely sets to `written`."""
    found: dict[ir.Variable, None] = {}

    def read(*values: ir.Node) -> None:
        loads = (node.variable for node in ir.walk(*values) if isinstance(node, ir.Load))
        found.update(dict.fromkeys(each for each in loads if each not in written))

    for statement in block:
        match statement:
            case ir.Assign(place=ir.Load(variable=variable)):
                read(statement.value)
                written.add(variable)
            case ir.If():
                read(statement.condition)
                then, otherwise = set(written), set(written)
                found |= _read_first(statement.then, then) | _read_first(statement.otherwise, otherwise)
                written |= then & otherwise
            case ir.Loop():
                read(statement.condition)
                found |= _read_first((*statement.body, *statement.step), set(written))
            case _:
                read(statement)
    return found
