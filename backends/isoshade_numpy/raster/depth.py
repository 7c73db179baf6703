"""The depth test, for many layers of samples at once."""

import operator
from typing import NamedTuple

import numpy as np

from isoshade.backend import Compare
from isoshade_numpy.arrays import Array, Combine, Turns, later, pick, stable_order

# Each test; and, if it writes, the stored depth after testing a sample, whether that passes or not.
_TESTS: dict[Compare, tuple[Combine, Combine | None]] = {
    "never": (lambda new, old: np.zeros(len(old), bool), None),
    "less": (operator.lt, np.minimum),
    "less_equal": (operator.le, np.minimum),
    "equal": (operator.eq, None),
    "greater": (operator.gt, np.maximum),
    "greater_equal": (operator.ge, np.maximum),
    "not_equal": (operator.ne, later),
    "always": (lambda new, old: np.ones(len(old), bool), later),
}


def passes(test: Compare, new: Array, old: Array) -> Array:
    return _TESTS[test][0](new, old)


class Samples(NamedTuple):
    fragment: Array  # which each belongs to; None if they are the fragments, one for one
    address: Array
    depth: Array

    def take(self, index: Array) -> "Samples":
        fragment = index if self.fragment is None else self.fragment[index]
        return Samples(fragment, self.address[index], pick(self.depth, index))

    def where(self, wanted: Array) -> "Samples":
        return self if wanted.all() else self.take(np.flatnonzero(wanted))

    def by_address(self) -> "Samples":
        return self.take(stable_order(self.address))


class DepthTest:
    def __init__(self, compare: Compare, write: bool) -> None:
        self._passes, update = _TESTS[compare]
        self._update = update if write else None

    def may_pass(self, samples: Samples, stored: Array) -> Samples:
        """Leaves out the samples that fail against the stored depth, whatever other samples write first."""
        if self._update is later:
            return samples
        return samples.where(self._passes(samples.depth, stored[samples.address]))

    def run(self, samples: Samples, stored: Array, overlapping: bool) -> Samples:
        """Of the samples that `may_pass`, those that do. If they may overlap, they come sorted by address."""
        if self._update is None:
            return samples
        found = stored[samples.address]
        if overlapping:
            found = Turns(samples.address).seen(
                found, np.broadcast_to(samples.depth, found.shape), self._update
            )
        samples = samples.where(self._passes(samples.depth, found))
        last = samples.where(Turns(samples.address).last) if overlapping else samples
        stored[last.address] = last.depth
        return samples
