"""Clips that Pillow encodes. Frames go to the file one by one, so memory does not grow with the clip."""

import re
import struct
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray
from PIL import GifImagePlugin, Image, PngImagePlugin

from isoshade.errors import Error
from isoshade.pictures.writing import png_bytes, to_image
from isoshade.recording.files import publish, refuse_protected, writing

LARGEST_DELAY = 0xFFFF  # GIF and APNG keep delays in 16-bit fields
NUMBER = re.compile(r"%(0[0-9])?d")


class ClipSpec(NamedTuple):
    path: Path  # where the clip belongs in the end
    frames: int
    fps: float
    size: tuple[int, int]


class ClipEncoder(Protocol):
    """Writes in a scratch folder, and puts nothing in its place until `finish`."""

    def __init__(self, spec: ClipSpec, scratch: Path) -> None: ...

    def encode(self, index: int, pixels: NDArray[Any]) -> Any:
        """The slow part, which runs on several threads at once."""

    def write(self, index: int, encoded: Any) -> None:
        """Takes the results of `encode`, in order."""

    def finish(self) -> None: ...

    def close(self) -> None:
        """Called in the end, finished or not."""


class _OneFile:
    """A clip whose frames are appended to one draft."""

    def __init__(self, spec: ClipSpec, scratch: Path) -> None:
        self._spec = spec
        self._draft = scratch / "clip"
        self._file = self._draft.open("wb")

    def _publish(self) -> None:
        self._file.close()
        publish(self._draft, self._spec.path)

    def close(self) -> None:
        self._file.close()


class Gif(_OneFile):
    """Each frame has a palette of its own."""

    def __init__(self, spec: ClipSpec, scratch: Path) -> None:
        # Players slow a delay of less than two hundredths of a second down to ten.
        if not 100 / LARGEST_DELAY <= spec.fps <= 50:
            raise Error(f"a GIF plays 0.002 to 50 frames a second, not {spec.fps:g}: try .apng or .mp4")
        super().__init__(spec, scratch)

    def encode(self, index: int, pixels: NDArray[Any]) -> bytes:
        image = to_image(pixels).convert("RGB").quantize(dither=Image.Dither.NONE)
        # Rounding the moments and not the delays keeps the error from adding up.
        start, end = (int(100 * frame / self._spec.fps + 0.5) for frame in (index, index + 1))
        header = GifImagePlugin.getheader(image.copy(), info={"loop": 0})[0] if index == 0 else []
        frame = GifImagePlugin.getdata(image, duration=10 * (end - start), include_color_table=True)
        return b"".join([*header, *frame])

    def write(self, index: int, encoded: bytes) -> None:
        self._file.write(encoded)

    def finish(self) -> None:
        self._file.write(b";")
        self._publish()


class AnimatedPng(_OneFile):
    """Pillow's own writer holds every frame, and compresses none until it has the last."""

    def __init__(self, spec: ClipSpec, scratch: Path) -> None:
        if not 1 / LARGEST_DELAY <= spec.fps <= LARGEST_DELAY:
            raise Error(f"an animated PNG cannot play {spec.fps:g} frames a second")
        rate = Fraction(spec.fps)
        self._delay = (
            (1 / rate).limit_denominator(LARGEST_DELAY)
            if rate > 1
            else 1 / rate.limit_denominator(LARGEST_DELAY)
        )
        self._sequence = 0
        super().__init__(spec, scratch)

    def encode(self, index: int, pixels: NDArray[Any]) -> tuple[bytes, bytes]:
        chunks = PngImagePlugin.getchunks(to_image(pixels))
        return chunks[0][1], b"".join(data for kind, data, _ in chunks if kind == b"IDAT")

    def write(self, index: int, encoded: tuple[bytes, bytes]) -> None:
        header, data = encoded
        if index == 0:
            self._file.write(b"\x89PNG\r\n\x1a\n")
            PngImagePlugin.putchunk(self._file, b"IHDR", header)
            PngImagePlugin.putchunk(self._file, b"acTL", struct.pack(">II", self._spec.frames, 0))
        # The frame covers the canvas from (0, 0), and replaces what was there.
        self._put_numbered(
            b"fcTL", struct.pack(">II8xHH2x", *self._spec.size, *self._delay.as_integer_ratio())
        )
        if index == 0:
            PngImagePlugin.putchunk(self._file, b"IDAT", data)
        else:
            self._put_numbered(b"fdAT", data)

    def _put_numbered(self, kind: bytes, data: bytes) -> None:
        PngImagePlugin.putchunk(self._file, kind, struct.pack(">I", self._sequence), data)
        self._sequence += 1

    def finish(self) -> None:
        PngImagePlugin.putchunk(self._file, b"IEND")
        self._publish()


class NumberedPngs:
    """The name holds a pattern such as %04d. Numbers start at 0."""

    def __init__(self, spec: ClipSpec, scratch: Path) -> None:
        self._spec = spec
        self._scratch = scratch

    def _destination(self, index: int) -> Path:
        return self._spec.path.with_name(NUMBER.sub(lambda match: match[0] % index, self._spec.path.name))

    def encode(self, index: int, pixels: NDArray[Any]) -> None:
        with writing(self._spec.path):
            refuse_protected(self._destination(index))
            (self._scratch / str(index)).write_bytes(png_bytes(pixels))

    def write(self, index: int, encoded: None) -> None:
        """Each draft is written by the thread that encodes it."""

    def finish(self) -> None:
        try:
            self._publish_rest()
        except KeyboardInterrupt:
            self._publish_rest()  # stopping now would leave a mixture of two clips
            raise

    def _publish_rest(self) -> None:
        for index in range(self._spec.frames):
            if (draft := self._scratch / str(index)).exists():
                publish(draft, self._destination(index))

    def close(self) -> None:
        """No file stays open between frames."""
