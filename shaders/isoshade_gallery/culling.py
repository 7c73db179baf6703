"""Culling on the device: a kernel lists what a lookout can see, and writes the command that draws it."""

from math import cos, sin, tau

import numpy as np

import isoshade as iso
from isoshade import mat4, vec3, vec4
from isoshade.testing import At, Probe
from isoshade_gallery import meshes, studio
from isoshade_gallery.expecting import MESHES, SIZE, brighter_than, darker_than, seen_from
from isoshade_gallery.studio import Camera, Screen

EYE, TARGET = (0, 11.5, 10.5), (0, 0, 1)
# A real program culls for the camera that draws. Here a lookout stands in, so that you can watch.
POST, FOV, NEAR, FAR = vec3(0, 0.34, 6), 1.0, 1.6, 10.0
SUN = vec3(-0.36, 0.8, 0.48)
RADIUS, GRID = POST.y, 10
CENTERS = [(x, RADIUS, z) for x in range(-GRID, GRID + 1) for z in range(-GRID, GRID + 1)]


def depth_inside(frustum: mat4, point: vec3) -> float:
    """The distance from a point to the nearest of the six planes: negative if it is outside one."""
    x, y, z, w = iso.transpose(frustum)
    least = 1e9
    for plane in (w + x, w - x, w + y, w - y, z, w - z):
        least = min(least, iso.dot(plane, vec4(point, 1)) / iso.length(plane.xyz))
    return least


@iso.compute
def cull(
    at: iso.GlobalId,
    centers: iso.Storage[vec3],
    frustum: iso.Uniform[mat4],
    survivors: iso.Storage[vec3],
    command: iso.Storage[iso.DrawCommand],
) -> None:
    if depth_inside(frustum, centers[at.x]) > -RADIUS:
        survivors[iso.atomic_add(command, 0, 1, field="instances")] = centers[at.x]


@iso.struct
class Varyings:
    position: iso.Position
    to_eye: vec3
    normal: vec3
    color: vec3


@iso.vertex
def place(position: vec3, center: iso.PerInstance[vec3], camera: iso.Uniform[Camera]) -> Varyings:
    world = center + position * RADIUS
    color = studio.rainbow(0.25 - iso.distance(center, POST) / 16)
    return Varyings(camera.matrix @ vec4(world, 1), camera.eye - world, position, color)


@iso.fragment
def shade(v: Varyings) -> vec4:
    return vec4(studio.daylight(v.color, iso.normalize(v.normal), iso.normalize(v.to_eye), SUN, 1), 1)


@iso.fragment
def chart(screen: Screen, camera: iso.Uniform[Camera], frustum: iso.Uniform[mat4]) -> vec4:
    """The floor, with the lookout's view and a ring for every ball, drawn or not."""
    ray = studio.ray_through(screen.uv, camera)
    p = camera.eye + ray * studio.floor_distance(camera.eye, ray)
    pixel = iso.length(iso.fwidth(p)) + 1e-4
    from_ball = iso.distance(p.xz, iso.clamp(iso.round(p.xz), -GRID, GRID))
    ring = iso.smoothstep(pixel, 0, abs(from_ball - 0.2)) * iso.exp(-0.015 * iso.dot(p, p))
    inside = depth_inside(frustum, vec3(p.x, RADIUS, p.z))
    beam = 0.15 * iso.smoothstep(-pixel, pixel, inside) + iso.smoothstep(pixel, 0, abs(inside))
    lines = vec3(0.06, 0.08, 0.15) * ring + vec3(0.2, 0.3, 0.4) * beam
    return vec4(studio.dusk(screen.uv) * 0.6 + lines / (1 + pixel**2), 1)


def heading_at(time: float) -> vec3:
    angle = 0.12 + 0.6 * sin(time / 2)
    return vec3(sin(angle), 0, -cos(angle))


def census_at(time: float) -> At:
    """Worked out from angles, where the kernel uses planes."""
    pixel_of, (east, _, south), probes = seen_from(EYE, TARGET), heading_at(time), []
    for x, y, z in CENTERS:
        ahead, aside = x * east + (z - POST.z) * south, abs(x * south - (z - POST.z) * east)
        outside = max(NEAR - ahead, ahead - FAR, aside * cos(FOV / 2) - ahead * sin(FOV / 2))
        if max(abs(x), abs(z)) < 6:
            probes.append(Probe(pixel_of((x, y, z)), *(KEPT if outside < RADIUS else CULLED)))
    return At(time, *probes, steps=2, tolerance=MESHES)


KEPT = brighter_than(150), "a ball that is even partly in view is drawn"
CULLED = darker_than(150), "a ball outside the frustum is culled"
EXPECT = [census_at(0), census_at(9)]


@iso.scene(size=SIZE, format="rgba8_srgb", depth=True, samples=4, period=2 * tau, expect=EXPECT)
def culling(device: iso.Device) -> iso.Draw:
    """Only the balls that a turning lookout can see, chosen by a kernel and drawn indirectly."""
    kernel = device.kernel(cull)
    floor = device.pipeline(iso.fullscreen, chart)
    pipeline = device.pipeline(place, shade, depth_test="less", cull="back")
    ball = meshes.sphere(device, sides=20)
    centers, survivors = device.buffer(CENTERS), device.buffer(np.zeros((len(CENTERS), 3)))
    nothing_yet = [iso.DrawCommand(count=3 * len(ball.indices), instances=0, first=0)]
    command = device.buffer(nothing_yet)
    balls = iso.Geometry(indices=ball.indices, indirect=command)
    orbit = iso.Orbit(EYE, TARGET)

    def draw(frame: iso.Frame) -> None:
        frustum = iso.perspective(FOV, 1, NEAR, FAR) @ iso.look_at(POST, POST + heading_at(frame.time))
        command.write(nothing_yet)
        kernel.run(len(CENTERS), centers=centers, frustum=frustum, survivors=survivors, command=command)
        camera = studio.camera_of(orbit, frame)
        frame.target.clear()
        frame.target.draw(floor, 3, camera=camera, frustum=frustum)
        frame.target.draw(pipeline, balls, position=ball.position, center=survivors, camera=camera)

    return draw
