"""Takes the gradients of a function's outputs back to its arguments."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.data.arrays import Values
from isoshade.api.device import Device
from isoshade.gradients import memory
from isoshade.gradients.adjoints import Adjoints, Slot
from isoshade.gradients.arguments import Argument
from isoshade.gradients.in_place import can_point_to, new_pointer
from isoshade.gradients.pool import pool_of
from isoshade.gradients.replays.commands import Commands, start_batch
from isoshade.gradients.results import Gradient, result_in, stream_of
from isoshade.gradients.tape import Tape

Seed: TypeAlias = Callable[[Adjoints, Buffer], None]  # adds an output's gradient to the adjoints
Given: TypeAlias = tuple[int, Values, str]  # the number of an output, its gradient, and what errors call that
_Key: TypeAlias = tuple[tuple[int, bool], ...]


class _BackwardReplay(NamedTuple):
    commands: Commands
    seeds: list[memory.Inlet]
    results: list[Gradient]


class Reversal:
    """The steps of a tape, to run backwards. The seed is None for an output that depends on no argument."""

    def __init__(self, tape: Tape, arguments: Sequence[Argument], seeds: list[Seed | None]) -> None:
        self.device = tape.used_device
        self.seeds = seeds
        self.image_pointers = tape.image_pointers
        # None unless the forward step is replayed too.
        self.replays: dict[_Key, _BackwardReplay] | None = None
        self._steps = tape.steps
        self._arguments: list[tuple[Slot, tuple[int, ...]]] = [(each.slot, each.shape) for each in arguments]

    def run(self, device: Device, given: Sequence[Given]) -> list[Gradient]:
        """Gives each argument's gradient. Read them at once: their buffers are already back in the pool."""
        device.core.guard.check()
        # The numbers of the outputs that have a gradient, and whether each of those is read in place.
        key = tuple([(number, can_point_to(values)) for number, values, _ in given])
        try:
            return self._run(device, given, key)
        finally:
            for (_, values, _), (_, is_in_place) in zip(given, key, strict=True):
                if is_in_place and device.core.tensors:
                    start_batch(device.core)
                    device.core.tensors.give_back(stream_of(values))

    def _run(self, device: Device, given: Sequence[Given], key: _Key) -> list[Gradient]:
        if self.replays is None:
            return self._reverse(device, given, _uploaded(device, given))
        start_batch(device.core)
        if (replay := self.replays.get(key)) and replay.commands.renew():
            for inlet, (_, values, what) in zip(replay.seeds, given, strict=True):
                inlet.fill(values, what)
            replay.commands.submit()
            return replay.results
        with pool_of(device).noting_loans() as loans:
            buffers = _uploaded(device, given)
            inlets = list(map(memory.Inlet, buffers, [values.shape for _, values, _ in given]))
            commands = Commands(device)
            results = self._reverse(device, given, buffers)
        if commands.finish(loans):
            self.replays[key] = _BackwardReplay(commands, inlets, results)
        return results

    def renew(self) -> None:
        """Tells the pool not to free the buffers that the replays borrow, as they will soon be needed."""
        for replay in (self.replays or {}).values():
            replay.commands.renew()

    def _reverse(self, device: Device, given: Sequence[Given], buffers: list[Buffer]) -> list[Gradient]:
        """It empties `buffers`, so that each goes back to the pool when its adjoint is dropped."""
        adjoints = Adjoints(device)
        for number, _, _ in given:
            seed = self.seeds[number]
            assert seed is not None
            seed(adjoints, buffers.pop(0))
        with ir.deep_recursion():  # a step may differentiate a shader
            for step in reversed(self._steps):
                step(adjoints)
        return [result_in(adjoints[slot], shape) for slot, shape in self._arguments]


def _uploaded(device: Device, given: Sequence[Given]) -> list[Buffer]:
    buffers = []
    for _, values, what in given:
        if can_point_to(values):
            buffers.append(new_pointer(device, values.size))
            memory.Inlet(buffers[-1], values.shape).fill(values, what)
        else:
            buffers.append(memory.floats_of(device, values, what))
    return buffers
