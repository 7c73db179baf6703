"""The classes that can be structs: `@struct` classes, other dataclasses, and named tuples."""

import dataclasses
import inspect
from collections.abc import Iterable
from dataclasses import MISSING
from typing import Any

from isoshade.errors import ShaderError

_HOOKS = ("__new__", "__post_init__", "__getattribute__")


def converts_fields(cls: Any) -> bool:
    """Whether `@struct` made `cls`. The others leave whatever they are given in their fields."""
    return isinstance(cls, type) and "__isoshade_struct__" in vars(cls)


def has_annotations(cls: type) -> bool:
    try:
        return bool(inspect.get_annotations(cls))
    except NameError:  # Python 3.14 evaluates them only now
        return True


def is_named_tuple(cls: Any) -> bool:
    return issubclass(cls, tuple) and "_fields" in vars(cls) and has_annotations(cls)


def is_generated(method: object) -> bool:
    """Whether `dataclasses` wrote a method. It defines each inside a function of its own."""
    code = getattr(method, "__code__", None)
    return code is not None and code.co_qualname.startswith("__create_fn__.")


def written_fields(cls: Any) -> dict[str, Any]:
    """Each field's annotation, which may still be text."""
    if is_named_tuple(cls):
        return dict(cls.__annotations__)
    return {field.name: field.type for field in dataclasses.fields(cls)}


def check_plain(cls: Any) -> None:
    """Refuses a class without `@struct` whose values a shader could not make as Python does."""
    if is_named_tuple(cls):
        if "__iter__" in vars(cls):
            raise _has_hook(cls, "define `__iter__`")
        return
    is_frozen = cls.__dataclass_params__.frozen
    hooks = ["__init__"] if is_frozen else ["__init__", "__setattr__"]
    for name in hooks:
        method = getattr(cls, name)
        if method is not object.__setattr__ and not (is_generated(method) and name in vars(cls)):
            raise _has_hook(cls, f"have its own `{name}`")
    check_hooks(cls, (), allows_slots=True)
    check_fields(cls)


def check_hooks(cls: type, own: Iterable[str], allows_slots: bool = False) -> None:
    """Refuses the methods that the compiler would not run, and so would give another answer than Python.

    `own` are the names that the class may inherit, but not define.
    """
    hooks = [(cls, name) for name in own if name in vars(cls)]
    for base in cls.__mro__[:-1]:
        hooks += [(base, name) for name in _HOOKS if name in vars(base)]
        hooks += [(base, "__slots__")] if vars(base).get("__slots__") and not allows_slots else []
    hooks += [(meta, "__call__") for meta in inspect.getmro(type(cls))[:-2] if "__call__" in vars(meta)]
    for owner, name in hooks:
        raise _has_hook(cls, f"define `{name}`" if owner is cls else f"take `{name}` from `{owner.__name__}`")


def _has_hook(cls: type, how: str) -> ShaderError:
    return ShaderError(
        f"the struct `{cls.__name__}` cannot {how}",
        help="build its values in a plain function or a static method",
    )


def check_fields(cls: Any) -> None:
    if not dataclasses.fields(cls):
        raise ShaderError(
            f"the struct `{cls.__name__}` has no fields", help="annotate them, as in `color: vec3`"
        )
    for field in dataclasses.fields(cls):
        where = f"the field `{cls.__name__}.{field.name}`"
        member = inspect.getattr_static(cls, field.name, None)
        if inspect.isdatadescriptor(member) and not inspect.ismemberdescriptor(member):
            raise ShaderError(
                f"{where} is also a property or descriptor", help="give the two different names"
            )
        if not field.init and field.default is field.default_factory is MISSING:
            raise ShaderError(
                f"{where} has `init=False` and no default, so it has no value", help="give it one"
            )
