"""A kernel as one block, in which each access to memory that matters is a statement of its own."""

from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import fields, replace
from functools import partial
from typing import Any, Literal, NamedTuple

from isoshade import ir
from isoshade.autodiff import Hoisting, inlined
from isoshade.compiler import words_in
from isoshade.compiler.link import stored_by
from isoshade.errors import ShaderError, Span
from isoshade.ir.build import load

_MOST_WORDS_IN_REGISTERS = 64


class Access(NamedTuple):
    """An `increase` is `place += value`, by one invocation. A `sum` is the same as an atomic on a float."""

    kind: Literal["read", "store", "increase", "sum", "atomic"]
    variable: ir.Variable
    place: ir.Expression  # its indices are constants, or locals that are set just before
    # The local that takes what is read, or an atomic's result; or holds what is stored or added.
    value: ir.Load
    span: Span | None


class FlatKernel:
    """`active` names the inputs that have adjoints. `aliases` maps a name to another for the same buffer.

    The accesses are those to these inputs, and to each buffer that the kernel changes.
    """

    def __init__(self, module: ir.Module, active: Set[str], aliases: Mapping[str, str]) -> None:
        self.module = module
        inputs = {v.name: v for v in module.variables if v.space in (ir.Space.UNIFORM, ir.Space.STORAGE)}
        merged = {inputs[name]: inputs[other] for name, other in aliases.items()}
        stores = filter(None, map(stored_by, ir.walk(*module.entry.body, calls=True)))
        self.written = {merged.get(each, each) for each in stores if each.space is ir.Space.STORAGE}
        self.active = {merged.get(inputs[name], inputs[name]) for name in active}
        # A small uniform is read once, into a local, so that each invocation adds to its adjoint only once.
        copies = {
            each: ir.Variable(each.name, each.type)
            for each in module.variables
            if each.space in (ir.Space.PRIVATE, ir.Space.SHARED)
            or (each in self.active and _is_small_uniform(each))
        }
        watched = self.written | self.active
        self.lengths = {
            each: ir.Variable(f"<length of {each.name}>", ir.INT, ir.Space.UNIFORM)
            for each in module.variables
            if each in watched and each.space is ir.Space.STORAGE
        }
        start = (ir.Assign(load(copy), load(each)) for each, copy in copies.items() if each in self.active)
        body = (*start, *inlined(module.entry, watched, merged | copies))
        self.needed = _needed_by(body)
        splitter = _Splitter(watched, self.lengths)
        self.body = splitter.block(body)
        self.accesses = splitter.accesses
        self._kinds: dict[ir.Variable, set[str]] = defaultdict(set)
        for access in self.accesses.values():
            self._kinds[access.variable].add(access.kind)
        self.own_indexed = watched - _shared_among_invocations(self.body, self.accesses, {})

    def kinds(self, variable: ir.Variable) -> set[str]:
        return self._kinds[variable]


def refuse_obstacles(module: ir.Module) -> None:
    """Raises at the first thing in a kernel that no gradient can pass."""
    for node in ir.walk(*module.entry.body, calls=True):
        changed = stored_by(node)
        if changed and changed.space is ir.Space.IMAGE:
            raise ShaderError(
                "a gradient cannot pass through a kernel that stores to an image",
                node.span,
                "store to a buffer",
            )
        if isinstance(node, ir.Barrier) or (
            isinstance(node, ir.Load) and node.variable.space is ir.Space.SHARED
        ):
            raise ShaderError(
                "a gradient cannot pass through a kernel that has shared memory or a barrier",
                node.span,
                "split it into two kernels with a buffer between them, or sum with `atomic_add`",
            )


def _needed_by(block: ir.Block) -> set[ir.Variable]:
    """The variables whose values can reach memory or decide a branch."""
    sources: dict[ir.Variable | None, list[ir.Node]] = defaultdict(list)
    for node in ir.walk(*block):
        if isinstance(node, ir.If | ir.Loop):
            sources[None].append(node.condition)
        elif isinstance(node, ir.Assign | ir.Atomic | ir.ImageStore):
            root = ir.root_of(node.place) if isinstance(node, ir.Assign) else None
            sources[root if root and root.space is ir.Space.LOCAL else None].append(node)
    found: set[ir.Variable] = set()
    pending = sources[None]
    while pending:
        for node in ir.walk(pending.pop()):
            if isinstance(node, ir.Load) and node.variable not in found:
                found.add(node.variable)
                pending += sources[node.variable]
    return found


def _is_small_uniform(variable: ir.Variable) -> bool:
    return variable.space is ir.Space.UNIFORM and words_in(variable.type) <= _MOST_WORDS_IN_REGISTERS


class _Splitter(Hoisting):
    """It turns what `refuse_obstacles` refuses into plain code, which serves to see where values flow."""

    def __init__(self, watched: Set[ir.Variable], lengths: Mapping[ir.Variable, ir.Variable]) -> None:
        super().__init__()
        self.accesses: dict[ir.Statement, Access] = {}
        self._watched, self._lengths = watched, lengths

    def statement(self, old: ir.Statement) -> ir.Block:
        match old:
            case ir.Assign() if self._is_watched(old.place):
                return (self._store(old),)
            case ir.Atomic() if self._is_watched(old.place):
                return (self._atomic(old),)
            case ir.Atomic() if ir.root_of(old.place):
                return super().statement(ir.Assign(old.place, old.arguments[-1]))
            case ir.Atomic() | ir.ImageStore() | ir.Barrier():
                for value in ir.children(old):
                    assert isinstance(value, ir.Expression)
                    self.saved(self.expression(value))
                return ()
        return super().statement(old)

    def expression(self, old: ir.Expression) -> ir.Expression:
        if isinstance(old, ir.Length) and old.variable in self._lengths:
            return load(self._lengths[old.variable])
        if not self._is_watched(old):
            return super().expression(old)
        place, value = self._pinned(old), load(ir.Variable("loaded", old.type))
        self.before.append(self._noted(ir.Assign(value, place, old.span), "read", place, value))
        return value

    def _is_watched(self, place: ir.Expression) -> bool:
        """A part of a swizzle is taken from the swizzle's value, so it is not a place."""
        inner = place.base if isinstance(place, ir.Swizzle) else place
        while isinstance(inner, ir.Field | ir.Index):
            inner = inner.base
        return isinstance(inner, ir.Load) and inner.variable in self._watched

    def _pinned(self, place: ir.Expression) -> ir.Expression:
        if isinstance(place, ir.Index):
            base, index = self._pinned(place.base), self.expression(place.index)
            return replace(place, base=base, index=self.saved(index, "index"))
        if isinstance(place, ir.Field | ir.Swizzle):
            return replace(place, base=self._pinned(place.base))
        return place

    def _store(self, old: ir.Assign) -> ir.Statement:
        place = self._pinned(old.place)
        match old.value:
            # The old value is not needed for the gradient, so a sum in a loop takes no room in the log.
            case ir.Operation(name="add", arguments=(first, amount)) if (
                _is_same(first, old.place) and amount.type == place.type
            ):
                value = self.saved(self.expression(amount))
                total = replace(old.value, arguments=(place, value))
                return self._noted(ir.Assign(place, total, old.span), "increase", place, value)
        value = self.saved(self.expression(old.value))
        return self._noted(ir.Assign(place, value, old.span), "store", place, value)

    def _atomic(self, old: ir.Atomic) -> ir.Statement:
        place = self._pinned(old.place)
        arguments = tuple(self.saved(self.expression(each)) for each in old.arguments)
        note = partial(self._noted, replace(old, place=place, arguments=arguments))
        return (
            note("sum", place, arguments[0])
            if place.type is ir.FLOAT
            else note("atomic", place, load(old.result))
        )

    def _noted(
        self, statement: ir.Statement, kind: Any, place: ir.Expression, value: ir.Load
    ) -> ir.Statement:
        variable = ir.root_of(place)
        assert variable is not None
        self.accesses[statement] = Access(kind, variable, place, value, place.span or statement.span)
        return statement


def _is_same(first: Any, second: Any) -> bool:
    """Whether two expressions are written alike."""
    if type(first) is not type(second):
        return False
    if isinstance(first, tuple):
        return len(first) == len(second) and all(map(_is_same, first, second))
    if not isinstance(first, ir.Expression):
        return bool(first == second)
    names = (field.name for field in fields(first) if field.name != "span")
    return all(_is_same(getattr(first, name), getattr(second, name)) for name in names)


def _shared_among_invocations(
    block: ir.Block, accesses: Mapping[ir.Statement, Access], ids: Mapping[ir.Variable, bool]
) -> set[ir.Variable]:
    """The variables that some access reaches by anything but the x of the invocation's id.

    `ids` says which locals hold that x, or a vector that starts with it, as the block starts.
    """
    found: set[ir.Variable] = set()
    ids = dict(ids)
    for statement in block:
        if access := accesses.get(statement):
            place = access.place
            while isinstance(place, ir.Field | ir.Index | ir.Swizzle) and not isinstance(place.base, ir.Load):
                place = place.base
            is_storage = access.variable.space is ir.Space.STORAGE
            if not (is_storage and isinstance(place, ir.Index) and _is_id(place.index, ids)):
                found.add(access.variable)
        if isinstance(statement, ir.If):
            found |= _shared_among_invocations(statement.then, accesses, ids)
            found |= _shared_among_invocations(statement.otherwise, accesses, ids)
        is_copy = isinstance(statement, ir.Assign) and isinstance(statement.place, ir.Load)
        is_copy = is_copy and isinstance(statement, ir.Assign) and _is_id(statement.value, ids)
        ids.update(dict.fromkeys(filter(None, ir.assigned_in(statement)), is_copy))
        if isinstance(statement, ir.Loop):
            found |= _shared_among_invocations(statement.body, accesses, ids)
    return found


def _is_id(value: ir.Expression, ids: Mapping[ir.Variable, bool]) -> bool:
    match value:
        case ir.Load():
            return value.variable.builtin is ir.Builtin.GLOBAL_ID or ids.get(value.variable, False)
        case ir.Swizzle(components=(0, *_)):
            return _is_id(value.base, ids)
        case ir.Operation(name="to_int" | "to_uint" | "bitcast", arguments=(inner,)):
            return ir.scalar_of(value.type).is_integer and _is_id(inner, ids)
    return False
