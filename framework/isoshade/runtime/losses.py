"""Tracks the contents that a failed or interrupted batch left undefined, until they are replaced."""

from collections.abc import Iterable

from isoshade.backend import Command, Handle, Program
from isoshade.backend.commands import ProgramOf
from isoshade.errors import Error


class Losses:
    """Lost contents are refused as inputs, so a loss never spreads.

    Handles are known by their identity, since a driver's objects need not be hashable.
    """

    def __init__(self) -> None:
        self.reasons: dict[int, str] = {}  # for each buffer and image that is lost
        self._contents: dict[int, tuple[int, ...]] = {}  # what a write to each tracked handle changes
        self._programs: dict[int, Program] = {}

    def track(self, handle: Handle, *images: Handle) -> None:
        """Follows a buffer, an image, or a target with its `images`. Scratch memory has nothing to lose."""
        self._contents[id(handle)] = tuple(map(id, images or (handle,)))

    def note_program(self, handle: Handle, program: Program) -> None:
        """The program of a pipeline or a kernel says which of a command's bindings are stored to."""
        self._programs[id(handle)] = program

    def add(self, commands: Iterable[Command], reason: str) -> None:
        changed = self.changed_by(commands, lambda shaders: self._programs.get(id(shaders)))
        self.reasons.update(dict.fromkeys(changed, reason))

    def changed_by(self, commands: Iterable[Command], program_of: ProgramOf | None = None) -> set[int]:
        written = [handle for command in commands for handle in command.writes(program_of)]
        return {each for handle in written for each in self._contents.get(id(handle), ())}

    def __contains__(self, handle: Handle) -> bool:
        return id(handle) in self.reasons

    def check(self, what: str, *handles: Handle) -> None:
        for handle in handles:
            if reason := self.reasons.get(id(handle)):
                raise Error(
                    f"{what} lost its contents when work on it did not finish ({reason}); "
                    "clear or write all of it, or make it again"
                )

    def note_replaced(self, *handles: Handle) -> None:
        """All of their contents have been written anew."""
        for handle in handles:
            self.reasons.pop(id(handle), None)

    def forget(self, handle: Handle) -> None:
        self.reasons.pop(id(handle), None)
        self._contents.pop(id(handle), None)
        self._programs.pop(id(handle), None)

    def clear(self) -> None:
        self.reasons.clear()
        self._contents.clear()
        self._programs.clear()
