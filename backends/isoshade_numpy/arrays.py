"""Two ways to avoid a Python loop: enumerating runs, and applying updates that share an address."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

# An ndarray; or, where one value stands for all, a numpy scalar.
Array: TypeAlias = Any

Combine: TypeAlias = Callable[[Array, Array], Array]


def pick(values: Array, index: Array) -> Array:
    return values[index] if values.ndim else values


def enumerate_runs(counts: Array, limit: int) -> Iterator[tuple[Array, Array]]:
    """Every (owner, number) with `number` in `range(counts[owner])`, in order, `limit` at a time."""
    ends = np.cumsum(counts)
    starts = ends - counts
    total = int(ends[-1]) if len(ends) else 0
    for low in range(0, total, limit):
        high = min(low + limit, total)
        first, last = ends.searchsorted((low, high - 1), "right")
        shares = np.minimum(ends[first : last + 1], high) - np.maximum(starts[first : last + 1], low)
        yield (
            np.arange(first, last + 1).repeat(shares),
            np.arange(low, high) - starts[first : last + 1].repeat(shares),
        )


def stable_order(keys: Array) -> Array:
    """A stable argsort of keys below 2**44. Sorting values is several times faster than sorting indices."""
    bits = len(keys).bit_length()
    tagged = (keys.astype(np.int64) << bits) | np.arange(len(keys))
    tagged.sort()
    return tagged & ((1 << bits) - 1)


def later(earlier: Array, new: Array) -> Array:
    """The `Combine` of a plain store."""
    return new


class Turns:
    """Updates that may share addresses. They are sorted by address, and then by when they happen."""

    def __init__(self, addresses: Array) -> None:
        self.addresses = addresses
        changes = np.ones(len(addresses) + 1, bool)
        np.not_equal(addresses[1:], addresses[:-1], out=changes[1:-1])
        self.first, self.last = changes[:-1], changes[1:]

    def ranks(self) -> Array:
        """How many come before each at its address."""
        positions = np.arange(len(self.first))
        return positions - np.maximum.accumulate(positions * self.first)

    def rounds(self) -> list[Array]:
        """The positions of the first at each address, then of the second, and so on."""
        ranks = self.ranks()
        return np.split(stable_order(ranks), np.bincount(ranks).cumsum()[:-1])

    def seen(self, initial: Array, values: Array, combine: Combine) -> Array:
        """What each finds at its address, if each leaves `combine(found, value)`, which is associative."""
        found = np.where(self.first, initial, np.roll(values, 1))
        ranks, reach = self.ranks(), 1
        waiting = np.flatnonzero(ranks)
        while len(waiting):  # each pass doubles the number of earlier turns taken into account
            found[waiting] = combine(found[waiting - reach], found[waiting])
            reach *= 2
            waiting = waiting[ranks[waiting] >= reach]
        return found
