"""Which names can stand for a place, in place of a copy of what it holds.

After `p = ps[i]`, Python's `p` and `ps[i]` are one object until something else is put at `ps[i]`. If `p` is
never used after that, each use can go to `ps[i]` itself, and then no store is lost.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.python.checks.aliases import Aliases, Path, overlap
from isoshade.frontend.python.checks.sharing import Sharing, SharingAnalysis

_WRITABLE = (ir.Space.LOCAL, ir.Space.STORAGE, ir.Space.SHARED)


def assignments_of_places(sharing: Sharing, function: ir.Function) -> set[tuple[str, Span | None]]:
    """The assignments whose variable can stand for the place that it copies, by its name and their span."""
    analysis = _Replacements(sharing, function)
    analysis.run()
    unsafe = {site for variable in analysis.outlived for site in analysis.sites.get(variable, ())}
    return {site for sites in analysis.sites.values() for site in sites} - unsafe


class _Replacements(SharingAnalysis):
    """Here a variable is stale once its place may hold another object, and nothing is an error."""

    def __init__(self, sharing: Sharing, function: ir.Function) -> None:
        super().__init__(sharing, function)
        self.sites: dict[object, list[tuple[str, Span | None]]] = defaultdict(list)
        self.outlived: set[object] = set()
        places: dict[object, set[Path]] = defaultdict(set)
        # Across a barrier, another invocation may replace an element.
        waits = any(isinstance(node, ir.Barrier) for node in ir.walk(*function.body, calls=True))
        for node in ir.walk(*function.body):
            match node:
                case ir.Assign(place=ir.Load(variable=variable), value=value) if (
                    (root := ir.root_of(value)) and root.space in _WRITABLE and node not in sharing.copies
                ):
                    if waits and root.space is not ir.Space.LOCAL:
                        self.outlived.add(variable)
                    for _, place in self.sources(value):
                        self.sites[variable].append((variable.name, node.span))
                        places[variable] |= {place, *(outer + place[1:] for outer in places[root])}
        self.by_root: dict[object, list[tuple[object, Path]]] = defaultdict(list)
        for holder, held in places.items():
            for place in held:
                self.by_root[place[0]].append((holder, place))

    def change(self, state: Aliases, place: Path, span: Span | None) -> Aliases:
        return state.with_stale(self._replaced([place, *state.aliases_of(place)]), None)

    def _replaced(self, changes: Iterable[Path]) -> Iterator[Path]:
        for change in changes:
            for variable, place in self.by_root.get(change[0], ()):
                if len(change) <= len(place) and overlap(change, place):
                    yield (variable,)

    def see(self, stale: Iterable[tuple[Path, Span | None]], read: Span | None) -> None:
        self.outlived.update(path[0] for path, _ in stale)

    def refuse(self, error: ShaderError) -> None:
        pass
