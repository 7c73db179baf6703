"""Draws each primitive from vertices of its own, so that each vertex knows its primitive and its corner.

That gives `PrimitiveIndex` and `Barycentric` on a driver that lacks them, and wireframes on every driver.
The driver is asked for a plain list with no indices. The vertex stage reads the user's indices itself,
and with them the attributes, from storage.
"""

from collections.abc import Iterator
from typing import NamedTuple

from isoshade import ir
from isoshade.backend import Topology
from isoshade.compiler.stage import StageBuilder
from isoshade.compiler.uniforms import Implicit
from isoshade.ir import FLOAT, INT, Builtin, Expression, Space, Variable
from isoshade.ir.build import cast, constant, element, gathered, primitive

_LISTS: dict[int, Topology] = {1: "points", 2: "lines", 3: "triangles"}
_VEC3 = ir.Vector(FLOAT, 3)
OF_THE_PRIMITIVE = (Builtin.PRIMITIVE_INDEX, Builtin.BARYCENTRIC)


class Unindexing(NamedTuple):
    """How the user's vertices become the driver's."""

    topology: Topology
    wireframe: bool
    flat_from_last: bool
    is_indexed: bool = False

    @property
    def corners(self) -> int:
        return 1 if self.topology == "points" else 2 if self.topology.startswith("line") else 3

    @property
    def stride(self) -> int:
        """How many vertices further on the next primitive starts."""
        return 1 if self.topology.endswith("strip") else self.corners

    @property
    def drawn_corners(self) -> int:
        """The driver's vertices for each primitive. A wireframe's triangle is three lines."""
        return 6 if self.wireframe else self.corners

    @property
    def drawn_topology(self) -> Topology:
        return "lines" if self.wireframe else _LISTS[self.corners]

    def drawn_count(self, vertices: int) -> int:
        return max((vertices - self.corners) // self.stride + 1, 0) * self.drawn_corners


def unindex(vertex: StageBuilder, fragment: StageBuilder, how: Unindexing, varyings: Iterator[int]) -> None:
    kept = vertex.computed_once
    drawn = vertex.counter(Builtin.VERTEX_INDEX)
    number = kept("primitive", primitive("quotient", drawn, how.drawn_corners))
    corner = kept("corner", primitive("sub", drawn, primitive("mul", number, how.drawn_corners)))
    if how.wireframe:
        corner = kept("edge_corner", _packed_item((0, 1, 1, 2, 2, 0), corner))
    offset = corner
    if how.topology == "triangle_strip":  # every other one is turned over, so that all face one way
        if_odd = primitive("mul", primitive("bit_and", number, 1), 3)
        if how.flat_from_last and not how.wireframe:  # and rotated, so that its last vertex stays last
            corner = kept("rotated", _packed_item((0, 1, 2, 2, 0, 1), primitive("add", if_odd, corner)))
        offset = _packed_item((0, 1, 2, 0, 2, 1), primitive("add", if_odd, corner))
    first = vertex.resources.implicit(Implicit.FIRST_VERTEX)
    assert first is not None
    index: Expression = primitive(
        "add", primitive("add", first, primitive("mul", number, how.stride)), offset
    )
    if how.is_indexed:
        indices = vertex.declare(vertex.resources.bind_words("<indices>"))
        index = cast("bitcast", element(indices, index), INT)
    vertex.set_counter(Builtin.VERTEX_INDEX, kept("vertex", index))

    shares = [
        primitive("choose", primitive("eq", corner, n), constant(FLOAT, 1), constant(FLOAT, 0))
        for n in range(3)
    ]
    for builtin, value in zip(OF_THE_PRIMITIVE, (number, gathered([*shares])), strict=True):
        if wanted := fragment.builtin(builtin):
            slot = Variable(
                builtin.value,
                value.type,
                Space.OUTPUT,
                location=next(varyings),
                interpolation="flat" if value.type is INT else "smooth",
            )
            vertex.prologue.append(ir.Assign(vertex.declare(slot), value))
            fragment.receive(wanted, [fragment.input(slot)])


def give_points_their_one_corner(fragment: StageBuilder) -> None:
    if (wanted := fragment.builtin(Builtin.BARYCENTRIC)) and wanted not in fragment.body.values:
        fragment.receive(wanted, [ir.Constant(_VEC3, (1.0, 0.0, 0.0))])


def _packed_item(items: tuple[int, ...], index: Expression) -> Expression:
    """`items[index]`, for items from 0 to 3. They are bits of one number, which is quicker than a table."""
    bits = constant(INT, sum(item << 2 * place for place, item in enumerate(items)))
    return primitive("bit_and", primitive("shr", bits, primitive("mul", index, 2)), 3)
