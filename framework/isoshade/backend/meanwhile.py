"""Spends the wait for a driver on the imports that a first frame needs."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from importlib import import_module

from isoshade.loading import load

# Plain Python comes first: while a driver's libraries are loading, numpy's would have to wait.
_FIRST_FRAME = ("frontend.python.entry", "api.code", "api.device")
_THREAD = "isoshade-imports"


@contextmanager
def importing(module: str) -> Iterator[None]:
    """For as long as the block runs, another thread imports the rest of isoshade, and then `module`.

    It pays if the block waits without the GIL. The block must import nothing. The thread ends with it,
    so `module` may yet have to be imported. Ctrl-C is held back until then.
    """
    # That thread gets here if a program hides a module that it imports, and must not wait for itself.
    alone = module in sys.modules or threading.current_thread().name == _THREAD
    with _ctrl_c_held(), nullcontext() if alone else _importer(module):
        yield


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """It cannot stop a driver's call, and would arrive just in time to lose what that call made."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    presses: list[int] = []

    def press(number: int, _: object) -> None:
        presses.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second one gets through

    signal.signal(signal.SIGINT, press)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if presses:
            raise KeyboardInterrupt


@contextmanager
def _importer(module: str) -> Iterator[None]:
    steps = [*(partial(load, part) for part in _FIRST_FRAME), partial(import_module, module)]
    over = threading.Event()
    failures: list[BaseException] = []
    thread = threading.Thread(target=_run, args=(steps, over, failures), name=_THREAD)
    _make_room_in_environment()
    try:
        with suppress(RuntimeError):  # the process may have no more threads
            thread.start()
        yield
    finally:
        over.set()
        if thread.is_alive():
            thread.join()
    if failures:
        raise failures[0]


def _run(steps: list[Callable[[], object]], over: threading.Event, failures: list[BaseException]) -> None:
    try:
        for step in steps:
            if not over.is_set():
                step()
    except BaseException as failure:
        failures.append(failure)


def _make_room_in_environment() -> None:
    """numpy adds a variable as it loads. For that, glibc would move the list while a driver reads it."""
    os.putenv("ISOSHADE_SPARE", "1")
    os.unsetenv("ISOSHADE_SPARE")
