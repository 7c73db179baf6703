"""A small numpy rasteriser for the oracles, which shares no code with what it judges."""

from typing import NamedTuple

import numpy as np

SUBPIXELS = 256


class Fragments(NamedTuple):
    """The visible fragment of each covered sample."""

    shape: tuple[int, int]
    samples: np.ndarray
    triangles: np.ndarray
    weights: np.ndarray  # of the three corners, in screen space

    def mix(self, corner_values):
        return np.einsum("nc,nc...->n...", self.weights, corner_values)

    def image(self, values, background):
        image = np.full((self.shape[0] * self.shape[1], *values.shape[1:]), background, values.dtype)
        image[self.samples] = values
        return image.reshape(*self.shape, *values.shape[1:])


def stride_for(size):
    """Odd, so that the samples fall on every position within a driver's tiles."""
    return max(size) // 200 | 1


def rasterize(corners, size, stride, depths=None):
    """Triangles, (N, 3, 2) in clip space, at every `stride`th pixel. The nearest wins, or else the last."""
    columns, rows = counts = -(-np.array(size) // stride)
    pixels = np.rint((corners + 1) * (np.array(size) * SUBPIXELS / 2)) / SUBPIXELS
    a, b, c = grid = ((pixels - 0.5) / stride).transpose(1, 0, 2)
    low = np.ceil(np.minimum(np.minimum(a, b), c)).clip(0, counts).astype(int)
    high = (np.floor(np.maximum(np.maximum(a, b), c)) + 1).clip(0, counts).astype(int)
    widths, heights = (high - low).T
    areas = widths * heights
    triangles = np.repeat(np.arange(len(areas)), areas)
    y, x = np.divmod(np.arange(len(triangles)) - (np.cumsum(areas) - areas)[triangles], widths[triangles])
    points = low[triangles] + np.c_[x, y]
    a, b, c = grid[:, triangles] - points
    weights = np.c_[_cross(b, c), _cross(c, a), _cross(a, b)]
    total = weights.sum(axis=1, keepdims=True)
    inside = (weights * total >= 0).all(axis=1) & (total[:, 0] != 0)
    triangles, weights, points = triangles[inside], weights[inside] / total[inside], points[inside]
    samples = points[:, 1] * columns + points[:, 0]
    order = np.argsort(-triangles if depths is None else (weights * depths[triangles]).sum(axis=1))
    samples, first = np.unique(samples[order], return_index=True)
    return Fragments((rows, columns), samples, triangles[order[first]], weights[order[first]])


def _cross(u, v):
    return u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]


def srgb_bytes(linear):
    encoded = np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.rint(encoded * 255).astype("u1")
