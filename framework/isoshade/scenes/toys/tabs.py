"""What a toy is made of, wherever it was read from."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from isoshade.frontend.glsl.text.source import SourceText

COMMON, CUBE, IMAGE, SOUND = "Common", "Cube A", "Image", "Sound"
BUFFERS = ("Buffer A", "Buffer B", "Buffer C", "Buffer D")
PASSES = (*BUFFERS, CUBE, IMAGE)  # in the order in which they are drawn
CHANNELS = range(4)
KEYBOARD = "Keyboard"

Filter: TypeAlias = Literal["nearest", "linear", "mipmap"]
Wrap: TypeAlias = Literal["clamp", "repeat"]


@dataclass(frozen=True)
class Channel:
    """What a tab samples, and how."""

    source: str | Path  # the name of a tab, KEYBOARD, or a file
    kind: Literal["2d", "cube", "3d"] = "2d"
    filter: Filter = "mipmap"
    wrap: Wrap = "repeat"
    flip: bool = True  # whether a picture's bottom row is v = 0
    srgb: bool = False
    refused: str | None = None  # "sound" or "video"


@dataclass
class Tab:
    code: SourceText
    channels: dict[int, Channel] = field(default_factory=dict)


def tab_named(name: str) -> str | None:
    """The site's name for a tab, from a spelling such as "buffer_a", "Buf A" or "image"."""
    word = re.sub(r"[\W_]", "", name.lower())
    word = re.sub("^buf(?=.$)", "buffer", word).replace("cubemap", "cube")
    return next((tab for tab in (*PASSES, COMMON, SOUND) if tab.lower().replace(" ", "") == word), None)


def file_stem(tab: str) -> str:
    return tab.lower().replace(" ", "_")
