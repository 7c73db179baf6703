"""Buffers that are made, filled and summed on the device.

They come from a pool. So an optimiser's later steps allocate nothing, and find the plans of its first.
"""

from collections import defaultdict
from heapq import heappop, heappush
from itertools import count as counter
from math import prod
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from isoshade.api.buffer import Buffer
from isoshade.api.calls.dispatches import own_kernel
from isoshade.api.core.buffers import BufferCore, Unwritten, has_either_sign
from isoshade.api.data.arrays import DType, Values, bytes_of, cast, stored, words_of
from isoshade.api.device import Device
from isoshade.api.kernel import Kernel
from isoshade.backend import BufferRange, Command, CopyBuffer, FillBuffer, WriteBuffer
from isoshade.frontend.python import compute
from isoshade.lang import GlobalId, Storage, Uniform
from isoshade.operations import INT_MAX
from isoshade.tensors.elements import OF_DTYPE
from isoshade.tensors.pool import block_size
from isoshade.tensors.views import Tensor

FLOAT32 = np.dtype(np.float32)
_GENERATIONS = 3

_Form: TypeAlias = tuple[tuple[int, ...], DType, DType]  # a buffer's shape, dtype and words


class _Pool:
    """The idle buffers. The oldest of a form goes first, so that calls that repeat meet the same buffers."""

    def __init__(self) -> None:
        self.numbers = counter()
        # It holds these too, or the garbage collector would free one in a cycle before it came back.
        self.lent: dict[int, BufferCore] = {}
        self.returned: list[int] = []  # the garbage collector may add to it at any time
        self._generation = 0  # how many calls of `iso.vjp` have started
        self._idle: dict[_Form, list[tuple[int, int, BufferCore]]] = defaultdict(list)

    def age(self) -> None:
        self._sort_returned()
        self._generation += 1
        for form, idle in list(self._idle.items()):
            idle[:] = sorted(each for each in idle if self._generation - each[1] < _GENERATIONS)
            if not idle:
                del self._idle[form]

    def take(self, form: _Form) -> tuple[int, BufferCore] | None:
        self._sort_returned()
        if not self._idle.get(form):
            return None
        number, _, core = heappop(self._idle[form])
        return number, core

    def _sort_returned(self) -> None:
        while self.returned:
            if not (core := self.lent.pop(number := self.returned.pop())).released:
                heappush(self._idle[core.shape, core.dtype, core.words], (number, self._generation, core))


class _Pooled(Buffer):
    def __init__(self, device: Device, number: int, core: BufferCore, pool: _Pool) -> None:
        super().__init__(device, core)
        self._number, self._pool = number, pool
        pool.lent[number] = core

    def __del__(self) -> None:
        self._pool.returned.append(self._number)


def _pool_of(device: Device) -> _Pool:
    pool = device.core.own_kernels.get(_Pool)
    if not isinstance(pool, _Pool):
        pool = device.core.own_kernels[_Pool] = _Pool()
    return pool


def age_pool(device: Device) -> None:
    """Frees the buffers that have been idle for a while."""
    _pool_of(device).age()


def own(device: Device, shader: object) -> Kernel:
    """One of the framework's own kernels, which is compiled once for each device."""
    return Kernel(device, own_kernel(device.core, shader))


def words_in_buffer(buffer: Buffer) -> int:
    return buffer.core.size // 4


def blank(
    device: Device, shape: tuple[int, ...], dtype: DTypeLike = FLOAT32, words: DType | None = None
) -> Buffer:
    """A buffer that must be written before it is read."""
    queue, pool, dtype = device.core, _pool_of(device), np.dtype(dtype)
    queue.guard.check()
    words = stored(dtype) if words is None else words
    idle = pool.take((shape, dtype, words))
    number, core = idle or (next(pool.numbers), BufferCore(queue, Unwritten(shape, dtype)))
    core.words = words
    if queue.losses.reasons:
        queue.losses.note_replaced(core.range.buffer)
    return _Pooled(device, number, core, pool)


def zeros(device: Device, words: int, dtype: DTypeLike = FLOAT32) -> Buffer:
    buffer = blank(device, (words,), dtype)
    clear(buffer)
    return buffer


def zeros_within(device: Device, words: int, dtype: DTypeLike) -> Buffer:
    """A buffer that starts with so many zeros. It may be longer, so that sizes which are close share one."""
    room = min(block_size(words), device.core.abilities.limits.storage_bytes // 4)
    buffer = blank(device, (room,), dtype)
    clear(buffer, 0, words)
    return buffer


def buffer_of(device: Device, values: Values, what: str) -> Buffer:
    """As `device.buffer` gives, but the host keeps no knowledge of its values, so its plans stay valid."""
    if isinstance(values, Tensor):
        if values.dtype.kind == "f":
            return floats_of(device, values, what, values.shape)
        buffer = blank(device, values.shape, values.dtype)
        buffer.core.write(values, 0)
        return buffer
    if has_either_sign(values.dtype) and values.size and values.max() > INT_MAX:
        values = cast(values, np.dtype(np.uint32), what)
    buffer = blank(device, values.shape, values.dtype)
    _upload(buffer, words_of(values, what))
    return buffer


def floats_of(device: Device, values: Values, what: str, shape: tuple[int, ...] | None = None) -> Buffer:
    """A buffer with the words of an array of floats or structs, or of a tensor. It is flat, or of `shape`."""
    queue = device.core
    if isinstance(values, Tensor):
        buffer, sharing = blank(device, (values.size,) if shape is None else shape), queue.tensors
        assert sharing is not None
        queue.flush()  # the copy starts at once, and queued work may still use this buffer
        sharing.copy(values, sharing.in_buffer(buffer.core.range, OF_DTYPE[FLOAT32], values.shape))
        return buffer
    words = cast(values, stored(values.dtype) if values.dtype.names else FLOAT32, what)
    buffer = blank(device, (words.nbytes // 4,) if shape is None else shape)
    _upload(buffer, bytes_of(words))
    return buffer


def _upload(buffer: Buffer, data: NDArray[np.uint8]) -> None:
    if data.size:
        buffer.core.queue.write(WriteBuffer(buffer.core.range.buffer, 0, data))


def clear(buffer: Buffer, start: int = 0, count: int | None = None) -> None:
    """Sets words to zero."""
    count = words_in_buffer(buffer) - start if count is None else count
    if count:
        _append(buffer, FillBuffer(BufferRange(buffer.core.range.buffer, 4 * start, 4 * count), 0))


def copy(into: Buffer, source: Buffer) -> None:
    """Both have the same size."""
    source.core.check_argument(into.core.queue, "a buffer")
    if source.core.size:
        _append(into, CopyBuffer(source.core.range, into.core.range))


def copy_of(source: Buffer, shape: tuple[int, ...] | None = None) -> Buffer:
    assert shape is None or prod(shape) == prod(source.shape)
    into = blank(source.device, source.shape if shape is None else shape, source.dtype, source.core.words)
    copy(into, source)
    return into


def add(
    into: Buffer, source: Buffer, count: int | None = None, into_start: int = 0, source_start: int = 0
) -> None:
    count = words_in_buffer(source) - source_start if count is None else count
    own(into.device, _add).run(count, into=into, source=source, to=into_start, start=source_start)


def _append(written: Buffer, command: Command) -> None:
    queue = written.core.queue
    queue.abilities.require("copies", "a gradient")
    if queue.encoder.append(command):
        queue.flush()


@compute
def _add(
    at: GlobalId, into: Storage[float], source: Storage[float], to: Uniform[int], start: Uniform[int]
) -> None:
    into[to + at.x] += source[start + at.x]
