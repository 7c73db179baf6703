"""Derivatives, which one invocation works out for its whole 2x2 square, through any control flow."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import dfdx, dfdy, vec2, vec4

pytestmark = pytest.mark.with_cpu


def after_a_loop_that_each_pixel_leaves_in_its_own_time(p):
    total = 0.0
    for step in range(20):
        if total > p.x + 2 * p.y:
            break
        if step % 3 == 1:
            continue
        total += step
    return vec4(dfdx(total), dfdy(total), total, 1)


def inside_a_loop(p):
    total = vec2(0)
    for step in range(4):
        if step == 2:
            continue
        p = p.yx * vec2(1.5, 0.5) + iso.floor(p.x / 3)
        total += vec2(dfdx(p.x), dfdy(p.y))
    return vec4(total, p)


def of_a_derivative(p):
    slope = dfdx(p.x * p.y * p.y)
    return vec4(dfdy(slope), dfdx(dfdy(p.x * p.x * p.y)), slope, 1)


def stepped(p):
    slope = dfdx(p.x * p.x) + dfdy(p.x * p.x)
    for limit in (4, 9, 14):
        if slope + p.y < limit:
            return float(limit)
    return -slope


def of_a_helper_that_takes_one_and_returns_early(p):
    return vec4(dfdy(stepped(p)), dfdy(stepped(p + vec2(0, 3))), stepped(p), 1)


def after_a_neighbour_has_discarded(p):
    if int(p.x + 2 * p.y) % 3 == 0:
        iso.discard()
    square = p * p
    return vec4(dfdx(square), dfdy(square))


@pytest.mark.parametrize(
    "function",
    [
        after_a_loop_that_each_pixel_leaves_in_its_own_time,
        inside_a_loop,
        of_a_derivative,
        of_a_helper_that_takes_one_and_returns_early,
        after_a_neighbour_has_discarded,
    ],
)
def test_numpy_is_the_judge(device, judge, function):
    @iso.fragment
    def shade(at: iso.FragCoord) -> vec4:
        return function(at.xy)

    def drawn(on):
        target = on.target(11, 9, format="rgba32f")
        target.view(scissor=(1, 1, 10, 8)).draw(on.pipeline(iso.fullscreen, shade), 3)
        return target.read()

    right = drawn(judge)
    assert len(np.unique(right[..., :2])) > 3
    assert drawn(device).tolist() == right.tolist()


GLOBALS = """#version 450
layout(std430) buffer Counts { uint counts[]; };
float kept;
out vec4 color;
void keep(float x) { if (x > 3.0) kept = x * x; atomicAdd(counts[0], 1u); }
void main() { keep(gl_FragCoord.x); color = vec4(dFdx(kept)); }"""


def test_neighbours_have_their_own_globals_and_store_nothing(device):
    target, counts = device.target(5, 3, format="r32f"), device.buffer(np.zeros(1, "u4"))
    target.draw(device.pipeline(iso.fullscreen, iso.glsl(GLOBALS, "fragment")), 3, counts=counts)
    assert target.read()[1, :, 0].tolist() == [0, 0, 12.25, 12.25, 10]
    assert counts.read().tolist() == [15]


@iso.fragment
def sampled_on_the_left(at: iso.FragCoord, picture: iso.Texture2D, scale: iso.Uniform[float]) -> vec4:
    return picture.sample(at.xy * scale) if at.x < 5 else vec4(0)


def test_sampling_in_a_branch_is_the_same_in_one_draw_and_in_many(device):
    picture = device.texture(np.random.default_rng(0).random((32, 32, 4), np.float32), mipmaps=True)
    pipeline = device.pipeline(iso.fullscreen, sampled_on_the_left)

    def drawn(*scales):
        target = device.target(8, 8, format="rgba32f")
        for scale in scales:
            target.draw(pipeline, 3, picture=picture, scale=scale)
        return target.read().tolist()

    assert drawn(1, 1 / 32) == drawn(1 / 32)
