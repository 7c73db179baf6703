"""The faces of a cube, and the seams between them."""

from collections.abc import Sequence

import numpy as np

from isoshade_numpy.arrays import Array

# For each face, the axis and the sign that give its s, its t and its outward direction.
_AXES = np.array([(2, 1, 0), (2, 1, 0), (0, 2, 1), (0, 2, 1), (0, 1, 2), (0, 1, 2)]).T
_SIGNS = np.array([(-1, -1, 1), (1, -1, -1), (1, 1, 1), (1, -1, -1), (1, -1, 1), (-1, -1, -1)], np.int8).T


def face_of(direction: Sequence[Array]) -> Array:
    """In a tie z wins over y, and y over x."""
    x, y, z = map(abs, direction)
    axis = np.where((z >= x) & (z >= y), 2, (y >= x).astype(np.intp))
    return 2 * axis + (np.choose(axis, direction) < 0)


def on_face(face: Array, vector: Sequence[Array]) -> list[Array]:
    """A vector's parts along the face's s, its t and its outward direction."""
    return [np.choose(axes[face], vector) * signs[face] for axes, signs in zip(_AXES, _SIGNS, strict=True)]


def across_seams(face: Array, x: Array, y: Array, size: Array) -> tuple[Array, Array, Array]:
    """The face, x and y of texels that may lie one step past an edge of their face."""
    face, x, y, size = np.broadcast_arrays(face, x, y, size)
    beyond = np.flatnonzero((np.minimum(x, y) < 0) | (np.maximum(x, y) >= size))
    if not len(beyond):
        return face, x, y
    old, side = face[beyond], size[beyond]
    direction = np.empty((3, len(beyond)), np.intp)  # to the texel's centre, in half texels
    for part, length in enumerate((2 * x[beyond] + 1 - side, 2 * y[beyond] + 1 - side, side)):
        direction[_AXES[part][old], np.arange(len(beyond))] = length * _SIGNS[part][old]
    face, x, y = face.copy(), x.copy(), y.copy()
    face[beyond] = face_of(list(direction))
    s, t, _ = on_face(face[beyond], list(direction))
    x[beyond], y[beyond] = (np.clip((each + side) // 2, 0, side - 1) for each in (s, t))
    return face, x, y
