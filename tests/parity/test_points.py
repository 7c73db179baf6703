"""A point whose centre is outside the viewport keeps the pixels that are inside."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec2, vec4


@iso.struct
class Dot:
    position: iso.Position
    size: iso.PointSize


@iso.vertex
def dot(at: vec2, size: iso.Uniform[float]) -> Dot:
    return Dot(vec4(at * 2, 1, 2), size)


@iso.fragment
def counted(at: iso.PointCoord) -> vec4:
    return vec4(1, at, 0)


@pytest.mark.parametrize("size", [3, 12, 63])
@pytest.mark.parametrize(
    ("viewport", "scissor"),
    [
        ((0, 0, 32, 24), (0, 0, 32, 24)),
        ((5, 3, 21, 15), (5, 3, 21, 15)),
        ((9, 9, 1, 2), (9, 9, 1, 2)),
        ((4, 4, 16, 16), (4, 10, 9, 10)),
        ((-600, 2, 620, 12), (0, 2, 20, 12)),
    ],
)
def test_points_around_the_edges(size, viewport, scissor, device):
    start, sides = np.array(viewport[:2]), np.array(viewport[2:])
    centres = np.random.default_rng(size).integers(-size, 32 + size, (300, 2)) + 0.25
    target = device.target(32, 24, format="rgba16f")
    pipeline = device.pipeline(dot, counted, topology="points", blend=iso.Blend("one", "one", "one", "one"))
    target.view(viewport=viewport, scissor=scissor).draw(
        pipeline, at=(centres - start) / sides * 2 - 1, size=size
    )

    pixels = np.stack(np.meshgrid(np.arange(32), np.arange(24)), -1) + 0.5
    covering = (abs(pixels[:, :, None] - centres) < size / 2).all(-1).sum(-1)
    inside = ((pixels > scissor[:2]) & (pixels < np.add(scissor[:2], scissor[2:]))).all(-1)
    assert target.read()[..., 0].tolist() == (covering * inside).tolist()
