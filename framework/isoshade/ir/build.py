"""Shorthand for making primitive IR. Nothing is checked or folded: `isoshade.operations` does that."""

from collections.abc import Sequence

from isoshade.ir.nodes import (
    Constant,
    Construct,
    Expression,
    Field,
    Index,
    Load,
    Operation,
    Swizzle,
    Variable,
)
from isoshade.ir.types import (
    BOOL,
    FLOAT,
    INT,
    Array,
    Scalar,
    Struct,
    Type,
    Vector,
    parts_of,
    scalar_of,
    shaped,
    size_of,
)

_COMPARISONS = frozenset({"eq", "ne", "lt", "le", "gt", "ge"})

TRUE, FALSE = Constant(BOOL, True), Constant(BOOL, False)


def load(variable: Variable) -> Load:
    return Load(variable.type, variable)


def constant(type: Type, value: float) -> Constant:
    """`value` in every component of a scalar or vector."""
    scalar = float(value) if scalar_of(type) is FLOAT else value
    return Constant(type, (scalar,) * type.size if isinstance(type, Vector) else scalar)


def zero(type: Type) -> Constant:
    """Zero, or false, in every part of a value of any type."""
    if parts := parts_of(type):
        return Constant(type, tuple(zero(each).value for each in parts))
    return FALSE if type is BOOL else constant(type, 0)


def primitive(name: str, first: Expression, *others: Expression | float) -> Operation:
    """An operation whose plain numbers take the type of `first`."""
    rest = [constant(first.type, other) if isinstance(other, int | float) else other for other in others]
    type = first.type
    if name in _COMPARISONS:
        type = shaped(BOOL, size_of(type))
    elif name in ("any", "all"):
        type = BOOL
    elif name == "choose":
        type = rest[0].type
    return Operation(type, name, (first, *rest))


def cast(name: str, value: Expression, scalar: Scalar) -> Expression:
    """`convert` or `bitcast`, if one is needed."""
    if scalar_of(value.type) is scalar:
        return value
    return Operation(shaped(scalar, size_of(value.type)), name, (value,))


def components(vector: Expression, *numbers: int) -> Swizzle:
    return Swizzle(shaped(scalar_of(vector.type), len(numbers)), vector, numbers)


def component(value: Expression, number: int) -> Expression:
    """One component of a vector, or a scalar itself."""
    return components(value, number) if isinstance(value.type, Vector) else value


def gathered(parts: Sequence[Expression]) -> Expression:
    """Scalars side by side, as a vector if there are several."""
    if len(parts) == 1:
        return parts[0]
    return Construct(Vector(scalar_of(parts[0].type), len(parts)), tuple(parts))


def part(value: Expression, number: int) -> Expression:
    """One column, element or field."""
    if isinstance(value.type, Struct):
        return Field(value.type.fields[number][1], value, number)
    return element(value, constant(INT, number))


def element(value: Expression, index: Expression) -> Index:
    type = value.type
    return Index(type.element if isinstance(type, Array) else parts_of(type)[0], value, index)
