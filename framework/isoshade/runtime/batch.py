"""The commands that reach a driver in one submit."""

from collections.abc import Callable

from isoshade.backend import Command, Handle


class CommandBatch:
    """The encoder fills it, and the submitter then follows it until the device has finished."""

    __slots__ = ("commands", "failure", "finished", "garbage", "leases", "wait")

    def __init__(self) -> None:
        self.commands: list[Command] = []  # emptied once they are submitted
        self.leases: list[object] = []  # keep the memory that its reads fill from being lent again
        self.garbage: list[Handle] | None = None  # to release when it has finished
        self.wait: Callable[[], None] | None = None  # from the driver
        self.finished = False
        self.failure = ""  # why it could not be submitted
