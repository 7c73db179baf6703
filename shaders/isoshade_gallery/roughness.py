"""Image-based lighting: blur the sky more in each level of a cube map, and let roughness choose the level."""

from math import pi, sqrt, tau

import numpy as np

import isoshade as iso
from isoshade import mat3, vec3, vec4
from isoshade.testing import At, Brighter
from isoshade_gallery import meshes
from isoshade_gallery.expecting import FILTERED_MESHES, SIZE, seen_from
from isoshade_gallery.skybox import FACES, SUN, look, paint
from isoshade_gallery.studio import Camera, Screen, camera_of, tone_map

EYE, RADIUS, LEVELS, SAMPLES = vec3(0, 0.3, 5.2), 0.5, 5, 32
CENTERS = [vec3(1.1 * (level - 2), 0, 0) for level in range(LEVELS)]
GOLDEN_ANGLE = pi * (3 - sqrt(5))


@iso.fragment
def blur(screen: Screen, face: iso.Uniform[mat3], sky: iso.TextureCube, level: iso.Uniform[float]) -> vec4:
    """The mean of the sky over a cone. Each sample comes from a mipmap as coarse as the gaps between them."""
    axis = iso.normalize(face @ vec3(screen.uv * 2 - 1, 1))
    across = iso.normalize(iso.cross(axis, face[1]))
    total = vec3(0)
    for number in range(SAMPLES):
        reach, angle = 0.09 * level * level * sqrt((number + 0.5) / SAMPLES), number * GOLDEN_ANGLE
        aside = across * iso.cos(angle) + iso.cross(axis, across) * iso.sin(angle)
        total += sky.sample(axis + aside * reach, level=level + 2).rgb
    return vec4(total / SAMPLES, 1)


@iso.struct
class Varyings:
    position: iso.Position
    ray: vec3
    normal: vec3
    level: int


@iso.vertex
def place(
    position: vec3, number: iso.InstanceIndex, center: iso.PerInstance[vec3], camera: iso.Uniform[Camera]
) -> Varyings:
    world = center + position * RADIUS
    return Varyings(camera.matrix @ vec4(world, 1), world - camera.eye, position, number)


@iso.fragment
def metal(v: Varyings, blurred: iso.TextureCube, turn: iso.Uniform[mat3]) -> vec4:
    bounced = turn @ iso.reflect(v.ray, iso.normalize(v.normal))
    return tone_map(blurred.sample(bounced, level=v.level).rgb * 1.5)


def turn_at(time: float) -> mat3:
    """Turns the sky about the vertical. At time 0 the sun is behind the camera."""
    c, s = iso.cos(time + pi), iso.sin(time + pi)
    return mat3(vec3(c, 0, -s), vec3(0, 1, 0), vec3(s, 0, c))


def mirroring(direction: vec3, level: int) -> tuple[float, float]:
    """Where a ball shows that direction of the sky, at time 0."""
    normal = iso.normalize(iso.normalize(direction) @ turn_at(0) + iso.normalize(EYE - CENTERS[level]))
    return seen_from(EYE)(CENTERS[level] + normal * RADIUS)


HILLS = vec3(0.5, 0.02, -1)
EXPECT = [
    At(
        0,
        Brighter(mirroring(SUN, 0), mirroring(SUN, 4), 15, "a rough ball spreads the sun out"),
        Brighter(mirroring(HILLS, 4), mirroring(HILLS, 0), 15, "and spreads light over the dark hills"),
        tolerance=FILTERED_MESHES,
    )
]


@iso.scene(size=SIZE, format="rgba8_srgb", depth=True, samples=4, period=tau, expect=EXPECT)
def roughness(device: iso.Device) -> iso.Draw:
    """Five metal balls, from polished to rough, lit only by the sky."""
    sky, blurred = (
        device.texture(np.zeros((6, side, side, 4)), kind="cube", format="rgba16f", mipmaps=True)
        for side in (256, 64)
    )
    painter, blurrer = device.pipeline(iso.fullscreen, paint), device.pipeline(iso.fullscreen, blur)
    for layer, axes in enumerate(FACES):
        sky.target(layer=layer).draw(painter, 3, face=mat3(*axes))
    sky.build_mipmaps()
    for level in range(LEVELS):
        for layer, axes in enumerate(FACES):
            blurred.target(level=level, layer=layer).draw(blurrer, 3, face=mat3(*axes), sky=sky, level=level)
    background, balls = (
        device.pipeline(iso.fullscreen, look),
        device.pipeline(place, metal, depth_test="less", cull="back"),
    )
    ball, orbit = meshes.sphere(device, sides=48), iso.Orbit(EYE)

    def draw(frame: iso.Frame) -> None:
        camera, turn = camera_of(orbit, frame), turn_at(frame.time % tau)
        frame.target.clear()
        frame.target.draw(
            background, 3, camera=Camera(camera.matrix, turn @ camera.rays, camera.eye), sky=sky
        )
        frame.target.draw(
            balls,
            ball.indices,
            position=ball.position,
            center=CENTERS,
            camera=camera,
            blurred=blurred,
            turn=turn,
        )

    return draw
