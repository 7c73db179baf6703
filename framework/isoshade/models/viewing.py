"""Cameras that frame a model, and the scene that the command line makes of one."""

from math import pi, radians, sin, tan, tau
from typing import Final

import numpy as np

import isoshade as iso
from isoshade.models import shaders
from isoshade.models.model import Array, Model
from isoshade.models.renderer import Renderer

_FOV = radians(40)  # across the picture's shorter side
_ELEVATION = radians(20)
_SECONDS_A_TURN = 4
_BACKDROP = (0.03, 0.03, 0.04)


def cameras_around(
    model: Model, count: int, size: tuple[int, int] = (640, 480), *, elevation: float = _ELEVATION
) -> tuple[Array, Array]:
    """`K`, and the extrinsics of `count` cameras on a ring about the y axis. Each sees the whole model."""
    if not isinstance(count, int | np.integer) or count < 1:
        raise iso.Error(f"count must be a whole number above zero, not {count!r}")
    eyes = _eyes(model, np.linspace(0, tau, count, endpoint=False), elevation)
    return _intrinsics(size), iso.opencv_view(iso.look_at(eyes, model.center))


def turntable(model: Model, *, turning: bool = True, linear: bool = False) -> iso.Scene:
    """A scene in which the model turns once. In a window, the mouse orbits it.

    `linear` gives floats of linear light, as an EXR file holds, in place of sRGB bytes.
    """
    model = model.moved(-model.center)
    format: Final = "rgba16f" if linear else "rgba8_srgb"

    @iso.scene(format=format, period=_SECONDS_A_TURN if turning else None, name="model")
    def scene(device: iso.Device) -> iso.Draw:
        """A model on a turntable."""
        renderer = Renderer(
            device, [model], images=["color"], antialias=True, background=_BACKDROP, color_format=format
        )
        orbit = iso.Orbit(_eyes(model, np.array([pi / 6]), _ELEVATION)[0])
        copy = device.pipeline(iso.fullscreen, shaders.copy)

        def draw(frame: iso.Frame) -> None:
            angle = tau * frame.time / _SECONDS_A_TURN if turning else 0
            pose = np.eye(4)
            pose[::2, ::2] = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
            renderer.size = frame.target.size
            drawn = renderer.draw(_intrinsics(renderer.size), iso.opencv_view(orbit.view(frame)), [pose])
            frame.target.draw(copy, 3, image=drawn["color"])

        return draw

    return scene


def _intrinsics(size: tuple[int, int]) -> Array:
    focal = min(size) / 2 / tan(_FOV / 2)
    return np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])


def _eyes(model: Model, angles: Array, elevation: float) -> Array:
    ring = np.column_stack([np.sin(angles), np.full_like(angles, tan(elevation)), np.cos(angles)])
    eyes: Array = model.center + ring * np.cos(elevation) * 1.02 * (model.radius or 1) / sin(_FOV / 2)
    return eyes
