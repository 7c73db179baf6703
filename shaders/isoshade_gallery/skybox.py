"""A cube map: six faces painted once, then looked up by direction, for the sky and for reflections."""

from math import dist, tau

import numpy as np

import isoshade as iso
from isoshade import mat3, vec3, vec4
from isoshade.testing import At, Brighter, ColorRule, Probe
from isoshade_gallery import meshes
from isoshade_gallery.expecting import FILTERED_MESHES, SIZE, seen_from, srgb
from isoshade_gallery.studio import Camera, Screen, camera_of, ray_through, tone_map

EYE, FOV, BALL = vec3(-1.4, 0.15, 3.1), 1.0, 0.8
SUN = iso.normalize(vec3(-0.17, 0.2, -1))
SILVER, GOLD = vec3(0.9), vec3(3, 1.2, 0.2)

# For +x, -x, +y, -y, +z and -z: the directions of the face's right, its bottom and its middle.
X, Y, Z = vec3(1, 0, 0), vec3(0, 1, 0), vec3(0, 0, 1)
FACES = [(-Z, -Y, X), (Z, -Y, -X), (X, Z, Y), (X, -Z, -Y), (X, -Y, Z), (-X, -Y, -Z)]


def landscape(direction: vec3) -> vec3:
    """A cloudy sunset behind three ranges of hills, mirrored in a lake."""
    up, around = abs(direction.y), iso.atan2(direction.x, direction.z)
    from_sun = iso.distance(vec3(direction.x, up, direction.z), SUN)
    horizon = iso.mix(vec3(1.9, 0.5, 0.12), vec3(0.7, 0.25, 0.4), iso.smoothstep(0, 1.8, from_sun))
    light = iso.mix(vec3(0.02, 0.07, 0.3), horizon, iso.exp(-9 * up * up - 1.5 * up))
    light += vec3(1.5, 0.8, 0.25) * (iso.exp(-7 * from_sun) + 2 * iso.smoothstep(0.06, 0.04, from_sun))
    x, z = direction.xz / (up + 0.25)
    wisps = iso.sin(2.2 * z + 1.3 * iso.sin(1.7 * x)) + 0.6 * iso.sin(5.3 * z + 2.1 * x)
    cloud = iso.smoothstep(0.2, 1.7, wisps) * iso.smoothstep(0.1, 0.4, up)
    light = iso.mix(light, horizon * 1.2 + 0.1, cloud / 2)
    for hills in range(3):
        ridge = 0.12 - 0.04 * hills
        for waves in (5, 11, 23, 47):
            ridge += (0.16 - 0.03 * hills) / waves * iso.sin(waves * around + (hills + 2) * (waves % 7))
        rock = iso.mix(vec3(0.03, 0.025, 0.08), horizon, 0.22 * 0.33**hills)
        light = iso.mix(rock, light, iso.smoothstep(-0.007, 0.007, up - ridge))
    return light * iso.mix(vec3(0.3, 0.42, 0.6), vec3(1), iso.smoothstep(-0.01, 0.01, direction.y))


@iso.fragment
def paint(screen: Screen, face: iso.Uniform[mat3]) -> vec4:
    return vec4(landscape(iso.normalize(face @ vec3(screen.uv * 2 - 1, 1))), 1)


@iso.fragment
def look(screen: Screen, camera: iso.Uniform[Camera], sky: iso.TextureCube) -> vec4:
    return tone_map(sky.sample(ray_through(screen.uv, camera)).rgb)


@iso.struct
class Varyings:
    position: iso.Position
    ray: vec3
    normal: vec3


@iso.vertex
def place(position: vec3, normal: vec3, model: iso.Uniform[mat3], camera: iso.Uniform[Camera]) -> Varyings:
    world = model @ position
    return Varyings(camera.matrix @ vec4(world, 1), world - camera.eye, model @ normal)


@iso.fragment
def mirror(v: Varyings, sky: iso.TextureCube, metal: iso.Uniform[vec3]) -> vec4:
    bounced = iso.reflect(v.ray, iso.normalize(v.normal))
    return tone_map((sky.sample(bounced).rgb + 0.04) * metal)


def mirrored_at(normal: vec3) -> tuple[tuple[float, float], ColorRule]:
    """A point of the ball, and its colour straight from `landscape`, with no cube map between."""
    point = iso.normalize(normal) * BALL
    light = landscape(iso.reflect(iso.normalize(point - EYE), point / BALL))
    wanted = srgb(tone_map((light + 0.04) * SILVER).rgb)
    return pixel_of(point), ColorRule(f"about {wanted}", lambda color: dist(color[:3], wanted) < 12)


pixel_of = seen_from(EYE, fov=FOV)
NORMALS = EYE + Y * 3, EYE + Y * 2 + X, EYE + Y * 2 - X
EXPECT = [
    At(
        0,
        Brighter(pixel_of(EYE + SUN), pixel_of(EYE + SUN + Y * 0.1), 30, "the sun is in its own direction"),
        Brighter(pixel_of(EYE + SUN), pixel_of(EYE + SUN * vec3(1, -1, 1)), 15, "the lake is below the sky"),
        *(Probe(place, color, "the ball mirrors the sky") for place, color in map(mirrored_at, NORMALS)),
        tolerance=FILTERED_MESHES,
    )
]


@iso.scene(size=SIZE, format="rgba8_srgb", depth=True, samples=4, period=2 * tau, expect=EXPECT)
def skybox(device: iso.Device) -> iso.Draw:
    """A mirror ball and a gold ring over a lake at sunset, from a cube map."""
    sky = device.texture(np.zeros((6, 256, 256, 4)), kind="cube", format="rgba16f")
    painter = device.pipeline(iso.fullscreen, paint)
    for layer, axes in enumerate(FACES):
        sky.target(layer=layer).draw(painter, 3, face=mat3(*axes))
    background = device.pipeline(iso.fullscreen, look)
    pipeline = device.pipeline(place, mirror, depth_test="less", cull="back")
    ball, ring = meshes.sphere(device, sides=48), meshes.torus(device, 0.11)
    orbit = iso.Orbit(EYE, fov=FOV)

    def draw(frame: iso.Frame) -> None:
        camera = camera_of(orbit, frame)
        level = X * iso.cos(frame.time / 2) + Z * iso.sin(frame.time / 2)
        axis, across = Y * 0.8 + iso.cross(level, Y) * 0.6, iso.cross(level, Y) * 0.8 - Y * 0.6
        frame.target.clear()
        frame.target.draw(background, 3, camera=camera, sky=sky)
        for mesh, model, metal in ((ball, mat3(BALL), SILVER), (ring, mat3(level, axis, across) * 1.2, GOLD)):
            frame.target.draw(
                pipeline,
                iso.Geometry(indices=mesh.indices),
                position=mesh.position,
                normal=mesh.normal,
                model=model,
                metal=metal,
                camera=camera,
                sky=sky,
            )

    return draw
