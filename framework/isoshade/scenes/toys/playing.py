"""Draws a toy's tabs in turn, on one device."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from isoshade.api import Device, Target, Texture
from isoshade.frames.frame import Frame
from isoshade.frontend.glsl.shadertoy import CUBE_FACE, ShadertoyShader
from isoshade.frontend.python import fullscreen
from isoshade.pictures.reading import Pixels
from isoshade.scenes.toys.inputs import KeyboardTexels, MouseUniform, date_uniform
from isoshade.scenes.toys.tabs import BUFFERS, CHANNELS, CUBE, IMAGE, KEYBOARD, Channel

CUBE_SIDE = 1024
_CONSTANTS = {"iChannelTime": (0,) * 4, "iSampleRate": 44100}


class ToyPass(NamedTuple):
    shader: ShadertoyShader
    channels: Mapping[int, Channel]


class _Feedback:
    """What a tab drew last, and a second image to draw into, so that the tab can read its own output."""

    def __init__(self, device: Device, blank: Pixels, format: str) -> None:
        self._device = device
        self._options: dict[str, Any] = {"kind": "cube" if blank.ndim == 4 else "2d", "format": format}
        self._images = [device.texture(blank, filter="nearest", **self._options) for _ in range(2)]
        faces = range(6 if blank.ndim == 4 else 1)
        self._targets = [[image.target(layer=face) for face in faces] for image in self._images]
        self._front = 0
        self._mipmapped: Texture | None = None
        self._mipmaps_are_current = False

    def next_targets(self) -> list[Target]:
        return self._targets[1 - self._front]

    def swap(self) -> None:
        self._front, self._mipmaps_are_current = 1 - self._front, False

    def latest(self, mipmaps: bool) -> Texture:
        """The mipmaps are on a copy, since other channels may sample the tab without them."""
        front = self._images[self._front]
        if not mipmaps:
            return front
        if self._mipmapped is None:
            self._mipmapped = self._device.texture(front.read(), mipmaps=True, **self._options)
        elif not self._mipmaps_are_current:
            self._mipmapped.write(front)
        self._mipmaps_are_current = True
        return self._mipmapped


class ToyPlayer:
    """The toy's draw function."""

    def __init__(
        self,
        device: Device,
        passes: Mapping[str, ToyPass],
        media: Mapping[Channel, Pixels],
        keeps_state: bool,
    ) -> None:
        self._device, self._passes, self._media, self._keeps_state = device, passes, media, keeps_state
        self._pipelines = {
            name: device.pipeline(fullscreen, each.shader, clip_space="gl") for name, each in passes.items()
        }
        self._fixed: dict[Channel | None, Texture] = {}
        self._outputs: dict[str, _Feedback] = {}
        self._size: tuple[int, int] | None = None
        self._first_index = 0
        self._mouse, self._keys, self._start = MouseUniform(), KeyboardTexels(), datetime.now()
        sources = {channel.source for each in passes.values() for channel in each.channels.values()}
        self._keyboard = device.texture(self._keys.texels) if KEYBOARD in sources else None

    def __call__(self, frame: Frame) -> None:
        if frame.target.size != self._size:
            self._restart(frame)
        if self._keyboard and frame.window:
            frame.window.taken_keys |= {"s", "space"}
        if self._keyboard and self._keys.update(frame):
            self._keyboard.write(self._keys.texels)
        shared = {
            **_CONSTANTS,
            "iTime": frame.time,
            "iTimeDelta": frame.dt,
            "iFrameRate": 1 / frame.dt if frame.dt else 60,
            "iFrame": frame.index - self._first_index,
            "iMouse": self._mouse.after(frame),
            "iDate": date_uniform(self._start, frame.time),
        }
        for name, output in self._outputs.items():
            self._draw(name, output.next_targets(), shared)
            output.swap()
        frame.target.clear((0, 0, 0, 1))  # shows where the shader discards
        self._draw(IMAGE, [frame.target], shared)

    def _restart(self, frame: Frame) -> None:
        """Makes blank buffers. Toys fill theirs while `iFrame` is 0, so that starts again too."""
        if self._size and self._keeps_state:
            self._first_index = frame.index
        self._size = width, height = frame.target.size
        self._outputs = {
            name: _Feedback(self._device, np.zeros((height, width, 4), np.float32), "rgba32f")
            for name in BUFFERS
            if name in self._passes
        }
        if CUBE in self._passes:
            faces = np.zeros((6, CUBE_SIDE, CUBE_SIDE, 4), np.float16)
            self._outputs[CUBE] = _Feedback(self._device, faces, "rgba16f")

    def _draw(self, name: str, targets: list[Target], shared: Mapping[str, Any]) -> None:
        shader = self._passes[name].shader
        inputs = {
            **shader.unset_uniforms,
            **shared,
            "iResolution": (*targets[0].size, 1),
            **self._channel_inputs(name),
        }
        for face, target in enumerate(targets):
            inputs[CUBE_FACE] = face
            target.draw(
                self._pipelines[name], 3, **{key: inputs[key] for key in shader.input_names & inputs.keys()}
            )

    def _channel_inputs(self, name: str) -> dict[str, Any]:
        shader, channels = self._passes[name]
        inputs: dict[str, Any] = {"iChannelResolution": [self._resolution(channels.get(n)) for n in CHANNELS]}
        for number, size in enumerate(inputs["iChannelResolution"]):
            texture = self._texture(channels.get(number)) if number in shader.sampled_channels else None
            fields = {"sampler": texture, "size": size, "time": 0, "loaded": int(number in channels)}
            inputs |= {f"iCh{number}.{field}": value for field, value in fields.items()}
            inputs[f"iChannel{number}"] = texture
        return inputs | dict.fromkeys(shader.own_samplers, inputs["iChannel0"])

    def _resolution(self, channel: Channel | None) -> tuple[int, int, int]:
        if channel is None:
            return 0, 0, 1
        if isinstance(channel.source, Path):
            *layers, height, width, _ = self._media[channel].shape
            return width, height, layers[0] if channel.kind == "3d" else 1
        assert self._size
        return *{KEYBOARD: (256, 3), CUBE: (CUBE_SIDE, CUBE_SIDE)}.get(channel.source, self._size), 1

    def _texture(self, channel: Channel | None) -> Texture:
        if channel and channel.source in self._outputs:
            return _sampled(self._outputs[str(channel.source)].latest(channel.filter == "mipmap"), channel)
        if channel and channel.source == KEYBOARD and self._keyboard:
            return _sampled(self._keyboard, channel)
        if channel not in self._fixed:
            self._fixed[channel] = self._new_texture(channel)
        return self._fixed[channel]

    def _new_texture(self, channel: Channel | None) -> Texture:
        """An empty channel is black, and so is one that names a tab which the toy lacks."""
        if channel is None or channel not in self._media:
            is_cube = channel is not None and channel.kind == "cube"
            black = np.full((6, 1, 1, 4) if is_cube else (1, 1, 4), (0, 0, 0, 255), np.uint8)
            return self._device.texture(black, kind="cube" if is_cube else "2d")
        texels, mipmaps = self._media[channel], channel.filter == "mipmap"
        srgb = channel.srgb and texels.dtype == np.uint8
        return _sampled(self._device.texture(texels, kind=channel.kind, mipmaps=mipmaps, srgb=srgb), channel)


def _sampled(texture: Texture, channel: Channel) -> Texture:
    return texture.sampled(filter="nearest" if channel.filter == "nearest" else "linear", wrap=channel.wrap)
