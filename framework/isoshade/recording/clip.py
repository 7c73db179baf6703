"""Encodes a stream of pictures into a clip while the later ones are being drawn."""

import os
import sys
from base64 import b64encode
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

from isoshade.errors import Error
from isoshade.frames.ordered import map_in_order
from isoshade.recording.encoders import NUMBER, AnimatedPng, ClipEncoder, ClipSpec, Gif, NumberedPngs
from isoshade.recording.files import scratch_beside, writing

MOST_THREADS = 16
QUEUED_PIXELS = 16 * 3840 * 2160  # each thread has two frames waiting, so large frames get fewer threads
MOST_FRAMES = 10_000_000
MEDIA_TYPES = {".gif": "image/gif", ".apng": "image/png", ".png": "image/png", ".mp4": "video/mp4"}


@dataclass(frozen=True)
class Clip:
    """A finished recording. It serves as a path, and plays in a notebook."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str | None:
        if not self.path.is_file():  # the name of numbered files is only a pattern
            return None
        media_type = MEDIA_TYPES[self.path.suffix.lower()]
        source = f"data:{media_type};base64,{b64encode(self.path.read_bytes()).decode()}"
        if media_type.startswith("video"):
            return f'<video src="{source}" autoplay loop muted controls></video>'
        return f'<img src="{source}" alt="a recorded scene">'


def write_clip(spec: ClipSpec, pictures: Iterable[NDArray[Any]], progress: bool) -> Clip:
    """Whatever was at the path stays as it is unless the whole clip is written."""
    kind = _encoder_for(spec.path)
    width, height = spec.size
    threads = min(os.cpu_count() or 1, MOST_THREADS, max(QUEUED_PIXELS // (2 * width * height), 2))
    with ExitStack() as stack:
        with writing(spec.path):
            if kind is NumberedPngs:
                spec.path.parent.mkdir(parents=True, exist_ok=True)
            encoder = kind(spec, stack.enter_context(scratch_beside(spec.path)))
        stack.callback(_close_quietly, encoder)
        pool = stack.enter_context(ThreadPoolExecutor(threads, "isoshade-encoder"))
        results = map_in_order(pool, lambda item: encoder.encode(*item), enumerate(pictures), 2 * threads)
        hidden = not (progress and sys.stderr and sys.stderr.isatty())
        bar = click.progressbar(results, spec.frames, show_pos=True, file=sys.stderr, hidden=hidden)
        with closing(results), bar:
            for index, encoded in enumerate(bar):
                with writing(spec.path):
                    encoder.write(index, encoded)
        with writing(spec.path):
            encoder.finish()
    return Clip(spec.path)


def _close_quietly(encoder: ClipEncoder) -> None:
    with suppress(OSError):  # on a full disk closing fails too, and would hide the first error
        encoder.close()


def _encoder_for(path: Path) -> type[ClipEncoder]:
    match path.suffix.lower():
        case ".png" if NUMBER.search(path.name):
            return NumberedPngs
        case ".png" | ".apng":
            return AnimatedPng
        case ".gif":
            return Gif
        case ".mp4":
            if find_spec("av") is None:
                raise Error("mp4 needs the optional extra isoshade[mp4]: pip install av")
            from isoshade.recording.mp4 import Mp4

            return Mp4
    raise Error(
        f"cannot tell what kind of clip {path} should be: "
        "end its name with .gif, .apng or .mp4, or with %04d.png for numbered pictures"
    )
