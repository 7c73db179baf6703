"""`@struct`: classes whose values a shader can hold."""

import dataclasses
import sys
from functools import partial
from typing import Any, TypeVar, dataclass_transform

from isoshade.errors import ShaderError, shown
from isoshade.lang.cpu import Composite, OperandError
from isoshade.lang.intrinsics import copy
from isoshade.lang.reflection import coerce_to, fields_of, is_struct, local_scope
from isoshade.lang.reflection.declarations import StructSource
from isoshade.lang.reflection.scopes import remember_struct

__all__ = ["struct"]

_Class = TypeVar("_Class")

# The compiler would not run these, and so would give another answer than Python.
_RESERVED = ("__init__", "__new__", "__post_init__", "__setattr__", "__getattribute__", "__slots__")


@dataclass_transform(field_specifiers=(dataclasses.field,))
def struct(cls: type[_Class], /) -> type[_Class]:
    """Makes a dataclass that shaders can use. A field converts what is stored in it to its own type."""
    if not isinstance(cls, type):
        raise ShaderError(f"`@iso.struct` goes on a class, not on {shown(cls)}")
    for name in _RESERVED:
        if name in vars(cls):
            raise ShaderError(
                f"the struct `{cls.__name__}` cannot define `{name}`",
                help="build its values in a plain function or a static method",
            )
    for name, annotation in cls.__annotations__.items():
        default = vars(cls).get(name)
        mutable = isinstance(default, Composite | list | tuple) or is_struct(type(default))
        if mutable and "ClassVar" not in str(annotation):
            setattr(cls, name, dataclasses.field(default_factory=partial(copy, default)))
    try:
        made: Any = dataclasses.dataclass(cls)
    except (TypeError, ValueError) as error:
        raise ShaderError(f"`{cls.__name__}` cannot be a struct: {error}") from None
    if not dataclasses.fields(made):
        raise ShaderError(
            f"the struct `{cls.__name__}` has no fields", help="annotate them, as in `color: vec3`"
        )
    frame = sys._getframe(1)
    scope = {**local_scope(cls.__annotations__, frame), cls.__name__: cls}
    made.__isoshade_struct__ = StructSource(cls, frame.f_globals, scope)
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
