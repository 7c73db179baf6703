"""What a shader shares with the host and with the other stage: inputs, outputs, uniforms and blocks."""

from collections.abc import Callable, Iterator
from itertools import count

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.glsl import limits
from isoshade.frontend.glsl.code.declarations import declare_variables, initialised
from isoshade.frontend.glsl.code.qualifiers import Qualifiers, qualifiers_of
from isoshade.frontend.glsl.code.typenames import constant_integer, sized_type, type_of, with_sizes
from isoshade.frontend.glsl.library.variables import built_in
from isoshade.frontend.glsl.model import types
from isoshade.frontend.glsl.model.frame import GlslFrame, pointing_at
from isoshade.frontend.glsl.model.types import Opaque, spelled
from isoshade.frontend.glsl.model.values import Bundle, OpaqueValue, Value, integer
from isoshade.frontend.glsl.text import syntax
from isoshade.frontend.glsl.text.source import BUILT_IN, Token
from isoshade.ir import Space
from isoshade.ir.build import load

_LAST_LOCATION = 255


def declare_global(frame: GlslFrame, node: syntax.Declaration) -> None:
    qualifiers = qualifiers_of(node.qualifiers, "a global")
    storage = qualifiers.storage
    if node.type is None:
        return _set_workgroup(frame, qualifiers)
    if storage is None and qualifiers.words & {"invariant", "precise"} and not node.declarators:
        return None  # every result is exact already
    if storage == "buffer":
        raise ShaderError("a `buffer` is a block: `buffer Name { ... };`")
    if storage == "shared" and frame.unit.stage != "compute":
        raise ShaderError("`shared` is for compute shaders only")
    if storage in (None, "const", "shared"):
        space = Space.SHARED if storage == "shared" else Space.PRIVATE
        return declare_variables(frame, node, storage == "const", space)
    base = type_of(frame, node.type)
    for declarator in node.declarators:
        token = declarator.token
        with pointing_at(token):
            if storage == "uniform":
                if not _is_supplied(frame, token.value, base):
                    frame.declare(token, _uniform(frame, base, declarator, qualifiers))
            elif not built_in(frame.unit, token):  # declaring a built-in again changes nothing
                type, location = sized_type(frame, base, declarator), _location(frame, qualifiers)
                frame.declare(token, _connected(frame, token.value, token, type, qualifiers, location))


def _is_supplied(frame: GlslFrame, name: str, base: ir.Type) -> bool:
    """Whether the framework has declared this uniform. A Shadertoy file may repeat that."""
    known = frame.find(name)
    if not isinstance(known, ir.Load | OpaqueValue) or known.variable.span is None:
        return False
    return known.variable.span.file == BUILT_IN and types.innermost(known.type) == base


def _set_workgroup(frame: GlslFrame, qualifiers: Qualifiers) -> None:
    given = [qualifiers.layout.get(f"local_size_{axis}") for axis in "xyz"]
    if not any(given):
        return
    if frame.unit.stage != "compute" or qualifiers.storage != "in":
        raise ShaderError("`layout(local_size_x = ...) in;` is for compute shaders only")
    x, y, z = (constant_integer(frame, side, "a workgroup's size") if side else 1 for side in given)
    if min(x, y, z) < 1 or x * y * z > 2**16:
        raise ShaderError(f"a workgroup cannot be {x} by {y} by {z}")
    if frame.unit.workgroup not in (None, (x, y, z)):
        raise ShaderError("the workgroup already has another size")
    frame.unit.workgroup = x, y, z


def _uniform(frame: GlslFrame, base: ir.Type, node: syntax.Declarator, qualifiers: Qualifiers) -> Value:
    name, span, unit = node.token.value, node.token.span, frame.unit

    def add(variable: ir.Variable) -> ir.Variable:
        return unit.add_memory(variable, qualifiers.words)

    if types.holds_opaque(base):
        return separate_inputs(frame, name, node.token, sized_type(frame, base, node), add)
    type, default = initialised(frame, base, node)
    if not isinstance(default, ir.Constant | None):
        raise ShaderError(f"the default of the uniform `{name}` must be a constant expression")
    return load(add(ir.Variable(name, type, Space.UNIFORM, span, value=default.value if default else None)))


def separate_inputs(
    frame: GlslFrame, name: str, token: Token, type: ir.Type, add: Callable[[ir.Variable], ir.Variable]
) -> Value:
    """A uniform that holds samplers is an input for each part, named as OpenGL names it."""
    made = count(1)

    def split(name: str, type: ir.Type) -> Value:
        frame.spend(1)
        if types.holds_opaque(type) and isinstance(type, ir.Array):
            return Bundle(type, tuple(split(f"{name}[{n}]", type.element) for n in range(type.length or 0)))
        if types.holds_opaque(type) and isinstance(type, ir.Struct):
            return Bundle(type, tuple(split(f"{name}.{field}", each) for field, each in type.fields))
        limits.SEPARATE_INPUTS.check(next(made))
        if not isinstance(type, Opaque):
            return load(add(ir.Variable(name, type, Space.UNIFORM, token.span)))
        space = Space.IMAGE if type.role == "image" else Space.TEXTURE
        return OpaqueValue(type, add(ir.Variable(name, type.plain, space, token.span)))

    return split(name, type)


def _location(frame: GlslFrame, qualifiers: Qualifiers) -> int | None:
    node = qualifiers.layout.get("location")
    location = None if node is None else constant_integer(frame, node, "a location")
    if node and location not in range(_LAST_LOCATION + 1):
        raise ShaderError(f"a location runs from 0 to {_LAST_LOCATION}", node.token.span)
    return location


def _locations_in(type: ir.Type) -> int:
    return 1 if isinstance(type, ir.Scalar | ir.Vector) else sum(map(_locations_in, ir.parts_of(type)))


def _connected(
    frame: GlslFrame, name: str, token: Token, type: ir.Type, qualifiers: Qualifiers, location: int | None
) -> Value:
    """An attribute, a varying or a colour."""
    unit, storage = frame.unit, qualifiers.storage
    vertex = unit.stage == "vertex"
    if unit.stage == "compute" or (storage == "attribute" and not vertex):
        raise ShaderError(f"a {unit.stage} shader cannot have an `{storage}` variable")
    if types.holds_opaque(type):
        raise ShaderError(f"{spelled(type)} can only be a uniform or a parameter")
    limits.VARYING.check(types.numbers_in(type))
    output = storage == "out" or (storage == "varying" and vertex)
    if frame.dialect.strict and output == vertex:
        _check_es_varying(frame, type, qualifiers)
    if output and not vertex:
        return _colors(frame, name, token, type, (location or 0) if unit.one_output else location)
    space, per_instance = Space.OUTPUT if output else Space.INPUT, not output and name in unit.per_instance
    interpolation = qualifiers.interpolation
    variable = ir.Variable(
        name,
        type,
        space,
        token.span,
        None,
        location,
        interpolation,
        per_instance,
        centroid="centroid" in qualifiers.words and output == vertex,
    )
    return load(unit.add(variable))


def _check_es_varying(frame: GlslFrame, type: ir.Type, qualifiers: Qualifiers) -> None:
    parts = ir.parts_of(type) if isinstance(type, ir.Array | ir.Struct) else (type,)
    if not all(isinstance(part, types.Basic) for part in parts) or ir.BOOL in map(ir.scalar_of, parts):
        frame.dialect.forbid_in_es(f"a varying of type {spelled(type)}")
    if qualifiers.interpolation != "flat" and set(map(ir.scalar_of, parts)) != {ir.FLOAT}:
        frame.dialect.forbid_in_es("an integer varying that is not `flat`")
    if "invariant" in qualifiers.words and frame.unit.stage == "fragment":
        frame.dialect.forbid_in_es("an `invariant` input")


def _colors(frame: GlslFrame, name: str, token: Token, type: ir.Type, location: int | None) -> Value:
    element = type.element if isinstance(type, ir.Array) else type
    if not isinstance(element, ir.Scalar | ir.Vector) or ir.scalar_of(element) is ir.BOOL:
        raise ShaderError(f"a fragment shader's output cannot be {spelled(type)}")
    if isinstance(type, ir.Array):
        numbers = range(type.length or 0)
        return Bundle(
            type, tuple(_colors(frame, f"{name}{n}", token, element, (location or 0) + n) for n in numbers)
        )
    return load(frame.unit.add(ir.Variable(name, type, Space.OUTPUT, token.span, location=location)))


def declare_block(frame: GlslFrame, node: syntax.InterfaceBlock) -> None:
    """Each member is a variable of its own. An instance name only gathers them."""
    qualifiers = qualifiers_of(node.qualifiers, "a global")
    if qualifiers.storage not in ("uniform", "buffer", "in", "out"):
        raise ShaderError(
            "a block is `uniform`, `buffer`, `in` or `out`", help="a struct starts with `struct`"
        )
    if node.token.value == "gl_PerVertex" and qualifiers.storage == "out":
        return
    frame.dialect.check_name(node.token.value)
    members = list(_members(frame, node, qualifiers))
    struct = ir.Struct(node.token.value, tuple((token.value, type) for token, type, _ in members))
    location = _location(frame, qualifiers)

    def instance(path: str, type: ir.Type) -> Bundle:
        nonlocal location
        if isinstance(type, ir.Array):
            return Bundle(
                type, tuple(instance(f"{path}[{n}]", type.element) for n in range(type.length or 0))
            )
        parts = []
        for token, member, own in members:
            frame.spend(1)
            keeps_name = not path or not (path.endswith("]") or token.value in frame.unit.repeated_names)
            name = token.value if keeps_name else f"{path}.{token.value}"
            with pointing_at(token):
                if own.storage in ("in", "out"):
                    location = _location(frame, own) if "location" in own.layout else location
                    parts.append(_connected(frame, name, token, member, own, location))
                    location = None if location is None else location + _locations_in(member)
                else:
                    parts.append(_stored(frame, name, token, member, own))
                    if path and keeps_name:
                        frame.unit.members.add(f"{path}.{name}")
        return Bundle(struct, tuple(parts))

    if node.instance is None:
        for (token, _, _), value in zip(members, instance("", struct).parts, strict=True):
            frame.declare(token, value)
        return
    if len(node.instance.sizes) > 1:
        frame.dialect.forbid_in_es("arrays of arrays of blocks")
    type = sized_type(frame, ir.INT, node.instance)
    limits.SEPARATE_INPUTS.check(types.numbers_in(type))
    # Stages match a varying by its block's name, but the host passes inputs by the instance's name.
    path = node.token.value if qualifiers.storage in ("in", "out") else node.instance.token.value
    frame.declare(node.instance.token, instance(path, with_sizes(frame, struct, node.instance.sizes)))


def _members(
    frame: GlslFrame, node: syntax.InterfaceBlock, outer: Qualifiers
) -> Iterator[tuple[Token, ir.Type, Qualifiers]]:
    names = set()
    last = node.members[-1].declarators[-1]
    for member in node.members:
        own = qualifiers_of(member.qualifiers, "a block's member")
        base = type_of(frame, member.type)
        for declarator in member.declarators:
            token = declarator.token
            with pointing_at(token):
                frame.dialect.check_name(token.value)
                if token.value in names:
                    raise ShaderError(f"the block already has a member `{token.value}`")
                if own.storage not in (None, outer.storage) or types.holds_opaque(base):
                    raise ShaderError(f"`{token.value}` cannot be in this `{outer.storage}` block")
                type = with_sizes(frame, base, declarator.sizes)
                runs_on = outer.storage == "buffer" and declarator is last and not declarator.initialiser
                if not (runs_on and isinstance(type, ir.Array) and types.is_sized(type.element)):
                    type = sized_type(frame, base, declarator)
            names.add(token.value)
            yield token, type, Qualifiers(own.words | outer.words, outer.storage, own.layout)


def _stored(frame: GlslFrame, name: str, token: Token, type: ir.Type, qualifiers: Qualifiers) -> Value:
    """A member of a uniform block, or of a buffer block. One of a fixed size is a buffer of one element."""
    unit = frame.unit
    if qualifiers.storage == "uniform":
        return load(unit.add(ir.Variable(name, type, Space.UNIFORM, token.span)))
    fixed = types.is_sized(type)
    variable = ir.Variable(name, ir.Array(type, None) if fixed else type, Space.STORAGE, token.span)
    unit.add_memory(variable, qualifiers.words)
    return ir.Index(type, load(variable), integer(0)) if fixed else load(variable)
