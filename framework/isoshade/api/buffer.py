"""Arrays that live on the device."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from isoshade.api.checks import allocating, one_of, whole
from isoshade.api.data.arrays import Array, DType, as_array, bytes_of, cast, stored, words_of
from isoshade.api.resource import Resource
from isoshade.backend import BufferRange, ReadBuffer, WriteBuffer
from isoshade.errors import Error
from isoshade.runtime.queue import Owner, Queue
from isoshade.runtime.readback import Readback

if TYPE_CHECKING:
    from isoshade.api.device import Device


class Buffer(Resource):
    """An array on the device. It keeps its `shape` and `dtype`, and holds each number in 32 bits."""

    @allocating
    def __init__(self, device: Device, array: object) -> None:
        super().__init__(device)
        values = as_array(array, "a buffer's array")
        if not values.ndim and not values.dtype.names:
            raise Error(f"a buffer is made from an array, not from the number {values}: try `np.zeros(size)`")
        values = np.atleast_1d(values)
        self.shape: tuple[int, ...] = values.shape
        self.dtype: DType = values.dtype
        self._held = stored(values.dtype)  # what its words are
        self._size = values.size * self._held.itemsize
        self._queue.abilities.within("buffer_bytes", self._size, "the buffer's size in bytes")
        data = words_of(values, "a buffer's array")
        self._queue.collect()
        self._owner = Owner(self._queue, self._queue.driver.create_buffer(max(self._size, 4)))
        self._shader_wrote = False
        self._index_bounds: tuple[int, int] | None = None  # known once it has been used as indices
        if self._size:
            self._queue.write(WriteBuffer(self._owner.handle, 0, data))

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<Buffer {self.shape} {self.dtype}>"

    def __getitem__(self, name: str) -> BufferField:
        """One field of a buffer of structs, to pass as an attribute."""
        if not self.dtype.names or not isinstance(name, str):
            raise Error(
                "only a buffer of structs can be indexed, by a field's name; `read()` gives the array"
            )
        return BufferField(self, one_of(name, "field", self.dtype.names))

    @allocating
    def write(self, array: object, start: int = 0) -> None:
        """Replaces the rows from `start` on, for the calls that follow."""
        self._check()
        values, rows = as_array(array, "the array to write"), self.shape[0]
        values = values if values.ndim else values[None]
        start = whole(start, "`start`", 0, rows)
        if values.shape[1:] != self.shape[1:] or start + len(values) > rows:
            raise Error(
                f"an array of shape {values.shape} does not fit a buffer of shape {self.shape} at row {start}"
            )
        if self.dtype.kind != "f":
            values = cast(values, self.dtype, "the array to write")
        everything = len(values) == rows
        held = stored(self.dtype) if everything else self._held
        values = cast(values, held, "the array to write")
        if not values.size:
            return
        self._held = held
        if (self._shader_wrote and held.kind != "f") or self._index_bounds:  # no plan looks at floats
            self._token = object()
            self._shader_wrote &= not everything
            self._index_bounds = _bounds(values) if everything and self._index_bounds else None
        offset = start * (self._size // rows)
        self._queue.write(WriteBuffer(self._owner.handle, offset, bytes_of(values)))
        if everything:
            self._queue.losses.mend(self._owner.handle)

    def read(self) -> Array:
        """The contents, as an array of the caller's own."""
        return self._read(True).result()

    def read_async(self) -> Readback:
        return self._read(False)

    def _read(self, wait: bool) -> Readback:
        self._check_contents()
        command, layout = partial(ReadBuffer, self._range()), (self._size, self.shape, self._held)
        restore = None if self._held == self.dtype else partial(_restored, self.dtype)
        return self._queue.read(command, layout, restore, wait)

    def _check_contents(self, queue: Queue | None = None, what: str = "") -> None:
        self._check(queue, what)
        if self._queue.losses.reasons:
            self._queue.losses.check(what or "this buffer", self._owner.handle)

    def _range(self) -> BufferRange:
        return BufferRange(self._owner.handle, 0, self._size)

    def _lend_to_shader(self, stores: DType) -> None:
        """Notes that a shader stores to it, after which the host cannot know its values."""
        if (
            stores != self._held
            and stores.kind in "iu"
            and self.dtype.kind in "iu"
            and self.dtype.itemsize > 4
        ):
            self._held, self._token = stores, object()  # 64 bits have room for ints and for uints
        if not self._shader_wrote:
            self._queue.losses.note_use(self._owner.handle, self._owner.handle)
            self._shader_wrote, self._index_bounds, self._token = True, None, object()

    def _bounds(self) -> tuple[int, int]:
        if self._index_bounds is None:
            self._index_bounds = _bounds(self.read())
        return self._index_bounds

    def _drop(self) -> None:
        self.__dict__.pop("_owner", None)


class BufferField(NamedTuple):
    buffer: Buffer
    name: str

    @property
    def _token(self) -> object:
        return self.buffer._token, self.name


def _bounds(values: Array) -> tuple[int, int]:
    return int(values.min()), int(values.max())


@allocating
def _restored(dtype: DType, held: Array) -> Array:
    return cast(held, dtype, "the buffer")
