"""Calls: to constructors, to the shader's own functions, and to built-in ones."""

from collections.abc import Sequence
from functools import partial

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.glsl import library, limits
from isoshade.frontend.glsl.code.access import length_of, undeclared
from isoshade.frontend.glsl.code.declarations import composite
from isoshade.frontend.glsl.code.functions import compiled
from isoshade.frontend.glsl.code.typenames import names_a_type, type_of
from isoshade.frontend.glsl.library import textures
from isoshade.frontend.glsl.model import types
from isoshade.frontend.glsl.model.frame import GlslFrame, Operand, rule
from isoshade.frontend.glsl.model.matching import best_matches, listed
from isoshade.frontend.glsl.model.types import Basic, Opaque, spelled
from isoshade.frontend.glsl.model.unit import Overloads, UserFunction
from isoshade.frontend.glsl.model.values import VOID, NotData, Value
from isoshade.frontend.glsl.text import syntax
from isoshade.operations import construct
from isoshade.operations.tracing import part

_PLAIN_CALL = 3  # levels, as in `return f(x) + 1.0`, that `CALL_DEPTH` already allows for


@rule(syntax.Call)
def _call(frame: GlslFrame, node: syntax.Call) -> Value:
    callee, name, span = node.callee, node.token.value, node.token.span
    match node.arguments:
        case [syntax.Name(token)] if token.value == "void":
            node = node._replace(arguments=[])
    if isinstance(callee, syntax.Member):
        if name != "length" or node.arguments:
            raise ShaderError("the only method in GLSL is `length()`")
        return length_of(frame, frame.value(callee.base))
    symbol = frame.find(name)
    if names_a_type(frame, callee) and (symbol or not library.is_built_in(name)):  # `texture2D` is both
        return _constructed(frame, type_of(frame, callee), frame.operands(node.arguments), span)
    if not isinstance(callee, syntax.Name) or not isinstance(symbol, Overloads | None):
        raise ShaderError("this is not a function")
    operands = frame.operands(node.arguments)
    if symbol and (overload := _overload_for(frame, name, symbol, operands)):
        return _call_overload(frame, overload, operands, span)
    if not library.is_built_in(name):
        library.refuse_unsupported(name)
        raise undeclared(frame, name, *library.names(), *types.NAMED)
    return library.call(frame, name, operands, span)


def _constructed(frame: GlslFrame, type: ir.Type, operands: Sequence[Operand], span: Span) -> Value:
    values = frame.in_order(operands)
    if isinstance(type, Opaque):
        return textures.combined(frame, type, values)
    arguments = list(map(frame.data, values))
    if not isinstance(type, Basic):
        return composite(frame, type, arguments)
    for at, argument in enumerate(arguments):
        if not isinstance(argument.type, Basic):
            raise ShaderError(f"{type} cannot be made from {spelled(argument.type)}")
        if isinstance(argument.type, ir.Matrix) and not isinstance(type, ir.Matrix):
            arguments[at] = frame.shared(argument)  # each of its columns is read apart
    return construct(type, arguments, span)


def _overload_for(
    frame: GlslFrame, name: str, overloads: Overloads, operands: Sequence[Operand]
) -> UserFunction | None:
    """None leaves the call to the built-in function of that name."""
    given, defined_at = (
        tuple(operand.value.type for operand in operands),
        frame.defined_at or frame.unit.clock,
    )
    exact = overloads.by_types.get(given)
    if exact and exact.declared <= defined_at:
        return exact
    visible = [each for each in overloads.by_types.values() if each.declared <= defined_at]
    frame.spend(len(visible))
    matches = best_matches([each.parameters for each in visible], given) if frame.dialect.converts else []
    if library.is_built_in(name) and (not matches or library.takes_exactly(name, given)):
        return None
    if len(matches) == 1:
        return visible[matches[0]]
    candidates = [visible[number] for number in matches] or visible
    raise ShaderError(
        f"{'more than one' if matches else 'no'} `{name}` takes {listed(given)}",
        notes=[
            (f"this one takes {listed([p.type for p in each.parameters])}", each.node.token.span)
            for each in candidates
        ],
    )


def _call_overload(
    frame: GlslFrame, overload: UserFunction, operands: Sequence[Operand], span: Span
) -> Value:
    """Arguments are evaluated once, from left to right, and `out` ones are copied back after the call."""
    end = frame.mark()
    values: list[Value] = []
    places: list[ir.Expression] = []
    for parameter, operand in reversed(list(zip(overload.parameters, operands, strict=True))):
        value = operand.value
        if parameter.mode != "out":
            values.insert(0, frame.saved(value, operand.mark) if operand.mark < end else value)
        if parameter.mode != "in":
            places.insert(0, frame.pinned(frame.place(operand), operand.mark))
    values = [x if x.type is None or types.holds_opaque(x.type) else frame.data(x) for x in values]
    frame.costly += 1
    return frame.for_each_option(values, partial(_invoke, frame, overload, places, span))


def _invoke(
    frame: GlslFrame, overload: UserFunction, places: list[ir.Expression], span: Span, values: list[Value]
) -> Value:
    passed = [parameter for parameter in overload.parameters if parameter.mode != "out"]
    callee = compiled(frame.unit, overload, [x for x in values if isinstance(x, NotData)], frame.depth + 2)
    arguments = tuple(
        frame.coerced(value, parameter.type)
        for parameter, value in zip(passed, values, strict=True)
        if not isinstance(value, NotData)
    )
    frame.reach(frame.depth + callee.depth - _PLAIN_CALL)
    frame.call_depth = max(frame.call_depth, callee.call_depth + 1)
    limits.CALL_DEPTH.check(frame.call_depth)
    frame.calls += callee.calls + 1
    limits.INLINED_CALLS.check(frame.calls)
    frame.effects |= callee.effects
    function = callee.function
    if function.result is None:
        frame.emit(ir.Invoke(function, arguments, None, span))
        return VOID
    if callee.effects:
        returned = frame.new_temporary(function.result)
        frame.emit(ir.Invoke(function, arguments, returned.variable, span))
    elif places:
        returned = frame.copied(ir.Call(function.result, function, arguments, span))
    else:
        return ir.Call(function.result, function, arguments, span)
    count = len(places) + bool(overload.result)
    results = [part(returned, number) for number in range(count)] if count > 1 else [returned]
    for place, value in zip(places, results[count - len(places) :], strict=True):
        frame.emit(ir.Assign(place, frame.coerced(value, place.type), span))
    return results[0] if overload.result else VOID
