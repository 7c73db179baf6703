"""Device memory for what one batch needs: arrays passed straight to a draw, and merged uniforms."""

from collections.abc import Callable

from isoshade.backend import BufferRange, Bytes, Driver, Handle, WriteBuffer

SMALL_BYTES = 256 << 10  # up to this, copying data aside is cheaper than a submit of its own
_ARENA_BYTES = 1 << 20
_IDLE_BYTES = 256 << 20
_ALIGNMENT = 256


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
        self._filling = bytearray()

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
        if not self._filling or len(self._filling) + size > _ARENA_BYTES:
            self.seal()
            self._arena = self.take(_ARENA_BYTES).buffer
        offset = len(self._filling)
        padding = bytes(-size % _ALIGNMENT)  # first, so that Ctrl-C cannot leave the next range unaligned
        self._filling += data if isinstance(data, bytes) else data.data
        self._filling += padding
        return BufferRange(self._arena, offset, size)

    def seal(self) -> None:
        if self._filling:
            self.writes.append(WriteBuffer(self._arena, 0, bytes(self._filling)))
            self._filling.clear()

    def recycle(self) -> None:
        self._idle += self.taken
        self.taken.clear()
        self.writes.clear()
        excess = sum(idle.size for idle in self._idle) - _IDLE_BYTES
        while excess > 0:
            oldest = self._idle.pop(0)
            excess -= oldest.size
            self._discard(oldest.buffer)

    def abandon(self) -> None:
        """Forgets what was meant for a batch that failed."""
        self._filling.clear()
        self.recycle()

    def clear(self) -> None:
        self._idle.clear()
        self._arena = None
