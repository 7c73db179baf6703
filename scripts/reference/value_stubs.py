"""Type stubs for the vector and matrix classes."""

from collections.abc import Iterable, Iterator
from itertools import product
from textwrap import wrap

from isoshade import ir
from isoshade.lang import values
from isoshade.operations.signatures import MATRICES, SIZES, VECTORS

_PREAMBLE = """
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Generic, Never, NoReturn, Self, SupportsFloat, SupportsIndex
from typing import TypeAlias, TypeVar, overload

from numpy.typing import NDArray

from isoshade.lang.scalars import uint

_S = TypeVar("_S")  # a component
_Stored = TypeVar("_Stored")  # what may be stored in one
_V2 = TypeVar("_V2")  # the vectors of the same scalar, by size
_V3 = TypeVar("_V3")
_V4 = TypeVar("_V4")
_F = TypeVar("_F")  # the vectors of the same size, by scalar
_I = TypeVar("_I")
_U = TypeVar("_U")
_B = TypeVar("_B")

class _ReadOnly(Generic[_S]):
    def __get__(self, instance: object, owner: object = None, /) -> _S: ...
    def __set__(self, instance: object, value: Never, /) -> None: ...

class _Component(Generic[_S, _Stored]):
    def __get__(self, instance: object, owner: object = None, /) -> _S: ...
    def __set__(self, instance: object, value: _Stored, /) -> None: ...

class _Composite(Generic[_S, _Stored]):
    __array_ufunc__: ClassVar[None]
    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]: ...
    def __bool__(self) -> NoReturn: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[_S]: ...
    def __getitem__(self, index: SupportsIndex, /) -> _S: ...
    def __setitem__(self, index: SupportsIndex, value: _Stored, /) -> None: ...

class _Sized(Generic[_F, _I, _U, _B]): ...
"""
_ARITHMETIC = ("add", "sub", "mul", "floordiv", "mod", "pow")
_BITWISE = ("and", "or", "xor")
_SHIFTS = ("lshift", "rshift")
_FAMILY = {ir.FLOAT: "_Floats", ir.INT: "_Ints", ir.UINT: "_Uints", ir.BOOL: "_Bools"}


def _methods(names: Iterable[str], *choices: tuple[str, str]) -> Iterator[str]:
    """Methods of one operand, with an overload for each (operand, result)."""
    for name, (other, result) in product(names, choices):
        if len(choices) > 1:
            yield "    @overload"
        yield f"    def __{name}__(self, other: {other}, /) -> {result}: ..."


def _both_ways(names: Iterable[str]) -> list[str]:
    return [prefix + name for name in names for prefix in ("", "r")]


def _unary(result: str, *names: str) -> Iterator[str]:
    return (f"    def __{name}__(self) -> {result}: ..." for name in names)


def _families() -> Iterator[str]:
    sized = "[_F, _I, _U, _B]"
    yield f"class _Numbers(_Sized{sized}):"
    yield from _unary("Self", "pos", "neg", "abs")
    yield from _methods(("lt", "le", "gt", "ge"), ("Self | _F | float", "_B"))
    yield from _methods(_both_ways(["truediv"]), ("_F | _I | _U | float", "_F"))
    yield f"\nclass _Floats(_Numbers{sized}):"
    yield from _unary("_I", "floor", "ceil", "trunc", "round")
    yield from _methods(_both_ways(_ARITHMETIC), ("_F | _I | _U | _B | float", "Self"))
    yield from _methods(["divmod"], ("Self | float", "tuple[Self, Self]"))
    yield from _methods(["matmul"], ("Self", "float"))
    yield f"\nclass _Integers(_Numbers{sized}):"
    yield from _unary("Self", "invert")
    yield from _methods(_both_ways(_ARITHMETIC), ("Self | int", "Self"), ("float", "_F"))
    yield from _methods(["divmod"], ("Self | int", "tuple[Self, Self]"))
    yield from _methods(_both_ways(_BITWISE), ("Self | int", "Self"))
    yield from _methods(_SHIFTS, ("Self | _I | int", "Self"))
    yield from _methods(("r" + name for name in _SHIFTS), ("int", "Self"))
    yield f"\nclass _Ints(_Integers{sized}): ..."
    yield f"class _Uints(_Integers{sized}): ..."
    yield f"\nclass _Bools(_Sized{sized}):"
    yield from _unary("Self", "invert")
    yield from _methods(_both_ways(_BITWISE), ("Self | bool", "Self"))
    yield "\nclass _Matrix(_Composite[_S, _S]):"
    yield from _unary("Self", "pos", "neg")
    yield from _methods(_both_ways(("add", "sub", "truediv")), ("Self | float", "Self"))
    yield from _methods(_both_ways(["mul"]), ("float", "Self"))


def _splits(size: int) -> Iterator[tuple[int, ...]]:
    """The ways in which scalars and vectors add up to `size` components."""
    if size == 0:
        yield ()
    for first in range(1, size + 1):
        yield from ((first, *rest) for rest in _splits(size - first))


def _constructors(choices: Iterable[Iterable[str]]) -> Iterator[str]:
    for parameters in choices:
        yield "    @overload"
        yield f"    def __init__(self, {', '.join(parameters)}, /) -> None: ..."


def _swizzles(size: int) -> Iterator[str]:
    """The swizzles that a vector of `size` adds to those of the next smaller."""
    for alphabet, length in product(("xyzw", "rgba"), (1, *SIZES)):
        for letters in product(alphabet[:size], repeat=length):
            if size == 2 or alphabet[size - 1] in letters:
                type = "_Component[_S,~_Stored]" if length == 1 else f"_V{length}"
                yield f"{''.join(letters)}:~{type if len(set(letters)) == length else f'_ReadOnly[{type}]'}"


def _size(size: int) -> Iterator[str]:
    """What the four vectors of one size share."""
    yield f"\n_Any{size}: TypeAlias = {' | '.join(str(each) for each in VECTORS if each.size == size)}"
    parameters = "[_S, _Stored, _V2, _V3, _V4]"
    base = f"_Composite[_S, _Stored], Generic{parameters}" if size == 2 else f"_Size{size - 1}{parameters}"
    yield f"\nclass _Size{size}({base}):"
    larger = [f"_Any{each}" for each in SIZES if each >= size]
    choices = [[f"value: {' | '.join(('SupportsFloat', *larger, 'Sequence[float]', 'NDArray[Any]'))}"]]
    for split in _splits(size):
        names = ("xyzw"[sum(split[:n]) : sum(split[: n + 1])] for n in range(len(split)))
        if len(split) > 1:
            choices.append([f"{x}: {f'_Any{len(x)}' if x[1:] else 'SupportsFloat'}" for x in names])
    yield from _constructors([*choices[1:], choices[0]])
    for line in wrap("; ".join(_swizzles(size)), 180):
        yield f"    {line.removesuffix(';').replace('~', ' ')}"


def _vector(type: ir.Vector) -> Iterator[str]:
    stored = ir.INT if type.scalar is ir.UINT else type.scalar
    by_size = ", ".join(str(ir.Vector(type.scalar, size)) for size in SIZES)
    by_scalar = ", ".join(str(ir.Vector(scalar, type.size)) for scalar in ir.SHADER_SCALARS)
    size = f"_Size{type.size}[{type.scalar}, {stored}, {by_size}]"
    yield f"\nclass {type}({size}, {_FAMILY[type.scalar]}[{by_scalar}]):"
    yield f'    """{getattr(values, str(type)).__doc__}"""'


def _matrix(type: ir.Matrix) -> Iterator[str]:
    yield f"\nclass {type}(_Matrix[{type.column}]):"
    yield f'    """{getattr(values, str(type)).__doc__} Constructors go by column."""'
    choices = [
        [f"column{n}: _Any{type.rows}" for n in range(type.columns)],
        [f"m{c}{r}: SupportsFloat" for c in range(type.columns) for r in range(type.rows)],
        ["value: SupportsFloat | _Matrix[Any] | Sequence[Sequence[float]] | NDArray[Any]"],
    ]
    if type.columns * type.rows == 4:
        choices.append(["entries: _Any4"])
    yield from _constructors(choices)
    row = ir.Vector(ir.FLOAT, type.columns)
    products = [(str(ir.Matrix(n, type.columns)), str(ir.Matrix(n, type.rows))) for n in SIZES]
    yield from _methods(["matmul"], (str(row), str(type.column)), *products)
    yield from _methods(["rmatmul"], (str(type.column), str(row)))


def value_stubs() -> str:
    lines = [_PREAMBLE, f"__all__ = {values.__all__}\n".replace("'", '"'), *_families()]
    lines += [line for size in SIZES for line in _size(size)]
    lines += [line for type in VECTORS for line in _vector(type)]
    lines += [line for type in MATRICES for line in _matrix(type)]
    lines += ["", *(f"mat{size}x{size}: TypeAlias = mat{size}" for size in SIZES)]
    return "\n".join(lines) + "\n"
