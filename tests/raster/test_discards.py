"""A loop that would be endless for a discarded fragment does not hold the draw up."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec4

pytestmark = pytest.mark.with_cpu


def positive(step):
    if step <= 0:
        iso.discard()
    return step


def marched(step, limit):
    distance = 0.0
    while distance < limit:
        distance += step
    return distance


def after_a_helper(p):
    return marched(positive(p.x - 3), p.y)


def in_a_shader_with_derivatives(p):
    step, distance = (p.x - 3) * iso.dfdx(p.x), 0.0
    if step <= 0:
        iso.discard()
    while distance < p.y:
        distance += step
    return distance


def that_a_derivative_needs(p):
    return iso.dfdy(marched(positive(p.x - 3), p.y)) + 1


@pytest.mark.parametrize("function", [after_a_helper, in_a_shader_with_derivatives, that_a_derivative_needs])
def test_a_loop_that_only_a_discard_keeps_finite(device, judge, function):
    @iso.fragment
    def shade(at: iso.FragCoord) -> vec4:
        return vec4(function(at.xy))

    def drawn(on):
        target = on.target(8, 8, format="r32f")
        target.draw(on.pipeline(iso.fullscreen, shade), 3)
        return target.read()

    right = drawn(judge)
    assert not right[:, :3].any() and len(np.unique(right)) > 3
    assert drawn(device).tolist() == right.tolist()
