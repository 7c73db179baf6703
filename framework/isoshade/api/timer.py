"""Times the work that a block gives to a device."""

from collections.abc import Callable
from time import perf_counter
from typing import Self

from isoshade.errors import Error


class Timer:
    """A `with` block that waits for the device at both ends, so that it holds its own work and no other."""

    def __init__(self, wait: Callable[[], None]) -> None:
        self._wait = wait
        self._started = 0.0
        self._seconds: float | None = None

    def __enter__(self) -> Self:
        self._wait()
        self._seconds, self._started = None, perf_counter()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            self._wait()
            self._seconds = perf_counter() - self._started

    @property
    def seconds(self) -> float:
        """From the start of the block until the device had finished its work."""
        if self._seconds is None:
            raise Error("a timer has `seconds` only after its `with` block has run to the end")
        return self._seconds
