"""Cuts polygons into triangles. trimesh cuts each as a fan, which covers the dents of a concave one."""

from collections.abc import Iterator

import numpy as np

from isoshade.models.model import Array


def triangulated(corners: Array, sizes: Array) -> Array:
    """Rows of three places in `corners`, which holds the points of one polygon after another."""
    triangles = [np.zeros((0, 3), np.int64)]
    for places in _by_size(sizes):
        is_concave = ~_fans_fit(corners[places])
        fan = [(0, at, at + 1) for at in range(1, places.shape[1] - 1)]
        triangles.append(places[~is_concave][:, fan].reshape(-1, 3))
        triangles += [each[_clipped_ears(corners[each])] for each in places[is_concave]]
    rows = np.concatenate(triangles)
    polygons = np.arange(len(sizes)).repeat(sizes)[rows[:, 0]]
    return rows[polygons.argsort(kind="stable")]


def _by_size(sizes: Array) -> Iterator[Array]:
    """The places of the corners of all the polygons that have one size, for each size."""
    starts = sizes.cumsum() - sizes
    for size in np.unique(sizes[sizes >= 3]):
        yield starts[sizes == size, None] + np.arange(size)


def _fan_normals(points: Array) -> Array:
    """Each is as long as twice its triangle's area, so their sum is the polygon's normal."""
    spokes = points[..., 1:, :] - points[..., :1, :]
    return np.cross(spokes[..., :-1, :], spokes[..., 1:, :])


def _fans_fit(polygons: Array) -> Array:
    """A fan leaves its polygon only if one of its triangles faces the other way."""
    normals = _fan_normals(polygons)
    return ~np.asarray((np.einsum("ptx,px->pt", normals, normals.sum(axis=1)) < 0).any(axis=1))


def _clipped_ears(points: Array) -> Array:
    from mapbox_earcut import triangulate_float64

    normal = _fan_normals(points).sum(axis=0)
    flat = np.ascontiguousarray(np.delete(points, abs(normal).argmax(), axis=1), np.float64)
    triangles = triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3).astype(np.int64)
    is_reversed = (_fan_normals(points[triangles]) @ normal).sum() < 0
    return triangles[:, ::-1] if is_reversed else triangles
