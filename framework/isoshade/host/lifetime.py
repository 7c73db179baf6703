"""Closes the devices that a program did not, and fences them off in a forked child."""

import atexit
import os
import threading
import weakref
from contextlib import suppress

from isoshade.errors import Error
from isoshade.host.queue import Queue

# Each open queue, with its device and the thread that opened it.
_open: dict[Queue, tuple[weakref.ref[object], threading.Thread]] = {}
_inherited: list[Queue] = []  # kept for good: the parent's driver objects must not be destroyed here


def track(queue: Queue, device: object) -> None:
    _open[queue] = weakref.ref(device), threading.current_thread()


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


def _disown() -> None:
    for queue in _open:
        queue.thread, queue.refusal = None, "this device was opened before a fork; open one in each process"
    _inherited.extend(_open)
    _open.clear()


atexit.register(close_abandoned, everything=True)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
