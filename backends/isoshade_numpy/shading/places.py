"""Reading and assigning the parts of values: fields, elements, columns and components."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from isoshade import ir
from isoshade.ir import Space, Variable
from isoshade_numpy.arrays import Array, pick
from isoshade_numpy.shading.analysis import in_memory
from isoshade_numpy.shading.lanes import Evaluate, Lanes
from isoshade_numpy.shading.primitives import choose
from isoshade_numpy.shading.values import Value, leaves_in_part, leaves_of

Store: TypeAlias = Callable[[Lanes, Value], None]
_Compile: TypeAlias = Callable[[ir.Expression], Evaluate]


class Path(NamedTuple):
    """A part of `root`. Indices into vectors and matrices choose among leaves, and so make `options`."""

    root: ir.Expression
    indices: tuple[Evaluate, ...]  # into arrays
    options: list[list[int]]  # the numbers of the part's leaves
    choices: tuple[tuple[Evaluate, int], ...] = ()  # each index, and how many values it can take
    address: Evaluate | None = None  # where `root` starts, if it is storage that is reached by address

    @property
    def variable(self) -> Variable:
        assert isinstance(self.root, ir.Load)
        return self.root.variable

    def option(self, lanes: Lanes) -> Array:
        number = np.int32(0)
        for index, count in self.choices:
            number = number * count + index(lanes)[0]
        return number


def path_of(place: ir.Expression, compile: _Compile) -> Path:
    if not isinstance(place, ir.Field | ir.Index | ir.Swizzle):
        path = Path(place, (), [list(range(len(leaves_of(place.type))))])
        if isinstance(place, ir.Load) and (address := place.variable.address):
            return path._replace(address=compile(ir.Load(address.type, address)))
        return path
    path, whole = path_of(place.base, compile), place.base.type
    parts: list[range | tuple[int, ...]]
    if isinstance(place, ir.Swizzle):
        parts = [place.components]
    elif isinstance(place, ir.Field):
        parts = [leaves_in_part(whole, place.number)]
    elif isinstance(whole, ir.Array):
        return path._replace(indices=(*path.indices, compile(place.index)))
    elif isinstance(place.index, ir.Constant) and isinstance(place.index.value, int):
        parts = [leaves_in_part(whole, place.index.value)]
    else:
        parts = [leaves_in_part(whole, number) for number in range(len(ir.parts_of(whole)))]
        path = path._replace(choices=(*path.choices, (compile(place.index), len(parts))))
    return path._replace(options=[[option[n] for n in part] for option in path.options for part in parts])


def reader(path: Path, compile: _Compile) -> Evaluate:
    read = _addressed_reader(path, path.address) if path.address else _leaf_reader(path, compile)
    first, *others = path.options
    if not others:
        return lambda lanes: read(lanes, first)

    def read_chosen(lanes: Lanes) -> Value:
        option = path.option(lanes)
        if not option.ndim:
            return read(lanes, path.options[option])
        value = read(lanes, first)
        for number, leaves in enumerate(others, 1):
            here = option == number
            value = [np.where(here, *pair) for pair in zip(read(lanes, leaves), value, strict=True)]
        return value

    return read_chosen


def _leaf_reader(path: Path, compile: _Compile) -> Callable[[Lanes, list[int]], Value]:
    root, ranks = path.root, [len(leaf.shape) for leaf in leaves_of(path.root.type)]
    variable = root.variable if isinstance(root, ir.Load) and in_memory(root.variable) else None
    whole = (lambda lanes: lanes.wave.memory[variable]) if variable else compile(root)

    def select(lanes: Lanes, numbers: list[int]) -> Value:
        leaves = whole(lanes)
        return [leaves[number] for number in numbers]

    def gather(lanes: Lanes, numbers: list[int]) -> Value:
        indices = _indices(path, lanes)
        try:
            return gather_at(lanes, numbers, indices)
        except IndexError:  # an index need be in range only in the lanes that are active
            if lanes.active is None:
                raise
            return gather_at(lanes, numbers, tuple(np.where(lanes.active, each, 0) for each in indices))

    def gather_at(lanes: Lanes, numbers: list[int], indices: tuple[Array, ...]) -> Value:
        leaves, value = whole(lanes), []
        for number in numbers:
            leaf = leaves[number]
            if leaf.ndim == ranks[number]:
                part = leaf[indices]
            else:
                part = leaf[_rows(variable, lanes) if variable else np.arange(lanes.count), *indices]
            value.append(part.copy() if part.ndim and part.base is not None else part)  # memory changes
        return value

    return gather if variable or path.indices else select


def _addressed_reader(path: Path, address: Evaluate) -> Callable[[Lanes, list[int]], Value]:
    storage, (index,) = path.variable, path.indices
    dtype = leaves_of(storage.type)[0].dtype

    def gather(lanes: Lanes, numbers: list[int]) -> Value:
        active = slice(None) if lanes.active is None else np.flatnonzero(lanes.active)
        found = list(lanes.wave.addressed.locate(storage, address(lanes)[0], index(lanes)[0], active, False))
        leaves, who, elements = found[0]
        if isinstance(who, slice) or not elements.ndim:
            return [leaves[number][elements] for number in numbers]
        value = [np.zeros(lanes.count, dtype) for _ in numbers]
        for leaves, who, elements in found:
            for part, number in zip(value, numbers, strict=True):
                part[who] = leaves[number][elements]
        return value

    return gather


def _indices(path: Path, lanes: Lanes) -> tuple[Array, ...]:
    return tuple([index(lanes)[0] for index in path.indices])


def _rows(variable: Variable, lanes: Lanes) -> Array:
    """Each lane's place along the first axis of a variable in memory."""
    return lanes.ids // lanes.wave.workgroup if variable.space is Space.SHARED else lanes.ids


def writer(path: Path) -> Store:
    variable = path.variable
    if in_memory(variable):
        return _memory_writer(path)
    if path.options == [list(range(len(leaves_of(variable.type))))]:
        return lambda lanes, value: lanes.__setitem__(variable, value)

    def write(lanes: Lanes, value: Value) -> None:
        leaves, option = list(lanes[variable]), path.option(lanes)
        for number, chosen in enumerate(path.options):
            here = option == number
            for leaf, new in zip(chosen, value, strict=True):
                leaves[leaf] = choose(here, new, leaves[leaf])
        lanes[variable] = leaves

    return write


class StoreShare(NamedTuple):
    """The share of a store that goes to one set of leaves."""

    memory: list[Array]  # all the leaves of a variable, or of a buffer
    numbers: list[int]  # those that are stored to
    lanes: Array  # the numbers of the lanes that store, or a slice of all
    indices: tuple[Array, ...]


def accesses(path: Path, lanes: Lanes) -> Iterator[StoreShare]:
    variable, indices = path.variable, _indices(path, lanes)
    allowed = lanes.real() if variable.space is Space.STORAGE else np.True_
    if variable.space is not Space.STORAGE:
        indices = (_rows(variable, lanes), *indices)
    option = path.option(lanes)
    for number, leaves in enumerate(path.options):
        mask, busy = lanes.among(allowed & (option == number))
        if not busy:
            continue
        storing = slice(None) if busy == lanes.count else np.flatnonzero(mask)
        if path.address is None:
            chosen = tuple([pick(index, storing) for index in indices])
            yield StoreShare(lanes.wave.memory[variable], leaves, storing, chosen)
            continue
        found = lanes.wave.addressed.locate(variable, path.address(lanes)[0], indices[0], storing, True)
        for memory, who, elements in found:
            yield StoreShare(memory, leaves, who, (elements,))


def _memory_writer(path: Path) -> Store:
    variable = path.variable
    ranks = [len(leaf.shape) for leaf in leaves_of(variable.type)]
    private = variable.space not in (Space.STORAGE, Space.SHARED)

    def write(lanes: Lanes, value: Value) -> None:
        count = lanes.wave.count
        for memory, leaves, storing, indices in accesses(path, lanes):
            for number, new in zip(leaves, value, strict=True):
                leaf, varies = memory[number], new.ndim > ranks[number] - len(path.indices)
                if private and leaf.ndim == ranks[number]:
                    by_all = lanes.busy == count and isinstance(storing, slice)
                    if by_all and leaf.ndim and not varies and not any(each.ndim for each in indices[1:]):
                        leaf[indices[1:]] = new
                        continue
                    leaf = memory[number] = np.full((count, *leaf.shape), leaf, order="F")
                if varies:
                    new = new[storing] if any(each.ndim for each in indices) else new[storing][-1]
                leaf[indices] = new

    return write
