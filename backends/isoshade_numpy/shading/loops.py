"""Runs a loop until no lane is left in it, and stops one that would never end."""

from dataclasses import dataclass

from isoshade import ShaderError, ir
from isoshade_numpy.arrays import Array
from isoshade_numpy.shading.lanes import Evaluate, Execute, Join, Lanes

MOST_STEPS = 20_000_000
_LONG = 50_000


@dataclass(slots=True)
class CompiledLoop:
    node: ir.Loop
    condition: Evaluate
    round: Execute
    end: Join
    steps: int  # of the condition, and of going round
    together: bool

    def run(self, lanes: Lanes) -> Lanes | None:
        self.end.open(lanes)
        self._repeat(lanes, _LONG)
        return self.end.close()

    def _repeat(self, lanes: Lanes, steps_before_check: int) -> None:
        wave, condition, round = lanes.wave, self.condition, self.round
        start = wave.steps
        while True:
            wave.steps += self.steps
            if wave.steps - start > MOST_STEPS:
                raise ShaderError(
                    f"this loop seems endless: it is still running after {MOST_STEPS:,} operations, "
                    "which is the numpy back end's limit for one loop",
                    self.node.span,
                )
            if wave.steps - start > steps_before_check:
                steps_before_check *= 4
                if not self._leave_unless(lanes, ~wave.discarded[lanes.ids]):
                    return
                self._run_one_ahead(lanes)
            if not self._leave_unless(lanes, condition(lanes)[0]):
                return
            following = round(lanes.compacted())
            if following is None:
                return
            lanes = following

    def _leave_unless(self, lanes: Lanes, condition: Array) -> bool:
        """Whether any lane stays."""
        _, staying = lanes.among(condition)
        if not staying:
            self.end.arrive(lanes)
        elif staying < lanes.busy:
            self.end.arrive(lanes.split(*lanes.among(~condition)))
        return staying > 0

    def _run_one_ahead(self, lanes: Lanes) -> None:
        """Finishes the loop for one invocation, with its quad or workgroup if it needs them.

        Few lanes run quickly, so an endless loop reaches the limit far sooner.
        """
        wave = lanes.wave
        size = (wave.workgroup if wave.helpers is None else 4) if self.together else 1
        party = lanes.ids // size
        if party.ndim:
            mask, busy = lanes.among(party == party[0 if lanes.active is None else lanes.active.argmax()])
            if busy < lanes.busy:
                steps = wave.steps
                self._repeat(lanes.split(mask, busy).compacted(keep_quads=self.together), _LONG)
                wave.steps = steps
