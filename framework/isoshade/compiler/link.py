"""Checks that stages fit together, and gathers what the host must pass to them."""

from collections.abc import Sequence
from typing import NamedTuple

from isoshade import ir
from isoshade.compiler.batching import Batching
from isoshade.compiler.layout import words_in
from isoshade.compiler.members import qualify_clashing_members
from isoshade.compiler.uniforms import Implicit, UniformField, lay_out
from isoshade.errors import ShaderError, nearest
from isoshade.ir import INT, Builtin, Module, Space, Variable

_IVEC3 = ir.Vector(INT, 3)
_BOUND = (Space.STORAGE, Space.TEXTURE, Space.IMAGE)
_RESOURCES = (Space.UNIFORM, *_BOUND)


class Linked(NamedTuple):
    """Stages that fit. Inputs of one name in two stages are one input."""

    modules: tuple[Module, ...]
    inputs: dict[str, Variable]
    attributes: tuple[Variable, ...]
    uniforms: tuple[UniformField, ...]
    buffers: tuple[Variable, ...]  # storage, then the uniforms that are too large or too many for the block
    textures: tuple[Variable, ...]
    images: tuple[Variable, ...]
    varyings: tuple[tuple[Variable, Variable], ...]  # (vertex output, fragment input)
    written: frozenset[str]  # the buffers and images that are stored to
    storing: frozenset[ir.Stage]  # the stages that do it
    barriers: bool
    gl_clip_space: bool
    exact: bool  # whether floats are rounded after each operation
    batching: Batching | None = None  # None for a plain target
    pulled: tuple[Variable, ...] = ()  # the attributes that are read as storage, bound after `buffers`
    unindexed: bool = False  # whether each primitive is drawn from vertices of its own
    updated_images: frozenset[str] = frozenset()  # those that have atomics
    float_sums: frozenset[str] = frozenset()  # the buffers and shared variables that have atomics on floats

    @property
    def each(self) -> frozenset[str]:
        """The inputs that have a value for each picture of a batch."""
        return self.batching.each if self.batching else frozenset()

    @property
    def uniform_size(self) -> int:
        return sum(field.size for field in self.uniforms)


def link(
    modules: Sequence[Module],
    uniform_limit: int,
    gl_clip_space: bool = False,
    exact: bool = True,
    batching: Batching | None = None,
    stored: frozenset[str] = frozenset(),
    unindexed: bool = False,
) -> Linked:
    """Links (vertex, fragment), or any one stage on its own. The `stored` uniforms become buffers."""
    if modules[-1].stage == "fragment":
        _check_colors(declared_in(modules[-1], Space.OUTPUT))
    modules = qualify_clashing_members(modules)
    inputs = _host_inputs(modules)
    written: set[str] = set()
    storing: set[ir.Stage] = set()
    levelled: set[str] = set()
    barriers = False
    atomics: list[ir.Atomic] = []
    for module in modules:
        if module.stage != "compute" and all(variable.space not in _BOUND for variable in module.variables):
            continue  # most stages have no buffer, texture or barrier, and need no search
        for node in ir.walk(*module.entry.body, calls=True):
            if isinstance(node, ir.Atomic):
                atomics.append(node)
            if (changed := stored_by(node)) and changed.address is None:
                written.add(changed.name)
                storing.add(module.stage)
            elif isinstance(node, ir.TextureRead) and may_use_other_level(node):
                levelled.add(node.variable.name)
            elif isinstance(node, ir.Barrier):
                barriers = True

    def of(space: Space) -> tuple[Variable, ...]:
        return tuple(variable for variable in inputs.values() if variable.space is space)

    implicit: list[tuple[str, Implicit | None, ir.Type]] = [
        (v.name, Implicit.LENGTH, INT) for v in of(Space.STORAGE)
    ]
    implicit += [(name, Implicit.TOP_LEVEL, INT) for name in sorted(levelled)]
    if gl_clip_space and any(v.builtin is Builtin.FRAG_COORD for v in modules[-1].variables):
        implicit.append(("", Implicit.TARGET_HEIGHT, INT))
    if modules[0].stage == "compute":
        implicit += [("", Implicit.SIZE, _IVEC3), ("", Implicit.FIRST_GROUP, _IVEC3)]
    if batching:
        implicit += [(name, kind, INT) for name, kind in batching.implicit(inputs, unindexed)]
    if unindexed:
        implicit.append(("", Implicit.FIRST_VERTEX, INT))

    def in_storage(space: Space) -> tuple[Variable, ...]:
        return tuple(filter(batching.reads_from_storage, of(space))) if batching else ()

    by_picture = in_storage(Space.UNIFORM)
    on_device = tuple(variable for variable in of(Space.UNIFORM) if variable.name in stored)
    in_block = tuple(variable for variable in of(Space.UNIFORM) if variable not in by_picture + on_device)
    uniforms, spilled = _fit_block(in_block, implicit, uniform_limit)
    return Linked(
        modules=tuple(modules),
        inputs=inputs,
        attributes=of(Space.INPUT),
        uniforms=uniforms,
        buffers=of(Space.STORAGE) + spilled + on_device + by_picture,
        textures=of(Space.TEXTURE),
        images=of(Space.IMAGE),
        varyings=_varyings(*modules) if len(modules) == 2 else (),
        written=frozenset(written),
        storing=frozenset(storing),
        barriers=barriers,
        gl_clip_space=gl_clip_space,
        exact=exact,
        batching=batching,
        pulled=tuple(
            variable
            for variable in of(Space.INPUT)
            if variable in in_storage(Space.INPUT) or (unindexed and not variable.per_instance)
        ),
        unindexed=unindexed,
        updated_images=frozenset(
            texel.variable.name for each in atomics if (texel := ir.texel_of(each.place))
        ),
        float_sums=frozenset(
            root.name for each in atomics if each.result.type is ir.FLOAT and (root := ir.root_of(each.place))
        ),
    )


def may_use_other_level(read: ir.TextureRead) -> bool:
    """Whether lowering needs to know how many levels the texture has."""
    if read.method == "blends":
        return True
    if read.method not in ("fetch", "size") or read.variable.space is not Space.TEXTURE:
        return False
    level = read.arguments[-1]
    return not (isinstance(level, ir.Constant) and level.value == 0)


def declared_in(module: Module, space: Space) -> list[Variable]:
    """A stage's inputs or outputs that are not built in."""
    return [variable for variable in module.variables if variable.space is space and not variable.builtin]


def _check_colors(outputs: list[Variable]) -> None:
    for number, output in enumerate(outputs):
        if not isinstance(output.type, ir.Scalar | ir.Vector) or ir.scalar_of(output.type) is ir.BOOL:
            raise ShaderError(
                f"an image cannot hold {output.type}", output.span, "return numbers, or vectors of them"
            )
        if output.location is not None and any(
            other.location == output.location for other in outputs[:number]
        ):
            raise ShaderError(f"two fragment outputs are at location {output.location}", output.span)


def stored_by(node: ir.Node) -> Variable | None:
    """The buffer or the image that a statement changes."""
    if isinstance(node, ir.ImageStore):
        return node.variable
    if isinstance(node, ir.Atomic) and (texel := ir.texel_of(node.place)):
        return texel.variable
    root = ir.root_of(node.place) if isinstance(node, ir.Assign | ir.Atomic) else None
    return root if root and root.space is Space.STORAGE else None


def _host_inputs(modules: Sequence[Module]) -> dict[str, Variable]:
    inputs: dict[str, Variable] = {}
    for module in modules:
        attributes = declared_in(module, Space.INPUT) if module.stage == "vertex" else []
        bound = (v for v in module.variables if v.space in _RESOURCES and v.address is None)
        for variable in (*attributes, *bound):
            first = inputs.setdefault(variable.name, variable)
            if (first.space, first.type) != (variable.space, variable.type):
                raise ShaderError(
                    f"the input `{variable.name}` is {_described(variable)} here, "
                    f"but {_described(first)} in the other stage",
                    variable.span,
                    "inputs are passed by name: give both the same type, or rename one",
                    [("the other stage declares it here", first.span)],
                )
            if variable.value is not None:
                if first.value not in (None, variable.value):
                    raise ShaderError(
                        f"the uniform `{variable.name}` has a different default in each stage",
                        variable.span,
                        notes=[("the other default is here", first.span)],
                    )
                inputs[variable.name] = variable
    return inputs


def _described(variable: Variable) -> str:
    kind = {Space.INPUT: "an attribute", Space.UNIFORM: "a uniform", Space.STORAGE: "a buffer"}
    return f"{kind.get(variable.space, 'a')} {variable.type}"


def _fit_block(
    uniforms: tuple[Variable, ...], implicit: list[tuple[str, Implicit | None, ir.Type]], limit: int
) -> tuple[tuple[UniformField, ...], tuple[Variable, ...]]:
    """Lays the block out, moving the largest arrays to buffers until it fits."""
    arrays = sorted((v for v in uniforms if ir.holds_array(v.type)), key=lambda v: words_in(v.type))
    spilled: list[Variable] = []
    while True:
        fields = lay_out([*((v.name, None, v.type) for v in uniforms if v not in spilled), *implicit])
        if not arrays or sum(field.size for field in fields) <= limit:
            return fields, tuple(spilled)
        spilled.append(arrays.pop())


def _varyings(vertex: Module, fragment: Module) -> tuple[tuple[Variable, Variable], ...]:
    outputs = declared_in(vertex, Space.OUTPUT)
    _check_distinct_locations(outputs)
    return tuple(
        (_output_for(wanted, outputs, vertex), wanted) for wanted in declared_in(fragment, Space.INPUT)
    )


def _check_distinct_locations(outputs: list[Variable]) -> None:
    taken: dict[int, Variable] = {}
    for output in outputs:
        if output.location is not None and taken.setdefault(output.location, output) is not output:
            first = taken[output.location]
            raise ShaderError(
                f"the outputs `{first.name}` and `{output.name}` are both at location {output.location}",
                output.span,
                notes=[(f"`{first.name}` is declared here", first.span)],
            )


def _output_for(wanted: Variable, outputs: list[Variable], vertex: Module) -> Variable:
    numbered = [output for output in outputs if None not in (output.location, wanted.location)]
    found = [output for output in numbered if output.location == wanted.location]
    found += [output for output in outputs if output not in numbered and output.name == wanted.name]
    if not found:
        at = "" if wanted.location is None else f" at location {wanted.location}"
        if numbered:
            help = "its outputs are " + ", ".join(f"`{v.name}` at location {v.location}" for v in numbered)
        elif outputs:
            help = nearest(wanted.name, [output.name for output in outputs])
        else:
            help = f"return a struct with a field `{wanted.name}: {wanted.type}` beside the position"
        if wanted.location is None and not help.startswith("did you mean"):
            help += f"; or, if the host passes `{wanted.name}`, declare it as `iso.Uniform[{wanted.type}]`"
        raise ShaderError(
            f"the fragment shader reads the varying `{wanted.name}`{at}, "
            f"which the vertex shader `{vertex.name}` does not give",
            wanted.span,
            help,
            [("the vertex shader is here", vertex.span)],
        )
    output = found[0]
    if output.type != wanted.type:
        raise ShaderError(
            f"the fragment shader reads the varying `{wanted.name}` as {wanted.type}, "
            f"but the vertex shader `{vertex.name}` gives {output.type}",
            wanted.span,
            "give it the same type in both stages",
            [(f"the vertex shader's `{output.name}` is declared here", output.span)],
        )
    return output
