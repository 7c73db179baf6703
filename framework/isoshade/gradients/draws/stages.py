"""A pipeline's stages as functions, before lowering, so that they can still be differentiated."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from isoshade import ir
from isoshade.compiler import Linked, WordFormat, declared_in, leaves_of
from isoshade.compiler.graphics import padded
from isoshade.compiler.indices import clamped
from isoshade.compiler.layout import from_leaves, from_words, leaf_values, to_words
from isoshade.gradients.draws.kernels.library import buffer
from isoshade.gradients.draws.kernels.variant import Stages, pictures
from isoshade.gradients.draws.textures import TextureForm, textures_as_storage
from isoshade.gradients.kernels.words import storage
from isoshade.ir import BOOL, FLOAT, INT, Builtin, Expression, Function, Space, Variable
from isoshade.ir.build import component, constant, element, gathered, load, part, primitive
from isoshade.operations import expand, sequence_type, tuple_of
from isoshade.raster.linking.copying import Renaming
from isoshade.raster.linking.derivatives import LANES, has_derivatives, in_lockstep
from isoshade.raster.linking.discards import Demotion, discards

_VEC2, _VEC3, _VEC4 = (ir.Vector(FLOAT, size) for size in (2, 3, 4))
# What the fragment stage is given, ahead of its varyings.
_BUILTINS: dict[Builtin, ir.Type] = {
    Builtin.FRAG_COORD: _VEC4,
    Builtin.FRONT_FACING: BOOL,
    Builtin.POINT_COORD: _VEC2,
    Builtin.BARYCENTRIC: _VEC3,
    Builtin.PRIMITIVE_INDEX: INT,
}
_PER_PRIMITIVE = Builtin.FRONT_FACING, Builtin.BARYCENTRIC, Builtin.PRIMITIVE_INDEX


class AttributeForm(NamedTuple):
    """Where the leaves of an attribute lie, in words."""

    stride: int
    sources: tuple[WordFormat, ...]
    sizes: tuple[int, ...]
    offsets: tuple[int, ...]

    def scalars(self, type: ir.Type) -> list[ir.Scalar]:
        """What each leaf is fetched as."""
        pairs = zip(self.sources, leaves_of(type), strict=True)
        return [source.scalar(ir.scalar_of(leaf)) for source, (_, leaf) in pairs]


class InputForms(NamedTuple):
    """All that the stages must know of a draw's inputs."""

    attributes: tuple[tuple[str, AttributeForm], ...]
    textures: tuple[tuple[str, TextureForm], ...]
    each: frozenset[str]


def words_of_attribute(name: str, scalar: ir.Scalar) -> Variable:
    """Its floats keep its name. An attribute of structs may have integers too, which are bound apart."""
    words: Variable = storage(name, FLOAT) if scalar is FLOAT else buffer(f"{scalar}s of {name}", scalar)
    return words


def link_stages(linked: Linked, forms: InputForms, flips_y: bool) -> Stages:
    """`flips_y` is for OpenGL's clip space, where it says that y = -1 is the last row."""
    vertex, fragment = (_Stage(module, forms, flips_y) for module in linked.modules)
    varyings = _Varyings(linked)
    function, lanes = _fragment_function(fragment, varyings)
    builtins = {each.builtin for each in fragment.source.variables}
    has_steps = not builtins.isdisjoint(_PER_PRIMITIVE)
    return Stages(
        vertex=_vertex_function(vertex, varyings),
        fragment=function,
        perspective_count=varyings.perspective,
        interpolated_count=varyings.interpolated,
        float_count=varyings.floats,
        word_count=len(varyings.numbers) - varyings.floats,
        has_derivatives=lanes,
        is_continuous=not has_steps and not has_derivatives(*fragment.own_code.body),
        discards=discards(*fragment.source.entry.body),
        writes_depth=Builtin.FRAG_DEPTH in builtins,
    )


class _Varyings:
    """Their numbers in one tuple: floats with perspective, linear ones, flat ones, and then integers.

    It ends with a spare integer, so that it is never empty.
    """

    def __init__(self, linked: Linked) -> None:
        self.outputs = {wanted: output for output, wanted in linked.varyings}
        ranked = []
        for output, wanted in linked.varyings:
            interpolation = output.interpolation if wanted.interpolation == "smooth" else wanted.interpolation
            for number, (_, leaf) in enumerate(leaves_of(wanted.type)):
                is_float = ir.scalar_of(leaf) is FLOAT
                rank = ("smooth", "linear", "flat").index(interpolation) if is_float else 3
                ranked += [(rank, (wanted, number, axis)) for axis in range(ir.size_of(leaf))]
        ranked.sort(key=lambda pair: pair[0])
        self.numbers = [number for _, number in ranked]  # each is (a fragment input, a leaf, a component)
        self.perspective, self.interpolated, self.floats = (
            sum(rank <= most for rank, _ in ranked) for most in range(3)
        )
        self.type = sequence_type([FLOAT] * self.floats + [INT] * (len(ranked) - self.floats + 1))

    def sent(self, stage: "_Stage") -> Expression:
        leaves = {wanted: leaf_values(load(stage.privates[each])) for wanted, each in self.outputs.items()}
        values = [component(leaves[wanted][leaf], axis) for wanted, leaf, axis in self.numbers]
        words = [to_words(each, INT) for each in values[self.floats :]]
        return ir.Construct(self.type, (*values[: self.floats], *words, constant(INT, 0)))

    def received(self, given: Expression) -> dict[Variable | Builtin, Expression]:
        found = {number: part(given, place) for place, number in enumerate(self.numbers)}

        def leaves(wanted: Variable) -> Iterator[Expression]:
            for number, (_, leaf) in enumerate(leaves_of(wanted.type)):
                words = gathered([found[wanted, number, axis] for axis in range(ir.size_of(leaf))])
                yield from_words(words, ir.scalar_of(leaf))

        return {wanted: from_leaves(wanted.type, leaves(wanted)) for wanted in self.outputs}


class _Stage(Renaming):
    """One stage, whose inputs and outputs become privates, and which finds its own picture's inputs."""

    def __init__(self, module: ir.Module, forms: InputForms, flips_y: bool) -> None:
        self.source, self.forms, self._flips_y = module, forms, flips_y
        self.picture = Variable("picture", INT)
        self._picture = load(Variable("picture", INT, Space.PRIVATE))
        self.prologue: list[ir.Statement] = [ir.Assign(self._picture, load(self.picture))]
        self.privates = {
            each: Variable(each.name, each.type, Space.PRIVATE, each.span)
            for each in module.variables
            if each.space in (Space.INPUT, Space.OUTPUT, Space.PRIVATE)
        }
        by_picture = {}
        for each in module.variables:
            if each.space is Space.UNIFORM and each.name in forms.each:
                by_picture[each] = Variable(each.name, each.type, Space.PRIVATE)
                values = Variable(each.name, ir.Array(each.type, None), Space.STORAGE, each.span)
                self.prologue.append(ir.Assign(load(by_picture[each]), element(load(values), self._picture)))
        super().__init__(self.privates | by_picture)
        self.own_code = self.function(module.entry)
        self.entry = textures_as_storage(module, self.own_code, dict(forms.textures), self._picture)

    def expression(self, old: Expression) -> Expression:
        match old:
            case ir.Operation(name="fwidth"):
                return self.expression(expand(old))
            case ir.Operation(name="dfdy") if self._flips_y:
                return primitive("neg", super().expression(old))
            case ir.Length() if old.variable.name in self.forms.each:
                return _length_in_a_picture(old.variable)
            case ir.Index(base=ir.Load(variable=Variable(space=Space.STORAGE) as held)):
                if held.name in self.forms.each:
                    length = _length_in_a_picture(held)
                    index = clamped(self.expression(old.index), length)
                    return replace(
                        old, index=primitive("add", primitive("mul", self._picture, length), index)
                    )
        return super().expression(old)

    def run(self, entry: Function, inputs: Mapping[Variable | Builtin, Expression]) -> Iterator[ir.Statement]:
        """One invocation."""
        given = {**inputs, Builtin.BATCH_INDEX: self._picture}
        for variable, private in self.privates.items():
            is_input = variable.space is Space.INPUT
            start = given[variable.builtin or variable] if is_input else load(Variable("zero", variable.type))
            yield ir.Assign(load(private), start)
        yield ir.Invoke(entry, ())

    def output(self, builtin: Builtin, type: ir.Type) -> Expression:
        """One that the stage lacks is zero."""
        found = (private for each, private in self.privates.items() if each.builtin is builtin)
        return load(next(found, Variable("zero", type)))


def _length_in_a_picture(held: Variable) -> Expression:
    return primitive("quotient", ir.Length(INT, held), load(pictures))


def _vertex_function(stage: _Stage, varyings: _Varyings) -> Function:
    index, instance = Variable("index", INT), Variable("instance", INT)
    inputs: dict[Variable | Builtin, Expression] = {
        Builtin.VERTEX_INDEX: load(index),
        Builtin.INSTANCE_INDEX: load(instance),
    }
    for each in declared_in(stage.source, Space.INPUT):
        inputs[each] = _fetched(stage, each, load(instance if each.per_instance else index))
    outputs = stage.output(Builtin.POSITION, _VEC4), stage.output(Builtin.POINT_SIZE, FLOAT)
    result = tuple_of(*outputs, varyings.sent(stage))
    body = (*stage.prologue, *stage.run(stage.entry, inputs), ir.Return(result))
    return Function("vertex", (stage.picture, index, instance), result.type, body)


def _fetched(stage: _Stage, attribute: Variable, index: Expression) -> Expression:
    form, name = dict(stage.forms.attributes)[attribute.name], attribute.name
    scalars = form.scalars(attribute.type)
    held = {scalar: words_of_attribute(name, scalar) for scalar in scalars}
    first: Expression = primitive("mul", index, form.stride)
    if name in stage.forms.each:
        before = primitive("mul", load(stage.picture), _length_in_a_picture(held[scalars[0]]))
        first = primitive("add", before, first)
    leaves = []
    for (_, leaf), scalar, source, size, offset in zip(
        leaves_of(attribute.type), scalars, form.sources, form.sizes, form.offsets, strict=True
    ):
        words = [element(load(held[scalar]), primitive("add", first, offset + n)) for n in range(size)]
        leaves.append(padded(source.read(gathered(words), ir.scalar_of(leaf)), leaf))
    return from_leaves(attribute.type, iter(leaves))


def _fragment_function(stage: _Stage, varyings: _Varyings) -> tuple[Function, bool]:
    """Also says whether it takes derivatives."""
    entry, has_lanes = stage.entry, has_derivatives(*stage.entry.body)
    flags = [Variable(name, BOOL, Space.PRIVATE) for name in ("discarded", "silent")]
    if discards(*entry.body):
        entry = Demotion(flags[0], flags[1], goes_on=has_lanes).function(entry)
    given = Variable("inputs", sequence_type([*_BUILTINS.values(), varyings.type]))
    inputs: dict[Variable | Builtin, Expression] = {
        **dict(zip(_BUILTINS, (part(load(given), n) for n in count()), strict=False)),
        **varyings.received(part(load(given), len(_BUILTINS))),
    }
    colors = [
        padded(load(stage.privates[each]), _VEC4) if ir.scalar_of(each.type) is FLOAT else constant(_VEC4, 0)
        for each in declared_in(stage.source, Space.OUTPUT)
    ]
    result = tuple_of(ir.Construct(_VEC4, (stage.output(Builtin.FRAG_DEPTH, FLOAT),)), *colors)
    start = [ir.Assign(load(each), ir.Constant(BOOL, False)) for each in flags]
    body = (*start, *stage.run(entry, inputs), ir.Return(result))
    if not has_lanes:
        return Function("fragment", (stage.picture, given), result.type, (*stage.prologue, *body)), False
    lanes, flips = [replace(given) for _ in LANES], Variable("flips", _VEC2)
    one_lane = Function("fragment", (given,), result.type, body)
    body = in_lockstep(one_lane, [list(map(load, lanes))], load(flips), [*stage.privates.values(), *flags])
    return Function("fragment", (stage.picture, *lanes, flips), result.type, (*stage.prologue, *body)), True
