"""Moves a part's vertices to new places for one draw. Kernels do it, so tensors and gradients pass."""

from typing import Any

import numpy as np

import isoshade as iso
from isoshade import Storage, Uniform, ivec2, ivec3, vec3, vec4
from isoshade.models.model import Array, Part, unit
from isoshade.models.shading import direction_of

_STEPS = 256  # in each doubling of a radius
NO_REACH = -126 * _STEPS


@iso.compute
def measure(
    at: iso.GlobalId,
    vertices: Storage[vec3],
    center: Uniform[vec3],
    model: Uniform[int],
    reaches: Storage[int],
) -> None:
    """Finds the logarithm of a model's radius, rounded up. As an integer, it has no gradient."""
    reach = int(iso.ceil(_STEPS * iso.log2(iso.clamp(iso.distance(vertices[at.x], center), 1e-30, 1e30))))
    if reach > reaches[model]:  # most need no atomic
        iso.atomic_max(reaches, model, reach)


def sphere_of(resting: vec4, reach: int) -> vec4:
    """The sphere around a model, whose vertices `measure` may have seen."""
    return resting if reach == NO_REACH else vec4(resting.xyz, iso.exp2(reach / _STEPS))


@iso.compute
def take_positions(
    at: iso.GlobalId, vertices: Storage[vec3], rows: Uniform[ivec3], position: Storage[vec3]
) -> None:
    """`rows` has the part's first vertex, the count of its own, and the count of the model's."""
    position[at.x] = vertices[at.x // rows.y * rows.z + rows.x + at.x % rows.y]


def _area_normal(position: Storage[vec3], first: int, face: ivec3) -> vec3:
    corner = position[first + face.x]
    return iso.cross(position[first + face.y] - corner, position[first + face.z] - corner)


@iso.compute
def find_face_normals(
    at: iso.GlobalId,
    position: Storage[vec3],
    count: Uniform[int],
    faces: Storage[ivec3],
    face_normals: Storage[vec3],
) -> None:
    face = faces[at.x % len(faces)]
    face_normals[at.x] = direction_of(_area_normal(position, at.x // len(faces) * count, face))


@iso.compute
def turn_normals(
    at: iso.GlobalId,
    position: Storage[vec3],
    offsets: Storage[vec3],
    runs: Storage[ivec2],
    faces: Storage[ivec3],
    normal: Storage[vec3],
) -> None:
    """A normal keeps its offset from that of the faces around it, so a mesh at rest keeps its own.

    `faces` lists those around each vertex in turn, and `runs` says where.
    """
    vertex, total = at.x % len(runs), vec3(0)
    for number in range(runs[vertex].x, runs[vertex].y):
        total += _area_normal(position, at.x - vertex, faces[number])
    normal[at.x] = direction_of(total) + offsets[vertex]


def normal_inputs(device: iso.Device, part: Part) -> dict[str, Any]:
    """The inputs of `turn_normals` that never change."""
    assert part.faces is not None and part.normals is not None
    corners = part.faces.ravel()
    counts = np.bincount(corners, minlength=len(part.vertices))
    a, b, c = np.moveaxis(part.vertices[part.faces], 1, 0)
    totals = np.zeros_like(part.vertices)
    np.add.at(totals, part.faces, np.cross(b - a, c - a)[:, None])
    arrays: dict[str, Array] = {
        "offsets": part.normals - unit(totals),
        "runs": np.column_stack([counts.cumsum() - counts, counts.cumsum()]),
        "faces": part.faces[corners.argsort(kind="stable") // 3],
    }
    return {name: device.buffer(array) for name, array in arrays.items()}
