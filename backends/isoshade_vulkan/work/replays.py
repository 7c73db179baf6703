"""Sends a recording in place of a batch that has come before, with nothing new but its data.

Most programs draw the same things in the same order, frame after frame, and recording them from Python
costs several times what the device takes to run a small frame.
"""

from collections.abc import Callable, Sequence

from isoshade.backend import Bytes, Command, Present, ReadBuffer, ReadImage, WriteBuffer, WriteImage
from isoshade_vulkan.device.api import OutOfMemory
from isoshade_vulkan.device.calls import Raw
from isoshade_vulkan.objects.memory import MemoryAllocator
from isoshade_vulkan.work.queue import SubmissionQueue
from isoshade_vulkan.work.recording import Recording
from isoshade_vulkan.work.rewrites import (
    compile_replayable_pipelines,
    with_reads_together,
    without_push_constants,
)
from isoshade_vulkan.work.transfers import THREADED_BYTES, Transfers

# A batch is recorded once it has come `LEAST_REPEATS` times. A short one must come more often, until the
# repeats times the length of its key reach `LEAST_PARTS`.
LEAST_REPEATS, LEAST_PARTS = 3, 256
# A recording pays for itself in this many uses. If the last did not, a batch must come
# `CAUTION` times as often.
PAYING_USES, CAUTION = 4, 16
LARGEST_BYTES = 8 << 20  # of one recording's writes and overlapped reads; more dwarfs the cost of recording
# Past any of these limits, every recording is discarded.
MOST_RECORDINGS, MOST_BYTES, MOST_PARTS = 128, 64 << 20, 1 << 15

_TRANSFERS = frozenset((ReadBuffer, ReadImage, WriteBuffer, WriteImage))


class _KnownBatch:
    """What is remembered of the batches that have one key."""

    __slots__ = ("idle_recordings", "repeats_before_recording")

    def __init__(self, repeats: int) -> None:
        self.repeats_before_recording = repeats
        self.idle_recordings: list[Recording] = []


class Replays:
    def __init__(
        self,
        memory: MemoryAllocator,
        queue: SubmissionQueue,
        transfers: Transfers,
        record: Callable[[Sequence[Command]], None],
    ) -> None:
        self._memory, self._queue, self._transfers, self._record = memory, queue, transfers, record
        self._known: dict[tuple[object, ...], _KnownBatch] = {}
        self._recordings: list[Recording] = []
        self._parts = self._bytes = 0
        self._last_recordings_were_reused = True

    def send(self, commands: Sequence[Command]) -> bool:
        """False if the batch is left to be recorded as usual."""
        if type(commands[-1]) is Present:  # each frame goes to another image of the swapchain
            return False
        imported, overlapped = self._transfers.imports.known, self._transfers.overlapped
        parts: list[object] = [not self._queue.in_flight]  # that decides the first barrier
        records: list[Bytes] = []
        writes: list[Bytes] = []
        host_buffers: list[Raw] = []
        snapshot_bytes = 0
        for command in commands:
            parts += command.key()
            if type(command) not in _TRANSFERS:
                records += command.payload()
            elif type(command) is ReadImage or type(command) is ReadBuffer:
                if (host := imported.get(command.into)) is None:
                    return False
                # An overlapped copy to the host is recorded apart, so any block will do.
                if overlapped and command.size in overlapped:
                    host_buffers.append(host.raw)
                    snapshot_bytes += command.size
                else:
                    parts.append(host)
            else:
                writes += command.payload()
        key = tuple(parts)
        known = self._known.get(key) or self._add(key)
        if not known.idle_recordings:
            known.repeats_before_recording -= 1
            if known.repeats_before_recording > 0 or _is_too_large(writes, snapshot_bytes):
                return False
            self._make(known, commands, records)
            if not known.idle_recordings:
                return False
        recording = known.idle_recordings.pop()
        if not recording.refill(records, writes, host_buffers):
            self._queue.retire(recording)
            known.repeats_before_recording = _repeats_needed(key, recording.uses >= PAYING_USES)
            return False
        self._queue.adopt(recording)
        recording.apply_final_layouts()
        self._queue.launch(recording)
        return True

    def forget(self) -> None:
        """Discards every recording. It must be called before anything that one may name is destroyed."""
        self._known.clear()
        self._parts = self._bytes = 0
        if self._recordings:
            uses = sum(each.uses for each in self._recordings)
            self._last_recordings_were_reused = uses >= PAYING_USES * len(self._recordings)
        while self._recordings:
            self._queue.retire(self._recordings.pop())

    def _add(self, key: tuple[object, ...]) -> _KnownBatch:
        if self._parts > MOST_PARTS:
            self.forget()
        self._parts += len(key)
        known = self._known[key] = _KnownBatch(_repeats_needed(key, self._last_recordings_were_reused))
        return known

    def _make(self, known: _KnownBatch, commands: Sequence[Command], records: list[Bytes]) -> None:
        if len(self._recordings) >= MOST_RECORDINGS or self._bytes > MOST_BYTES:
            self.forget()
            return
        try:
            if not compile_replayable_pipelines(commands):
                return
            recording = Recording(self._memory, records)
            self._recordings.append(recording)
            self._queue.start(recording)
            self._record(with_reads_together(without_push_constants(commands), recording.spare_for))
            recording.end()
        except OutOfMemory:  # recording as usual needs less
            self._queue.abandon()
            self.forget()
            return
        self._queue.set_aside()
        self._bytes += recording.staged
        recording.pool = known.idle_recordings  # type: ignore[assignment]
        known.idle_recordings.append(recording)


def _is_too_large(writes: list[Bytes], snapshot_bytes: int) -> bool:
    """A large write is quicker by the usual route, which copies it on several threads."""
    sizes = [len(data) for data in writes]
    return max(sizes, default=0) >= THREADED_BYTES or snapshot_bytes + sum(sizes) > LARGEST_BYTES


def _repeats_needed(key: tuple[object, ...], recordings_pay: bool) -> int:
    return max(LEAST_REPEATS, -(-LEAST_PARTS // len(key))) * (1 if recordings_pay else CAUTION)
