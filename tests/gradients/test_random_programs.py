"""The gradients of random programs agree with CPython's differences.

`python -m gradients.test_random_programs FIRST_SEED COUNT`, run from `tests`, tries more of them.
"""

import re
import sys
from collections import Counter
from random import Random

import numpy as np
import pytest

import isoshade as iso
from fuzz import library
from fuzz.programs import generate
from isoshade.operations.numbers import single
from isoshade.testing.evaluate import evaluate_many
from support.differences import differences, error_of
from support.python_judge import define

SCALAR = """
def scalar(point, a, b, u):
    return iso.dot(program(a, b, point.x, point.y, u)[1], vec4(1, -0.5, 0.75, 2))
"""


def random_function(seed):
    """A program that uses no buffer and that the compiler must accept, with rows of arguments for it."""
    random = Random(seed)
    while True:
        program = generate(random, random.randint(4, 14))
        text = program.text.replace(", cells, points, at):", "):")
        if program.style != "sharing" and not re.search(r"\b(cells|points)\b", text):
            break
    rows = [
        (iso.vec2(*(single(each + random.uniform(-0.5, 0.5)) for each in (x, y))), a, b, iso.uint(u))
        for a, b, x, y, u in program.rows
        if max(abs(a), abs(b)) < 10
    ]
    return text, define(text + SCALAR, f"random_{seed}.py", **vars(library))["scalar"], rows[:3]


def judged(function, row):
    """The differences, unless the function is too rough or too large there for them to mean anything."""
    try:
        fine, coarse = (differences(function, *row, step=step) for step in (1e-6, 1e-4))
        return fine if abs(function(*row)) < 1e4 and error_of(fine, coarse) < 1e-6 else None
    except ArithmeticError:
        return None


def compare(seeds, gradients, tolerance):
    counts = Counter()
    for seed in seeds:
        text, function, rows = random_function(seed)
        pairs = [(row, expected) for row in rows if (expected := judged(function, row)) is not None]
        try:
            results = gradients(iso.gradient(function), [row for row, _ in pairs])
        except iso.ShaderError as error:
            if "does not fit in" not in error.message:
                raise
            continue
        for (row, expected), found in zip(pairs, results, strict=True):
            assert error_of(found, expected) < tolerance, (
                f"seed {seed}, at {row}: {found}, not {expected}\n{text}"
            )
        counts.update(programs=bool(pairs), rows=len(pairs), sloping=sum(np.all(x != 0) for _, x in pairs))
    return counts


def on_the_cpu(gradient, rows):
    return [gradient(*row) for row in rows]


def test_on_the_cpu():
    counts = compare(range(50), on_the_cpu, 1e-5)
    assert counts["programs"] >= 40
    assert counts["sloping"] >= counts["rows"] / 2


@pytest.mark.with_cpu
def test_on_a_device(device):
    def on_the_device(gradient, rows):
        return evaluate_many(gradient, rows, backend=device)

    assert compare(range(50, 56), on_the_device, 1e-4)["programs"] >= 4


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    print(compare(range(first, first + count), on_the_cpu, 1e-5))
