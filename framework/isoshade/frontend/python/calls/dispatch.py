"""Decides what a call means, from the object that is called."""

from __future__ import annotations

import copy
import dataclasses
import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache, lru_cache, partial
from inspect import Parameter, Signature, signature
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from isoshade import ir, lang, operations
from isoshade.errors import ShaderError
from isoshade.frontend.python.calls import arithmetic, extremes, structs
from isoshade.frontend.python.calls.arguments import Keywords, match_arguments, require
from isoshade.frontend.python.calls.arithmetic import truth
from isoshade.frontend.python.calls.builtins import BUILTINS
from isoshade.frontend.python.calls.gradients import GRADIENTS
from isoshade.frontend.python.calls.helpers import call_helper, call_ir
from isoshade.frontend.python.calls.resources import INTRINSICS, METHODS
from isoshade.frontend.python.decorators import undecorated
from isoshade.frontend.python.model import data, names
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import StructKind
from isoshade.frontend.python.model.operators import as_matrix_operand, operand, operate, select
from isoshade.frontend.python.model.values import (
    NONE,
    Closure,
    Method,
    Pack,
    ResourceValue,
    Runtime,
    Static,
    Value,
    as_static,
    describe,
    is_literal,
    is_none,
    lift,
)
from isoshade.lang import reflection

_SCALARS: dict[object, ir.Scalar] = {float: ir.FLOAT, int: ir.INT, bool: ir.BOOL, lang.uint: ir.UINT}
_HANDLERS = {id(function): handler for function, handler in (BUILTINS | INTRINSICS | GRADIENTS).items()}
_UNBOUNDED = (math.factorial, math.comb, math.perm)
_REWRITES = {
    "map": "use a comprehension",
    "filter": "use a comprehension",
    "isclose": "write `abs(a - b) <= tolerance`",
    "clip": "use `iso.clamp`",
    "norm": "use `iso.length`",
    "where": "use `iso.select`",
    "minimum": "use `iso.min`",
    "maximum": "use `iso.max`",
    "array": "make a vector, a matrix or a list",
}
_DICT_READERS = ("get", "items", "keys", "values")


def call(frame: PythonFrame, callee: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:
    if isinstance(callee, Closure):
        return call_helper(frame, callee, arguments, keywords)
    if isinstance(callee, Method):
        if isinstance(callee.owner, ResourceValue):
            ordered = _in_order(callee.function, [callee.owner, *arguments], keywords)
            return METHODS[callee.function.__name__](frame, *ordered)
        return call(frame, Static(callee.function), [callee.owner, *arguments], keywords)
    if isinstance(callee, Static) and isinstance(callee.obj, ir.Function) and frame.program.is_library:
        return call_ir(frame, callee.obj, arguments)
    if isinstance(callee, Static) and callable(callee.obj):
        return _call_object(frame, callee.obj, arguments, keywords)
    if method := arithmetic.own_method(arithmetic.struct_class(callee), "__call__"):
        return call_helper(frame, method, [callee, *arguments], keywords)
    raise ShaderError(f"{describe(callee)} cannot be called")


def _call_object(frame: PythonFrame, function: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    if handler := _HANDLERS.get(id(function)):
        if function in INTRINSICS:
            return handler(frame, *_in_order(function, arguments, keywords))
        _check_call(function.__name__, handler, len(arguments), tuple(keywords))
        return handler(frame, *arguments, **keywords)
    if function is min or function is max:
        return _extreme(frame, function.__name__, arguments, keywords)
    if _is_pure(function) and (result := _at_compile_time(function, arguments, keywords)):
        return result
    if row := reflection.operation_of(function):
        return _operation(frame, row, function, arguments, keywords)
    if len(arguments) == 1 and _is_replace(function, arguments[0]):
        return structs.replaced(frame, arguments[0], keywords)
    if function is copy.copy or function is copy.deepcopy:
        raise ShaderError(
            f"`{function.__name__}` cannot run in a shader",
            help="use `iso.copy`, or `dataclasses.replace` for a shallow copy",
        )
    if isinstance(function, type):
        return _construct(frame, function, arguments, keywords)
    if isinstance(function, FunctionType):
        return call_helper(frame, undecorated(function), arguments, keywords)
    if isinstance(function, MethodType):
        return _call_object(frame, function.__func__, [lift(function.__self__), *arguments], keywords)
    if isinstance(function, partial):
        fixed: Keywords = {name: lift(value, name) for name, value in function.keywords.items()}
        return _call_object(frame, function.func, [*map(lift, function.args), *arguments], fixed | keywords)
    method = type(function).__call__
    if isinstance(method, FunctionType):
        return call_helper(frame, method, [Static(function), *arguments], keywords)
    raise _unknown(function)


def _is_replace(function: object, original: Value) -> bool:
    cls = arithmetic.struct_class(original)
    if cls and reflection.is_named_tuple(cls):
        return function is vars(cls)["_replace"]
    return function is dataclasses.replace


def _extreme(frame: PythonFrame, name: str, arguments: Sequence[Value], keywords: Keywords) -> Value:
    if not arguments or keywords.keys() - {"key", "default"}:
        raise ShaderError(f"wrong arguments for `{name}`", help="it takes (*items, key, default)")
    key = keywords.get("key", NONE)
    rank = None if is_none(key) else lambda item: call(frame, key, [item], {})
    return extremes.extreme(frame, name, arguments, rank, keywords.get("default"))


def _unknown(function: Any) -> ShaderError:
    name = getattr(function, "__name__", type(function).__name__)
    help = "call it outside the shader, and pass the result as a global or an `iso.Uniform`"
    if name in names.PUBLIC:
        help = f"use `iso.{name}`"
    elif name in _REWRITES:
        help = _REWRITES[name]
    return ShaderError(f"`{name}` cannot run in a shader", help=help)


@cache
def _signature(function: Callable[..., Any], skip: int = 0) -> Signature:
    return Signature(list(signature(function).parameters.values())[skip:])


@lru_cache(maxsize=256)
def _check_call(name: str, handler: Callable[..., Value], count: int, labels: tuple[str, ...]) -> None:
    taken = _signature(handler, skip=1)
    require(name, _required(taken), match_arguments(name, taken, [NONE] * count, dict.fromkeys(labels, NONE)))


def _required(taken: Signature) -> list[str]:
    many = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return [name for name, p in taken.parameters.items() if p.default is p.empty and p.kind not in many]


def _in_order(function: Any, arguments: Sequence[Value], keywords: Keywords) -> list[Value]:
    """One value for each parameter of a function of the language."""
    taken = _signature(function)
    given = match_arguments(function.__name__, taken, arguments, keywords)
    require(function.__name__, _required(taken), given)
    return [given.get(name) or lift(parameter.default) for name, parameter in taken.parameters.items()]


def _is_pure(function: object) -> bool:
    if not isinstance(function, BuiltinFunctionType):
        return False
    owner = function.__self__
    return (
        owner is math
        or isinstance(owner, int | float | str | tuple)
        or (isinstance(owner, dict) and function.__name__ in _DICT_READERS)
    )


def _at_compile_time(function: Any, arguments: Sequence[Value], keywords: Keywords) -> Value | None:
    known, named = as_static(Pack(tuple(arguments))), as_static(Pack(tuple(keywords.values())))
    if not known or not named or any(data.numeric_class(type(obj)) for obj in known.obj):
        return None
    if function in _UNBOUNDED and any(isinstance(obj, int) and obj > 1000 for obj in known.obj):
        raise ShaderError(f"`{function.__name__}` takes numbers up to 1,000 in a shader")
    return lift(data.in_python(function, *known.obj, **dict(zip(keywords, named.obj, strict=True))))


def _operation(
    frame: PythonFrame, row: str, function: Any, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    if keywords:
        parameters = operations.OPERATIONS[row].parameters
        taken = Signature([Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in parameters])
        given = match_arguments(function.__name__, taken, arguments, keywords)
        require(function.__name__, parameters, given)
        arguments = list(given.values())
    is_choice = row == "select" and len(arguments) == 3
    result = select(frame, *arguments) if is_choice else operate(frame, row, *arguments)
    is_ours = function not in operations.OPERATIONS[row].twins
    if is_ours and isinstance(result, Runtime) and result.kind is ir.INT and result not in arguments:
        frame.program.integers.wrapping.add(result.expression)
    return result


def _construct(frame: PythonFrame, cls: type, arguments: Sequence[Value], keywords: Keywords) -> Value:
    if reflection.source_of(cls):
        return structs.construct(frame, StructKind(cls), arguments, keywords)
    scalar = ir.INT if issubclass(cls, IntEnum) else _SCALARS.get(cls)
    type = scalar or data.numeric_class(cls)
    if type is None:
        if cls.__module__ == "itertools":
            raise ShaderError(
                f"a shader cannot run `itertools.{cls.__name__}`", help="write `for` loops over `range`"
            )
        if cls.__module__ in ("builtins", "numpy"):
            raise _unknown(cls)
        help = "decorate the class with `@iso.struct`"
        if cls is partial:
            help = "make it outside the shader, or write a `lambda`"
        elif issubclass(cls, tuple):
            help = "give its fields types, in a `typing.NamedTuple`, or use a plain tuple"
        raise ShaderError(f"a shader cannot make a `{cls.__name__}`", help=help)
    if ir.scalar_of(type) is ir.UINT:
        arguments = list(map(data.beside_uint, arguments))
    if scalar is ir.BOOL and len(arguments) == 1 and not _is_vector(frame, arguments[0]):
        return truth(frame, arguments[0])
    if scalar and (known := _at_compile_time(cls, arguments, keywords)):
        return known
    if keywords:
        raise ShaderError(f"`{cls.__name__}` takes no keywords", help="give the components in order")
    if cls is int and len(arguments) == 1 and _may_be_a_fraction(frame, arguments[0]):
        return operate(frame, "trunc_int", *arguments)
    given = [_component(frame, argument, ir.scalar_of(type)) for argument in arguments]
    expression = operations.construct(type, given, frame.here)
    frame.program.widened.note_conversion(expression)
    if scalar is ir.FLOAT:
        expression = frame.program.widened.converted(expression)
    if scalar is ir.UINT and expression in given:
        expression = frame.program.literals.converted(expression)
    is_new = isinstance(expression, ir.Construct | ir.Constant) and expression not in given
    if not (scalar or is_new):
        expression = data.fresh(frame, Runtime(expression, type)).expression
    return data.derived(frame, expression, type, arguments)


def _may_be_a_fraction(frame: PythonFrame, value: Value) -> bool:
    """An int to a negative power is a float in Python, so `int(...)` of an int may have work to do."""
    return data.kind_if_data(frame, value) is ir.INT and not is_literal(value)


def _is_vector(frame: PythonFrame, value: Value) -> bool:
    return isinstance(data.kind_if_data(frame, value), ir.Vector | ir.Matrix)


def _component(frame: PythonFrame, value: Value, scalar: ir.Scalar) -> ir.Expression:
    if scalar is ir.INT and isinstance(value, Static) and type(value.obj) is int:
        return data.number(value.obj, scalar)
    if isinstance(value, Runtime) and isinstance(value.kind, ir.Matrix):
        return data.reusable_data(frame, value).expression
    return operand(frame, as_matrix_operand(frame, value))
