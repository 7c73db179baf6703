"""Device memory that lasts for one batch: for arrays passed straight to a call, and merged uniforms."""

from collections.abc import Callable, Iterable
from operator import attrgetter

from isoshade.backend import BufferRange, Bytes, Driver, Handle, WriteBuffer
from isoshade.runtime.abilities import Abilities
from isoshade.runtime.plans import PlanCache
from isoshade.runtime.submitter import Submitter

_ARENA_BYTES = 1 << 20
_MAX_IDLE_BYTES = 256 << 20
ALIGNMENT = 256
_GAPS = [bytes(size) for size in range(ALIGNMENT)]
_size = attrgetter("size")


def ranges_from(whole: BufferRange, offsets: Iterable[int]) -> list[BufferRange]:
    """The rest of a range from each offset: where the attributes that share its elements start."""
    return [BufferRange(whole.buffer, whole.offset + at, whole.size - at) for at in offsets]


class Scratch:
    """Every command that uses an idle buffer has been submitted, so filling one may go ahead of the batch."""

    def __init__(
        self,
        driver: Driver,
        abilities: Abilities,
        submitter: Submitter,
        plans: PlanCache,
        discard: Callable[[Handle], None],
    ) -> None:
        self.in_use: list[BufferRange] = []  # the buffers that the open batch has taken
        self._driver = driver
        self._abilities = abilities
        self._submitter = submitter
        self._plans = plans
        self._discard = discard
        self._idle: list[BufferRange] = []
        # Small uploads are gathered in an arena, which reaches the device as one write.
        self._arena: Handle = None
        self._pieces: list[bytes] = []
        self._filled = 0
        self._writes: list[WriteBuffer] = []  # one for each arena that is full

    def reserve(self, size: int) -> BufferRange:
        rounded = max(size, min(1 << (size - 1).bit_length(), self._abilities.limits.buffer_bytes))
        for place, whole in enumerate(self._idle):
            if whole.size == rounded:
                del self._idle[place]
                break
        else:
            whole = BufferRange(self._driver.create_buffer(rounded), 0, rounded)
        self.in_use.append(whole)
        return whole if size == rounded else BufferRange(whole.buffer, 0, size)

    def upload(self, data: Bytes, alone: bool) -> BufferRange:
        size = len(data)
        if alone or self._submitter.is_worth_a_batch(size):
            self._abilities.within("buffer_bytes", size, "the array's size in bytes")
            reserved = self.reserve(size)
            self._submitter.submit_alone(WriteBuffer(reserved.buffer, 0, data))
            return reserved
        if not self._pieces or self._filled + ALIGNMENT + size > _ARENA_BYTES:
            self._close_arena()
            self._arena, self._filled = self.reserve(_ARENA_BYTES).buffer, 0
        gap = -self._filled % ALIGNMENT
        offset, data = self._filled + gap, data if type(data) is bytes else bytes(data)
        pieces = (_GAPS[gap], data) if gap else (data,)  # a lone piece is joined with no copy
        self._pieces[len(self._pieces) :], self._filled = pieces, offset + size  # Ctrl-C cannot split this
        return BufferRange(self._arena, offset, size)

    def _close_arena(self) -> None:
        if self._pieces:
            self._writes.append(WriteBuffer(self._arena, 0, b"".join(self._pieces)))
            self._pieces.clear()

    def finish(self) -> list[WriteBuffer]:
        """The writes that must go ahead of the batch. All memory is then free for the next one."""
        self._close_arena()
        writes = self._writes
        self.recycle()
        return writes

    def recycle(self) -> None:
        """Takes all memory back, and forgets what has not been written to it yet."""
        # In this order, a frame that comes again gets the same ranges.
        self._idle[:0], self.in_use, self._pieces, self._writes = self.in_use, [], [], []
        excess = sum(map(_size, self._idle)) - _MAX_IDLE_BYTES
        while excess > 0:
            oldest = self._idle.pop()
            excess -= oldest.size
            self._plans.clear()  # any of them may remember a range in it
            self._discard(oldest.buffer)

    def clear(self) -> None:
        self._idle.clear()
        self._arena = None
