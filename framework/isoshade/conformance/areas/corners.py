"""What a fragment knows of its primitive: its number, and the share of each corner. Wireframes."""

import numpy as np

import isoshade as iso
from isoshade import vec2, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import Array, expect
from isoshade.conformance.rig import WHITE, X, Y, box, canvas, clip, flat_color, place, red, require

# Two triangles meet along a diagonal that stays clear of the pixels' centres, even on a coarse grid.
_POINTS = np.array([(-1, 0), (-1, 9.5), (8.5, 0), (8.5, 9.5)])
_FACES = np.array([(0, 1, 2), (1, 3, 2)])
_W = np.array([1, 2, 4, 1.5])


@iso.fragment
def _identify(number: iso.PrimitiveIndex, shares: iso.Barycentric) -> vec4:
    return vec4(shares, number)


@iso.fragment
def _number(number: iso.PrimitiveIndex) -> vec4:
    return vec4(number + 1)


@iso.fragment
def _shares(shares: iso.Barycentric) -> vec4:
    return vec4(shares, 1)


@iso.vertex
def _shifted(at: vec4, shift: iso.PerInstance[vec2]) -> vec4:
    return at + vec4(shift, 0, 0)


def _wanted(faces: Array) -> Array:
    """What `_identify` gives for these faces of `_POINTS`."""
    picture = np.zeros((*X.shape, 4))
    for number, face in enumerate(faces):
        to_shares = np.linalg.inv(np.column_stack([_POINTS[face], np.ones(3)]))
        shares = np.stack([X, Y, np.ones_like(X)], axis=-1) @ to_shares / _W[face]
        covered = shares.min(axis=-1) > 0
        picture[covered, :3] = (shares / shares.sum(axis=-1, keepdims=True))[covered]
        picture[covered, 3] = number
    return picture


@case("storage")
def of_a_mesh_with_and_without_indices(device: iso.Device) -> None:
    require(device, "storage")
    pipeline, corners = device.pipeline(place, _identify), clip(_POINTS, w=_W)
    target = canvas(device)
    target.draw(pipeline, at=corners[_FACES.ravel()])
    expect("a plain list", target.read(), _wanted(_FACES), 2e-3)
    indices = device.buffer([0, *_FACES[::-1].ravel(), 1])
    target.draw(pipeline, iso.Geometry(indices=indices, first=1), at=device.buffer(corners))
    expect("indices, from the second on", target.read(), _wanted(_FACES[::-1]), 2e-3)


@case("storage")
def of_a_strip(device: iso.Device) -> None:
    require(device, "storage")
    target = canvas(device)
    target.draw(device.pipeline(place, _identify, topology="triangle_strip"), at=clip(_POINTS, w=_W))
    expect("a strip", target.read(), _wanted(_FACES), 2e-3)


@case("storage")
def clipping_keeps_them(device: iso.Device) -> None:
    require(device, "storage")
    target, wanted = canvas(device), _wanted(_FACES)
    target.draw(device.pipeline(place, _identify), _FACES, at=clip(_POINTS, [-0.1, -0.1, 0.5, 0.5], _W))
    expect("what the near plane leaves", target.read(), wanted * (X > 1)[..., None], 2e-3, (X > 1)[..., None])
    expect("what it cuts off", target.read()[:, 0], 0)


@case("storage")
def of_each_picture_in_a_batch(device: iso.Device) -> None:
    require(device, "storage")
    target, corners = canvas(device, batch=2), clip(_POINTS, w=_W)
    target.draw(device.pipeline(place, _identify), _FACES, at=iso.each([corners * (-1, 1, 1, 1), corners]))
    expect("the pictures", target.read(), [_wanted(_FACES)[:, ::-1], _wanted(_FACES)], 2e-3)


@case("storage")
def numbers_start_again_in_each_instance(device: iso.Device) -> None:
    require(device, "storage")
    target, pipeline = canvas(device), device.pipeline(_shifted, _number, cull="back")
    corners = np.concatenate([box(0, 0, 4, 4)[::-1], clip([(0, 0), (0, 40), (4, 0)])])
    target.draw(pipeline, np.arange(9), at=corners, shift=[(0, 0), (1, 0)])
    expect("the number after two that are culled", red(target)[:4], 3)


def _drawn_indirectly(device: iso.Device, pipeline: iso.Pipeline) -> iso.Target:
    """Only the driver can tell the fragments of such a draw about their primitives."""
    target, commands = canvas(device), np.array([(6, 1, 0)], iso.dtype(iso.DrawCommand))
    corners = clip(_POINTS, w=_W)[_FACES.ravel()]
    target.draw(pipeline, iso.Geometry(indirect=device.buffer(commands)), at=corners)
    return target


@case("primitive_index")
def numbers_in_an_indirect_draw(device: iso.Device) -> None:
    target = _drawn_indirectly(device, device.pipeline(place, _number))
    expect("the numbers", red(target), _wanted(_FACES)[..., 3] + 1)


@case("barycentrics")
def shares_in_an_indirect_draw(device: iso.Device) -> None:
    target = _drawn_indirectly(device, device.pipeline(place, _shares))
    expect("the shares", target.read()[..., :3], _wanted(_FACES)[..., :3], 2e-3)


@case("lines")
def of_lines(device: iso.Device) -> None:
    target, pipeline = canvas(device), device.pipeline(place, _identify, topology="line_strip")
    target.draw(pipeline, at=clip([(0, 0.5), (0, 2.5), (8, 2.5)]))
    along = X[2, 1:-1, None] / 8
    expect("the second line", target.read()[2, 1:-1], along * (-1, 1, 0, 0) + (1, 0, 0, 1), 2e-3)


@case("points")
def of_points(device: iso.Device) -> None:
    target = canvas(device)
    target.draw(device.pipeline(place, _identify, topology="points"), at=clip([(0.5, 0.5), (1.5, 0.5)]))
    expect("two points", target.read()[0, :2], [(1, 0, 0, 0), (1, 0, 0, 1)])


@case("lines")
def a_wireframe_is_the_lines_of_the_edges(device: iso.Device) -> None:
    wires, lines, corners = canvas(device), canvas(device), clip(_POINTS * (0.5, 0.7) + (1.9, 1.3))
    wires.draw(flat_color(device, wireframe=True), _FACES, at=corners, color=WHITE)
    lines.draw(flat_color(device, topology="lines"), _FACES[:, [0, 1, 1, 2, 2, 0]], at=corners, color=WHITE)
    expect("the top edge", red(wires)[1, 2:5], 1)
    expect("the wireframe", red(wires), red(lines))


@iso.struct
class _NumberedVertex:
    position: iso.Position
    vertex: int


@iso.vertex
def _numbered(at: vec4, index: iso.VertexIndex) -> _NumberedVertex:
    return _NumberedVertex(at, index)


@iso.fragment
def _provoking(vertex: int, shares: iso.Barycentric) -> vec4:
    return vec4(shares, vertex - 2)


@case("last_vertex")
def of_a_strip_whose_last_vertex_provokes(device: iso.Device) -> None:
    pipeline = device.pipeline(_numbered, _provoking, topology="triangle_strip", provoking_vertex="last")
    target = canvas(device)
    target.draw(pipeline, at=clip(_POINTS, w=_W))
    expect("the shares and the flat varying", target.read(), _wanted(_FACES), 2e-3)
