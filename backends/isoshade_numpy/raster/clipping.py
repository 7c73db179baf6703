"""Clips primitives to 0 <= z <= w, and to a wide band around the viewport. The scissor does the rest."""

from typing import NamedTuple

import numpy as np

from isoshade.backend import Rect
from isoshade_numpy.arrays import Array
from isoshade_numpy.raster.vertices import Mesh, Varying

GUARD_BAND = 1 << 15  # pixels from the viewport's centre: near enough for exact arithmetic in float64


class _ClipPlane(NamedTuple):
    """Keeps what has `side * position[axis] <= reach * w`."""

    axis: int
    side: int
    reach: float

    def distance(self, positions: Array) -> Array:
        return self.reach * positions[3] - self.side * positions[self.axis]

    def crossing(self, a: Array, b: Array) -> Array:
        """Where an edge meets the plane. It is the same from either end, so that neighbours still meet."""
        to_a, to_b = self.distance(a), self.distance(b)
        point = (a * to_b - b * to_a) / (to_b - to_a)
        point[self.axis] = self.side * self.reach * point[3]
        return point


def clip(mesh: Mesh, viewport: Rect) -> Mesh:
    """A primitive with a NaN or an infinity in a position is dropped."""
    planes = [_ClipPlane(2, -1, 0), _ClipPlane(2, 1, 1)]
    planes += [
        _ClipPlane(axis, side, 2 * GUARD_BAND / viewport[2 + axis]) for axis in (0, 1) for side in (-1, 1)
    ]
    finite = np.isfinite(mesh.positions).all(axis=0)
    outside = np.zeros(len(finite), np.uint8)
    for bit, plane in enumerate(planes):
        outside |= (plane.distance(mesh.positions) < 0).view(np.uint8) << bit
    if finite.all() and not outside.any():
        return mesh
    codes = outside[mesh.corners]
    visible = finite[mesh.corners].all(axis=0) & (np.bitwise_and.reduce(codes) == 0)
    kept, cut = (np.flatnonzero(visible & (codes.any(axis=0) == crosses)) for crosses in (False, True))
    if not len(cut):
        return mesh._replace(
            corners=mesh.corners[:, kept], provoking=mesh.provoking[kept], numbers=mesh.numbers[kept]
        )
    size = len(mesh.corners)
    # A point is its position, then its share of each of the primitive's own corners.
    shares = np.broadcast_to(np.eye(size)[:, :, None], (size, size, len(cut)))
    points = np.concatenate([mesh.positions[:, mesh.corners[:, cut]], shares])
    points, sources = (_cut_lines if size == 2 else _cut_triangles)(points, planes)
    return _with_pieces(mesh, kept, cut[sources], points)


def _cut_lines(points: Array, planes: list[_ClipPlane]) -> tuple[Array, Array]:
    """`points` go by coordinate, corner and primitive. Gives those of the pieces, and whose each piece is."""
    left = np.ones(points.shape[2], bool)
    for plane in planes:
        outside = plane.distance(points) < 0
        left &= ~outside.all(axis=0)
        points = np.where(outside, plane.crossing(points[:, :1], points[:, 1:]), points)
    return points[:, :, left], np.flatnonzero(left)


def _cut_triangles(points: Array, planes: list[_ClipPlane]) -> tuple[Array, Array]:
    """Sutherland and Hodgman's way, on all the polygons laid end to end. Each then becomes a fan."""
    owners = np.arange(points.shape[2]).repeat(3)
    points = points.transpose(0, 2, 1).reshape(len(points), -1)
    for plane in planes:
        distance = plane.distance(points)
        if (distance < 0).any():
            following = np.arange(1, len(owners) + 1)
            last = owners != np.append(owners[1:], -1)
            following[last] = owners.searchsorted(owners[last])
            crosses = np.sign(distance) * np.sign(distance[following]) < 0
            emitted = np.stack([distance >= 0, crosses], axis=1)
            points = np.stack([points, plane.crossing(points, points[:, following])], axis=2)[:, emitted]
            owners = owners.repeat(emitted.sum(axis=1))
    hubs = owners.searchsorted(owners)
    tips = np.flatnonzero(np.arange(len(owners)) - hubs >= 2)
    return points[:, np.stack([hubs[tips], tips - 1, tips])], owners[tips]


def _with_pieces(mesh: Mesh, kept: Array, sources: Array, points: Array) -> Mesh:
    """Adds the vertices of the pieces, and puts each piece where its source was in the order."""
    size, originals = len(mesh.corners), mesh.corners[:, None, sources]
    shares = {"smooth": points[4:], "linear": points[4:] * mesh.positions[3][originals] / points[3]}

    def extended(leaf: Array, interpolation: str) -> Array:
        if not leaf.ndim or interpolation == "flat":
            return leaf
        ends = leaf[originals].astype(np.float64)
        return np.append(leaf, ends[0] + ((ends[1:] - ends[0]) * shares[interpolation][1:]).sum(axis=0))

    added = mesh.positions.shape[1] + np.arange(size * len(sources)).reshape(size, -1)
    primitives = np.append(kept, sources)
    order = primitives.argsort(kind="stable")
    return mesh._replace(
        corners=np.concatenate([mesh.corners[:, kept], added], axis=1)[:, order],
        provoking=mesh.provoking[primitives[order]],
        numbers=mesh.numbers[primitives[order]],
        cut_shares=shares["smooth"].reshape(size, -1),
        positions=np.concatenate([mesh.positions, points[:4].reshape(4, -1)], axis=1),
        varyings={
            location: Varying(variable, [extended(leaf, variable.interpolation) for leaf in leaves])
            for location, (variable, leaves) in mesh.varyings.items()
        },
    )
