"""What the scenes' expectations share."""

from collections.abc import Callable, Iterable
from math import pi

import isoshade as iso
from isoshade.testing import Box, ColorRule, Tolerance, project

SIZE = (384, 256)

# On an edge, drivers may give a sample to either triangle, and round the mean of sRGB samples differently.
MESHES = Tolerance(edges=0.01)
# Filters may weigh texels with as few as 8 bits, which costs one more level.
FILTERED_MESHES = MESHES._replace(levels=2)

Point = Iterable[float]


def seen_from(
    eye: Point, target: Point = (0, 0, 0), fov: float = pi / 4, size: tuple[int, int] = SIZE
) -> Callable[[Point], tuple[float, float]]:
    """A function that finds a point of the world in the picture."""
    matrix = iso.perspective(fov, size[0] / size[1], 0.1, 100) @ iso.look_at(eye, target)
    return lambda point: project(matrix, tuple(point), size)


def around(place: tuple[float, float], width: int, height: int) -> Box:
    return Box(round(place[0] - width / 2), round(place[1] - height / 2), width, height)


def srgb(color: Iterable[float]) -> list[int]:
    """A linear colour, as an sRGB target holds it."""
    return [round(255 * (12.92 * c if c < 0.0031308 else 1.055 * c ** (1 / 2.4) - 0.055)) for c in color]


def darker_than(level: int) -> ColorRule:
    return ColorRule(f"darker than {level}", lambda color: max(color[:3]) < level)


def brighter_than(level: int) -> ColorRule:
    return ColorRule(f"brighter than {level}", lambda color: max(color[:3]) > level)
