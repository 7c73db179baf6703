"""The types of the IR. They compare by structure, and print as a user writes them."""

from __future__ import annotations

from enum import Enum
from typing import Literal, TypeAlias

from isoshade.ir.records import by_value, interned


class Scalar(Enum):
    """Shaders have only the first four. The others are for IR that the framework builds, need a
    capability of the driver, and never form vectors. 8 and 16 bits are only for storage elements.
    """

    FLOAT = "float"
    INT = "int"
    UINT = "uint"
    BOOL = "bool"
    INT64 = "int64"
    UINT64 = "uint64"
    UINT8 = "uint8"
    UINT16 = "uint16"

    __hash__ = object.__hash__  # Enum's own runs in Python, and types are hashed at every node

    def __str__(self) -> str:
        return self.value

    @property
    def bits(self) -> int:
        return _BITS.get(self, 32)

    @property
    def is_integer(self) -> bool:
        return self is not FLOAT and self is not BOOL

    @property
    def is_signed(self) -> bool:
        """Whether it is an integer that may be negative."""
        return self is INT or self is INT64


FLOAT, INT, UINT, BOOL = Scalar.FLOAT, Scalar.INT, Scalar.UINT, Scalar.BOOL
INT64, UINT64, UINT8, UINT16 = Scalar.INT64, Scalar.UINT64, Scalar.UINT8, Scalar.UINT16
SHADER_SCALARS: tuple[Scalar, ...] = (FLOAT, INT, UINT, BOOL)
_BITS = {INT64: 64, UINT64: 64, UINT8: 8, UINT16: 16}


@interned
class Vector:
    scalar: Scalar
    size: int  # 2 to 4

    def __str__(self) -> str:
        return f"{'' if self.scalar is FLOAT else self.scalar.value[0]}vec{self.size}"


@interned
class Matrix:
    """Floats, indexed and constructed by column."""

    columns: int
    rows: int

    @property
    def column(self) -> Vector:
        return Vector(FLOAT, self.rows)

    def __str__(self) -> str:
        return f"mat{self.columns}" + ("" if self.columns == self.rows else f"x{self.rows}")


@by_value
class Array:
    element: Type
    length: int | None  # at least 1; None only as the type of a storage variable

    def __str__(self) -> str:
        return f"{self.element}[{self.length or ''}]"


@by_value
class Struct:
    """At least one field. Different structs may share a name."""

    name: str
    fields: tuple[tuple[str, Type], ...]

    def __str__(self) -> str:
        return self.name


ImageKind: TypeAlias = Literal["2d", "array", "3d", "cube"]


@by_value
class Texture:
    """An image with its sampler. Texels are 4-vectors of `scalar`; a `compare` texture gives a float."""

    kind: ImageKind
    scalar: Scalar = FLOAT
    compare: bool = False

    def __str__(self) -> str:
        return f"{self.kind} {'depth' if self.compare else self.scalar} texture"


@by_value
class Image:
    """A storage image, 2d or 3d. Lowering sets `format` to that of the image that is bound."""

    kind: ImageKind
    scalar: Scalar = FLOAT
    format: str | None = None

    def __str__(self) -> str:
        return f"{self.kind} {self.scalar} image"


Type: TypeAlias = Scalar | Vector | Matrix | Array | Struct | Texture | Image


def shaped(scalar: Scalar, size: int) -> Scalar | Vector:
    """`size` components of `scalar`: the scalar itself if there is one."""
    return scalar if size == 1 else Vector(scalar, size)


def scalar_of(type: Type) -> Scalar:
    """The component type of a scalar, vector or matrix."""
    if isinstance(type, Vector):
        return type.scalar
    if isinstance(type, Scalar):
        return type
    if isinstance(type, Matrix):
        return FLOAT
    raise TypeError(f"{type} has no component type")


def size_of(type: Type) -> int:
    """The number of components of a scalar or vector."""
    return type.size if isinstance(type, Vector) else 1


def holds_array(type: Type) -> bool:
    return isinstance(type, Array) or (isinstance(type, Struct) and any(map(holds_array, parts_of(type))))


def parts_of(type: Type) -> tuple[Type, ...]:
    """The types of a composite's components, columns, elements or fields; empty for anything else."""
    match type:
        case Vector():
            return (type.scalar,) * type.size
        case Matrix():
            return (type.column,) * type.columns
        case Array(length=int(length)):
            return (type.element,) * length
        case Struct():
            return tuple(field for _, field in type.fields)
    return ()
