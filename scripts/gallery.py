"""Redraws the manual's pictures, and the list in docs/gallery.md: `python -m scripts.gallery`."""

import re
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from runpy import run_path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from isoshade import plugins
from isoshade_gallery import SCENES

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGE = DOCS / "gallery.md"
START, END = "<!-- scenes -->", "<!-- end -->"
SIZE = (600, 400)
BEST_TIMES = {"spin": 0.4, "outlines": 1.2, "cube": 0.3, "raymarch": 0.85, "mandelbrot": 11, "deferred": 0.5}


def page() -> str:
    """The page as it should be. Only what lies between the two markers is generated."""
    rows = ["| Picture | Scene |", "|---|---|"]
    for name in SCENES:
        summary, lesson = plugins.scene(name).summary, import_module(f"isoshade_gallery.{name}").__doc__
        picture = f'<img src="images/gallery/{name}.webp" alt="{summary}" width="360">'
        rows.append(f"| {picture} | [**{name}**](../shaders/isoshade_gallery/{name}.py)<br>{lesson} |")
    before, after = re.split(f"{START}.*{END}", PAGE.read_text(), flags=re.DOTALL)
    return before + "\n".join([START, "", *rows, "", END]) + after


def mesh_picture() -> NDArray[Any]:
    """One view from the program in docs/meshes.md, with its three images side by side."""
    import trimesh

    shapes = [
        (trimesh.creation.box((2.2, 0.15, 2.2)), (0, -0.55, 0), (225, 220, 210)),
        (trimesh.creation.icosphere(2, 0.5), (0.6, 0, 0.4), (245, 100, 70)),
        (trimesh.creation.torus(0.6, 0.2), (-0.2, 0.3, -0.4), (60, 180, 200)),
        (trimesh.creation.box((0.5, 0.5, 0.5)), (-0.5, -0.22, 0.7), (250, 200, 70)),
    ]
    for shape, center, color in shapes:
        shape.apply_translation(center)
        shape.visual.vertex_colors = color
    [program] = re.findall(r"```python\n(.*?)```", (DOCS / "meshes.md").read_text(), re.DOTALL)
    with TemporaryDirectory() as folder, chdir(folder):
        model = trimesh.Scene([shape for shape, _, _ in shapes])
        model.export("model.glb")  # type: ignore[no-untyped-call]
        Path("views.py").write_text(program)
        view = run_path("views.py")["views"][1]
    distances = view["distance"][view["id"] >= 0]
    grey = np.interp(view["distance"], (distances.min(), distances.max() + 0.5), (255, 0)).repeat(3, axis=2)
    palette = np.array([(90, 90, 200), (230, 80, 160), (90, 210, 110), (250, 160, 40), (0, 0, 0)])
    images = view["color"][..., :3], grey, palette[view["id"][..., 0]]
    return np.hstack([image[50:230, 50:270] for image in images]).astype(np.uint8)


def save(pixels: NDArray[Any], name: str) -> None:
    Image.fromarray(pixels[..., :3]).save(DOCS / "images" / f"{name}.webp", quality=90, method=6)


if __name__ == "__main__":
    for name in SCENES:
        save(plugins.scene(name).render(BEST_TIMES.get(name, 0), size=SIZE), f"gallery/{name}")
    save(mesh_picture(), "meshes")
    PAGE.write_text(page())
