"""Which objects Python would have shared, at one point of a function.

A path is a root and the steps to a part of it. Two paths are linked if they may be one object.
A store through one makes the other stale: Python would see the change there, and a GPU would not.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, TypeAlias

from isoshade import ir
from isoshade.errors import Span


class Symbol(NamedTuple):
    """A run-time index. Two with equal `form`s are equal, until one of `variables` changes."""

    form: Hashable
    variables: frozenset[ir.Variable]


ANY = None  # an index that nothing is known about
Path: TypeAlias = tuple[Any, ...]  # a root, then steps: an int, a Symbol or ANY
Sources: TypeAlias = list[tuple[Path, Path]]  # steps into a value, and the object that is found there

_NEW = object()


def overlap(first: Path, second: Path) -> bool:
    """Whether one path may lie inside the other."""
    return first[0] is second[0] and _may_match(first[1:], second[1:])


def _may_match(first: Path, second: Path) -> bool:
    pairs = zip(first, second, strict=False)
    return not any(isinstance(one, int) and isinstance(other, int) and one != other for one, other in pairs)


def _surely_inside(path: Path, outer: Path) -> bool:
    return path[: len(outer)] == outer and ANY not in outer


def project(sources: Sources, steps: Path) -> Sources:
    """The sources of one part of a value."""
    return [
        (inner[len(steps) :], path + steps[len(inner) :])
        for inner, path in sources
        if _may_match(inner, steps)
    ]


def stored_through(source: Path, steps: Path) -> Path | None:
    """Where a store to part of a value lands, if that is inside the object which `source` puts there."""
    inner, path = source
    return path + steps[len(inner) :] if len(inner) < len(steps) and _may_match(inner, steps) else None


def without_symbols(path: Path) -> Path:
    return tuple(ANY if isinstance(step, Symbol) else step for step in path)


class Aliases(NamedTuple):
    links: frozenset[tuple[Path, Path]] = frozenset()  # each in both directions
    stale: frozenset[tuple[Path, Span | None]] = frozenset()  # with the store that made it so

    def union(self, other: Aliases) -> Aliases:
        return self if self is other else Aliases(self.links | other.links, self.stale | other.stale)

    def keeping(self, keep: Callable[[Path], bool]) -> Aliases:
        return Aliases(
            frozenset(link for link in self.links if keep(link[0]) and keep(link[1])),
            frozenset(entry for entry in self.stale if keep(entry[0])),
        )

    def renamed(self, rename: Callable[[Path], Path]) -> Aliases:
        return Aliases(
            frozenset((rename(one), rename(other)) for one, other in self.links),
            frozenset((rename(path), store) for path, store in self.stale),
        )

    def aliases_of(self, place: Path) -> list[Path]:
        """The other paths by which Python would see a store to `place`."""
        return [
            other + place[len(one) :]
            for one, other in self.links
            if len(one) < len(place) and overlap(one, place)
        ]

    def with_stale(self, paths: Iterable[Path], store: Span | None) -> Aliases:
        return Aliases(self.links, self.stale | {(path, store) for path in paths})

    def bind(self, place: Path, sources: Sources, surely: bool = True) -> Aliases:
        """After `place` is made to refer to a value. Links stay transitive, so any may be dropped."""
        links = set(self.links)
        for inner, source in sources:
            here = (_NEW, *inner)
            found = [(here, source)]
            for one, other in links:
                if overlap(one, source):
                    mine = here + one[len(source) :]
                    found.append((mine, other + source[len(one) :]))
                    if min(len(one), len(other)) > len(source) and overlap(other, source):
                        found.append((mine, here + other[len(source) :]))
            links.update(found, (link[::-1] for link in found))
        state = Aliases(frozenset(links), self.stale)
        if surely:
            state = state.keeping(lambda path: not _surely_inside(path, place))
        return state.renamed(lambda path: place + path[1:] if path[0] is _NEW else path) if sources else state

    def forget_indices(self, changed: object) -> Aliases:
        def rename(path: Path) -> Path:
            return tuple(ANY if isinstance(s, Symbol) and changed in s.variables else s for s in path)

        return self.renamed(rename)
