"""Derivatives for Python code, found by also running it, silently, for the pixel's three neighbours."""

import io
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from traceback import walk_stack
from typing import Any, NamedTuple, TypeAlias

from isoshade.operations import cpu_derivative

_MOST_ROUNDS = 8  # one more is needed for each derivative that depends on an earlier one

# The values whose derivatives one run took, by the place in the code and the number of the visit.
_Log: TypeAlias = dict[tuple[object, int], float]
_Run: TypeAlias = Callable[[list[Any]], Any]


class Quad(NamedTuple):
    """The inputs of a pixel, then of those beside it, above or below it, and across from it."""

    lanes: list[list[Any]]
    steps: tuple[int, int]  # where the neighbours lie along each axis: 1 or -1


def run_in_quad(quad: Quad, run: _Run, rehearsal: Callable[[], _Run]) -> Any:
    """Calls `run` once, for the pixel itself. `rehearsal` makes a copy of it that keeps no stores."""
    logs: list[_Log] = []

    def rehearsed() -> list[_Log]:
        if not logs:
            logs.extend(_rehearse(quad, rehearsal))
        return logs

    return _QuadPixel(quad, 0, rehearsed).call(run)


def _rehearse(quad: Quad, rehearsal: Callable[[], _Run]) -> list[_Log]:
    """Runs each of the four pixels with the others' values from the last round, until none changes."""
    logs: list[_Log] = [{} for _ in quad.lanes]
    with _silenced():
        for _ in range(_MOST_ROUNDS):
            lanes = [_QuadPixel(quad, number, logs.copy) for number in range(4)]
            for lane in lanes:
                with suppress(Exception):  # a neighbour may discard, or fail where the pixel does not
                    lane.call(rehearsal())
            before, logs = logs, [lane.log for lane in lanes]
            if repr(before) == repr(logs):  # a NaN differs from itself, but its text does not
                break
    return logs


@contextmanager
def _silenced() -> Iterator[None]:
    hook, trace = sys.breakpointhook, sys.gettrace()
    sys.breakpointhook = lambda *args, **kwargs: None
    sys.settrace(None)
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    finally:
        sys.breakpointhook = hook
        sys.settrace(trace)


class _QuadPixel:
    def __init__(self, quad: Quad, number: int, others: Callable[[], list[_Log]]) -> None:
        self.log: _Log = {}
        self._quad = quad
        self._number = number
        self._others = others
        self._visits: Counter[object] = Counter()

    def call(self, run: _Run) -> Any:
        token = cpu_derivative.set(self._derivative)
        try:
            return run(self._quad.lanes[self._number])
        finally:
            cpu_derivative.reset(token)

    def _derivative(self, axis: int, value: float) -> float:
        """If the neighbour never reached this call, the other two pixels' difference is used, or else 0."""
        place = []
        for frame, line in walk_stack(sys._getframe()):
            if frame.f_code is _QuadPixel.call.__code__:
                break
            place.append((frame.f_code, line))
        site = tuple(place)
        self._visits[site] += 1
        key = site, self._visits[site]
        self.log[key] = value
        values = [log.get(key) for log in self._others()]
        values[self._number] = value
        bit = 1 << axis
        for lane in (self._number, self._number ^ 3):
            near, far = values[lane & ~bit], values[lane | bit]
            if near is not None and far is not None:
                return (far - near) * self._quad.steps[axis]
        return 0.0
