"""The two ways into the live view: a reference on the command line, and `Scene.show`."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from isoshade.frontend.glsl import is_glsl_name
from isoshade.scenes import Scene
from isoshade.scenes.loading import find_scene, split_reference
from isoshade.viewer.player import Options, play
from isoshade.viewer.reloading import Sources, origin_of


def show_reference(reference: str, options: Options, reload: bool, channels: Mapping[int, Path]) -> None:
    path = Path(reference) if is_glsl_name(reference) else split_reference(reference)[0]
    with Sources() as sources:
        load = None
        if path and reload:
            for file in (path, *channels.values()):
                sources.watch(file)
            absolute = os.path.join(os.getcwd(), reference)  # the scene may change folder
            load = partial(find_scene, absolute, channels)
        play(find_scene(reference, channels), sources, load, options)


def show_scene(scene: Scene, options: Options, reload: bool) -> None:
    with Sources() as sources:
        load = origin_of(scene, sources)
        play(scene, sources, load if reload else None, options)
