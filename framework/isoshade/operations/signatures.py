"""The notation for an operation's types, and the choice among its overloads.

A signature is overloads joined by `|`, tried in order: `"I, I -> I | F, F -> F"`.

- `F`, `I`, `U`, `B`: a float, int, uint or bool, or a vector of them. All have one size, and a
  scalar argument is repeated to it.
- `vecN`, `matCxR`, ...: each capital stands for one size from 2 to 4.
- `T`: any one type.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from isoshade import ir

SIZES = (2, 3, 4)
FAMILIES = {"F": ir.FLOAT, "I": ir.INT, "U": ir.UINT, "B": ir.BOOL}
VECTORS = tuple(ir.Vector(scalar, size) for scalar in ir.SHADER_SCALARS for size in SIZES)
MATRICES = tuple(ir.Matrix(columns, rows) for columns in SIZES for rows in SIZES)
_NAMED: dict[str, ir.Type] = {
    **{str(scalar): scalar for scalar in ir.SHADER_SCALARS},
    **{str(vector): vector for vector in VECTORS},
    **{f"mat{matrix.columns}x{matrix.rows}": matrix for matrix in MATRICES},
}

# An argument's type, or None for an integer literal, which can also serve as a uint.
Kind = ir.Type | None


class Overload(NamedTuple):
    parameters: tuple[str, ...]
    results: tuple[str, ...]


class Instance(NamedTuple):
    """An overload with its sizes chosen."""

    parameters: tuple[ir.Type, ...]
    result: ir.Type


def tuple_type(types: Sequence[ir.Type]) -> ir.Struct:
    return ir.Struct("tuple", tuple((str(number), type) for number, type in enumerate(types)))


def sequence_type(types: Sequence[ir.Type]) -> ir.Array | ir.Struct:
    """The type of a tuple of values: an array if they have one type."""
    return ir.Array(types[0], len(types)) if types.count(types[0]) == len(types) else tuple_type(types)


@cache
def overloads(signature: str) -> tuple[Overload, ...]:
    halves = (text.split("->") for text in signature.replace(" ", "").split("|"))
    return tuple(Overload(tuple(left.split(",")), tuple(right.split(","))) for left, right in halves)


def instances(overload: Overload, anything: Sequence[ir.Type] = ()) -> Iterator[Instance]:
    """Every choice of sizes, smallest first. `T` takes each of `anything` in turn."""
    if "T" not in overload.parameters:
        yield from _sized(overload)
        return
    for type in anything:
        named = {**_NAMED, "T": type}
        yield Instance(tuple(named[name] for name in overload.parameters), named[overload.results[0]])


@cache
def _sized(overload: Overload) -> tuple[Instance, ...]:
    names = (*overload.parameters, *overload.results)
    letters = sorted(set(re.findall("[NCRK]", "".join(names))))
    found = []
    for size in (1, *SIZES) if FAMILIES.keys() & names else (1,):
        named = {**_NAMED, **{letter: ir.shaped(scalar, size) for letter, scalar in FAMILIES.items()}}
        for sizes in product("234", repeat=len(letters)):
            digits = str.maketrans("".join(letters), "".join(sizes))
            types = [named[name.translate(digits)] for name in names]
            parameters, results = types[: len(overload.parameters)], types[len(overload.parameters) :]
            found.append(Instance(tuple(parameters), sequence_type(results) if results[1:] else results[0]))
    return tuple(found)


def widens(kind: Kind, target: ir.Type, repeat: bool = False) -> bool:
    """Whether a value converts to `target` implicitly. With `repeat`, a scalar may fill a vector."""
    source = ir.INT if kind is None else kind
    if not isinstance(source, ir.Scalar | ir.Vector) or not isinstance(target, ir.Scalar | ir.Vector):
        return source == target
    if ir.size_of(source) != ir.size_of(target) and not (repeat and isinstance(source, ir.Scalar)):
        return False
    old, new = ir.scalar_of(source), ir.scalar_of(target)
    return old is new or old is ir.BOOL or new is ir.FLOAT or (kind is None and new is ir.UINT)


def first_match(signature: str, kinds: tuple[Kind, ...]) -> Instance | None:
    types = [ir.INT if kind is None else kind for kind in kinds]
    for overload in overloads(signature):
        if len(overload.parameters) == len(kinds):
            repeats = [name in FAMILIES for name in overload.parameters]
            for instance in instances(overload, types):
                if all(map(widens, kinds, instance.parameters, repeats)):
                    return instance
    return None


def describe_overload(overload: Overload) -> str:
    results = ", ".join(overload.results)
    return f"({', '.join(overload.parameters)}) -> {f'({results})' if overload.results[1:] else results}"
