"""Random primitives with random state give numpy's picture.

Where vertices lie on the sub-pixel grid and each primitive has one depth and colour, nothing is left to
rounding, so the pictures must be equal. Depths come from a few values, which makes ties common.
"""

import random

import numpy as np
import pytest

import isoshade as iso
from isoshade import ivec4, vec4
from support.soups import assert_agree, soup

pytestmark = pytest.mark.with_cpu

SIZE = 128, 64
TOPOLOGIES = ["triangles"] * 4 + ["triangle_strip", "lines", "line_strip", "points"]
TESTS = [None, "less", "less_equal", "greater", "greater_equal", "equal", "not_equal", "always"]
BLENDS = ["alpha", "add", ("dst_color", "one_minus_src_color", "dst_alpha", "zero")]


@iso.struct
class Varyings:
    position: iso.Position
    size: iso.PointSize
    color: iso.Flat[vec4]
    number: int


@iso.struct
class Labelled:
    color: vec4
    label: ivec4


@iso.vertex
def place(point: vec4, color: vec4, index: iso.VertexIndex, base: iso.Uniform[int]) -> Varyings:
    return Varyings(point, 1 + index % 5 * 4.25, color, base + index + 1)


@iso.fragment
def label(v: Varyings, front: iso.FrontFacing) -> Labelled:
    return Labelled(v.color, ivec4(v.number if front else -v.number))


@iso.fragment
def holed(v: Varyings, front: iso.FrontFacing, at: iso.FragCoord) -> Labelled:
    if (int(at.x) + int(at.y) + v.number) % 3 == 0:
        iso.discard()
    return Labelled(v.color.bgra, ivec4(v.number if front else -v.number))


def on_the_grid(rng, count, topology, depth_steps=8):
    """Mostly small primitives, with some that span tiles and some that reach far outside."""
    corners = {"triangles": 3, "lines": 2, "points": 1}.get(topology, count)
    primitives = -(-count // corners)
    spread = rng.choice([3, 12, 40], (primitives, 1, 1), p=[0.7, 0.25, 0.05])
    spread[: primitives // 20 : 4] = 400
    spread = spread if corners < count else rng.choice([3, 40], (1, count, 1))
    pixels = (
        rng.uniform((0, 0), SIZE, (primitives, 1, 2)) + rng.uniform(-1, 1, (primitives, corners, 2)) * spread
    )
    steps = rng.choice([2, 256], (primitives, 1, 1))  # halves of a pixel put samples right on edges
    places = np.rint(pixels * steps) / steps / SIZE * 2 - 1
    depths = np.broadcast_to(
        rng.integers(1, depth_steps, (primitives, 1, 1)) / depth_steps, (primitives, corners, 1)
    )
    points = np.concatenate([places, depths, np.ones_like(depths)], axis=2).reshape(-1, 4)[:count]
    return {
        "point": points * rng.choice([0.5, 1, 4], (count, 1)),
        "color": rng.integers(0, 9, (count, 4)) / 8,
    }


def random_state(choose):
    state = {
        "topology": choose(TOPOLOGIES),
        "depth_test": choose(TESTS),
        "cull": choose([None, None, "back", "front"]),
    }
    state["depth_write"] = choose([True, True, False])
    state["color_mask"] = choose(["rgba", "rgba", "rb", {"color": "ga", "label": "r"}])
    return state | {"blend": choose([None] * 4 + BLENDS)}


def drawn(device, target_options, draws, depth):
    target = device.target(*SIZE, depth=True, **target_options)
    target.clear((0.25, 0.5, 0.75, 1), depth=depth)
    pipelines = {}
    for number, (fragment, state, scissor, vertices) in enumerate(draws):
        key = fragment, repr(state)
        pipelines[key] = pipelines.get(key) or device.pipeline(place, fragment, **state)
        target.view(scissor=scissor).draw(pipelines[key], base=1000 * number, **vertices)
    return [image.read() for image in (target["label"], target.depth, target["color"])]


def assert_equal(device, judge, target_options, draws, depth=0.5):
    ours, theirs = (drawn(each, target_options, draws, depth) for each in (device, judge))
    for name, mine, right in zip(("label", "depth", "color"), ours, theirs, strict=True):
        # Four 8-bit samples may have a mean that lies half way between two levels.
        slack = 1 if name == "color" and target_options.get("samples") == 4 and mine.dtype == "u1" else 0
        wrong = np.argwhere(abs(mine.astype("f8") - right) > slack + 1e-6 * abs(right) * (name == "color"))
        assert not len(wrong), f"{name} differs in {len(wrong)} places, first at {wrong[0]}"
    return theirs[0]


@pytest.mark.parametrize("seed", range(20))
def test_random_state(device, judge, seed):
    choose, rng = random.Random(seed).choice, np.random.default_rng(seed)
    state, fragment = random_state(choose), choose([label, label, holed])
    options = {
        "format": {"color": choose(["rgba8", "rgba32f"]), "label": "r32i"},
        "samples": choose([1, 1, 4]),
    }
    scissors = [choose([(0, 0, *SIZE), (5, 3, 90, 50)]) for _ in range(choose([1, 3]))]
    draws = [
        (fragment, state, each, on_the_grid(rng, choose([90, 900]), state["topology"])) for each in scissors
    ]
    # The depth is cleared so that the first primitive passes, whatever the test.
    _, _, z, w = draws[0][3]["point"][0]
    depth = z / w + {"less": 1 / 16, "not_equal": 1 / 16, "greater": -1 / 16}.get(state["depth_test"], 0)
    labels = assert_equal(device, judge, options, draws, depth)
    assert len(np.unique(labels)) > 1


@pytest.mark.parametrize("test", [None, "less", "greater_equal"])
@pytest.mark.parametrize("turns", [7, 67])
def test_ties_between_pipelines_that_take_turns(device, judge, test, turns):
    rng, whole = np.random.default_rng(1), (0, 0, *SIZE)
    states = [{"depth_test": test, "topology": topology} for topology in ("triangles", "points")]
    draws = [
        (label, states[n % 2], whole, on_the_grid(rng, 240, states[n % 2]["topology"], 3))
        for n in range(turns)
    ]
    labels = assert_equal(device, judge, {"format": {"color": "rgba8", "label": "r32i"}}, draws)
    assert len(np.unique(abs(labels) // 1000)) > 2


@pytest.mark.parametrize("topology", ["triangles", "triangle_strip"])
@pytest.mark.parametrize("seed", range(4))
def test_soups_in_perspective_some_behind_the_eye(device, judge, seed, topology):
    vertices = soup(60, seed, reach=1.5)
    vertices["point"][::7] *= (1, 1, -1, -1)
    vertices["point"][3::11, 2] *= 2
    assert_agree(judge, [device], vertices, topology=topology, cull="back" if seed % 2 else None)


def test_lines_through_the_near_plane(device, judge):
    vertices = soup(60)
    vertices["point"][::7, 2] *= -1
    assert_agree(judge, [device], vertices, topology="lines")
