"""Cameras for a right-handed world with y up, in Vulkan's clip space: y down, depth from 0 to 1.

Matrices are float32 arrays read as in mathematics: `projection @ view @ point`. Arguments with a
leading axis give a matrix for each of its entries.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import atan2, cos, hypot, inf, pi, pow, sin
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from isoshade.api.checks import finite, positive
from isoshade.api.data.arrays import Array, as_array, cast
from isoshade.errors import Error, shown
from isoshade.frames.frame import Frame

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from numpy.typing import ArrayLike, NDArray

    Floats: TypeAlias = NDArray[np.float32]
    Point: TypeAlias = Iterable[float]
    Points: TypeAlias = Point | ArrayLike
    Numbers: TypeAlias = ArrayLike

_PARALLEL = 1e-6  # the sine of an angle that rounding in float32 could account for
_ROUNDING = 1e-5  # how far a matrix's zeros and ones may be off, as after inverting it in float32
_RADIANS_PER_UNIT_DRAGGED = 0.01
_RADIANS_PER_UNIT_LOOKED = 0.003
_ZOOM_PER_NOTCH = 1.1
_MOST_NOTCHES = 100
_DEPTH_RANGE = 100  # an orbit sees from its distance over this, to its distance times this


@np.errstate(all="ignore")  # `_matrix` refuses what has overflowed
def perspective(fov: Numbers, aspect: Numbers, near: Numbers, far: Numbers) -> Floats:
    """Looks along -z. `fov` is the vertical angle in radians, and `aspect` is width over height.

    `near` and `far` are the distances that get depth 0 and 1. `far` may be infinite.
    """
    near, far = _depth_range(near, far)
    fov, aspect, near, far = _together(
        fov=_checked_fov(fov), aspect=_positive(aspect, "aspect"), near=near, far=far
    )
    focal = (1 + np.cos(fov)) / np.sin(fov)  # the cotangent of half of it
    depth = 1 / (near / far - 1)
    rows = [[focal / aspect, 0, 0, 0], [0, -focal, 0, 0], [0, 0, depth, depth * near], [0, 0, -1, 0]]
    return _matrix(rows, fov.shape)


@np.errstate(all="ignore")
def orthographic(
    left: Numbers, right: Numbers, bottom: Numbers, top: Numbers, near: Numbers, far: Numbers
) -> Floats:
    """Looks along -z, and fits this box to the picture. `near` gets depth 0, and `far` 1."""
    given = {"left": left, "right": right, "bottom": bottom, "top": top, "near": near, "far": far}
    left, right, bottom, top, near, far = _together(**{name: _numbers(x, name) for name, x in given.items()})
    _refuse(left == right, "left and right must differ, but both are {}", left)
    _refuse(bottom == top, "bottom and top must differ, but both are {}", top)
    _refuse(near == far, "near and far must differ, but both are {}", near)
    width, height, depth = right - left, top - bottom, far - near
    rows = [
        [2 / width, 0, 0, -1 - 2 * left / width],
        [0, -2 / height, 0, 1 + 2 * bottom / height],
        [0, 0, -1 / depth, -near / depth],
        [0, 0, 0, 1],
    ]
    return _matrix(rows, left.shape)


@np.errstate(all="ignore")
def look_at(eye: Points, target: Points = (0, 0, 0), up: Points = (0, 1, 0)) -> Floats:
    """The view matrix: it takes `eye` to the origin, `target` onto -z, and `up` towards +y."""
    position, aim, upward = _together(
        eye=_points("eye", eye), target=_points("target", target), up=_points("up", up)
    )
    back, _ = _direction(position, aim)
    _refuse(~upward.any(axis=-1), "up must be a direction, not zero")
    right = np.cross(upward / _length(upward), back)
    sine = _length(right)
    problem = "up, {}, lies along the line from eye to target: choose one across it"
    _refuse(sine[..., 0] < _PARALLEL, problem, upward)
    return _view(position, right / sine, back)


@np.errstate(all="ignore")
def pinhole(K: ArrayLike, size: tuple[int, int], near: Numbers, far: Numbers) -> Floats:
    """The projection of OpenCV's 3x3 camera matrix, for a picture of (width, height). It looks along -z.

    The centre of the first pixel is (0, 0). `near` and `far` are as for `perspective`.
    """
    lens = _intrinsics(K)
    if np.shape(size) != (2,):
        raise Error(f"size must be (width, height), not {shown(size)}")
    width, height = positive(size[0], "the width"), positive(size[1], "the height")
    near, far = _depth_range(near, far)
    fx, near, far = _together(K=lens[..., 0, 0], near=near, far=far)
    skew, cx, fy, cy = lens[..., 0, 1], lens[..., 0, 2], lens[..., 1, 1], lens[..., 1, 2]
    depth = 1 / (near / far - 1)
    rows = [
        [2 * fx / width, -2 * skew / width, 1 - (2 * cx + 1) / width, 0],
        [0, -2 * fy / height, 1 - (2 * cy + 1) / height, 0],
        [0, 0, depth, depth * near],
        [0, 0, -1, 0],
    ]
    return _matrix(rows, fx.shape)


def opencv_view(extrinsics: ArrayLike) -> Floats:
    """The view matrix of OpenCV's 4x4 or 3x4 extrinsics, whose camera has y down and looks along +z."""
    right, down, forward, last = np.moveaxis(_extrinsics(extrinsics), (-2, -1), (0, 1))
    return _matrix([right, -down, -forward, last], right.shape[1:])


@np.errstate(divide="ignore")
def depth_to_distance(depth: ArrayLike, near: Numbers, far: Numbers) -> Floats:
    """Turns a depth image of `perspective` or `pinhole` into distances along the camera's axis.

    The background, whose depth is 1, becomes 0.
    """
    depths = _floats(depth, "depth")
    near, far = (each[..., None, None] if each.ndim else each for each in _depth_range(near, far))
    depths, near, far = _together(depth=depths, near=near, far=far)
    return np.where(depths < 1, near / (1 - depths * (1 - near / far)), 0).astype(np.float32)


def unproject(distance: ArrayLike, K: ArrayLike, extrinsics: ArrayLike | None = None) -> Floats:
    """The point that each pixel shows, as (height, width, 3): in OpenCV's camera frame, or else in the world.

    `distance` is along the camera's axis, as (height, width) or (height, width, 1). Where it is 0, the
    point is the camera's own position.
    """
    distances = _floats(distance, "distance")
    if distances.ndim > 2 and distances.shape[-1] == 1:
        distances = distances[..., 0]
    if distances.ndim < 2:
        raise Error(f"distance must be a picture of (height, width), but has the shape {distances.shape}")
    lens, view = _intrinsics(K), _extrinsics(np.eye(4) if extrinsics is None else extrinsics)
    _together(distance=distances[..., 0, 0], K=lens[..., 0, 0], extrinsics=view[..., 0, 0])
    rows, columns = np.indices(distances.shape[-2:])
    pixels = np.stack([columns, rows, np.ones_like(rows)], axis=-1)
    to_world = np.linalg.inv(view)
    rays = pixels @ (to_world[..., :3, :3] @ np.linalg.inv(lens)).mT[..., None, :, :]
    points: Array = to_world[..., None, None, :3, 3] + rays * distances[..., None]
    return points.astype(np.float32)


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
        (x, y, z), distance = _direction(_point("eye", eye), self._target)
        self._distance = float(distance[0])
        self._yaw, self._pitch = atan2(x, z), atan2(y, hypot(x, z))
        if far is not None and (far_given := _numbers(far, "far", may_be_infinite=True)).ndim:
            raise Error(f"far must be one number, but has the shape {far_given.shape}")
        self._fov, self._near, self._far = finite(fov, "fov"), near, far
        self._lens(1, self._distance)  # so that a bad lens is refused here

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
        right, back = _right_and_back(yaw, pitch)
        return self._target + distance * back, right, back

    def _lens(self, aspect: float, distance: float) -> Floats:
        near, far = self._near, self._far
        if near is None:
            near = (
                distance if far is None or far == inf else min(distance, positive(far, "far"))
            ) / _DEPTH_RANGE
        if far is None:
            far = max(distance, positive(near, "near")) * _DEPTH_RANGE
        return perspective(self._fov, aspect, finite(near, "near"), far if far == inf else finite(far, "far"))


@dataclass
class _Flight:
    position: Array
    yaw: float
    pitch: float
    pointer: tuple[float, float] = (0.0, 0.0)  # all of its travel that has been turned into angles
    frame: Frame | None = None  # the last one that moved the camera


class Fly:
    """A camera that looks around with the mouse, and flies with W, A, S and D, down with Q and up with E.

    A click captures the cursor, and Escape frees it. `speed` is in units a second.
    """

    def __init__(
        self,
        eye: Point = (0, 0, 3),
        target: Point = (0, 0, 0),
        *,
        speed: float = 2.5,
        fov: float = pi / 4,
        near: float = 0.1,
        far: float = 1000,
    ) -> None:
        position = _point("eye", eye)
        (x, y, z), _ = _direction(position, _point("target", target))
        self._flight = _Flight(position, atan2(x, z), atan2(y, hypot(x, z)))
        self._key = "Fly", *position, x, y, z
        self._speed, self._fov, self._range = positive(speed, "speed"), finite(fov, "fov"), (near, far)
        perspective(self._fov, 1, near, far)  # so that a bad lens is refused here

    def matrix(self, frame: Frame) -> Floats:
        """From the world to clip space: `projection(frame) @ view(frame)`."""
        view = self.view(frame)
        product: Floats = self.projection(frame) @ view
        return product

    def view(self, frame: Frame) -> Floats:
        flight = self._moved(frame)
        return _view(flight.position, *_right_and_back(flight.yaw, flight.pitch))

    def projection(self, frame: Frame) -> Floats:
        width, height = frame.target.size
        return perspective(self._fov, width / height, *self._range)

    def eye(self, frame: Frame) -> Floats:
        return self._moved(frame).position.astype(np.float32)

    def _moved(self, frame: Frame) -> _Flight:
        """It moves once in each frame, however often it is asked. A window keeps its place across reloads."""
        if not isinstance(frame, Frame):
            raise Error(f"a Fly takes the Frame that is being drawn, not {shown(frame)}")
        flight: _Flight = (
            frame.window.kept.setdefault(self._key, self._flight) if frame.window else self._flight
        )
        if flight.frame is frame:
            return flight
        if frame.window:
            frame.window.taken_keys.add("s")
        for kind, key, _, _ in frame.events:
            if frame.window and kind == "press" and key in ("mouse_left", "escape"):
                frame.window.captured = key == "mouse_left"
        x, y = frame.drag[0] + frame.look[0], frame.drag[1] + frame.look[1]
        flight.yaw -= (x - flight.pointer[0]) * _RADIANS_PER_UNIT_LOOKED
        flight.pitch = min(
            max(flight.pitch + (y - flight.pointer[1]) * _RADIANS_PER_UNIT_LOOKED, -pi / 2), pi / 2
        )
        flight.pointer, flight.frame = (x, y), frame
        right, back = _right_and_back(flight.yaw, flight.pitch)
        sideways, upwards, backwards = (
            (more in frame.keys) - (less in frame.keys) for less, more in ("ad", "qe", "ws")
        )
        heading = sideways * right + backwards * back + (0, upwards, 0)
        distance = self._speed * (frame.input_dt or frame.dt)
        flight.position = flight.position + heading * distance / max(hypot(*heading), 1)
        return flight


def _right_and_back(yaw: float, pitch: float) -> tuple[Array, Array]:
    back = np.array([sin(yaw) * cos(pitch), sin(pitch), cos(yaw) * cos(pitch)])
    return np.array([cos(yaw), 0, -sin(yaw)]), back


def _view(eye: Array, right: Array, back: Array) -> Floats:
    axes = right, np.cross(back, right), back
    rows = [[axis[..., 0], axis[..., 1], axis[..., 2], -(axis * eye).sum(axis=-1)] for axis in axes]
    return _matrix([*rows, [0, 0, 0, 1]], eye.shape[:-1])


def _matrix(rows: Sequence[Any], cameras: tuple[int, ...]) -> Floats:
    """Each entry is one number, or an array with a number for each camera."""
    matrix = np.empty((*cameras, 4, 4))
    for number, row in enumerate(rows):
        for column, entry in enumerate(row):
            matrix[..., number, column] = entry
    fits = (abs(matrix) <= np.finfo(np.float32).max).all(axis=(-2, -1))
    _refuse(~fits, "this camera's numbers are too extreme for a matrix of 32-bit floats")
    return matrix.astype(np.float32)


def _refuse(wrong: Array | np.bool_, message: str, *values: Array) -> None:
    """If any camera is `wrong`, raises the message, filled with the first such camera's values."""
    if wrong.any():
        at = np.unravel_index(wrong.argmax(), wrong.shape)
        own = [tuple(value[at].tolist()) if value[at].ndim else value[at].item() for value in values]
        which = f" (in camera {', '.join(map(str, at))})" if at else ""
        raise Error(message.format(*own) + which)


def _together(**arrays: Array) -> Sequence[Array]:
    """Repeats the values that all cameras share."""
    try:
        return np.broadcast_arrays(*arrays.values())
    except ValueError:
        shapes = ", ".join(f"{name} has the shape {array.shape}" for name, array in arrays.items())
        raise Error(f"the arguments must be for equally many cameras, but {shapes}") from None


def _numbers(value: Any, what: str, may_be_infinite: bool = False) -> Array:
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        numbers = _floats(value, what)
        allowed = np.isfinite(numbers) | (may_be_infinite & (numbers == inf))
        _refuse(~allowed, f"{what} must be a finite number, not {{}}", numbers)
        return numbers
    is_infinite = may_be_infinite and isinstance(value, float | np.floating) and value == inf
    return np.array(inf if is_infinite else finite(value, what))


def _positive(value: Any, what: str) -> Array:
    numbers = _numbers(value, what)
    _refuse(numbers <= 0, f"{what} must be above zero, not {{:g}}", numbers)
    return numbers


def _floats(value: Any, what: str) -> Array:
    return cast(as_array(value, what), np.dtype(np.float64), what)


def _depth_range(near: Any, far: Any) -> Sequence[Array]:
    near, far = _together(near=_positive(near, "near"), far=_numbers(far, "far", may_be_infinite=True))
    _refuse(far <= near, "far must be beyond near, but near is {} and far is {}", near, far)
    return near, far


def _matrices(value: Any, what: str, *shapes: tuple[int, int]) -> Array:
    matrices = _floats(value, what)
    if matrices.shape[-2:] not in shapes:
        wanted = " or ".join(f"{rows}x{columns}" for rows, columns in shapes)
        raise Error(f"{what} must be a {wanted} matrix for each camera, but has the shape {matrices.shape}")
    _refuse(~np.isfinite(matrices).all(axis=(-2, -1)), f"{what} must hold finite numbers, not {{}}", matrices)
    return matrices


def _intrinsics(value: Any) -> Array:
    lens = _matrices(value, "K", (3, 3))
    misplaced = (abs(lens[..., (1, 2, 2, 2), (0, 0, 1, 2)] - (0, 0, 0, 1)) > _ROUNDING).any(axis=-1)
    _refuse(misplaced, "K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]], not {}: is it transposed?", lens)
    focal = lens[..., (0, 1), (0, 1)]
    _refuse((focal <= 0).any(axis=-1), "K's focal lengths must be above zero, not {}", focal)
    return lens


def _extrinsics(value: Any) -> Array:
    given = _matrices(value, "extrinsics", (4, 4), (3, 4))
    view = np.broadcast_to(np.eye(4), (*given.shape[:-2], 4, 4)).copy()
    view[..., : given.shape[-2], :] = given
    problem = "the last row of extrinsics must be (0, 0, 0, 1), not {}: is it transposed?"
    _refuse((abs(view[..., 3, :] - (0, 0, 0, 1)) > _ROUNDING).any(axis=-1), problem, view[..., 3, :])
    _refuse(np.linalg.det(view) == 0, "extrinsics must hold a rotation, but {} has no inverse", view)
    return view


def _checked_fov(fov: Any) -> Array:
    angles = _positive(fov, "fov")
    problem = "fov is in radians, so must be below pi: for {0:g} degrees, write math.radians({0:g})"
    _refuse(angles >= pi, problem, angles)
    return angles


def _point(name: str, value: Any) -> Array:
    try:
        x, y, z = value
    except (TypeError, ValueError):
        raise Error(f"{name} must be three numbers, not {shown(value)}") from None
    return np.array([finite(component, f"each component of {name}") for component in (x, y, z)])


def _points(name: str, value: Any) -> Array:
    """One point, or an array whose last axis has three numbers."""
    is_nested = isinstance(value, list | tuple) and value and np.iterable(value[0])
    if not is_nested and getattr(value, "ndim", 1) < 2:
        return _point(name, value)
    points = _floats(value, name)
    if points.shape[-1] != 3:
        raise Error(f"{name} must be three numbers for each camera, but has the shape {points.shape}")
    problem = f"each component of {name} must be a finite number, not {{}}"
    _refuse(~np.isfinite(points).all(axis=-1), problem, points)
    return points


def _length(vectors: Array) -> Array:
    """Unlike a sum of squares, it cannot overflow."""
    lengths: Array = np.hypot.reduce(vectors, axis=-1, keepdims=True)
    return lengths


def _direction(eye: Array, target: Array) -> tuple[Array, Array]:
    """The unit vector from the target to the eye, and their distance."""
    distance = _length(eye - target)
    _refuse(distance[..., 0] == 0, "eye and target must differ, but both are {}", eye)
    return (eye - target) / distance, distance
