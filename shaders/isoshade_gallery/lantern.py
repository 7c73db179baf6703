"""Shadows of a point light: draw depth into the six faces of a cube, then compare by direction."""

from math import cos, sin, tau

import numpy as np

import isoshade as iso
from isoshade import mat3, mat4, vec3, vec4
from isoshade.testing import At, Brighter
from isoshade_gallery import meshes
from isoshade_gallery.expecting import FILTERED_MESHES, SIZE, seen_from
from isoshade_gallery.outlines import Varyings
from isoshade_gallery.skybox import FACES
from isoshade_gallery.studio import backdrop, camera_of, tone_map

EYE, NEAR, MAP_SIZE = (0, 6.5, 6), 0.1, 256
COLUMNS = [vec3(1.7 * sin(angle), 0.6, 1.7 * cos(angle)) for angle in (np.arange(7) + 0.5) * tau / 7]


@iso.vertex
def place(
    position: vec3,
    normal: vec3,
    center: iso.PerInstance[vec3],
    scale: iso.PerInstance[vec3],
    matrix: iso.Uniform[mat4],
) -> Varyings:
    world = center + position * scale
    return Varyings(matrix @ vec4(world, 1), world, normal)


@iso.vertex
def place_on_face(
    position: vec3,
    center: iso.PerInstance[vec3],
    scale: iso.PerInstance[vec3],
    lamp: iso.Uniform[vec3],
    face: iso.Uniform[mat3],
) -> vec4:
    """Its depth is `1 - NEAR / z`, where z is the distance along the face's axis."""
    x, y, z = (center + position * scale - lamp) @ face
    return vec4(x, y, z - NEAR, z)


@iso.fragment
def shade(v: Varyings, lamp: iso.Uniform[vec3], shadow_cube: iso.DepthTextureCube) -> vec4:
    normal = iso.normalize(v.normal)
    ray = v.world + normal * 0.07 - lamp  # just off the surface, or it would shade itself
    lit = shadow_cube.compare(ray, 1 - NEAR / max(abs(ray)))
    arriving = lit * max(iso.dot(normal, -iso.normalize(ray)), 0.0) / (1 + iso.dot(ray, ray))
    return tone_map(vec3(0.02, 0.025, 0.05) * (1.5 + normal.y) + vec3(9, 5, 2) * arriving)


def lamp_at(time: float) -> vec3:
    return vec3(0.7 * cos(time), 0.8, 0.7 * sin(time))


def beyond(point: vec3, time: float) -> tuple[float, float]:
    """The ground at a fixed distance from the lamp, in the direction of a point."""
    foot = lamp_at(time).xz + iso.normalize(point.xz - lamp_at(time).xz) * 2.9
    return seen_from(EYE)((foot.x, 0, foot.y))


EXPECT = [
    At(
        time,
        *(
            Brighter(
                beyond(COLUMNS[n - 1] / 2 + COLUMNS[n] / 2, time),
                beyond(COLUMNS[n], time),
                30,
                "shadows point away from the lamp",
            )
            for n in (1, 2, 4, 6)
        ),
        tolerance=FILTERED_MESHES,
    )
    for time in (1, 4)
]


@iso.scene(size=SIZE, format="rgba8_srgb", depth=True, samples=4, period=tau, expect=EXPECT)
def lantern(device: iso.Device) -> iso.Draw:
    """A lamp that circles among columns, and throws their shadows every way."""
    background = device.pipeline(iso.fullscreen, backdrop)
    depth_only = device.pipeline(place_on_face)
    lit = device.pipeline(place, shade, depth_test="less", cull="back")
    cube = device.texture(np.ones((6, MAP_SIZE, MAP_SIZE)), kind="cube", format="depth32f")
    faces = [(cube.target(layer=layer), mat3(*axes)) for layer, axes in enumerate(FACES)]
    mesh, orbit = meshes.cylinder(device, sides=48), iso.Orbit(EYE)
    props = {
        "position": mesh.position,
        "center": device.buffer([*COLUMNS, vec3(0, -0.1, 0)]),
        "scale": device.buffer([(0.2, 0.6, 0.2)] * len(COLUMNS) + [(4, 0.1, 4)]),
    }

    def draw(frame: iso.Frame) -> None:
        lamp, matrix = lamp_at(frame.time), camera_of(orbit, frame).matrix
        for target, face in faces:
            target.clear()
            target.draw(depth_only, mesh.indices, lamp=lamp, face=face, **props)
        frame.target.clear()
        frame.target.draw(background, 3)
        frame.target.draw(
            lit, mesh.indices, normal=mesh.normal, matrix=matrix, lamp=lamp, shadow_cube=cube, **props
        )

    return draw
