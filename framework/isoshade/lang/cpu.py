"""Runs the table's rows on Python values, with the same type rules as the compiler."""

from collections.abc import Callable
from math import prod
from typing import Any, ClassVar, Self

from isoshade import ir
from isoshade.errors import ShaderError, shown
from isoshade.operations import evaluation
from isoshade.operations.numbers import ON_CPU
from isoshade.operations.signatures import SIZES, Kind
from isoshade.operations.table import name_for

# The Python class of each scalar, vector and matrix type. Each class enters itself.
CLASSES: dict[ir.Type, Any] = {ir.FLOAT: float, ir.INT: int, ir.BOOL: bool}
# On the CPU any int might have been a literal, so each one may serve as a uint.
KINDS: dict[type, Kind] = {float: ir.FLOAT, int: None, bool: ir.BOOL}


class OperandError(ShaderError, TypeError):
    """A value of the wrong type, met while shader code runs on the CPU."""


def operand(value: Any, sequences: bool = False) -> tuple[Kind, Any] | None:
    """A value's kind and its form in the IR, or None if it is not made of numbers.

    Arrays, and with `sequences` lists and tuples, are read as in mathematics: row by row.
    """
    if type(value) in KINDS:
        kind = KINDS[type(value)]
        if kind is None and value.bit_length() > 1023:
            raise OperandError(f"{shown(value)} is too large for a shader, even as a float")
        return kind, int(value) if kind is ir.UINT else value
    if isinstance(value, Composite):
        return value._type, value._frozen()
    if hasattr(value, "tolist"):  # an array or a tensor, whose library need not be loaded
        usable = prod(getattr(value, "shape", ())) <= 16 and not getattr(value, "requires_grad", False)
        return operand(value.tolist(), sequences=True) if usable else None
    if isinstance(value, int | float):
        return operand(int(value) if isinstance(value, int) else float(value))
    if not (sequences and isinstance(value, list | tuple) and len(value) in SIZES):
        return None
    parts = [None if isinstance(part, Composite) else operand(part, sequences=True) for part in value]
    types = {part[0] or ir.INT for part in parts if part}
    values = tuple([part[1] for part in parts if part])
    if len(values) < len(parts):
        return None
    if types <= set(ir.SHADER_SCALARS):
        scalar = next(each for each in (ir.FLOAT, ir.UINT, ir.INT, ir.BOOL) if each in types)
        return ir.Vector(scalar, len(values)), values
    if all(isinstance(each, ir.Vector) for each in types) and len(set(map(len, values))) == 1:
        columns = tuple(tuple(map(float, column)) for column in zip(*values, strict=True))
        return ir.Matrix(len(columns), len(values)), columns
    return None


def summary(value: object) -> str:
    """What a value is, for a message."""
    if hasattr(value, "shape") and value.shape:
        return f"an array of shape {value.shape}"
    name = type(value).__name__
    return f"a {name} of {len(value)}" if isinstance(value, list | tuple) else name


def made(type: ir.Type, value: Any) -> Any:
    """The Python value of a row's result."""
    if isinstance(type, ir.Scalar):
        return CLASSES[type](value)
    if isinstance(type, ir.Vector | ir.Matrix):
        return CLASSES[type]._of(value)
    return tuple(map(made, ir.parts_of(type), value))


def attempt(name: str, *arguments: Any) -> Any:
    """A row's result, or `NotImplemented` if some argument is not made of numbers."""
    kinds, values = [], []
    for argument in arguments:
        pair = operand(argument, sequences=name == "matmul")
        if pair is None:
            return NotImplemented
        kinds.append(pair[0])
        values.append(pair[1])
    try:
        result = evaluation.calculate(
            name_for(name, values[-1] if values else None), tuple(kinds), values, ON_CPU
        )
    except ShaderError as error:
        raise OperandError(error.message, help=error.help) from None
    return made(result.type, result.value)


def call(name: str, *arguments: Any) -> Any:
    """A row's result."""
    result = attempt(name, *arguments)
    if result is NotImplemented:
        raise OperandError(f"`{name}` cannot take ({', '.join(map(summary, arguments))})")
    return result


def unary(name: str) -> Callable[[Any], Any]:
    return lambda self: call(name, self)


def binary(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: attempt(name, self, other)


def both_ways(name: str) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    return binary(name), lambda self, other: attempt(name, other, self)


class Composite:
    """What vectors and matrices share."""

    __slots__ = ()
    __array_ufunc__ = None  # so that numpy leaves mixed arithmetic to these operators

    _type: ClassVar[Any]

    @classmethod
    def _of(cls, value: Any) -> Self:
        """An instance from its form in the IR, unchecked."""
        raise NotImplementedError

    def _frozen(self) -> tuple[Any, ...]:
        """Its form in the IR, though with 64-bit floats."""
        raise NotImplementedError

    def _components(self) -> tuple[Any, ...]:
        """Every number in it; a matrix's go column by column."""
        raise NotImplementedError

    def _rows(self) -> list[Any]:
        """Its numbers as numpy nests them."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._components()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy

        if copy is False:
            raise ValueError(f"{self._type} shares no memory with an array")
        return numpy.array(self._rows(), dtype=dtype or _DTYPES[ir.scalar_of(self._type)])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Composite):
            return NotImplemented
        if isinstance(self._type, ir.Matrix) or isinstance(other._type, ir.Matrix):
            alike = self._type == other._type
        else:
            alike = self._type.size == other._type.size
        # Not tuple equality, which takes a NaN to equal itself.
        return bool(alike) and all(
            x == y for x, y in zip(self._components(), other._components(), strict=True)
        )

    def __bool__(self) -> bool:
        raise OperandError(
            f"{self._type} is neither true nor false", help="use `any(...)` or `all(...)` on a bvec"
        )

    def __pos__(self) -> Any:
        return call("mul", self, 1)

    __neg__ = unary("neg")
    __add__, __radd__ = both_ways("add")
    __sub__, __rsub__ = both_ways("sub")
    __mul__, __rmul__ = both_ways("mul")
    __truediv__, __rtruediv__ = both_ways("div")
    __matmul__, __rmatmul__ = both_ways("matmul")


_DTYPES = {ir.FLOAT: "float64", ir.INT: "int32", ir.UINT: "uint32", ir.BOOL: "bool"}
