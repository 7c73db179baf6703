"""Outlines with a stencil: mark where a thing is, then draw it larger wherever there is no mark."""

from math import cos, sin, tau

import isoshade as iso
from isoshade import mat4, vec3, vec4
from isoshade.testing import At, ColorRule, Probe
from isoshade_gallery import meshes
from isoshade_gallery.expecting import MESHES, SIZE, seen_from, srgb
from isoshade_gallery.studio import Camera, backdrop, camera_of, daylight, tone_map

EYE, SUN = (0, 1.2, 5.5), iso.normalize(vec3(-0.5, 0.8, 0.6))
RADIUS, WIDTH, ORANGE = 0.7, 0.07, vec3(1, 0.45, 0.02)


@iso.struct
class Varyings:
    position: iso.Position
    world: vec3
    normal: vec3


@iso.vertex
def place(
    position: vec3,
    normal: vec3,
    center: iso.Uniform[vec3],
    scale: iso.Uniform[vec3],
    matrix: iso.Uniform[mat4],
    swell: iso.Uniform[float] = 0.0,
) -> Varyings:
    outwards = iso.normalize(normal / scale)
    world = center + position * scale + outwards * swell
    return Varyings(matrix @ vec4(world, 1), world, outwards)


@iso.fragment
def shade(v: Varyings, color: iso.Uniform[vec3], camera: iso.Uniform[Camera]) -> vec4:
    return tone_map(
        1.9 * daylight(color, iso.normalize(v.normal), iso.normalize(camera.eye - v.world), SUN, 1)
    )


@iso.fragment
def glow() -> vec4:
    return vec4(ORANGE, 1)


def ball_at(time: float) -> vec3:
    return vec3(1.5 * cos(time), 0, -1.5 * sin(time))


OUTLINE = ColorRule(
    "orange", lambda color: max(abs(a - b) for a, b in zip(color, srgb(ORANGE), strict=False)) < 3
)
NO_OUTLINE = ColorRule("not orange", lambda color: color[2] > 70)
pixel_of, RIM = seen_from(EYE), vec3(0, RADIUS + WIDTH * 0.7, 0)
EXPECT = [
    At(
        time,
        Probe(pixel_of(ball_at(time) + RIM), OUTLINE, because="the outline shows, even behind the column"),
        Probe(
            pixel_of(ball_at(time)), NO_OUTLINE, because="the mark keeps it off the ball, even where hidden"
        ),
        tolerance=MESHES,
    )
    for time in (0, tau / 4)
]


@iso.scene(size=SIZE, format="rgba8_srgb", stencil=True, samples=4, period=tau, expect=EXPECT)
def outlines(device: iso.Device) -> iso.Draw:
    """A selected ball, whose outline shows through whatever hides it."""
    background = device.pipeline(iso.fullscreen, backdrop)
    plain = device.pipeline(place, shade, depth_test="less", cull="back")
    mark = iso.Stencil(reference=1, on_pass="replace", on_depth_fail="replace")
    marking = device.pipeline(place, shade, depth_test="less", cull="back", stencil=mark)
    around_the_mark = device.pipeline(place, glow, cull="back", stencil=iso.Stencil("not_equal", 1))
    ball, column, orbit = meshes.sphere(device, sides=48), meshes.cylinder(device, sides=64), iso.Orbit(EYE)

    def draw(frame: iso.Frame) -> None:
        camera = camera_of(orbit, frame)

        def draw_mesh(pipeline: iso.Pipeline, mesh: meshes.Mesh, **inputs: object) -> None:
            vertices = {"position": mesh.position, "normal": mesh.normal}
            frame.target.draw(pipeline, mesh.indices, matrix=camera.matrix, **vertices, **inputs)

        frame.target.clear()
        frame.target.draw(background, 3)
        stone = {"color": (0.5, 0.55, 0.6), "camera": camera}
        draw_mesh(plain, column, center=(0, 0.3, 0), scale=(0.45, 1, 0.45), **stone)
        draw_mesh(plain, column, center=(0, -0.8, 0), scale=(2.4, 0.1, 2.4), **stone)
        selected = {"center": ball_at(frame.time), "scale": vec3(RADIUS)}
        draw_mesh(marking, ball, color=(0.04, 0.36, 0.6), camera=camera, **selected)
        draw_mesh(around_the_mark, ball, swell=WIDTH, **selected)

    return draw
