"""Pipelines with the same shaders and state share their kernels, which take milliseconds to load."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from isoshade.backend import Handle, Program
from isoshade.compiler import apply_workarounds
from isoshade.raster.linking.modules import cached_program

MOST_UNUSED = 8  # kept after their pipelines have gone, for a scene that is set up again


class KernelCache:
    def __init__(self, driver: Any) -> None:
        self._driver = driver
        self._kernels: dict[str, Handle] = {}
        self._users: Counter[str] = Counter()
        self._unused: dict[str, None] = {}  # an ordered set, with the oldest first

    def take(self, key: str, link: Callable[[], Program]) -> Handle:
        """`key` must tell the program from every other. Call `give_back` with it when done."""
        if key not in self._kernels:
            needed = sorted(self._driver.info.needed_workarounds)
            program = cached_program(f"{key} {needed}", lambda: apply_workarounds(link(), needed))
            self._kernels[key] = self._driver.create_kernel(program)
        self._unused.pop(key, None)
        self._users[key] += 1
        return self._kernels[key]

    def give_back(self, key: str) -> None:
        """Comes only after all the work that the user gave the kernel has finished."""
        self._users[key] -= 1
        if not self._users[key]:
            del self._users[key]
            self._unused[key] = None
        if len(self._unused) > MOST_UNUSED:
            oldest = next(iter(self._unused))
            del self._unused[oldest]
            self._driver.release(self._kernels.pop(oldest))
