"""Deferred shading: one pass stores the surfaces in several images, and another lights each pixel once."""

from functools import lru_cache
from math import cos, sin, tau
from typing import Annotated

import isoshade as iso
from isoshade import ivec2, mat4, vec3, vec4
from isoshade.testing import At, Brighter, Probe, mostly
from isoshade_gallery import meshes
from isoshade_gallery.expecting import SIZE, seen_from
from isoshade_gallery.studio import Camera, Screen, camera_of, rainbow, ray_through, tone_map

EYE, TARGET = (0, 4.9, 6.3), (0, -0.3, 0.6)
LAMPS = 12

# Centres and radii: one large ball, and a ring of small ones.
BALLS = [(0, 1, 0, 1), *((2.9 * sin(n * tau / 9), 0.45, 2.9 * cos(n * tau / 9), 0.45) for n in range(9))]


@iso.struct
class Lamp:
    position: vec3
    color: vec3


@iso.struct
class Varyings:
    position: iso.Position
    world: vec3
    normal: vec3


@iso.struct
class GBuffer:
    """Each field goes to the target's image of the same name."""

    point: vec4
    normal: vec4
    material: vec4  # colour and gloss


@iso.vertex
def place(
    position: vec3,
    normal: vec3,
    center: iso.Uniform[vec3],
    scale: iso.Uniform[vec3],
    camera: iso.Uniform[mat4],
) -> Varyings:
    world = center + position * scale
    return Varyings(camera @ vec4(world, 1), world, normal)


@iso.fragment
def store(v: Varyings, material: iso.Uniform[vec4]) -> GBuffer:
    return GBuffer(vec4(v.world, 1), vec4(iso.normalize(v.normal), 0), material)


@iso.fragment
def light(
    screen: Screen,
    points: iso.Texture2D,
    normals: iso.Texture2D,
    materials: iso.Texture2D,
    lamps: iso.Uniform[Annotated[list[Lamp], iso.Length(LAMPS)]],
    camera: iso.Uniform[Camera],
) -> vec4:
    at, ray = ivec2(screen.position.xy), ray_through(screen.uv, camera)
    point, normal, material = points.fetch(at), normals.fetch(at).xyz, materials.fetch(at)
    depth = iso.distance(point.xyz, camera.eye) if point.w > 0 else 1e6
    total = vec3(0.002, 0.003, 0.008) + material.rgb * vec3(0.01, 0.016, 0.04) * (1 + normal.y)
    for lamp in lamps:
        offset = lamp.position - point.xyz
        to_lamp = iso.normalize(offset)
        arriving = max(iso.dot(normal, to_lamp), 0.0) / (0.1 + iso.dot(offset, offset))
        gloss = max(iso.dot(iso.reflect(ray, normal), to_lamp), 0.0) ** 24
        total += lamp.color * arriving * (material.rgb + material.a * gloss * 4)
        # The lamp itself glows where the ray passes it, unless the surface comes first.
        nearest = camera.eye + ray * iso.clamp(iso.dot(lamp.position - camera.eye, ray), 0.0, depth)
        total += (lamp.color + 0.1) * (0.014 / (0.004 + iso.distance(nearest, lamp.position) ** 2)) ** 2
    return tone_map(total)


def lamps_at(time: float) -> list[Lamp]:
    """Two rings, which turn opposite ways."""
    lamps = []
    for n in range(LAMPS):
        radius, angle = (3.9, n * tau / LAMPS - time / 2) if n % 2 else (1.8, n * tau / LAMPS + time / 2)
        lamps.append(Lamp(vec3(radius * sin(angle), 0.45, radius * cos(angle)), rainbow(n / LAMPS) * 1.2))
    return lamps


pixel_of = seen_from(EYE, TARGET)
EXPECT = [
    At(
        0,
        Probe(pixel_of((0, 0, 1.7)), mostly("red"), because="the red lamp hangs over this spot"),
        Brighter(pixel_of((0, 0, 1.7)), pixel_of((0.9, 0, 2.7)), 30, "light fades with distance"),
        Brighter(
            pixel_of((0, 0.8, 0.98)), pixel_of((0, 2, 0)), 60, "the ball's top faces away from the lamps"
        ),
    ),
    At(
        tau * 2 / 3,
        Probe(pixel_of((0, 0, 1.7)), mostly("blue"), because="the blue lamp has come round"),
    ),
]


@iso.scene(size=SIZE, format="rgba8_srgb", period=2 * tau, expect=EXPECT)
def deferred(device: iso.Device) -> iso.Draw:
    """Twelve coloured lamps, applied after the geometry is drawn."""
    geometry_pass = device.pipeline(place, store, depth_test="less", cull="back")
    light_pass = device.pipeline(iso.fullscreen, light)
    ball, floor = meshes.sphere(device), meshes.cylinder(device, sides=96)
    props = [(ball, vec3(x, y, z), vec3(radius), vec4(1)) for x, y, z, radius in BALLS]
    # Whole levels of rgba8: halfway between two, a driver may round either way.
    props.append((floor, vec3(0, -0.1, 0), vec3(30, 0.1, 30), vec4(41, 41, 41, 26) / 255))
    orbit = iso.Orbit(EYE, TARGET)

    @lru_cache(maxsize=1)
    def surfaces_for(size: tuple[int, int]) -> iso.Target:
        images = {"point": "rgba32f", "normal": "rgba32f", "material": "rgba8"}
        return device.target(*size, format=images, depth=True)

    def draw(frame: iso.Frame) -> None:
        camera, surfaces = camera_of(orbit, frame), surfaces_for(frame.target.size)
        surfaces.clear()
        for mesh, center, scale, material in props:
            surfaces.draw(
                geometry_pass,
                iso.Geometry(indices=mesh.indices),
                position=mesh.position,
                normal=mesh.normal,
                center=center,
                scale=scale,
                material=material,
                camera=camera.matrix,
            )
        frame.target.draw(
            light_pass,
            3,
            points=surfaces["point"],
            normals=surfaces["normal"],
            materials=surfaces["material"],
            lamps=lamps_at(frame.time),
            camera=camera,
        )

    return draw
