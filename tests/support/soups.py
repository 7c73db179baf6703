"""Coloured and labelled primitives, for tests of rasterisation."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import isoshade as iso
from isoshade import ivec4, vec4

SIZE = 131, 97


@iso.struct
class Varyings:
    position: iso.Position
    color: vec4
    number: int


@iso.struct
class Labelled:
    color: vec4
    label: ivec4


@iso.vertex
def place(point: vec4, color: vec4, index: iso.VertexIndex) -> Varyings:
    return Varyings(point, color, index + 1)


@iso.fragment
def label(v: Varyings, front: iso.FrontFacing) -> Labelled:
    """The label is the first vertex's number, from 1; negative on a back face."""
    return Labelled(v.color, ivec4(v.number if front else -v.number))


def soup(count, seed=0, reach=0.98):
    """Vertices in perspective, which lie inside the picture unless `reach` exceeds 1."""
    random = np.random.default_rng(seed)
    points = random.uniform((-reach, -reach, 0.02, 1), (reach, reach, 0.98, 1), (count, 4))
    return {"point": points * random.uniform(0.5, 2, (count, 1)), "color": random.random((count, 4))}


def at_pixels(corners, size, depth=0.5):
    """Clip positions for (x, y) in pixels of a square target."""
    corners = np.reshape(corners, (-1, 2))
    return np.column_stack(np.broadcast_arrays(*(corners / size * 2 - 1).T, depth, 1))


def drawn(device, vertices, samples=1, **state):
    target = device.target(*SIZE, format={"color": "rgba8", "label": "r32i"}, depth=True, samples=samples)
    target.draw(device.pipeline(place, label, depth_test="less", **state), **vertices)
    return target["color"].read().astype(int), target["label"].read()[..., 0], target.depth.read()


def on_edges(labels):
    around = sliding_window_view(np.pad(labels, 1, constant_values=10**6), (3, 3))
    return around.min(axis=(2, 3)) != around.max(axis=(2, 3))


def assert_agree(device, drivers, vertices, **options):
    colors, labels, depths = drawn(device, vertices, **options)
    assert len(np.unique(labels)) > 3
    for driver in drivers:
        their_colors, their_labels, their_depths = drawn(driver, vertices, **options)
        differs = (abs(colors - their_colors).max(axis=2) > 1) | (abs(depths - their_depths) > 1 / 255)
        differs |= labels != their_labels
        edges = on_edges(labels) | on_edges(their_labels)
        assert not (differs & ~edges).any(), f"{driver.backend}: (y, x) = {np.argwhere(differs & ~edges)[0]}"
        assert differs.sum() <= 0.02 * edges.sum(), f"{driver.backend}: {differs.sum()} of {edges.sum()}"
