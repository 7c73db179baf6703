"""Judges `iso.vjp` by central differences of the pictures that the function draws without it."""

import numpy as np
import pytest

import isoshade as iso


def assert_matches_differences(function, arguments, steps, where=1.0, tolerance=0.01, seed=0):
    """Along a random direction for each argument, of about the size of its step.

    The loss weighs each number of each output at random, and by `where`, which goes by row and column.
    """
    random = np.random.default_rng(seed)
    outputs, pullback = iso.vjp(lambda *given: _as_tuple(function(*given)), *arguments)
    for taped, plain in zip(outputs, _read(function, arguments), strict=True):
        assert np.array_equal(taped, plain), "taping changed the picture"
    weights = tuple(random.uniform(0.5, 1.5, each.shape) * _by_pixel(where, each) for each in outputs)
    for number, (gradient, step) in enumerate(zip(pullback(weights), steps, strict=True)):
        # Its signs follow the gradient's in the main, so that the parts do not cancel.
        signs = np.where(np.asarray(gradient) < 0, -1, 1)
        direction = step * signs * random.uniform(-0.3, 1, np.shape(gradient))
        losses = []
        for sign in 1, -1:
            moved = [*arguments[:number], arguments[number] + sign * direction, *arguments[number + 1 :]]
            losses.append(
                sum(
                    (each * weight).sum()
                    for each, weight in zip(_read(function, moved), weights, strict=True)
                )
            )
        expected = (losses[0] - losses[1]) / 2
        assert expected != 0, f"argument {number} has no effect"
        assert np.sum(gradient * direction) == pytest.approx(expected, rel=tolerance), f"argument {number}"


def _as_tuple(returned):
    return returned if isinstance(returned, tuple) else (returned,)


def _read(function, arguments):
    return [each.read() for each in _as_tuple(function(*arguments))]


def _by_pixel(where, output):
    return where if np.ndim(where) == 0 or output.shape[-2:] == np.shape(where) else where[..., None]
