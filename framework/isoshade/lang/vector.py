"""How vectors behave on the CPU."""

import operator
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, ClassVar, Self, SupportsIndex

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.lang.constructors import components
from isoshade.lang.cpu import (
    CLASSES,
    Composite,
    OperandError,
    attempt,
    binary,
    both_ways,
    operand,
    summary,
    unary,
)
from isoshade.lang.scalars import uint
from isoshade.operations.numbers import ON_CPU
from isoshade.operations.signatures import widens

_ALPHABETS = ("xyzw", "rgba", "stpq")
_PLAIN_NUMBERS = frozenset((float, int))
components_of = operator.attrgetter("_values")  # of a vector, sooner than iterating over it gives them
_CASTS: dict[ir.Scalar, Callable[[Any], Any]] = {**ON_CPU, ir.UINT: uint}


@lru_cache(maxsize=4096)
def swizzle_of(name: str, size: int) -> tuple[int, ...]:
    """The components that an attribute such as `xy` names, in a vector of `size`."""
    for alphabet in _ALPHABETS:
        if 0 < len(name) <= 4 and set(name) <= set(alphabet[:size]):
            return tuple(map(alphabet.index, name))
    sets = ", ".join(alphabet[:size] for alphabet in _ALPHABETS[:2])
    raise ShaderError(
        f"a vector of {size} components has no `{name}`",
        help=f"a swizzle is one to four letters from just one of {sets} or {_ALPHABETS[2][:size]}",
    )


def widened(value: Any, target: ir.Scalar | ir.Vector | ir.Matrix) -> Any:
    """A number, sequence or array as a new value of `target`, if it converts without loss of kind."""
    pair = operand(value, sequences=True)
    kind = pair and pair[0]
    if isinstance(kind, ir.Vector) and not isinstance(value, Composite) and kind.scalar is ir.INT:
        kind = ir.Vector(ir.UINT, kind.size) if ir.scalar_of(target) is ir.UINT else kind  # literals
    if pair is None or not widens(kind, target):
        raise OperandError(f"expected {target}, but found {summary(value)}")
    return CLASSES[target](value if isinstance(target, ir.Vector | ir.Matrix) else pair[1])


def _arithmetic(name: str, python: Callable[[float, float], float]) -> tuple[Any, Any]:
    """An operator, both ways round, with a short cut for the commonest operands: floats."""

    def forward(self: "Vector", other: Any) -> Any:
        if self._type.scalar is ir.FLOAT:
            if type(other) is type(self):
                return self._holding(list(map(python, self._values, other._values)))
            if type(other) in _PLAIN_NUMBERS:
                return self._holding([python(value, other) for value in self._values])
        return attempt(name, self, other)

    def reflected(self: "Vector", other: Any) -> Any:
        if self._type.scalar is ir.FLOAT and type(other) in _PLAIN_NUMBERS:
            return self._holding([python(other, value) for value in self._values])
        return attempt(name, other, self)

    return forward, reflected


class Vector(Composite):
    """The base of `vec2` to `bvec4`. Like a list it is mutable; a swizzle of it is a copy."""

    __slots__ = ("_values",)

    _type: ClassVar[ir.Vector]
    _values: list[Any]

    def __init__(self, *arguments: Any) -> None:
        size = self._type.size
        plain = len(arguments) == size and _PLAIN_NUMBERS.issuperset(map(type, arguments))
        numbers = arguments if plain else components(self._type, arguments, size)
        try:
            _set_values(self, list(map(_CASTS[self._type.scalar], numbers)))
        except OverflowError as error:
            raise OperandError(f"{self._type} cannot hold that: {error}") from None

    @classmethod
    def _holding(cls, values: list[Any]) -> Self:
        vector = object.__new__(cls)
        _set_values(vector, values)
        return vector

    @classmethod
    def _of(cls, value: Any) -> Self:
        return cls._holding(list(map(uint, value) if cls._type.scalar is ir.UINT else value))

    def _frozen(self) -> tuple[Any, ...]:
        return tuple(map(int, self._values) if self._type.scalar is ir.UINT else self._values)

    _components = _frozen

    def _rows(self) -> list[Any]:
        return list(self._frozen())

    def __repr__(self) -> str:
        return f"{self._type}({', '.join(map(str, self._values))})"

    def __len__(self) -> int:
        return self._type.size

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __getitem__(self, index: SupportsIndex) -> Any:
        return self._values[operator.index(index)]

    def __setitem__(self, index: SupportsIndex, value: Any) -> None:
        self._values[operator.index(index)] = widened(value, self._type.scalar)

    def _swizzle(self, name: str) -> tuple[int, ...]:
        try:
            return swizzle_of(name, self._type.size)
        except ShaderError as error:
            raise AttributeError(f"{self._type} has no `{name}`; {error.help}") from None

    def __getattr__(self, name: str) -> Any:
        values = [self._values[index] for index in self._swizzle(name)]
        if len(values) == 1:
            return values[0]
        return CLASSES[ir.Vector(self._type.scalar, len(values))]._holding(values)

    def __setattr__(self, name: str, value: Any) -> None:
        indices = self._swizzle(name)
        if len(set(indices)) < len(indices):
            raise AttributeError(f"cannot assign to `{name}`, which names a component twice")
        value = widened(value, ir.shaped(self._type.scalar, len(indices)))
        for index, number in zip(indices, value if indices[1:] else [value], strict=True):
            self._values[index] = number

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(letter for each in _ALPHABETS[:2] for letter in each[: len(self)])]

    __abs__, __invert__ = unary("abs"), unary("bit_not")
    __floor__, __ceil__ = unary("floor_int"), unary("ceil_int")
    __trunc__, __round__ = unary("trunc_int"), unary("round_int")
    __add__, __radd__ = _arithmetic("add", operator.add)
    __sub__, __rsub__ = _arithmetic("sub", operator.sub)
    __mul__, __rmul__ = _arithmetic("mul", operator.mul)
    __floordiv__, __rfloordiv__ = both_ways("floor_div")
    __mod__, __rmod__ = both_ways("mod")
    __divmod__, __rdivmod__ = both_ways("divmod")
    __pow__, __rpow__ = both_ways("pow")
    __and__, __rand__ = both_ways("bit_and")
    __or__, __ror__ = both_ways("bit_or")
    __xor__, __rxor__ = both_ways("bit_xor")
    __lshift__, __rlshift__ = both_ways("shift_left")
    __rshift__, __rrshift__ = both_ways("shift_right")
    __lt__, __le__, __gt__, __ge__ = binary("lt"), binary("le"), binary("gt"), binary("ge")


_set_values = vars(Vector)["_values"].__set__  # past `__setattr__`, which takes every name for a swizzle
