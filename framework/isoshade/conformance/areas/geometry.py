"""Vertices, indices, instances and topologies; the viewport and the scissor."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import isoshade as iso
from isoshade import ivec2, mat2, uint, vec2, vec3, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect
from isoshade.conformance.rig import (
    WHITE,
    Probed,
    X,
    Y,
    box,
    canvas,
    clip,
    column,
    flat_color,
    inside,
    place,
    red,
    show,
)

_CORNERS = clip([(7, 7), (1, 2), (1, 6), (5, 2), (5, 6)])
_FACES = np.array([(1, 2, 3), (3, 2, 4)])


@case(each=["uint8", "uint16", "uint32", "int64"])
def indices_as_an_array_or_a_buffer(device: iso.Device, dtype: str) -> None:
    pipeline, faces = flat_color(device), _FACES.astype(dtype)
    for indices in (faces, faces.ravel(), device.buffer(faces)):
        target = canvas(device)
        target.draw(pipeline, iso.Geometry(indices=indices), at=_CORNERS, color=WHITE)
        expect(f"a box from the indices {indices!r}", red(target), inside(1, 2, 5, 6))


@case()
def large_indices_do_not_restart_a_strip(device: iso.Device) -> None:
    at = np.zeros((0x10002, 4), np.float32)
    at[-4:] = _CORNERS[1:]
    target = canvas(device)
    geometry = iso.Geometry(indices=np.arange(0xFFFE, 0x10002))
    target.draw(flat_color(device, topology="triangle_strip"), geometry, at=at, color=WHITE)
    expect("a strip that holds the index 0xFFFF", red(target), inside(1, 2, 5, 6))


@iso.vertex
def _numbered(at: vec4, index: iso.VertexIndex, number: iso.InstanceIndex) -> Probed:
    return Probed(at, vec4(index, number, 1, 1))


@case()
def first_and_count_choose_the_vertices(device: iso.Device) -> None:
    pipeline = device.pipeline(_numbered, show)
    at = clip([(x + dx, y) for x in (0, 2, 4, 6) for dx, y in ((0, 0), (0, 8), (2, 0))])
    for indices, wanted in ((None, (0, 3, 6, 0)), (np.roll(np.arange(12), -3), (0, 0, 6, 9))):
        target = canvas(device)
        target.draw(pipeline, iso.Geometry(7, first=3, indices=indices), at=at)
        expect("each triangle's VertexIndex; the seventh vertex is left over", red(target)[0, ::2], wanted)


@iso.vertex
def _instanced(corner: int, number: iso.InstanceIndex, shade: iso.PerInstance[vec2]) -> Probed:
    return Probed(column(corner, number, 8), vec4(shade, number, 1))


@case(each=["plain", "indexed"])
def instances(device: iso.Device, kind: str) -> None:
    shades = np.arange(12.0).reshape(6, 2)
    geometry = iso.Geometry(indices=[3, 2, 1, 0] if kind == "indexed" else None, instances=5)
    target = device.target(8, 1, format="rgba32f")
    pipeline = device.pipeline(_instanced, show, topology="triangle_strip")
    target.draw(pipeline, geometry, corner=[0, 1, 2, 3], shade=device.buffer(shades))
    expect("five instances", target.read()[0], [(*shades[n], n, 1) if n < 5 else (0,) * 4 for n in range(8)])


@iso.struct
class _Part:
    size: float
    normal: vec3
    cell: ivec2
    mask: uint
    shown: bool
    turn: mat2


@iso.vertex
def _from_struct(index: iso.VertexIndex, number: iso.InstanceIndex, part: iso.PerInstance[_Part]) -> Probed:
    words = part.cell.y + int(part.mask >> 28) * 100 + int(part.shown) * 10000
    return Probed(column(index, number, 2), vec4(part.size, part.normal.z, words, (part.turn @ vec2(0, 1)).x))


@iso.vertex
def _from_vector(index: iso.VertexIndex, number: iso.InstanceIndex, value: iso.PerInstance[vec3]) -> Probed:
    return Probed(column(index, number, 2), vec4(value, 0))


@case()
def structured_attributes(device: iso.Device) -> None:
    parts: NDArray[Any] = np.array(
        [
            (1.5, (2, 3, 4), (5, -6), 0xF0000000, True, [(7, 8), (9, 10)]),
            (2.5, (0, 0, 5), (0, 7), 1, False, [(0, 1), (2, 3)]),
        ],
        iso.dtype(_Part),
    )
    target, buffer = device.target(2, 1, format="rgba32f"), device.buffer(parts)
    pipeline = device.pipeline(_from_struct, show, topology="triangle_strip")
    for given in (parts, buffer):
        target.clear()
        target.draw(pipeline, 4, part=given)
        expect("a struct's fields", target.read()[0], [(1.5, 4, 11494, 8), (2.5, 5, 7, 1)])
    target.draw(device.pipeline(_from_vector, show, topology="triangle_strip"), 4, value=buffer["normal"])
    expect("one field of a buffer", target.read()[0, :, :3], parts["normal"])


@case(each=["uint8", "int16", "uint32", "float16"])
def float_attributes_from_other_dtypes(device: iso.Device, dtype: str) -> None:
    values = (
        np.array([(0, 51, 255), (1, 128, -2)]).astype(np.int16 if dtype[0] != "u" else np.uint8).astype(dtype)
    )
    target = device.target(2, 1, format="rgba32f")
    pipeline = device.pipeline(_from_vector, show, topology="triangle_strip")
    for given in (values, device.buffer(values)):
        target.clear()
        target.draw(pipeline, 4, value=given)
        expect(
            "the attribute; uint8 runs from 0 to 1",
            target.read()[0, :, :3],
            values / (255 if dtype == "uint8" else 1),
            1e-7,
        )


@case("points")
def points_are_one_pixel_by_default(device: iso.Device) -> None:
    target = canvas(device)
    target.draw(flat_color(device, topology="points"), at=clip([(1.5, 2.5), (6.3, 0.7)]), color=WHITE)
    expect("two points", red(target), inside(1, 2, 2, 3) | inside(6, 0, 7, 1))


@iso.struct
class _Sprite:
    position: iso.Position
    size: iso.PointSize


@iso.vertex
def _sized(at: vec4, size: float) -> _Sprite:
    return _Sprite(at, size)


@iso.fragment
def _within_point(at: iso.PointCoord) -> vec4:
    return vec4(at, 0, 1)


@case("points")
def points_have_a_size_and_coordinates(device: iso.Device) -> None:
    target = canvas(device)
    pipeline = device.pipeline(_sized, _within_point, topology="points")
    target.draw(pipeline, at=clip([(3, 4), (6.5, 6.5)]), size=[4, 3])
    wanted = np.zeros((8, 8, 4))
    for left, top, size in ((1, 2, 4), (5, 5, 3)):
        within = np.dstack(np.broadcast_arrays((X - left) / size, (Y - top) / size, 0, 1))
        wanted += within * inside(left, top, left + size, top + size)[..., None]
    expect("PointCoord", target.read(), wanted, 0.01)


@case("lines", each=["lines", "line_strip"])
def lines_follow_bresenham(device: iso.Device, topology: Literal["lines", "line_strip"]) -> None:
    size, ends = 16, [(1.5, 1.4), (13.5, 4.4), (10.6, 14.5), (1.5, 14.5)]
    target = device.target(size, size, format="rgba32f")
    target.draw(device.pipeline(_numbered, show, topology=topology), at=clip(ends, size=size))
    y, x = np.mgrid[:size, :size] + 0.5
    paths = [
        (abs(y - 1.4 - (x - 1.5) / 4) < 0.5) & (x > 1) & (x < 14),
        (abs(x - 13.5 + (y - 4.4) * 2.9 / 10.1) < 0.5) & (y > 4) & (y < 15) & (topology == "line_strip"),
        (y == 14.5) & (x > 1) & (x < 11),
    ]
    # The specs leave a line's first and last pixel open.
    certain = np.all([(abs(x - a) > 0.6) | (abs(y - b) > 0.6) for a, b in ends], axis=0)
    got = target.read()
    expect("the pixels covered", got[..., 3], np.any(paths, axis=0), where=certain)
    expect("each line's first vertex", got[..., 0], paths[1] + 2 * paths[2], where=certain)


@iso.struct
class _Smooth:
    position: iso.Position
    at: vec4


@iso.vertex
def _pass_on(at: vec4) -> _Smooth:
    return _Smooth(at, at)


@iso.fragment
def _interpolated(v: _Smooth) -> vec4:
    return v.at


@case("lines")
def lines_interpolate_and_are_clipped(device: iso.Device) -> None:
    target = canvas(device)
    target.draw(device.pipeline(_pass_on, _interpolated, topology="lines"), at=clip([(-8, 2.5), (16, 2.5)]))
    expect("x along a line", red(target)[2, 1:-1], X[2, 1:-1] / 4 - 1, 0.01)


@case(each=[(2, 1, 4, 6), (-4, 2, 16, 8)])
def viewport(device: iso.Device, rect: tuple[int, int, int, int]) -> None:
    left, top, width, height = rect
    target = canvas(device)
    target.view(viewport=rect).draw(device.pipeline(_pass_on, _interpolated), at=box(-8, -8, 16, 16))
    mapped = np.dstack(np.broadcast_arrays((X - left) / width * 2 - 1, (Y - top) / height * 2 - 1, 0.5, 1))
    expect(
        "clip space", target.read(), mapped * inside(left, top, left + width, top + height)[..., None], 1e-3
    )


@iso.fragment
def _row(pixel: iso.FragCoord) -> vec4:
    return vec4(pixel.y)


@case()
def scissor(device: iso.Device) -> None:
    target, pipeline = canvas(device), device.pipeline(place, _row)
    for rect in ((1, 0, 3, 2), (6, 5, 10, 10), (4, 4, 0, 3), (20, 0, 2, 2)):
        target.view(scissor=rect).draw(pipeline, at=box())
    expect("FragCoord.y in the scissors", red(target), Y * (inside(1, 0, 4, 2) | inside(6, 5, 8, 8)))
