"""Hands batches to the driver, waits for them in order, and deals with those that fail."""

from collections import deque

from isoshade.backend import Command, Driver
from isoshade.errors import DeviceLost, Error
from isoshade.runtime.batch import CommandBatch
from isoshade.runtime.guard import Guard
from isoshade.runtime.lifetimes import Lifetimes
from isoshade.runtime.losses import Losses
from isoshade.runtime.plans import PlanCache
from isoshade.runtime.watchers import Watchers

SMALL_BYTES = 256 << 10  # up to this, copying data aside is cheaper than a submit of its own
_IDLE_SMALL_BYTES = 64 << 10  # the same while the device is idle, when a driver may store it in place
_MAX_IN_FLIGHT = 6


class Submitter:
    def __init__(
        self, driver: Driver, guard: Guard, lifetimes: Lifetimes, losses: Losses, plans: PlanCache
    ) -> None:
        self.submissions = 0
        self.watchers = Watchers()
        self._driver = driver
        self._guard = guard
        self._lifetimes = lifetimes
        self._losses = losses
        self._plans = plans
        self._in_flight: deque[CommandBatch] = deque()

    def submit(self, batch: CommandBatch, wait: bool) -> None:
        """`wait` tells the driver that the caller is about to wait. On any exception, call `fail`."""
        if self.watchers:
            self.watchers.warn(self._losses.changed_by(batch.commands))
        self._in_flight.append(batch)
        self.submissions += 1
        if batch.commands:
            batch.wait, batch.commands = self._driver.submit(batch.commands, wait), []

    def fail(self, batch: CommandBatch, error: BaseException) -> None:
        """Gives a batch up. Nobody knows how far it got, and running a part twice would be as wrong."""
        if isinstance(error, DeviceLost):
            self._guard.lose(error)
        if batch not in self._in_flight:
            self._in_flight.append(batch)
        out_of_memory = isinstance(error, MemoryError)
        batch.failure = "out of host memory" if out_of_memory else str(error) or "it was interrupted"
        self._plans.clear()  # only a call that has no plan looks for lost contents
        self._losses.add(batch.commands, batch.failure)
        batch.commands = []
        if out_of_memory:
            raise Error(batch.failure) from None

    def is_worth_a_batch(self, size: int) -> bool:
        """Whether a write of `size` bytes is better submitted at once than copied aside."""
        return size > (SMALL_BYTES if self._in_flight else _IDLE_SMALL_BYTES)

    def submit_alone(self, command: Command) -> None:
        """Starts one command, ahead of the batch that is being encoded."""
        batch = CommandBatch()
        batch.commands.append(command)
        try:
            self.submit(batch, False)
        except BaseException as error:
            self.fail(batch, error)
            raise
        self.retire(False)

    def retire(self, everything: bool) -> None:
        """Waits for every batch, or else for just enough of them to bound the number in flight."""
        in_flight = self._in_flight
        while in_flight and (everything or in_flight[0].wait is None or len(in_flight) > _MAX_IN_FLIGHT):
            self._retire_oldest()

    def wait_for(self, batch: CommandBatch) -> None:
        while not batch.finished:
            self._retire_oldest()

    def _retire_oldest(self) -> None:
        """After Ctrl-C the batch is still in flight, to be waited for again."""
        batch = self._in_flight[0]
        if batch.wait:
            try:
                batch.wait()
            except Error as error:  # later batches have already used whatever this one left
                self._guard.lose(error)
        batch.wait, batch.finished = None, True
        self._in_flight.popleft()
        batch.leases.clear()
        if batch.garbage:
            self._lifetimes.release_garbage(batch)

    def clear(self) -> None:
        self._in_flight.clear()
        self.watchers.clear()
