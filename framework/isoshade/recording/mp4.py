"""H.264 in an mp4 file, through the optional package `av`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from isoshade.errors import Error
from isoshade.pictures.writing import to_bytes, to_image
from isoshade.recording.encoders import ClipSpec
from isoshade.recording.files import publish

# Code points of ITU-T H.273, and FFmpeg's for the limited range. Untagged, players guess by size.
BT709, SRGB_TRANSFER, LIMITED_RANGE = 1, 13, 1


class Mp4:
    def __init__(self, spec: ClipSpec, scratch: Path) -> None:
        if not 0.01 <= spec.fps <= 1000:
            raise Error(f"an mp4 clip plays 0.01 to 1000 frames a second, not {spec.fps:g}")
        self._path = spec.path
        self._draft = scratch / "clip"
        # The usual format halves the colour planes, which needs even sizes.
        self._format = "yuv444p" if spec.size[0] % 2 or spec.size[1] % 2 else "yuv420p"
        with self._encoding():
            self._container = av.open(self._draft, "w", format="mp4", options={"movflags": "+faststart"})
            rate = Fraction(spec.fps).limit_denominator(1001)
            self._stream = self._container.add_stream("libx264", rate, {"crf": "18"})
        assert isinstance(self._stream, av.VideoStream)
        codec = self._stream.codec_context
        codec.width, codec.height = spec.size
        codec.pix_fmt = self._format
        codec.colorspace = codec.color_primaries = BT709
        codec.color_trc, codec.color_range = SRGB_TRANSFER, LIMITED_RANGE
        codec.thread_type = "FRAME"

    def encode(self, index: int, pixels: NDArray[Any]) -> av.VideoFrame:
        rgba = to_bytes(pixels) if pixels.shape[2:] == (4,) else np.asarray(to_image(pixels).convert("RGBA"))
        with self._encoding():
            # By default FFmpeg would start a thread for each core, for each frame.
            frame = av.VideoFrame.from_ndarray(rgba, "rgba").reformat(
                format=self._format, dst_colorspace="ITU709", dst_color_range="MPEG", threads=1
            )
        frame.pts = index
        return frame

    def write(self, index: int, encoded: av.VideoFrame) -> None:
        with self._encoding():
            self._container.mux(self._stream.encode(encoded))

    def finish(self) -> None:
        with self._encoding():
            self._container.mux(self._stream.encode(None))
            self._container.close()
        publish(self._draft, self._path)

    def close(self) -> None:
        with suppress(av.FFmpegError):  # an unfinished draft is about to be deleted
            self._container.close()

    @contextmanager
    def _encoding(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise Error(f"cannot write {self._path}: {error.strerror}") from error
