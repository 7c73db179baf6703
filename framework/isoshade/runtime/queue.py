"""A device's one ordered command list, handed to the driver in batches."""

import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from threading import get_ident
from typing import Any, NoReturn

from isoshade.backend import (
    BufferRange,
    Bytes,
    Command,
    Draw,
    Driver,
    Handle,
    HostBlock,
    RenderPass,
    WriteBuffer,
    WriteImage,
)
from isoshade.errors import DeviceLost, Error
from isoshade.runtime.abilities import Abilities
from isoshade.runtime.losses import Losses
from isoshade.runtime.plan import DrawPlan, Merged, Plans, step_for
from isoshade.runtime.readback import Array, BlockPool, Layout, Readback
from isoshade.runtime.scratch import SMALL_BYTES, Scratch, parts_of

_MERGE_AT = 32  # draws in a run before it is worth a second pipeline
_IN_FLIGHT = 6
_IDLE_SMALL_BYTES = 64 << 10

# A batch starts by itself once its load, in bytes or their like, is full. That bounds memory and
# keeps the device busy, while several small frames still share one submit.
_FULL = 32 << 20
_COMMAND_LOAD = 128 << 10
_READ_LOAD = 8  # for each byte
_RECORD_LOAD = 1 << 10  # for each draw in a run, beyond its bytes


class Batch:
    __slots__ = ("failure", "finished", "garbage", "held", "wait")

    def __init__(self) -> None:
        self.wait: Callable[[], None] | None = None
        self.held: list[object] = []  # so that no block is leased again while the device writes it
        self.garbage: list[Handle] | None = None
        self.finished = False
        self.failure = ""


class Owner:
    """A handle lives as long as this does, and then until queued work is done with it."""

    __slots__ = ("__weakref__", "handle")

    def __init__(self, queue: "Queue", handle: Handle, *needs: "Owner") -> None:
        self.handle = handle
        weakref.finalize(self, _discard, queue.garbage, handle, needs).atexit = False


def _discard(garbage: deque[Handle], handle: Handle, _needs: tuple[Owner, ...]) -> None:
    garbage.append(handle)


class Queue:
    def __init__(self, backend: str, driver: Driver) -> None:
        self.driver = driver
        self.abilities = Abilities(backend, driver.info)
        self.opener = get_ident()
        self.thread: int | None = self.opener  # None once nothing may use it
        self.refusal = "this device belongs to the thread that opened it; open one for each thread"
        self.losses = Losses()
        self.garbage: deque[Handle] = deque()  # any thread may add to it
        self.plans = Plans()
        self.kernels: dict[object, Any] = {}  # those that the framework runs itself, by their shader
        # By a target's owner: what is called before each draw to it. Such a draw keeps no plan.
        self.watched: dict[Owner, Callable[..., None]] = {}
        self.scratch = Scratch(driver, self.garbage.append)
        # The open run: draws of `plan` add their uniforms to `records`, until it has `room` in all.
        # The pass's list of draws catches up when the run ends.
        self.plan: DrawPlan | None = None
        self.records: list[bytes] = []
        self.room = 0
        self.long_run = False
        self._draws: list[Draw] = []
        self._lost = False
        self._merged: Merged | None = None
        self._pass: RenderPass | None = None
        self._commands: list[Command] = []
        self._load = 0
        self._batch = Batch()
        self._in_flight: deque[Batch] = deque()
        self._blocks = BlockPool(self.garbage.append)

    def check(self) -> None:
        if get_ident() != self.thread:
            self.refuse()

    def refuse(self) -> NoReturn:
        raise (DeviceLost if self._lost else Error)(self.refusal)

    def clear(self, target: Handle, colors: tuple[Any, ...], depth: float | None) -> None:
        last = self._pass
        if last and last.target is target and not last.uniforms:
            last.clear_colors = tuple(
                old if new is None else new for new, old in zip(colors, last.clear_colors, strict=True)
            )
            last.clear_depth = last.clear_depth if depth is None else depth
            return
        self.relieve()
        opened = RenderPass(target, colors, depth, [], [])
        self.append(opened)
        self._pass = opened

    def start_run(self, plan: DrawPlan, record: bytes) -> None:
        if len(self.records) > len(self._draws):
            self._end_run()
        current = self._pass
        if current is None or current.target is not plan.target or (plan.stores and current.draws):
            current = RenderPass(plan.target, plan.kept_colors, None, [], [])
            self.append(current)
        draws, records = current.draws, current.uniforms
        self._load += _COMMAND_LOAD + _MERGE_AT * len(record)
        if plan.stores:  # it has the pass to itself, and Ctrl-C cannot split this
            self._pass, self.plan, draws[:], records[:] = None, None, [plan.draw], [record]
        else:
            self.plan, self.records, self._draws, self.room = plan, records, draws, len(draws) + _MERGE_AT
            records.append(record)
            draws.append(plan.draw)
            self._pass = current
        if self._load >= _FULL:
            self.flush()

    def lengthen_run(self, merge: Callable[[DrawPlan], Merged | None], record: bytes) -> None:
        """Lets the run, which is long enough to merge, grow until it fills a batch."""
        assert self.plan is not None
        merged = merge(self.plan)
        room = self.room + _FULL // (len(record) + _RECORD_LOAD)
        self._merged, self.room, self.long_run = merged, room, True
        self.records.append(record)

    def _end_run(self) -> None:
        plan, records, draws = self.plan, self.records, self._draws
        assert plan is not None
        if self.long_run:
            self.long_run, first = False, len(draws) - 1
            self._load += (len(records) - first) * (len(records[-1]) + _RECORD_LOAD)
            if self._merged:
                draw = self._as_one(plan, self._merged, records[first:])
                self.plan, draws[first], records[first + 1 :] = None, draw, ()  # Ctrl-C cannot split this
        draws += [plan.draw] * (len(records) - len(draws))
        self.plan = None

    def _forget_run(self) -> None:
        """One that has ended still holds the handles of its pass."""
        self.records, self._draws, self._merged = [], [], None

    def _as_one(self, plan: DrawPlan, merged: Merged, records: list[bytes]) -> Draw:
        uniforms = self.upload(b"".join(records)) if merged.offsets else None
        key = plan, (uniforms and step_for(uniforms), len(records))
        known: Draw | None = self.plans.get(key)
        if known:
            return known
        attributes = (*plan.draw.attributes, *(parts_of(uniforms, merged.offsets) if uniforms else ()))
        draw = replace(plan.draw, pipeline=merged.pipeline, attributes=attributes, instances=len(records))
        return self.plans.add(key, draw, [*plan.handles(), *[each.buffer for each in attributes]])

    def append(self, command: Command) -> None:
        """Never flushes, so scratch memory stays valid. Call `relieve` when the call's work is queued."""
        if len(self.records) > len(self._draws):
            self._end_run()
        self._pass = self.plan = None
        self._commands.append(command)
        self._load += _COMMAND_LOAD

    def relieve(self) -> None:
        if self._load >= _FULL:
            self.flush()

    def collect(self) -> None:
        """Before a new object is made: starts the release of any that were dropped."""
        self.check()
        if self.garbage:
            self.flush()

    def write(self, command: WriteBuffer | WriteImage) -> None:
        """Queues a small write with a copy of its data. A large one starts now, which saves that copy."""
        size, current = len(command.data), self._pass
        # A buffer's write goes ahead of a clear, so that the clear and the draws after it stay one pass.
        overtakes = type(command) is WriteBuffer and current is not None and not current.uniforms
        is_first = len(self._commands) == (1 if overtakes else 0)
        if is_first and self._worth_a_batch(size):
            self._send_alone(command, lasting=True)
            return
        if size <= SMALL_BYTES:
            command.data = bytes(command.data)
        if overtakes:
            self._commands.insert(-1, command)
            self._load += _COMMAND_LOAD
        else:
            self.append(command)
        self._load += size if size <= SMALL_BYTES else _FULL
        self.relieve()

    def upload(self, data: Bytes, alone: bool = False) -> BufferRange:
        """Scratch memory that holds `data`: at the start of a buffer, if `alone`."""
        size = len(data)
        self._load += size
        if not (alone or self._worth_a_batch(size)):
            return self.scratch.stage(data)
        self.abilities.within("buffer_bytes", size, "the array's size in bytes")
        taken = self.scratch.take(size)
        self._send_alone(WriteBuffer(taken.buffer, 0, data), lasting=False)
        return taken

    def _worth_a_batch(self, size: int) -> bool:
        """An idle device takes a write sooner, since its driver may store it in place."""
        return size > (SMALL_BYTES if self._in_flight else _IDLE_SMALL_BYTES)

    def _send_alone(self, command: WriteBuffer | WriteImage, lasting: bool) -> None:
        """If it fails, only an object whose contents are `lasting` has lost anything."""
        batch = Batch()
        try:
            self._in_flight.append(batch)
            batch.wait = self.driver.submit([command], False)
        except DeviceLost as error:
            self._lose(error)
        except BaseException as error:
            self._abandon(batch, [command] if lasting else [], error)
            raise
        self._catch_up(False)

    def read(
        self,
        command: Callable[[HostBlock], Command],
        layout: Layout,
        finish: Callable[[Array], Array] | None,
        wait: bool,
    ) -> Readback:
        if get_ident() != self.thread:
            self.refuse()
        size, shape, dtype = layout
        block, batch = self._blocks.take(size), self._batch
        if size:
            self.append(command(block))
        self._load += size * _READ_LOAD
        try:
            if sending := wait or self._load >= _FULL:
                self._send(wait)  # first, so that the device works while the array is made
        finally:  # only a block that is lent comes back
            readback = Readback(self, batch, self._blocks.lend(block, shape, dtype, batch.held), finish)
        if sending:
            self._catch_up(wait)
        return readback

    def flush(self, wait: bool = False) -> None:
        self._send(wait)
        self._catch_up(wait)

    def _send(self, wait: bool) -> None:
        if len(self.records) > len(self._draws):
            self._end_run()
        commands, batch, scratch = self._commands, self._batch, self.scratch
        self._commands, self._batch, self._pass, self.plan, self._load = [], Batch(), None, None, 0
        try:
            self._in_flight.append(batch)
            if self.garbage:
                batch.garbage = [self.garbage.popleft() for _ in range(len(self.garbage))]
                self.plans.forget(batch.garbage)
                self._forget_run()
            work = commands
            if scratch.taken:
                scratch.seal()
                work = [*scratch.writes, *commands]
                scratch.recycle()
            batch.wait = self.driver.submit(work, wait) if work else None
        except DeviceLost as error:
            self._lose(error)
        except BaseException as error:
            scratch.abandon()
            self._abandon(batch, commands, error)
            raise

    def _abandon(self, batch: Batch, commands: list[Command], error: BaseException) -> None:
        """Nobody knows how far the batch got, and running any of it twice could be as wrong as never."""
        batch.failure = "out of host memory" if isinstance(error, MemoryError) else str(error)
        batch.failure = batch.failure or "it was interrupted"
        self.plans.clear()
        self.losses.add(commands, batch.failure)
        if isinstance(error, MemoryError):
            raise Error(batch.failure) from None

    def _lose(self, error: Error) -> NoReturn:
        self.thread, self._lost, self.refusal = None, True, f"{error}; close this device and open another"
        raise DeviceLost(self.refusal) from None

    def _catch_up(self, wait: bool) -> None:
        in_flight = self._in_flight
        while in_flight and (wait or in_flight[0].wait is None or len(in_flight) > _IN_FLIGHT):
            self._retire()

    def finish(self, batch: Batch) -> None:
        self.check()
        if batch is self._batch:
            self.flush(wait=True)
        while not batch.finished:
            self._retire()

    def _retire(self) -> None:
        """Waits for the oldest batch. After Ctrl-C it is still in flight, to be waited for again."""
        batch = self._in_flight[0]
        if batch.wait:
            try:
                batch.wait()
            except Error as error:  # later batches have already used whatever this one left
                self._lose(error)
        batch.wait, batch.finished = None, True
        self._in_flight.popleft()
        batch.held.clear()
        if batch.garbage:
            garbage, batch.garbage = batch.garbage, None
            for handle in garbage:
                self.losses.forget(handle)
                self.driver.release(handle)

    def close(self) -> None:
        """Finishes queued work, so that reads under way still give their results."""
        self.thread = None
        try:
            if not self._lost:
                self.refusal = "this device is closed"
                self.flush(wait=True)
        finally:
            try:
                with suppress(*[Error] if self._lost else []):
                    self.driver.close()
            finally:
                self._forget_run()
                for holder in (
                    self._in_flight,
                    self.kernels,
                    self.plans,
                    self.garbage,
                    self.losses,
                    self.scratch,
                    self._blocks,
                ):
                    holder.clear()
