"""`iso.shadertoy`: a toy as a scene."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from isoshade.api import Device
from isoshade.errors import Error, nearest, shown
from isoshade.frames.frame import Draw
from isoshade.frontend.glsl.shadertoy import Role, ShadertoyShader
from isoshade.frontend.watching import on_read
from isoshade.scenes.definition import Scene
from isoshade.scenes.toys.exports import read_export
from isoshade.scenes.toys.folders import read_folder, read_tab
from isoshade.scenes.toys.media import files_of, read_media
from isoshade.scenes.toys.playing import ToyPass, ToyPlayer
from isoshade.scenes.toys.tabs import COMMON, CUBE, IMAGE, PASSES, SOUND, Channel, Tab, file_stem, tab_named

FileName: TypeAlias = str | os.PathLike[str]

_STEP = 1 / 60  # toys that step with each frame were written on such a display


def shadertoy(
    path: FileName,
    channels: Mapping[int, FileName] | Mapping[str, FileName] | Mapping[int | str, FileName] | None = None,
    *,
    media: FileName | None = None,
) -> Scene:
    """The scene of the site's JSON export, of a folder of tabs, or of one tab.

    `channels` gives files for channels: `0` is the Image tab's first, and `"buffer_a:0"` another tab's.
    The files that the toy names are looked for in `media`, which is by default the toy's own folder.
    """
    path = _path(path, "a Shadertoy")
    folder = _path(media, "`media`") if media is not None else path if path.is_dir() else path.parent
    tabs = _read(path, folder)
    if not isinstance(channels, Mapping | None):
        raise Error(f"`channels` is a dict of channels to files, not {shown(channels)}")
    for key, file in (channels or {}).items():
        _replace_channel(tabs, str(key), _path(file, "a channel"))
    _check_channels(path, tabs)
    used = dict.fromkeys(channel for tab in tabs.values() for channel in tab.channels.values())
    texels = {channel: read_media(channel) for channel in used if files_of(channel)}
    passes = {name: _compiled(name, tabs) for name in PASSES if name in tabs}
    keeps_state = _keeps_state(passes)
    watched = [path / f"{file_stem(name)}.glsl" for name in (*PASSES, COMMON)] if path.is_dir() else [path]
    watched += [file for channel in used for file in files_of(channel)]
    watched += [file for each in passes.values() for file in each.shader.files]
    absolute = [os.path.abspath(file) for file in watched]

    def setup(device: Device) -> Draw:
        _watch(absolute)  # a program may have read the toy before it opened a window
        return ToyPlayer(device, passes, texels, keeps_state)

    return Scene(setup, name=path.absolute().stem, step=_STEP if keeps_state else None)


def _watch(files: Iterable[FileName]) -> None:
    for file in files:
        on_read.get()(os.fspath(file))


def _path(given: object, what: str) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise Error(f"{what} is given by its path, not by {shown(given)}")
    return Path(given)


def _read(path: Path, media: Path) -> dict[str, Tab]:
    if path.is_dir():
        tabs = read_folder(path, media)
    else:
        tabs = read_export(path, media) if path.suffix.lower() == ".json" else {IMAGE: read_tab(path, media)}
    if SOUND in tabs:
        raise Error(f"{path} has a Sound tab, and sound is not supported")
    if IMAGE not in tabs:
        raise Error(f"{path} has no Image tab")
    return tabs


def _replace_channel(tabs: dict[str, Tab], key: str, file: Path) -> None:
    """The channel keeps its sampler, and stays a cube map or a volume if it was one."""
    if not (match := re.fullmatch("(?:(.+):)?([0-3])", key)):
        raise Error(f"a channel is a number from 0 to 3, or TAB:NUMBER such as 'buffer_a:0', not {key!r}")
    name, number = tab_named(match[1] or IMAGE), int(match[2])
    if name not in tabs:
        raise Error(f"the toy has no tab {match[1]!r}; {nearest(match[1], list(map(file_stem, tabs)))}")
    channels = tabs[name].channels
    channels[number] = replace(channels.get(number, Channel(file)), source=file, refused=None)


def _check_channels(path: Path, tabs: Mapping[str, Tab]) -> None:
    """Sound and video come first, so that nobody gathers the files of a toy that cannot run."""
    missing = []
    for name, tab in tabs.items():
        for number, channel in tab.channels.items():
            what = f"iChannel{number} of {name}"
            option = f"--channel {'' if name == IMAGE else file_stem(name) + ':'}{number}=FILE"
            if channel.refused:
                raise Error(
                    f"in {path}, {what} is {channel.refused}, which is not supported; "
                    f"{option} puts a picture there"
                )
            _watch(files_of(channel))
            if absent := [file for file in files_of(channel) if not file.is_file()]:
                missing.append(
                    f"cannot read the image {absent[0]}: there is no such file. It is {what} ({option})"
                )
    if missing:
        advice = "Nothing is downloaded: give each file with its option, or their folder with --media DIR"
        raise Error("\n".join([*missing, advice]))


def _compiled(name: str, tabs: Mapping[str, Tab]) -> ToyPass:
    tab, common = tabs[name], tabs[COMMON].code if COMMON in tabs else None
    role: Role = "image" if name == IMAGE else "cube" if name == CUBE else "buffer"
    kinds = {number: channel.kind for number, channel in tab.channels.items()}
    return ToyPass(ShadertoyShader(tab.code, role, common, kinds), tab.channels)


def _keeps_state(passes: Mapping[str, ToyPass]) -> bool:
    """A tab that samples itself, or a later one, sees the frame before."""
    order = list(passes)
    return any(
        channel.source in order[position:]
        for position, (shader, channels) in enumerate(passes.values())
        for number, channel in channels.items()
        if number in shader.sampled_channels
    )
