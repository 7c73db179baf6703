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

# The number of entries comes first, and then each of their columns: the words, and the bits of the amounts.
_spool: Any = storage("<spool>", ir.INT)
_room: Any = ir.Variable("<room on the spool>", ir.INT, ir.Space.UNIFORM)
_lengthen = accessor(_spool, "add")


class Spool:
    """`add` is as `sums.adder(name, count)`, and must be the kernel's only way to add."""

    def __init__(self, sums: Sums, name: str, count: int) -> None:
        self._sums, self._count = sums, count
        self.add = self._add = sums.adder(name, count)
        if sums.exact:
            self.add = compiled(_keep_and_add, self._add, *[ir.INT] * count, *[ir.FLOAT] * count)
            sums.changed_once.add(_spool.name)

    def entry(self, inner: ir.Function, invocation: ir.Expression) -> ir.Function:
        if not self._sums.exact:
            return inner
        must_run = primitive("or", load(MEASURING), ir.Call(ir.BOOL, compiled(_has_overflowed), ()))
        add_entry = ir.Invoke(compiled(_add_entry, self._add, range(self._count), ir.INT), (invocation,))
        return ir.Function(inner.name, (), None, (ir.If(must_run, (ir.Invoke(inner, ()),), (add_entry,)),))

    def inputs(self, device: Device, size: tuple[int, ...]) -> dict[str, Any]:
        """An empty spool, for a run of that size."""
        if not self._sums.exact:
            return {}
        room = min(1 << prod(size).bit_length() >> 1, MOST_ENTRIES)  # a power of two, so that runs share one
        spool = memory.blank(device, (1 + 2 * self._count * room,), np.int32)
        memory.clear(spool, 0, 1)
        return {_spool.name: spool, _room.name: room}


def _keep_and_add(add: Any, *values: Any) -> None:
    if MEASURING:
        entry, count = _lengthen(0, 1), len(values) // 2
        if entry < _room:
            columns = (*values[:count], *[float_bits_to_int(each) for each in values[count:]])
            [store(_spool, _place_of(entry, n), each) for n, each in enumerate(columns)]
    add(*values)


def _has_overflowed() -> bool:
    return bool(_spool[0] > _room)


def _add_entry(add: Any, terms: range, entry: int) -> None:
    if entry < _spool[0]:
        amounts = [int_bits_to_float(_spool[_place_of(entry, len(terms) + n)]) for n in terms]
        add(*[_spool[_place_of(entry, n)] for n in terms], *amounts)


def _place_of(entry: int, column: int) -> int:
    return int(1 + column * _room + entry)
