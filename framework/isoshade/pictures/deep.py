"""Writers for more than 8 bits a channel. Pillow has none for colour."""

import struct
import zlib
from pathlib import Path

import numpy as np

from isoshade.errors import Error
from isoshade.pictures.reading import Pixels

_WHITE = 65535
_PNG_COLOR_TYPES = {1: 0, 3: 2, 4: 6}  # by the count of channels
_EXACT_IN_FLOAT32 = 2**24


def save_png16(pixels: Pixels, path: Path) -> None:
    """Integers keep their values. Colours, in floats or bytes, are spread over the whole range."""
    numbers = np.atleast_3d(pixels).astype(np.float64)
    if pixels.dtype.kind == "f" and numbers.shape[2] > 1:
        numbers = np.nan_to_num(numbers).clip(0, 1)
    scale = _WHITE if pixels.dtype.kind == "f" else _WHITE // 255 if pixels.dtype == np.uint8 else 1
    levels = np.rint(numbers * scale)
    if not ((levels >= 0) & (levels <= _WHITE)).all():
        raise Error(
            f"this picture holds numbers from {pixels.min():g} to {pixels.max():g}, and a 16-bit PNG holds "
            f"floats from 0 to 1 or integers from 0 to {_WHITE}: scale them, or save it as .exr, .npy or .tif"
        )
    if levels.shape[2] == 2:
        levels = np.pad(levels, ((0, 0), (0, 0), (0, 1)))
    height, width, channels = levels.shape
    chunks = (
        b"IHDR" + struct.pack(">2I5B", width, height, 16, _PNG_COLOR_TYPES[channels], 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in levels.astype(">u2"))),
        b"IEND",
    )
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def save_exr(pixels: Pixels, path: Path) -> None:
    import OpenEXR

    numbers = np.atleast_3d(pixels)
    if numbers.dtype == np.uint8:
        raise Error(
            "an .exr file holds linear floats, not 8-bit colours: draw to a float format, or save a .png"
        )
    if (
        numbers.dtype.kind in "iu"
        and numbers.dtype != np.uint32
        and abs(numbers.astype(np.float64)).max() > _EXACT_IN_FLOAT32
    ):
        raise Error(
            "an .exr file cannot hold integers this large, except as uint32: save them as .npy or .tif"
        )
    if (np.isfinite(numbers) & (abs(numbers) > np.finfo(np.float32).max)).any():
        raise Error("an .exr file cannot hold numbers past those of float32: save them as .npy or .tif")
    if numbers.dtype not in (np.float16, np.uint32):
        numbers = numbers.astype(np.float32)
    names = "Y" if numbers.shape[2] == 1 else "RGBA"[: numbers.shape[2]]
    channels = {name: np.ascontiguousarray(numbers[..., n]) for n, name in enumerate(names)}
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}, channels).write(
        str(path)
    )
