"""Takes the gradients of a function's outputs back to its arguments."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from isoshade.api.buffer import Buffer
from isoshade.api.data.arrays import Values
from isoshade.api.device import Device
from isoshade.gradients import memory
from isoshade.gradients.adjoints import Adjoints, Slot
from isoshade.gradients.arguments import Argument
from isoshade.gradients.pool import pool_of
from isoshade.gradients.replays.commands import Commands, start_batch
from isoshade.gradients.results import Result, result_in
from isoshade.gradients.tape import Tape

Seed: TypeAlias = Callable[[Adjoints, Buffer], None]  # adds an output's gradient to the adjoints
Given: TypeAlias = tuple[int, Values, str]  # the number of an output, its gradient, and what errors call that


class _Replay(NamedTuple):
    commands: Commands
    seeds: list[memory.Inlet]
    results: list[Result]


class Reversal:
    """It holds the steps of a tape. An output that depends on no argument has None for its seed."""

    def __init__(self, tape: Tape, arguments: Sequence[Argument], seeds: list[Seed | None]) -> None:
        self.device = tape.used_device
        self.seeds = seeds
        self.replays: dict[tuple[int, ...], _Replay] | None = None  # by the outputs that have a gradient
        self._steps = tape.steps
        self._arguments: list[tuple[Slot, tuple[int, ...]]] = [(each.slot, each.shape) for each in arguments]

    def run(self, device: Device, given: Sequence[Given]) -> list[Result]:
        """One for each argument. They lie in idle buffers of the pool, so must be read at once."""
        if self.replays is None:
            return self._reverse(device, given, _uploaded(device, given))
        key = tuple([number for number, _, _ in given])
        start_batch(device.core)
        if (replay := self.replays.get(key)) and replay.commands.is_ready():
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
            self.replays[key] = _Replay(commands, inlets, results)
        return results

    def renew(self) -> None:
        """It is about to be needed, so the pool should keep the buffers that its commands use."""
        for replay in (self.replays or {}).values():
            replay.commands.is_ready()

    def _reverse(self, device: Device, given: Sequence[Given], buffers: list[Buffer]) -> list[Result]:
        """It empties `buffers`, so that each goes back to the pool when its adjoint is dropped."""
        adjoints = Adjoints(device)
        for number, _, _ in given:
            seed = self.seeds[number]
            assert seed is not None
            seed(adjoints, buffers.pop(0))
        for step in reversed(self._steps):
            step(adjoints)
        return [result_in(adjoints[slot], shape) for slot, shape in self._arguments]


def _uploaded(device: Device, given: Sequence[Given]) -> list[Buffer]:
    return [memory.floats_of(device, values, what) for _, values, what in given]
