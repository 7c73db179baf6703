"""Names, numbers, and the parts of values: fields, swizzles and elements."""

from collections.abc import Callable
from difflib import get_close_matches

from isoshade import ir
from isoshade.errors import ShaderError, Span, nearest
from isoshade.frontend.glsl.dialect import EXTENSIONS
from isoshade.frontend.glsl.library import variables
from isoshade.frontend.glsl.model import types
from isoshade.frontend.glsl.model.frame import DEEPEST_SYNTAX, GlslFrame, rule
from isoshade.frontend.glsl.model.types import spelled, with_scalar
from isoshade.frontend.glsl.model.unit import Overloads, TypeName
from isoshade.frontend.glsl.model.values import Bundle, Choice, NotData, Value, integer
from isoshade.frontend.glsl.text import syntax
from isoshade.frontend.glsl.text.literals import number
from isoshade.ir.build import FALSE, TRUE, load
from isoshade.lang import reflection
from isoshade.operations import apply, construct
from isoshade.operations.tracing import part

_TRUTHS = {"true": TRUE, "false": FALSE}


@rule(syntax.Number)
def _number(frame: GlslFrame, node: syntax.Number) -> Value:
    return number(node.token.value)


@rule(syntax.Name)
def _name(frame: GlslFrame, node: syntax.Name) -> Value:
    name = node.token.value
    symbol = frame.find(name) or _TRUTHS.get(name) or variables.built_in(frame.unit, node.token)
    if isinstance(symbol, Overloads):
        raise ShaderError(f"`{name}` is a function, and a value is needed")
    if isinstance(symbol, TypeName) or (symbol is None and name in types.NAMED):
        raise ShaderError(
            f"`{name}` is a type, and a value is needed", help=f"to convert, write `{name}(...)`"
        )
    if symbol is None:
        raise undeclared(frame, name)
    return symbol


def undeclared(frame: GlslFrame, name: str, *others: str) -> ShaderError:
    types.refuse_unsupported(name)
    if name in frame.unit.globals:
        return ShaderError(f"`{name}` is used before it is declared")
    known = [*others, *frame.unit.globals, *(each for scope in frame.scopes for each in scope)]
    close = get_close_matches(name[:40], [each for each in known[:5000] if len(each) < 40], n=1)
    help = f"did you mean `{close[0]}`?" if close else None
    if lacking := sorted(frame.unit.dialect.extensions - EXTENSIONS):
        return ShaderError(
            f"`{name}` is not declared, and may come from {' or '.join(lacking)}, which is not supported"
        )
    return ShaderError(f"`{name}` is not declared", help=help)


@rule(syntax.Struct)
@rule(syntax.Braces)
def _misplaced(frame: GlslFrame, node: syntax.Expression) -> Value:
    raise ShaderError("a value is needed here")


def _within(choice: Choice, step: Callable[[Value], Value]) -> Choice:
    options = tuple(map(step, choice.options))
    assert options[0].type
    return Choice(options[0].type, choice.position, options)


@rule(syntax.Member)
def _member(frame: GlslFrame, node: syntax.Member) -> Value:
    return _member_of(frame.value(node.base), node.token.value, node.token.span)


def _member_of(base: Value, name: str, span: Span) -> Value:
    if isinstance(base, Choice):
        return _within(base, lambda option: _member_of(option, name, span))
    if isinstance(base.type, ir.Struct):
        names = [field for field, _ in base.type.fields]
        if name not in names:
            raise ShaderError(f"{base.type} has no field `{name}`", help=nearest(name, names))
        return _part(base, names.index(name))
    if isinstance(base, NotData) or not isinstance(base.type, ir.Scalar | ir.Vector):
        raise ShaderError(f"{spelled(base.type)} has no fields")
    return swizzled(base, reflection.swizzle_of(name, ir.size_of(base.type)), span)


def _part(base: Value, number: int) -> Value:
    if isinstance(base, Bundle):
        return base.parts[number]
    assert not isinstance(base, NotData)
    if isinstance(base.type, ir.Vector):
        return swizzled(base, (number,), base.span)
    if isinstance(base, ir.Construct):  # `part` would give its argument, which may be a variable
        type = ir.parts_of(base.type)[number]
        if isinstance(base.type, ir.Struct):
            return ir.Field(type, base, number)
        return ir.Index(type, base, integer(number))
    return part(base, number)


def swizzled(base: ir.Expression, components: tuple[int, ...], span: Span | None = None) -> ir.Expression:
    type = ir.shaped(ir.scalar_of(base.type), len(components))
    if isinstance(base.type, ir.Scalar):
        return construct(type, [base], span)
    if isinstance(base, ir.Constant) and isinstance(base.value, tuple):
        picked = tuple(base.value[each] for each in components)
        return ir.Constant(type, picked if len(picked) > 1 else picked[0], span)
    if isinstance(base, ir.Swizzle):
        return ir.Swizzle(type, base.base, tuple(base.components[each] for each in components), span)
    return ir.Swizzle(type, base, components, span)


@rule(syntax.Index)
def _index(frame: GlslFrame, node: syntax.Index) -> Value:
    base, mark = frame.value(node.base), frame.mark()
    if node.position is None:
        raise ShaderError("an index is needed between the brackets")
    outer, frame.height = frame.height, 0
    position = frame.expression(node.position)
    if position.type not in (ir.INT, ir.UINT):
        raise ShaderError(f"an index is an int or a uint, not {spelled(position.type)}")
    if frame.height > DEEPEST_SYNTAX // 2:  # a place cannot be saved whole, so its indices must stay shallow
        position, frame.height = frame.saved(position), 1
    frame.height = max(outer, frame.height)
    if mark < frame.mark() and not isinstance(base, NotData):
        base = frame.pinned(base, mark) if ir.root_of(base) else frame.saved(base, mark)
    if isinstance(base, Choice):
        position = frame.saved(position)
    return _element(frame, base, position, node)


def _element(frame: GlslFrame, base: Value, position: ir.Expression, node: syntax.Index) -> Value:
    if isinstance(base, Choice):
        return _within(base, lambda option: _element(frame, option, position, node))
    match base.type:
        case ir.Array(element=type, length=count) | ir.Vector(scalar=type, size=count):
            pass
        case ir.Matrix(column=type, columns=count):
            pass
        case _:
            raise ShaderError(f"{spelled(base.type)} cannot be indexed")
    if isinstance(position, ir.Constant):
        assert isinstance(position.value, int)
        if not 0 <= position.value < (count or 2**31):
            raise ShaderError(f"{spelled(base.type)} has no element {position.value}")
        return _part(base, position.value)
    position = with_scalar(position, ir.INT)
    if isinstance(base, Bundle):
        if len(base.parts) == 1:
            return base.parts[0]
        clamped = apply("clamp", position, integer(0), integer(len(base.parts) - 1))
        return Choice(type, frame.copied(clamped, "index"), base.parts)
    assert not isinstance(base, NotData)
    if isinstance(base, ir.Swizzle):  # so that it is still a place
        components = ir.Constant(ir.Vector(ir.INT, len(base.components)), base.components)
        base, position = base.base, ir.Index(ir.INT, components, position)
    elif isinstance(base, ir.Constant) and isinstance(base.type, ir.Array):
        name = node.base.token.value if isinstance(node.base, syntax.Name | syntax.Member) else "table"
        table = ir.Variable(name, base.type, ir.Space.CONSTANT, value=base.value)
        base = load(frame.unit.once((id(base.value), base.type), table))
    return ir.Index(type, base, position, node.token.span)


def length_of(frame: GlslFrame, base: Value) -> Value:
    """`.length()`."""
    if isinstance(base, Choice):
        return frame.for_each_option([base], lambda chosen: length_of(frame, chosen[0]))
    match base.type:
        case ir.Array(length=None) if isinstance(base, ir.Load):
            return ir.Length(ir.INT, base.variable)
        case ir.Array(length=int(count)) | ir.Vector(size=count) | ir.Matrix(columns=count):
            return integer(count)
    raise ShaderError(f"{spelled(base.type)} has no `length()`")
