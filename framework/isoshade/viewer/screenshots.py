"""Saves what a window shows, under a name that no file has."""

import re
from itertools import count
from pathlib import Path

from isoshade.api import Texture
from isoshade.pictures import to_image
from isoshade.recording.files import writing

_LONGEST_STEM = 50  # in characters, of up to 4 bytes each


def save_screenshot(colors: Texture, name: str) -> Path:
    """Writes NAME-001.png, or the next number that is free, in the current folder."""
    image = to_image(colors.read()).convert("RGBA")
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
