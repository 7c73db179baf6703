"""A device's one ordered list of work. It joins the parts of the runtime, and decides when to submit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import get_ident
from typing import TYPE_CHECKING

from isoshade.backend import Command, Driver, HostBlock, WriteBuffer, WriteImage
from isoshade.errors import Error
from isoshade.loading import load
from isoshade.runtime.abilities import Abilities
from isoshade.runtime.batch import CommandBatch
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.guard import Guard
from isoshade.runtime.lifetimes import Lifetimes
from isoshade.runtime.losses import Losses
from isoshade.runtime.plans import PlanCache
from isoshade.runtime.readback import Array, BlockPool, Readback, ResultLayout
from isoshade.runtime.scratch import Scratch
from isoshade.runtime.submitter import Submitter

if TYPE_CHECKING:
    from isoshade.tensors.sharing import TensorSharing


class Queue:
    def __init__(self, backend: str, driver: Driver) -> None:
        self.driver = driver
        self.abilities = Abilities(backend, driver.info)
        self.guard = Guard()
        self.losses = Losses()
        self.plans = PlanCache()
        self.lifetimes = Lifetimes(driver, self.plans, self.losses)
        self.own_kernels: dict[object, object] = {}  # those that the framework runs itself, by their shader
        discard = self.lifetimes.garbage.append
        self._submitter = Submitter(driver, self.guard, self.lifetimes, self.losses, self.plans)
        self.watchers = self._submitter.watchers
        self._scratch = Scratch(driver, self.abilities, self._submitter, self.plans, discard)
        self._blocks = BlockPool(discard)
        self.encoder = Encoder(self._scratch, self.plans)
        self.tensors: TensorSharing | None = None
        if driver.info.tensors:  # its kernels bring in the rasteriser, which other devices do without
            self.tensors = load("tensors.sharing").TensorSharing(driver)

    @property
    def submissions(self) -> int:
        """Contents change only after this has grown. Even a write from a tensor flushes first."""
        return self._submitter.submissions

    def collect_garbage(self) -> None:
        """Starts the release of dropped objects, to make room before a new one is made."""
        self.guard.check()
        if self.lifetimes.garbage:
            self.flush()
        self.collect_tensors()

    def collect_tensors(self) -> None:
        if self.tensors:
            self.tensors.pool.collect()

    def write(self, command: WriteBuffer | WriteImage) -> None:
        """When this returns, the command's data is the caller's again."""
        if self._submitter.is_worth_a_batch(len(command.data)) and self.encoder.would_be_first(command):
            self._submitter.submit_alone(command)
        elif self.encoder.write(command):
            self.flush()

    def read(
        self,
        command: Callable[[HostBlock], Command],
        layout: ResultLayout,
        convert: Callable[[Array], Array] | None,
        wait: bool,
    ) -> Readback:
        """Encodes the read that `command` makes for a block. `convert` is later applied to the result."""
        if get_ident() != self.guard.thread:
            self.guard.refuse()
        size, shape, dtype = layout
        block, batch = self._blocks.take(size), self.encoder.batch
        submitting = (size > 0 and self.encoder.read(command(block), size)) or wait
        try:
            if submitting:
                self._submit(wait)  # first, so that the device works while the array is made
        finally:  # a block returns to the pool only if it has been lent
            array = self._blocks.lend(block, shape, dtype, batch.leases)
        readback = Readback(batch, self._wait_for, array, convert)
        if submitting:
            self.encoder.following = CommandBatch()  # now, while the device is busy
            self._submitter.retire(wait)
        return readback

    def flush(self, wait: bool = False) -> None:
        self._submit(wait)
        self._submitter.retire(wait)

    def flush_with(self, last: Sequence[Command]) -> None:
        """`last` ends the batch. It never waits in the encoder, so the memory that it names may be lent."""
        self._submit(False, last)
        self._submitter.retire(False)

    def _submit(self, wait: bool, last: Sequence[Command] = ()) -> None:
        batch = self.encoder.finish()
        try:
            if last:
                batch.commands += last
            if self.lifetimes.garbage:
                self.lifetimes.attach_garbage(batch)
            if self._scratch.in_use:
                batch.commands[:0] = self._scratch.finish()
            self._submitter.submit(batch, wait)
        except BaseException as error:
            self._scratch.recycle()
            self._submitter.fail(batch, error)
            raise

    def _wait_for(self, batch: CommandBatch) -> None:
        self.guard.check()
        if batch is self.encoder.batch:
            self.flush(wait=True)
        self._submitter.wait_for(batch)

    def close(self) -> None:
        """Finishes queued work first, so that reads under way still give their results."""
        self.guard.shut("this device is closed")
        try:
            if not self.guard.lost:
                self.flush(wait=True)
        finally:
            try:
                with suppress(*[Error] if self.guard.lost else []):
                    self.driver.close()
            finally:
                for holder in (
                    self._submitter,
                    self.own_kernels,
                    self.plans,
                    self.lifetimes.garbage,
                    self.losses,
                    self._scratch,
                    self._blocks,
                ):
                    holder.clear()
                if self.tensors:
                    self.tensors.clear()
