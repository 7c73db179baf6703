"""The three kinds of immutable dataclass that the IR is made of."""

from dataclasses import astuple, dataclass
from functools import cache
from typing import Any, TypeVar, dataclass_transform

_Class = TypeVar("_Class")


@dataclass_transform(frozen_default=True, eq_default=False)
def by_identity(cls: type[_Class]) -> type[_Class]:
    """An instance equals only itself."""
    return dataclass(frozen=True, slots=True, eq=False)(cls)


@dataclass_transform(frozen_default=True)
def by_value(cls: type[_Class]) -> type[_Class]:
    """Instances with equal fields are equal."""
    return dataclass(frozen=True, slots=True)(cls)


@dataclass_transform(frozen_default=True)
def interned(cls: type[_Class]) -> type[_Class]:
    """Equal fields give the same instance, so that the commonest types can be compared with `is`."""
    made: Any = by_identity(cls)
    initialise, instances = made.__init__, dict[tuple[object, ...], object]()

    @cache
    def new(kind: type, /, *arguments: object, **keywords: object) -> object:
        instance: Any = object.__new__(kind)
        initialise(instance, *arguments, **keywords)
        return instances.setdefault(astuple(instance), instance)

    made.__new__, made.__init__ = staticmethod(new), object.__init__
    made.__reduce__ = lambda self: (made, astuple(self))
    return made  # type: ignore[no-any-return]
