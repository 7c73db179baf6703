"""Tells the stages which picture of a batch they draw, and fetches the attributes that depend on that."""

from collections.abc import Iterator

from isoshade import ir
from isoshade.compiler.stage import StageBuilder
from isoshade.compiler.uniforms import Implicit
from isoshade.ir import INT, Builtin, Expression, Space, Variable
from isoshade.ir.build import cast, constant, element, gathered, primitive


def number_pictures(vertex: StageBuilder, fragment: StageBuilder, varyings: Iterator[int]) -> None:
    """A large batch is drawn in parts. A picture's layer is its place in the image that holds its part."""
    batching = vertex.resources.linked.batching
    if batching is None:
        return
    stages = [vertex, fragment] if needs_picture(fragment.module, batching.each) else [vertex]
    if batching.method == "driver":
        for stage in stages:
            stage.picture = stage.layer = stage.counter(Builtin.BATCH_INDEX)
        return
    in_part: list[Expression] = [constant(INT, 0)] * 2
    if batching.method == "instances":
        in_part[0] = _split_instance(vertex)
        if fragment in stages:
            slot = Variable("picture", INT, Space.OUTPUT, location=next(varyings), interpolation="flat")
            vertex.prologue.append(ir.Assign(vertex.declare(slot), in_part[0]))
            in_part[1] = fragment.input(slot)
    for stage, number in zip(stages, in_part, strict=False):
        stage.picture = primitive("add", _implicit(stage, Implicit.FIRST_PICTURE), number)
        stage.layer = primitive("add", _implicit(stage, Implicit.FIRST_LAYER), number)


def needs_picture(module: ir.Module, each: frozenset[str]) -> bool:
    return any(
        variable.builtin is Builtin.BATCH_INDEX
        or (variable.name in each and variable.space in (Space.UNIFORM, Space.STORAGE, Space.TEXTURE))
        for variable in module.variables
    )


def _split_instance(vertex: StageBuilder) -> Expression:
    """Divides the driver's instance into the user's instance and a picture, and gives the picture."""
    drawn, pictures = vertex.counter(Builtin.INSTANCE_INDEX), _implicit(vertex, Implicit.PICTURES)
    instance = vertex.computed_once("instance", primitive("quotient", drawn, pictures))
    picture = vertex.computed_once("picture", primitive("sub", drawn, primitive("mul", instance, pictures)))
    layer = vertex.declare(Variable("layer", INT, Space.OUTPUT, builtin=Builtin.LAYER))
    vertex.prologue.append(ir.Assign(layer, picture))
    vertex.set_counter(Builtin.INSTANCE_INDEX, instance)
    return picture


def pulled_leaf(
    vertex: StageBuilder, attribute: Variable, type: ir.Type, stride: int, offset: int
) -> Expression:
    """One scalar or vector of an attribute, read from storage. `stride` and `offset` are in bytes."""
    index = vertex.counter(Builtin.INSTANCE_INDEX if attribute.per_instance else Builtin.VERTEX_INDEX)
    if pitch := vertex.resources.implicit(Implicit.PITCH, attribute.name):
        index = primitive("add", primitive("mul", vertex.picture, pitch), index)
    words, first = vertex.storage(attribute.name), primitive("mul", index, stride // 4)
    fetched = [element(words, primitive("add", first, offset // 4 + n)) for n in range(ir.size_of(type))]
    return vertex.computed_once(attribute.name, cast("bitcast", gathered(fetched), ir.scalar_of(type)))


def _implicit(stage: StageBuilder, kind: Implicit) -> Expression:
    value = stage.resources.implicit(kind)
    assert value is not None
    return value
