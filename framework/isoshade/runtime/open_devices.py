"""Closes the devices that a program did not, and fences them off in a forked child."""

from __future__ import annotations

import atexit
import os
import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from isoshade.errors import BackendUnavailable, Error

if TYPE_CHECKING:
    from isoshade.backend import Adapter
    from isoshade.runtime.queue import Queue

# Each open queue, with its device and the thread that opened it.
_open: dict[Queue, tuple[weakref.ref[object], threading.Thread]] = {}
_inherited: list[Queue] = []  # kept for good: the parent's driver objects must not be destroyed here
_hardware: dict[int, str] = {}  # the name of a GPU whose driver was started, by process


def track(queue: Queue, device: object) -> None:
    _open[queue] = weakref.ref(device), threading.current_thread()


def note_adapters(adapters: Iterable[Adapter]) -> None:
    """Records that the drivers of `adapters` have been started, for good, in this process."""
    for adapter in adapters:
        if adapter.hardware:
            _hardware.setdefault(os.getpid(), adapter.name)


def check_not_forked() -> None:
    """A child shares its parent's connection to a GPU, so any call to the driver can end the work of both."""
    for process, name in _hardware.items():
        if process != os.getpid():
            raise BackendUnavailable(
                f"this process was forked from one that had used {name}, whose driver cannot be shared: "
                'start it with multiprocessing\'s "spawn" or "forkserver" method, as in '
                'ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))'
            )


def close(queue: Queue) -> None:
    if _open.pop(queue, None):
        queue.close()


def close_abandoned(everything: bool = False) -> None:
    """Closes dropped devices. A finalizer cannot: it may run in the middle of another driver's call."""
    for queue, (device, thread) in list(_open.items()):
        if (everything or device() is None) and (
            thread is threading.current_thread() or not thread.is_alive()
        ):
            with suppress(Error):  # nobody is left to read what it drew
                close(queue)


def _fence_off_in_child() -> None:
    for queue in _open:
        queue.guard.shut("this device was opened before a fork; open one in each process")
    _inherited.extend(_open)
    _open.clear()
    if _hardware:
        _skip_drivers_exit()


def _skip_drivers_exit() -> None:
    """A driver's exit handler would destroy the parent's objects. Handlers run newest first, and after
    Python has finished: so these flush C's streams, and then leave with the status that was asked for.
    """
    import ctypes

    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):  # glibc, which NVIDIA's driver needs
        libc.on_exit(libc["_exit"], None)
        libc["__cxa_atexit"](libc.fflush, None, None)


atexit.register(close_abandoned, everything=True)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_fence_off_in_child)
