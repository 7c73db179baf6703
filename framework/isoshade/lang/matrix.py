"""How matrices behave on the CPU."""

import operator
from collections.abc import Iterator
from typing import Any, ClassVar, Self, SupportsIndex

from isoshade import ir
from isoshade.lang.constructors import checked
from isoshade.lang.cpu import CLASSES, Composite
from isoshade.lang.vector import Vector, widened
from isoshade.operations.building import matrix_formula
from isoshade.operations.evaluation import Known
from isoshade.operations.numbers import ON_CPU, each


class Matrix(Composite):
    """The base of `mat2` to `mat4`. Like a list of its columns, so `m[0].x = 1` changes `m`."""

    __slots__ = ("_columns",)

    _type: ClassVar[ir.Matrix]
    _columns: list[Vector]

    def __init__(self, *arguments: Any) -> None:
        terms = [
            Known(type, value if isinstance(type, ir.Matrix) else each(float, value), ON_CPU)
            for type, value in checked(self._type, arguments)
        ]
        self._hold(matrix_formula(self._type)(*terms).value)

    def _hold(self, columns: Any) -> None:
        self._columns = list(map(CLASSES[self._type.column]._of, columns))

    @classmethod
    def _of(cls, value: Any) -> Self:
        matrix = object.__new__(cls)
        matrix._hold(value)
        return matrix

    @property
    def _values(self) -> list[float]:
        return [number for column in self._columns for number in column._values]

    def _frozen(self) -> tuple[Any, ...]:
        return tuple([tuple(column._values) for column in self._columns])

    def _components(self) -> tuple[Any, ...]:
        return tuple(self._values)

    def _rows(self) -> list[Any]:
        return list(map(list, zip(*self._columns, strict=True)))

    def __repr__(self) -> str:
        return f"{self._type}({', '.join(map(repr, self._columns))})"

    def __len__(self) -> int:
        return self._type.columns

    def __iter__(self) -> Iterator[Vector]:
        return iter(self._columns)

    def __getitem__(self, index: SupportsIndex) -> Vector:
        return self._columns[operator.index(index)]

    def __setitem__(self, index: SupportsIndex, column: Any) -> None:
        self._columns[operator.index(index)] = widened(column, self._type.column)
