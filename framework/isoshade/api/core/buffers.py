"""A buffer's memory, and what the host knows of the values in it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache, partial
from math import prod
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from isoshade.api.checks import allocating
from isoshade.api.core.base import Core
from isoshade.api.data.arrays import Array, DType, Values, bytes_of, cast, stored, words_of
from isoshade.backend import BufferRange, CopyBuffer, Handle, ReadBuffer, WriteBuffer
from isoshade.runtime.queue import Queue
from isoshade.runtime.readback import Readback
from isoshade.tensors.capsules import not_for_tensors
from isoshade.tensors.elements import BOOL32, OF_DTYPE
from isoshade.tensors.views import Tensor

if TYPE_CHECKING:
    from isoshade.tensors.exports import Contents
    from isoshade.tensors.sharing import TensorSharing

# The names that lead to a number in nested structs. It is empty for a buffer of plain numbers.
FieldPath: TypeAlias = tuple[str, ...]


class Unwritten(NamedTuple):
    """Stands for the values of a buffer that the device will fill."""

    shape: tuple[int, ...]
    dtype: DType
    handle: Handle | None = None  # if given, no memory is allocated


class BufferCore(Core):
    noun = "buffer"

    def __init__(self, queue: Queue, values: Values | Unwritten) -> None:
        super().__init__(queue)
        self.shape: tuple[int, ...] = values.shape
        self.dtype: DType = values.dtype
        self.words = stored(values.dtype)  # the 32-bit dtype that is on the device
        self.size = prod(values.shape) * self.words.itemsize
        self.shader_wrote = False  # if so, the host no longer knows its values
        self._bounds: dict[FieldPath, tuple[int, int]] | None = None
        queue.abilities.within("buffer_bytes", self.size, "the buffer's size in bytes")
        data = values if isinstance(values, Tensor | Unwritten) else words_of(values, "a buffer's array")
        queue.collect_garbage()
        given = values.handle if isinstance(values, Unwritten) else None
        self._owner = queue.lifetimes.own(given or queue.driver.create_buffer(max(self.size, 4)))
        self.range = BufferRange(self._owner.handle, 0, self.size)
        queue.losses.track(self._owner.handle)
        if isinstance(data, Tensor):
            self._copy_tensor(data, 0)
        elif isinstance(data, Unwritten):
            self.shader_wrote = True
        elif self.size:
            queue.write(WriteBuffer(self._owner.handle, 0, data))

    def check_argument(self, queue: Queue, what: str) -> None:
        if queue is not self.queue or self.released or queue.losses.reasons:
            super().check_argument(queue, what)
            queue.losses.check(what, self._owner.handle)

    def write(self, values: Values, start: int) -> None:
        """Replaces rows, given in a shape that fits."""
        everything = values.shape[0] == self.shape[0]
        words = stored(self.dtype) if everything else self.words
        if isinstance(values, Tensor):
            self._write_tensor(values, start, words, everything)
            return
        if self.dtype.kind != "f":
            values = cast(values, self.dtype, "the array to write")
        elif self.dtype.itemsize < 4:  # the device holds more digits, but `read` must be able to give them
            cast(values, self.dtype, "the array to write")
        values = cast(values, words, "the array to write")
        if not values.size:
            return
        self.words = words
        if (self.shader_wrote and words.kind != "f") or self._bounds:  # no plan depends on floats
            self.token = object()
            self.shader_wrote &= not everything
            self._bounds = _bounds_of(values) if everything and self._bounds else None
        offset = start * (self.size // self.shape[0])
        self.queue.write(WriteBuffer(self._owner.handle, offset, bytes_of(values)))
        if everything:
            self.queue.losses.note_replaced(self._owner.handle)

    def can_copy(self, source: BufferCore, start: int) -> bool:
        """Whether the rows of `source` fit from `start` on, and the device can copy them as they are."""
        return (
            "copies" in self.queue.abilities.info.capabilities
            and source.queue is self.queue
            and source is not self
            and (source.dtype, source.words, source.shape[1:]) == (self.dtype, self.words, self.shape[1:])
            and source.size > 0
            and start + source.shape[0] <= self.shape[0]
        )

    def copy_from(self, source: BufferCore, start: int) -> None:
        source.check_argument(self.queue, "the buffer to write")
        if self.words.kind != "f":  # the host never sees these values, so they count as a shader's
            self.note_store(self.words)
        rows = BufferRange(self._owner.handle, start * (self.size // self.shape[0]), source.size)
        if self.queue.encoder.append(CopyBuffer(source.range, rows)):
            self.queue.flush()
        if source.size == self.size:
            self.queue.losses.note_replaced(self._owner.handle)

    def _write_tensor(self, tensor: Tensor, start: int, words: DType, everything: bool) -> None:
        if self.dtype.names:
            # Refuses it, as it has no fields.
            cast(np.empty(0, tensor.dtype), self.dtype, "the array to write")
        self.queue.flush()
        if words != self.words:
            self.words, self.token = words, object()
        self._copy_tensor(tensor, start)
        if everything:
            self.queue.losses.note_replaced(self._owner.handle)

    def _copy_tensor(self, tensor: Tensor, start: int) -> None:
        """The host never sees these values, so they are trusted no more than a shader's."""
        sharing, kind = self.queue.tensors, self.dtype.kind
        assert sharing is not None
        if kind != "f":
            self.note_store(self.words)
        rows = sharing.in_buffer(self.range, BOOL32 if kind == "b" else OF_DTYPE[self.words], self.shape)
        is_narrow = kind in "iu" and self.dtype.itemsize < 4
        limits = (np.iinfo(self.dtype).min, np.iinfo(self.dtype).max) if is_narrow else None
        sharing.copy(tensor, rows.box((start,), tensor.shape), limits)

    def read(self, wait: bool) -> Readback:
        self.check()
        if self.queue.losses.reasons:
            self.queue.losses.check("this buffer", self._owner.handle)
        convert = None if self.words == self.dtype else partial(_in_dtype, self.dtype)
        layout = self.size, self.shape, self.words
        return self.queue.read(partial(ReadBuffer, self.range), layout, convert, wait)

    def contents(self, sharing: TensorSharing) -> Contents:
        self.check()
        self.queue.losses.check("this buffer", self._owner.handle)
        if (element := OF_DTYPE.get(self.dtype.newbyteorder("="))) is None:
            raise not_for_tensors(self.dtype)
        held = sharing.in_buffer(self.range, OF_DTYPE[self.words], self.shape)
        return sharing.contents(held, element, self._owner)

    def bounds(self, path: FieldPath = ()) -> tuple[int, int]:
        """The least and the greatest of its integers, or of one field's. The first call waits for a read."""
        if self._bounds is None:
            self._bounds = _bounds_of(self.read(True).result())
        return self._bounds[path]

    def signed_dtype(self) -> DType:
        """Its dtype, but each 64-bit integer has the sign that a shader last stored it with."""
        return self.dtype if self.words == stored(self.dtype) else _with_signs(self.dtype, self.words)

    def note_store(self, words: DType) -> None:
        """A shader is about to store numbers of that dtype to it."""
        if words != self.words and (held := stored(_with_signs(self.signed_dtype(), words))) != self.words:
            self.words, self.token = held, object()
        if not self.shader_wrote:
            self.shader_wrote, self._bounds, self.token = True, None, object()

    def _drop(self) -> None:
        del self._owner, self.range


@dataclass(frozen=True, slots=True, repr=False)
class BufferField:
    """One field of a buffer of structs, to pass as an attribute."""

    buffer: BufferCore
    name: str

    def __repr__(self) -> str:
        return f"<field {self.name!r} of a Buffer>"


def has_either_sign(dtype: DType) -> bool:
    """A buffer of 64-bit integers has room for whatever a shader stores, as ints or as uints."""
    return dtype.kind in "iu" and dtype.itemsize > 4


@lru_cache(maxsize=1024)
def _with_signs(dtype: DType, signs: DType) -> DType:
    """`dtype`, with each of its 64-bit integers signed or unsigned as the same field of `signs` is."""
    if dtype.names:
        bases = {name: _with_signs(dtype[name].base, signs[name].base) for name in dtype.names}
        return np.dtype([(name, base, dtype[name].shape) for name, base in bases.items()])
    return np.dtype(f"{signs.kind}8") if has_either_sign(dtype) and signs.kind in "iu" else dtype


def _bounds_of(values: Array, path: FieldPath = ()) -> dict[FieldPath, tuple[int, int]]:
    if values.dtype.kind in "iub" and values.size:
        return {path: (int(values.min()), int(values.max()))}
    bounds = {}
    for name in values.dtype.names or ():
        bounds.update(_bounds_of(values[name], (*path, name)))
    return bounds


@allocating
def _in_dtype(dtype: DType, words: Array) -> Array:
    return cast(words, dtype, "the buffer")
