"""Where values are kept: as lists of scalars, their leaves, or in memory."""

import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from isoshade import ir
from isoshade_llvm.emitter.values import ZEROS, Value

# An array is kept in registers if it is short or has few leaves: an index is a `select` for each leaf.
_SHORT_ARRAY, _FEW_LEAVES, _MOST_LEAVES = 4, 16, 256

_TYPES_REMEMBERED = 4096
_PACKING = {ir.FLOAT: "f", ir.INT: "i", ir.UINT: "I", ir.BOOL: "I", ir.INT64: "q", ir.UINT64: "Q"}


class Memory(NamedTuple):
    """| kind     | belongs to      | layout                                                        |
    |----------|-----------------|---------------------------------------------------------------|
    | storage  | the dispatch    | elements side by side, as the IR has them                     |
    | uniform  | the dispatch    | the same                                                      |
    | table    | the kernel      | by column: an array for each leaf of the innermost element    |
    | shared   | a workgroup     | by column, so that neighbouring lanes touch neighbouring words |
    | local    | each invocation | by column, with the lanes of a gang side by side in each word |
    """

    kind: Literal["storage", "uniform", "table", "shared", "local"]
    pointer: str  # a typed operand
    read_only: bool = False
    addresses: Value | None = None  # added to `pointer`, where it differs between lanes

    @property
    def by_column(self) -> bool:
        return self.kind not in ("storage", "uniform")


@dataclass(frozen=True, slots=True)
class Place:
    """A value in memory, whose first leaf is `offset + index * pitch` bytes in.

    By column, `pitch` is that leaf's own size, and each column has `rows` entries.
    """

    type: ir.Type
    memory: Memory
    offset: int = 0
    index: Value = ZEROS[ir.INT]
    pitch: int = 0
    rows: int = 1


@lru_cache(_TYPES_REMEMBERED)
def leaves_of(type: ir.Type) -> tuple[ir.Scalar, ...]:
    if isinstance(type, ir.Scalar):
        return (type,)
    return tuple(leaf for part in ir.parts_of(type) for leaf in leaves_of(part))


@lru_cache(_TYPES_REMEMBERED)
def is_bulky(type: ir.Type) -> bool:
    """Whether values of the type are kept in memory."""
    if isinstance(type, ir.Array):
        if type.length is None or is_bulky(type.element):
            return True
        most = _MOST_LEAVES if type.length <= _SHORT_ARRAY else _FEW_LEAVES
        return type.length * len(leaves_of(type.element)) > most
    return isinstance(type, ir.Struct) and any(map(is_bulky, ir.parts_of(type)))


def size_of(type: ir.Type) -> int:
    """In bytes, for one row. A bool takes 4."""
    if isinstance(type, ir.Scalar):
        return type.bits // 8
    if isinstance(type, ir.Array):
        return size_of(type.element) * (type.length or 0)
    return offsets_in(type)[-1]


@lru_cache(_TYPES_REMEMBERED)
def offsets_in(type: ir.Type) -> tuple[int, ...]:
    """Where each part of a vector, matrix or struct starts in one row, and then where the last ends."""
    offsets, end = [], 0
    for part in ir.parts_of(type):
        offsets.append(end + -end % _alignment(part))
        end = offsets[-1] + size_of(part)
    return (*offsets, end + -end % _alignment(type))


def _alignment(type: ir.Type) -> int:
    if isinstance(type, ir.Scalar):
        return size_of(type)
    return max(map(_alignment, (type.element,) if isinstance(type, ir.Array) else ir.parts_of(type)))


def by_column(type: ir.Type, rows: list[ir.Value]) -> bytes:
    """The bytes of a table."""
    if isinstance(type, ir.Scalar):
        return struct.pack(f"<{len(rows)}{_PACKING[type]}", *rows)
    composites = [row for row in rows if isinstance(row, tuple)]
    if isinstance(type, ir.Array):
        return by_column(type.element, [element for row in composites for element in row])
    data = b""
    for number, (part, end) in enumerate(zip(ir.parts_of(type), offsets_in(type)[1:], strict=True)):
        data = (data + by_column(part, [row[number] for row in composites])).ljust(end * len(rows), b"\0")
    return data
