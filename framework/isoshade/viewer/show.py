"""The two ways into the live view: a reference on the command line, and `Scene.show`."""

import os
from functools import partial

from isoshade.scenes import Scene
from isoshade.scenes.loading import find_scene, split_reference
from isoshade.viewer.player import Options, play
from isoshade.viewer.reloading import Sources, origin_of


def show_reference(reference: str, options: Options, reload: bool) -> None:
    path, _ = split_reference(reference)
    with Sources() as sources:
        load = None
        if path and reload:
            sources.watch(path)
            load = partial(find_scene, os.path.join(os.getcwd(), reference))  # the scene may change folder
        play(find_scene(reference), sources, load, options)


def show_scene(scene: Scene, options: Options, reload: bool) -> None:
    with Sources() as sources:
        load = origin_of(scene, sources)
        play(scene, sources, load if reload else None, options)
