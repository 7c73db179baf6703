"""Assembles a draw's primitives, a batch at a time, and runs the vertex stage for them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from isoshade import ir
from isoshade.backend import Attribute, BufferRange, Draw, PipelineSpec, Topology
from isoshade.ir import Builtin
from isoshade_numpy.arrays import Array, enumerate_runs
from isoshade_numpy.memory import bytes_in
from isoshade_numpy.shading.stage import CompiledStage, ResourceValues
from isoshade_numpy.shading.values import DTYPES, Value

# The corners of a primitive, and how many vertices further on the next one starts.
_SHAPES: dict[Topology, tuple[int, int]] = {
    "points": (1, 1),
    "lines": (2, 2),
    "line_strip": (2, 1),
    "triangles": (3, 3),
    "triangle_strip": (3, 1),
}


class Varying(NamedTuple):
    variable: ir.Variable
    leaves: Value  # by vertex


class Mesh(NamedTuple):
    """Primitives, in the order in which they are drawn."""

    corners: Array  # vertex numbers, by corner and then primitive
    provoking: Array  # for each primitive, the vertex that gives its flat varyings
    # For each vertex that clipping added, its share of each corner of the primitive that it was cut from.
    cut_shares: Array
    positions: Array  # float64 clip coordinates, by axis and then vertex
    varyings: dict[int | None, Varying]  # by location
    point_sizes: Array
    layers: Array  # by vertex
    draws: Array  # for each vertex, the draw that it is of
    numbers: Array  # for each primitive, its number in its instance


def meshes(spec: PipelineSpec, stage: CompiledStage, bound: ResourceValues, draw: Draw) -> Iterator[Mesh]:
    for vertices, instances, draws, corners, last, numbers in _assemble(
        draw, bound.draws, spec.topology, stage.width
    ):
        inputs = {}
        for variable in stage.inputs:
            if variable.location is None:
                index = vertices if variable.builtin is Builtin.VERTEX_INDEX else instances
                inputs[variable] = [index.astype(np.int32)]
            else:
                attribute, held = spec.attributes[variable.location], draw.attributes[variable.location]
                inputs[variable] = _fetch(attribute, held, instances if attribute.per_instance else vertices)
        lanes = stage.run(bound, len(vertices), inputs, draws)
        positions, sizes, varyings = np.zeros((4, len(vertices))), np.float32(1), {}
        layers: Array = np.intp(0)
        for variable in stage.outputs:
            if variable.builtin is Builtin.POSITION:
                for axis, leaf in enumerate(lanes[variable]):
                    positions[axis] = leaf
            elif variable.builtin is Builtin.POINT_SIZE:
                sizes = lanes[variable][0]
            elif variable.builtin is Builtin.LAYER:
                layers = lanes[variable][0].astype(np.intp)
            else:
                varyings[variable.location] = Varying(variable, lanes[variable])
        yield Mesh(
            corners,
            last if spec.flat_from_last else corners[0],
            np.zeros((len(corners), 0)),
            positions,
            varyings,
            sizes,
            layers,
            draws,
            numbers,
        )


def _assemble(draw: Draw, repeats: int, topology: Topology, width: int) -> Iterator[tuple[Array, ...]]:
    """The vertices to shade, as index, instance and draw; which each primitive has at its corners; which of
    those came last; and the primitive's number.
    """
    size, stride = _SHAPES[topology]
    commands = np.array([(draw.count, draw.instances, draw.first)])
    if draw.indirect:
        commands = bytes_in(draw.indirect).view(np.uint32).reshape(-1, 5)[:, :3].astype(np.int64)
    counts, copies, firsts = commands.T
    in_each = np.maximum((counts - size) // stride + 1, 0)
    for turn, serial in enumerate_runs(np.tile(in_each * copies, repeats), width // size):
        repeat, command = np.divmod(turn, len(commands))
        instance, number = np.divmod(serial, in_each[command])
        vertices = (firsts[command] + number * stride)[:, None] + np.arange(size)
        last = np.arange(size - 1, vertices.size, size)
        if topology == "triangle_strip":  # every other one is turned over, so that all face one way
            vertices[:, 1:] += (number & 1)[:, None] * (1, -1)
            last -= number & 1
        vertices, instances, draws = vertices.ravel(), instance.repeat(size), repeat.repeat(size)
        if draw.indices:
            vertices = bytes_in(draw.indices).view(np.uint32)[vertices].astype(np.int64)
        corners = np.arange(len(vertices))
        if draw.indices or stride < size:
            copy = np.arange(len(number)) - number  # the same for the primitives of one instance
            keys, corners = np.unique(copy.repeat(size) << 32 | vertices, return_inverse=True)
            chosen = np.empty(len(keys), np.intp)
            chosen[corners] = np.arange(len(corners))
            vertices, instances, draws = vertices[chosen], instances[chosen], draws[chosen]
        yield vertices, instances, draws, corners.reshape(-1, size).T.copy(), corners[last], number


def _fetch(attribute: Attribute, held: BufferRange, index: Array) -> list[Array]:
    words = bytes_in(held).view(DTYPES[ir.scalar_of(attribute.type)])
    starts = index * (attribute.stride // 4)
    return [words[component:].take(starts) for component in range(ir.size_of(attribute.type))]
