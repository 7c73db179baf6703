"""What annotations and struct classes mean in the IR."""

import sys
from collections import abc
from collections.abc import Iterable
from dataclasses import MISSING, fields
from functools import cached_property, lru_cache
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin
from weakref import WeakValueDictionary

from isoshade import ir
from isoshade.errors import ShaderError, shown
from isoshade.lang import resources
from isoshade.lang.annotations import InputQualifier, Length, Location
from isoshade.lang.cpu import CLASSES
from isoshade.lang.reflection.classes import (
    check_plain,
    converts_fields,
    has_annotations,
    is_named_tuple,
    written_fields,
)
from isoshade.lang.reflection.scopes import evaluated, structs_around
from isoshade.operations import sequence_type

MAX_DECLARED = 1 << 18


class Declaration(NamedTuple):
    """An annotation's type, and what it adds for an `ir.Variable`. A plain value has no `space`."""

    type: ir.Type
    space: ir.Space | None = None
    builtin: ir.Builtin | None = None
    location: int | None = None
    interpolation: Literal["smooth", "linear", "flat"] = "smooth"
    per_instance: bool = False
    centroid: bool = False
    clips: bool = False


_RESOURCES: dict[Any, ir.Texture | ir.Image] = {
    resources.Texture2D: ir.Texture("2d"),
    resources.TextureArray: ir.Texture("array"),
    resources.Texture3D: ir.Texture("3d"),
    resources.TextureCube: ir.Texture("cube"),
    resources.DepthTexture: ir.Texture("2d", compare=True),
    resources.DepthTextureArray: ir.Texture("array", compare=True),
    resources.DepthTextureCube: ir.Texture("cube", compare=True),
    resources.IntTexture2D: ir.Texture("2d", ir.INT),
    resources.UintTexture2D: ir.Texture("2d", ir.UINT),
    resources.Image2D: ir.Image("2d"),
    resources.Image3D: ir.Image("3d"),
    resources.IntImage2D: ir.Image("2d", ir.INT),
    resources.UintImage2D: ir.Image("2d", ir.UINT),
}
_NAMED: dict[Any, Declaration] = {
    **{cls: Declaration(type) for type, cls in CLASSES.items()},
    **{
        cls: Declaration(type, ir.Space.TEXTURE if isinstance(type, ir.Texture) else ir.Space.IMAGE)
        for cls, type in _RESOURCES.items()
    },
}
_OUTPUTS = (ir.Builtin.POSITION, ir.Builtin.POINT_SIZE, ir.Builtin.FRAG_DEPTH)
_SEQUENCES = (list, tuple, abc.Sequence)

# Two classes may have equal types, so look first for the very object that a class gave out.
_CLASS_BY_IDENTITY: WeakValueDictionary[int, type] = WeakValueDictionary()
_CLASS_BY_STRUCTURE: WeakValueDictionary[ir.Type, type] = WeakValueDictionary()


class StructSource:
    """A struct class's annotations. They are read at first use, so they may name what is defined later."""

    def __init__(self, cls: Any, module: dict[str, Any], scope: dict[str, Any]) -> None:
        self.cls, self._module, self._scope = cls, module, scope

    def __reduce__(self) -> tuple[Any, ...]:
        # A class sent to another process by value must not take its whole module along.
        return StructSource, (self.cls, {}, {}), {"annotations": self.annotations}

    @cached_property
    def annotations(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for base in reversed(self.cls.__bases__):
            if source := source_of(base):
                found |= source.annotations
        own = written_fields(self.cls)
        if not is_named_tuple(self.cls):
            inherited = {field for base in self.cls.__bases__ if source_of(base) for field in fields(base)}
            own = {field.name: field.type for field in fields(self.cls) if field not in inherited}
        return found | evaluated(self.cls.__name__, own, self._module, structs_around(self.cls) | self._scope)

    def _holds(self, annotation: Any, seen: set[Any]) -> bool:
        inside: Iterable[Any]
        if (source := source_of(annotation)) and annotation not in seen:
            seen.add(annotation)
            inside = source.annotations.values()
        else:
            inside = getattr(annotation, "__args__", ())
        return annotation is self.cls or any(self._holds(each, seen) for each in inside)

    @cached_property
    def declarations(self) -> dict[str, Declaration]:
        if not converts_fields(self.cls):
            check_plain(self.cls)
        elif fields(self.cls) != self.cls.__isoshade_fields__:
            raise ShaderError(
                f"`{self.cls.__name__}` was made a dataclass again, after `@iso.struct` had made it one",
                help="remove `@dataclass`, and give options to each field, as in `field(kw_only=True)`",
            )
        found = {}
        for name in written_fields(self.cls):
            try:
                if self._holds(self.annotations[name], set()):
                    raise ShaderError("a struct cannot contain itself", help="keep an index into a buffer")
                found[name] = describe(self.annotations[name])
            except ShaderError as error:
                message = f"in the field `{self.cls.__name__}.{name}`: {error.message}"
                raise ShaderError(message, help=error.help) from None
        return found

    @cached_property
    def type(self) -> ir.Struct:
        for name, declaration in self.declarations.items():
            if declaration.space in (ir.Space.STORAGE, ir.Space.TEXTURE, ir.Space.IMAGE):
                raise ShaderError(
                    f"the field `{self.cls.__name__}.{name}` is a resource, which a struct cannot hold",
                    help="make it a parameter of the shader",
                )
        struct = ir.Struct(
            self.cls.__name__, tuple((name, each.type) for name, each in self.declarations.items())
        )
        _CLASS_BY_IDENTITY[id(struct)] = _CLASS_BY_STRUCTURE[struct] = self.cls
        return struct

    @cached_property
    def is_valid(self) -> bool:
        try:
            return bool(self.type)
        except ShaderError:
            return False


def source_of(cls: Any) -> StructSource | None:
    """The annotations of a dataclass or named tuple, whether or not a shader can hold their types."""
    if converts_fields(cls):
        source: StructSource = cls.__isoshade_struct__
        return source
    is_plain = isinstance(cls, type) and ("__dataclass_fields__" in vars(cls) or is_named_tuple(cls))
    return _plain_source(cls) if is_plain else None


@lru_cache(maxsize=4096)
def _plain_source(cls: type) -> StructSource:
    module = sys.modules.get(cls.__module__)
    return StructSource(cls, vars(module) if module else {}, {cls.__name__: cls})


def is_struct(cls: Any) -> bool:
    """Whether `cls` was made by `@struct`, or is a dataclass or named tuple that a shader can hold."""
    source = source_of(cls)
    return source is not None and (converts_fields(cls) or source.is_valid)


def fields_of(cls: Any) -> dict[str, Declaration]:
    """A struct class's fields, in order."""
    source = source_of(cls)
    assert source is not None
    return source.declarations


def defaults_of(cls: Any) -> dict[str, Any]:
    """The default of each of a struct class's fields that has one."""
    if is_named_tuple(cls):
        return dict(cls._field_defaults)
    defaults = {
        x.name: x.default_factory() if callable(x.default_factory) else x.default for x in fields(cls)
    }
    return {name: value for name, value in defaults.items() if type(value) is not type(MISSING)}


def instance_of(cls: Any, values: Iterable[Any]) -> Any:
    """A struct with a value for each field, in order. Its constructor need not take those."""
    if is_named_tuple(cls):
        return cls._make(values)
    instance = object.__new__(cls)
    store = setattr if converts_fields(cls) else object.__setattr__  # which a frozen class allows
    for name, value in zip(fields_of(cls), values, strict=True):
        store(instance, name, value)
    return instance


def class_of(type: ir.Type) -> Any:
    """The class of a type's Python values."""
    if isinstance(type, ir.Struct):
        return _CLASS_BY_IDENTITY.get(id(type)) or _CLASS_BY_STRUCTURE.get(type, tuple)
    if isinstance(type, ir.Texture | ir.Image):
        return next(cls for cls, each in _RESOURCES.items() if str(each) == str(type))
    return list if isinstance(type, ir.Array) else CLASSES[type]


def _unaliased(annotation: Any) -> Any:
    """The type behind a `NewType` or a `type` statement."""
    if type(annotation).__name__ == "TypeAliasType":
        return _unaliased(annotation.__value__)
    return _unaliased(annotation.__supertype__) if hasattr(annotation, "__supertype__") else annotation


def is_generic(annotation: Any) -> bool:
    """Whether an annotation leaves its type open, to be taken from the value that is passed."""
    annotation = _unaliased(annotation)
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        sized = any(isinstance(marker, Length) for marker in arguments)
        return any(map(is_generic, get_args(arguments[0])[:1])) if sized else is_generic(arguments[0])
    if origin in (tuple, resources.Storage):
        return not arguments or ... in arguments or any(map(is_generic, arguments))
    open_ended = (Any, object, type, Union, UnionType, Literal, abc.Callable, abc.Iterable, *_SEQUENCES)
    return isinstance(origin, TypeVar) or origin in open_ended


def type_of(annotation: Any) -> ir.Type:
    return describe(annotation).type


def describe(annotation: Any) -> Declaration:
    """What an annotation declares."""
    if isinstance(annotation, type) and annotation in _NAMED:
        return _NAMED[annotation]
    annotation = _unaliased(annotation)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _marked(arguments[0], arguments[1:])
    if source := source_of(annotation):
        return Declaration(source.type)
    if origin is resources.Storage:
        return Declaration(ir.Array(_value_type(arguments[0]), None), ir.Space.STORAGE)
    if origin is tuple and arguments and ... not in arguments:
        return Declaration(sequence_type(list(map(_value_type, arguments))))
    if isinstance(annotation, type):
        if annotation in _NAMED:
            return _NAMED[annotation]
        if issubclass(annotation, int):  # an `IntEnum`
            return _NAMED[int]
    raise _not_a_type(annotation)


def _value_type(annotation: Any) -> ir.Type:
    declaration = describe(annotation)
    if declaration.space and not declaration.builtin:
        raise ShaderError(
            f"an element must be a plain value, not {_written(annotation)}",
            help="put `Uniform`, `Shared` or `PerInstance` around the whole annotation",
        )
    return declaration.type


def _numbers_in(type: ir.Type) -> int:
    if isinstance(type, ir.Array):
        return (type.length or 0) * _numbers_in(type.element)
    return sum(map(_numbers_in, ir.parts_of(type))) or 1


def _marked(plain: Any, markers: tuple[Any, ...]) -> Declaration:
    lengths = [marker.number for marker in markers if isinstance(marker, Length)]
    if not lengths:
        declaration = describe(plain)
    elif get_origin(plain) in _SEQUENCES and get_args(plain)[1:] in ((), (...,)) and len(lengths) == 1:
        declaration = Declaration(ir.Array(_value_type(get_args(plain)[0]), lengths[0]))
        if _numbers_in(declaration.type) > MAX_DECLARED:
            raise ShaderError(
                f"past the limit of {MAX_DECLARED:,} numbers in a list with a `Length`",
                help="pass the data as an `iso.Storage` parameter",
            )
    else:
        raise ShaderError(f"one `Length` goes with `list[T]` or `tuple[T, ...]`, not with {_written(plain)}")
    for marker in markers:
        if isinstance(marker, Location):
            declaration = declaration._replace(location=marker.number)
        elif marker is ir.INT64 or marker is ir.UINT64:
            declaration = declaration._replace(type=marker)
        elif marker is InputQualifier.FLAT or marker is InputQualifier.LINEAR:
            declaration = declaration._replace(interpolation=marker.value)
        elif marker is InputQualifier.CENTROID:
            declaration = declaration._replace(centroid=True)
        elif marker is InputQualifier.CLIPS:
            declaration = declaration._replace(clips=True)
        elif isinstance(marker, ir.Space | ir.Builtin | InputQualifier):
            declaration = _placed(declaration, marker)
    return declaration


def _placed(declaration: Declaration, marker: ir.Space | ir.Builtin | InputQualifier) -> Declaration:
    if declaration.space:
        already = declaration.builtin or (InputQualifier.PER_INSTANCE if declaration.per_instance else None)
        first, second = (
            each.value.title().replace("_", "") for each in (already or declaration.space, marker)
        )
        raise ShaderError(f"an annotation cannot be both {first} and {second}", help=f"drop `{second}[...]`")
    if isinstance(marker, ir.Builtin):
        return declaration._replace(
            space=ir.Space.OUTPUT if marker in _OUTPUTS else ir.Space.INPUT, builtin=marker
        )
    if isinstance(marker, ir.Space):
        return declaration._replace(space=marker)
    return declaration._replace(space=ir.Space.INPUT, per_instance=True)


def _written(annotation: Any) -> str:
    if get_origin(annotation) is Annotated:
        return f"an annotated {_written(get_args(annotation)[0])}"
    text = annotation.__name__ if isinstance(annotation, type | TypeVar) else repr(annotation)
    for module in ("isoshade.lang.values.", "isoshade.lang.scalars.", "isoshade.lang.resources.", "typing."):
        text = text.replace(module, "")
    return f"`{text}`"


def _not_a_type(annotation: Any) -> ShaderError:
    origin = get_origin(annotation) or annotation
    if isinstance(annotation, int | list) or hasattr(type(annotation), "__array__"):
        return ShaderError(f"{shown(annotation)} is a value, where a type is needed")
    if origin in _SEQUENCES:
        hint = "give it a length, as in `Annotated[list[vec3], iso.Length(4)]`, or use `iso.Storage[vec3]`"
    elif origin is resources.Storage or isinstance(annotation, TypeVar):
        hint = "name one type, as in `iso.Uniform[float]` or `iso.Storage[vec3]`"
    elif isinstance(annotation, type) and has_annotations(annotation):
        hint = "decorate the class with `@iso.struct`"
    else:
        hint = "use float, int, bool, iso.uint, a vector, a matrix, a tuple or an `@iso.struct` class"
    return ShaderError(f"{_written(annotation)} is not a type that a shader can hold", help=hint)
