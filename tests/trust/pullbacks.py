"""The steps that take gradients. The model carries each number forward with its slopes by all the arguments.

All are small integers, so the gradients are exact. A pullback is called later, when its inputs have changed.
"""

from dataclasses import dataclass

import numpy as np
import pytest

import isoshade as iso
from trust import shaders
from trust.model import Thing, nearest, values_of
from trust.resources import ResourceSteps


@dataclass(eq=False)
class Pullback(Thing):
    slopes: list  # for each argument, an array with the output's axes and then the argument's
    shape: tuple
    can_be_released = False


def through_kernels(start, gain, stages):
    """Rows of a value, its slope by `gain`, and its slopes by `start`."""
    length = len(start)
    first = rows = np.column_stack([start, np.zeros(length), np.eye(length)])
    gain = np.array([gain, 1, *np.zeros(length)])
    for name, places in stages:
        places = [nearest(values_of(places), at) for at in range(length)]
        if name == "gather":
            rows = np.array([_product(gain, rows[min(place, length - 1)]) for place in places])
        elif name == "multiply":
            rows = np.array([_product(*pair) for pair in zip(rows, first, strict=True)])
        elif name == "scatter":
            rows = np.array([rows[np.mod(places, length) == at].sum(axis=0) for at in range(length)])
        else:
            rows = np.vstack([np.zeros(length + 2), rows[1:]])
    return rows


def _product(a, b):
    return np.array([a[0] * b[0], *(a[0] * b[1:] + b[0] * a[1:])])


def _run_kernels(device, start, gain, stages):
    length = start.shape[0]

    def function(start, gain):
        current = device.buffer(start)
        for name, kernel, places in stages:
            if name == "multiply":
                kernel.run(length, source=start, result=current)
            elif name == "overwrite":
                current.write(np.zeros(1))
            else:
                source, current = current, device.buffer(np.zeros(length, "f4"))
                gains = {"gain": gain} if name == "gather" else {}
                kernel.run(length, source=source, places=places, result=current, **gains)
        return current

    return iso.vjp(function, start, gain)


def _run_draws(device, colors, size, batch, boxes, differs):
    """Gives nothing on a device that has no kernel rasteriser, and so must refuse."""
    pipeline = device.pipeline(shaders.box, shaders.tint, depth_test="less")
    target = device.target(*size, format="rgba32f", depth=True, batch=batch)

    def function(*colors):
        target.clear()
        for color, (rect, z, value) in zip(colors, boxes, strict=True):
            given = iso.each(color) if differs else color
            target.draw(pipeline, 6, rect=rect, size=size, z=z, value=value, color=given)
        return target

    if device.info.raster == "kernels":
        return iso.vjp(function, *colors)
    with pytest.raises(iso.Unsupported):
        iso.vjp(function, *colors)
    return None, None


def _pull(pullback, seed):
    return pullback and pullback(seed)


class GradientSteps(ResourceSteps):
    def _floats(self, shape):
        return (self._numbers_below(5, shape) - 2).astype(np.float32)

    def differentiate(self):
        start, gain = self._floats(self.random.choice((1, 4, 9))), float(self.random.randint(-2, 2))
        names = self.random.choices(
            ("gather", "multiply", "scatter", "overwrite"), k=self.random.randint(1, 4)
        )
        stages = [(name, self._int_source() if name in ("gather", "scatter") else ()) for name in names]
        given = tuple((name, name != "overwrite" and self._kernel(name), places) for name, places in stages)
        if results := self.call(self.devices, _run_kernels, start, gain, given):
            rows = through_kernels(start, gain, stages)
            self._keep_pullback(results, rows[:, 0], [rows[:, 2:], rows[:, 1]])

    def differentiate_draws(self):
        size, batch = (self.random.choice((3, 7)), 4), self.random.choice((None, 1, 3))
        differs = bool(batch) and self._chance(0.5)
        depths = self.random.sample((0.25, 0.5, 0.75), self.random.randint(1, 3))
        boxes = [(self._rect(size), z, self.random.randint(1, 3)) for z in depths]
        colors = tuple(self._floats((batch, 4) if differs else 4) for _ in boxes)

        weights = np.zeros((len(boxes), *size[::-1]))  # of each box's colour, in each pixel
        for number in np.argsort(depths)[::-1]:
            (x, y, width, height), _, value = boxes[number]
            covered = slice(max(y, 0), y + height), slice(max(x, 0), x + width)
            weights[:, *covered] = 0
            weights[number, *covered] = value
        pictures = np.eye(batch) if differs else np.ones(batch or ())
        formula = "yx,pq,cd->pyxcqd" if differs else "yx,...,cd->...yxcd"
        slopes = [np.einsum(formula, weight, pictures, np.eye(4)) for weight in weights]
        output = sum(
            np.tensordot(slope, color, color.ndim) for slope, color in zip(slopes, colors, strict=True)
        )
        results = self.call(self.devices, _run_draws, colors, size, batch, boxes, differs)
        self._keep_pullback(results, output, slopes)

    def _keep_pullback(self, results, output, slopes):
        outputs, pullbacks = zip(*results, strict=True)
        self.check(outputs, output.astype(np.float32))
        if any(pullbacks):
            pullback = self.keep(Pullback(slopes, output.shape), list(pullbacks))
            if self._chance(0.5):
                self._pull_back(pullback)

    def pull_back(self):
        if pullbacks := [thing for thing in self.things if isinstance(thing, Pullback) and thing.usable]:
            self._pull_back(self.random.choice(pullbacks))

    def _pull_back(self, pullback):
        seed = self._floats(pullback.shape)
        if results := self.call(pullback, _pull, seed):
            self.counts["gradients"] += 1
            for number, slope in enumerate(pullback.slopes):
                expected = np.tensordot(seed, slope, seed.ndim)  # a float, if the argument was one
                expected = expected.astype(np.float32) if expected.ndim else expected
                self.check([each and each[number] for each in results], expected)
