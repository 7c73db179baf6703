"""Releases a driver's object once nothing holds it and no unfinished batch uses it."""

import weakref
from collections import deque

from isoshade.backend import Driver, Handle
from isoshade.runtime.batch import CommandBatch
from isoshade.runtime.losses import Losses
from isoshade.runtime.plans import PlanCache


class HandleOwner:
    """Its handle stays valid while it lives, and then until queued work is done with the handle."""

    __slots__ = ("__weakref__", "handle")

    def __init__(self, handle: Handle) -> None:
        self.handle = handle


class Lifetimes:
    def __init__(self, driver: Driver, plans: PlanCache, losses: Losses) -> None:
        self.garbage: deque[Handle] = deque()  # any thread may add to it
        self._driver = driver
        self._plans = plans
        self._losses = losses

    def own(self, handle: Handle, *needs: HandleOwner) -> HandleOwner:
        """The handles of `needs` are released only after this one."""
        owner = HandleOwner(handle)
        weakref.finalize(owner, _discard, self.garbage, handle, needs).atexit = False
        return owner

    def attach_garbage(self, batch: CommandBatch) -> None:
        """No batch after this one can use what has been dropped so far."""
        batch.garbage = [self.garbage.popleft() for _ in range(len(self.garbage))]
        self._plans.forget(batch.garbage)

    def release_garbage(self, batch: CommandBatch) -> None:
        garbage, batch.garbage = batch.garbage, None
        for handle in garbage or ():
            self._losses.forget(handle)
            self._driver.release(handle)


def _discard(garbage: deque[Handle], handle: Handle, _needs: tuple[HandleOwner, ...]) -> None:
    garbage.append(handle)
