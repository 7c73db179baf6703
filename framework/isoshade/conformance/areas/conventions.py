"""Vulkan's conventions, which every back end follows: axes, winding, coverage and interpolation."""

from typing import Literal

import numpy as np

import isoshade as iso
from isoshade import ivec2, mat2, uint, vec2, vec3, vec4
from isoshade.backend import Topology
from isoshade.conformance.case import case
from isoshade.conformance.judging import ONE_LEVEL, Array, expect, noise, to_srgb
from isoshade.conformance.rig import (
    SIZE,
    WHITE,
    X,
    Y,
    box,
    canvas,
    clip,
    flat_color,
    inside,
    place,
    ramp,
    red,
)


def _barycentric(corners: Array, x: Array = X, y: Array = Y) -> Array:
    """Each corner's weight at each point, in the last axis."""
    return np.asarray(np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(np.c_[corners, np.ones(3)]))


@case()
def y_points_down_and_row_0_is_the_top(device: iso.Device) -> None:
    target = canvas(device)
    target.draw(flat_color(device), at=box(1, 0, 3, 5), color=WHITE)
    expect("a box at the top left", red(target), inside(1, 0, 3, 5))


@iso.fragment
def _coordinates(pixel: iso.FragCoord) -> vec4:
    return pixel


@case()
def frag_coord_is_centre_depth_and_one_over_w(device: iso.Device) -> None:
    target = canvas(device)
    target.draw(device.pipeline(place, _coordinates), at=ramp(0.25, 0.75) * 4)
    expect("FragCoord", target.read(), np.dstack(np.broadcast_arrays(X, Y, 0.25 + X / 16, 0.25)), 1e-5)


@case()
def edges_follow_the_top_left_rule(device: iso.Device) -> None:
    target = canvas(device)
    target.draw(flat_color(device), at=box(1.5, 2.5, 5.5, 6.5), color=WHITE)
    expect("a box whose edges run through pixel centres", red(target), inside(1.5, 2.5, 5.5, 6.5))


@case()
def a_shared_edge_is_drawn_once(device: iso.Device) -> None:
    rim = [
        (-0.5, -0.5),
        (3.5, -0.5),
        (8.5, -0.5),
        (8.5, 3.5),
        (8.5, 8.5),
        (3.5, 8.5),
        (-0.5, 11.5),
        (-0.5, 3.5),
    ]
    fan = [point for n in range(len(rim)) for point in ((3.5, 3.5), rim[n - 1], rim[n])]
    target = canvas(device, "rgba8")
    target.draw(flat_color(device, blend="add"), at=clip(fan), color=(0.2, 0, 0, 0))
    expect("the sum of a fan whose edges run through pixel centres", red(target), 51, ONE_LEVEL)


@case()
def triangles_cover_the_pixel_centres_inside_them(device: iso.Device) -> None:
    size, pipeline = 32, flat_color(device)
    y, x = np.mgrid[:size, :size] + 0.5
    target = device.target(size, size)
    # On sixteenths of a pixel, the coarsest grid that a driver may snap to.
    for corners in noise(12, 3, 2, below=16 * (size + 16)) / 16 - 8:
        target.clear()
        target.draw(pipeline, at=clip(corners, size=size), color=WHITE)
        nearest_edge = _barycentric(corners, x, y).min(axis=2)
        # Clipping makes new corners, which are snapped in their turn.
        certain = abs(nearest_edge) > 0.004
        expect(f"the triangle {corners.tolist()}", red(target) == 255, nearest_edge > 0, where=certain)


@iso.fragment
def _facing(front: iso.FrontFacing) -> vec4:
    return vec4(1 if front else 2)


@case(each=[None, "back", "front"])
def front_faces_wind_counter_clockwise(device: iso.Device, cull: Literal["back", "front"] | None) -> None:
    target = canvas(device)
    faces = np.r_[box(0, 0, 4, 8), box(4, 0, 8, 8)[::-1]]
    target.draw(device.pipeline(place, _facing, cull=cull), at=faces)
    expect("1 for front and 2 for back", red(target), np.where(X < 4, cull != "front", 2 * (cull != "back")))


_CONVENTIONS: tuple[tuple[Literal["first", "last"], str], ...] = ("first", "b"), ("last", "a")


@iso.struct
class _Three:
    position: iso.Position
    smooth: float
    linear: iso.NoPerspective[float]
    flat: iso.Flat[float]
    number: int


@iso.vertex
def _carry(at: vec4, value: float, index: iso.VertexIndex) -> _Three:
    return _Three(at, value, value, value, index)


@iso.fragment
def _carried(v: _Three) -> vec4:
    return vec4(v.smooth, v.linear, v.flat, v.number)


@case()
def varyings_are_perspective_correct_linear_or_flat(device: iso.Device) -> None:
    corners, w, values = np.array([(0, 0), (0, 8), (8, 2)]), np.array([1, 4, 2]), np.array([1.0, 5, -3])
    target = canvas(device)
    target.draw(device.pipeline(_carry, _carried), at=clip(corners, w=w), value=values)
    got, weights = target.read(), _barycentric(corners)
    covered = weights.min(axis=2) > 0.01
    expect("a smooth varying", got[..., 0], weights @ (values / w) / (weights @ (1 / w)), 1e-3, covered)
    expect("a NoPerspective varying", got[..., 1], weights @ values, 1e-3, covered)
    expect("a flat varying", got[..., 2], values[0], where=covered)


@case("last_vertex", each=["triangles", "triangle_strip", "lines", "line_strip"])
def flat_varyings_may_take_the_last_vertex(device: iso.Device, topology: Topology) -> None:
    """Both conventions in one pass, with a corner off the picture, and with indices and without."""
    corners = clip([(0.3, 0.2), (0.4, 7.6), (4.2, 0.7), (3.8, 7.3), (7.7, 0.4), (11, 7.8)])
    first, last = (
        device.pipeline(_carry, _carried, topology=topology, provoking_vertex=vertex, color_mask=mask)
        for vertex, mask in _CONVENTIONS
    )
    target, further = canvas(device), 2 if topology.startswith("triangle") else 1
    for geometry in (6, np.arange(6)):
        target.clear((0, 0, -1, -1))
        for pipeline in (first, last):
            target.draw(pipeline, geometry, at=corners, value=np.arange(6.0))
        got = target.read()
        expect("whether two primitives show", np.array(len(np.unique(got[..., 2])) > 2), np.array(True))
        expect("the last vertex", got[..., 3], np.where(got[..., 2] < 0, -1, got[..., 2] + further))


@case(each=["triangles", "triangle_strip"])
def flat_varyings_come_from_the_first_vertex(
    device: iso.Device, topology: Literal["triangles", "triangle_strip"]
) -> None:
    strip = np.array([(0, 0), (0, 8), (4, 0), (4, 8), (8, 0), (8, 8)])
    triangles = [(0, 1, 2), (1, 3, 2), (2, 3, 4), (3, 5, 4)]
    target = canvas(device)
    pipeline = device.pipeline(_carry, _carried, topology=topology, cull="back")
    geometry = iso.Geometry(indices=triangles if topology == "triangles" else None)
    target.draw(pipeline, geometry, at=clip(strip), value=np.arange(6) + 10.0)
    got = target.read()
    for corners in triangles:
        covered = _barycentric(strip[list(corners)]).min(axis=2) > 0
        expect(f"triangle {corners}", got[..., 2:], (corners[0] + 10, corners[0]), where=covered[..., None])


@iso.struct
class _MixedVaryings:
    position: iso.Position
    pair: ivec2
    big: uint
    chosen: bool
    turn: mat2
    normal: vec3


@iso.vertex
def _send(at: vec4, seed: iso.Uniform[int]) -> _MixedVaryings:
    return _MixedVaryings(
        at, ivec2(-seed, 0x7FFFFFFF - seed), ~uint(seed), seed > 0, mat2(1, 2, 3, seed), vec3(4, 5, seed)
    )


@iso.fragment
def _receive(v: _MixedVaryings) -> iso.ivec4:
    floats = iso.dot(v.turn @ vec2(1, 10), vec2(1, 100)) + v.normal.z * 1e5
    return iso.ivec4(v.pair, int(~v.big) if v.chosen else 0, round(floats))


@case()
def varyings_of_every_type_arrive_whole(device: iso.Device) -> None:
    target = canvas(device, "rgba32i")
    target.draw(device.pipeline(_send, _receive), at=box(), seed=7)
    expect("the varyings", target.read(), (-7, 0x7FFFFFFF - 7, 7, 707231))


@case()
def depth_is_clipped_to_0_and_1(device: iso.Device) -> None:
    target = canvas(device, depth=True)
    target.draw(flat_color(device, depth_test="always"), at=ramp(-0.5, 1.5), color=WHITE)
    kept = inside(2, 0, 6, SIZE)
    expect("what is left of depths from -0.5 to 1.5", red(target), kept)
    expect("the depth", target.depth.read(), np.where(kept, X / 4 - 0.5, 1), 1e-4)


@case()
def what_is_behind_the_eye_is_clipped(device: iso.Device) -> None:
    # A floor at y = 1, from behind the eye to w = 4, whose far edge is at y / w = 1/4.
    floor = [(-100, 1, 1.75, 4), (100, 1, 1.75, 4), (0, 1, -2.25, -4)]
    target = canvas(device)
    target.draw(flat_color(device), at=floor, color=WHITE)
    expect("a floor that runs behind the eye", red(target), Y > 5)


@iso.fragment
def _seen_from_gl(pixel: iso.FragCoord, front: iso.FrontFacing) -> vec4:
    return vec4(pixel.y, iso.dfdy(pixel.y), pixel.z, 1 if front else 2)


@case()
def gl_clip_space_has_y_up(device: iso.Device) -> None:
    target = canvas(device)
    target.draw(device.pipeline(place, _seen_from_gl, clip_space="gl"), at=box(0, 0, 8, 3, z=-0.5)[::-1])
    wanted = np.dstack(np.broadcast_arrays(SIZE - Y, 1, 0.25, 1)) * (Y > 5)[..., None]
    expect("FragCoord.y, its slope, the depth and the facing", target.read(), wanted, 1e-5)


@case()
def srgb_is_encoded_once(device: iso.Device) -> None:
    under, over = np.array([0.1, 0.002, 0.8, 0.4]), np.array([0.6, 0.3, 0.05, 0.5])
    target = canvas(device, "rgba8_srgb")
    target.clear(under)
    target.draw(flat_color(device), at=box(0, 0, 2, 8), color=over)
    target.draw(flat_color(device, blend="alpha"), at=box(2, 0, 4, 8), color=over)
    got = target.read()
    expect("the clear", got[:, 4:], to_srgb(under), ONE_LEVEL)
    expect("the draw", got[:, :2], to_srgb(over), ONE_LEVEL)
    expect("the blend", got[:, 2:4], to_srgb([*(under + over)[:3] / 2, 0.7]), 2 * ONE_LEVEL)
