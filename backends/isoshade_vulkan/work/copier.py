"""Copies between host memory, on a few threads when they are large: one cannot fill the memory bus."""

import ctypes
import os
from typing import TYPE_CHECKING

from isoshade_vulkan.device.api import address, ffi, round_up

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

_THREADS = min(os.cpu_count() or 1, 8)
_SMALLEST_PART = 1 << 20  # less is copied before another thread could wake


class Copier:
    def __init__(self) -> None:
        self._pool: ThreadPoolExecutor | None = None

    def copy(self, destination: memoryview, source: memoryview) -> None:
        size = len(source)
        parts = min(size // _SMALLEST_PART, _THREADS)
        if parts < 2:
            destination[:size] = source
            return
        from concurrent.futures import ThreadPoolExecutor, wait

        self._pool = self._pool or ThreadPoolExecutor(_THREADS - 1, "isoshade-copy")
        step, pending = round_up(-(-size // parts), 4096), []
        try:
            for start in range(step, size, step):
                part = destination[start:], source[start : start + step]
                try:
                    pending.append(self._pool.submit(_move, *part))
                except RuntimeError:  # the interpreter is exiting, or has no more threads
                    _move(*part)
            _move(destination, source[:step])
        finally:
            wait(pending)  # the memory may be unmapped once this returns

    def destroy(self) -> None:
        if self._pool is not None:
            self._pool.shutdown()


def _move(destination: memoryview, source: memoryview) -> None:
    """Copies without the GIL."""
    ctypes.memmove(address(ffi.from_buffer(destination)), address(ffi.from_buffer(source)), len(source))
