"""Reads the site's JSON. Its API and its export button name a few fields differently."""

import json
import re
from pathlib import Path, PurePosixPath
from typing import Any, Literal, get_args

from isoshade.api.checks import one_of, whole
from isoshade.errors import Error
from isoshade.frontend.glsl.text.source import SourceText
from isoshade.frontend.watching import on_read
from isoshade.scenes.toys.tabs import (
    BUFFERS,
    CHANNELS,
    COMMON,
    CUBE,
    IMAGE,
    KEYBOARD,
    SOUND,
    Channel,
    Filter,
    Tab,
    Wrap,
    tab_named,
)

MOST_BYTES = 1 << 24

_TABS_BY_TYPE = {"image": IMAGE, "common": COMMON, "cubemap": CUBE, "sound": SOUND}
# The site's fixed identifiers of the buffers: numbers in its API, and text in an export.
_BUFFERS_BY_ID: dict[object, str] = {
    **dict(zip((257, 258, 259, 260), BUFFERS, strict=True)),
    **dict(zip(("4dXGR8", "XsXGR8", "4sXGR8", "XdfGR8"), BUFFERS, strict=True)),
}
_REFUSED = {"music": "sound", "musicstream": "sound", "mic": "sound", "video": "video", "webcam": "video"}
_KINDS: dict[str, Literal["2d", "cube", "3d"]] = {"texture": "2d", "cubemap": "cube", "volume": "3d"}


def read_export(path: Path, media: Path) -> dict[str, Tab]:
    on_read.get()(str(path))
    try:
        if (size := path.stat().st_size) > MOST_BYTES:
            raise Error(f"{path} has {size:,} bytes, past the limit of {MOST_BYTES:,} for a Shadertoy export")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise Error(f"cannot read {path}: it is not JSON ({error})") from None
    try:
        return _tabs(path, _only_toy(path, document)["renderpass"], media)
    except KeyError as error:
        raise Error(f"{path} is not a Shadertoy export: the field {error} is missing") from None
    except (TypeError, AttributeError) as error:
        raise Error(f"{path} is not a Shadertoy export: a field has the wrong type ({error})") from None


def _only_toy(path: Path, document: Any) -> Any:
    toys = document if isinstance(document, list) else document.get("shaders", [document])
    if len(toys) != 1:
        raise Error(f"{path} holds {len(toys)} toys: export the one that you want by itself")
    return toys[0].get("Shader", toys[0])


def _tabs(path: Path, passes: list[Any], media: Path) -> dict[str, Tab]:
    named: dict[str, Any] = {}
    for each in passes:
        if (name := _tab_of(each)) in named:
            raise Error(f"{path} has two tabs named {name}")
        named[name] = each
    writers = {
        output["id"]: name for name in BUFFERS if name in named for output in named[name].get("outputs", ())
    }
    return {
        name: Tab(
            SourceText(f"{path} ({name})", each["code"]),
            {
                whole(given["channel"], "a channel's number", 0, CHANNELS[-1]): _channel(
                    given, writers, media
                )
                for given in each.get("inputs", ())
            },
        )
        for name, each in named.items()
    }


def _tab_of(render_pass: Any) -> str:
    kind = one_of(render_pass.get("type") or "image", "kind of tab", [*_TABS_BY_TYPE, "buffer"])
    if kind != "buffer":
        return _TABS_BY_TYPE[kind]
    ids = (_BUFFERS_BY_ID.get(output["id"]) for output in render_pass.get("outputs", ()))
    return next(filter(None, ids), None) or one_of(
        tab_named(render_pass["name"]) or render_pass["name"], "buffer", BUFFERS
    )


def _channel(given: Any, writers: dict[object, str], media: Path) -> Channel:
    kind = given.get("ctype") or given["type"]
    one_of(kind, "kind of channel", [*_KINDS, *_REFUSED, "buffer", "keyboard"])
    # Only the last part of the address is used, so that an export cannot name a file outside `media`.
    file = PurePosixPath((given.get("src") or given.get("filepath") or "").replace("\\", "/")).name
    source: str | Path
    if kind == "buffer":
        source = writers.get(given["id"]) or _BUFFERS_BY_ID[given["id"]]
    elif kind == "keyboard":
        source = KEYBOARD
    else:
        source = CUBE if kind == "cubemap" and re.fullmatch(r"cubemap00\.\w+", file) else media / file
    sampler = given.get("sampler", {})
    return Channel(
        source,
        _KINDS.get(kind, "2d"),
        one_of(sampler.get("filter", "linear"), "filter", get_args(Filter)),
        one_of(sampler.get("wrap", "clamp"), "wrap", get_args(Wrap)),
        flip=sampler.get("vflip") in ("true", True),
        srgb=sampler.get("srgb") in ("true", True),
        refused=_REFUSED.get(kind),
    )
