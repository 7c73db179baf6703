"""Loops are unrolled only where that folds a costly function, and keep their meaning."""

from math import cos, sin

import pytest

import isoshade as iso
from isoshade import ir, vec2
from isoshade.compiler.unrolling import unroll_to_fold
from isoshade.testing import evaluate


def ring(x: float):
    total = 0.0
    for i in range(6):
        angle = vec2(i) * vec2(0.9, 1.7)
        total += sin(angle.x) * x + iso.cos(angle).y
    return total


def changed_in_a_branch(x: float):
    total = 0.0
    for i in range(4):
        angle = i * 0.5
        total += cos(angle)
        if x > i:
            angle += x
        total += sin(angle)
    return total


def nothing_to_fold(x: float):
    for i in range(4):
        x = sin(x + i)
    return x


def left_early(x: float):
    for i in range(4):
        if x > 2.5:
            break
        x += sin(i * 0.5)
    return x


def long(x: float):
    for i in range(100):
        x += sin(i * 0.5)
    return x


@pytest.mark.parametrize(
    ("function", "loops", "costly"),
    [(ring, 0, 0), (changed_in_a_branch, 0, 4), (nothing_to_fold, 1, 1), (left_early, 1, 1), (long, 1, 1)],
)
def test_what_is_left_and_what_it_gives(device, function, loops, costly):
    @iso.fragment
    def shade(at: iso.FragCoord) -> float:
        return function(at.x)

    nodes = list(ir.walk(*unroll_to_fold(shade.to_ir()).entry.body, calls=True))
    assert sum(isinstance(node, ir.Loop) for node in nodes) == loops
    assert sum(isinstance(node, ir.Operation) and node.name in ("sin", "cos") for node in nodes) == costly
    assert evaluate(function, 1.5, backend=device) == pytest.approx(function(1.5), abs=1e-3)
