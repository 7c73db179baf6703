"""A plan is a draw or a kernel run that has been checked, and lacks only the values of its uniforms.

Plans hold handles but none of their owners, so caching a plan keeps no object alive.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from isoshade.backend import Bindings, BufferRange, Draw, Handle

MAX_PLANS = 1 << 14

Tree: TypeAlias = dict[object, Any]
Path: TypeAlias = Sequence[object]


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
    merged_draws: dict[object, Draw] | None = None  # those that its runs have been merged into


@dataclass(slots=True, eq=False)
class DispatchPlan:
    kernel: Handle
    bindings: Bindings
    # A large run takes several dispatches. Each has the end of its uniform record, and its groups.
    parts: list[tuple[bytes, tuple[int, int, int]]]
    indirect: BufferRange | None = None  # where the counts of groups are, if a kernel worked them out


def range_key(held: BufferRange) -> tuple[int, int, int]:
    """A range as part of a key. A handle goes by its identity: it may have no hash, or equal another."""
    return id(held.buffer), held.offset, held.size


class PlanCache:
    """Bounds the plans of a device, and drops those that hold a handle which is about to be released.

    Each pipeline and kernel keeps its plans in a tree of dicts, which a call can walk sooner than it could
    build and hash one key. Each step names one of the call's objects. The dict at the end of a path holds
    the plans for those objects.
    """

    def __init__(self) -> None:
        self._paths: dict[int, tuple[Tree, Path]] = {}  # by serial number
        # For each handle's identity, the serial numbers of the paths that hold it, or once did.
        self._holders: defaultdict[int, list[int]] = defaultdict(list)
        self._count = 0

    def __len__(self) -> int:
        return len(self._paths)

    def add(self, tree: Tree, path: Path, plans: object, handles: Iterable[Handle]) -> None:
        """The paths of one tree must be of one length."""
        self.count_plan()
        serial, holders = self._count, self._holders
        self._paths[serial] = tree, path
        for handle in handles:
            holders[id(handle)].append(serial)
        *steps, last = path
        for step in steps:
            tree = tree.setdefault(step, {})
        tree[last] = plans

    def count_plan(self) -> None:
        """Is called for each plan that is kept, however deep. A full cache starts again."""
        if self._count >= MAX_PLANS:
            self.clear()
        self._count += 1

    def forget(self, handles: Iterable[Handle]) -> None:
        """Drops the plans that hold any of the handles."""
        for handle in handles:
            for serial in self._holders.get(id(handle), ()):
                if serial in self._paths:
                    _prune(*self._paths[serial])
                    del self._paths[serial]
            self._holders.pop(id(handle), None)

    def clear(self) -> None:
        for tree, _ in self._paths.values():
            tree.clear()
        self._paths.clear()
        self._holders.clear()
        self._count = 0


def _prune(branch: Tree, path: Path) -> None:
    step = path[0]
    if len(path) > 1 and step in branch:
        _prune(branch[step], path[1:])
    if len(path) == 1 or not branch.get(step):
        branch.pop(step, None)
