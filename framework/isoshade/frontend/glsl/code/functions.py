"""Declaring functions, and compiling their bodies.

The IR passes only data, and only inwards. So a function returns its `out` parameters, and is compiled
once for each set of samplers that it is given.
"""

from collections.abc import Sequence

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.glsl.code.qualifiers import qualifiers_of
from isoshade.frontend.glsl.code.statements import run_all
from isoshade.frontend.glsl.code.typenames import is_void, sized_type, type_of
from isoshade.frontend.glsl.library import is_in_every_es_3
from isoshade.frontend.glsl.model import types
from isoshade.frontend.glsl.model.frame import GlslFrame, pointing_at, results_struct
from isoshade.frontend.glsl.model.unit import (
    Compiled,
    FunctionParameter,
    Mode,
    Overloads,
    TranslationUnit,
    UserFunction,
)
from isoshade.frontend.glsl.model.values import Value
from isoshade.frontend.glsl.text import syntax
from isoshade.ir.build import load
from isoshade.ir.builder import reachable

_MODES: dict[str | None, Mode] = {"out": "out", "inout": "inout"}


def declare_function(frame: GlslFrame, node: syntax.Function) -> None:
    name, clock = node.token.value, frame.unit.clock
    qualifiers_of(node.result.qualifiers, "a function's result")
    result = None if is_void(node.result.type) else type_of(frame, node.result.type)
    if result and (types.holds_opaque(result) or not types.is_sized(result)):
        raise ShaderError(f"a function cannot return {types.spelled(result)}")
    match node.parameters:
        case [syntax.Declaration(_, [], only, [])] if is_void(only):
            node = node._replace(parameters=[])
    parameters = tuple(frame.run(each, _parameter) for each in node.parameters)
    if name == "main" and (parameters or result):
        raise ShaderError("`main` takes nothing and returns nothing: `void main()`")
    if is_in_every_es_3(name):
        frame.dialect.forbid_in_es(f"a function with the name of the built-in `{name}`")
    overloads = frame.find(name)
    if not isinstance(overloads, Overloads):
        frame.declare(node.token, overloads := Overloads())
    key = tuple(parameter.type for parameter in parameters)
    overload = overloads.by_types.setdefault(key, UserFunction(node, parameters, result, clock))
    earlier = [("the other one is here", overload.node.token.span)]
    if overload.result != result or _promised(frame, overload.parameters) != _promised(frame, parameters):
        raise ShaderError(f"`{name}` was declared with another result, or other qualifiers", notes=earlier)
    if node.body:
        if overload.defined:
            raise ShaderError(f"`{name}` is already defined for these parameters", notes=earlier)
        overload.node, overload.parameters, overload.defined = node, parameters, clock


def _promised(frame: GlslFrame, parameters: tuple[FunctionParameter, ...]) -> list[object]:
    """What a prototype must share with the definition."""
    return [(each.mode, each.const and frame.dialect.strict) for each in parameters]


def _parameter(frame: GlslFrame, node: syntax.Declaration) -> FunctionParameter:
    qualifiers = qualifiers_of(node.qualifiers, "a parameter")
    [declarator] = node.declarators or [syntax.Declarator(node.token, [])]
    type, mode = (
        sized_type(frame, type_of(frame, node.type), declarator),
        _MODES.get(qualifiers.storage, "in"),
    )
    if mode != "in" and types.holds_opaque(type):
        raise ShaderError(f"{types.spelled(type)} cannot be an `{mode}` parameter")
    return FunctionParameter(type, mode, "const" in qualifiers.words)


def compiled(
    unit: TranslationUnit, overload: UserFunction, resources: Sequence[Value], depth: int
) -> Compiled:
    """`resources` are the arguments that hold samplers or images."""
    key, name = tuple(resources), overload.node.token.value
    if key not in overload.compiled:
        if overload.compiling:
            raise ShaderError(f"`{name}` calls itself, and GLSL has no recursion")
        if not overload.defined:
            raise ShaderError(f"`{name}` is declared, but never defined")
        overload.compiling = True
        with pointing_at(overload.node.token):
            overload.compiled[key] = _compile(
                GlslFrame(unit, overload.defined, depth), overload, list(resources)
            )
        overload.compiling = False
    return overload.compiled[key]


def _compile(frame: GlslFrame, overload: UserFunction, resources: list[Value]) -> Compiled:
    node, start, passed = overload.node, frame.depth, []
    assert node.body
    for parameter, declaration in zip(overload.parameters, node.parameters, strict=True):
        token = declaration.declarators[0].token if declaration.declarators else None
        if types.holds_opaque(parameter.type):
            value = resources.pop(0)
        else:
            variable = ir.Variable(token.value if token else "unused", parameter.type)
            value = load(variable)
            if parameter.mode != "out":
                passed.append(variable)
            if parameter.mode != "in":
                frame.outputs.append(value)
            if parameter.const:
                frame.unit.read_only.add(variable)
        if token:
            frame.declare(token, value)
    frame.result = overload.result
    if not frame.dialect.strict:  # before ES 3.00, a local may hide a parameter
        frame.scopes.append({})
    run_all(frame, node.body.statements)
    if frame.result or frame.outputs:
        frame.leave(frame.zero(frame.result) if frame.result else None)
    returned = [*([frame.result] if frame.result else []), *(each.type for each in frame.outputs)]
    result = results_struct(returned) if len(returned) > 1 else returned[0] if returned else None
    function = ir.Function(node.token.value, tuple(passed), result, reachable(frame.body), node.token.span)
    return Compiled(function, frame.effects, frame.deepest - start, frame.call_depth, frame.calls)
