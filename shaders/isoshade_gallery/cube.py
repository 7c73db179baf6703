"""A textured mesh: indices, a camera, a depth test, and a picture made with numpy."""

from math import cos, pi, sin, tau

import numpy as np
from numpy.typing import NDArray

import isoshade as iso
from isoshade import mat3, vec2, vec3, vec4
from isoshade.testing import At, ColorRule, Probe, mostly
from isoshade_gallery import meshes
from isoshade_gallery.expecting import FILTERED_MESHES, SIZE, darker_than, seen_from
from isoshade_gallery.studio import Camera, backdrop, camera_of, daylight

EYE, TARGET = (3.0, 2.7, 3.6), (0, -0.15, 0)
SUN = iso.normalize(vec3(0.3, 0.7, 0.65))


def glazed_tile(size: int = 128) -> NDArray[np.uint8]:
    """A flower in a frame, with a red dot at the top left."""
    y, x = (np.indices((size, size)) + 0.5) * 2 / size - 1
    radius, petals = np.hypot(x, y), np.cos(8 * np.arctan2(y, x))
    ivory, cobalt, teal, gold = (240, 234, 220), (48, 80, 170), (70, 170, 180), (245, 185, 60)
    picture = np.full((size, size, 3), cobalt, float)
    for distance, color in [  # each shape is where its distance is negative
        (np.maximum(abs(x), abs(y)) - 0.82, ivory),
        (np.hypot(abs(x) - 0.62, abs(y) - 0.62) - 0.11, teal),
        (np.hypot(x + 0.62, y + 0.62) - 0.13, (220, 60, 55)),
        ((radius - 0.6 - 0.11 * petals) * 0.7, cobalt),
        ((radius - 0.4 + 0.07 * petals) * 0.7, teal),
        (radius - 0.25, ivory),
        (radius - 0.17, gold),
    ]:
        picture += (color - picture) * np.clip(0.5 - distance * size / 3, 0, 1)[..., None]
    return picture.round().astype(np.uint8)


@iso.struct
class Varyings:
    position: iso.Position
    to_eye: vec3
    normal: vec3
    uv: vec2


@iso.vertex
def place(
    position: vec3, normal: vec3, uv: vec2, turn: iso.Uniform[mat3], camera: iso.Uniform[Camera]
) -> Varyings:
    world = turn @ position
    return Varyings(camera.matrix @ vec4(world, 1), camera.eye - world, turn @ normal, uv)


@iso.fragment
def shade(v: Varyings, tile: iso.Texture2D) -> vec4:
    color = tile.sample(v.uv, bias=-1).rgb  # a level finer keeps the slanting faces sharp
    return vec4(daylight(color, iso.normalize(v.normal), iso.normalize(v.to_eye), SUN, 1), 1)


# At this size the faces need only level 0. The specs leave the choice of a smaller level rough.
LARGE = (768, 512)
pixel_of = seen_from(EYE, TARGET, size=LARGE)
GOLD = ColorRule("gold", lambda color: color[0] > color[1] > color[2] + 40)
EXPECT = [
    At(
        0,
        Probe(pixel_of((-0.62, 0.62, 1)), mostly("red"), because="row 0 of the texture is the top"),
        Probe(pixel_of((0, 0, 1)), GOLD, because="the near face hides the far ones"),
        Probe(pixel_of((1, -0.12, 0)), GOLD, because="the texture shrinks with perspective"),
        Probe(pixel_of((-0.62, 1, -0.62)), mostly("red")),
        Probe(pixel_of((-1.15, 0, 1)), darker_than(90), because="the cube ends at 1"),
        size=LARGE,
        tolerance=FILTERED_MESHES,
    ),
    At(
        pi,
        Probe(pixel_of((-0.62, 1, 0.62)), mostly("red"), because="a quarter turn moves the top's dot"),
        size=LARGE,
        tolerance=FILTERED_MESHES,
    ),
]


@iso.scene(size=SIZE, format="rgba8_srgb", depth=True, samples=4, period=2 * tau, expect=EXPECT)
def cube(device: iso.Device) -> iso.Draw:
    """A cube of glazed tiles, from a mesh and a texture."""
    background = device.pipeline(iso.fullscreen, backdrop)
    pipeline = device.pipeline(place, shade, depth_test="less")
    box = meshes.rounded_box(device, 0.1)
    tile = device.texture(glazed_tile(), srgb=True, mipmaps=True)
    orbit = iso.Orbit(EYE, TARGET)

    def draw(frame: iso.Frame) -> None:
        c, s = cos(frame.time / 2), sin(frame.time / 2)
        frame.target.clear()
        frame.target.draw(background, 3)
        frame.target.draw(
            pipeline,
            iso.Geometry(indices=box.indices),
            position=box.position,
            normal=box.normal,
            uv=box.uv,
            turn=[[c, 0, s], [0, 1, 0], [-s, 0, c]],
            camera=camera_of(orbit, frame),
            tile=tile,
        )

    return draw
