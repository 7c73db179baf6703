"""A triangle that turns: a uniform, constant tables and an sRGB target."""

from math import pi, tau

import isoshade as iso
from isoshade import cos, sin, vec2, vec3, vec4
from isoshade.testing import At, ColorRule, Probe, Reference, mostly
from isoshade_gallery import REFERENCE

POSITIONS = (vec2(0.0, -0.6), vec2(0.6, 0.6), vec2(-0.6, 0.6))
COLORS = (vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1))


@iso.struct
class Varyings:
    position: iso.Position
    color: vec3


@iso.vertex
def turn(index: iso.VertexIndex, angle: iso.Uniform[float]) -> Varyings:
    p = POSITIONS[index]
    c, s = cos(angle), sin(angle)
    return Varyings(vec4(p.x * c - p.y * s, p.x * s + p.y * c, 0, 1), COLORS[index])


@iso.fragment
def shade(v: Varyings) -> vec4:
    return vec4(v.color, 1)


RED = mostly("red")
EXPECT = [
    At(
        0,
        Probe((128, 80), RED, because="y points down, so the first corner is at the top"),
        Probe((180, 190), mostly("green")),
        Probe((75, 190), mostly("blue")),
        Probe((128, 150), ColorRule("a mix of all three", lambda color: min(color) > 20)),
        Probe((0, 0), (89, 89, 108, 255), because="the clear colour is encoded as sRGB"),
        Reference(REFERENCE / "spin_0.png"),
    ),
    At(
        pi,
        Probe((128, 190), RED, because="half a turn takes the first corner to the bottom"),
        Probe((128, 80), ColorRule("anything but red", lambda color: not RED.test(color))),
        Reference(REFERENCE / "spin_pi.png"),
    ),
    At(1.0, Reference(REFERENCE / "spin_1.0.png")),
    At(2.5, Reference(REFERENCE / "spin_2.5.png")),
]


@iso.scene(size=(256, 256), format="rgba8_srgb", period=tau, expect=EXPECT)
def spin(device: iso.Device) -> iso.Draw:
    """A triangle that turns by one radian a second."""
    pipeline = device.pipeline(turn, shade)

    def draw(frame: iso.Frame) -> None:
        frame.target.clear((0.1, 0.1, 0.15, 1))
        frame.target.draw(pipeline, 3, angle=frame.time)

    return draw
