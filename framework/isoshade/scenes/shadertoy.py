"""A Shadertoy file as a scene."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from isoshade.api import Device
from isoshade.frames.frame import Draw, Frame
from isoshade.frontend.glsl.shadertoy import ShadertoyShader
from isoshade.frontend.python import fullscreen
from isoshade.pictures.reading import Pixels, as_fractions, as_rgba, read_picture
from isoshade.scenes.definition import Scene

CHANNELS = range(4)


def shadertoy(path: Path, channels: Mapping[int, Path]) -> Scene:
    """A channel with no image is black."""
    shader = ShadertoyShader(path)
    shader.to_ir()
    black = np.array([[[0, 0, 0, 255]]], np.uint8)
    pictures = [_channel(channels[number]) if number in channels else black for number in CHANNELS]
    sizes = [(each.shape[1], each.shape[0], 1) if each is not black else (0, 0, 1) for each in pictures]

    def setup(device: Device) -> Draw:
        pipeline = device.pipeline(fullscreen, shader, clip_space="gl")
        fixed: dict[str, Any] = {"iChannelResolution": sizes, "iChannelTime": (0,) * 4, "iSampleRate": 44100}
        used = {variable.name for variable in shader.to_ir().variables}
        for number, picture in enumerate(pictures):
            is_sampled = used & {f"iChannel{number}", f"iCh{number}.sampler"}
            texture = device.texture(picture, wrap="repeat", mipmaps=True) if is_sampled else None
            fields = {"sampler": texture, "size": sizes[number], "time": 0, "loaded": int(number in channels)}
            fixed |= {f"iCh{number}.{field}": value for field, value in fields.items()}
            fixed[f"iChannel{number}"] = texture
        mouse, start = _MouseUniform(), datetime.now()

        def draw(frame: Frame) -> None:
            inputs = {
                **fixed,
                "iResolution": (*frame.target.size, 1),
                "iTime": frame.time,
                "iTimeDelta": frame.dt,
                "iFrameRate": 1 / frame.dt if frame.dt else 60,
                "iFrame": frame.index,
                "iMouse": mouse.after(frame),
                "iDate": _date(start, frame.time),
            }
            frame.target.clear((0, 0, 0, 1))  # shows where the shader discards
            frame.target.draw(pipeline, 3, **{name: inputs[name] for name in inputs.keys() & used})

        return draw

    return Scene(setup, name=path.stem)


def _channel(path: Path) -> Pixels:
    """Bottom row first, as the site has it, so that the picture stands upright where v runs upwards."""
    pixels = read_picture(path, "the image")[::-1]
    return as_rgba(pixels if pixels.dtype == np.uint8 else as_fractions(pixels).astype(np.float32))


def _date(start: datetime, time: float) -> tuple[float, ...]:
    """The month counts from 0, and the last number is the seconds since midnight."""
    days, seconds = divmod(3600 * start.hour + 60 * start.minute + start.second + time, 86400)
    date = start + timedelta(days if abs(days) < 100_000 else 0)
    return date.year, date.month - 1, date.day, seconds


class _MouseUniform:
    """`iMouse`: xy is where the button was last down, and zw where it was pressed.

    z is negative while the button is up, and w is negative in all but the frame of the press.
    """

    def __init__(self) -> None:
        self._at = self._pressed_at = (0.0, 0.0)
        self._down = False

    def after(self, frame: Frame) -> tuple[float, ...]:
        down = "mouse_left" in frame.keys
        pressed, self._down = down and not self._down, down
        if down:
            self._at = frame.mouse.x, frame.target.size[1] - frame.mouse.y
        if pressed:
            self._pressed_at = self._at
        x, y = self._pressed_at
        return *self._at, x if down else -x, y if pressed else -y
