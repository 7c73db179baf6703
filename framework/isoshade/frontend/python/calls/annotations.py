"""A helper's annotations check and widen its values. Python ignores them, so they convert nothing else."""

from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.model import data, kinds
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import Items, Kind, MixedTuple, StructKind
from isoshade.frontend.python.model.values import Pack, ResourceValue, Static, Value, is_ndarray
from isoshade.lang import reflection


def besides_none(annotation: Any) -> Any:
    """`T` for `T | None`; any other annotation as it is."""
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else ()
    return options[options[0] is NoneType] if len(options) == 2 and NoneType in options else annotation


def declared_kind(annotation: Any) -> Kind | None:
    """The kind of data that an annotation names, if it names exactly one."""
    if (inner := besides_none(annotation)) is not annotation:
        kind = declared_kind(inner)
        return kind and kinds.optional(kind)
    if reflection.source_of(annotation) and not reflection.is_struct(annotation):
        return None  # this is remembered, where `describe` would work out its error again
    try:
        type = reflection.describe(annotation).type
    except ShaderError:
        return None
    if isinstance(type, ir.Texture | ir.Image) or (isinstance(type, ir.Array) and type.length is None):
        return None
    return kinds.kind_for(type, annotation)


def conform(frame: PythonFrame, value: Value, kind: Kind | None) -> Value:
    if kind is None or isinstance(kind, kinds.OptionalKind) or isinstance(value, ResourceValue):
        return value
    if isinstance(kind, StructKind) and not kind.converts:  # any object with the same fields will do
        return value
    if data.is_optional(value):  # Python lets None through, whatever the annotation says
        return value
    if isinstance(value, Static) and (value.obj is None or is_ndarray(value.obj)):
        return value
    if isinstance(value, Pack) and isinstance(kind, Items | MixedTuple):
        parts = kinds.parts_of(kind)
        if len(parts) == len(value.items):
            pairs = zip(value.items, parts, strict=True)
            items = tuple(conform(frame, item, part) for item, part in pairs)
            if value.flavor == "list" and parts[0] is ir.UINT:
                items = tuple(data.materialise(frame, item, ir.UINT) for item in items)
            return Pack(items, value.flavor)
    found = data.kind_if_data(frame, value)
    if found == kind or (found is ir.UINT and kind in (ir.INT, ir.FLOAT)):
        return value
    if isinstance(found, StructKind) and isinstance(kind, StructKind) and issubclass(found.cls, kind.cls):
        return value
    if isinstance(value, Static) and (found, kind) == (ir.INT, ir.UINT):
        return value  # still a literal, which adopts uint where it meets one
    if isinstance(found, StructKind) and found.is_tuple and kinds.flavor_of(kind):
        return value
    if found and kinds.flavor_of(found) and kinds.ir_type(found) == kinds.ir_type(kind):
        return value
    return data.as_stored(value, data.materialise(frame, value, kind))
