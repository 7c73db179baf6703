"""A pipeline's vertex and fragment stages, as functions that the rasteriser's kernels can call."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import count

from isoshade import ir
from isoshade.backend import PipelineSpec
from isoshade.ir import BOOL, FLOAT, INT, UINT, UINT64, Builtin, Expression, Function, Space, Variable
from isoshade.ir.build import FALSE, TRUE, cast, component, constant, gathered, load, part, primitive
from isoshade.lang import reflection
from isoshade.operations import sequence_type, tuple_of
from isoshade.raster.kernels import memory
from isoshade.raster.kernels.assembly import Origin, picture_number
from isoshade.raster.kernels.sampling import ImageAccess
from isoshade.raster.kernels.uniforms import UniformBlock
from isoshade.raster.kernels.variant import Stages
from isoshade.raster.linking.derivatives import LANES, has_derivatives, in_lockstep
from isoshade.raster.linking.discards import Demotion, discards
from isoshade.raster.linking.images import Embedding, add_image
from isoshade.raster.linking.modules import lowered

_ORIGIN = reflection.type_of(Origin)
_VEC2, _VEC4 = ir.Vector(FLOAT, 2), ir.Vector(FLOAT, 4)
_OWN_SPACES = (Space.INPUT, Space.OUTPUT, Space.PRIVATE)
FIRST_COLOR = 2  # among the fragment stage's results


def stores(module: ir.Module) -> bool:
    return any(
        isinstance(node, ir.ImageStore | ir.Atomic)
        or (isinstance(node, ir.Assign) and (root := ir.root_of(node.place)) and root.space is Space.STORAGE)
        for node in ir.walk(*module.entry.body, calls=True)
    )


def writes_depth(module: ir.Module) -> bool:
    return any(variable.builtin is Builtin.FRAG_DEPTH for variable in module.variables)


def color_outputs(module: ir.Module) -> list[Variable]:
    return [each for each in module.variables if each.space is Space.OUTPUT and each.location is not None]


class Resources:
    """Adds to a block the addresses of what a draw binds: attributes, buffers, textures and images.

    If the block is `in_memory`, it is a table's entry for the draw, and the draw's uniforms are in memory
    too. Otherwise they follow it, as more of the kernel's own uniforms.
    """

    def __init__(
        self, spec: PipelineSpec, accesses: Sequence[ImageAccess], block: UniformBlock, in_memory: bool
    ) -> None:
        program = spec.program
        self.in_memory = in_memory
        self.attributes = [block.add("attribute", UINT64) for _ in spec.attributes]
        self.buffers = {each.binding: block.add(each.name, UINT64) for each in program.buffers}
        pairs = zip((*program.textures, *program.images), accesses, strict=True)
        self.images = {each.binding: add_image(block, each.name, access) for each, access in pairs}
        # One buffer may be bound twice, so a store to any may be a store to all.
        self.are_written = any(each.written for each in program.buffers)
        block.align()
        self.members, self.packer = set(block.members), block.packer()
        uniforms = [each for each in program.modules[0].variables if each.space is Space.UNIFORM]
        self.uniforms = (
            {} if in_memory else {each.offset: block.add(each.name, each.type) for each in uniforms}
        )


def link_stages(spec: PipelineSpec, resources: Resources) -> Stages:
    vertex, fragment = spec.program.modules
    varyings = VaryingLists(fragment)
    function, derivatives = _fragment_function(fragment, resources, varyings)
    floats = [each for each in varyings.interpolated for _ in range(ir.size_of(each.type))]
    return Stages(
        _vertex_function(spec, _Stage(vertex, resources), varyings),
        function,
        sum(ir.size_of(each.type) for each in varyings.interpolated if each.interpolation == "smooth"),
        varyings.counts[0],
        varyings.counts[1],
        derivatives,
        discards(*fragment.entry.body),
        writes_depth(fragment),
        stores(fragment),
        tuple(number for number, each in enumerate(floats) if each.centroid),
    )


class VaryingLists:
    """Those that the fragment stage takes, laid out as one tuple: the floats, and then the flat words."""

    def __init__(self, fragment: ir.Module) -> None:
        inputs = [each for each in fragment.variables if each.space is Space.INPUT and not each.builtin]
        self.interpolated = [v for kind in ("smooth", "linear") for v in inputs if v.interpolation == kind]
        self.flat = [each for each in inputs if each.interpolation == "flat"]
        self.flat += [each for each in fragment.variables if each.builtin is Builtin.PRIMITIVE_INDEX]
        self.lists = (self.interpolated, FLOAT), (self.flat, UINT)
        # With one of each at least, the tuple is a struct. A long array would be kept out of registers.
        self.counts = [max(sum(ir.size_of(each.type) for each in listed), 1) for listed, _ in self.lists]
        self.type = sequence_type([FLOAT] * self.counts[0] + [UINT] * self.counts[1])


class _Stage(Embedding):
    """One stage, whose inputs and outputs become privates."""

    def __init__(self, module: ir.Module, resources: Resources) -> None:
        # A vertex is shaded again for each use, and must come out the same, or its triangles would part.
        super().__init__(resources.images, all_exact=module.stage == "vertex")
        self.source, self.resources = module, resources
        self.origin = Variable("origin", _ORIGIN)
        self.prologue: list[ir.Statement] = []  # finds the draw's resources
        self.privates: dict[Variable, Variable] = {}
        self._bases = [Variable(name, UINT64, Space.PRIVATE) for name in ("resources", "record")]
        if resources.in_memory:
            self.prologue += [
                ir.Assign(load(base), part(load(self.origin), 2 + n)) for n, base in enumerate(self._bases)
            ]
        for variable in module.variables:
            if variable.space in _OWN_SPACES:
                self.privates[variable] = Variable(variable.name, variable.type, Space.PRIVATE)
                self.variables[variable] = self.privates[variable]
            elif variable.space is Space.UNIFORM and not resources.in_memory:
                self.variables[variable] = resources.uniforms[variable.offset]
            elif variable.space is Space.STORAGE:
                address = Variable(variable.name, UINT64, Space.PRIVATE)
                self.prologue.append(
                    ir.Assign(load(address), self.expression(load(resources.buffers[variable.binding])))
                )
                self.variables[variable] = replace(
                    variable, binding=None, address=address, written=resources.are_written
                )

    def expression(self, old: Expression) -> Expression:
        if self.resources.in_memory:
            match old:
                case ir.Index(base=ir.Load(variable=Variable(space=Space.UNIFORM) as member)):
                    return self._read(member, old.type, self.expression(old.index))
                case ir.Load(variable=Variable(space=Space.UNIFORM) as member):
                    return self._read(member, old.type, None)
        return super().expression(old)

    def _read(self, member: Variable, type: ir.Type, index: Expression | None) -> Expression:
        base = self._bases[0 if member in self.resources.members else 1]
        size = ir.size_of(type)
        stored = ir.Vector(ir.scalar_of(type), 4) if size == 3 else type  # records are padded to 16 bytes
        first = constant(INT, (member.offset or 0) // ir.padded(stored)[0])
        value = ir.Call(
            stored, memory.reader(stored), (load(base), primitive("add", first, index) if index else first)
        )
        return ir.Swizzle(type, value, (0, 1, 2)) if size == 3 else value

    def run(self, entry: Function, inputs: dict[Builtin | int | None, Expression]) -> Iterator[ir.Statement]:
        """One invocation. `inputs` go by built-in or location."""
        inputs[Builtin.BATCH_INDEX] = ir.Call(INT, _picture_number(), ())
        for variable, private in self.privates.items():
            is_input = variable.space is Space.INPUT
            start = (
                inputs[variable.builtin or variable.location]
                if is_input
                else load(Variable("zero", variable.type))
            )
            yield ir.Assign(load(private), start)
        yield ir.Invoke(entry, ())

    def output(self, which: Builtin | int | None, type: ir.Type) -> Expression:
        """By built-in or location. One that the stage lacks is zero."""
        for variable, private in self.privates.items():
            if variable.space is Space.OUTPUT and (variable.builtin or variable.location) == which:
                return load(private)
        return load(Variable("zero", type))


def _vertex_function(spec: PipelineSpec, stage: _Stage, varyings: VaryingLists) -> Function:
    index, instance = Variable("index", INT), Variable("instance", INT)
    number_of_primitive = Variable("primitive", INT)
    inputs: dict[Builtin | int | None, Expression] = {
        Builtin.VERTEX_INDEX: load(index),
        Builtin.INSTANCE_INDEX: load(instance),
    }
    for location, (type, stride, per_instance) in enumerate(spec.attributes):
        address, scalar = stage.expression(load(stage.resources.attributes[location])), ir.scalar_of(type)
        first = primitive("mul", load(instance if per_instance else index), stride // 4)
        words = [(address, primitive("add", first, number)) for number in range(ir.size_of(type))]
        inputs[location] = gathered([ir.Call(scalar, memory.reader(scalar), word) for word in words])
    numbers: list[Expression] = []
    for listed, scalar in varyings.lists:
        sent = [load(number_of_primitive) if v.builtin else stage.output(v.location, v.type) for v in listed]
        outputs = [cast("bitcast", each, scalar) for each in sent]
        parts = [component(each, n) for each in outputs for n in range(ir.size_of(each.type))]
        numbers += parts or [constant(scalar, 0)]
    result = tuple_of(
        stage.output(Builtin.POSITION, _VEC4), stage.output(Builtin.POINT_SIZE, FLOAT), tuple_of(*numbers)
    )
    body = (*stage.prologue, *stage.run(stage.function(stage.source.entry), inputs), ir.Return(result))
    return Function("vertex", (stage.origin, index, instance, number_of_primitive), result.type, body)


def _fragment_function(
    module: ir.Module, resources: Resources, varyings: VaryingLists
) -> tuple[Function, bool]:
    """Also says whether it takes derivatives."""
    stage = _Stage(module, resources)
    derivatives = has_derivatives(*stage.function(module.entry).body)
    discarded, silent = Variable("discarded", BOOL, Space.PRIVATE), Variable("silent", BOOL, Space.PRIVATE)
    entry = module.entry
    if discards(*entry.body) or (derivatives and stores(module)):
        entry = Demotion(discarded, silent, goes_on=derivatives).function(entry)
    given = Variable("inputs", sequence_type([_VEC4, BOOL, _VEC2, varyings.type]))
    builtins = Builtin.FRAG_COORD, Builtin.FRONT_FACING, Builtin.POINT_COORD
    inputs: dict[Builtin | int | None, Expression] = {
        each: part(load(given), n) for n, each in enumerate(builtins)
    }
    # Lines and triangles have the shares of their second and third corners in place of a point's coordinates.
    second, third = (component(inputs[Builtin.POINT_COORD], axis) for axis in (0, 1))
    first = primitive("sub", primitive("sub", constant(FLOAT, 1), second), third)
    inputs[Builtin.BARYCENTRIC] = gathered([first, second, third])
    for listed, start in ((varyings.interpolated, 0), (varyings.flat, varyings.counts[0])):
        numbers = (part(part(load(given), len(builtins)), n) for n in count(start))
        for each in listed:
            value = gathered([next(numbers) for _ in range(ir.size_of(each.type))])
            inputs[each.builtin or each.location] = cast("bitcast", value, ir.scalar_of(each.type))
    colors = [stage.output(each.location, each.type) for each in color_outputs(module)]
    result = tuple_of(load(discarded), stage.output(Builtin.FRAG_DEPTH, FLOAT), *colors)
    is_neighbour = Variable("is_neighbour", BOOL)
    flags = ir.Assign(load(discarded), FALSE), ir.Assign(load(silent), load(is_neighbour))
    body = (*flags, *stage.run(stage.function(entry), inputs), ir.Return(result))
    if not derivatives:
        return Function("fragment", (stage.origin, given), result.type, (*stage.prologue, *body)), False
    lanes, flips = [replace(given) for _ in LANES], Variable("flips", _VEC2)
    arguments = list(map(load, lanes)), [TRUE if lane else FALSE for lane in LANES]
    one_lane = Function("fragment", (given, is_neighbour), result.type, body)
    body = in_lockstep(one_lane, arguments, load(flips), [*stage.privates.values(), discarded, silent])
    return Function(
        "fragment", (stage.origin, *lanes, flips), result.type, (*stage.prologue, *body), exact=entry.exact
    ), True


@cache
def _picture_number() -> Function:
    return lowered(picture_number)
