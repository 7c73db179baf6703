"""A scene's time, and its frame rate."""

from time import perf_counter, sleep

_RATE_SECONDS = 0.5
_FRAME_SECONDS = 1 / 60


class Clock:
    """The wall clock, from 0 at its first reading, less the time spent paused."""

    def __init__(self) -> None:
        self.paused = False
        self._time = 0.0
        self._read_at: float | None = None

    def read(self) -> float:
        now = perf_counter()
        if self._read_at is not None and not self.paused:
            self._time += now - self._read_at
        self._read_at = now
        return self._time

    def toggle(self) -> None:
        self.read()
        self.paused = not self.paused


class Pacer:
    """Holds a loop to a usual display's rate. A slow loop never sleeps, and does not catch up later."""

    def __init__(self) -> None:
        self._due = perf_counter()

    def wait(self) -> None:
        now = perf_counter()
        self._due = max(self._due + _FRAME_SECONDS, now)
        if self._due > now:
            sleep(self._due - now)


class FrameRate:
    def __init__(self) -> None:
        self.per_second: float | None = None
        self.restart()

    def restart(self) -> None:
        """Starts a new measurement, so that a pause does not lower the rate."""
        self._frames, self._since = 0, perf_counter()

    def count(self) -> None:
        self._frames += 1
        if (seconds := perf_counter() - self._since) >= _RATE_SECONDS:
            self.per_second = self._frames / seconds
            self.restart()
