"""Types as they are written: names, array sizes and struct definitions."""

from collections.abc import Sequence

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.glsl.code.access import undeclared
from isoshade.frontend.glsl.code.qualifiers import qualifiers_of
from isoshade.frontend.glsl.model import types
from isoshade.frontend.glsl.model.frame import GlslFrame, pointing_at
from isoshade.frontend.glsl.model.unit import TypeName
from isoshade.frontend.glsl.text import syntax


def names_a_type(frame: GlslFrame, node: syntax.Expression) -> bool:
    while isinstance(node, syntax.Index):
        node = node.base
    if not isinstance(node, syntax.Name):
        return False
    symbol = frame.find(node.token.value)
    return isinstance(symbol, TypeName) if symbol else node.token.value in types.NAMED


def is_void(node: syntax.Expression | None) -> bool:
    return isinstance(node, syntax.Name) and node.token.value == "void"


def type_of(frame: GlslFrame, node: syntax.Expression | None) -> ir.Type:
    """An array's size is None where it is left out."""
    sizes = []
    while isinstance(node, syntax.Index):
        sizes.append(node.position)
        node = node.base
    if node is None:
        raise ShaderError("a type is needed after the qualifiers")
    return with_sizes(
        frame, frame.run(node, _struct if isinstance(node, syntax.Struct) else _named), sizes[::-1]
    )


def _named(frame: GlslFrame, node: syntax.Expression) -> ir.Type:
    name = node.token.value
    if is_void(node):
        raise ShaderError("only a function can be void")
    if not isinstance(node, syntax.Name):
        raise ShaderError("a type is needed here", help="a `;` or an operator may be missing after it")
    symbol = frame.find(name)
    if isinstance(symbol, TypeName):
        return symbol.named
    if symbol:
        raise ShaderError(f"`{name}` is not a type", help="a `;` or an operator may be missing after it")
    if name not in types.NAMED:
        raise undeclared(frame, name, *types.NAMED)
    return types.NAMED[name]


def with_sizes(frame: GlslFrame, type: ir.Type, sizes: Sequence[syntax.Expression | None]) -> ir.Type:
    """`sizes` run from the outermost array inwards."""
    for size in reversed(sizes):
        if isinstance(type, ir.Array) and frame.dialect.version < 310:
            frame.dialect.forbid_in_es("arrays of arrays")
        length = None if size is None else constant_integer(frame, size, "an array's size")
        if size is not None and length is not None and length < 1:
            raise ShaderError(f"an array's size is at least 1, not {length}", size.token.span)
        type = types.checked(ir.Array(type, length))
    return type


def constant_integer(frame: GlslFrame, node: syntax.Expression, what: str) -> int:
    value = frame.expression(node)
    if not isinstance(value, ir.Constant) or value.type not in (ir.INT, ir.UINT):
        raise ShaderError(f"{what} must be a constant integer", node.token.span)
    assert isinstance(value.value, int)
    return value.value


def sized_type(frame: GlslFrame, base: ir.Type, declarator: syntax.Declarator) -> ir.Type:
    with pointing_at(declarator.token):
        type = with_sizes(frame, base, declarator.sizes)
        if declarator.initialiser:
            raise ShaderError(f"`{declarator.token.value}` cannot have an initialiser here")
        if not types.is_sized(type):
            raise ShaderError(f"the array `{declarator.token.value}` needs a size")
    return type


def _struct(frame: GlslFrame, node: syntax.Struct) -> ir.Type:
    fields: dict[str, ir.Type] = {}
    for member in node.members:
        qualifiers_of(member.qualifiers, "a struct's field")
        base = type_of(frame, member.type)
        for declarator in member.declarators:
            name = declarator.token.value
            with pointing_at(declarator.token):
                frame.dialect.check_name(name)
                if name in fields:
                    raise ShaderError(f"the struct already has a field `{name}`")
            fields[name] = sized_type(frame, base, declarator)
    type = types.checked(ir.Struct(node.name.value if node.name else "struct", tuple(fields.items())))
    if node.name:
        frame.declare(node.name, TypeName(type))
    return type
