"""Smooth edges: one wheel drawn with 1 sample a pixel (left) and with 4 (right), enlarged to show them."""

from functools import lru_cache
from math import pi, tau

import numpy as np
from numpy.typing import NDArray

import isoshade as iso
from isoshade import ivec2, vec2, vec4
from isoshade.testing import At, Holds
from isoshade_gallery.expecting import SIZE, srgb
from isoshade_gallery.studio import Screen

SPOKES, RADIUS, ZOOM = 18, 0.92, 3
NIGHT = (0.01, 0.012, 0.035, 1)


@iso.struct
class Varyings:
    position: iso.Position
    point: vec2


@iso.vertex
def spoke(
    corner: iso.VertexIndex, number: iso.InstanceIndex, turn: iso.Uniform[float], fit: iso.Uniform[vec2]
) -> Varyings:
    angle = turn + (number + corner / 2) * tau / SPOKES
    point = vec2(iso.cos(angle), iso.sin(angle)) * (RADIUS if corner < 2 else 0.0)
    return Varyings(vec4(point * fit, 0, 1), point)


@iso.fragment
def ink(v: Varyings) -> vec4:
    return vec4(1, 0.05 + 0.75 * iso.smoothstep(1, 0, iso.length(v.point)), 0.2 + 0.17 * v.point.y, 1)


@iso.fragment
def enlarge(screen: Screen, picture: iso.Texture2D, left: iso.Uniform[int]) -> vec4:
    return picture.fetch((ivec2(screen.position.xy) - ivec2(left, 0)) // ZOOM)


def coverage(pixels: NDArray[np.uint8], side: int) -> NDArray[np.intp]:
    """How many quarters of each pixel on one side are ink, going by its red. -1 is none of the five."""
    reds = srgb(np.linspace(NIGHT[0], 1, 5))
    matches = abs(np.hsplit(pixels[..., :1], 2)[side] - np.array(reds)) <= 1
    return np.where(matches.any(axis=-1), matches.argmax(axis=-1), -1)


INK = SPOKES / 2 * (RADIUS * SIZE[0] / 4) ** 2 * np.sin(pi / SPOKES)  # the spokes' area, in pixels
EXPECT = [
    At(
        19.5,  # no corner is then so near a rounding step that a driver's sine could tip it
        Holds("one sample is all or nothing", lambda pixels: set(coverage(pixels, 0).flat) == {0, 4}),
        Holds("four samples give quarters", lambda pixels: set(coverage(pixels, 1).flat) == {0, 1, 2, 3, 4}),
        Holds("they add up to the area", lambda pixels: abs(coverage(pixels, 1).sum() / 4 / INK - 1) < 0.01),
    )
]


@iso.scene(size=SIZE, format="rgba8_srgb", period=tau / SPOKES * 20, expect=EXPECT)
def multisampling(device: iso.Device) -> iso.Draw:
    """The same wheel with one sample a pixel, and with four."""
    wheel = device.pipeline(spoke, ink)
    magnifier = device.pipeline(iso.fullscreen, enlarge)

    @lru_cache(maxsize=1)
    def panels_for(width: int, height: int) -> list[iso.Target]:
        return [device.target(width, height, format="rgba16f", samples=samples) for samples in (1, 4)]

    def draw(frame: iso.Frame) -> None:
        width, height = frame.target.size
        size = max(width // (2 * ZOOM), 1), max(height // ZOOM, 1)
        fit = min(size) / vec2(*size)
        for left, panel in zip((0, width // 2), panels_for(*size), strict=True):
            panel.clear(NIGHT)
            panel.draw(wheel, iso.Geometry(3, instances=SPOKES), turn=frame.time / 20 % tau, fit=fit)
            side = frame.target.view(viewport=(left, 0, width - left, height))
            side.draw(magnifier, 3, picture=panel, left=left)

    return draw
