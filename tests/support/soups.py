"""Coloured and labelled primitives, for tests of rasterisation."""

import numpy as np

import isoshade as iso
from isoshade import ivec4, vec4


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
