"""The first triangle of Vulkan: no inputs at all, and two stages that meet by location."""

from typing import Annotated

import isoshade as iso
from isoshade import vec3, vec4
from isoshade.testing import Area, At, Probe, Reference, mostly
from isoshade_gallery import REFERENCE

POSITIONS = (vec3(1, 1, 0), vec3(-1, 1, 0), vec3(0, -1, 0))
COLORS = (vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1))


@iso.struct
class VertexOutput:
    position: iso.Position
    out_color: Annotated[vec3, iso.Location(0)]


@iso.struct
class FragmentInput:
    in_color: Annotated[vec3, iso.Location(0)]


@iso.vertex
def corner(index: iso.VertexIndex) -> VertexOutput:
    return VertexOutput(vec4(POSITIONS[index], 1), COLORS[index])


@iso.fragment
def shade(v: FragmentInput) -> vec4:
    return vec4(v.in_color, 1)


EXPECT = [
    At(
        0,
        Probe((240, 250), mostly("red")),
        Probe((15, 250), mostly("green")),
        Probe((128, 15), mostly("blue"), because="y = -1 is the top"),
        Area((0, 0, 0, 255), 256 * 256 / 2, because="the triangle covers half of its square"),
        Reference(REFERENCE / "vkguide.png"),
    )
]


@iso.scene(size=(256, 256), expect=EXPECT)
def rgb(device: iso.Device) -> iso.Draw:
    """A triangle made from constants, whose stages meet by location."""
    pipeline = device.pipeline(corner, shade)

    def draw(frame: iso.Frame) -> None:
        frame.target.clear((0, 0, 0, 1))
        frame.target.draw(pipeline, 3)

    return draw
