"""Shapes without meshes: a function gives the distance to the surface, and each pixel's ray steps by it."""

from math import pi

import isoshade as iso
from isoshade import vec2, vec3, vec4
from isoshade.testing import At, Brighter, Probe, mostly
from isoshade_gallery.expecting import SIZE, seen_from
from isoshade_gallery.studio import Camera, Screen, camera_of, daylight, floor_distance, ray_through, tone_map

EYE, CENTER = vec3(3.2, 2.3, 2.9), vec3(0, 1.05, 0)
SUN = iso.normalize(vec3(-0.2, 0.8, 0.6))
HAZE = vec3(0.2, 0.32, 0.55)
CORAL, TEAL = vec3(1, 0.08, 0.03), vec3(0.01, 0.3, 0.5)


def field(p: vec3, swing: float) -> vec2:
    """The distance to a ring and two drops that melt into it, and the drops' share of the colour there."""
    q = p - CENTER
    ring = iso.length(vec2(iso.length(q.xy) - 0.8, q.z)) - 0.25
    reach = vec3(0.1, 0.2, 1.5) * swing
    drops = min(iso.distance(q, reach) - 0.48, iso.distance(q, vec3(0.9, 0.75, -0.9) * swing) - 0.36)
    share = iso.clamp(0.5 + (ring - drops) / 0.7, 0.0, 1.0)
    return vec2(iso.mix(ring, drops, share) - 0.35 * share * (1 - share), share)


def normal_at(p: vec3, swing: float) -> vec3:
    slope = vec3(0)
    for corner in (vec3(1, 1, 1), vec3(1, -1, -1), vec3(-1, 1, -1), vec3(-1, -1, 1)):
        slope += corner * field(p + corner * 0.005, swing).x
    return iso.normalize(slope)


def sunlit(p: vec3, swing: float) -> float:
    """The nearer that a ray to the sun passes to a shape, the less of the sun it sees."""
    light, travelled = 1.0, 0.05
    for _ in range(24):
        gap = field(p + SUN * travelled, swing).x
        light = min(light, 0.5 + 5 * gap / travelled)
        travelled += iso.clamp(gap, 0.06, 0.5)
    return iso.smoothstep(0, 1, light)


def surroundings(start: vec3, ray: vec3, swing: float) -> vec3:
    """The floor, fading into haze."""
    distance = min(floor_distance(start, ray), 40.0)
    p = start + ray * distance
    open_sky = iso.smoothstep(-0.7, 0.9, field(p, swing).x)
    floor = daylight(vec3(0.8, 0.68, 0.58), vec3(0, 1, 0), -ray, SUN, sunlit(p, swing)) * open_sky
    return iso.mix(HAZE, floor, iso.exp(-0.02 * iso.dot(p, p)))


@iso.fragment
def march(screen: Screen, camera: iso.Uniform[Camera], swing: iso.Uniform[float]) -> vec4:
    ray = ray_through(screen.uv, camera)
    pixel = iso.length(iso.dfdy(ray))  # the angle that a pixel spans
    travelled = max(iso.distance(camera.eye, CENTER) - 2.5, 0.1)
    end, miss, p = travelled + 5, 1.0, CENTER  # the ray's nearest miss, in pixels, smooths the outline
    for _ in range(80):
        gap = field(camera.eye + ray * travelled, swing).x
        if gap < miss * pixel * travelled:
            miss, p = gap / (pixel * travelled), camera.eye + ray * travelled
        travelled += gap
        if miss < 0.01 or travelled > end:
            break
    light = surroundings(camera.eye, ray, swing)
    if miss < 1:
        normal = normal_at(p, swing)
        color = iso.mix(TEAL, CORAL, iso.smoothstep(0, 1, field(p, swing).y))
        shape = daylight(color, normal, -ray, SUN, sunlit(p + normal * 0.02, swing))
        sheen = 0.02 + 0.6 * (1 + iso.dot(normal, ray)) ** 4
        light = iso.mix(shape + HAZE * sheen, light, iso.smoothstep(0.1, 1, miss))
    return tone_map(1.7 * light)


pixel_of = seen_from(EYE, CENTER)
DROP = CENTER + vec3(0.1, 0.2, 1.5)
EXPECT = [
    At(
        0,
        Probe(pixel_of(DROP), mostly("red"), because="the drop has swung out of the ring"),
        Probe(pixel_of(CENTER + vec3(0.8, 0, 0)), mostly("blue", by=15), because="the ring's radius is 0.8"),
        Brighter(pixel_of(DROP + SUN * 0.48), pixel_of(DROP + vec3(0.48, 0, 0)), 40, "normals face outwards"),
        Brighter(
            pixel_of((-0.8, 0, 2)),
            pixel_of(DROP - SUN * DROP.y / SUN.y),
            by=50,
            because="the drop's shadow lies along the sun's ray",
        ),
    ),
    At(pi / 2, Probe(pixel_of(CENTER), mostly("red"), because="the drops have swung into the ring")),
]


@iso.scene(size=SIZE, format="rgba8_srgb", period=2 * pi, expect=EXPECT)
def raymarch(device: iso.Device) -> iso.Draw:
    """Drops that melt through a ring, traced in a distance field."""
    pipeline = device.pipeline(iso.fullscreen, march)
    orbit = iso.Orbit(EYE, CENTER)

    def draw(frame: iso.Frame) -> None:
        frame.target.draw(pipeline, 3, camera=camera_of(orbit, frame), swing=iso.cos(frame.time))

    return draw
