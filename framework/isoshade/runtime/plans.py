"""A plan is a draw or a kernel run that has been checked, and lacks only the values of its uniforms.

Plans hold handles but none of their owners, so caching a plan keeps no object alive.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

from isoshade.backend import Bindings, BufferRange, Draw, Handle

MAX_PLANS = 1 << 14

PlanKey: TypeAlias = tuple[object, ...]
_Plan = TypeVar("_Plan")


class MergedPipeline(NamedTuple):
    """A pipeline that takes its uniforms as instance attributes, which start at `offsets` in a record."""

    handle: Handle
    offsets: tuple[int, ...]


@dataclass(slots=True, eq=False)
class DrawPlan:
    target: Handle
    kept_colors: tuple[None, ...]  # the clear values of a pass that clears nothing
    draw: Draw
    implicit: bytes  # the end of each uniform record: the uniforms that the compiler added
    stores: bool  # whether a shader stores to a buffer or an image
    merged_pipeline: Callable[[], MergedPipeline] | None  # None if these draws cannot be merged


@dataclass(slots=True, eq=False)
class DispatchPlan:
    kernel: Handle
    bindings: Bindings
    # A large run takes several dispatches. Each has the end of its uniform record, and its groups.
    parts: list[tuple[bytes, tuple[int, int, int]]]


def range_key(held: BufferRange) -> object:
    """A range as part of a key. A handle goes by its identity: it may have no hash, or equal another."""
    return id(held.buffer), held.offset, held.size


class PlanCache:
    """Keeps each plan until one of the handles in it is forgotten, or the cache is full."""

    def __init__(self) -> None:
        self._plans: dict[PlanKey, Any] = {}
        self._keys: dict[int, PlanKey] = {}  # by serial number
        # For each handle's identity, the serial numbers of the plans that hold it, or once did.
        self._holders: defaultdict[int, list[int]] = defaultdict(list)
        self._added = 0
        self.find: Callable[[PlanKey], Any] = self._plans.get  # gives None for a miss

    def __len__(self) -> int:
        return len(self._plans)

    def add(self, key: PlanKey, plan: _Plan, handles: Iterable[Handle]) -> _Plan:
        if self._added >= MAX_PLANS:
            self.clear()
        serial = self._added = self._added + 1
        self._keys[serial] = key
        holders = self._holders
        for handle in handles:
            holders[id(handle)].append(serial)
        self._plans[key] = plan
        return plan

    def forget(self, handles: Iterable[Handle]) -> None:
        """Drops the plans that hold any of the handles."""
        for handle in handles:
            for serial in self._holders.get(id(handle), ()):
                if serial in self._keys:
                    self._plans.pop(self._keys[serial], None)
                    del self._keys[serial]
            self._holders.pop(id(handle), None)

    def clear(self) -> None:
        self._plans.clear()
        self._keys.clear()
        self._holders.clear()
        self._added = 0
