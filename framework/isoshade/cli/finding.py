"""What a command's SCENE stands for: a model file, or anything that `scenes` can find."""

from collections.abc import Mapping
from pathlib import Path

from isoshade.scenes import Scene, loading

# They are listed here too, so that other scenes start without importing `models`.
MODEL_SUFFIXES = (".gltf", ".glb", ".obj", ".ply", ".stl")


def find_scene(
    reference: str,
    channels: Mapping[str, Path] | None = None,
    media: Path | None = None,
    turning: bool = True,
    linear: bool = False,
) -> Scene:
    if channels or media or not reference.lower().endswith(MODEL_SUFFIXES):
        return loading.find_scene(reference, channels, media)
    from isoshade import models

    return models.turntable(models.load(reference), turning=turning, linear=linear)
