"""A batch: one draw fills 24 pictures, and `iso.each` gives every one its own camera and colour."""

from math import pi, tau

import numpy as np
from numpy.typing import NDArray

import isoshade as iso
from isoshade import mat4, vec2, vec3, vec4
from isoshade.testing import At, ColorRule, Probe
from isoshade_gallery import meshes
from isoshade_gallery.expecting import FILTERED_MESHES, SIZE, seen_from, srgb
from isoshade_gallery.studio import Screen

COLUMNS, ROWS = 6, 4
PICTURES = COLUMNS * ROWS
NUMBERS = np.arange(PICTURES)
COLORS = (0.56 + 0.44 * np.cos(tau * (NUMBERS[:, None] / PICTURES - [0, 0.33, 0.6]))) ** 2
BALL, WHITE, NIGHT = (0.55, 1.42, 0.55), (0.9, 0.9, 0.9), vec3(0.02, 0.026, 0.05)


def eyes_at(time: float) -> NDArray[np.float64]:
    """The cameras of a row go round the model, and each row looks from higher up."""
    turn, tilt = time + NUMBERS % COLUMNS * tau / COLUMNS + 0.3, 0.4 + NUMBERS // COLUMNS * 0.22
    out, up = 6.2 * np.cos(tilt), 6.2 * np.sin(tilt)
    return np.column_stack([np.sin(turn) * out, up, np.cos(turn) * out])


@iso.struct
class Varyings:
    position: iso.Position
    normal: vec3


@iso.vertex
def place(position: vec3, normal: vec3, bounds: iso.Uniform[vec4], camera: iso.Uniform[mat4]) -> Varyings:
    return Varyings(camera @ vec4(bounds.xyz + position * bounds.w, 1), normal)


@iso.fragment
def shade(v: Varyings, color: iso.Uniform[vec3]) -> vec4:
    normal = iso.normalize(v.normal)
    return vec4(color * iso.mix(0.38 + 0.13 * normal.x + 0.2 * normal.z, 1, max(normal.y, 0.0)), 1)


@iso.fragment
def backdrop(picture: iso.BatchIndex) -> vec4:
    is_dark = (picture + picture // COLUMNS) % 2 == 0
    return vec4(NIGHT * (1 if is_dark else 1.8), 1)


@iso.fragment
def contact_sheet(screen: Screen, pictures: iso.TextureArray) -> vec4:
    """To a shader that wants all of it, a batch is an array texture."""
    at = screen.uv * vec2(COLUMNS, ROWS)
    return pictures.sample(vec3(iso.fract(at), iso.floor(at.y) * COLUMNS + iso.floor(at.x)), level=0)


GREY = ColorRule("light grey", lambda color: min(color[:3]) > max(120, max(color[:3]) - 4))


def sheet_at(time: float) -> At:
    side, probes = SIZE[0] // COLUMNS, []
    for number, eye in enumerate(eyes_at(time)):
        pixel_of, (row, column) = seen_from(eye, size=(side, side)), divmod(number, COLUMNS)
        corner = np.array([column, row]) * side
        probes.append(Probe(tuple(corner + pixel_of(BALL)), GREY, "each picture has its own camera"))
        if row > 1:  # lower down, the ball may hide this part of the top
            lit = tuple(corner + pixel_of((-0.5, 1, -0.5)))
            probes.append(Probe(lit, srgb(COLORS[number]), "each picture has its own colour"))
        dark = NIGHT * (1.8 if (row + column) % 2 else 1)
        probes.append(Probe(tuple(corner + 2), srgb(dark), "a shader knows its picture's number"))
    return At(time, *probes, tolerance=FILTERED_MESHES)


@iso.scene(size=SIZE, format="rgba8_srgb", period=tau, expect=[sheet_at(0), sheet_at(2)])
def views(device: iso.Device) -> iso.Draw:
    """One model from 24 cameras, drawn as one batch."""
    batch = device.target(128, 128, format="rgba8_srgb", depth=True, samples=4, batch=PICTURES)
    background, sheet = (device.pipeline(iso.fullscreen, each) for each in (backdrop, contact_sheet))
    pipeline = device.pipeline(place, shade, depth_test="less", cull="back")
    parts = [
        (meshes.rounded_box(device, 0.2), (0, 0, 0, 1), iso.each(COLORS)),
        (meshes.sphere(device, 20), (*BALL, 0.42), WHITE),  # an input without `iso.each` is shared
    ]

    def draw(frame: iso.Frame) -> None:
        width, height = frame.target.size
        lens = iso.perspective(pi / 4, (width / COLUMNS) / (height / ROWS), 1, 20)
        cameras = lens @ iso.look_at(eyes_at(frame.time % tau))  # a matrix for each eye
        batch.clear()
        batch.draw(background, 3)
        for mesh, bounds, color in parts:
            batch.draw(
                pipeline,
                mesh.indices,
                position=mesh.position,
                normal=mesh.normal,
                bounds=bounds,
                camera=iso.each(cameras),
                color=color,
            )
        frame.target.draw(sheet, 3, pictures=batch)

    return draw
