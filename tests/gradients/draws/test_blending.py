"""Gradients through draws that blend."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import PerInstance, Uniform, vec2, vec3, vec4
from support.picture_differences import assert_matches_differences

SIDE = 96
PIXELS = SIDE / 2  # in a unit of clip space


@iso.struct
class Card:
    position: iso.Position
    uv: vec2
    color: vec4


@iso.vertex
def cards(
    corner: iso.VertexIndex,
    centre: PerInstance[vec3],
    size: PerInstance[float],
    color: PerInstance[vec4],
    tilt: Uniform[float] = 0.0,
) -> Card:
    uv = vec2(corner & 1, corner >> 1) * 2 - 1
    return Card(vec4(centre + vec3(uv * size, tilt * uv.x), 1), uv, color)


@iso.fragment
def faded(v: Card, softness: Uniform[float] = 0.0) -> vec4:
    return vec4(v.color.xyz, v.color.w * iso.exp(-softness * iso.dot(v.uv, v.uv)))


@pytest.fixture(scope="module")
def draw(device):
    options = {
        "opaque": {},
        "glass": {"blend": "alpha", "depth_write": False},
        "film": {"blend": ("dst_color", "one_minus_src_alpha"), "color_mask": "rgb"},
    }
    pipelines = {
        kind: device.pipeline(cards, faded, topology="triangle_strip", depth_test="less", **each)
        for kind, each in options.items()
    }
    target = device.target(SIDE, SIDE, format="rgba32f", depth=True)

    def draw(*layers):
        target.clear(0.25)
        for kind, centre, size, color, *more in layers:
            target.draw(pipelines[kind], 4, centre=centre, size=size, color=color, **dict(*more))
        return target

    return draw


def gradients(picture, *arguments, weights=(1, 0, 0, 0)):
    pixels, pullback = iso.vjp(picture, *arguments)
    return pullback(np.ones_like(pixels) * weights)


def test_colours_through_blends_among_opaque_draws(draw, random):
    def some(count):
        return np.c_[random.uniform(-0.5, 0.5, (count, 2)), random.random(count)], random.uniform(
            0.3, 0.7, count
        )

    places = some(2), some(9), some(3), some(1), some(2)  # the glass has more fragments than there are pixels
    fixed = random.random((2, 4))

    def picture(wall, glass, film, front):
        layers = zip(
            ("opaque", "glass", "film", "opaque", "glass"),
            places,
            (wall, glass, film, front, fixed),
            strict=True,
        )
        return draw(*[(kind, *place, color, {"softness": 1.0}) for kind, place, color in layers])

    assert_matches_differences(picture, [random.uniform(0.2, 0.8, (n, 4)) for n in (2, 9, 3, 1)], [0.01] * 4)


def test_soft_splats_move_by_their_shading(draw, random):
    colors = random.uniform(0.5, 1, (6, 4))

    def picture(centre, size):
        return draw(("glass", centre, size, colors, {"softness": 9.0}))

    rows, columns = np.indices((SIDE, SIDE)) / SIDE
    centres = np.c_[random.uniform(-0.4, 0.4, (6, 2)), np.full(6, 0.5)]
    assert_matches_differences(picture, (centres, np.full(6, 0.5)), [0.008, 0.008], where=rows + 2 * columns)


def test_the_seam_of_a_blended_card_adds_nothing(draw, random):
    # Each card fades to nothing at its outline, and the step is a whole number of sub-pixels.
    colors, step = random.uniform(0.5, 1, (6, 4)), np.array([16, 0, 0]) / (256 * PIXELS)
    centres = np.c_[random.integers(-20, 20, (6, 2)) / PIXELS, np.full(6, 0.5)]

    def picture(centre):
        return draw(("glass", centre, np.full(6, 0.5), colors, {"softness": 16.0}))

    weights = random.uniform(-1, 1, (SIDE, SIDE, 4))
    [gradient] = gradients(picture, centres, weights=weights)
    moves = np.eye(6)[..., None] * step
    changes = [np.sum((picture(centres + m).read() - picture(centres - m).read()) * weights) for m in moves]
    assert gradient @ step == pytest.approx(np.divide(changes, 2), abs=0.002 * np.abs(changes).max())


def test_the_outline_of_a_hard_pane_and_its_intersection(draw):
    # Over the background, it adds 0.5 * (1 - 0.25) to red. Its diagonal is no edge.
    def picture(centre, size, wall=()):
        return draw(*wall, ("glass", centre, size, np.array([[1, 0, 0, 0.5]]), {"tilt": 0.2}))

    start = np.array([[0.01, 0.02, 0.5]]), np.array([0.5])
    by_centre, by_size = gradients(picture, *start)
    assert by_size[0] == pytest.approx(0.375 * 8 * 0.5 * PIXELS**2, rel=0.01)
    assert np.abs(by_centre).max() < 0.01 * by_size[0]
    wall = [("opaque", np.array([[0, 0, 0.5]]), np.array([2.0]), np.full((1, 4), 0.25))]
    by_centre, _ = gradients(lambda centre, size: picture(centre, size, wall), *start)
    assert by_centre[0, 2] == pytest.approx(-0.375 * PIXELS**2 * 0.5 / 0.2, rel=0.02)


@pytest.mark.parametrize(
    ("kind", "depth", "seen"),
    [("glass", 0.1, 0.5 * 0.75), ("glass", 0.9, 1 - 0.125), ("film", 0.1, 0.5 * 0.75)],
)
def test_an_opaque_edge_behind_or_before_a_blend(draw, kind, depth, seen):
    def picture(size):
        card = "opaque", np.array([[0.01, 0.02, 0.5]]), size, np.ones((1, 4))
        return draw(card, (kind, np.array([[0, 0, depth]]), np.array([2.0]), np.array([[0, 0, 0, 0.5]])))

    assert gradients(picture, np.array([0.5]))[0][0] == pytest.approx(seen * 8 * 0.5 * PIXELS**2, rel=0.01)
