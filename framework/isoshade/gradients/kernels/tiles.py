"""Sums the amounts of a tile of pixels in a way that suits a GPU.

The pixels of a large triangle all add to the same few words, and atomics on one word take turns. The four
channels of a texel lie together, and four invocations can add to them for the price of one atomic. So the
amounts wait for the end of the kernel, and go through shared memory. There each invocation takes one of
four places in the code for a run of pixels, and adds up those amounts that go to the same word.

The order of that is fixed, so the result is the same on every device.
"""

from collections import defaultdict
from collections.abc import Container
from functools import reduce
from typing import Any

from isoshade import ir
from isoshade.gradients.kernels.sums import MOST_ADDED_TOGETHER, Sums, Term
from isoshade.gradients.kernels.words import compiled
from isoshade.ir.build import TRUE, element, load, zero
from isoshade.lang import ivec3, select
from isoshade.raster.kernels.memory import local_id, share

TILE = 8, 4, 1  # one warp, whose barriers cost next to nothing
_PIXELS = TILE[0] * TILE[1]
_RUNS = _PIXELS // 4
_AT_A_TIME = 16  # places in the code, whose amounts are in shared memory together
# Each takes two registers. A pixel's edges also add up to 12 amounts: to three corners, for four sides.
_MOST_DEFERRED = min(48, MOST_ADDED_TOGETHER - 12)


def _shared(scalar: ir.Scalar) -> tuple[Any, Any]:
    """`(run, place, pixel) -> value` and `(run, place, pixel, value)`, for an array in shared memory.

    One more word after each run is for its last total, and keeps the readers in different banks.
    """
    type = ir.Array(ir.Array(ir.Array(scalar, _AT_A_TIME + 1), 4), _RUNS)
    array: Any = load(ir.Variable(f"{scalar}s", type, ir.Space.SHARED, zeroed=False))
    reading, writing = ([ir.Variable(name, ir.INT) for name in ("run", "place", "pixel")] for _ in range(2))
    read, written = (reduce(element, map(load, each), array) for each in (reading, writing))
    value = ir.Variable("value", scalar)
    return (
        ir.Function("get", (*reading,), scalar, (ir.Return(read),)),
        ir.Function("put", (*writing, value), None, (ir.Assign(written, load(value)),)),
    )


(_word_at, _put_word), (_amount_at, _put_amount) = _shared(ir.INT), _shared(ir.FLOAT)
_HAS_RUN = load(ir.Variable("has_run", ir.BOOL, ir.Space.SHARED))


class Tiles:
    """`wanted` says whether the kernel must run for an id. See `in_tiles` for the ids."""

    def __init__(self, sums: Sums, wanted: ir.Function) -> None:
        self._sums, self._wanted = sums, wanted
        self._deferred: dict[str, list[Term]] = defaultdict(list)

    def add(self, name: str, word: ir.Expression, amount: ir.Expression) -> ir.Block:
        if sum(map(len, self._deferred.values())) == _MOST_DEFERRED:
            return (self._sums.add(name, word, amount),)
        term = (
            load(ir.Variable("word", ir.INT, ir.Space.PRIVATE)),
            load(ir.Variable("amount", ir.FLOAT, ir.Space.PRIVATE)),
        )
        self._deferred[name].append(term)
        # Only in a loop is there an earlier amount.
        return self._sums.add(name, *term), *map(ir.Assign, term, (word, amount))

    def entry(self, inner: ir.Function, crowded: Container[str]) -> ir.Function:
        """The `crowded` buffers are worth adding up over the whole tile."""
        exchanges = tuple(
            self._exchange(name, terms[first : first + _AT_A_TIME], name in crowded)
            for name, terms in self._deferred.items()
            for first in range(0, len(terms), _AT_A_TIME)
        )
        run = ir.If(ir.Call(ir.BOOL, self._wanted, ()), (ir.Assign(_HAS_RUN, TRUE), ir.Invoke(inner, ())))
        return ir.Function(inner.name, (), None, (run, ir.Invoke(share, ()), ir.If(_HAS_RUN, exchanges)))

    def _exchange(self, name: str, terms: list[Term], is_crowded: bool) -> ir.Statement:
        terms = terms + [(zero(ir.INT), zero(ir.FLOAT))] * (-len(terms) % 4)
        values = [*(word for word, _ in terms), *(amount for _, amount in terms)]
        add = self._sums.adder(name, len(terms))
        function = compiled(_exchange, add, is_crowded, *[each.type for each in values])
        return ir.Invoke(function, tuple(values))


def _exchange(add: Any, is_crowded: bool, *values: Any) -> None:
    """`values` are the words and then the amounts. A run has as many pixels as there are of each."""
    count, pixel = len(values) // 2, local_id.y * TILE[0] + local_id.x
    places = [divmod(n * _PIXELS + pixel, count) for n in range(count // 4)]
    [_put_word(places[n // 4][0], n % 4, places[n // 4][1], values[n]) for n in range(count)]
    [_put_amount(places[n // 4][0], n % 4, places[n // 4][1], values[count + n]) for n in range(count)]
    share()
    words = tuple([_word_at(pixel >> 2, pixel & 3, n) for n in range(count)])
    amounts = tuple([_amount_at(pixel >> 2, pixel & 3, n) for n in range(count)])
    totals = _merged(words, amounts, 0.0)
    last = _merged_with_other_runs(words[-1], totals[-1], pixel >> 2, pixel & 3) if is_crowded else totals[-1]
    share()
    add(*words, *totals[:-1], last)


def _merged_with_other_runs(word: int, total: float, run: int, place: int) -> float:
    """For the last amount of a run. Of all those for one word, the latest becomes their sum."""
    _put_word(run, place, _AT_A_TIME, word)
    _put_amount(run, place, _AT_A_TIME, total)
    share()
    is_alike = tuple([_word_at(n, place, _AT_A_TIME) == word for n in range(_RUNS)])
    alike = tuple([select(each, _amount_at(n, place, _AT_A_TIME), 0.0) for n, each in enumerate(is_alike)])
    latest = max([select(each, n, 0) for n, each in enumerate(is_alike)])
    return float(select(latest > run, 0.0, sum(alike[1:], alike[0])))


def _merged(words: Any, amounts: Any, carried: float) -> Any:
    """Of amounts in a row for one word, the last becomes their sum, and the others zero."""
    total = carried + amounts[0]
    if len(words) == 1:
        return (total,)
    goes_on = words[0] == words[1]
    return (0.0 if goes_on else total, *_merged(words[1:], amounts[1:], total if goes_on else 0.0))


def in_tiles(size: tuple[int, ...]) -> tuple[int, ...]:
    """The size to launch for so many columns, rows and pictures.

    Each row of tiles goes through all the pictures, so that tiles which run together share few words.
    """
    width, height, pictures = size
    return width + -width % TILE[0], pictures * TILE[1], -(-height // TILE[1])


def untiled(id: ivec3) -> ivec3:
    """The column, the row and the picture for an id of that launch. The first two may be past the end."""
    return ivec3(id.x, id.z * TILE[1] + id.y % TILE[1], id.y // TILE[1])
