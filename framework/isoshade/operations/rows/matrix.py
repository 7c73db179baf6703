"""Matrix algebra, in a fixed order of operations."""

import operator
from collections.abc import Callable
from functools import cache

from isoshade import ir
from isoshade.operations.rows.basic import by_column
from isoshade.operations.rows.geometric import dot
from isoshade.operations.table import row, section
from isoshade.operations.terms import Term, total

section("Matrices")

_Lines = tuple[int, ...]


def _vector(components: list[Term]) -> Term:
    return components[0].join(ir.Vector(ir.FLOAT, len(components)), components)


def _matrix(columns: list[Term]) -> Term:
    return columns[0].join(ir.Matrix(len(columns), ir.size_of(columns[0].type)), columns)


@row(
    "matCxR, vecC -> vecR | vecR, matCxR -> vecC | matKxR, matCxK -> matCxR | vecN, vecN -> float",
    public=(),
    symbol="@",
    derivative="formula",
)
def matmul(x: Term, y: Term) -> Term:
    """The matrix product. A vector on the left is a row."""
    if isinstance(y.type, ir.Matrix):
        columns = [matmul(x, column) for column in y.parts]
        return _matrix(columns) if isinstance(x.type, ir.Matrix) else _vector(columns)
    return total(list(map(operator.mul, x.parts, y.parts))) if isinstance(x.type, ir.Matrix) else dot(x, y)


@row("matCxR, matCxR -> matCxR", derivative="formula")
def matrix_comp_mult(x: Term, y: Term) -> Term:
    """The product of each pair of entries."""
    return by_column(operator.mul, x, y)


@row("vecR, vecC -> matCxR", derivative="formula")
def outer_product(column: Term, row: Term) -> Term:
    """The matrix product of a column and a row."""
    return _matrix([column * factor for factor in row.parts])


@row("matCxR -> matRxC", derivative="formula")
def transpose(m: Term) -> Term:
    """Rows as columns."""
    return _matrix([_vector(list(row)) for row in zip(*(column.parts for column in m.parts), strict=True)])


def _without(lines: _Lines, line: int) -> _Lines:
    return tuple(other for other in lines if other != line)


def _minors(m: Term) -> Callable[[_Lines, _Lines], Term]:
    """The determinant of any choice of columns and rows, each worked out once."""

    @cache
    def minor(columns: _Lines, rows: _Lines) -> Term:
        column = m[columns[0]]
        if len(rows) == 1:
            return column[rows[0]]
        result, *others = (column[row] * minor(columns[1:], _without(rows, row)) for row in rows)
        for number, other in enumerate(others):
            result = result + other if number % 2 else result - other
        return result

    return minor


@row("matNxN -> float", derivative="formula")
def determinant(m: Term) -> Term:
    """The determinant."""
    lines = tuple(range(len(m.parts)))
    return _minors(m)(lines, lines)


@row("matNxN -> matNxN", derivative="formula")
def inverse(m: Term) -> Term:
    """The inverse. A singular matrix gives infinities or NaN."""
    lines, minor = tuple(range(len(m.parts))), _minors(m)

    def adjugate(column: int, row: int) -> Term:
        entry = minor(_without(lines, row), _without(lines, column))
        return -entry if (column + row) % 2 else entry

    scale = 1 / minor(lines, lines)
    return _matrix([_vector([adjugate(column, row) for row in lines]) * scale for column in lines])
