"""The gallery's shapes. Each is centred on the origin, and wound counter-clockwise from outside."""

from math import pi, tau
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import isoshade as iso


class Mesh(NamedTuple):
    position: iso.Buffer
    normal: iso.Buffer
    uv: iso.Buffer
    indices: iso.Buffer


def sphere(device: iso.Device, sides: int = 32) -> Mesh:
    """Of radius 1."""
    latitude = np.linspace(pi / 2, -pi / 2, sides // 2 + 1)
    return _turned(device, np.cos(latitude), np.sin(latitude), latitude, sides)


def torus(device: iso.Device, thickness: float, sides: int = 64) -> Mesh:
    """A ring of radius 1 round the y axis, whose tube has the radius `thickness`."""
    angle = np.linspace(pi, -pi, sides // 2 + 1)
    return _turned(device, 1 + thickness * np.cos(angle), thickness * np.sin(angle), angle, sides)


def cylinder(device: iso.Device, sides: int = 32) -> Mesh:
    """Of radius 1, from y = -1 to 1."""
    radius, y, tilt = np.array([(0, 1, 1, 1, 1, 0), (1, 1, 1, -1, -1, -1), (1, 1, 0, 0, -1, -1)])
    return _turned(device, radius, y, tilt * pi / 2, sides)


def rounded_box(device: iso.Device, rounding: float) -> Mesh:
    """From -1 to 1. Every face has all of uv, with (0, 0) at the top left of the four upright ones."""
    rim = np.linspace(1 - rounding, 1, 4)
    across, down = np.meshgrid(*[np.concatenate([-rim[::-1], rim])] * 2)
    x, y, z = np.eye(3)
    faces = [(z, x), (x, -z), (-z, -x), (-x, z), (y, x), (-y, x)]  # outwards, and to the right
    sharp = np.array(
        [out + across[..., None] * right + down[..., None] * np.cross(right, out) for out, right in faces]
    )
    core = sharp.clip(rounding - 1, 1 - rounding)
    normal = (sharp - core) / np.linalg.norm(sharp - core, axis=-1, keepdims=True)
    uv = np.array([np.stack([across, down], axis=-1) / 2 + 0.5] * 6)
    return _stitched(device, core + rounding * normal, normal, uv)


def _turned(
    device: iso.Device, radius: NDArray[Any], y: NDArray[Any], tilt: NDArray[Any], sides: int
) -> Mesh:
    """An outline spun round the y axis. `tilt` is the angle of its normal above the horizontal."""
    u, v = np.meshgrid(np.linspace(0, 1, sides + 1), np.linspace(0, 1, len(y)))
    turn = u % 1 * tau  # the last column is exactly the first, so the seam cannot crack

    def spun(outwards: NDArray[Any], up: NDArray[Any]) -> NDArray[Any]:
        parts = outwards[:, None] * np.sin(turn), up[:, None], outwards[:, None] * np.cos(turn)
        return np.stack(np.broadcast_arrays(*parts), axis=-1)[None]

    return _stitched(device, spun(radius, y), spun(np.cos(tilt), np.sin(tilt)), np.stack([u, v], axis=-1))


def _stitched(device: iso.Device, position: NDArray[Any], normal: NDArray[Any], uv: NDArray[Any]) -> Mesh:
    """Joins (sheets, rows, columns, 3) grids of points into triangles, leaving out those with no area."""
    number = np.arange(position.size // 3).reshape(position.shape[:3])
    a, b, c, d = number[:, :-1, :-1], number[:, 1:, :-1], number[:, 1:, 1:], number[:, :-1, 1:]
    triangles = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    points = position.reshape(-1, 3)
    first, second, third = points[triangles.T]
    has_area = np.cross(second - first, third - first).round(9).any(axis=1)
    return Mesh(*map(device.buffer, (points, normal.reshape(-1, 3), uv.reshape(-1, 2), triangles[has_area])))
