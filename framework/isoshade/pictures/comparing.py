"""Compares two pictures, allowing for rounding and for who owns a pixel on an edge."""

import os
from math import ceil
from numbers import Real
from pathlib import Path
from sys import float_info
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from isoshade.errors import Error, shown
from isoshade.pictures.reading import as_fractions, as_rgba, read_picture

Pixels: TypeAlias = NDArray[Any]

# A pixel is on an edge if some channel spans more than this many levels in the 3x3 block around it.
EDGE_CONTRAST = 16
# Nearly every rasteriser keeps this many bits of a vertex's place within its pixel. The specs ask for only 4.
USUAL_SUBPIXEL_BITS = 8


class Tolerance(NamedTuple):
    """How far pictures may differ. A level is 1/255 of full brightness; integer images must be equal.

    Past `levels`, a pixel is excused only if it lies on an edge and looks like one of the sides, and
    only up to a share of the pixels that lie on edges. Shifting a picture changes about half of those.
    """

    levels: float = 1
    edges: float = 0.0  # the share on any driver
    hardware_edges: float = 0.02  # the share on a GPU, whose ties and sines the specs leave open
    grid: float = 0.0  # the step, in pixels, of a rasteriser that rounds vertices more coarsely than usual

    def on(self, *, hardware: bool, subpixel_bits: int = USUAL_SUBPIXEL_BITS) -> "Tolerance":
        return self._replace(
            edges=max(self.edges, self.hardware_edges if hardware else 0),
            grid=max(self.grid, 2.0**-subpixel_bits if subpixel_bits < USUAL_SUBPIXEL_BITS else 0),
        )

    def levels_for(self, pixels: Pixels) -> float:
        return self.levels if _is_color(pixels) else 0


def checked_tolerance(given: Tolerance | float | None) -> Tolerance:
    if given is None:
        return Tolerance()
    tolerance = given if isinstance(given, Tolerance) else Tolerance(given)
    if not all(isinstance(number, Real) and number >= 0 for number in tolerance):  # NaN would pass anything
        raise Error(f"a tolerance is a number of levels, or a Tolerance, from 0 up; not {shown(given)}")
    return Tolerance(*(min(number, float_info.max) for number in tolerance))


class Difference(NamedTuple):
    levels: NDArray[np.float64]  # (height, width): by how much each pixel's worst channel differs
    on_edges: int  # pixels past the tolerance that an edge explains
    failure: str | None  # where and by how much, if the pictures do not match

    @property
    def differing(self) -> int:
        """The number of pixels that differ at all."""
        return int(np.count_nonzero(self.levels))


def compare(actual: Pixels, expected: Pixels, tolerance: Tolerance | float | None = None) -> Difference:
    """A number for `tolerance` is its `levels`."""
    tolerance = checked_tolerance(tolerance)
    actual, expected = _picture(actual, "actual"), _picture(expected, "expected")
    if actual.shape != expected.shape:
        failure = f"the picture's shape is {actual.shape}, not {expected.shape}"
        return Difference(np.full(actual.shape[:2], np.inf), 0, failure)
    found, wanted = in_levels(actual), in_levels(expected)
    levels = gaps(found, wanted).max(axis=2)
    limit = tolerance.levels_for(actual)
    differing = levels > limit
    wrong, on_edges, allowance = differing, 0, ""
    if (tolerance.edges or tolerance.grid) and differing.any():
        low, high = _extremes(wanted, 1)
        contrast = gaps(high, low).max(axis=2)
        edges = contrast > (EDGE_CONTRAST if _is_color(actual) else 0)
        # How far colours change from one pixel to the next. Integers have no values in between.
        slope = np.nan_to_num(contrast, posinf=0) * _is_color(actual)
        if tolerance.grid:
            # Moved vertices also move gradients and texels a little.
            wrong = differing = levels > limit + 2 * tolerance.grid * slope
            # A sliver may come or go, so the edge that explains a pixel may be in either picture.
            nearby = np.maximum(*(gaps(*_extremes(each, 2)).max(axis=2) for each in (found, wanted)))
            explained = differing & (levels <= limit + nearby)
        else:
            # A side's gradient carries on into the pixel that it gains, steeply so in dark sRGB.
            slack = slope[..., None] / 4
            explained = differing & edges & ((low - slack <= found) & (found <= high + slack)).all(axis=2)
        share = max(tolerance.edges, tolerance.grid / 2)  # rounding moves a vertex by up to half a step
        on_edges, allowed = int(explained.sum()), ceil(share * edges.sum())
        if on_edges <= allowed:
            wrong = differing & ~explained
        else:
            allowance = f" ({on_edges} on edges, where {allowed} may)"
    if not wrong.any():
        return Difference(levels, on_edges, None)
    y, x = np.unravel_index(np.where(wrong, levels, 0).argmax(), levels.shape)
    failure = (
        f"{wrong.sum()} of {wrong.size} pixels differ by more than {limit:g}{allowance}; "
        f"the worst, ({x}, {y}), is {color_text(actual[y, x])} and should be {color_text(expected[y, x])}"
    )
    return Difference(levels, on_edges, failure)


def _picture(given: object, which: str) -> Pixels:
    try:
        pixels = np.asarray(given)
    except ValueError:  # ragged
        pixels = np.array(None)
    if pixels.dtype.kind not in "biuf":
        raise Error(
            f"the {which} picture must be an array, such as `target.read()` gives, not {shown(given)}"
        )
    if pixels.ndim not in (2, 3) or not pixels.size or np.atleast_3d(pixels).shape[2] > 4:
        raise Error(f"the {which} picture's shape, {pixels.shape}, is not (height, width, 1 to 4 channels)")
    return np.atleast_3d(pixels)


def _extremes(pixels: Pixels, reach: int) -> tuple[Pixels, Pixels]:
    """The least and the greatest of each channel, in the square that reaches so far around each pixel."""
    height, width, _ = pixels.shape
    padded = np.pad(pixels, ((reach, reach), (reach, reach), (0, 0)), mode="edge")
    low, high = pixels.copy(), pixels.copy()
    for y, x in np.ndindex(2 * reach + 1, 2 * reach + 1):
        np.minimum(low, padded[y : y + height, x : x + width], out=low)
        np.maximum(high, padded[y : y + height, x : x + width], out=high)
    return low, high


def _is_color(pixels: Pixels) -> bool:
    return bool(pixels.dtype == np.uint8 or pixels.dtype.kind == "f")


def in_levels(pixels: Pixels) -> NDArray[np.float64]:
    return pixels.astype(np.float64) * (255 if pixels.dtype.kind == "f" else 1)


def gaps(found: Pixels, wanted: Pixels) -> NDArray[np.float64]:
    """Absolute differences. A NaN equals a NaN, and is infinitely far from any number."""
    with np.errstate(invalid="ignore"):
        distance = np.abs(found - wanted)
    same = (found == wanted) | (np.isnan(found) & np.isnan(wanted))
    return np.asarray(np.where(same, 0.0, np.where(np.isnan(distance), np.inf, distance)), np.float64)


def color_text(color: Pixels) -> str:
    values = (f"{value:.5g}" if isinstance(value, float) else str(value) for value in color.tolist())
    return f"({', '.join(values)})"


def load_like(path: str | os.PathLike[str], actual: Pixels) -> tuple[Pixels, Pixels]:
    """`actual` and the picture in a file, in one form. An image file holds what `isoshade render` saves."""
    from isoshade.pictures.writing import to_bytes

    actual, expected = _picture(actual, "actual"), read_picture(path, "the reference picture")
    if Path(path).suffix.lower() == ".npy":
        return actual, expected
    if expected.dtype == np.uint8:
        actual = to_bytes(actual)
    elif _is_color(actual):
        expected = as_fractions(expected)
    if actual.shape[2] != expected.shape[2]:
        return as_rgba(actual), as_rgba(expected)  # so that neither loses a channel
    return actual, expected


def assert_image(
    actual: Pixels,
    expected: Pixels | str | os.PathLike[str],
    tolerance: Tolerance | float | None = None,
    *,
    save_to: str | os.PathLike[str] | None = None,
) -> None:
    """Raises `AssertionError` unless `actual` matches an array or a file.

    It then saves both pictures and their difference in the folder `save_to`, or a new temporary one.
    """
    __tracebackhide__ = True
    if isinstance(expected, str | os.PathLike):
        actual, expected = load_like(expected, actual)
    difference = compare(actual, expected, tolerance)
    if difference.failure:
        folder = _save_evidence(save_to, np.asarray(actual), np.asarray(expected), difference)
        raise AssertionError(f"{difference.failure}\nactual, expected and difference are saved in {folder}")


def difference_map(difference: Difference) -> NDArray[np.uint8]:
    """Black where the pictures agree. Even a single level shows, and large differences are white."""
    return np.where(difference.levels > 0, 48 + 4 * difference.levels, 0).clip(0, 255).astype(np.uint8)


def _save_evidence(
    save_to: str | os.PathLike[str] | None, actual: Pixels, expected: Pixels, difference: Difference
) -> Path:
    from tempfile import mkdtemp

    from isoshade.pictures.writing import picture_writer

    folder = Path(save_to or mkdtemp(prefix="isoshade-"))
    folder.mkdir(parents=True, exist_ok=True)
    for name, pixels in {
        "actual": actual,
        "expected": expected,
        "difference": difference_map(difference),
    }.items():
        path = folder / f"{name}{'.png' if pixels.dtype == np.uint8 else '.npy'}"
        picture_writer(path)(pixels, path)
    return folder
