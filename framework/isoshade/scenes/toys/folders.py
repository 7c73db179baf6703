"""Reads tabs that are files. Each says what it samples in pragmas, which the site ignores."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from isoshade.errors import Error, ShaderError, nearest
from isoshade.frontend.glsl import is_glsl_name
from isoshade.frontend.glsl.text.source import STRING, SourceText, Token
from isoshade.scenes.toys.tabs import CUBE, IMAGE, KEYBOARD, PASSES, Channel, Filter, Tab, Wrap, tab_named

_OPTIONS: dict[str, dict[str, Any]] = {
    **{word: {"filter": word} for word in get_args(Filter)},
    **{word: {"wrap": word} for word in get_args(Wrap)},
    "cube": {"kind": "cube", "flip": False},
    "volume": {"kind": "3d"},
    "noflip": {"flip": False},
    "srgb": {"srgb": True},
}
_REFUSED = {
    **dict.fromkeys((".mp3", ".ogg", ".wav", ".flac"), "sound"),
    **dict.fromkeys((".mp4", ".ogv", ".webm", ".mov"), "video"),
}


def read_folder(folder: Path, media: Path) -> dict[str, Tab]:
    """Files that are not named after a tab are left alone, since tabs may include them."""
    tabs: dict[str, Tab] = {}
    for file in sorted(folder.iterdir()):
        if is_glsl_name(file.name) and not file.name.startswith(".") and (name := tab_named(file.stem)):
            if name in tabs:
                raise Error(f"both {tabs[name].code.name} and {file} are the tab {name}")
            tabs[name] = read_tab(file, media)
    if IMAGE not in tabs:
        raise Error(f"the folder {folder} is not a Shadertoy: it has no image.glsl")
    return tabs


def read_tab(file: Path, media: Path) -> Tab:
    tab = Tab(SourceText.read(file.absolute()))
    for line in tab.code.lines():
        if match := re.fullmatch("# pragma iChannel([0-3])", " ".join(token.value for token in line[:3])):
            tab.channels[int(match[1])] = _channel(line, media)
    return tab


def _channel(pragma: list[Token], media: Path) -> Channel:
    if len(pragma) < 4 or pragma[3].kind != STRING:
        example = f'as in `#pragma {pragma[2].value} "Buffer A"`'
        raise ShaderError("a channel needs a tab or a file, in quotes", pragma[2].span, help=example)
    name = pragma[3].value[1:-1]
    if name.lower() == KEYBOARD.lower():
        channel = Channel(KEYBOARD, filter="nearest", wrap="clamp")
    elif (tab := tab_named(name)) in PASSES[:-1]:
        channel = Channel(tab, "cube" if tab == CUBE else "2d", "linear", "clamp")
    else:
        channel = Channel(media / name, refused=_REFUSED.get(Path(name).suffix.lower()))
    for word in pragma[4:]:
        if word.value not in _OPTIONS:
            raise ShaderError(
                f"unknown option of a channel; {nearest(word.value, list(_OPTIONS))}", word.span
            )
        channel = replace(channel, **_OPTIONS[word.value])
    return channel
