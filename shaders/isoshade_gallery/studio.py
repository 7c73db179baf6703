"""The camera, light and colour that the scenes share. A helper is any Python function."""

from math import tau

import numpy as np

import isoshade as iso
from isoshade import mat3, mat4, vec2, vec3, vec4


@iso.struct
class Screen:
    """What `iso.fullscreen` hands on."""

    position: iso.Position
    uv: vec2


@iso.struct
class Camera:
    matrix: mat4  # from the world to clip space
    rays: mat3  # from (x, y, 1) in clip space to a direction in the world
    eye: vec3


def camera_of(orbit: iso.Orbit, frame: iso.Frame) -> Camera:
    matrix = orbit.matrix(frame)
    return Camera(mat4(matrix), mat3(np.linalg.inv(matrix[[0, 1, 3], :3])), vec3(*orbit.eye(frame)))


def ray_through(uv: vec2, camera: Camera) -> vec3:
    return iso.normalize(camera.rays @ vec3(uv * 2 - 1, 1))


def floor_distance(eye: vec3, ray: vec3) -> float:
    """How far a ray goes to reach y = 0. One that never does gets a long way."""
    return abs(eye.y) / max(-ray.y * iso.sign(eye.y), 1e-4)


def daylight(color: vec3, normal: vec3, to_eye: vec3, to_sun: vec3, sunlit: float) -> vec3:
    """A glossy surface under a blue sky and a warm sun, of which it sees the share `sunlit`."""
    sky = iso.mix(vec3(0.14, 0.10, 0.09), vec3(0.17, 0.23, 0.36), normal.y * 0.5 + 0.5)
    sun = vec3(1.1, 0.95, 0.75) * sunlit * max(iso.dot(normal, to_sun), 0.0)
    gloss = max(iso.dot(normal, iso.normalize(to_sun + to_eye)), 0.0) ** 48
    return color * (sky + sun) + sun * gloss * 0.4


def rainbow(turns: float) -> vec3:
    wave = 0.56 + 0.44 * iso.cos(tau * (turns - vec3(0, 0.33, 0.6)))
    return wave * wave


def tone_map(light: vec3) -> vec4:
    """Fits any amount of light into 0 to 1, as film does."""
    return vec4(1 - iso.exp(-light), 1)


def dusk(uv: vec2) -> vec3:
    outwards = iso.smoothstep(0, 0.8, iso.length(uv - 0.5))
    return iso.mix(vec3(0.035, 0.045, 0.09), vec3(0.006, 0.008, 0.02), outwards)


@iso.fragment
def backdrop(screen: Screen) -> vec4:
    return vec4(dusk(screen.uv), 1)
