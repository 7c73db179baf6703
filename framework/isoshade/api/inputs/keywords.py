"""Matches the keywords of a call to the names that its shaders declare."""

from collections.abc import Mapping
from typing import Any

from isoshade import ir
from isoshade.api.data.arrays import conform
from isoshade.compiler import Linked
from isoshade.errors import Error, nearest, shown
from isoshade.lang.reflection import python_value

_GEOMETRY = ("vertices", "indices", "instances", "first", "indirect")


class Keywords:
    def __init__(self, linked: Linked) -> None:
        self._linked = linked
        self._defaults = {
            name: _default(variable.type, variable.value)
            for name, variable in linked.inputs.items()
            if variable.value is not None
        }
        self._unused = {name for module in linked.modules for name in module.unused} - linked.inputs.keys()
        self._members = {full: full.split(".")[1] for module in linked.modules for full in module.members}
        # GLSL's `light.maps[0]` can also be passed within `light.maps`, or within `light`.
        self._wholes = {
            name[:at]
            for name in (*linked.inputs, *self._unused, *self._members)
            for at, letter in enumerate(name)
            if letter in ".["
        } - {*linked.inputs, *self._members.values()}

    def complete(self, given: dict[str, Any]) -> dict[str, Any]:
        """Exactly the declared inputs, with defaults added. Refuses a name that is unknown or missing."""
        declared = self._linked.inputs
        inputs = self._defaults | given
        if inputs.keys() == declared.keys():
            return inputs
        inputs = dict(given)
        for name in inputs.keys() & self._wholes:
            inputs.update(_parts_of(name, inputs.pop(name), self._wholes))
        self._resolve_members(inputs)
        inputs = self._defaults | inputs
        for name in inputs.keys() & self._unused:
            del inputs[name]
        if inputs.keys() == declared.keys():
            return inputs
        shaders = " and ".join(f"`{module.name}`" for module in self._linked.modules if module.name)
        for name in inputs:
            if name not in declared and name in _GEOMETRY and self._linked.modules[0].stage == "vertex":
                raise Error(
                    f"every keyword is a shader input; write `draw(pipeline, iso.Geometry({name}=...))`"
                )
            if name not in declared:
                known = [*declared, *sorted(self._unused)]
                raise Error(f"`{name}` is not an input of {shaders}; {nearest(name, known)}")
        missing = ", ".join(f"`{name}` ({declared[name].type})" for name in declared if name not in inputs)
        raise Error(f"a value is missing for {missing}, among the inputs of {shaders}")

    def _resolve_members(self, inputs: dict[str, Any]) -> None:
        """A block's member is `instance.name` or `name`. The latter serves every block that has one."""
        known = self._linked.inputs.keys() | self._unused
        for full, name in self._members.items():
            if full in known:
                if name in inputs:
                    inputs.setdefault(full, inputs[name])
            elif full in inputs:
                if name in inputs:
                    raise Error(f"`{full}` and `{name}` are one input, so pass only one of them")
                inputs[name] = inputs.pop(full)
        for name in set(self._members.values()) - known:
            inputs.pop(name, None)


def _default(type: ir.Type, value: Any) -> object:
    """A default as a caller could pass it, in the form that packs soonest.

    A struct from GLSL has no Python class, so each is a dict.
    """
    if isinstance(type, ir.Struct):
        return {name: _default(field, part) for (name, field), part in zip(type.fields, value, strict=True)}
    if isinstance(type, ir.Array):
        return conform([_default(type.element, part) for part in value], type, "a default")
    plain = python_value(type, value)
    if isinstance(type, ir.Matrix):
        return conform(plain, type, "a default")
    return tuple(plain) if isinstance(type, ir.Vector) else plain


def _parts_of(name: str, value: object, wholes: set[str]) -> dict[str, Any]:
    if name not in wholes:
        return {name: value}
    if isinstance(value, Mapping):
        parts = {f"{name}.{key}": part for key, part in value.items()}
    elif isinstance(value, list | tuple):
        parts = {f"{name}[{number}]": part for number, part in enumerate(value)}
    else:
        raise Error(f"`{name}` is made of several inputs, so pass a dict or a list, not {shown(value)}")
    return {
        key: leaf for inner, part in parts.items() for key, leaf in _parts_of(inner, part, wholes).items()
    }
