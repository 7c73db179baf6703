"""`@struct`: classes whose values a shader can hold."""

import dataclasses
import inspect
from dataclasses import MISSING
from functools import partial
from typing import Any, TypeVar, dataclass_transform

from isoshade.errors import ShaderError, shown
from isoshade.lang.cpu import Composite, OperandError
from isoshade.lang.intrinsics import copy
from isoshade.lang.reflection import calling_frame, coerce_to, fields_of, is_struct, local_scope
from isoshade.lang.reflection.declarations import StructSource
from isoshade.lang.reflection.scopes import remember_struct

__all__ = ["struct"]

_Class = TypeVar("_Class")


@dataclass_transform(field_specifiers=(dataclasses.field,))
def struct(cls: type[_Class], /) -> type[_Class]:
    """Makes a dataclass that shaders can use. A field converts what is stored in it to its own type."""
    if not isinstance(cls, type):
        raise ShaderError(f"`@iso.struct` goes on a class, not on {shown(cls)}")
    _check_hooks(cls)
    for name, annotation in cls.__annotations__.items():
        default = vars(cls).get(name)
        if isinstance(default, dataclasses.Field) and not default.init and default.default is not MISSING:
            # The constructor would leave it in the class, unconverted.
            default.default, default.default_factory = MISSING, partial(copy, default.default)
        mutable = isinstance(default, Composite | list | tuple) or is_struct(type(default))
        if mutable and "ClassVar" not in str(annotation):
            setattr(cls, name, dataclasses.field(default_factory=partial(copy, default)))
    writes_equality = "__eq__" in vars(cls)
    try:
        made: Any = dataclasses.dataclass(cls)
    except (TypeError, ValueError) as error:
        raise ShaderError(f"`{cls.__name__}` cannot be a struct: {error}") from None
    if not dataclasses.fields(made):
        raise ShaderError(
            f"the struct `{cls.__name__}` has no fields", help="annotate them, as in `color: vec3`"
        )
    _check_fields(cls)
    frame = calling_frame(1)
    scope = {**local_scope(cls.__annotations__, frame), cls.__name__: cls}
    made.__isoshade_struct__ = StructSource(cls, frame.f_globals, scope)
    made.__isoshade_fields__ = dataclasses.fields(made)
    made.__isoshade_compares_fields__ = not writes_equality
    made.__setattr__ = _set_field
    remember_struct(cls)
    return cls


def _check_hooks(cls: type) -> None:
    """Refuses the methods that the compiler would not run, and so would give another answer than Python."""
    hooks = [(cls, name) for name in ("__init__", "__setattr__", "__slots__") if name in vars(cls)]
    for base in cls.__mro__[:-1]:
        hooks += [
            (base, name) for name in ("__new__", "__post_init__", "__getattribute__") if name in vars(base)
        ]
        hooks += [(base, "__slots__")] if vars(base).get("__slots__") else []
    hooks += [(meta, "__call__") for meta in inspect.getmro(type(cls))[:-2] if "__call__" in vars(meta)]
    for owner, name in hooks:
        how = f"define `{name}`" if owner is cls else f"take `{name}` from `{owner.__name__}`"
        raise ShaderError(
            f"the struct `{cls.__name__}` cannot {how}",
            help="build its values in a plain function or a static method",
        )


def _check_fields(cls: Any) -> None:
    for field in dataclasses.fields(cls):
        where = f"the field `{cls.__name__}.{field.name}`"
        if inspect.isdatadescriptor(inspect.getattr_static(cls, field.name, None)):
            raise ShaderError(
                f"{where} is also a property or descriptor", help="give the two different names"
            )
        if not field.init and field.default is field.default_factory is MISSING:
            raise ShaderError(
                f"{where} has `init=False` and no default, so it has no value", help="give it one"
            )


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
