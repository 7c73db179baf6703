"""Moves large constant tables into a buffer.

lavapipe builds a private copy of a table in every invocation, with a store for each number and lane. That
is slow to run, and the time to compile it grows faster than the table. NVIDIA's OpenGL driver does the same
with a table that is not `const`, and may refuse to link one of some hundreds of numbers.
"""

import struct
from collections.abc import Iterator
from dataclasses import replace

from isoshade import ir
from isoshade.backend import Program
from isoshade.compiler.layout import is_large
from isoshade.compiler.memory import WordAccess, indices_in
from isoshade.compiler.resources import with_extra_buffer
from isoshade.ir import Expression, Space, Variable
from isoshade.ir.build import load, part

_FORMATS = {ir.FLOAT: "f", ir.INT: "i", ir.UINT: "I", ir.BOOL: "I"}


def move_tables_to_buffer(program: Program) -> tuple[Program, bytes]:
    """The program with one more buffer, and that buffer's contents. They are empty if it needs none."""
    tables: dict[int, tuple[ir.Type, ir.Value]] = {}  # by the identity of the value, as 0.0 equals -0.0
    for module in program.modules:
        for node in ir.walk(*module.entry.body, calls=True):
            if isinstance(node, ir.Index) and (table := _table_under(node)):
                tables[id(table[1])] = table
    if not tables:
        return program, b""
    program, words = with_extra_buffer(program, "tables", written=False)
    whole = ir.Struct("Tables", tuple((f"table{n}", type) for n, (type, _) in enumerate(tables.values())))
    reader = _TableReader(Variable("tables", whole), words, list(tables))
    modules = [replace(reader.module(each), variables=(*each.variables, words)) for each in program.modules]
    contents = b"".join(word for table in tables.values() for word in _packed(*table))
    return program._replace(modules=tuple(modules)), contents


def _table_under(place: Expression) -> tuple[ir.Type, ir.Value] | None:
    """The large constant that `place` is an element or a field of."""
    while isinstance(place, ir.Index | ir.Field):
        place = place.base
    if isinstance(place, ir.Constant):
        value: ir.Value | None = place.value
    elif isinstance(place, ir.Load) and place.variable.space is Space.CONSTANT:
        value = place.variable.value
    else:
        return None
    return (place.type, value) if value is not None and is_large(place.type) else None


class _TableReader(ir.Rewriter):
    def __init__(self, tables: Variable, words: Variable, identities: list[int]) -> None:
        super().__init__()
        self._memory = WordAccess(tables, words)
        self._fields = {identity: part(load(tables), n) for n, identity in enumerate(identities)}

    def expression(self, old: Expression) -> Expression:
        table = _table_under(old) if isinstance(old, ir.Index | ir.Field) else None
        if table is None or id(table[1]) not in self._fields:
            return super().expression(old)
        return self._memory.read(_with_root(old, self._fields[id(table[1])]), self.each(indices_in(old)))


def _with_root(place: Expression, root: Expression) -> Expression:
    return (
        replace(place, base=_with_root(place.base, root)) if isinstance(place, ir.Index | ir.Field) else root
    )


def _packed(type: ir.Type, value: ir.Value) -> Iterator[bytes]:
    """In the order of `layout`, where a matrix goes row by row."""
    if not isinstance(value, tuple):
        yield struct.pack(f"={_FORMATS[ir.scalar_of(type)]}", value)
    elif isinstance(type, ir.Matrix):
        columns = [list(_packed(type.column, column)) for column in value]
        yield from (column[row] for row in range(type.rows) for column in columns)
    else:
        for inner, item in zip(ir.parts_of(type), value, strict=True):
            yield from _packed(inner, item)
