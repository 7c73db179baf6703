"""Variables and constants that belong to the shader alone, and their initialisers."""

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.glsl import limits
from isoshade.frontend.glsl.code.qualifiers import qualifiers_of
from isoshade.frontend.glsl.code.typenames import type_of, with_sizes
from isoshade.frontend.glsl.model import types
from isoshade.frontend.glsl.model.frame import GlslFrame, Operand, pointing_at, rule
from isoshade.frontend.glsl.model.types import spelled
from isoshade.frontend.glsl.text import syntax
from isoshade.ir.build import load
from isoshade.operations import construct


@rule(syntax.Declaration)
def _local(frame: GlslFrame, node: syntax.Declaration) -> None:
    const = qualifiers_of(node.qualifiers, "a local variable").storage == "const"
    declare_variables(frame, node, const, ir.Space.LOCAL)


def declare_variables(frame: GlslFrame, node: syntax.Declaration, const: bool, space: ir.Space) -> None:
    base = type_of(frame, node.type)
    for declarator in node.declarators:
        with pointing_at(declarator.token):
            _variable(frame, base, declarator, const, space)


def _variable(frame: GlslFrame, base: ir.Type, node: syntax.Declarator, const: bool, space: ir.Space) -> None:
    name, span = node.token.value, node.token.span
    if types.holds_opaque(base):
        raise ShaderError(f"{spelled(base)} can only be a uniform or a parameter")
    type, value = initialised(frame, base, node)
    if const and isinstance(value, ir.Constant):
        return frame.declare(node.token, value)
    if const and value is None:
        raise ShaderError(f"the constant `{name}` needs a value")
    if const:
        frame.dialect.forbid_in_es("a `const` whose value is not a constant expression")
    if space is ir.Space.SHARED and value:
        raise ShaderError("shared memory cannot have an initialiser")
    variable = ir.Variable(name, type, space, span)
    if space is not ir.Space.LOCAL:
        frame.unit.add(variable)
    if const:
        frame.unit.read_only.add(variable)
    if value or frame.loops:  # as in WebGL, a variable starts as zero each time round
        frame.emit(ir.Assign(load(variable), value or frame.zero(type), span))
    frame.declare(node.token, load(variable))


def initialised(
    frame: GlslFrame, base: ir.Type, node: syntax.Declarator
) -> tuple[ir.Type, ir.Expression | None]:
    """A declarator's whole type, and its first value if it has one."""
    type, value = with_sizes(frame, base, node.sizes), None
    if node.initialiser:
        value = _initialiser(frame, type, node.initialiser)
        type = value.type
    elif not types.is_sized(type):
        raise ShaderError(f"the array `{node.token.value}` needs a size")
    return type, value


def _initialiser(frame: GlslFrame, type: ir.Type, node: syntax.Expression) -> ir.Expression:
    if isinstance(node, syntax.Braces):
        braced: ir.Expression = frame.run(node, lambda _, braces: _braces(frame, type, braces))
        return braced
    if types.is_sized(type):
        return frame.expression(node, type)
    value = frame.expression(node)
    return frame.coerced(value, types.completed(type, value.type))


def _braces(frame: GlslFrame, type: ir.Type, node: syntax.Braces) -> ir.Expression:
    frame.dialect.forbid_in_es("an initialiser in braces")
    count = len(node.parts)
    wanted = (type.element,) * count if isinstance(type, ir.Array) else ir.parts_of(type)
    if len(wanted) != count:
        raise ShaderError(f"{spelled(type)} cannot be made of {count} values in braces")
    operands = [
        Operand(part, _initialiser(frame, each, part), frame.mark())
        for part, each in zip(node.parts, wanted, strict=True)
    ]
    return composite(frame, type, list(map(frame.data, frame.in_order(operands))))


def composite(frame: GlslFrame, type: ir.Type, parts: list[ir.Expression]) -> ir.Expression:
    """A value from one argument for each part. An array takes any missing sizes from them."""
    if isinstance(type, ir.Array) and parts:
        type = types.checked(types.completed(type, ir.Array(parts[0].type, len(parts))))
    limits.VALUE.check(types.numbers_in(type))
    wanted = ir.parts_of(type)
    if not parts or len(parts) != len(wanted):
        raise ShaderError(f"{spelled(type)} takes {len(wanted) or 'some'} values, but was given {len(parts)}")
    return construct(type, list(map(frame.coerced, parts, wanted)))
