"""How values lie in memory, which is as numpy has them.

Each scalar is one 32-bit word, with no padding, and a matrix goes row by row. A value's leaves are the
scalars and vectors that it is made of.
"""

from collections.abc import Iterable, Iterator
from enum import Enum
from functools import lru_cache

from isoshade import ir
from isoshade.ir import BOOL, FLOAT, INT, UINT, Expression, Scalar, Type, Vector
from isoshade.ir.build import cast, component, constant, gathered, part, primitive

Leaf = Scalar | Vector
_MOST_SMALL_WORDS = 32
UNORM_STEP = 0.003921568859368563  # 1 / 255 in float32, which times 255 is exactly 1


def to_words(value: Expression, scalar: Scalar) -> Expression:
    """A scalar or vector as memory made of `scalar` holds it."""
    if ir.scalar_of(value.type) is BOOL:
        words = ir.shaped(scalar, ir.size_of(value.type))
        return primitive("choose", value, constant(words, 1), constant(words, 0))
    return cast("bitcast", value, scalar)


def from_words(words: Expression, scalar: Scalar) -> Expression:
    return primitive("ne", words, 0) if scalar is BOOL else cast("bitcast", words, scalar)


class WordFormat(Enum):
    """What the caller's array holds. Integers are converted where the shader declares floats."""

    DECLARED = "declared"  # whatever the shader says
    INT = "int"
    UINT = "uint"
    UNORM = "unorm"  # 0 to 255, for 0 to 1

    def scalar(self, declared: Scalar) -> Scalar:
        """The scalar to fetch the words as."""
        if self is WordFormat.DECLARED:
            return UINT if declared is BOOL else declared
        return INT if self is WordFormat.INT else UINT

    def read(self, words: Expression, declared: Scalar) -> Expression:
        if self is WordFormat.DECLARED:
            return from_words(words, declared)
        value = cast("convert", words, FLOAT)
        return primitive("mul", value, UNORM_STEP) if self is WordFormat.UNORM else value


@lru_cache(maxsize=1024)
def words_in(type: Type) -> int:
    if isinstance(type, ir.Array):
        return words_in(type.element) * (type.length or 0)
    return sum(map(words_in, ir.parts_of(type))) or 1


def is_large(type: Type) -> bool:
    """Whether a value holds an array, and is too big to handle one number at a time."""
    return (
        isinstance(type, ir.Array | ir.Struct) and words_in(type) > _MOST_SMALL_WORDS and ir.holds_array(type)
    )


def shared_bytes(types: Iterable[Type]) -> int:
    """The most that a device may take for shared variables: it pads them as std430 does, in any order."""
    layouts = [*map(ir.padded, types)]
    widest = max((alignment for _, alignment in layouts), default=1)
    return sum(size + -size % widest for size, _ in layouts)


def scalars_in(type: Type) -> set[Scalar]:
    if isinstance(type, ir.Array):
        return scalars_in(type.element)
    if isinstance(type, ir.Struct):
        return set[Scalar]().union(*map(scalars_in, ir.parts_of(type)))
    return {ir.scalar_of(type)}


def leaves_of(type: Type, name: str = "") -> list[tuple[str, Leaf]]:
    """The scalars and vectors of a value in the order of memory, each with a name that extends `name`."""
    if isinstance(type, Leaf):
        return [(name, type)]
    if isinstance(type, ir.Matrix):
        return [(f"{name}_row{row}", Vector(FLOAT, type.columns)) for row in range(type.rows)]
    named = type.fields if isinstance(type, ir.Struct) else enumerate(ir.parts_of(type))
    return [leaf for key, inner in named for leaf in leaves_of(inner, f"{name}_{key}")]


def from_leaves(type: Type, leaves: Iterator[Expression]) -> Expression:
    """The value that has these leaves."""
    if isinstance(type, Leaf):
        return next(leaves)
    if isinstance(type, ir.Matrix):
        rows = [next(leaves) for _ in range(type.rows)]
        return ir.Construct(type, tuple(_nth_components(rows, column) for column in range(type.columns)))
    return ir.Construct(type, tuple(from_leaves(inner, leaves) for inner in ir.parts_of(type)))


def leaf_values(value: Expression) -> list[Expression]:
    """The leaves of a value."""
    if isinstance(value.type, Leaf):
        return [value]
    parts = [part(value, number) for number in range(len(ir.parts_of(value.type)))]
    if isinstance(value.type, ir.Matrix):
        return [_nth_components(parts, row) for row in range(value.type.rows)]
    return [leaf for inner in parts for leaf in leaf_values(inner)]


def _nth_components(vectors: list[Expression], number: int) -> Expression:
    return gathered([component(vector, number) for vector in vectors])


def word_scalar(type: Type) -> Scalar:
    """The scalar for an array of words that holds `type`, chosen to need the fewest casts."""
    scalars = scalars_in(type)
    if scalars == {FLOAT}:
        return FLOAT
    return INT if INT in scalars and UINT not in scalars else UINT


def element_of(buffer: ir.Variable) -> Type:
    """The type that a buffer holds many of. A uniform that is passed as a buffer is its one element."""
    type = buffer.type
    return type.element if isinstance(type, ir.Array) and type.length is None else type
