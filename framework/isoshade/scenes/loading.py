"""Finds a scene, or any other object, in a user's file."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from isoshade import plugins
from isoshade.errors import Error, nearest
from isoshade.frontend.glsl import is_glsl_name
from isoshade.scenes.definition import Scene
from isoshade.userfiles.running import run_file


def find_scene(
    reference: str, channels: Mapping[str, Path] | None = None, media: Path | None = None
) -> Scene:
    """The scene that a registered name, `file.py[:name]` or a Shadertoy stands for."""
    if is_toy(reference):
        from isoshade.scenes.toys.scene import shadertoy

        return shadertoy(reference, channels, media=media)
    if channels or media:
        raise Error(f"only a Shadertoy file has channels and media, and {reference} is not one")
    path, name = split_reference(reference)
    found: Scene = (
        find_in_file(path, name, "scene", lambda value: isinstance(value, Scene))
        if path
        else plugins.scene(reference)
    )
    return found


def is_toy(reference: str) -> bool:
    """A folder does not hide an installed scene of its name, since frames are often saved in one."""
    if is_glsl_name(reference) or reference.lower().endswith(".json"):
        return True
    return os.path.isdir(reference) and reference not in plugins.scenes()


def split_reference(reference: str) -> tuple[Path | None, str | None]:
    """The two parts of `file.py[:name]`. Neither is there if the text has another form."""
    if reference.lower().endswith(".py"):
        return Path(reference), None
    file, _, name = reference.rpartition(":")
    return (Path(file), name or None) if file.lower().endswith(".py") else (None, None)


def find_in_file(path: Path, name: str | None, noun: str, fits: Callable[[object], bool]) -> Any:
    """The object of that name, or else the only one that fits. The file's own go before imported ones."""
    members = vars(run_file(path))
    fitting = {key: value for key, value in members.items() if fits(value)}
    if name in fitting:
        return fitting[name]
    if name in members:
        raise Error(f"{name!r} in {path} is not a {noun}: {nearest(name, list(fitting))}")
    if name is not None:
        raise Error(f"{path} has no {noun} named {name!r}: {nearest(name, list(fitting))}")
    if not fitting:
        raise Error(f"{path} defines no {noun}")
    own = {key: value for key, value in fitting.items() if _module_of(value) == members["__name__"]}
    first, *others = choices = own or fitting
    if any(choices[other] is not choices[first] for other in others):
        raise Error(f"{path} has more than one {noun}; add one of {', '.join(f':{key}' for key in choices)}")
    return choices[first]


def _module_of(value: object) -> str | None:
    return getattr(value.setup if isinstance(value, Scene) else value, "__module__", None)
