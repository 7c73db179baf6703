"""One draw, many copies: a `PerInstance` attribute advances once for each copy of the mesh."""

from math import pi, tau

import numpy as np

import isoshade as iso
from isoshade import mat4, vec2, vec3, vec4
from isoshade.testing import At, Probe
from isoshade_gallery import meshes
from isoshade_gallery.expecting import MESHES, SIZE, seen_from

EYE, TARGET = (0, 31, 30), (0, 0, 2.6)

# The seeds of a sunflower: each is a golden angle round from the last, and a little further out.
NUMBERS = np.arange(400) + 0.5
RADII, ANGLES = NUMBERS**0.5, NUMBERS * pi * (3 - 5**0.5)
SPOTS = np.column_stack([RADII * np.cos(ANGLES), RADII * np.sin(ANGLES)]) * 0.9
COLORS = 0.6 + 0.4 * np.cos(RADII[:, None] * 0.2 + [-0.5, 0.6, 2.6])


def height_at(spot: vec2, time: float) -> float:
    return 2.4 + 1.2 * iso.cos(0.55 * iso.length(spot) - time)


@iso.struct
class Varyings:
    position: iso.Position
    color: vec3


@iso.vertex
def place(
    position: vec3,
    normal: vec3,
    spot: iso.PerInstance[vec2],
    color: iso.PerInstance[vec3],
    time: iso.Uniform[float],
    camera: iso.Uniform[mat4],
) -> Varyings:
    up = position.y * 0.5 + 0.5
    world = vec3(spot.x, 0, spot.y) + vec3(0.66 * position.x, up * height_at(spot, time), 0.66 * position.z)
    side = (0.62 - 0.2 * normal.x) * iso.mix(0.2, 1, up)  # less light gets down between the pegs
    return Varyings(camera @ vec4(world, 1), color * max(normal.y, side))


@iso.fragment
def shade(v: Varyings) -> vec4:
    return vec4(v.color, 1)


def tops_at(time: float) -> At:
    pixel_of = seen_from(EYE, TARGET)
    spots, colors = SPOTS[SPOTS[:, 1] > 0], COLORS[SPOTS[:, 1] > 0]  # further back, they hide each other
    probes = (
        Probe(pixel_of((x, height_at(vec2(x, z), time), z)), color * 255, "each peg has its place and colour")
        for (x, z), color in zip(spots[::5], colors[::5], strict=True)
    )
    return At(time, *probes, tolerance=MESHES)


@iso.scene(size=SIZE, depth=True, samples=4, period=tau, expect=[tops_at(0), tops_at(2)])
def instancing(device: iso.Device) -> iso.Draw:
    """A ripple through 400 pegs, all in one draw."""
    pipeline = device.pipeline(place, shade, depth_test="less", cull="back")
    peg = meshes.cylinder(device, sides=12)
    spots, colors = device.buffer(SPOTS), device.buffer(COLORS)
    orbit = iso.Orbit(EYE, TARGET)

    def draw(frame: iso.Frame) -> None:
        frame.target.clear((0.1, 0.115, 0.19, 1))
        frame.target.draw(
            pipeline,
            iso.Geometry(indices=peg.indices),  # as many instances as there are spots
            position=peg.position,
            normal=peg.normal,
            spot=spots,
            color=colors,
            time=frame.time % tau,
            camera=orbit.matrix(frame),
        )

    return draw
