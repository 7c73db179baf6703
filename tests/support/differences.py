"""Gradients by differences, in float64 on CPython: the judge of reverse mode."""

from functools import partial

import numpy as np

import isoshade as iso


def numbers_in(value):
    if hasattr(value, "__isoshade_struct__"):
        value = [*vars(value).values()]
    return [x for part in value for x in numbers_in(part)] if hasattr(value, "__iter__") else [value]


def with_numbers(like, numbers):
    """A value shaped as `like` is, from an iterator of numbers."""
    if hasattr(like, "__isoshade_struct__"):
        return type(like)(*with_numbers([*vars(like).values()], numbers))
    if not hasattr(like, "__iter__"):
        return next(numbers)
    parts = [with_numbers(part, numbers) for part in like]
    return type(like)(parts) if type(like) in (list, tuple) else type(like)(*parts)


def differences(function, point, *arguments, step=1e-6):
    """The slope along each number in `point`, by central differences. It is 0 along an int or a bool."""
    numbers = numbers_in(point)

    def moved(position, by):
        near = (x + by if at == position else x for at, x in enumerate(numbers))
        return function(with_numbers(point, near), *iso.copy(arguments))

    def slope(along):
        return (along(step) - along(-step)) / (2 * step)

    return np.array([slope(partial(moved, at)) if type(x) is float else 0 for at, x in enumerate(numbers)])


def error_of(gradient, expected):
    """The largest error, as a share of the largest slope or of 1. A NaN counts as infinite."""
    errors = np.abs(np.array(numbers_in(gradient), float) - expected)
    return np.nan_to_num(errors, nan=np.inf).max() / max(np.abs(expected).max(), 1)
