"""The sharing rule. Python shares objects where a GPU copies them, so a store into part of a value
is an error if Python would show it through another name.

A helper's stores into its arguments are copied back by its caller, and so count as the caller's own.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.python.checks.aliases import (
    ANY,
    Aliases,
    Path,
    Sources,
    Symbol,
    overlap,
    project,
    stored_through,
    without_symbols,
)

_MEMORY = (ir.Space.STORAGE, ir.Space.SHARED)
_RESULT = object()
_COPY = "change a copy, made with `iso.copy(...)`"
_LONG_LIST = 8  # past this, a list's elements are not told apart
_MANY = 16  # past this, it pays to forget variables that are never read again


@dataclass(eq=False)
class _Outside:
    """The root of an object that outlives the function: an argument, or a global."""

    what: str
    position: int | None = None


class _Unnamed:
    """The root of an object that is only known by the paths that share it."""


@dataclass
class HelperSummary:
    """What a caller must know of a helper. A path into an argument starts with the argument's position."""

    links: set[tuple[Path, Path]] = field(default_factory=set)
    stores: set[Path] = field(default_factory=set)  # into buffers and shared memory
    changes: set[Path] = field(default_factory=set)  # in its arguments
    missed: set[Path] = field(default_factory=set)  # the changes that its parameters do not hold at the end
    # The changed arguments whose parameters it never rebinds.
    returned: list[int] = field(default_factory=list)


class CopyingCall(NamedTuple):
    """A call after which changed arguments are copied back."""

    original: ir.Function  # the helper as it was written, which returns only its result
    result: ir.Variable | None
    copied: Collection[int]  # the positions of those arguments
    apart: Collection[frozenset[int]]  # pairs of positions, whose arguments were found to be two elements


class Sharing:
    """Checks functions by the rule. The front end notes here what the IR does not show of an expression."""

    def __init__(self) -> None:
        self.fresh: set[ir.Expression] = set()  # new objects, though they look like old ones
        self.outside: dict[ir.Expression, str] = {}  # constants that are globals, by name
        self.copying_calls: dict[ir.Invoke, CopyingCall] = {}
        self.copies: set[ir.Statement] = set()  # the assignments that belong to those calls
        self._summaries: dict[ir.Function, HelperSummary] = {}
        self._memory: dict[ir.Function, frozenset[ir.Variable]] = {}

    def check(self, function: ir.Function) -> HelperSummary:
        if function not in self._summaries:
            self._summaries[function] = SharingAnalysis(self, function).run()
        return self._summaries[function]

    def memory_of(self, function: ir.Function) -> frozenset[ir.Variable]:
        """The buffers and shared memory that a function touches."""
        if function not in self._memory:
            loads = (node for node in ir.walk(*function.body, calls=True) if isinstance(node, ir.Load))
            self._memory[function] = frozenset(n.variable for n in loads if n.variable.space in _MEMORY)
        return self._memory[function]


def _in_memory(root: object) -> bool:
    return isinstance(root, ir.Variable) and root.space in _MEMORY


def _union(first: Aliases | None, second: Aliases | None) -> Aliases | None:
    return second if first is None else first if second is None else first.union(second)


class SharingAnalysis:
    def __init__(self, sharing: Sharing, function: ir.Function) -> None:
        self.sharing = sharing
        self.function = function
        self.summary = HelperSummary()
        # Kept between visits, or nested loops would take exponential time.
        self.heads: dict[ir.Loop, Aliases] = {}
        self.jumps: dict[str, Aliases | None] = {}
        self.roots: dict[Hashable, object] = {}
        self.arguments: dict[object, _Outside] = {}  # by parameter, if that names it to the end

    def run(self) -> HelperSummary:
        state = Aliases()
        rebound = {
            node.place.variable
            for node in ir.walk(*self.function.body)
            if isinstance(node, ir.Assign) and isinstance(node.place, ir.Load)
        }
        for position, parameter in enumerate(self.function.parameters):
            if not isinstance(parameter.type, ir.Scalar):
                caller = _Outside(f"the caller's object, passed as `{parameter.name}`", position)
                state = state.bind((parameter,), [((), (caller,))])
                if parameter not in rebound:
                    self.arguments[parameter] = caller
        if end := self.block(self.function.body, state):
            self.leave(end)
        summary, kept = self.summary, {caller.position for caller in self.arguments.values()}
        summary.missed |= {path for path in summary.changes if path[0] not in kept}
        summary.returned = sorted({path[0] for path in summary.changes} & kept)
        return summary

    def block(self, block: ir.Block, state: Aliases | None) -> Aliases | None:
        for statement in block:
            if state is None:
                break
            if len(state.links) + len(state.stale) > _MANY:
                state = self.pruned(state, statement)
            state = self.statement(statement, state)
        return state

    def statement(self, statement: ir.Statement, state: Aliases) -> Aliases | None:
        if statement in self.sharing.copies:
            return state
        match statement:
            case ir.Assign(place=place, value=value):
                self.read(state, value)
                # A swizzle copies numbers.
                kept = [] if isinstance(place, ir.Swizzle) else self.sources(value)
                return self.store(state, place, kept, statement.span)
            case ir.Atomic():
                self.read(state, statement.place, *statement.arguments)
                if not ir.texel_of(statement.place):
                    state = self.store(state, statement.place, [], statement.span)
                return state.forget_indices(statement.result)
            case ir.Invoke():
                return self.invoke(statement, state)
            case ir.If():
                self.read(state, statement.condition)
                return _union(self.block(statement.then, state), self.block(statement.otherwise, state))
            case ir.Loop():
                return self.loop(statement, state)
            case ir.Return(value=result):
                if result:
                    self.read(state, result)
                    state = state.bind((_RESULT,), self.sources(result))
                self.leave(state)
                return None
            case ir.Jump(kind=kind):
                self.jumps[kind] = _union(self.jumps.get(kind), state)
                if kind == "discard":
                    self.publish(state)
                return None
            case ir.Barrier():
                self.publish(state)
            case ir.ImageStore():
                self.read(state, statement.at, statement.value)
        return state

    def loop(self, loop: ir.Loop, state: Aliases) -> Aliases | None:
        outer, head = self.jumps, state.union(self.heads.get(loop, state))
        while True:
            self.jumps = {}
            self.read(head, loop.condition)
            end = _union(self.block(loop.body, head), self.jumps.get("continue"))
            again = head.union(self.block(loop.step, end) or head)
            if again == head:
                break
            head = again
        broken, self.jumps, self.heads[loop] = self.jumps.get("break"), outer, head
        return broken if isinstance(loop.condition, ir.Constant) else _union(head, broken)

    def store(self, state: Aliases, place: ir.Expression, sources: Sources, span: Span | None) -> Aliases:
        paths = self.paths(state, place)
        for path in paths:
            # A store reads the objects that lead to its place.
            self.see((x for x in state.stale if len(x[0]) < len(path) and overlap(x[0], path)), place.span)
            if _in_memory(path[0]):
                self.summary.stores.add(without_symbols(path))
            state = self.change(state, path, span)
            if sources or state.links or state.stale:
                state = state.bind(path, sources)
        if sources:
            state = state.keeping(lambda path: not isinstance(path[0], _Unnamed))
        return state.forget_indices(paths[0][0]) if state.links or state.stale else state

    def change(self, state: Aliases, place: Path, span: Span | None) -> Aliases:
        aliases_of = state.aliases_of(place)
        self.refuse_owned(aliases_of, span)
        stale = []
        for path in aliases_of:
            if (position := _position(path[0])) is None:
                stale.append(path)
            else:
                self.summary.changes.add((position, *without_symbols(path[1:])))
        return state.with_stale(stale, span) if stale else state

    def invoke(self, call: ir.Invoke, state: Aliases) -> Aliases:
        plain = CopyingCall(call.function, call.result, (), ())
        function, result, copied, apart = self.sharing.copying_calls.get(call, plain)
        call = ir.Invoke(function, call.arguments, result, call.span)
        self.read(state, call)
        summary = self.sharing.check(function)
        passed = [path for argument in call.arguments for _, path in self.sources(argument)]
        if summary.changes:
            state = self.change_arguments(call, summary, copied, apart, state)
        for place in summary.stores:
            self.summary.stores.add(place)
            for seen in (place, *state.aliases_of(place)):
                if any(len(path) < len(seen) and overlap(path, seen) for path in passed):
                    self.refuse(_passed_part(call, place[0]))
            state = self.change(state, place, call.span).forget_indices(place[0])
        for one, other in summary.links:
            if other[0] is not _RESULT and (_in_memory(one[0]) or _position(one[0]) in copied):
                [(_, place)] = self.as_caller_sees(call, one)
                state = state.bind(place, self.as_caller_sees(call, other), surely=False)
        if call.result is None:
            return state
        return self.store(state, ir.Load(call.result.type, call.result), self.result_of(call), call.span)

    def change_arguments(
        self,
        call: ir.Invoke,
        summary: HelperSummary,
        copied: Collection[int],
        apart: Collection[frozenset[int]],
        state: Aliases,
    ) -> Aliases:
        """The helper has a copy of each argument, so no other way to a changed object may reach it."""
        given = [self.sources(argument) for argument in call.arguments]
        passed = [(position, *source) for position, sources in enumerate(given) for source in sources]
        memory = self.sharing.memory_of(call.function)
        for change in sorted(summary.changes | summary.missed, key=repr):
            position, steps = change[0], change[1:]
            for route in passed:
                if route[0] != position or not (place := stored_through(route[1:], steps)):
                    continue
                self.refuse_owned([place], call.span)
                others = [
                    other
                    for other in passed
                    if other is not route and frozenset((position, other[0])) not in apart
                ]
                seen = [(place, others), *((alias, passed) for alias in state.aliases_of(place))]
                for path, routes in seen:
                    if path[0] in memory or any(
                        overlap(other, path) and (len(other) < len(path) or at in copied)
                        for at, _, other in routes
                    ):
                        self.refuse(_reached_twice(call, position))
                if _in_memory(place[0]):
                    self.summary.stores.add(without_symbols(place))
                state = self.change(state, place, call.span)
                if position not in copied or change in summary.missed:
                    state = state.with_stale([place], call.span)
        for position in copied:
            state = state.forget_indices(ir.root_of(call.arguments[position]))
        return state

    def leave(self, state: Aliases) -> None:
        self.publish(state)
        for path, _ in state.stale:
            if caller := self.arguments.get(path[0]):
                self.summary.missed.add((caller.position, *without_symbols(path[1:])))
        for link in state.links:
            one, other = ((self.arguments.get(path[0], path[0]), *path[1:]) for path in link)
            local = isinstance(other[0], ir.Variable) and other[0].space is ir.Space.LOCAL
            outlives = one[0] is _RESULT or _in_memory(one[0]) or link[0][0] in self.arguments
            if outlives and not local and (one != other or ANY in one or link[0] == link[1]):
                self.summary.links.add((without_symbols(one), without_symbols(other)))

    def publish(self, state: Aliases) -> None:
        """Refuses a stale buffer at a point where other invocations, or the host, could read it."""
        for path, store in state.stale:
            if _in_memory(path[0]):
                self.refuse(_not_stored_back(path[0], store))

    def refuse(self, error: ShaderError) -> None:
        raise error

    def refuse_owned(self, changed: list[Path], store: Span | None) -> None:
        if owners := sorted(filter(None, (_owner(path[0]) for path in changed))):
            self.refuse(ShaderError(f"in Python this store would also change {owners[0]}", store, _COPY))

    def see(self, stale: Iterable[tuple[Path, Span | None]], read: Span | None) -> None:
        """Refuses a read of these stale paths, if there are any."""
        if stores := [store for _, store in stale]:
            raise ShaderError(
                "in Python this store would also change a value that is read later, "
                "but a shader changes only a copy",
                min(stores, key=lambda store: store or ()),
                "give each name its own object, with `iso.copy(...)`",
                [("the shared value is read here", read)],
            )

    def read(self, state: Aliases, *nodes: ir.Node) -> None:
        if not state.stale:
            return
        for node in nodes:
            if isinstance(node, ir.Expression) and ir.root_of(node):
                paths = self.paths(state, node)
            else:
                self.read(state, *ir.children(node))
                called = (
                    self.sharing.memory_of(node.function) if isinstance(node, ir.Call | ir.Invoke) else ()
                )
                paths = [(variable,) for variable in called]
            self.see([x for x in state.stale if any(overlap(x[0], path) for path in paths)], node.span)

    def paths(self, state: Aliases, place: ir.Expression) -> list[Path]:
        """What a place names, after reading its indices."""
        if isinstance(place, ir.Load):
            return [(place.variable,)]
        assert isinstance(place, ir.Field | ir.Index | ir.Swizzle)
        paths = self.paths(state, place.base)
        if isinstance(place, ir.Index):
            self.read(state, place.index)
        if isinstance(place.base, ir.Swizzle):
            return paths
        steps = place.components if isinstance(place, ir.Swizzle) else (self.step(place),)
        return [(*paths[0], step) for step in steps]

    def step(self, part: ir.Field | ir.Index) -> Hashable:
        if isinstance(part, ir.Field):
            return part.number
        if isinstance(part.index, ir.Constant):
            return part.index.value
        form: list[object] = []
        variables: set[ir.Variable] = set()
        for node in ir.walk(part.index):
            if isinstance(node, ir.TextureRead):
                return ANY
            if isinstance(node, ir.Load):
                variables.add(node.variable)
            elif isinstance(node, ir.Call):
                variables |= self.sharing.memory_of(node.function)
            details = ("type", "variable", "value", "name", "function", "components", "number")
            form.append((type(node), *(getattr(node, detail, None) for detail in details)))
        return Symbol(tuple(form), frozenset(variables))

    def sources(self, value: ir.Expression) -> Sources:
        """The existing objects that Python would find in `value`."""
        if isinstance(value.type, ir.Scalar) or value in self.sharing.fresh:
            return []
        match value:
            case ir.Load():
                return [((), (value.variable,))]
            case ir.Constant() if value in self.sharing.outside:
                owner = _Outside(f"`{self.sharing.outside[value]}`, which is defined outside the shader")
                return [((), (self.roots.setdefault(value, owner),))]
            case ir.Field() | ir.Index():
                return project(self.sources(value.base), (self.step(value),))
            case ir.Operation(name="select"):
                return self.sources(value.arguments[1]) + self.sources(value.arguments[2])
            case ir.Construct(type=ir.Array() | ir.Struct()):
                long = isinstance(value.type, ir.Array) and len(value.arguments) > _LONG_LIST
                found = Counter(
                    ((ANY if long else position, *inner), path)
                    for position, part in enumerate(value.arguments)
                    for inner, path in self.sources(part)
                )
                return [source for source, count in found.items() for _ in range(min(count, 2))]
            case ir.Call():
                return self.result_of(value)
        return []

    def result_of(self, call: ir.Call | ir.Invoke) -> Sources:
        sources: Sources = []
        for one, other in self.sharing.check(call.function).links:
            if one[0] is _RESULT and other[0] is _RESULT:
                shared = (self.roots.setdefault((call, one, other), _Unnamed()),)
                sources += (one[1:], shared), (other[1:], shared)
            elif one[0] is _RESULT:
                sources += [(one[1:] + inner, path) for inner, path in self.as_caller_sees(call, other)]
        return sources

    def as_caller_sees(self, call: ir.Call | ir.Invoke, path: Path) -> Sources:
        if isinstance(path[0], _Outside) and path[0].position is not None:
            return project(self.sources(call.arguments[path[0].position]), path[1:])
        return [((), path)]

    def pruned(self, state: Aliases, statement: ir.Statement) -> Aliases:
        positions, ends = self.lifetimes
        now = positions[statement]
        return state.keeping(lambda path: ends.get(path[0], now) >= now or path[0] in self.arguments)

    @cached_property
    def lifetimes(self) -> tuple[dict[ir.Node, int], dict[ir.Variable, int]]:
        """The position of each statement, and the last at which each local matters."""
        nodes = list(ir.walk(*self.function.body))
        starts = dict.fromkeys(self.function.parameters, -1)
        ends: dict[ir.Variable, int] = {}
        loops: list[tuple[int, int]] = []
        for position, node in enumerate(nodes):
            loops = [loop for loop in loops if loop[1] > position]
            if isinstance(node, ir.Loop):
                loops.append((position, position + sum(1 for _ in ir.walk(node))))
            elif isinstance(node, ir.Load) and node.variable.space is ir.Space.LOCAL:
                start = starts.setdefault(node.variable, position)
                last = next((end for first, end in loops if first > start), position)
                ends[node.variable] = max(last, ends.get(node.variable, 0))
            elif isinstance(node, ir.Invoke) and node.result:
                starts.setdefault(node.result, position)
        return {node: position for position, node in enumerate(nodes)}, ends


def _owner(root: object) -> str | None:
    """Describes an object that the function may never change; None for any other."""
    if isinstance(root, ir.Variable) and root.space is ir.Space.UNIFORM:
        return f"the uniform `{root.name}`"
    if isinstance(root, ir.Variable) and root.space is ir.Space.CONSTANT:
        return f"`{root.name}`, which is defined outside the shader"
    return root.what if isinstance(root, _Outside) and root.position is None else None


def _position(root: object) -> int | None:
    """Which of the function's arguments a root is, if any."""
    return root.position if isinstance(root, _Outside) else None


def _passed_part(call: ir.Invoke, memory: ir.Variable) -> ShaderError:
    return ShaderError(
        f"`{call.function.name}` stores into `{memory.name}`, "
        "and in Python that would also change the part of it that is passed here",
        call.span,
        "pass a copy, made with `iso.copy(...)`",
    )


def _not_stored_back(memory: ir.Variable, store: Span | None) -> ShaderError:
    return ShaderError(
        f"in Python this store would also change `{memory.name}`, but a shader changes only a copy",
        store,
        f"store it back on every path, as in `{memory.name}[i] = p`, or {_COPY}",
    )


def _reached_twice(call: ir.Invoke, position: int) -> ShaderError:
    function = call.function
    return ShaderError(
        f"`{function.name}` stores into `{function.parameters[position].name}`, "
        "and in Python that would also change an object that it may reach in another way",
        call.span,
        "pass the object only once or, where it is only read, pass `iso.copy(...)` of it",
    )
