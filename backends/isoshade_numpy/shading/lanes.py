"""Invocations that run in step, and how they part at a branch and meet again.

An assignment replaces a variable's leaves in every lane, active or not, so it costs nothing and
a loop's counter stays a scalar. Lanes that take another way leave their values with a `Join` first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from isoshade.ir import Variable
from isoshade_numpy.arrays import Array
from isoshade_numpy.memory import Image
from isoshade_numpy.sampling.texture import Texture
from isoshade_numpy.shading.addresses import AddressSpace
from isoshade_numpy.shading.values import Value, zero


@dataclass(slots=True)
class Wave:
    """Invocations that run in step, one in each lane, and what they share."""

    count: int
    memory: dict[Variable, list[Array]]  # arrays and shared variables, which are updated in place
    textures: dict[Variable, Texture]
    images: dict[Variable, Image]
    addressed: AddressSpace
    workgroup: int  # its number of lanes
    helpers: Array | None  # given if lanes come in quads: those that are there only for derivatives
    discarded: Array
    steps: int = 0


class Lanes(dict[Variable, Value]):
    """The variables of some of a wave's lanes. What it has not assigned, it takes from its parent."""

    __slots__ = ("_ids", "active", "busy", "count", "index", "parent", "wave")

    def __init__(self, wave: Wave, count: int, parent: Lanes | None = None, index: Array = None) -> None:
        self.wave = wave
        self.count = count
        self.parent = parent
        self.index = index  # where its lanes are in the parent: None for all, and a scalar for one
        self.active: Array = None  # a mask, or None for all
        self.busy = count  # how many are active
        self._ids: Array = None

    def __missing__(self, variable: Variable) -> Value:
        value: Value = zero(variable.type) if self.parent is None else self.parent[variable]
        if (index := self.index) is not None:
            value = [leaf[index] if leaf.ndim else leaf for leaf in value]
        self[variable] = value
        return value

    @property
    def ids(self) -> Array:
        """Where its lanes are in the wave."""
        if self._ids is None:
            self._ids = np.arange(self.count) if self.parent is None else self.parent.ids
            if self.index is not None:
                self._ids = self._ids[self.index]
        return self._ids

    def among(self, condition: Array) -> tuple[Array, int]:
        """The mask and the number of the active lanes in which `condition` holds."""
        if not condition.ndim:
            return self.active, self.busy if condition else 0
        mask = condition if self.active is None else condition & self.active
        return mask, int(np.count_nonzero(mask))

    def split(self, mask: Array, busy: int) -> Lanes:
        """Hands some of the active lanes to a child, which must finish before the rest go on."""
        child = Lanes(self.wave, self.count, self)
        child.active, child.busy = mask, busy
        self.active = ~mask if self.active is None else self.active ^ mask
        self.busy -= busy
        return child

    def compacted(self, keep_quads: bool = True) -> Lanes:
        """Sheds the idle lanes once they are the majority."""
        if self.busy * 2 > self.count:
            return self
        in_quads = keep_quads and self.wave.helpers is not None
        index = np.flatnonzero((self.active.view(np.uint32) != 0).repeat(4) if in_quads else self.active)
        if len(index) * 2 > self.count:
            return self
        child = Lanes(self.wave, len(index), self, index if len(index) > 1 else index[0])
        if self.busy < len(index):
            child.active, child.busy = self.active[index], self.busy
        return child

    def real(self) -> Array:
        """Whether each lane may store to buffers and images."""
        wave = self.wave
        return np.True_ if wave.helpers is None else ~(wave.helpers | wave.discarded)[self.ids]


Evaluate: TypeAlias = Callable[[Lanes], Value]

# Gives the lanes that go on to the next statement, or None if all have jumped.
Execute: TypeAlias = Callable[[Lanes], Lanes | None]


class Join:
    """A place where lanes meet: the end of a branch, a round, a loop or a function."""

    __slots__ = ("_active", "_arrivals", "_base", "_busy", "_held", "_missing", "_owned", "_variables")

    def __init__(self, variables: Iterable[Variable]) -> None:
        """`variables` are those that may be assigned on the way here, and read afterwards."""
        self._variables = tuple(variables)

    def open(self, lanes: Lanes) -> None:
        self._base, self._active = lanes, lanes.active
        self._busy = self._missing = lanes.busy
        self._arrivals: list[Array] = []
        self._held: list[list[Array]] = []
        self._owned: set[int] = set()  # the ids of the held leaves that were made here, and may change

    def arrive(self, lanes: Lanes) -> None:
        self._missing -= lanes.busy
        values = [lanes[variable] for variable in self._variables]
        indices, frame = [], lanes
        while frame is not self._base:
            if frame.index is not None:
                indices.append(frame.index)
            assert frame.parent is not None
            frame = frame.parent
        if not self._arrivals and not indices:
            self._held = [list(value) for value in values]
            self._arrivals.append(lanes.active)
            return
        here = there = slice(None) if lanes.active is None else np.flatnonzero(lanes.active)
        for index in indices:
            there = index[there] if index.ndim else index
        if not self._arrivals:
            self._held = [[leaf.flat[0] if leaf.ndim else leaf for leaf in value] for value in values]
        self._arrivals.append(there)
        for held, value in zip(self._held, values, strict=True):
            for number, leaf in enumerate(value):
                if leaf is not held[number]:
                    if id(held[number]) not in self._owned:
                        held[number] = np.full(self._base.count, held[number])
                        self._owned.add(id(held[number]))
                    held[number][there] = leaf[here] if leaf.ndim else leaf

    def close(self) -> Lanes | None:
        """The lanes that it was opened with, less those that never came."""
        lanes, arrivals, held = self._base, self._arrivals, self._held
        del self._base, self._arrivals, self._held
        if not arrivals:
            return None
        lanes.update(zip(self._variables, held, strict=True))
        lanes.active, lanes.busy = self._active, self._busy - self._missing
        if self._missing:
            lanes.active = np.zeros(lanes.count, bool)
            for arrival in arrivals:
                lanes.active[arrival] = True
        return lanes
