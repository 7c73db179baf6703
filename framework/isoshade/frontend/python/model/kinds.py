"""The types of run-time values. They keep what Python tells apart and the IR does not."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from inspect import Signature, signature
from typing import Annotated, Any, Literal, TypeAlias, cast, get_args, get_origin

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.lang import reflection

Flavor: TypeAlias = Literal["list", "tuple", "ndarray"]

TEST_FOR_NONE = "give it a name, and use it only where a test such as `if name is not None:` has passed"


@dataclass(frozen=True)
class Items:
    """A sequence of one kind. Only a storage buffer has no length."""

    element: Kind
    length: int | None
    flavor: Flavor

    def __str__(self) -> str:
        if self.length is None:
            return f"Storage[{self.element}]"
        if self.flavor == "tuple" and self.length <= 4:
            return str(MixedTuple((self.element,) * self.length))
        return f"{self.flavor} of {self.length} {self.element}"


@dataclass(frozen=True)
class MixedTuple:
    """A tuple whose parts differ in kind."""

    parts: tuple[Kind, ...]

    def __str__(self) -> str:
        return f"tuple[{', '.join(map(str, self.parts))}]"


@dataclass(frozen=True)
class StructKind:
    """An instance of an `@iso.struct` class, another dataclass or a named tuple."""

    cls: type

    @cached_property
    def type(self) -> ir.Type:
        return reflection.type_of(self.cls)

    @cached_property
    def fields(self) -> dict[str, Kind]:
        source, declared = reflection.source_of(self.cls), reflection.fields_of(self.cls)
        assert source is not None
        return {name: kind_for(declared[name].type, source.annotations[name]) for name in declared}

    @property
    def converts(self) -> bool:
        """Whether Python converts what is stored in a field to the field's type."""
        return reflection.converts_fields(self.cls)

    @property
    def is_tuple(self) -> bool:
        return issubclass(self.cls, tuple)

    @property
    def is_frozen(self) -> bool:
        return self.is_tuple or bool(vars(self.cls)["__dataclass_params__"].frozen)

    @property
    def signature(self) -> Signature:
        return _signature_of(self.cls)

    @property
    def compared(self) -> list[bool]:
        """For each field, whether `==` looks at it."""
        return [True] * len(self.fields) if self.is_tuple else [field.compare for field in fields(self.cls)]

    def __str__(self) -> str:
        return self.cls.__name__


@dataclass(frozen=True)
class OptionalKind:
    """A value or None. It is held as a flag that says which, and the value, or zeros for None."""

    inner: Kind

    def __str__(self) -> str:
        return f"{self.inner} | None"


def optional(kind: Kind) -> OptionalKind:
    return kind if isinstance(kind, OptionalKind) else OptionalKind(kind)


def without_none(kind: Kind) -> Kind:
    return kind.inner if isinstance(kind, OptionalKind) else kind


_signature_of = lru_cache(maxsize=256)(signature)


Kind: TypeAlias = ir.Scalar | ir.Vector | ir.Matrix | Items | MixedTuple | StructKind | OptionalKind
NUMERIC = (ir.Scalar, ir.Vector, ir.Matrix)  # the kinds that are IR types too


def ir_type(kind: Kind) -> ir.Type:
    if isinstance(kind, NUMERIC):
        return kind
    if isinstance(kind, Items):
        return ir.Array(ir_type(kind.element), kind.length)
    if isinstance(kind, MixedTuple):
        return reflection.sequence_type([ir_type(part) for part in kind.parts])
    if isinstance(kind, OptionalKind):
        return reflection.tuple_type([ir.BOOL, ir_type(kind.inner)])
    return kind.type


def kind_for(type: ir.Type, annotation: Any = None) -> Kind:
    """The kind of an IR type. A sequence is a tuple unless its annotation says otherwise."""
    if isinstance(type, NUMERIC):
        return type
    while (plain := _unwrapped(annotation)) is not annotation:
        annotation = plain
    inner = get_args(annotation)
    if isinstance(type, ir.Array) and annotation is not None and get_origin(annotation) is not tuple:
        return Items(kind_for(type.element, inner[0]), type.length, "list")
    if reflection.is_struct(annotation):
        return StructKind(annotation)
    parts = ir.parts_of(type)
    if len(inner) != len(parts) or ... in inner:
        inner = (inner[0] if inner else None,) * len(parts)
    return tuple_of([kind_for(*pair) for pair in zip(parts, inner, strict=True)])


def kind_of_type(type: ir.Type) -> Kind:
    """The kind of an IR type that came with no annotation. Its structs are found by their classes."""
    if isinstance(type, NUMERIC):
        return type
    cls = reflection.class_of(type)
    return (
        StructKind(cls) if reflection.is_struct(cls) else tuple_of(list(map(kind_of_type, ir.parts_of(type))))
    )


def _unwrapped(annotation: Any) -> Any:
    """The type inside `Annotated`, a `NewType` or a `type` statement."""
    if get_origin(annotation) is Annotated:
        return get_args(annotation)[0]
    return getattr(annotation, "__supertype__", getattr(annotation, "__value__", annotation))


def tuple_of(parts: Sequence[Kind]) -> Kind:
    return Items(parts[0], len(parts), "tuple") if len(set(parts)) == 1 else MixedTuple(tuple(parts))


def parts_of(kind: Kind) -> tuple[Kind, ...]:
    """The kinds of the components, columns, elements or fields."""
    if isinstance(kind, Items):
        return (kind.element,) * (kind.length or 0)
    if isinstance(kind, MixedTuple):
        return kind.parts
    if isinstance(kind, StructKind):
        return tuple(kind.fields.values())
    if isinstance(kind, OptionalKind):
        return ir.BOOL, kind.inner
    return cast("tuple[Kind, ...]", ir.parts_of(kind))


def flavor_of(kind: Kind) -> Flavor | None:
    if isinstance(kind, Items):
        return kind.flavor
    return (
        "tuple" if isinstance(kind, MixedTuple) or (isinstance(kind, StructKind) and kind.is_tuple) else None
    )


def has_items(kind: Kind) -> bool:
    """Whether it can be indexed, unpacked and looped over."""
    return isinstance(kind, ir.Vector | ir.Matrix) or flavor_of(kind) is not None


def holds_array(kind: Kind) -> bool:
    return isinstance(kind, Items) or (
        isinstance(kind, MixedTuple | StructKind | OptionalKind) and any(map(holds_array, parts_of(kind)))
    )


def numbers_in(kind: Kind) -> int:
    if isinstance(kind, Items):
        return (kind.length or 0) * numbers_in(kind.element)
    return 1 if isinstance(kind, ir.Scalar) else sum(map(numbers_in, parts_of(kind)))


_WIDTHS: dict[Kind, int] = {ir.BOOL: 0, ir.INT: 1, ir.FLOAT: 2}


def join(first: Kind, second: Kind) -> Kind | None:
    """The kind that holds values of both with their meaning kept, if there is one."""
    if first == second:
        return first
    if isinstance(first, OptionalKind) or isinstance(second, OptionalKind):
        inner = join(without_none(first), without_none(second))
        return inner and OptionalKind(inner)
    if isinstance(first, ir.Scalar) and isinstance(second, ir.Scalar):
        return None if ir.UINT in (first, second) else max(first, second, key=_WIDTHS.__getitem__)
    if isinstance(first, StructKind) or isinstance(second, StructKind):
        return None  # a plain tuple has neither the fields nor the methods of a named one
    flavor = flavor_of(first)
    if flavor is None or flavor != flavor_of(second) or len(parts_of(first)) != len(parts_of(second)):
        return None
    parts = [part for part in map(join, parts_of(first), parts_of(second)) if part]
    if len(parts) != len(parts_of(first)):
        return None
    return tuple_of(parts) if flavor == "tuple" else Items(parts[0], len(parts), flavor)


def join_all(kinds: Sequence[Kind], what: str) -> Kind:
    joined = kinds[0]
    for kind in kinds:
        if (wider := join(joined, kind)) is None:
            raise ShaderError(
                f"{what} must have one type, but here are {a(joined)} and {a(kind)}",
                help=conversion_help(kind, joined) if kind is not ir.UINT else conversion_help(joined, kind),
            )
        joined = wider
    return joined


def conversion_help(found: Kind, wanted: Kind) -> str | None:
    """How to turn one kind into another, where a constructor does it."""
    if isinstance(found, OptionalKind) and not isinstance(wanted, OptionalKind):
        return TEST_FOR_NONE
    if isinstance(found, ir.Scalar) and isinstance(wanted, ir.Scalar | ir.Vector):
        return f"convert it with `{wanted}(...)`"
    if isinstance(found, ir.Vector) and isinstance(wanted, ir.Scalar | ir.Vector):
        missing = ir.size_of(wanted) - found.size
        if missing < 0:
            return f"pick components, as in `v.{'xyz'[: ir.size_of(wanted)]}`"
        return f"convert it with `{wanted}(v{', 0' * missing})`"
    return None


def a(kind: object) -> str:
    """A kind's name with its article."""
    return f"{'an' if str(kind)[0] in 'aeioAEIO' else 'a'} {kind}"
