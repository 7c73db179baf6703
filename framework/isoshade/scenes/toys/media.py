"""The pictures, cube maps and volumes that channels name."""

import struct
from pathlib import Path

import numpy as np

from isoshade.errors import Error
from isoshade.pictures.reading import Pixels, as_fractions, as_rgba, read_picture
from isoshade.scenes.toys.tabs import Channel

# A signature, the width, height and depth, the number of channels, a layout, and the type of a number.
_VOLUME_HEADER = struct.Struct("<4sIIIBBH")
_VOLUME_TYPES = {0: "u1", 10: "<f4"}


def files_of(channel: Channel) -> list[Path]:
    """A cube map's other faces are numbered after the first, as on the site."""
    if not isinstance(first := channel.source, Path):
        return []
    others = range(1, 6) if channel.kind == "cube" else ()
    return [first, *(first.with_name(f"{first.stem}_{face}{first.suffix}") for face in others)]


def read_media(channel: Channel) -> Pixels:
    files = files_of(channel)
    if channel.kind == "3d":
        return _volume(files[0])
    pictures = [_picture(file)[:: -1 if channel.flip else 1] for file in files]
    if channel.kind == "2d":
        return pictures[0]
    side = len(pictures[0])
    if any(face.shape[:2] != (side, side) for face in pictures):
        raise Error(f"the faces of the cube map {files[0]} must be squares of one size")
    if channel.flip:  # turning a cube upside down also swaps its top and bottom
        pictures[2:4] = pictures[3], pictures[2]
    return np.stack(pictures)


def _picture(file: Path) -> Pixels:
    pixels = read_picture(file, "the image")
    return as_rgba(pixels if pixels.dtype == np.uint8 else as_fractions(pixels).astype(np.float32))


def _volume(file: Path) -> Pixels:
    try:
        data = file.read_bytes()
        _, width, height, depth, channels, _, type_code = _VOLUME_HEADER.unpack_from(data)
        texels = np.frombuffer(data, _VOLUME_TYPES[type_code], offset=_VOLUME_HEADER.size)
        return texels.reshape(depth, height, width, channels)
    except OSError as error:
        raise Error(f"cannot read the volume {file}: {error.strerror}") from None
    except (struct.error, KeyError, ValueError):
        raise Error(f"cannot read the volume {file}: it is not in the site's .bin format") from None
