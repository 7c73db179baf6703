"""Lowers vertex and fragment stages: attributes, varyings, colours, and OpenGL's clip space."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from isoshade import ir
from isoshade.backend import Program
from isoshade.compiler.clipping import discard_clipped
from isoshade.compiler.corners import Unindexing, give_points_their_one_corner, unindex
from isoshade.compiler.layout import WordFormat, from_words, leaf_values, leaves_of, to_words
from isoshade.compiler.link import Linked, declared_in
from isoshade.compiler.pictures import number_pictures, pulled_leaf
from isoshade.compiler.resources import BoundResources, ResourceVariant
from isoshade.compiler.stage import StageBuilder
from isoshade.compiler.texels import saturated
from isoshade.compiler.uniforms import Implicit
from isoshade.compiler.workarounds.scissor import discard_outside, with_scissor
from isoshade.ir import FLOAT, INT, UINT, Builtin, Expression, Module, Space, Variable
from isoshade.ir.build import cast, component, constant, gathered, primitive


class GraphicsVariant(NamedTuple):
    """What the code must know of a draw.

    A `merged` program runs many draws as the instances of one. It takes each member of the user's
    uniforms as one more attribute, of uints, and forwards those of the fragment stage as flat varyings.
    """

    resources: ResourceVariant
    attributes: tuple[WordFormat, ...]  # one for each leaf
    sizes: tuple[int, ...]  # the components given for each leaf
    colors: tuple[int | None, ...]  # the location of each fragment output, or None to drop it
    points: bool
    merged: bool = False
    scissored: bool = False  # whether the fragment stage repeats the scissor test
    # In OpenGL's clip space, whether y = -1 is the last row, as in a window, or row 0, as in a texture.
    flips_y: bool = True
    places: tuple[tuple[int, int], ...] = ()  # the stride and the offset of each leaf that is pulled
    unindexing: Unindexing | None = None  # given exactly if the stages were linked as unindexed
    formats: tuple[str | None, ...] = ()  # of the target's colour images; None for one that is blended
    multisampled: bool = False


def lower_graphics(linked: Linked, variant: GraphicsVariant) -> Program:
    if variant.scissored:
        linked = with_scissor(linked)
    resources = BoundResources(linked, variant.resources)
    vertex, fragment = (StageBuilder(module, resources, variant.flips_y) for module in linked.modules)
    attributes, varyings = count(), count()
    number_pictures(vertex, fragment, varyings)
    if variant.unindexing:
        unindex(vertex, fragment, variant.unindexing, varyings)
    if variant.points:
        give_points_their_one_corner(fragment)
    fetch_attributes(vertex, iter(variant.attributes), attributes, variant.sizes, variant.places)
    slots: dict[Variable, list[Variable]] = {}
    for output, wanted in linked.varyings:
        if output not in slots:
            interpolation = output.interpolation if wanted.interpolation == "smooth" else wanted.interpolation
            centroid = variant.multisampled and (output.centroid or wanted.centroid)
            slots[output] = varying_slots(
                replace(output, interpolation=interpolation, centroid=centroid), varyings
            )
        receive_varying(fragment, wanted, slots[output])
    for output in declared_in(vertex.module, Space.OUTPUT):
        send_varying(vertex, output, slots.get(output, []))
    write_colors(fragment, variant.colors, variant.formats)
    discard_clipped(vertex, fragment, varyings)
    discard_outside(fragment)
    _clamp_depth(fragment)
    _size_points(vertex, variant.points)
    if not variant.points and (point_coord := fragment.builtin(Builtin.POINT_COORD)):
        fragment.private(point_coord)
    if linked.gl_clip_space:
        _from_gl_clip_space(vertex, variant.flips_y)
        if variant.flips_y:
            _count_rows_upwards(fragment)
        else:
            _mirror_orientation(fragment, variant.points)
    if variant.merged:
        _bind_merged(vertex, fragment, attributes, varyings)
    else:
        vertex.bind_resources()
        fragment.bind_resources()
    return resources.program(vertex.finish(), fragment.finish())


def fetch_attributes(
    vertex: StageBuilder,
    sources: Iterator[WordFormat],
    locations: Iterator[int],
    sizes: Sequence[int] = (),
    places: Sequence[tuple[int, int]] = (),
) -> None:
    given, placed = iter(sizes), iter(places)
    for variable in declared_in(vertex.module, Space.INPUT):
        leaves = []
        for name, leaf in leaves_of(variable.type, variable.name):
            source, scalar = next(sources), ir.scalar_of(leaf)
            type = ir.shaped(source.scalar(scalar), next(given, ir.size_of(leaf)))
            if variable in vertex.resources.linked.pulled:
                fetched = pulled_leaf(vertex, variable, type, *next(placed))
            else:
                fetched = vertex.declare(replace(variable, name=name, type=type, location=next(locations)))
            leaves.append(padded(source.read(fetched, scalar), leaf))
        vertex.receive(variable, leaves)


def padded(value: Expression, type: ir.Type) -> Expression:
    """Missing components come from (0, 0, 0, 1), as in OpenGL and Vulkan."""
    missing = (0, 0, 0, 1)[ir.size_of(value.type) : ir.size_of(type)]
    parts = [constant(ir.scalar_of(type), number) for number in missing]
    return ir.Construct(type, (value, *parts)) if parts else value


def varying_slots(varying: Variable, locations: Iterator[int]) -> list[Variable]:
    """The outputs that carry a varying's leaves."""
    slots = []
    for name, leaf in leaves_of(varying.type, varying.name):
        scalar = WordFormat.DECLARED.scalar(ir.scalar_of(leaf))
        interpolation = varying.interpolation if scalar is FLOAT else "flat"
        type = ir.shaped(scalar, ir.size_of(leaf))
        slots.append(
            Variable(
                name,
                type,
                Space.OUTPUT,
                varying.span,
                None,
                next(locations),
                interpolation,
                centroid=varying.centroid and interpolation != "flat",
            )
        )
    return slots


def send_varying(vertex: StageBuilder, output: Variable, slots: list[Variable]) -> None:
    if slots and slots[0].type == output.type:
        vertex.body.values[output] = vertex.declare(slots[0])
        return
    leaves = leaf_values(vertex.private(output))
    for slot, leaf in zip(slots, leaves, strict=False):  # no slots if nothing reads it
        vertex.epilogue.append(ir.Assign(vertex.declare(slot), to_words(leaf, ir.scalar_of(slot.type))))


def receive_varying(fragment: StageBuilder, wanted: Variable, slots: list[Variable]) -> None:
    pairs = zip(slots, leaves_of(wanted.type), strict=True)
    fragment.receive(
        wanted, [from_words(fragment.input(slot), ir.scalar_of(leaf)) for slot, (_, leaf) in pairs]
    )


def write_colors(
    fragment: StageBuilder, locations: Sequence[int | None], formats: Sequence[str | None] = ()
) -> None:
    for output, location in zip(declared_in(fragment.module, Space.OUTPUT), locations, strict=True):
        if location is None:
            fragment.private(output)
            continue
        scalar, size = ir.scalar_of(output.type), ir.size_of(output.type)
        color = fragment.declare(
            Variable(output.name or "color", ir.Vector(scalar, 4), Space.OUTPUT, location=location)
        )
        format = formats[location] if formats else None
        if size == 4 and saturated(color, format) is color:
            fragment.body.values[output] = color
        else:  # a channel that is not written would be undefined
            whole = padded(fragment.private(output), color.type)
            fragment.epilogue.append(ir.Assign(color, saturated(whole, format)))


def _clamp_depth(fragment: StageBuilder) -> None:
    """Vulkan leaves a depth outside 0 to 1 undefined."""
    if depth := fragment.builtin(Builtin.FRAG_DEPTH):
        within = primitive("min", primitive("max", fragment.private(depth), 0), 1)
        fragment.epilogue.append(ir.Assign(fragment.declare(depth), within))


def _size_points(vertex: StageBuilder, points: bool) -> None:
    size = vertex.builtin(Builtin.POINT_SIZE)
    wanted = vertex.private(size) if size else None
    if points:
        output = vertex.declare(Variable("point_size", FLOAT, Space.OUTPUT, builtin=Builtin.POINT_SIZE))
        vertex.epilogue.append(
            ir.Assign(output, primitive("max", wanted, 1) if wanted else constant(FLOAT, 1))
        )


def _from_gl_clip_space(vertex: StageBuilder, flips_y: bool) -> None:
    if position := vertex.builtin(Builtin.POSITION):
        given = vertex.private(position)
        x, y, z, w = (component(given, number) for number in range(4))
        depth = primitive("mul", primitive("add", z, w), 0.5)
        y = primitive("neg", y) if flips_y else y
        vertex.epilogue.append(ir.Assign(vertex.declare(position), gathered([x, y, depth, w])))


def _mirror_orientation(fragment: StageBuilder, points: bool) -> None:
    """Unflipped, the image holds OpenGL's picture upside down, so its fronts and its tops are reversed."""
    if facing := fragment.builtin(Builtin.FRONT_FACING):
        given = fragment.declare(facing)
        fragment.prologue.append(ir.Assign(fragment.private(facing), primitive("not", given)))
    if points and (coord := fragment.builtin(Builtin.POINT_COORD)):
        given = fragment.declare(coord)
        mirrored = gathered([component(given, 0), primitive("sub", constant(FLOAT, 1), component(given, 1))])
        fragment.prologue.append(ir.Assign(fragment.private(coord), mirrored))


def _count_rows_upwards(fragment: StageBuilder) -> None:
    height = fragment.resources.implicit(Implicit.TARGET_HEIGHT)
    if height and (coord := fragment.builtin(Builtin.FRAG_COORD)):
        given = fragment.declare(coord)
        x, y, z, w = (component(given, number) for number in range(4))
        y = primitive("sub", cast("convert", height, FLOAT), y)
        fragment.prologue.append(ir.Assign(fragment.private(coord), gathered([x, y, z, w])))


def merged_members(linked: Linked, module: Module | None = None) -> list[Variable]:
    """The members of the user's uniforms: all of them, or those that one stage declares."""
    names = {v.name for v in module.variables if v.space is Space.UNIFORM} if module else linked.inputs
    return [
        member
        for field in linked.uniforms
        if not field.implicit and field.name in names
        for member in field.members
    ]


def _bind_merged(
    vertex: StageBuilder, fragment: StageBuilder, attributes: Iterator[int], varyings: Iterator[int]
) -> None:
    linked = vertex.resources.linked
    fetched: dict[Variable, Expression] = {}
    forwarded: dict[Variable, Expression] = {}
    for member in merged_members(linked):
        type = ir.shaped(UINT, ir.size_of(member.type))  # fetching floats could change a NaN's bits
        attribute = Variable(member.name, type, Space.INPUT, location=next(attributes), per_instance=True)
        fetched[member] = vertex.declare(attribute)
    for member in merged_members(linked, fragment.module):
        [slot] = varying_slots(Variable(member.name, fetched[member].type), varyings)
        vertex.prologue.append(ir.Assign(vertex.declare(slot), fetched[member]))
        forwarded[member] = fragment.input(slot)
    vertex.bind_resources(lambda member: from_words(fetched[member], ir.scalar_of(member.type)))
    fragment.bind_resources(lambda member: from_words(forwarded[member], ir.scalar_of(member.type)))
    if instance := vertex.builtin(Builtin.INSTANCE_INDEX):
        vertex.receive(instance, [constant(INT, 0)])
