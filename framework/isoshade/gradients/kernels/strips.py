"""Lets one invocation do the work of several rows, and sum its amounts in a way that suits a GPU.

The pixels of a large triangle all add to the same few words, and atomics on one word take turns. So what
the rows give to one word is added up first. The other amounts wait for the end of their row, where all
their reads can be under way at once.

A strip's length depends only on the size of the run, so the result is the same on every device.
"""

from collections import defaultdict
from collections.abc import Set
from typing import Any, NamedTuple

from isoshade import ir
from isoshade.gradients.kernels.sums import Sums, Term
from isoshade.gradients.kernels.words import global_id, invocations_in
from isoshade.ir.build import component, constant, load, primitive, zero
from isoshade.raster.linking.copying import Renaming

INVOCATIONS_TO_FILL = 1 << 18  # a large GPU; only a run with more has strips
MOST_ROWS = 16
_MOST_DEFERRED = 48  # each takes two registers, or four if it is held

ROWS: Any = ir.Variable("<rows of a strip, and of the run>", ir.Vector(ir.INT, 2), ir.Space.UNIFORM)


class StripOptions(NamedTuple):
    wanted: ir.Function  # says whether the kernel must run for an id
    crowded: Set[str]  # the inputs of which the rows of a strip tend to read the same words


class Strips:
    def __init__(self, module: ir.Module, sums: Sums, options: StripOptions) -> None:
        self._id, self._sums, self._options = global_id(module), sums, options
        self._deferred: dict[str, list[Term]] = defaultdict(list)

    def add(self, name: str, word: ir.Expression, amount: ir.Expression) -> ir.Block:
        if sum(map(len, self._deferred.values())) == _MOST_DEFERRED:
            return (self._sums.add(name, word, amount),)
        self._deferred[name].append(term := _new_term())
        # Only in a loop is there an earlier amount.
        return self._sums.add(name, *term), *map(ir.Assign, term, (word, amount))

    def entry(self, inner: ir.Function) -> ir.Function:
        """Runs `inner` for each row of a strip. One more round, with no row, sums what is still held."""
        at, row = load(ir.Variable("id", self._id.type, ir.Space.PRIVATE)), load(ir.Variable("row", ir.INT))
        rows, height, y = component(load(ROWS), 0), component(load(ROWS), 1), component(at, 1)
        renamed = Renaming({self._id: at.variable}).function
        run = ir.If(ir.Call(ir.BOOL, renamed(self._options.wanted), ()), (ir.Invoke(renamed(inner), ()),))
        is_row = primitive("and", primitive("lt", row, rows), primitive("lt", y, height))
        ends = (each for name, terms in self._deferred.items() for each in self._end_of_row(name, terms))
        step = tuple(ir.Assign(each, primitive("add", each, 1)) for each in (row, y))
        body = (
            ir.Assign(at, load(self._id)),
            ir.Assign(y, primitive("mul", y, rows)),
            ir.Assign(row, zero(ir.INT)),
            ir.Loop(primitive("le", row, rows), (ir.If(is_row, (run,)), *ends), step, None, MOST_ROWS + 1),
        )
        return ir.Function(inner.name, (), None, body)

    def _end_of_row(self, name: str, terms: list[Term]) -> ir.Block:
        held = map(_exchange_with_held, terms) if name in self._options.crowded else ()
        resets = (ir.Assign(place, zero(place.type)) for term in terms for place in term)
        return *(each for block in held for each in block), self._sums.add_together(name, terms), *resets


def _new_term() -> Term:
    word, amount = (
        ir.Variable("word", ir.INT, ir.Space.PRIVATE),
        ir.Variable("amount", ir.FLOAT, ir.Space.PRIVATE),
    )
    return load(word), load(amount)


def _exchange_with_held(term: Term) -> ir.Block:
    """Holds the row's amount back. If it is nothing, or for another word, the held one takes its place."""
    (word, amount), (held_word, held), nothing = term, _new_term(), constant(ir.FLOAT, 0)
    joins, total = load(ir.Variable("joins", ir.BOOL)), load(ir.Variable("total", ir.FLOAT))
    new_word = load(ir.Variable("new_word", ir.INT))
    return (
        ir.Assign(
            joins, primitive("and", primitive("eq", word, held_word), primitive("ne", amount, nothing))
        ),
        ir.Assign(total, primitive("choose", joins, primitive("add", held, amount), amount)),
        ir.Assign(amount, primitive("choose", joins, nothing, held)),
        ir.Assign(new_word, word),
        ir.Assign(word, held_word),
        ir.Assign(held_word, new_word),
        ir.Assign(held, total),
    )


def in_strips(size: tuple[int, ...]) -> tuple[tuple[int, ...], dict[str, object]]:
    """The size to launch for a run of two or three axes, and the hidden uniform that goes with it."""
    width, height, *rest = size
    rows = min(max(invocations_in(size) // INVOCATIONS_TO_FILL, 1), MOST_ROWS)
    return (width, -(-height // rows), *rest), {ROWS.name: (rows, height)}
