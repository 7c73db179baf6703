"""Calls that have been checked, and need only their uniforms."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

from isoshade.backend import Bindings, BufferRange, Draw, Handle

MOST_PLANS = 1 << 14

Key: TypeAlias = tuple[object, ...]
_Plan = TypeVar("_Plan")


class Merged(NamedTuple):
    """A pipeline that takes uniforms as instance attributes, which start at `offsets` in a record."""

    pipeline: Handle
    offsets: tuple[int, ...]


@dataclass(slots=True, eq=False)
class DrawPlan:
    """Holds handles but none of their owners, so remembering a plan keeps nothing alive."""

    target: Handle
    kept_colors: tuple[None, ...]
    draw: Draw
    facts: bytes  # the end of each uniform record
    variant: object  # the pipeline's key to its merged form; None if these draws cannot merge
    stores: bool

    def handles(self) -> list[Handle]:
        draw = self.draw
        fetched = [each.buffer for each in (*draw.attributes, draw.indices) if each]
        return [self.target, draw.pipeline, *fetched, *handles_in(draw.bindings)]


def handles_in(bindings: Bindings) -> list[Handle]:
    buffers, textures, images = bindings
    return [*[each.buffer for each in buffers], *[image for image, _ in textures], *images]


def step_for(held: BufferRange) -> object:
    """A range as part of a key. A handle goes by its identity: it may have no hash, or equal another."""
    return id(held.buffer), held.offset, held.size


class Plans:
    """A key is a path through `tree`, which a draw can follow sooner than it could build and hash a tuple.

    Keys that start alike are of one length.
    """

    def __init__(self) -> None:
        self.tree: dict[object, Any] = {}
        self._handles: dict[Key, set[int]] = {}  # the identities of those that each plan holds
        self._holders: defaultdict[int, set[Key]] = defaultdict(set)  # and the other way round

    def get(self, key: Key) -> Any:
        found = self.tree
        try:
            for step in key:
                found = found[step]
        except KeyError:
            return None
        return found

    def add(self, key: Key, plan: _Plan, handles: Iterable[Handle]) -> _Plan:
        if len(self._handles) >= MOST_PLANS:
            self.clear()
        held = self._handles[key] = set(map(id, handles))
        for identity in held:
            self._holders[identity].add(key)
        branch = self.tree
        for step in key[:-1]:
            branch = branch.setdefault(step, {})
        branch[key[-1]] = plan
        return plan

    def forget(self, handles: Iterable[Handle]) -> None:
        """Drops the plans that hold any of them: some drivers' objects go only with their last reference."""
        for gone in map(id, handles):
            for key in [*self._holders.get(gone, ())]:
                _prune(self.tree, key)
                for identity in self._handles.pop(key, ()):
                    self._holders[identity].discard(key)
            self._holders.pop(gone, None)

    def clear(self) -> None:
        self.tree.clear()
        self._handles.clear()
        self._holders.clear()


def _prune(branch: dict[object, Any], key: Key) -> None:
    step = key[0]
    if len(key) > 1 and step in branch:
        _prune(branch[step], key[1:])
    if len(key) == 1 or not branch.get(step):
        branch.pop(step, None)
