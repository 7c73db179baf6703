"""The two ways into the live view: a reference on the command line, and `Scene.show`."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from isoshade.frames.base import SceneBase
from isoshade.viewer.player import ShowOptions, play
from isoshade.viewer.reloading import Sources, origin_of


def show_reference(
    reference: str, find: Callable[[str], SceneBase], file: Path | None, reload: bool, options: ShowOptions
) -> None:
    """With `reload`, saving the Python `file`, or any file that the scene reads, finds the scene again."""
    with Sources() as sources:
        if file:
            sources.watch(file)
        absolute = os.path.join(os.getcwd(), reference)  # the scene may change folder
        play(find(reference), sources, partial(find, absolute) if reload else None, options)


def show_scene(scene: SceneBase, options: ShowOptions, reload: bool) -> None:
    with Sources() as sources:
        load = origin_of(scene, sources)
        play(scene, sources, load if reload else None, options)
