"""The suite's assertions, which say what differs and where."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

import isoshade as iso

Array: TypeAlias = NDArray[Any]

# Storing to 8 bits may take either neighbouring level.
ONE_LEVEL = 1.0


class Wrong(Exception):
    """A back end gave a wrong result."""


def expect(
    what: str, actual: ArrayLike, wanted: ArrayLike, within: ArrayLike = 0, where: ArrayLike = True
) -> None:
    """`wanted` and `within` broadcast to `actual`. `where` picks the entries that the specs fix."""
    got = np.asarray(actual)
    try:
        right = np.broadcast_to(wanted, got.shape)
    except ValueError:
        raise Wrong(f"{what}: the shape is {got.shape}, not {np.shape(wanted)}") from None
    with np.errstate(invalid="ignore"):
        close = (got == right) | (abs(got.astype(float) - right.astype(float)) <= np.asarray(within))
    bad = ~close & np.asarray(where)
    if bad.any():
        first = tuple(np.argwhere(bad)[0].tolist())
        allowed = np.broadcast_to(within, got.shape)[first]
        raise Wrong(
            f"{what}: {bad.sum()} of {bad.size} values are wrong; {list(first) or 'it'} is {got[first]}, "
            f"not {right[first]}{f' to within {allowed:.3g}' if allowed else ''}"
        )


@contextmanager
def refused(what: str, naming: str) -> Iterator[None]:
    """The block must raise an `iso.Error` whose message holds `naming`."""
    try:
        yield
    except iso.Error as error:
        if naming in str(error):
            return
        if isinstance(error, iso.Unsupported):
            raise
        raise Wrong(f"{what}: the error does not mention {naming!r}: {error}") from None
    raise Wrong(f"{what} was not refused")


def to_srgb(linear: ArrayLike) -> Array:
    """Linear RGBA as the levels of an sRGB image, before rounding."""
    color = np.asarray(linear, float)
    encoded: Array = np.where(color <= 0.0031308, color * 12.92, 1.055 * color ** (1 / 2.4) - 0.055)
    encoded[..., 3] = color[..., 3]
    return encoded * 255


def from_srgb(levels: ArrayLike) -> Array:
    color = np.asarray(levels, float) / 255
    linear: Array = np.where(color <= 0.04045, color / 12.92, ((color + 0.055) / 1.055) ** 2.4)
    linear[..., 3] = color[..., 3]
    return linear


def noise(*shape: int, below: int = 256, seed: int = 0) -> Array:
    """Whole numbers with no pattern that could hide a skew or a flip; the same on every run."""
    return np.random.default_rng([seed, *shape]).integers(below, size=shape)
