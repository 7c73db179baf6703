"""Turns picture files and Pillow images into the arrays that textures are made of."""

import os
from typing import Any

import numpy as np

from isoshade import ir
from isoshade.backend import Format
from isoshade.errors import Error
from isoshade.frontend.watching import on_read
from isoshade.pictures.reading import Pixels, as_fractions, as_rgba, is_picture, read_picture


def texture_data(given: Any, format: Format | None, layers: bool) -> Any:
    """A picture, or with `layers` a list of them, as an array for `format`. Anything else stays as it is.

    With no format, the array's own type and channels lead to one that shows the picture.
    """
    if is_picture(given):
        pixels = _read(given, format)
        return pixels[None] if layers else pixels
    if not (layers and isinstance(given, list | tuple) and any(map(is_picture, given))):
        return given
    stack = [_read(each, format) if is_picture(each) else np.asarray(each) for each in given]
    if len(sizes := dict.fromkeys(each.shape[1::-1] for each in stack)) > 1:
        listed = " and ".join("x".join(map(str, size)) for size in sizes)
        raise Error(f"the layers of a texture must have one size, but these are {listed}")
    if len({each.dtype for each in stack}) > 1 and (format is None or format.scalar is ir.FLOAT):
        stack = list(map(as_fractions, stack))
    if len({each.shape for each in stack}) > 1:
        stack = [as_rgba(np.atleast_3d(each)) for each in stack]
    return np.stack(stack)


def _read(source: Any, format: Format | None) -> Pixels:
    if isinstance(source, str | os.PathLike):
        on_read.get()(os.fspath(source))
    if format is not None and format.scalar is not ir.FLOAT:
        return read_picture(source, numbers=True)
    pixels = read_picture(source)
    if pixels.dtype == np.uint16 or (format is not None and format.dtype != "uint8"):
        pixels = as_fractions(pixels)
    # In a format of one channel, grey would read as red. Plain integers are labels, and have no colour.
    is_grey = pixels.shape[2] == 1 and (pixels.dtype == np.uint8 or pixels.dtype.kind == "f")
    return as_rgba(pixels) if is_grey and format is None else pixels
