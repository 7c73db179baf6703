"""Example scenes. Each teaches one thing, and says what its picture must look like."""

from importlib import import_module
from pathlib import Path

import isoshade as iso
from isoshade.backend import hookimpl

REFERENCE = Path(__file__).parent / "reference"

# Each is a module that holds a scene of its own name.
SCENES = (
    "spin",
    "rgb",
    "legacy",
    "cube",
    "instancing",
    "views",
    "multisampling",
    "skybox",
    "shadows",
    "lantern",
    "outlines",
    "glass",
    "roughness",
    "deferred",
    "bloom",
    "raymarch",
    "pathtracer",
    "mandelbrot",
    "particles",
    "culling",
)


@hookimpl
def isoshade_scenes() -> "list[iso.Scene]":
    return [getattr(import_module(f"{__name__}.{name}"), name) for name in SCENES]
