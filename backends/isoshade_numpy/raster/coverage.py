"""Which samples each primitive covers. All sums and products are of whole numbers, and exact."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from isoshade.backend import Rect
from isoshade_numpy.arrays import Array, enumerate_runs, pick
from isoshade_numpy.raster.shapes import PIXEL, SAMPLES, Shapes

_HALF = PIXEL // 2
_ROWS_AT_ONCE = 1 << 14

# Given primitives, a height for each, and a sample's offset across its pixel: the columns that they
# start at and stop before.
_Spans: TypeAlias = Callable[[Array, Array, float], tuple[Array, Array]]


class Fragments(NamedTuple):
    primitive: Array  # a scalar if they are all of one, and so all of different pixels
    x: Array
    y: Array
    covered: Array = None  # by fragment and sample; None if whole pixels are

    def take(self, index: Array) -> "Fragments":
        return Fragments(pick(self.primitive, index), self.x[index], self.y[index])


def fragments(shapes: Shapes, scissor: Rect, samples: int, limit: int) -> Iterator[Fragments]:
    """In the order of the primitives, and at most `limit` at a time."""
    if len(shapes.x) == 2:
        return _lines(shapes.x, shapes.y, scissor, limit)
    outline = _triangles(shapes.x, shapes.y) if len(shapes.x) == 3 else _squares(shapes)
    return _filled(*outline, scissor, SAMPLES[samples] * PIXEL, limit)


def _first_at(position: Array, offset: float) -> Array:
    """The first pixel whose sample is at `position` or past it."""
    return np.ceil((position - offset) / PIXEL)


def _one_if_same(owners: Array) -> Array:
    return owners[0] if owners[0] == owners[-1] else owners


def _triangles(x: Array, y: Array) -> tuple[Array, Array, _Spans]:
    xs, ys = list(x), list(y)
    for a, b in ((0, 1), (1, 2), (0, 1)):  # sorts the corners from the top down
        swap = ys[a] > ys[b]
        for each in (xs, ys):
            change = (each[b] - each[a]) * swap
            each[a], each[b] = each[a] + change, each[b] - change
    # The long edge, the upper one and the lower one: each meets height h at (base + h * run) / rise.
    edges = [(xs[a], ys[a], xs[b] - xs[a], ys[b] - ys[a]) for a, b in ((0, 2), (0, 1), (1, 2))]
    left, top, run, rise = map(np.concatenate, zip(*edges, strict=True))
    base, count = left * rise - top * run, x.shape[1]

    def spans(primitive: Array, height: Array, offset: float) -> tuple[Array, Array]:
        short = primitive + count + count * (height >= ys[1][primitive])
        ends = []
        for edge in (primitive, short):
            divisor = rise[edge]
            ends.append(np.ceil((base[edge] + height * run[edge] - offset * divisor) / (divisor * PIXEL)))
        return np.minimum(*ends), np.maximum(*ends)

    return ys[0], ys[2], spans


def _squares(shapes: Shapes) -> tuple[Array, Array, _Spans]:
    (x,), (y,), half = shapes.x, shapes.y, shapes.sizes * _HALF
    left, right = x - half, x + half

    def spans(primitive: Array, height: Array, offset: float) -> tuple[Array, Array]:
        return _first_at(left[primitive], offset), _first_at(right[primitive], offset)

    return y - half, y + half, spans


def _filled(
    top: Array, bottom: Array, spans: _Spans, scissor: Rect, samples: Array, limit: int
) -> Iterator[Fragments]:
    """The top-left rule: a shape has the samples on its top and its left, and not on its bottom or right."""
    left, upper, width, height = scissor
    first_rows = _clamped(_first_at(top, samples[:, 1].max()), upper, height)
    row_counts = _clamped(_first_at(bottom, samples[:, 1].min()), upper, height) - first_rows
    for primitive, row in enumerate_runs(row_counts, _ROWS_AT_ONCE):
        row += first_rows[primitive]
        starts, stops = [], []
        for across, down in samples:
            level = row * PIXEL + down
            start, stop = spans(primitive, level, across)
            if len(samples) > 1:
                misses = (level < top[primitive]) | (level >= bottom[primitive]) | (start == stop)
                start, stop = np.where(misses, np.inf, start), np.where(misses, -np.inf, stop)
            starts.append(_clamped(start, left, width))
            stops.append(_clamped(stop, left, width))
        first = np.minimum.reduce(starts)
        for span, x in enumerate_runs(np.maximum(np.maximum.reduce(stops) - first, 0), limit):
            x += first[span]
            owner = primitive[span[0]] if primitive[span[0]] == primitive[span[-1]] else primitive[span]
            if len(samples) == 1:
                yield Fragments(owner, x, row[span])
                continue
            inside = [
                (start[span] <= x) & (x < stop[span]) for start, stop in zip(starts, stops, strict=True)
            ]
            if len(hit := np.flatnonzero(np.logical_or.reduce(inside))):
                yield Fragments(owner, x, row[span]).take(hit)._replace(covered=np.stack(inside, axis=1)[hit])


def _clamped(pixels: Array, start: Array, size: Array) -> Array:
    return np.minimum(np.maximum(pixels, start), start + size).astype(np.intp)


def _lines(x: Array, y: Array, scissor: Rect, limit: int) -> Iterator[Fragments]:
    """Bresenham's lines, by the diamond-exit rule: a pixel is drawn if the line leaves its diamond.

    Ties are settled as if both ends lay a little to the left, and far less than that upwards.
    """
    left, top, width, height = scissor
    steep: Array = abs(y[1] - y[0]) > abs(x[1] - x[0])
    along, aside = np.where(steep, (y, x), (x, y))
    run, rise = along[1] - along[0], aside[1] - aside[0]
    across, down = x % PIXEL - _HALF, y % PIXEL - _HALF
    down[down == -_HALF] = _HALF
    across[across == -_HALF] = _HALF
    distance = abs(across) + abs(down)
    in_diamond = (distance < _HALF) | ((distance == _HALF) & (across > 0))
    # An end in a diamond counts as not yet at that pixel's centre, whichever way the line goes.
    bounds = np.where(in_diamond, np.ceil(along / PIXEL) - (run > 0), _first_at(along, _HALF))
    bounds = _clamped(bounds, np.where(steep, top, left), np.where(steep, height, width))
    first = bounds.min(axis=0)
    ties_go_on = ~steep & (run * rise > 0)
    for line, step in enumerate_runs(bounds.max(axis=0) - first, limit):
        step += first[line]
        reach = aside[0][line] * run[line] + (step * PIXEL + _HALF - along[0][line]) * rise[line]
        reach /= run[line] * PIXEL
        other = np.where(ties_go_on[line], np.floor(reach), np.ceil(reach) - 1).astype(np.intp)
        column, row = np.where(steep[line], other, step), np.where(steep[line], step, other)
        shown = np.flatnonzero(
            (column >= left) & (column < left + width) & (row >= top) & (row < top + height)
        )
        if len(shown):
            yield Fragments(_one_if_same(line[shown]), column[shown], row[shown])
