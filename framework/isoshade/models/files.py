"""The files that a model names, and the list of what could not be drawn."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any
from unicodedata import normalize
from urllib.parse import unquote

import numpy as np

from isoshade.models.materials import Material
from isoshade.models.model import Array

if TYPE_CHECKING:
    from PIL.Image import Image


class ModelWarning(UserWarning):
    """A model is drawn without something that its file asks for."""


class ModelFiles:
    """Serves as trimesh's resolver. trimesh passes over a file that it cannot read, so this takes note."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.contents: dict[str, bytes] = {}  # what is served from memory, by name
        self.omissions: list[str] = []
        self._images: dict[str, Image | None] = {}
        self._pixels: dict[int, tuple[Image, Array | None]] = {}

    def get(self, name: str) -> bytes:
        return self.contents[name] if name in self.contents else self.find(name).read_bytes()

    __getitem__ = get

    def find(self, name: str) -> Path:
        """Names come escaped, with backslashes, in other capitals, or with another machine's folders."""
        written = [PureWindowsPath(spelling) for spelling in (name, unquote(name))]
        for steps in [each.parts for each in written if not each.anchor] + [(each.name,) for each in written]:
            path = self.path.parent
            for step in steps:
                alike = (entry for entry in path.glob("*") if _folded(entry.name) == _folded(step))
                path = path / step if (path / step).exists() else next(alike, path / step)
            if path.is_file():
                return path
        self.omissions.append(f"the file {name}, which is missing")
        raise FileNotFoundError(f"it needs the file {name}, which is missing")

    def picture(self, name: str) -> Array | None:
        """The pixels of a picture file, or None if it is missing or damaged."""
        from PIL.Image import open as open_image

        if name not in self._images:
            try:
                self._images[name] = open_image(BytesIO(self.get(name)))
            except FileNotFoundError:
                return None
            except OSError:
                self._images[name] = None
        return self.pixels(self._images[name], f"the file {name}")

    def pixels(self, image: "Image | None", what: str) -> Array | None:
        """An image as 8-bit RGBA, decoded only once. None stands for one that trimesh could not open."""
        if image is None:
            self.omissions.append(f"{what}, which is not a picture that can be read")
            return None
        if id(image) not in self._pixels:
            try:
                is_deep = image.mode.startswith("I")  # Pillow would clamp its 16 bits to 8
                scale = 1 / 257 if is_deep else 255 if image.mode == "F" else None
                shallow = image.point(lambda level: level * scale + 0.5) if scale else image
                self._pixels[id(image)] = image, np.asarray(shallow.convert("RGBA"))
            except (OSError, SyntaxError):  # what Pillow raises for a damaged picture
                return self.pixels(None, what)
        return self._pixels[id(image)][1]

    def without_maps(self, material: Material) -> Material:
        """For a mesh that has no texture coordinates."""
        if material.maps:
            self.omissions.append("the textures of a mesh that has no texture coordinates")
        bare: dict[str, Any] = dict.fromkeys(material.maps)
        return replace(material, **bare)


def _folded(name: str) -> str:
    """macOS stores an accent apart from its letter."""
    return normalize("NFD", name).casefold()
