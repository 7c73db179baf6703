"""A kernel moves particles, and a draw reads them from the same buffer: they never leave the device."""

from functools import lru_cache
from math import tau

import numpy as np

import isoshade as iso
from isoshade import ivec2, mat4, uint, vec2, vec3, vec4
from isoshade.testing import At, Box, Probe
from isoshade_gallery.expecting import SIZE, around, brighter_than, darker_than, seen_from
from isoshade_gallery.studio import Screen, dusk, tone_map

EYE, TARGET = (0, 3.0, 7.6), (0, 1.25, 0)
COUNT, LIFE = 10_000, 4.0
GRAVITY, SPEED, BOUNCE = 5.0, 6.0, 0.42
CORNERS = (vec2(-1, -1), vec2(1, -1), vec2(-1, 1), vec2(1, 1))


@iso.struct
class Spark:
    position: vec3
    velocity: vec3
    heat: float


def random(seed: int) -> float:
    """From 0 to 1. A hash of integers is the same on every driver, which one made from `sin` is not."""
    bits = uint(seed) * 0x9E3779B1
    bits = (bits ^ (bits >> 15)) * 0x85EBCA77
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE3D
    return float(bits >> 8) / 2**24


@iso.compute
def fly(at: iso.GlobalId, sparks: iso.Storage[Spark], time: iso.Uniform[float]) -> None:
    """Follows a spark from its launch, so that a frame depends on its time alone."""
    age = iso.fract(time / LIFE + (at.x + 0.5) / COUNT) * LIFE
    heading, spread = tau * random(3 * at.x), 1.1 * random(3 * at.x + 1)
    drift = vec2(iso.cos(heading), iso.sin(heading)) * spread
    rise, airborne = SPEED * (1 - 0.25 * random(3 * at.x + 2)), age
    while airborne > 2 * rise / GRAVITY and rise > 0.1:
        airborne -= 2 * rise / GRAVITY
        rise *= BOUNCE
    height = max(airborne * (rise - GRAVITY / 2 * airborne), 0.0)
    velocity = vec3(drift.x, rise - GRAVITY * airborne, drift.y)
    sparks[at.x] = Spark(vec3(drift.x * age, height, drift.y * age), velocity, 1 - age / LIFE)


@iso.struct
class Varyings:
    position: iso.Position
    corner: vec2
    heat: float


@iso.vertex
def streak(
    index: iso.VertexIndex,
    number: iso.InstanceIndex,
    sparks: iso.Storage[Spark],
    view: iso.Uniform[mat4],
    projection: iso.Uniform[mat4],
) -> Varyings:
    """A quad that faces the camera, drawn out along the spark's path."""
    spark, corner = sparks[number], CORNERS[index]
    motion = (view @ vec4(spark.velocity, 0)).xy
    along = iso.normalize(motion + vec2(0, 1e-3))
    offset = (along * corner.x + vec2(-along.y, along.x) * corner.y) * 0.022 + motion * corner.x * 0.04
    return Varyings(projection @ (view @ vec4(spark.position, 1) + vec4(offset, 0, 0)), corner, spark.heat)


@iso.fragment
def glow(v: Varyings) -> vec4:
    falloff = max(1 - iso.dot(v.corner, v.corner), 0.0) ** 2
    return vec4(vec3(1.2 * v.heat, 0.5 * v.heat**2, 0.2 * v.heat**4) * falloff * 0.8, 0)


@iso.fragment
def develop(screen: Screen, light: iso.Texture2D) -> vec4:
    return tone_map(light.fetch(ivec2(screen.position.xy)).rgb + dusk(screen.uv) * 0.3)


def at_height(y: float) -> Box:
    return around(seen_from(EYE, TARGET)((0, y, 0)), 6, 4)


APEX = SPEED**2 / (2 * GRAVITY)
EXPECT = [
    At(
        time,
        Probe(at_height(0.75 * APEX), brighter_than(90), because="most sparks rise this high"),
        Probe(at_height(1.1 * APEX), darker_than(60), because="none has the energy to rise higher"),
        Probe(
            at_height(0.9),
            brighter_than(250),
            because="the sparks crowd at the nozzle, and their light adds up",
        ),
        Probe(Box(0, 0, 60, 100), darker_than(60), because="sparks that get this far out have fallen"),
    )
    for time in (0, 1001.5)
]


@iso.scene(size=SIZE, format="rgba8_srgb", period=LIFE, expect=EXPECT)
def particles(device: iso.Device) -> iso.Draw:
    """A fountain of sparks that a compute kernel throws and bounces."""
    sparks = device.buffer(np.zeros(COUNT, iso.dtype(Spark)))
    kernel = device.kernel(fly)
    streaks = device.pipeline(streak, glow, topology="triangle_strip", blend="add")
    film = device.pipeline(iso.fullscreen, develop)
    orbit = iso.Orbit(EYE, TARGET)

    @lru_cache(maxsize=1)
    def light_for(size: tuple[int, int]) -> iso.Target:
        return device.target(*size, format="rgba32f")  # hundreds of sums would drift in 16 bits

    def draw(frame: iso.Frame) -> None:
        kernel.run(COUNT, sparks=sparks, time=frame.time % LIFE)
        light = light_for(frame.target.size)
        light.clear()
        quads = iso.Geometry(4, instances=COUNT)
        light.draw(streaks, quads, sparks=sparks, view=orbit.view(frame), projection=orbit.projection(frame))
        frame.target.draw(film, 3, light=light)

    return draw
