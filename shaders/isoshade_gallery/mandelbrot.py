"""A compute kernel that paints: one invocation for each pixel, storing to an image."""

from math import cos, tau

import isoshade as iso
from isoshade import vec2, vec3, vec4
from isoshade.testing import Area, At, Holds, Probe
from isoshade_gallery.expecting import SIZE, brighter_than

HOME, SEAHORSES = complex(-0.7, 0), complex(-0.7448, 0.112)
PERIOD, STEPS = 24, 400
INSIDE = vec3(4, 4, 16) / 255


def times(a: vec2, b: vec2) -> vec2:
    """The product of two complex numbers."""
    return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x)


def color_at(c: vec2, pixel: float) -> vec3:
    # The loop only adds and multiplies, so even its chaos is the same on every driver.
    z, slope = vec2(0), vec2(0)  # the slope is how far z moves if c moves by a pixel
    for step in range(STEPS):
        slope = 2 * times(z, slope) + vec2(pixel, 0)
        z = times(z, z) + c
        if iso.dot(z, z) > 1e4:
            escape = iso.log(iso.length(z))
            smooth_steps = step - iso.log2(escape) + 4
            pixels_to_set = iso.length(z) * escape / iso.hypot(slope.x, slope.y)
            tide = 0.5 - 0.5 * iso.cos(iso.sqrt(max(smooth_steps, 0.01)) - 1.4)
            water = iso.mix(vec3(0.04, 0.07, 0.24), vec3(0.08, 0.42, 0.62), tide)
            shore = iso.mix(vec3(0.6, 0.16, 0.08), vec3(1, 0.85, 0.45), min(pixels_to_set * 8, 1.0) ** 0.5)
            return iso.mix(water, shore, iso.exp(-0.6 * pixels_to_set))
    return INSIDE


@iso.compute
def paint(at: iso.GlobalId, image: iso.Image2D, center: iso.Uniform[vec2], pixel: iso.Uniform[float]) -> None:
    offset = vec2(at.xy) + 0.5 - vec2(image.size()) * 0.5
    c = center + offset * vec2(pixel, -pixel)  # rows go down, and the imaginary axis goes up
    image.store(at.xy, vec4(color_at(c, pixel), 1))


def view(time: float, size: tuple[int, int]) -> tuple[complex, float]:
    """The point in the middle of the picture, and the width of a pixel."""
    scale = 200 ** (cos(time * tau / PERIOD) / 2 - 0.5)
    return SEAHORSES + (HOME - SEAHORSES) * scale**2, scale * max(3.6 / size[0], 2.4 / size[1])


def place(c: complex, time: float = 0) -> tuple[float, float]:
    center, pixel = view(time, SIZE)
    return SIZE[0] / 2 + (c - center).real / pixel, SIZE[1] / 2 - (c - center).imag / pixel


BLACK = (4, 4, 16, 255)
EXPECT = [
    At(
        0,
        Probe(place(-0.7 + 0.05j), BLACK, because="the main cardioid is inside"),
        Probe(place(-1 + 0.22j), BLACK, because="so is the disc of radius 1/4 round -1"),
        Probe(place(0.3), brighter_than(60), because="on the real axis, the set ends at 1/4"),
        Area(BLACK, 1.5066 / view(0, SIZE)[1] ** 2, within=0.05, because="the set's area is 1.5066"),
        Holds("the set mirrors in the real axis", lambda pixels: (pixels == pixels[::-1]).all()),
    ),
    At(
        6,
        Probe(place(-0.75 + 0.15j, 6), brighter_than(60), because="a gap parts the cardioid from the disc"),
        Probe(place(-0.78 + 0.05j, 6), BLACK, because="the gap narrows towards the real axis, below"),
    ),
]


@iso.scene(size=SIZE, period=PERIOD, expect=EXPECT)
def mandelbrot(device: iso.Device) -> iso.Draw:
    """A dive into the Mandelbrot set, painted by a compute kernel."""
    kernel = device.kernel(paint)

    def draw(frame: iso.Frame) -> None:
        center, pixel = view(frame.time, frame.target.size)
        kernel.run(frame.target.size, image=frame.target, center=(center.real, center.imag), pixel=pixel)

    return draw
