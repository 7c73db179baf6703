"""Converting the arguments of a shader that is called on the CPU."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, SupportsIndex

from isoshade import ir
from isoshade.lang.cpu import CLASSES, Composite, OperandError, summary
from isoshade.lang.reflection.classes import converts_fields
from isoshade.lang.reflection.declarations import (
    class_of,
    defaults_of,
    fields_of,
    instance_of,
    is_generic,
    is_struct,
    type_of,
)
from isoshade.lang.vector import widened


def coerce(value: Any, annotation: Any) -> Any:
    """`value` as the type that `annotation` names. One that has that type already is the same object."""
    return value if is_generic(annotation) else coerce_to(value, type_of(annotation))


def coerce_to(value: Any, target: ir.Type) -> Any:
    if isinstance(target, ir.Scalar | ir.Vector | ir.Matrix):
        return value if _is_a(value, CLASSES[target]) else widened(value, target)
    if isinstance(target, ir.Texture | ir.Image):
        if hasattr(value, "dtype"):
            raise OperandError(
                f"on the CPU, a {class_of(target).__name__} is any object with its methods, not an array",
                help="pass a stand-in, or step through a real draw with `iso.debug_pixel`",
            )
        return value
    if isinstance(target, ir.Array) and target.length is None:
        return value if isinstance(value, BufferView) else BufferView(value, target.element)
    cls, types = class_of(target), ir.parts_of(target)
    if is_struct(cls):
        if not isinstance(value, cls):
            return _record(value, cls, target)
        if converts_fields(cls):
            return value
        given = [getattr(value, name) for name in fields_of(cls)]
        parts = list(map(coerce_to, given, types))
        return value if all(map(operator.is_, parts, given)) else instance_of(cls, parts)
    if not hasattr(value, "__len__") or isinstance(value, Composite) or len(value) != len(types):
        raise OperandError(f"expected {len(types)} values for {target}, but found {summary(value)}")
    parts = list(map(coerce_to, value, types))
    if isinstance(value, list | tuple) and all(map(operator.is_, parts, value)):
        return value
    return tuple(parts) if isinstance(value, tuple) else cls(parts)


def _is_a(value: Any, cls: type) -> bool:
    # An `IntEnum` stays one; a bool or uint would not do an int's arithmetic.
    return type(value) is cls or (cls is int and isinstance(value, int) and hasattr(value, "name"))


def _record(value: Any, cls: Any, target: ir.Type) -> Any:
    """A struct from a mapping, a numpy record or a tuple of its fields."""
    names = getattr(getattr(value, "dtype", None), "names", None)
    declared = fields_of(cls)
    if names or isinstance(value, Mapping):
        given = {name: value[name] for name in names or value}
    elif isinstance(value, tuple) and len(value) <= len(declared):
        given = dict(zip(declared, value, strict=False))
    else:
        raise OperandError(f"expected {target}, but found {summary(value)}")
    given = defaults_of(cls) | given
    if wrong := [f"has no field `{name}`" for name in given if name not in declared] + [
        f"needs `{name}`" for name in declared if name not in given
    ]:
        raise OperandError(f"expected the fields of {target}: it {' and '.join(wrong)}")
    if not converts_fields(cls):
        given = {name: coerce_to(given[name], field.type) for name, field in declared.items()}
    return instance_of(cls, [given[name] for name in declared])


def _for_numpy(value: Any) -> Any:
    if isinstance(value, Composite):
        return value._rows()
    if is_struct(type(value)):
        return tuple(_for_numpy(getattr(value, name)) for name in fields_of(type(value)))
    return list(map(_for_numpy, value)) if isinstance(value, list | tuple) else value


class BufferView:
    """A list or array, seen as `Storage`: its elements are converted as they are read and stored."""

    def __init__(self, container: Any, element: ir.Type) -> None:
        if not hasattr(container, "__getitem__") or not hasattr(container, "__len__"):
            raise OperandError(f"expected a list or array of {element}, but found {summary(container)}")
        self._container, self._element = container, element
        # The converted elements that were handed out, each with its text then, to tell if it was stored into.
        self._lent: dict[int, tuple[Any, Any]] = {}

    def __len__(self) -> int:
        return len(self._container)

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: SupportsIndex) -> Any:
        number = range(len(self))[index]
        if number in self._lent:
            return self._lent[number][0]
        stored = self._container[number]
        value = coerce_to(stored, self._element)
        if value is not stored and not isinstance(self._element, ir.Scalar):
            self._lent[number] = value, repr(value)
        return value

    def __setitem__(self, index: SupportsIndex, value: Any) -> None:
        number = range(len(self))[index]
        value = coerce_to(value, self._element)
        self._lent.pop(number, None)
        self._container[number] = _for_numpy(value) if hasattr(self._container, "dtype") else value

    def write_back(self) -> None:
        for number, (value, when_read) in list(self._lent.items()):
            if repr(value) != when_read:  # NaN differs from itself, but its text does not
                self[number] = value
        self._lent.clear()


def write_back(arguments: Iterable[Any]) -> None:
    """Ends a call with coerced arguments: stores such as `points[i].x = 0` reach the caller's arrays."""
    for argument in arguments:
        if isinstance(argument, BufferView):
            argument.write_back()
