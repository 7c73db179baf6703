"""Saves what a window shows, under a name that no file has."""

import re
from itertools import count
from pathlib import Path

from isoshade.pictures.reading import Pixels
from isoshade.pictures.writing import to_image
from isoshade.recording.files import writing

_LONGEST_STEM = 50  # in characters, of up to 4 bytes each


def save_screenshot(pixels: Pixels, name: str) -> Path:
    """Writes NAME-001.png, or the next number that is free, in the current folder."""
    if pixels.dtype.kind in "iu" and pixels.min() >= 0 and pixels.max() <= 255:
        pixels = pixels.astype("uint8")  # a window shows integers as levels
    image = to_image(pixels).convert("RGBA")
    image.putalpha(255)  # a window is opaque
    stem = re.sub(r"\W+", "-", name).strip("-")[:_LONGEST_STEM] or "scene"
    path = _claim(stem)
    try:
        with writing(path):
            image.save(path)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return path


def _claim(stem: str) -> Path:
    """Makes an empty file. Making it is the test of whether it exists, so two windows cannot race."""
    numbers = count(1)
    while True:
        path = Path(f"{stem}-{next(numbers):03}.png")
        with writing(path):
            try:
                path.touch(exist_ok=False)
            except FileExistsError:
                continue
        return path
