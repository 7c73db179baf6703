"""What a scene says about its own pictures, to be checked on every back end.

Colours are in the picture's own units: 0 to 255 for 8-bit formats. Pixel (0, 0) is at the top left.
"""

import os
from collections.abc import Callable, Sequence
from math import floor
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np

from isoshade.api.checks import finite, one_of, whole
from isoshade.api.data.arrays import as_array
from isoshade.errors import Error, shown
from isoshade.frames import arguments
from isoshade.pictures.comparing import (
    Difference,
    Pixels,
    Tolerance,
    checked_tolerance,
    color_text,
    compare,
    gaps,
    in_levels,
    load_like,
)


class Check(Protocol):
    def failure(self, pixels: Pixels, tolerance: Tolerance) -> str | None:
        """What is wrong with the picture, if anything."""


class At:
    """The checks on the picture at one time.

    A scene that keeps state is run up to `time` from 0, in `steps` equal steps. `tolerance` holds for
    the checks, and between back ends.
    """

    def __init__(
        self,
        time: float,
        *checks: Check,
        params: arguments.ParameterValues | None = None,
        size: arguments.Size | None = None,
        steps: int | None = None,
        tolerance: Tolerance | float | None = None,
    ) -> None:
        for check in checks:
            if not hasattr(check, "failure"):
                raise Error(f"At() takes a time and then checks, such as Probe or Reference, not {check!r}")
        self.time = finite(time, "a time")
        self.checks = checks
        self.params = arguments.parameter_values(params)
        self.size = None if size is None else arguments.checked_size(size)
        self.steps = None if steps is None else whole(steps, "steps", 1)
        self.tolerance = checked_tolerance(tolerance)

    def times(self) -> list[float]:
        """The frames to draw. The last is the one to check."""
        return (
            [*(self.time * step / self.steps for step in range(self.steps)), self.time]
            if self.steps
            else [self.time]
        )


class Box(NamedTuple):
    """A block of pixels."""

    x: int
    y: int
    width: int
    height: int


Place: TypeAlias = tuple[float, float] | Box  # a point stands for the pixel that holds it


class ColorRule(NamedTuple):
    """A kind of colour. `test` takes one pixel's channels."""

    description: str
    test: Callable[[Sequence[float]], bool]


Color: TypeAlias = Sequence[float] | ColorRule  # channels left off the end may be anything


def mostly(channel: Literal["red", "green", "blue"], by: float = 40) -> ColorRule:
    """Colours in which one channel exceeds both of the others by more than `by`."""
    channels = ("red", "green", "blue")
    index = channels.index(one_of(channel, "channel", channels))
    return ColorRule(
        f"mostly {channel}",
        lambda color: color[index] - max(color[(index + 1) % 3], color[(index + 2) % 3]) > by,
    )


def project(matrix: Any, point: Sequence[float], size: arguments.Size) -> tuple[float, float]:
    """Where a point in the world lands in a picture, given the 4x4 matrix that takes it to clip space."""
    rows, place = as_array(matrix, "the matrix"), as_array(point, "the point")
    if (rows.shape, place.shape) != ((4, 4), (3,)) or rows.dtype.names or place.dtype.names:
        raise Error(f"`project` takes a 4x4 matrix and three numbers, not {shown(matrix)} and {shown(point)}")
    width, height = (finite(side, "the size") for side in arguments.checked_size(size))
    x, y, _, w = rows.astype(np.float64) @ (*place, 1.0)
    if w <= 0:
        raise Error(f"the point {tuple(place.tolist())} is behind the camera")
    return float((x / w + 1) / 2 * width), float((y / w + 1) / 2 * height)


class Probe(NamedTuple):
    """Every pixel at a place has a colour."""

    place: Place
    color: Color
    because: str = ""

    def failure(self, pixels: Pixels, tolerance: Tolerance) -> str | None:
        box = _box(self.place, pixels)
        block = _crop(box, pixels)
        misses = np.argwhere(~_matches(block, self.color, tolerance))
        if not len(misses):
            return None
        y, x = misses[0]
        found = f"pixel ({box.x + x}, {box.y + y}) is {color_text(block[y, x])}"
        return _explained(f"{found} and should be {_describe(self.color)}", self.because)


class Brighter(NamedTuple):
    """One place is brighter than another by more than `by`, in the mean of red, green and blue."""

    place: Place
    than: Place
    by: float = 0
    because: str = ""

    def failure(self, pixels: Pixels, tolerance: Tolerance) -> str | None:
        first, second = (_box(place, pixels) for place in (self.place, self.than))
        light, dark = (float(_crop(box, pixels)[..., :3].mean(dtype=np.float64)) for box in (first, second))
        if light - dark > self.by:
            return None
        found = f"the brightness is {light:.5g} at {first[:2]} and {dark:.5g} at {second[:2]}"
        return _explained(f"{found}, and the first should lead by more than {self.by:g}", self.because)


class Area(NamedTuple):
    """The number of pixels that have a colour is `pixels`, to within the share `within`."""

    color: Color
    pixels: float
    within: float = 0.01
    because: str = ""

    def failure(self, pixels: Pixels, tolerance: Tolerance) -> str | None:
        found = int(_matches(pixels, self.color, tolerance).sum())
        if abs(found - self.pixels) <= self.within * self.pixels:
            return None
        wanted = f"{self.pixels:.0f} should be, to within {self.within:.1%}"
        return _explained(f"{found} pixels are {_describe(self.color)} and {wanted}", self.because)


class Reference(NamedTuple):
    """The whole picture matches a file, or what a function computes by other means."""

    source: str | os.PathLike[str] | Callable[[], Pixels]

    @property
    def name(self) -> str:
        return "the computed reference" if callable(self.source) else os.path.basename(self.source)

    def difference(self, pixels: Pixels, tolerance: Tolerance) -> Difference:
        pair = (pixels, self.source()) if callable(self.source) else load_like(self.source, pixels)
        return compare(*pair, tolerance)

    def failure(self, pixels: Pixels, tolerance: Tolerance) -> str | None:
        failure = self.difference(pixels, tolerance).failure
        return failure and f"against {self.name}, {failure}"


class Holds(NamedTuple):
    """Anything else that is true of the picture."""

    claim: str
    test: Callable[[Pixels], bool | np.bool_]

    def failure(self, pixels: Pixels, tolerance: Tolerance) -> str | None:
        return None if self.test(pixels) else f"it is not true that {self.claim}"


def _box(place: Place, pixels: Pixels) -> Box:
    box = place if isinstance(place, Box) else Box(floor(place[0]), floor(place[1]), 1, 1)
    height, width = pixels.shape[:2]
    if not (0 <= box.x < box.x + box.width <= width and 0 <= box.y < box.y + box.height <= height):
        raise Error(f"the place {place} is empty or outside the {width}x{height} picture")
    return box


def _crop(box: Box, pixels: Pixels) -> Pixels:
    return pixels[box.y : box.y + box.height, box.x : box.x + box.width]


def _matches(pixels: Pixels, color: Color, tolerance: Tolerance) -> Pixels:
    if isinstance(color, ColorRule):
        return np.array([[bool(color.test(pixel)) for pixel in row.tolist()] for row in pixels])
    if not 0 < len(color) <= pixels.shape[2]:
        raise Error(f"the colour {color} does not fit a picture with {pixels.shape[2]} channels")
    wanted = np.array(color, dtype=np.float64) * in_levels(np.ones(1, pixels.dtype))
    distance: Pixels = gaps(in_levels(pixels[..., : len(color)]), wanted).max(axis=2)
    return distance <= tolerance.levels_for(pixels)


def _describe(color: Color) -> str:
    return color.description if isinstance(color, ColorRule) else color_text(np.array(color))


def _explained(failure: str, because: str) -> str:
    return f"{failure}, because {because}" if because else failure
