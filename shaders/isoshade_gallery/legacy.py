"""The first triangle of OpenGL: vertex buffers, and a clip space whose y points up."""

import numpy as np

import isoshade as iso
from isoshade import vec3, vec4
from isoshade.testing import Area, At, Probe, Reference, mostly
from isoshade_gallery import REFERENCE

POSITIONS = np.array([(-0.636, -0.45, 0), (0.636, -0.45, 0), (0, 0.9, 0)], np.float32)
COLORS = np.array([(1, 0, 0), (1, 1, 0), (0, 0, 1)], np.float32)


@iso.struct
class Varyings:
    position: iso.Position
    color: vec3


@iso.vertex
def corner(position: vec3, color: vec3) -> Varyings:
    return Varyings(vec4(position, 1), color)


@iso.fragment
def shade(v: Varyings) -> vec4:
    return vec4(v.color, 1)


BASE, HEIGHT = 1.272 * 400, 1.35 * 300  # in pixels
EXPECT = [
    At(
        0,
        Probe((400, 60), mostly("blue"), because="in OpenGL's clip space, y = 0.9 is near the top"),
        Probe((170, 425), mostly("red")),
        Area((0, 0, 0, 255), 800 * 600 - BASE * HEIGHT / 2, within=0.001),
        Reference(REFERENCE / "ogl4.png"),
    )
]


@iso.scene(size=(800, 600), expect=EXPECT)
def legacy(device: iso.Device) -> iso.Draw:
    """A triangle from two vertex buffers, in OpenGL's clip space."""
    pipeline = device.pipeline(corner, shade, clip_space="gl")
    positions, colors = device.buffer(POSITIONS), device.buffer(COLORS)

    def draw(frame: iso.Frame) -> None:
        frame.target.clear((0, 0, 0, 1))
        frame.target.draw(pipeline, position=positions, color=colors)

    return draw
