"""Transparency with no sorting: sum weighted colours in a second target that shares the first one's depth."""

from functools import lru_cache
from math import cos, sin, tau

import isoshade as iso
from isoshade import ivec2, vec3, vec4
from isoshade.testing import At, ColorRule, Probe
from isoshade_gallery import meshes
from isoshade_gallery.expecting import MESHES, SIZE, seen_from
from isoshade_gallery.outlines import Varyings, place, shade
from isoshade_gallery.studio import Camera, backdrop, camera_of

EYE, COLORS = (0, 0, 5.5), (vec3(1, 0.03, 0.03), vec3(0.03, 1, 0.03), vec3(0.03, 0.03, 1))


@iso.struct
class Layer:
    total: vec4  # the weighted sums of colour and of 1
    clear: float  # the share of the light from behind that gets through


@iso.fragment
def tint(v: Varyings, color: iso.Uniform[vec3], camera: iso.Uniform[Camera]) -> Layer:
    ray = v.world - camera.eye
    opacity = 0.25 + 0.5 * (1 - abs(iso.dot(iso.normalize(v.normal), iso.normalize(ray)))) ** 3
    weight = opacity * (5 / iso.length(ray)) ** 4  # what is nearer counts for more
    return Layer(vec4(color, 1) * weight, 1 - opacity)


@iso.fragment
def combine(
    pixel: iso.FragCoord, solids: iso.Texture2D, totals: iso.Texture2D, clears: iso.Texture2D
) -> vec4:
    at = ivec2(pixel.xy)
    total = totals.fetch(at)
    return vec4(iso.mix(total.rgb / max(total.a, 1e-6), solids.fetch(at).rgb, clears.fetch(at).r), 1)


def center_of(number: int, time: float) -> vec3:
    angle = time + number * tau / 3
    return vec3(1.2 * sin(angle), 0, 1.2 * cos(angle))


def mostly(first: int, second: int) -> ColorRule:
    names = "red", "green", "blue"
    return ColorRule(
        f"more {names[first]} than {names[second]}, and more of that than the rest",
        lambda color: color[first] > color[second] + 12 > color[3 - first - second] + 50,
    )


GREY = ColorRule("grey", lambda color: max(color[:3]) - min(color[:3]) < 25)
pixel_of = seen_from(EYE)
EXPECT = [
    At(
        0,
        Probe(pixel_of((0.55, 0, 0)), mostly(0, 1), because="both show, and the nearer counts more"),
        tolerance=MESHES,
    ),
    At(
        tau / 3,
        Probe(pixel_of((0.55, 0, 0)), mostly(2, 0), because="the order of drawing is of no account"),
        tolerance=MESHES,
    ),
    At(
        tau / 2,
        Probe(pixel_of((0, 0.45, 0)), GREY, because="the column hides what is behind it"),
        tolerance=MESHES,
    ),
]


@iso.scene(size=SIZE, format="rgba8_srgb", period=tau, expect=EXPECT)
def glass(device: iso.Device) -> iso.Draw:
    """Three glass balls that circle a solid column."""
    background = device.pipeline(iso.fullscreen, backdrop)
    solid = device.pipeline(place, shade, depth_test="less", cull="back")
    blend = {
        "total": iso.Blend("one", "one", "one", "one"),
        "clear": iso.Blend("zero", "src_color", "zero", "one"),
    }
    see_through = device.pipeline(place, tint, depth_test="less", depth_write=False, blend=blend)
    over = device.pipeline(iso.fullscreen, combine)
    ball, column, orbit = meshes.sphere(device, sides=48), meshes.cylinder(device), iso.Orbit(EYE)

    @lru_cache(maxsize=1)
    def targets_for(size: tuple[int, int]) -> tuple[iso.Target, iso.Target]:
        # Floats, so that colours are rounded to sRGB only once. A driver may be a level off each time.
        solids = device.target(*size, format="rgba32f", depth=True)
        return solids, device.target(*size, format={"total": "rgba32f", "clear": "r32f"}, depth=solids.depth)

    def draw(frame: iso.Frame) -> None:
        camera = camera_of(orbit, frame)
        solids, layers = targets_for(frame.target.size)

        def draw_mesh(
            target: iso.Target, pipeline: iso.Pipeline, mesh: meshes.Mesh, **inputs: object
        ) -> None:
            vertices = {"position": mesh.position, "normal": mesh.normal}
            target.draw(pipeline, mesh.indices, matrix=camera.matrix, camera=camera, **vertices, **inputs)

        solids.clear()
        solids.draw(background, 3)
        draw_mesh(solids, solid, column, center=vec3(0), scale=(0.2, 1.7, 0.2), color=vec3(0.6))
        layers.clear(0, clear=1, depth=None)
        for number, color in enumerate(COLORS):
            draw_mesh(
                layers, see_through, ball, center=center_of(number, frame.time), scale=vec3(0.9), color=color
            )
        frame.target.draw(over, 3, solids=solids, totals=layers["total"], clears=layers["clear"])

    return draw
