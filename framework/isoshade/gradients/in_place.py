"""Reads large values where they lie, on a device that shares tensors. That saves a copy, and its memory.

A *pointer* is a buffer with no memory of its own, which only a kernel can read. Commands take its address
when they are submitted, so those that are replayed follow it to another place.
"""

from typing import TYPE_CHECKING, NamedTuple
from weakref import finalize, ref

import numpy as np
from numpy.typing import DTypeLike

from isoshade.api.buffer import Buffer
from isoshade.api.core.images import DeviceImage
from isoshade.api.data.arrays import Values
from isoshade.api.device import Device
from isoshade.gradients.pool import Pointer, pool_of
from isoshade.runtime.queue import Queue
from isoshade.tensors.elements import OF_DTYPE
from isoshade.tensors.views import Tensor

if TYPE_CHECKING:
    from isoshade.tensors.exports import Contents

_ALIGNMENT = 16  # a kernel loads four floats at once
_FLOAT = OF_DTYPE[np.dtype(np.float32)]


def new_pointer(device: Device, words: int, dtype: DTypeLike = np.float32) -> Buffer:
    return pool_of(device).lend(device, (words,), np.dtype(dtype), np.dtype(dtype), is_pointer=True)


def is_pointer(buffer: Buffer) -> bool:
    return type(buffer.core.range.buffer) is Pointer


def can_point_to(values: Values) -> bool:
    """Whether they are float32 on the device, laid out as in a buffer."""
    if not isinstance(values, Tensor) or values.element is not _FLOAT:
        return False
    return values.address % _ALIGNMENT == 0 and values.is_packed and 0 not in values.shape


class ImagePointer(NamedTuple):
    """To all of the first level of an image, which it does not keep alive."""

    handle: Pointer
    image: ref[DeviceImage]

    def hold_for(self, holder: object, queue: Queue) -> None:
        """Until `holder` goes, it shows what the image holds once the submitted work is done."""
        image, sharing, watchers = self.image(), queue.tensors, queue.watchers
        assert image is not None and sharing is not None
        watcher = _Watcher(queue, self.handle, image.contents(sharing, 0))
        finalize(holder, watchers.pop, watcher, None).atexit = False
        watchers[watcher] = image.handle


class _Watcher:
    """Moves a pointer to a copy of its image, just before that changes."""

    def __init__(self, queue: Queue, pointer: Pointer, contents: "Contents") -> None:
        self._queue, self._pointer, self._contents = queue, pointer, contents
        pointer.address = contents.held.address

    def __call__(self) -> None:
        sharing, contents = self._queue.tensors, self._contents
        assert sharing is not None
        lease, address = sharing.pool.lend(contents.block_size, contents.description)
        sharing.copier.copy((address, contents.held.address, contents.size))
        # From now on it keeps the copy's memory, and no longer the image's.
        self._pointer.address, contents.owner = address, lease
        self._queue.watchers.pop(self, None)
