"""Holds compiled Python to what CPython gives."""

import dataclasses
import linecache
import math
import textwrap
from itertools import product

import pytest

import isoshade as iso
from isoshade.testing.evaluate import evaluate_many

PRELUDE = {name: getattr(iso, name) for name in ("vec2", "vec3", "vec4", "ivec2", "mat2", "uint")}


def define(text, file="shader.py", **names):
    """Runs source as a notebook would, and gives its globals."""
    text = textwrap.dedent(text)
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    namespace = {"__name__": __name__, "iso": iso, "math": math, **PRELUDE, **names}
    exec(compile(text, file, "exec", dont_inherit=True), namespace)
    return namespace


def grid(*columns):
    return list(product(*columns))


def difference(found, expected):
    """Why `found` is not `expected`, or None. Only widening may change a type."""
    if dataclasses.is_dataclass(expected):
        if type(found) is not type(expected):
            return f"{found!r} is not a {type(expected).__name__}"
        return difference(tuple(vars(found).values()), tuple(vars(expected).values()))
    if hasattr(expected, "__len__"):
        if type(found) is not type(expected) or len(found) != len(expected):
            return f"{found!r} is not shaped like {expected!r}"
        return next(filter(None, map(difference, found, expected)), None)
    if isinstance(expected, float):
        same = isinstance(found, float) and math.isclose(found, expected, rel_tol=2e-6, abs_tol=1e-7)
    else:
        same = found == expected and isinstance(found, iso.uint) == isinstance(expected, iso.uint)
    return None if same else f"{found!r} is not {expected!r}"


def check(function, rows, device):
    """Compares each row with CPython, with its operands at run time and again as constants."""
    expected = [function(*iso.copy(row)) for row in rows]
    constant = tuple(rows[:: max(len(rows) // 6, 1)])

    def both_ways(*arguments):
        return function(*arguments), tuple(function(*row) for row in constant)

    found = evaluate_many(both_ways, rows, backend=device)
    for row, (at_run_time, _), right in zip(rows, found, expected, strict=True):
        assert not difference(at_run_time, right), f"{row}: {at_run_time!r}, but CPython gives {right!r}"
    for row, folded in zip(constant, found[0][1], strict=True):
        right = expected[rows.index(row)]
        assert not difference(folded, right), f"constant {row}: {folded!r}, but CPython gives {right!r}"


class Programs:
    """Functions, each with the rows of arguments that it is judged on."""

    def __init__(self):
        self._cases = []

    def on(self, *rows):
        def enter(function):
            listed = [row if isinstance(row, tuple) else (row,) for row in rows]
            self._cases.append(pytest.param(function, listed, id=function.__name__))
            return function

        return enter

    def each(self):
        return pytest.mark.parametrize(("function", "rows"), self._cases)
