"""Buffers from the pool that are made, filled and summed on the device."""

from math import prod

import numpy as np
from numpy.typing import DTypeLike, NDArray

from isoshade.api.buffer import Buffer
from isoshade.api.calls.dispatches import own_kernel
from isoshade.api.core.buffers import BufferCore, has_either_sign
from isoshade.api.data.arrays import DType, Values, bytes_of, cast, stored, words_of
from isoshade.api.device import Device
from isoshade.api.kernel import Kernel
from isoshade.backend import BufferRange, Command, CopyBuffer, FillBuffer, WriteBuffer
from isoshade.frontend.python import compute
from isoshade.gradients.in_place import is_pointer
from isoshade.gradients.pool import Pointer, pool_of
from isoshade.lang import GlobalId, Storage, Uniform
from isoshade.operations import INT_MAX
from isoshade.tensors.elements import OF_DTYPE
from isoshade.tensors.pool import block_size
from isoshade.tensors.views import Tensor

FLOAT32 = np.dtype(np.float32)


def own(device: Device, shader: object) -> Kernel:
    """One of the framework's own kernels, which is compiled once for each device."""
    return Kernel(device, own_kernel(device.core, shader))


def words_in_buffer(buffer: Buffer) -> int:
    return buffer.core.size // 4


def blank(
    device: Device, shape: tuple[int, ...], dtype: DTypeLike = FLOAT32, words: DType | None = None
) -> Buffer:
    """A buffer that must be written before it is read."""
    queue, dtype = device.core, np.dtype(dtype)
    queue.guard.check()
    buffer = pool_of(device).lend(device, shape, dtype, stored(dtype) if words is None else words)
    if queue.losses.reasons:
        queue.losses.note_replaced(buffer.core.range.buffer)
    return buffer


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
    _upload(buffer.core, words_of(values, what))
    return buffer


def floats_of(device: Device, values: Values, what: str, shape: tuple[int, ...] | None = None) -> Buffer:
    """A buffer with the words of an array of floats or structs, or of a tensor. It is flat, or of `shape`."""
    words = values.size * (stored(values.dtype).itemsize // 4 if values.dtype.names else 1)
    buffer = blank(device, (words,) if shape is None else shape)
    if isinstance(values, Tensor):
        device.core.flush()  # the copy starts at once, and queued work may still use this buffer
    Inlet(buffer, values.shape).fill(values, what)
    return buffer


class Inlet:
    """Fills a buffer with floats or structs of one shape. The buffer can still go back to the pool."""

    def __init__(self, buffer: Buffer, shape: tuple[int, ...]) -> None:
        self._core, self._shape = buffer.core, shape
        self._place: Tensor | None = None

    def fill(self, values: Values, what: str) -> None:
        """A tensor is copied at once, so the open batch must not use the buffer. A pointer only moves."""
        core = self._core
        if not isinstance(values, Tensor):
            words = cast(values, stored(values.dtype) if values.dtype.names else FLOAT32, what)
            _upload(core, bytes_of(words))
            return
        if type(core.range.buffer) is Pointer:
            core.range.buffer.address = values.address
            return
        sharing = core.queue.tensors
        assert sharing is not None
        self._place = self._place or sharing.in_buffer(core.range, OF_DTYPE[FLOAT32], self._shape)
        sharing.copy(values, self._place)


def _upload(buffer: BufferCore, data: NDArray[np.uint8]) -> None:
    if data.size:
        buffer.queue.write(WriteBuffer(buffer.range.buffer, 0, data))


def clear(buffer: Buffer, start: int = 0, count: int | None = None) -> None:
    """Sets words to zero."""
    count = words_in_buffer(buffer) - start if count is None else count
    if count:
        _append(buffer, FillBuffer(BufferRange(buffer.core.range.buffer, 4 * start, 4 * count), 0))


def copy(into: Buffer, source: Buffer) -> None:
    """Both have the same size."""
    source.core.check_argument(into.core.queue, "a buffer")
    if is_pointer(source):
        own(into.device, _copy).run(words_in_buffer(source), into=into, source=source)
    elif source.core.size:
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
def _copy(at: GlobalId, into: Storage[float], source: Storage[float]) -> None:
    into[at.x] = source[at.x]


@compute
def _add(
    at: GlobalId, into: Storage[float], source: Storage[float], to: Uniform[int], start: Uniform[int]
) -> None:
    into[to + at.x] += source[start + at.x]
