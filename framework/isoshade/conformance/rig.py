"""Shaders and shapes that many cases share. Shapes are given in the pixels of a SIZE x SIZE target."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import isoshade as iso
from isoshade import ir, vec4
from isoshade.backend import Capability
from isoshade.conformance.judging import Array

SIZE = 8
WHITE = (1.0, 1.0, 1.0, 1.0)

# The centre of each pixel.
Y, X = np.mgrid[:SIZE, :SIZE] + 0.5


@iso.vertex
def place(at: vec4) -> vec4:
    return at


@iso.fragment
def paint(color: iso.Uniform[vec4]) -> vec4:
    return color


@iso.struct
class Probed:
    position: iso.Position
    at: iso.Flat[vec4]


def column(index: int, number: int, count: int) -> vec4:
    """A corner of the strip that covers one of `count` columns."""
    return vec4((number + (index & 1)) * 2 / count - 1, (index & 2) - 1, 0, 1)


@iso.vertex
def _spread(
    index: iso.VertexIndex, number: iso.InstanceIndex, at: iso.PerInstance[vec4], count: iso.Uniform[int]
) -> Probed:
    return Probed(column(index, number, count), at)


@iso.fragment
def show(v: Probed) -> vec4:
    return v.at


@iso.fragment
def sample_2d(v: Probed, image: iso.Texture2D) -> vec4:
    return image.sample(v.at.xy)


def probe(
    device: iso.Device, fragment: ir.Shader, rows: ArrayLike, /, format: str = "rgba32f", **inputs: Any
) -> Array:
    """What a fragment shader of `Probed` gives with each row, of up to four numbers, as `at`."""
    given = np.asarray(rows, np.float32).reshape(len(np.asarray(rows)), -1)
    at = np.pad(given, ((0, 0), (0, 4 - given.shape[1])))
    target = device.target(len(at), 1, format=format)
    pipeline = device.pipeline(_spread, fragment, topology="triangle_strip")
    target.draw(pipeline, 4, at=at, count=len(at), **inputs)
    return np.asarray(target.read()[0])


def canvas(device: iso.Device, format: Any = "rgba32f", **options: Any) -> iso.Target:
    return device.target(SIZE, SIZE, format=format, **options)


def require(device: iso.Device, capability: Capability) -> None:
    """Refuses a case that the framework could run in some other way than the one that it is about."""
    device.core.abilities.require(capability, "this case")


def flat_color(device: iso.Device, **state: Any) -> iso.Pipeline:
    """A pipeline whose inputs are the positions `at` and one `color`."""
    return device.pipeline(place, paint, **state)


def clip(points: ArrayLike, z: ArrayLike = 0.5, w: ArrayLike = 1, size: int = SIZE) -> Array:
    """The clip-space positions that land on these points, at depth `z`."""
    x, y = np.transpose(points) * 2 / size - 1
    return np.asarray((np.stack(np.broadcast_arrays(x, y, z, 1)) * np.asarray(w)).T, np.float32)


def box(left: float = 0, top: float = 0, right: float = SIZE, bottom: float = SIZE, z: float = 0.5) -> Array:
    """Two triangles that wind counter-clockwise in the picture."""
    corners = clip([(left, top), (left, bottom), (right, top), (right, bottom)], z)
    return corners[[0, 1, 2, 2, 1, 3]]


def ramp(left: float, right: float) -> Array:
    """A box over the whole target, with these depths at its sides."""
    corners = box()
    corners[:, 2] = np.where(corners[:, 0] < 0, left, right)
    return corners


def inside(left: float, top: float, right: float, bottom: float) -> Array:
    """The pixels whose centres are in a box."""
    return np.asarray((left <= X) & (right > X) & (top <= Y) & (bottom > Y))


def red(target: iso.Target) -> Array:
    return target.read()[..., 0]
