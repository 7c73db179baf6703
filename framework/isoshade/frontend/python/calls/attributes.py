"""What follows a dot: components, fields, properties and methods."""

from __future__ import annotations

from functools import cached_property
from inspect import getattr_static
from types import FunctionType, ModuleType

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.calls.helpers import call_helper
from isoshade.frontend.python.model import data, kinds, names, sequences
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import StructKind
from isoshade.frontend.python.model.values import (
    Method,
    Pack,
    ResourceValue,
    Runtime,
    Static,
    Value,
    describe,
    lift,
)
from isoshade.lang import reflection

_RESIZING = ("append", "extend", "insert", "pop", "remove", "clear")
_SLICES = {"copy": "[:]", "reverse": "[::-1]"}
_BIT_METHODS = {"bit_count": "iso.bit_count(abs(n))", "bit_length": "iso.find_msb(abs(n)) + 1"}


def attribute(frame: PythonFrame, owner: Value, name: str) -> Value:
    if isinstance(owner, Static):
        if not (len(name) > 1 and isinstance(data.numeric_class(type(owner.obj)), ir.Vector)):
            return _of_object(frame, owner, name)
        owner = data.materialise(frame, owner)  # a swizzle is a new vector, not a part of the global
    if isinstance(owner, ResourceValue) and owner.kind is None:
        return _of_resource(owner, name)
    owner = sequences.contents(frame, owner)
    if isinstance(owner, Runtime):
        if isinstance(owner.kind, ir.Vector):
            return _swizzle(frame, owner, owner.kind, name)
        if isinstance(owner.kind, StructKind):
            return _of_struct(frame, owner, owner.kind, name)
        if owner.kind is ir.INT and name == "value":  # a member of an IntEnum
            return owner
    data.refuse_optional(owner)
    raise _missing(frame, owner, name)


def _missing(frame: PythonFrame, owner: Value, name: str) -> ShaderError:
    kind = data.kind_if_data(frame, owner)
    help = None
    is_sequence = isinstance(owner, Pack) or (kind and kinds.flavor_of(kind))
    if is_sequence and name in _SLICES:
        help = f"make a new list, with `items{_SLICES[name]}`"
    elif is_sequence and name in _RESIZING:
        help = "a list has a fixed length: make it whole, as in `[0.0] * 4` or with a comprehension"
    elif kind in (ir.INT, ir.UINT) and name in _BIT_METHODS:
        help = f"use `{_BIT_METHODS[name]}`"
    elif isinstance(kind, ir.Matrix):
        help = "use `iso.transpose(m)`" if name == "T" else "index it by column, as in `m[0].x`"
    return ShaderError(f"{describe(owner)} has no attribute `{name}` in a shader", help=help)


def _of_object(frame: PythonFrame, owner: Static, name: str) -> Value:
    obj = owner.obj
    if not isinstance(obj, ModuleType):
        if isinstance(obj, list) and name in _RESIZING:
            raise _missing(frame, owner, name)
        if reflection.converts_fields(type(obj)) and isinstance(getattr(type(obj), name, None), property):
            return _of_struct(frame, owner, StructKind(type(obj)), name)  # its result may be a new object
    if not data.in_python(hasattr, obj, name):
        raise ShaderError(
            f"{describe(owner)} has no attribute `{name}`", help=names.suggestion(name, dir(obj))
        )
    return lift(getattr(obj, name), name)


def _swizzle(frame: PythonFrame, vector: Runtime, kind: ir.Vector, name: str) -> Value:
    components = reflection.swizzle_of(name, kind.size)
    if len(components) == 1:
        return data.part(frame, vector, components[0])
    type, base = ir.Vector(kind.scalar, len(components)), vector.expression
    if isinstance(base, ir.Constant) and isinstance(base.value, tuple):
        return Runtime(ir.Constant(type, tuple(base.value[each] for each in components), frame.here), type)
    return Runtime(ir.Swizzle(type, base, components, frame.here), type, vector.depth + 1)


def _of_struct(frame: PythonFrame, owner: Value, kind: StructKind, name: str) -> Value:
    if name in kind.fields and isinstance(owner, Runtime):
        is_size = reflection.fields_of(kind.cls)[name].builtin is ir.Builtin.POINT_SIZE
        if is_size and frame.program.lacks_point_size:
            raise ShaderError(
                "a fragment shader cannot read the point size", help="pass it in a `float` field too"
            )
        return data.part(frame, owner, list(kind.fields).index(name))
    if not hasattr(kind.cls, name):
        public = [*kind.fields, *(each for each in dir(kind.cls) if not each.startswith("_"))]
        help = names.suggestion(name, public) or f"its fields are {', '.join(kind.fields)}"
        raise ShaderError(f"{kind} has no field `{name}`", help=help)
    member = getattr_static(kind.cls, name)
    if isinstance(member, cached_property):
        raise ShaderError(f"`{name}` is cached, and a shader has nowhere to keep it", help="use `@property`")
    if isinstance(member, property) and isinstance(member.fget, FunctionType):
        return call_helper(frame, member.fget, [owner], {})
    if isinstance(member, FunctionType):
        return Method(owner, member)
    if hasattr(type(member), "__get__") and not isinstance(member, staticmethod | classmethod):
        raise ShaderError(
            f"`{kind}.{name}` is a descriptor, which a shader cannot run", help="use `def` or `@property`"
        )
    return lift(getattr(kind.cls, name), name)


def _of_resource(resource: ResourceValue, name: str) -> Method:
    cls = reflection.class_of(resource.variable.type)
    if name.startswith("_") or not hasattr(cls, name):
        methods = ", ".join(each for each in dir(cls) if not each.startswith("_"))
        raise ShaderError(f"{cls.__name__} has no method `{name}`", help=f"its methods are {methods}")
    return Method(resource, getattr(cls, name))
