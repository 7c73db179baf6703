"""What the cores of all resources share."""

from threading import get_ident

from isoshade.errors import Error
from isoshade.runtime.queue import Queue


class Core:
    """The inside of an object that users hold. Its public names are for the other parts of isoshade."""

    noun: str  # what errors call it

    def __init__(self, queue: Queue) -> None:
        self.queue = queue
        # Stands for it in the keys of plans, without keeping it alive. A new token outdates those plans.
        self.token: object = object()
        self.released = False

    def check(self) -> None:
        """Refuses use from another thread, or after release."""
        if get_ident() != self.queue.guard.thread:
            self.queue.guard.refuse()
        if self.released:
            raise Error(f"this {self.noun} has been released")

    def check_argument(self, queue: Queue, what: str) -> None:
        """Refuses use in a call to another device, or after release."""
        if queue is not self.queue:
            raise Error(f"{what} belongs to another device")
        if self.released:
            raise Error(f"{what} has been released")

    def release(self) -> None:
        if self.queue.guard.thread is not None:
            self.queue.guard.check()
        if not self.released:
            self.released, self.token = True, object()
            self._drop()

    def _drop(self) -> None:
        """Lets go of the owners of its handles."""
