"""The adjoints of one call of a pullback."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from isoshade.api.buffer import Buffer
from isoshade.api.device import Device
from isoshade.gradients import memory
from isoshade.gradients.in_place import is_pointer


@dataclass(frozen=True, eq=False)
class Slot:
    """Names the adjoint of an argument, a buffer or an image, without keeping that alive."""

    words: int


class Piece(NamedTuple):
    """Words of an input that are copies of words that have a slot."""

    slot: Slot
    slot_start: int
    start: int
    length: int


class Route(NamedTuple):
    """Where the adjoint of an input goes. Words that are in no piece are constants."""

    words: int
    pieces: tuple[Piece, ...]

    @classmethod
    def to(cls, slot: Slot) -> "Route":
        return cls(slot.words, (Piece(slot, 0, 0, slot.words),))

    @property
    def whole(self) -> Slot | None:
        """The slot whose words are exactly the input's, if there is one."""
        slot = self.pieces[0].slot
        return slot if self == Route.to(slot) else None


class Adjoints:
    """One may be a pointer to the caller's gradient. It is copied when it is first taken to be changed."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._buffers: dict[Slot, Buffer] = {}

    def get(self, slot: Slot) -> Buffer | None:
        """None if it is still zero."""
        return self[slot] if slot in self._buffers else None

    def __getitem__(self, slot: Slot) -> Buffer:
        if is_pointer(adjoint := self.to_read(slot)):
            self._buffers[slot] = memory.copy_of(adjoint)
        return self._buffers[slot]

    def __contains__(self, slot: Slot) -> bool:
        return slot in self._buffers

    def to_read(self, slot: Slot) -> Buffer:
        """For a kernel that does not store to it."""
        if slot not in self._buffers:
            self._buffers[slot] = memory.zeros(self.device, slot.words)
        return self._buffers[slot]

    def drop(self, slot: Slot) -> None:
        self._buffers.pop(slot, None)

    def move(self, source: Slot, slot: Slot) -> None:
        """Adds the adjoint of `source` to another, and drops it."""
        self.give(slot, self._buffers.pop(source))

    def give(self, slot: Slot, amount: Buffer) -> None:
        """Adds a flat buffer that the caller has no more use for."""
        if self._buffers.setdefault(slot, amount) is not amount:
            memory.add(self[slot], amount)

    def send(self, route: Route, adjoint: Buffer, start: int = 0) -> None:
        """Adds the adjoint of an input, which lies in a buffer from `start` on."""
        for piece in route.pieces:
            memory.add(self[piece.slot], adjoint, piece.length, piece.slot_start, start + piece.start)

    @contextmanager
    def gathering(self, routes: Mapping[str, Route]) -> Iterator[dict[str, Buffer]]:
        """For each input, a buffer to add its adjoint to."""
        into = {
            name: self[route.whole] if route.whole else memory.zeros(self.device, route.words)
            for name, route in routes.items()
        }
        yield into
        for name, route in routes.items():
            if not route.whole:
                self.send(route, into[name])
