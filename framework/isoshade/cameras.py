"""Cameras for a right-handed world with y up, in Vulkan's clip space: y down, depth from 0 to 1.

Matrices are float32 arrays read as in mathematics: `projection @ view @ point`.
"""

from __future__ import annotations

from math import atan2, cos, hypot, inf, pi, pow, sin
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from isoshade.api.checks import finite, positive
from isoshade.errors import Error, shown
from isoshade.frames.frame import Frame

if TYPE_CHECKING:
    from collections.abc import Iterable

    from numpy.typing import NDArray

    Floats: TypeAlias = NDArray[np.float32]
    Point: TypeAlias = Iterable[float]

_PARALLEL = 1e-6  # the sine of an angle that rounding in float32 could account for
_RADIANS_PER_UNIT_DRAGGED = 0.01
_ZOOM_PER_NOTCH = 1.1
_MOST_NOTCHES = 100
_DEPTH_RANGE = 100  # an orbit sees from its distance over this, to its distance times this


def perspective(fov: float, aspect: float, near: float, far: float) -> Floats:
    """Looks along -z. `fov` is the vertical angle in radians, and `aspect` is width over height.

    `near` and `far` are the distances that get depth 0 and 1. `far` may be infinite.
    """
    fov, aspect, near = _checked_fov(fov), positive(aspect, "aspect"), positive(near, "near")
    focal = (1 + cos(fov)) / sin(fov)  # the cotangent of half of it
    if not (isinstance(far, float | np.floating) and far == inf) and finite(far, "far") <= near:
        raise Error(f"far must be beyond near, but near is {near} and far is {far}")
    depth = 1 / (near / float(far) - 1)
    return _matrix([[focal / aspect, 0, 0, 0], [0, -focal, 0, 0], [0, 0, depth, depth * near], [0, 0, -1, 0]])


def orthographic(left: float, right: float, bottom: float, top: float, near: float, far: float) -> Floats:
    """Looks along -z, and fits this box to the picture. `near` gets depth 0, and `far` 1."""
    left, width = _extent("left", left, "right", right)
    bottom, height = _extent("bottom", bottom, "top", top)
    near, depth = _extent("near", near, "far", far)
    return _matrix(
        [
            [2 / width, 0, 0, -1 - 2 * left / width],
            [0, -2 / height, 0, 1 + 2 * bottom / height],
            [0, 0, -1 / depth, -near / depth],
            [0, 0, 0, 1],
        ]
    )


def look_at(eye: Point, target: Point = (0, 0, 0), up: Point = (0, 1, 0)) -> Floats:
    """The view matrix: it takes `eye` to the origin, `target` onto -z, and `up` towards +y."""
    position, upward = _point("eye", eye), _point("up", up)
    back, _ = _direction(position, _point("target", target))
    if not upward.any():
        raise Error("up must be a direction, not zero")
    right = np.cross(upward / hypot(*upward), back)
    if (sine := hypot(*right)) < _PARALLEL:
        raise Error(f"up, {shown(up)}, lies along the line from eye to target: choose one across it")
    return _view(position, right / sine, back)


class Orbit:
    """A camera that turns about `target` as the mouse drags, and zooms as the wheel scrolls.

    It starts at `eye`, and stays there away from a window. It keeps no state: all comes from the frame.
    Unless they are given, `near` and `far` follow the zoom, at 1/100 and 100 times the distance.
    """

    def __init__(
        self,
        eye: Point = (0, 0, 3),
        target: Point = (0, 0, 0),
        *,
        fov: float = pi / 4,
        near: float | None = None,
        far: float | None = None,
    ) -> None:
        self._target = _point("target", target)
        (x, y, z), self._distance = _direction(_point("eye", eye), self._target)
        self._yaw, self._pitch = atan2(x, z), atan2(y, hypot(x, z))
        self._fov, self._near, self._far = _checked_fov(fov), near, far
        self._lens(1, self._distance)  # so that bad planes are refused here

    def matrix(self, frame: Frame) -> Floats:
        """From the world to clip space: `projection(frame) @ view(frame)`."""
        product: Floats = self.projection(frame) @ self.view(frame)
        return product

    def view(self, frame: Frame) -> Floats:
        return _view(*self._pose(frame))

    def projection(self, frame: Frame) -> Floats:
        distance = self._zoomed(frame)
        width, height = frame.target.size
        return self._lens(width / height, distance)

    def eye(self, frame: Frame) -> Floats:
        """Where the camera is, for lighting or for casting rays."""
        return self._pose(frame)[0].astype(np.float32)

    def _zoomed(self, frame: Frame) -> float:
        if not isinstance(frame, Frame):
            raise Error(f"an Orbit takes the Frame that is being drawn, not {shown(frame)}")
        return self._distance / pow(_ZOOM_PER_NOTCH, min(max(frame.scroll, -_MOST_NOTCHES), _MOST_NOTCHES))

    def _pose(self, frame: Frame) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """The eye, and its right and back. They come from angles, so the poles are like anywhere else."""
        distance = self._zoomed(frame)
        yaw = self._yaw - frame.drag[0] * _RADIANS_PER_UNIT_DRAGGED
        pitch = self._pitch + frame.drag[1] * _RADIANS_PER_UNIT_DRAGGED
        back = np.array([sin(yaw) * cos(pitch), sin(pitch), cos(yaw) * cos(pitch)])
        return self._target + distance * back, np.array([cos(yaw), 0, -sin(yaw)]), back

    def _lens(self, aspect: float, distance: float) -> Floats:
        near, far = self._near, self._far
        if near is None:
            near = (
                distance if far is None or far == inf else min(distance, positive(far, "far"))
            ) / _DEPTH_RANGE
        if far is None:
            far = max(distance, positive(near, "near")) * _DEPTH_RANGE
        return perspective(self._fov, aspect, near, far)


def _view(eye: NDArray[Any], right: NDArray[Any], back: NDArray[Any]) -> Floats:
    axes = right, np.cross(back, right), back
    return _matrix([*([*axis, -axis @ eye] for axis in axes), [0, 0, 0, 1]])


def _matrix(rows: list[list[float]]) -> Floats:
    matrix = np.array(rows, np.float64)
    if not (abs(matrix) <= np.finfo(np.float32).max).all():
        raise Error("this camera's numbers are too extreme for a matrix of 32-bit floats")
    return matrix.astype(np.float32)


def _checked_fov(fov: float) -> float:
    if (angle := positive(fov, "fov")) >= pi:
        raise Error(f"fov is in radians, so must be below pi: for {fov} degrees, write math.radians({fov})")
    return angle


def _extent(start_name: str, start: float, end_name: str, end: float) -> tuple[float, float]:
    """The start, and how far the end is from it."""
    start, end = finite(start, start_name), finite(end, end_name)
    if start == end:
        raise Error(f"{start_name} and {end_name} must differ, but both are {start}")
    return start, end - start


def _point(name: str, value: Point) -> NDArray[Any]:
    try:
        x, y, z = value
    except (TypeError, ValueError):
        raise Error(f"{name} must be three numbers, not {shown(value)}") from None
    return np.array([finite(component, f"each component of {name}") for component in (x, y, z)])


def _direction(eye: NDArray[Any], target: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """The unit vector from the target to the eye, and their distance."""
    if not (distance := hypot(*(eye - target))):
        raise Error(f"eye and target must differ, but both are {tuple(eye.tolist())}")
    return (eye - target) / distance, distance
