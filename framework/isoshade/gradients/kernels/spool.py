"""Saves the second pass of an exact sum from working its amounts out again.

That suits a kernel whose amounts are few and slow to find. The first pass puts them on a *spool*, in entries
of one length. If all fitted, each invocation of the second pass only adds one entry. If not, it runs in full.
The sums are the same either way.
"""

from math import prod
from typing import Any

import numpy as np

from isoshade import ir
from isoshade.api.device import Device
from isoshade.gradients import memory
from isoshade.gradients.kernels.sums import MEASURING, Sums
from isoshade.gradients.kernels.words import accessor, compiled, storage, store
from isoshade.ir.build import load, primitive
from isoshade.lang import float_bits_to_int, int_bits_to_float

MOST_ENTRIES = 1 << 19

# The number of entries comes first, and then each of their columns: the starts, and the bits of the amounts.
_spool: Any = storage("<spool>", ir.INT)
_room: Any = ir.Variable("<room on the spool>", ir.INT, ir.Space.UNIFORM)
_lengthen = accessor(_spool, "add")


class Spool:
    """An entry adds to so many `rows`, each of `length` words that lie side by side.

    `add` takes the start of each row, and then all the amounts. It must be the kernel's only way to add.
    """

    def __init__(self, sums: Sums, name: str, rows: int, length: int) -> None:
        self._sums, self._rows, self._columns = sums, rows, rows + rows * length
        types = *[ir.INT] * rows, *[ir.FLOAT] * (rows * length)
        self.add = self._add = compiled(_add_rows, sums.adder(name, rows * length), rows, *types)
        if sums.exact:
            self.add = compiled(_keep_and_add, self._add, rows, *types)
            sums.changed_once.add(_spool.name)

    def entry(self, inner: ir.Function, invocation: ir.Expression) -> ir.Function:
        if not self._sums.exact:
            return inner
        must_run = primitive("or", load(MEASURING), ir.Call(ir.BOOL, compiled(_has_overflowed), ()))
        columns = range(self._rows), range(self._rows, self._columns)
        add_entry = ir.Invoke(compiled(_add_entry, self._add, *columns, ir.INT), (invocation,))
        return ir.Function(inner.name, (), None, (ir.If(must_run, (ir.Invoke(inner, ()),), (add_entry,)),))

    def inputs(self, device: Device, size: tuple[int, ...]) -> dict[str, Any]:
        """An empty spool, for a run of that size."""
        if not self._sums.exact:
            return {}
        room = min(prod(size), MOST_ENTRIES)  # no more than the invocations, as each adds only one entry
        length = 1 << (room - 1).bit_length()  # a power of two, so that runs share a buffer
        spool = memory.blank(device, (1 + self._columns * length,), np.int32)
        memory.clear(spool, 0, 1)
        return {_spool.name: spool, _room.name: room}


def _add_rows(add: Any, rows: int, *values: Any) -> None:
    add(*[start + n for start in values[:rows] for n in range(len(values) // rows - 1)], *values[rows:])


def _keep_and_add(add: Any, rows: int, *values: Any) -> None:
    if MEASURING:
        entry = _lengthen(0, 1)
        if entry < _room:
            columns = (*values[:rows], *[float_bits_to_int(each) for each in values[rows:]])
            [store(_spool, _place_of(entry, n), each) for n, each in enumerate(columns)]
    add(*values)


def _has_overflowed() -> bool:
    return bool(_spool[0] > _room)


def _add_entry(add: Any, of_starts: range, of_amounts: range, entry: int) -> None:
    if entry < _spool[0]:
        amounts = [int_bits_to_float(_spool[_place_of(entry, column)]) for column in of_amounts]
        add(*[_spool[_place_of(entry, column)] for column in of_starts], *amounts)


def _place_of(entry: int, column: int) -> int:
    return int(1 + column * _room + entry)
