"""Saves what a target holds as a picture file."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from isoshade.errors import Error
from isoshade.pictures.deep import save_exr, save_png16
from isoshade.pictures.reading import Pixels

OPAQUE_SUFFIXES = (".jpg", ".jpeg", ".bmp", ".ppm")
ALPHA_SUFFIXES = (".png", ".webp", ".tga")
TIFF_SUFFIXES = (".tif", ".tiff")

_HALF_A_LEVEL = 0.5 / 255


def fits_in_bytes(pixels: Pixels) -> bool:
    """Colours do, clamped as a screen clamps them. One channel is a measurement, and must not be clamped."""
    if pixels.dtype.kind != "f":
        return bool(pixels.dtype == np.uint8)
    if np.atleast_3d(pixels).shape[2] > 1:
        return True
    return float(pixels.min()) >= -_HALF_A_LEVEL and float(pixels.max()) <= 1 + _HALF_A_LEVEL


def check_fits_in_bytes(pixels: Pixels) -> None:
    if fits_in_bytes(pixels):
        return
    if pixels.dtype.kind != "f":
        raise Error(f"{pixels.dtype} pixels are numbers, not colours: save them as .npy or .tif")
    held = "NaN" if np.isnan(pixels).any() else f"numbers from {pixels.min():g} to {pixels.max():g}"
    raise Error(
        f"this picture's one channel holds {held}, and an 8-bit file holds only 0 to 1: "
        "save it as .npy or .tif, or scale it in the shader"
    )


def to_bytes(pixels: Pixels) -> NDArray[np.uint8]:
    """Floats from 0 to 1 become levels from 0 to 255, with no change of gamma."""
    check_fits_in_bytes(pixels)
    if pixels.dtype == np.uint8:
        return pixels
    levels: NDArray[np.float32] = np.rint(np.nan_to_num(pixels.astype(np.float32).clip(0, 1)) * 255)
    return levels.astype(np.uint8)


def to_image(pixels: Pixels) -> Image.Image:
    """One channel is grey, and two are red and green."""
    levels = np.atleast_3d(to_bytes(pixels))
    if levels.shape[2] == 2:
        levels = np.pad(levels, ((0, 0), (0, 0), (0, 1)))
    return Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)


def png_bytes(pixels: Pixels) -> bytes:
    file = BytesIO()
    to_image(pixels).save(file, "PNG")
    return file.getvalue()


def preview_png(pixels: Pixels) -> bytes:
    """A PNG to look at. Numbers that 8 bits cannot hold are stretched from black to white."""
    if not fits_in_bytes(pixels):
        numbers = np.atleast_3d(pixels)[..., :3].astype(np.float64)
        finite = numbers[np.isfinite(numbers)]
        low, spread = (finite.min(), np.ptp(finite)) if finite.size else (0, 0)
        pixels = np.nan_to_num((numbers - low) / (spread or 1)).clip(0, 1)
    return png_bytes(pixels)


def save_picture(path: str | os.PathLike[str], pixels: Pixels, bits: int | None = None) -> None:
    """Saves one picture in the format that the suffix names. `bits=16` makes a PNG of 16 bits a channel."""
    pixels = np.asarray(pixels)
    if pixels.ndim not in (2, 3) or np.atleast_3d(pixels).shape[2] > 4:
        raise Error(
            f"a picture is (height, width), with up to 4 channels, but this has the shape {pixels.shape}"
        )
    picture_writer(Path(path), bits)(pixels, Path(path))


def picture_writer(path: Path, bits: int | None = None) -> Callable[[Pixels, Path], None]:
    """The function that saves pixels in the format that the suffix of `path` names."""
    suffix = path.suffix.lower()
    if bits is not None and (suffix != ".png" or bits not in (8, 16)):
        raise Error(f"only a .png has a choice of bits, 8 or 16: {path} cannot be given {bits}")
    if bits == 16:
        return save_png16
    if suffix == ".exr":
        if find_spec("OpenEXR") is None:
            raise Error('saving an .exr file needs OpenEXR: pip install "isoshade[exr]"')
        return save_exr
    if suffix == ".npy":
        return _save_array
    if suffix in TIFF_SUFFIXES:
        return _save_tiff
    if suffix in OPAQUE_SUFFIXES:
        return lambda pixels, file: to_image(pixels).convert("RGB").save(file, quality=95)
    if suffix in ALPHA_SUFFIXES:
        return lambda pixels, file: to_image(pixels).save(file, lossless=True, exact=True)
    known = ", ".join((*ALPHA_SUFFIXES, *TIFF_SUFFIXES, *OPAQUE_SUFFIXES, ".exr", ".npy"))
    raise Error(f"cannot tell what kind of picture {path} should be: end its name with one of {known}")


def _save_array(pixels: Pixels, path: Path) -> None:
    with path.open("wb") as file:  # given a name, numpy would add to one that ends in capitals
        np.save(file, pixels)


def _save_tiff(pixels: Pixels, path: Path) -> None:
    if pixels.dtype == np.uint8:
        return to_image(pixels).save(path)
    import tifffile

    # Few programs read half floats, and single floats hold each of them exactly.
    numbers = np.atleast_3d(pixels.astype(np.float32) if pixels.dtype == np.float16 else pixels)
    channels = numbers.shape[2]
    tifffile.imwrite(
        path,
        numbers[..., 0] if channels == 1 else numbers,
        photometric="rgb" if channels > 2 else "minisblack",
        planarconfig="contig" if channels > 1 else None,
        metadata=None,
    )
