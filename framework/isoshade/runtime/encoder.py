"""Writes checked calls into the open batch as commands.

The encoder cannot submit that batch. It only says when the batch is full, and the queue submits it
between calls. So scratch memory that a call takes is always in the same batch as the call's command.

Python looks for Ctrl-C at calls and in loops. Where several fields must change together, neither
comes between the changes, so a list grows by `+=` there and not by `append`.
"""

from typing import Any

from isoshade.backend import (
    BufferRange,
    Bytes,
    Command,
    CopyBufferToImage,
    CopyImageToBuffer,
    Dispatch,
    Draw,
    Handle,
    RenderPass,
    Surface,
    WriteBuffer,
    WriteImage,
)
from isoshade.runtime.batch import CommandBatch
from isoshade.runtime.merging import MERGE_AT, Run, merged_draw
from isoshade.runtime.plans import DispatchPlan, DrawPlan, MergedPipeline, PlanCache
from isoshade.runtime.scratch import Scratch
from isoshade.runtime.submitter import SMALL_BYTES

# A batch's load is its bytes, plus a like amount for each piece of work. Submitting at a fixed load
# bounds memory and keeps the device busy, while several small frames still share one submit.
_FULL_LOAD = 32 << 20
_COMMAND_LOAD = 128 << 10
_RECORD_LOAD = 1 << 10  # for each draw in a long run, beyond its bytes
_READ_LOAD = 8  # for each byte
_NO_RUN: list[Any] = []  # stays empty


class Encoder:
    """The methods that return a bool return whether the batch is now full."""

    def __init__(self, scratch: Scratch, plans: PlanCache) -> None:
        self.batch = CommandBatch()
        self.following: CommandBatch | None = None  # the next batch, if it was made ahead of time
        self._scratch = scratch
        self._plans = plans
        self._load = 0
        self._pass: RenderPass | None = None  # the last command, if it can take more draws
        self.run = Run()  # it has a plan only while there is such a pass
        self._draws: list[Draw] = []  # of the run's pass
        self._run_is_long = False
        self._merged: MergedPipeline | None = None

    def draw(self, plan: DrawPlan, record: bytes) -> bool:
        run = self.run
        if plan.implicit:
            record += plan.implicit
        if run.plan:
            records, draws = run.records, self._draws
            if plan is run.plan and not (self._run_is_long and len(records) >= run.room):
                if len(records) >= run.room:
                    self._lengthen_run(plan, len(record))
                records.append(record)
                return False
            if (count := len(records)) > len(draws):
                self._end_run()
            elif run.plan.target is plan.target and not plan.stores:  # one draw gives way to another
                self._load += _COMMAND_LOAD + MERGE_AT * len(record)
                run.plan, run.room = plan, count + MERGE_AT
                records += (record,)
                draws += (plan.draw,)
                return self._load >= _FULL_LOAD
        self._load += _COMMAND_LOAD + MERGE_AT * len(record)
        current = self._pass
        if current is None or current.target is not plan.target or (plan.stores and current.draws):
            current = RenderPass(plan.target, plan.kept_colors, None, [], [])
            self.append(current)
        draws, records = current.draws, current.uniforms
        if plan.stores:  # such a draw has its pass to itself
            self._pass, run.plan, draws[:], records[:] = None, None, [plan.draw], [record]
        else:  # it starts a run
            run.room = len(draws) + MERGE_AT
            self._pass, self._draws, run.records = current, draws, records
            run.plan = plan
            records += (record,)
            draws += (plan.draw,)
        return self._load >= _FULL_LOAD

    def _lengthen_run(self, plan: DrawPlan, record_size: int) -> None:
        """The run is now worth merging, and may grow until it fills a batch."""
        merged = plan.merged_pipeline() if plan.merged_pipeline else None
        room = self.run.room + _FULL_LOAD // (record_size + _RECORD_LOAD)
        self._merged, self.run.room, self._run_is_long = merged, room, True

    def _end_run(self) -> None:
        """Gives the pass a draw for each record of the run, or one draw for them all."""
        plan, records, draws = self.run.plan, self.run.records, self._draws
        assert plan is not None
        if self._run_is_long:
            merged, first = self._merged, len(draws) - 1
            self._run_is_long, self._merged = False, None
            self._load += (len(records) - first) * (len(records[-1]) + _RECORD_LOAD)
            if merged:
                draw = merged_draw(plan, merged, records[first:], self.upload, self._plans)
                self.run.plan, draws[first], records[first + 1 :] = None, draw, ()
        draws += [plan.draw] * (len(records) - len(draws))
        self.run.plan = None

    def clear(
        self, target: Handle, colors: tuple[Any, ...], depth: float | None, stencil: int | None = None
    ) -> bool:
        if last := self._pass:
            if last.target is target and not last.uniforms:
                _clear_again(last, colors, depth, stencil)
                return False
            self._end_pass()
        self.batch.commands.append(opened := RenderPass(target, colors, depth, [], [], stencil))
        self._pass = opened
        self._load += _COMMAND_LOAD
        return self._load >= _FULL_LOAD

    def dispatch(self, plan: DispatchPlan, record: bytes) -> bool:
        if self._pass:
            self._end_pass()
        for implicit, groups in plan.parts:
            dispatch = Dispatch(plan.kernel, record + implicit, plan.bindings, groups, plan.indirect)
            self.batch.commands.append(dispatch)
            self._load += _COMMAND_LOAD
        return self._load >= _FULL_LOAD

    def write(self, command: WriteBuffer | WriteImage) -> bool:
        """A small write takes a copy of its data. A large one fills the batch, to be submitted at once."""
        size = len(command.data)
        if size <= SMALL_BYTES:
            command.data = bytes(command.data)
        if self._goes_before_clear(command):
            self.batch.commands.insert(-1, command)
            self._load += _COMMAND_LOAD
        else:
            self.append(command)
        self._load = self._load + size if size <= SMALL_BYTES else _FULL_LOAD
        return self._load >= _FULL_LOAD

    def would_be_first(self, command: WriteBuffer | WriteImage) -> bool:
        """Whether a write need not wait for anything in the open batch."""
        return len(self.batch.commands) == (1 if self._goes_before_clear(command) else 0)

    def _goes_before_clear(self, command: WriteBuffer | WriteImage) -> bool:
        """A write to a buffer goes ahead of a clear, so that the clear and later draws stay one pass."""
        return type(command) is WriteBuffer and self._pass is not None and not self._pass.uniforms

    def read(self, command: Command, size: int) -> bool:
        if len(self.run.records) > len(self._draws):
            self._end_run()
        self._pass = self.run.plan = None
        self.batch.commands.append(command)
        self._load += _COMMAND_LOAD + size * _READ_LOAD
        return self._load >= _FULL_LOAD

    def copy_surface(self, source: Surface, destination: Surface, size: int) -> bool:
        """Copies one layer of one level, of `size` bytes, over another of the same shape and format."""
        between = self.reserve(size)
        image, level, layer = source
        self.append(CopyImageToBuffer(image, level, between, range(layer, layer + 1)))
        image, level, layer = destination
        return self.append(CopyBufferToImage(between, image, level, range(layer, layer + 1)))

    def append(self, command: Command) -> bool:
        if self._pass:
            self._end_pass()
        self.batch.commands.append(command)
        self._load += _COMMAND_LOAD
        return self._load >= _FULL_LOAD

    def _end_pass(self) -> None:
        if len(self.run.records) > len(self._draws):
            self._end_run()
        self._pass = self.run.plan = None

    def upload(self, data: Bytes, alone: bool = False) -> BufferRange:
        """Scratch memory that holds `data`: at the start of a buffer, if `alone`."""
        self._load += len(data)
        return self._scratch.upload(data, alone)

    def reserve(self, size: int) -> BufferRange:
        """Scratch memory for a command to fill."""
        self._load += size
        return self._scratch.reserve(size)

    def lengthen_batch(self, times: int) -> None:
        """Lets the open batch, which is empty, take so many times the usual load."""
        self._load = (1 - times) * _FULL_LOAD

    def finish(self) -> CommandBatch:
        """Hands over the open batch, and starts the next."""
        if self._pass:
            self._end_pass()
        batch, following = self.batch, self.following or CommandBatch()
        # The finished run is dropped too, so that its resources can be freed.
        self.run.records = self._draws = _NO_RUN
        self.batch, self.following, self._load = following, None, 0
        return batch


def _clear_again(
    cleared: RenderPass, colors: tuple[Any, ...], depth: float | None, stencil: int | None
) -> None:
    """Changes a pass that has drawn nothing yet. None keeps what it had."""
    pairs = zip(colors, cleared.clear_colors, strict=True)
    cleared.clear_colors = tuple(old if new is None else new for new, old in pairs)
    cleared.clear_depth = cleared.clear_depth if depth is None else depth
    cleared.clear_stencil = cleared.clear_stencil if stencil is None else stencil
