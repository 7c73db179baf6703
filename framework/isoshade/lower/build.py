"""Shorthand for the primitive IR that lowering adds."""

from isoshade import ir
from isoshade.ir import BOOL, INT, UINT, Expression, Scalar, Variable

_COMPARISONS = frozenset({"eq", "ne", "lt", "le", "gt", "ge"})


def load(variable: Variable) -> ir.Load:
    return ir.Load(variable.type, variable)


def constant(type: ir.Type, value: float) -> ir.Constant:
    """`value` in every component of a scalar or vector."""
    scalar = float(value) if ir.scalar_of(type) is ir.FLOAT else value
    return ir.Constant(type, (scalar,) * type.size if isinstance(type, ir.Vector) else scalar)


def primitive(name: str, first: Expression, *others: Expression | float) -> ir.Operation:
    """An operation whose plain numbers take the type of `first`."""
    rest = [constant(first.type, other) if isinstance(other, int | float) else other for other in others]
    type = first.type
    if name in _COMPARISONS:
        type = ir.shaped(BOOL, ir.size_of(type))
    elif name in ("any", "all"):
        type = BOOL
    elif name == "choose":
        type = rest[0].type
    return ir.Operation(type, name, (first, *rest))


def cast(name: str, value: Expression, scalar: Scalar) -> Expression:
    """`convert` or `bitcast`, if one is needed."""
    if ir.scalar_of(value.type) is scalar:
        return value
    return ir.Operation(ir.shaped(scalar, ir.size_of(value.type)), name, (value,))


def to_words(value: Expression, scalar: Scalar) -> Expression:
    """A scalar or vector as memory made of `scalar` holds it."""
    if ir.scalar_of(value.type) is BOOL:
        words = ir.shaped(scalar, ir.size_of(value.type))
        return primitive("choose", value, constant(words, 1), constant(words, 0))
    return cast("bitcast", value, scalar)


def from_words(words: Expression, scalar: Scalar) -> Expression:
    return primitive("ne", words, 0) if scalar is BOOL else cast("bitcast", words, scalar)


def clamped(index: Expression, count: Expression | int) -> Expression:
    """The nearest of 0 to `count` - 1, or 0 if there is none."""
    if isinstance(count, int) and isinstance(index, ir.Constant) and isinstance(index.value, int):
        return constant(INT, max(min(index.value, count - 1), 0))
    last = count - 1 if isinstance(count, int) else primitive("sub", count, 1)
    return primitive("max", primitive("min", index, last), 0)


def in_range(index: Expression, count: Expression | int) -> Expression:
    limit = count if isinstance(count, int) else cast("bitcast", count, UINT)
    inside = primitive("lt", cast("bitcast", index, UINT), limit)
    return inside if inside.type is BOOL else primitive("all", inside)


def components(vector: Expression, *numbers: int) -> ir.Swizzle:
    return ir.Swizzle(ir.shaped(ir.scalar_of(vector.type), len(numbers)), vector, numbers)


def component(value: Expression, number: int) -> Expression:
    """One component of a vector, or a scalar itself."""
    return components(value, number) if isinstance(value.type, ir.Vector) else value


def gathered(parts: list[Expression]) -> Expression:
    """Scalars side by side, as a vector if there are several."""
    if len(parts) == 1:
        return parts[0]
    return ir.Construct(ir.Vector(ir.scalar_of(parts[0].type), len(parts)), tuple(parts))


def part(value: Expression, number: int) -> Expression:
    """One column, element or field."""
    if isinstance(value.type, ir.Struct):
        return ir.Field(value.type.fields[number][1], value, number)
    return element(value, constant(INT, number))


def element(value: Expression, index: Expression) -> ir.Index:
    type = value.type
    return ir.Index(type.element if isinstance(type, ir.Array) else ir.parts_of(type)[0], value, index)


def count_in(type: ir.Type) -> int:
    """How many values an index into a vector, matrix or fixed array can take."""
    return (type.length or 0) if isinstance(type, ir.Array) else len(ir.parts_of(type))


def count_up(counter: Variable, start: Expression, stop: int, step: int, body: ir.Block) -> ir.Block:
    at = load(counter)
    advance = ir.Assign(at, primitive("add", at, step))
    return ir.Assign(at, start), ir.Loop(primitive("lt", at, stop), body, (advance,))
