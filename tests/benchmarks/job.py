"""What a workload declares, and how its results are judged."""

from functools import cached_property
from time import perf_counter
from typing import NamedTuple

import numpy as np


class WrongResult(Exception):
    pass


class Skip(Exception):
    """The work cannot be done here, through no fault of the code that is measured."""


class Expected(NamedTuple):
    """Every `stride`th pixel of a result. At most `share` of them may be further off than `slack`."""

    values: np.ndarray
    stride: int = 1
    slack: float = 0
    share: float = 0


def run_length(step, wait):
    """How many steps take about 50 ms, from 1 to 200, by a trial of three."""
    wait()
    start = perf_counter()
    for _ in range(3):
        step()
    wait()
    return max(1, min(int(0.15 / (perf_counter() - start)), 200))


class Timed(NamedTuple):
    """The result of a variant that holds the stopwatch itself, to leave out what surrounds the work."""

    arrays: list[np.ndarray]
    seconds: float


class Job:
    """A subclass has `inputs`, `expect(input)`, and `on_LIBRARY(peer)` for each library that can do it.

    `on_LIBRARY` returns variants by name, of which the fastest counts. A variant maps an input to a list
    of arrays; in a stream it maps an endless iterator of inputs to an iterator of such lists. Its name
    ends in `view` if it gives mapped memory, or in `into` if it fills the same arrays each time.
    One that ends in `kept` is tried only where those are ruled out.
    """

    stream = 0  # for a stream, the results that are timed together
    lead_in = 1  # untimed results before a turn: more than a stream can have drawn ahead
    kept = False  # whether every result is held to the row's end, which rules out reused memory
    consumed = True  # whether it is also timed with a consumer
    self_timed = False  # whether its variants return `Timed`
    alone = False  # whether contenders would disturb each other's checks
    backends = None  # the back ends that it applies to, if not all

    @cached_property
    def expected(self):
        return [self.expect(each) for each in self.inputs]

    def check(self, index, arrays):
        wanted = self.expected[index % len(self.inputs)]
        if len(arrays) != len(wanted):
            raise WrongResult(f"{len(arrays)} arrays, not {len(wanted)}")
        for array, expected in zip(arrays, wanted, strict=True):
            compare(array, expected)


def compare(array, expected):
    values, stride, slack, share = expected
    got = array[::stride, ::stride]
    if got.size != values.size or got.shape[:2] != values.shape[:2]:
        raise WrongResult(f"the shape {got.shape} is not {values.shape}")
    got = got.reshape(values.shape)
    right = abs(got.astype("f8") - values) <= slack if slack else got == values
    wrong = 1 - right.reshape(*values.shape[:2], -1).all(axis=2).mean()
    if wrong > share:
        raise WrongResult(f"{wrong:.2%} of the pixels are wrong")
