"""Device memory for what one batch needs: arrays passed straight to a draw, and merged uniforms."""

from collections.abc import Callable, Iterable

from isoshade.backend import BufferRange, Bytes, Driver, Handle, WriteBuffer

SMALL_BYTES = 256 << 10  # up to this, copying data aside is cheaper than a submit of its own
_ARENA_BYTES = 1 << 20
_IDLE_BYTES = 256 << 20
_ALIGNMENT = 256


def parts_of(whole: BufferRange, offsets: Iterable[int]) -> list[BufferRange]:
    """The rest of a range from each offset: where the attributes that share its elements start."""
    return [BufferRange(whole.buffer, whole.offset + at, whole.size - at) for at in offsets]


class Scratch:
    """A range is the caller's until the next `recycle`, so whatever uses it must be queued before that.

    An idle buffer's users have all been submitted, so filling it may overtake the queued commands.
    """

    def __init__(self, driver: Driver, discard: Callable[[Handle], None]) -> None:
        self.writes: list[WriteBuffer] = []  # to go ahead of the batch
        self.taken: list[BufferRange] = []
        self._driver = driver
        self._discard = discard
        self._idle: list[BufferRange] = []
        self._arena: Handle = None
        self._pieces: list[bytes] = []
        self._filled = 0

    def take(self, size: int) -> BufferRange:
        rounded = max(size, min(1 << (size - 1).bit_length(), self._driver.info.limits.buffer_bytes))
        fitting = next((n for n, idle in enumerate(self._idle) if idle.size == rounded), None)
        whole = (
            BufferRange(self._driver.create_buffer(rounded), 0, rounded)
            if fitting is None
            else self._idle.pop(fitting)
        )
        self.taken.append(whole)
        return BufferRange(whole.buffer, 0, size)

    def stage(self, data: Bytes) -> BufferRange:
        """Copies at most `SMALL_BYTES` aside, to reach the device in one write with their neighbours."""
        size = len(data)
        if not self._pieces or self._filled + _ALIGNMENT + size > _ARENA_BYTES:
            self.seal()
            self._arena, self._filled = self.take(_ARENA_BYTES).buffer, 0
        gap = -self._filled % _ALIGNMENT
        offset = self._filled + gap
        pieces = [bytes(gap), bytes(data)] if gap else [bytes(data)]  # a lone piece is joined with no copy
        self._pieces[len(self._pieces) :], self._filled = pieces, offset + size  # Ctrl-C cannot split this
        return BufferRange(self._arena, offset, size)

    def seal(self) -> None:
        if self._pieces:
            self.writes.append(WriteBuffer(self._arena, 0, b"".join(self._pieces)))
            self._pieces.clear()

    def recycle(self) -> None:
        self._idle[:0] = self.taken  # in this order, so that a frame that comes again gets the same ranges
        self.taken.clear()
        self.writes.clear()
        excess = sum(idle.size for idle in self._idle) - _IDLE_BYTES
        while excess > 0:
            oldest = self._idle.pop()
            excess -= oldest.size
            self._discard(oldest.buffer)

    def abandon(self) -> None:
        """Forgets what was meant for a batch that failed."""
        self._pieces.clear()
        self.recycle()

    def clear(self) -> None:
        self._idle.clear()
        self._arena = None
