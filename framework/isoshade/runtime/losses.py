"""What a failed or interrupted batch left undefined. It is refused until it is filled anew."""

from collections.abc import Iterable, Iterator

from isoshade.backend import Bindings, Command, Dispatch, Handle, RenderPass, WriteBuffer, WriteImage
from isoshade.errors import Error


class Losses:
    """Nothing that is lost can be an input, so a loss never spreads. Handles go by their identity."""

    def __init__(self) -> None:
        self.reasons: dict[int, str] = {}  # for each buffer and image that is lost
        self._changed: dict[int, tuple[Handle, ...]] = {}

    def note_use(self, handle: Handle, *changed: Handle) -> None:
        """A command that uses `handle` may change these: a target's images, or what a shader stores to."""
        self._changed[id(handle)] = changed

    def add(self, commands: Iterable[Command], reason: str) -> None:
        for command in commands:
            self.reasons.update(dict.fromkeys(map(id, self._changed_by(command)), reason))

    def check(self, what: str, *handles: Handle) -> None:
        for handle in handles:
            if reason := self.reasons.get(id(handle)):
                raise Error(
                    f"{what} lost its contents when work on it did not finish ({reason}); "
                    "clear or write all of it, or make it again"
                )

    def mend(self, *handles: Handle) -> None:
        for handle in handles:
            self.reasons.pop(id(handle), None)

    def forget(self, handle: Handle) -> None:
        self.reasons.pop(id(handle), None)
        self._changed.pop(id(handle), None)

    def clear(self) -> None:
        self.reasons.clear()
        self._changed.clear()

    def _changed_by(self, command: Command) -> Iterator[Handle]:
        used: list[Handle] = []
        match command:
            case WriteBuffer():
                yield command.buffer
            case WriteImage():
                yield command.image
            case Dispatch():
                used = _storable(command.bindings)
            case RenderPass():
                used = [
                    command.target,
                    *(each for draw in command.draws for each in _storable(draw.bindings)),
                ]
        for handle in used:
            yield from self._changed.get(id(handle), ())


def _storable(bindings: Bindings) -> list[Handle]:
    return [*(held.buffer for held in bindings.buffers), *bindings.images]
