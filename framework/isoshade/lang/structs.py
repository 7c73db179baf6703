"""`@struct`: classes whose values a shader can hold."""

import dataclasses
from dataclasses import MISSING
from functools import partial
from typing import Any, TypeVar, dataclass_transform

from isoshade.errors import ShaderError, shown
from isoshade.lang.cpu import Composite, OperandError
from isoshade.lang.intrinsics import copy
from isoshade.lang.reflection import calling_frame, coerce_to, converts_fields, fields_of, local_scope
from isoshade.lang.reflection.classes import check_fields, check_hooks
from isoshade.lang.reflection.declarations import StructSource
from isoshade.lang.reflection.scopes import remember_struct

__all__ = ["struct"]

_Class = TypeVar("_Class")


@dataclass_transform(field_specifiers=(dataclasses.field,))
def struct(cls: type[_Class], /) -> type[_Class]:
    """Makes a dataclass that shaders can use. A field converts what is stored in it to its own type."""
    if not isinstance(cls, type):
        raise ShaderError(f"`@iso.struct` goes on a class, not on {shown(cls)}")
    check_hooks(cls, ("__init__", "__setattr__", "__slots__"))
    for name, annotation in cls.__annotations__.items():
        default = vars(cls).get(name)
        if isinstance(default, dataclasses.Field) and not default.init and default.default is not MISSING:
            # The constructor would leave it in the class, unconverted.
            default.default, default.default_factory = MISSING, partial(copy, default.default)
        mutable = isinstance(default, Composite | list | tuple) or converts_fields(type(default))
        if mutable and "ClassVar" not in str(annotation):
            setattr(cls, name, dataclasses.field(default_factory=partial(copy, default)))
    try:
        made: Any = dataclasses.dataclass(cls)
    except (TypeError, ValueError) as error:
        raise ShaderError(f"`{cls.__name__}` cannot be a struct: {error}") from None
    check_fields(cls)
    frame = calling_frame(1)
    scope = {**local_scope(cls.__annotations__, frame), cls.__name__: cls}
    made.__isoshade_struct__ = StructSource(cls, frame.f_globals, scope)
    made.__isoshade_fields__ = dataclasses.fields(made)
    made.__setattr__ = _set_field
    remember_struct(cls)
    return cls


def _set_field(self: Any, name: str, value: Any) -> None:
    cls = type(self)
    declaration = fields_of(cls).get(name)
    if declaration is not None:
        try:
            value = coerce_to(value, declaration.type)
        except OperandError as error:
            raise OperandError(f"in the field `{cls.__name__}.{name}`: {error.message}") from None
    elif not hasattr(cls, name):  # a property may have a setter
        raise AttributeError(f"the struct `{cls.__name__}` has no field `{name}`")
    object.__setattr__(self, name, value)
