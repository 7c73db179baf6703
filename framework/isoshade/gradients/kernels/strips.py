"""Lets one invocation do the work of several rows, and add up what they give to one word before it sums that.

The pixels of a large triangle all add to the same few words, and atomics on one word take turns.
A strip's length depends only on the size of the run, so the result is the same on every device.
"""

from collections.abc import Callable
from typing import TypeAlias

from isoshade import ir
from isoshade.gradients.kernels.words import global_id, invocations_in
from isoshade.ir.build import component, load, primitive, zero
from isoshade.raster.linking.copying import Renaming

INVOCATIONS_TO_FILL = 1 << 18  # a large GPU; only a run with more has strips
_MOST_ROWS = 32
_MOST_HELD = 36  # each takes two registers

_ROWS = ir.Variable("<rows of a strip, and of the run>", ir.Vector(ir.INT, 2), ir.Space.UNIFORM)

Add: TypeAlias = Callable[[ir.Expression, ir.Expression], ir.Statement]  # takes a word and an amount


class Strips:
    def __init__(self, module: ir.Module) -> None:
        self._id = global_id(module)
        self._last_adds: list[ir.Statement] = []

    def held_back(self, add: Add, word: ir.Expression, amount: ir.Expression) -> ir.Statement:
        """Calls `add` only once this place in the code has gone on to another word, or the strip ends."""
        if len(self._last_adds) == _MOST_HELD:
            return add(word, amount)
        held = load(ir.Variable("held_word", ir.INT, ir.Space.PRIVATE))
        total = load(ir.Variable("held_amount", ir.FLOAT, ir.Space.PRIVATE))
        self._last_adds.append(add(held, total))
        return ir.If(
            primitive("eq", word, held),
            (ir.Assign(total, primitive("add", total, amount)),),
            (add(held, total), ir.Assign(held, word), ir.Assign(total, amount)),
        )

    def entry(self, inner: ir.Function) -> ir.Function:
        """Runs `inner` for each row of a strip."""
        at, row = load(ir.Variable("id", self._id.type, ir.Space.PRIVATE)), load(ir.Variable("row", ir.INT))
        rows, height, y = component(load(_ROWS), 0), component(load(_ROWS), 1), component(at, 1)
        one_row = ir.Invoke(Renaming({self._id: at.variable}).function(inner), ())
        step = tuple(ir.Assign(each, primitive("add", each, 1)) for each in (row, y))
        goes_on = primitive("and", primitive("lt", row, rows), primitive("lt", y, height))
        body = (
            ir.Assign(at, load(self._id)),
            ir.Assign(y, primitive("mul", y, rows)),
            ir.Assign(row, zero(ir.INT)),
            ir.Loop(goes_on, (one_row,), step, most_rounds=_MOST_ROWS),
            *self._last_adds,
        )
        return ir.Function(inner.name, (), None, body)


def in_strips(size: tuple[int, ...]) -> tuple[tuple[int, ...], dict[str, object]]:
    """The size to launch for a run of two or three axes, and the hidden uniform that goes with it."""
    width, height, *rest = size
    rows = min(max(invocations_in(size) // INVOCATIONS_TO_FILL, 1), _MOST_ROWS)
    return (width, -(-height // rows), *rest), {_ROWS.name: (rows, height)}
