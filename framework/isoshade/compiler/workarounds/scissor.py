"""A scissor test in the shader. With multisampling, Mesa 22.3's own lets half a pixel through."""

from isoshade import ir
from isoshade.compiler.link import Linked
from isoshade.compiler.stage import StageBuilder
from isoshade.compiler.uniforms import Implicit, lay_out
from isoshade.ir import INT, Builtin, Space, Variable
from isoshade.ir.build import cast, component, load, primitive

# Each edge, in the order of its uniform, with its axis and the comparison that is true outside it.
_EDGES = (("left", 0, "lt"), ("top", 1, "lt"), ("right", 0, "ge"), ("bottom", 1, "ge"))


def with_scissor(linked: Linked) -> Linked:
    fields = [(field.name, field.implicit, field.type) for field in linked.uniforms]
    return linked._replace(
        uniforms=lay_out([*fields, *((edge, Implicit.SCISSOR, INT) for edge, _, _ in _EDGES)])
    )


def discard_outside(fragment: StageBuilder) -> None:
    if not fragment.resources.implicit(Implicit.SCISSOR, "left"):
        return
    coord = fragment.builtin(Builtin.FRAG_COORD)
    if coord is None:
        coord = Variable("frag_coord", ir.Vector(ir.FLOAT, 4), Space.INPUT, builtin=Builtin.FRAG_COORD)
        fragment.declare(coord)
    outside = [
        primitive(
            side,
            cast("convert", component(load(coord), axis), INT),
            fragment.resources.implicit(Implicit.SCISSOR, edge) or 0,
        )
        for edge, axis, side in _EDGES
    ]
    fragment.discard_last(outside)
