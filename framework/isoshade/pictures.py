"""Turns what a target holds into an ordinary 8-bit picture."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from isoshade.errors import Error

OPAQUE_SUFFIXES = (".jpg", ".jpeg", ".bmp", ".ppm")
ALPHA_SUFFIXES = (".png", ".webp", ".tif", ".tiff", ".tga")


def to_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Floats are shown as they are stored, clamped to 0..1."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind != "f":
        raise Error(f"{pixels.dtype} pixels are numbers, not colours: save them as .npy")
    levels: NDArray[np.float32] = np.rint(np.nan_to_num(pixels.astype(np.float32).clip(0, 1)) * 255)
    return levels.astype(np.uint8)


def to_image(pixels: NDArray[Any]) -> Image.Image:
    """One channel is grey, and two are red and green."""
    levels = np.atleast_3d(to_bytes(pixels))
    if levels.shape[2] == 2:
        levels = np.pad(levels, ((0, 0), (0, 0), (0, 1)))
    return Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)


def png_bytes(pixels: NDArray[Any]) -> bytes:
    file = BytesIO()
    to_image(pixels).save(file, "PNG")
    return file.getvalue()


def picture_writer(path: Path) -> Callable[[NDArray[Any], Path], None]:
    """The function that saves pixels in the format that the suffix of `path` names."""
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return _save_array
    if suffix in OPAQUE_SUFFIXES:
        return lambda pixels, file: to_image(pixels).convert("RGB").save(file, quality=95)
    if suffix in ALPHA_SUFFIXES:
        return lambda pixels, file: to_image(pixels).save(file, lossless=True, exact=True)
    known = ", ".join((*ALPHA_SUFFIXES, *OPAQUE_SUFFIXES, ".npy"))
    raise Error(f"cannot tell what kind of picture {path} should be: end its name with one of {known}")


def _save_array(pixels: NDArray[Any], path: Path) -> None:
    with path.open("wb") as file:  # given a name, numpy would add to one that ends in capitals
        np.save(file, pixels)
