"""The device memory that the rasteriser works in. Its size is bounded, whatever is drawn."""

from typing import Any, NamedTuple

from isoshade.backend import BufferRange, Command, FillBuffer, Handle, WriteBuffer
from isoshade.errors import Unsupported

VISIBILITY_BYTES = 256 << 20
BIN_BYTES = 64 << 20
VERTEX_BYTES = 64 << 20
_LEAST_BYTES = 64 << 10


class BufferLocation(NamedTuple):
    buffer: Handle
    offset: int
    address: int

    def after(self, size: int) -> "BufferLocation":
        return BufferLocation(self.buffer, self.offset + size, self.address + size)


def location_of(driver: Any, held: BufferRange) -> BufferLocation:
    return BufferLocation(held.buffer, held.offset, driver.address_of(held.buffer) + held.offset)


class WorkingMemory:
    def __init__(self, driver: Any) -> None:
        self.driver = driver
        self.retired: list[Handle] = []  # to be released once the work that is queued has finished
        # It is replaced and never emptied, so that a plan which moves a buffer as it is made is lost too.
        self.plans: dict[object, Any] = {}
        self.visibility = GrowingBuffer(self, resting_word=0xFFFFFFFF)
        self.bins = GrowingBuffer(self, resting_word=0)
        self.vertices = GrowingBuffer(self)
        self.rows = GrowingBuffer(self)  # of an indirect draw
        self.staging = GrowingBuffer(self)  # for texels that do not start or end at a word
        self.uploads = Uploads(self)

    def allocate(self, size: int) -> BufferLocation:
        limit = self.driver.info.limits.buffer_bytes
        if size > limit:
            raise Unsupported(
                f"this needs a buffer of {size:,} bytes; the limit is {limit:,}", "buffer_bytes"
            )
        buffer = self.driver.create_buffer(size + -size % 4)
        return BufferLocation(buffer, 0, self.driver.address_of(buffer))

    def distrust(self) -> None:
        """After work that may have stopped half way, which leaves keys and bits behind."""
        self.visibility.at_rest = self.bins.at_rest = 0
        self.plans = {}


class GrowingBuffer:
    """A buffer that grows to the most that was asked of it.

    With a `resting_word`, kernels find that in every word, and leave it there again.
    """

    def __init__(self, memory: WorkingMemory, resting_word: int | None = None) -> None:
        self.size = 0
        self.at_rest = 0  # bytes
        self._memory, self._resting_word = memory, resting_word
        self._place: BufferLocation | None = None

    def reserve(self, size: int) -> BufferLocation:
        if self._place is None or size > self.size:
            size = max(1 << (size - 1).bit_length(), _LEAST_BYTES)
            old, self._place = self._place, self._memory.allocate(size)
            self.size, self.at_rest = size, 0
            if old:
                self._memory.retired.append(old.buffer)
                self._memory.plans = {}
        return self._place

    def take(self, size: int, commands: list[Command]) -> BufferLocation:
        """Adds to `commands` whatever makes the first `size` bytes ready."""
        place = self.reserve(size)
        if self._resting_word is not None and size > self.at_rest:
            commands.append(
                FillBuffer(BufferRange(place.buffer, self.at_rest, size - self.at_rest), self._resting_word)
            )
            self.at_rest = size
        return place


class Uploads:
    """Gathers a batch's small tables, so that one write at its start brings them all."""

    def __init__(self, memory: WorkingMemory) -> None:
        self._memory = memory
        self._scratch = GrowingBuffer(memory)
        self._place: BufferLocation | None = None
        self.has_data = False
        self._data = bytearray()
        self._writes: list[Command] = []

    def add(self, data: bytes) -> BufferLocation:
        """The place is a multiple of 16."""
        size, self.has_data = len(data) + -len(data) % 16, True
        if self._place is None or len(self._data) + size > self._scratch.size:
            needed = len(self._data) + size
            self._seal()
            self._place = self._scratch.reserve(needed)
        place = self._place.after(len(self._data))
        self._data += data
        self._data += bytes(size - len(data))
        return place

    def writes(self) -> list[Command]:
        """Ends the batch."""
        self._seal()
        writes, self._writes, self.has_data = self._writes, [], False
        return writes

    def _seal(self) -> None:
        if self._place and self._data:
            self._writes.append(WriteBuffer(self._place.buffer, 0, bytes(self._data)))
            self._data.clear()
