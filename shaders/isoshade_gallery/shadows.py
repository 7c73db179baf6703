"""Shadow mapping: draw depth as the sun sees it, then ask of each point whether the sun saw it."""

from math import cos, pi, sin, tau

import isoshade as iso
from isoshade import mat4, vec2, vec3, vec4
from isoshade.testing import At, Probe
from isoshade_gallery import meshes
from isoshade_gallery.expecting import FILTERED_MESHES, SIZE, around, brighter_than, darker_than, seen_from
from isoshade_gallery.studio import Camera, backdrop, camera_of, daylight, tone_map

EYE, TARGET = (0, 5.2, 7.0), (0, -0.15, 0.5)
STONE, TEAL = vec3(0.95, 0.78, 0.6), vec3(0.04, 0.36, 0.48)
BALL = vec3(0, 1, 0)
HOURS = [(hour + 0.5) * tau / 12 for hour in range(12)]
COLUMNS = [vec3(2.9 * sin(angle), 0.55 - 0.2 * cos(angle), 2.9 * cos(angle)) for angle in HOURS]
MAP_SIZE = 512


@iso.struct
class Prop:
    center: vec3
    scale: vec3
    color: vec3


@iso.struct
class Varyings:
    position: iso.Position
    world: vec3
    normal: vec3


@iso.vertex
def place(position: vec3, normal: vec3, prop: iso.Uniform[Prop], matrix: iso.Uniform[mat4]) -> Varyings:
    world = prop.center + position * prop.scale
    return Varyings(matrix @ vec4(world, 1), world, iso.normalize(normal / prop.scale))


@iso.fragment
def shade(
    v: Varyings,
    prop: iso.Uniform[Prop],
    camera: iso.Uniform[Camera],
    to_sun: iso.Uniform[vec3],
    sun_matrix: iso.Uniform[mat4],
    shadow_map: iso.DepthTexture,
) -> vec4:
    normal = iso.normalize(v.normal)
    seen = sun_matrix @ vec4(v.world + normal * 0.06, 1)  # just off the surface, or it would shade itself
    sunlit = 0.0
    for y in range(-1, 2):
        for x in range(-1, 2):
            sunlit += shadow_map.compare(seen.xy * 0.5 + 0.5 + vec2(x, y) / MAP_SIZE, seen.z) / 9
    return tone_map(1.9 * daylight(prop.color, normal, iso.normalize(camera.eye - v.world), to_sun, sunlit))


def sun_at(time: float) -> vec3:
    return iso.normalize(vec3(-cos(time / 2 + 0.3), 0.62, sin(time / 2 + 0.3)))


def shadow_of(point: vec3, time: float) -> tuple[float, float]:
    """Where the sun's ray through a point meets the ground, in the picture."""
    return seen_from(EYE, TARGET)(point - sun_at(time) * point.y / sun_at(time).y)


LIT, SHADED = brighter_than(200), darker_than(170)
EXPECT = [
    At(
        time,
        Probe(shadow_of(BALL, time), SHADED, because="the ball's shadow lies along the sun's ray"),
        Probe(shadow_of(COLUMNS[10], time), SHADED, because="a column's lies along the sun's ray"),
        Probe(around(shadow_of(vec3(0, 0, 1.9), time), 16, 6), LIT, "open ground does not shade itself"),
        Probe(shadow_of(BALL, 5.5 - time), LIT, because="shadows move with the sun"),
        tolerance=FILTERED_MESHES,
    )
    for time in (0, 5.5)
]


@iso.scene(size=SIZE, format="rgba8_srgb", depth=True, samples=4, period=4 * pi, expect=EXPECT)
def shadows(device: iso.Device) -> iso.Draw:
    """A sundial, whose shadows come from a depth map."""
    background = device.pipeline(iso.fullscreen, backdrop)
    depth_only = device.pipeline(place, cull="back")
    lit = device.pipeline(place, shade, depth_test="less", cull="back")
    sun_view = device.target(MAP_SIZE, MAP_SIZE, format=None, depth=True)
    orbit = iso.Orbit(EYE, TARGET)

    column = meshes.cylinder(device, sides=24)
    props = [
        (meshes.sphere(device), Prop(BALL, vec3(0.55), vec3(0.85, 0.1, 0.05))),
        (meshes.torus(device, 0.08, sides=48), Prop(BALL, vec3(1), vec3(0.95, 0.55, 0.08))),
        (meshes.cylinder(device, sides=96), Prop(vec3(0, -0.15, 0), vec3(3.9, 0.15, 3.9), STONE)),
    ]
    props += [(column, Prop(center, vec3(0.17, center.y, 0.17), TEAL)) for center in COLUMNS]

    def draw_props(target: iso.Target, pipeline: iso.Pipeline, **inputs: object) -> None:
        for mesh, prop in props:
            triangles = iso.Geometry(indices=mesh.indices)
            target.draw(pipeline, triangles, position=mesh.position, normal=mesh.normal, prop=prop, **inputs)

    def draw(frame: iso.Frame) -> None:
        to_sun, camera = sun_at(frame.time), camera_of(orbit, frame)
        sun_matrix = iso.orthographic(-4.2, 4.2, -4.2, 4.2, 1, 11) @ iso.look_at(to_sun * 6)
        sun_view.clear()
        draw_props(sun_view, depth_only, matrix=sun_matrix)
        frame.target.clear()
        frame.target.draw(background, 3)
        sun = {"to_sun": to_sun, "sun_matrix": sun_matrix, "shadow_map": sun_view.depth}
        draw_props(frame.target, lit, matrix=camera.matrix, camera=camera, **sun)

    return draw
