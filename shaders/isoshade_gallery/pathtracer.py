"""A path tracer in everyday Python: a generator that changes as it is used, and hits that may be None."""

from dataclasses import dataclass
from typing import NamedTuple

import isoshade as iso
from isoshade import uint, vec2, vec3, vec4
from isoshade.testing import At, Brighter, Probe, mostly
from isoshade_gallery.expecting import around, seen_from
from isoshade_gallery.studio import Camera, Screen, camera_of, ray_through, tone_map

SIZE = (192, 128)
EYE, CENTER = vec3(0, 1.7, 4.6), vec3(0, 0.6, 0)
SAMPLES, BOUNCES = 16, 4


@dataclass
class Random:
    state: uint

    def next(self) -> float:
        """A number from 0 up to 1."""
        self.state = self.state * 747796405 + 2891336453
        bits = (self.state ^ self.state >> 15) * 2246822519
        return (bits ^ bits >> 13) % 65536 / 65536

    def direction(self) -> vec3:
        for _ in range(12):
            point = vec3(*(2 * self.next() - 1 for _ in range(3)))
            if 0.001 < iso.dot(point, point) <= 1:
                break
        return iso.normalize(point)


class Ray(NamedTuple):
    origin: vec3
    direction: vec3


class Material(NamedTuple):
    color: vec3
    polish: float = 0.0  # the share of rays that it mirrors


class Hit(NamedTuple):
    distance: float
    normal: vec3
    material: Material


class Ball(NamedTuple):
    center: vec3
    radius: float
    material: Material

    def hit_by(self, ray: Ray) -> Hit | None:
        offset = self.center - ray.origin
        along = iso.dot(offset, ray.direction)
        depth_squared = self.radius**2 - iso.dot(offset, offset) + along**2
        if along < 0 or depth_squared < 0:
            return None
        distance = along - iso.sqrt(depth_squared)
        return Hit(distance, iso.normalize(ray.direction * distance - offset), self.material)


FLOOR = Material(vec3(0.75, 0.72, 0.68))
RED = Ball(vec3(-1.45, 0.65, 0.3), 0.65, Material(vec3(0.9, 0.07, 0.04)))
MIRROR = Ball(vec3(0, 0.9, -0.5), 0.9, Material(vec3(0.9), polish=1.0))
BLUE = Ball(vec3(1.3, 0.5, 0.6), 0.5, Material(vec3(0.04, 0.25, 0.85), polish=0.2))
BALLS = [RED, MIRROR, BLUE]


def first_hit(ray: Ray) -> Hit | None:
    nearest = None
    if ray.direction.y < 0:
        nearest = Hit(-ray.origin.y / ray.direction.y, vec3(0, 1, 0), FLOOR)
    for ball in BALLS:
        hit = ball.hit_by(ray)
        if hit is not None and (nearest is None or hit.distance < nearest.distance):
            nearest = hit
    return nearest


def bounce(ray: Ray, hit: Hit, random: Random) -> Ray:
    start = ray.origin + ray.direction * hit.distance + hit.normal * 0.001
    if random.next() < hit.material.polish:
        return Ray(start, iso.reflect(ray.direction, hit.normal))
    return Ray(start, iso.normalize(hit.normal + 0.99 * random.direction()))


def light_along(ray: Ray, random: Random) -> vec3:
    kept = vec3(1)
    for _ in range(BOUNCES):
        hit = first_hit(ray)
        if hit is None:
            return kept * iso.mix(vec3(1.7, 1.5, 1.3), vec3(0.7, 1.0, 1.7), ray.direction.y)
        kept *= hit.material.color
        ray = bounce(ray, hit, random)
    return vec3(0)


@iso.fragment
def trace(screen: Screen, camera: iso.Uniform[Camera], size: iso.Uniform[vec2]) -> vec4:
    corner = iso.floor(screen.position.xy)
    random = Random(uint(corner.x) * 2654435761 ^ uint(corner.y) * 2246822519)
    total = vec3(0)
    for _ in range(SAMPLES):
        uv = (corner + vec2(random.next(), random.next())) / size
        total += light_along(Ray(camera.eye, ray_through(uv, camera)), random)
    return tone_map(total / SAMPLES)


pixel_of = seen_from(EYE, CENTER, size=SIZE)
EXPECT = [
    At(
        0,
        Probe(around(pixel_of(RED.center), 6, 6), mostly("red"), because="the nearest hit hides the floor"),
        Probe(
            around(pixel_of(BLUE.center), 6, 6), mostly("blue"), because="a bounce takes the surface's colour"
        ),
        Brighter(
            around(pixel_of((0, 0, 1.7)), 8, 4),
            around(pixel_of((-1.4, 0, 0.55)), 8, 2),
            by=30,
            because="random bounces under a ball seldom reach the sky",
        ),
    )
]


@iso.scene(size=SIZE, format="rgba8_srgb", expect=EXPECT)
def pathtracer(device: iso.Device) -> iso.Draw:
    """Three balls under an open sky, lit by rays that bounce at random."""
    pipeline = device.pipeline(iso.fullscreen, trace)
    orbit = iso.Orbit(EYE, CENTER)

    def draw(frame: iso.Frame) -> None:
        frame.target.draw(pipeline, 3, camera=camera_of(orbit, frame), size=frame.target.size)

    return draw
