"""What buffers, textures, targets, pipelines and kernels share."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

from isoshade.errors import Error
from isoshade.runtime.queue import Queue

if TYPE_CHECKING:
    from isoshade.api.device import Device


class Resource:
    """Freed when the last reference goes, or by `release`; queued work that uses it still runs."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._queue: Queue = device._queue
        self._token: object = object()  # stands for it in the keys of plans, without keeping it alive
        self._released = False

    def release(self) -> None:
        """Frees it now. Using it afterwards is an error."""
        if self._queue.thread is not None:
            self._queue.check()
        self._released, self._token = True, object()
        self._drop()

    def _drop(self) -> None:
        """Lets go of the owners of its handles."""

    def _check(self, queue: Queue | None = None, what: str = "") -> None:
        """Refuses use from another thread, after release, or with the objects of another device."""
        if queue is None:
            self._queue.check()
        elif queue is not self._queue:
            raise Error(f"{what} belongs to another device")
        if self._released:
            raise Error(f"{what or 'this ' + type(self).__name__.lower()} has been released")

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise Error(f"{self!r} is on the device, and is not an array; `read()` gives a copy")

    def __reduce__(self) -> NoReturn:
        raise Error(f"a {type(self).__name__.lower()} lives on its device, so cannot be copied or pickled")
