"""Bloom: keep light brighter than white in floats, blur it through ever smaller targets, then tone map."""

from functools import lru_cache
from itertools import pairwise
from math import tau

import isoshade as iso
from isoshade import ivec2, vec2, vec3, vec4
from isoshade.testing import At, Brighter, Probe, Tolerance
from isoshade_gallery.expecting import SIZE, darker_than
from isoshade_gallery.studio import Screen, tone_map

SCATTERED = 0.3  # the share of the light that the lens spreads
STAR, MOON = vec2(1.12, -0.5), vec2(-1.12, 0.5)


@iso.fragment
def neon(screen: Screen, size: iso.Uniform[vec2], turn: iso.Uniform[float]) -> vec4:
    pixel = max(3 / size.x, 2 / size.y)
    p = (screen.position.xy - size / 2) * pixel
    triangle = -1.0
    for side in range(3):
        angle = turn + side * tau / 3
        triangle = max(triangle, iso.dot(p, vec2(iso.sin(angle), iso.cos(angle))) - 0.26)
    light = vec3(0.002, 0.002, 0.006)
    for distance, color in (
        (abs(iso.length(p) - 0.66) - 0.009, vec3(0.35, 3.5, 11)),
        (abs(triangle) - 0.011, vec3(14, 0.5, 3)),
        (iso.distance(p, STAR) - 0.035, vec3(110, 45, 10)),
        (iso.distance(p, MOON) - 0.035, vec3(4, 4, 4)),
    ):
        light += color * iso.smoothstep(pixel, -pixel, distance) ** 2
    return vec4(light, 1)


def blurred(source: iso.Texture2D, uv: vec2) -> vec3:
    """Nine filtered samples, whose weights add up to 1: no light is made or lost."""
    texel, total = 1 / vec2(source.size()), vec3(0)
    for y in range(-1, 2):
        for x in range(-1, 2):
            total += source.sample(uv + vec2(x, y) * texel).rgb * (2 - abs(x)) * (2 - abs(y))
    return total / 16


@iso.fragment
def blur(screen: Screen, source: iso.Texture2D, opacity: iso.Uniform[float]) -> vec4:
    return vec4(blurred(source, screen.uv), opacity)


@iso.fragment
def develop(screen: Screen, sharp: iso.Texture2D, halo: iso.Texture2D) -> vec4:
    direct = sharp.fetch(ivec2(screen.position.xy)).rgb
    return tone_map(iso.mix(direct, blurred(halo, screen.uv), SCATTERED))


def near(point: vec2, right: int = 0, down: int = 0) -> tuple[float, float]:
    return SIZE[0] / 2 + point.x * SIZE[1] / 2 + right, SIZE[1] / 2 + point.y * SIZE[1] / 2 + down


EXPECT = [
    At(
        0,
        *(
            Brighter(near(STAR, 10 * x, 10 * y), near(STAR, 30 * x, 30 * y), 50, "light spreads all round")
            for x, y in ((1, 0), (0, 1), (-1, 0), (0, -1))
        ),
        Brighter(near(STAR, -13), near(STAR, 17), because="it spreads evenly"),
        Brighter(near(STAR, 13), near(STAR, -17), because="it spreads evenly"),
        Brighter(near(STAR, 12), near(MOON, -12), 80, "both look white, but one holds far more light"),
        Brighter(near(MOON), near(MOON, -7), 100, "most light stays where it was"),
        Probe((0, 0), darker_than(50), because="little of it gets far"),
        tolerance=Tolerance(levels=2),  # filters may weigh texels with as few as 8 bits
    )
]


@iso.scene(size=SIZE, format="rgba8_srgb", period=tau, expect=EXPECT)
def bloom(device: iso.Device) -> iso.Draw:
    """A neon sign, whose light is too bright for the screen and spills over."""
    sign = device.pipeline(iso.fullscreen, neon)
    shrink = device.pipeline(iso.fullscreen, blur)
    grow = device.pipeline(iso.fullscreen, blur, blend="alpha")
    film = device.pipeline(iso.fullscreen, develop)

    @lru_cache(maxsize=1)
    def ladder_for(width: int, height: int) -> list[iso.Target]:
        """Each rung is half the size of the last, down to a few pixels."""
        rungs = range(max(min(width, height).bit_length() - 3, 2))
        return [device.target(max(width >> n, 1), max(height >> n, 1), format="rgba16f") for n in rungs]

    def draw(frame: iso.Frame) -> None:
        sharp, *halos = ladder = ladder_for(*frame.target.size)
        sharp.draw(sign, 3, size=sharp.size, turn=frame.time / 3 % tau)
        for larger, smaller in pairwise(ladder):
            smaller.draw(shrink, 3, source=larger, opacity=1)
        for count, (smaller, larger) in enumerate(pairwise(reversed(halos)), 1):
            larger.draw(grow, 3, source=smaller, opacity=count / (count + 1))  # every rung counts equally
        frame.target.draw(film, 3, sharp=sharp, halo=halos[0])

    return draw
