"""Arithmetic on 64-bit integers, which only library code has, and the table of operations lacks."""

from collections.abc import Sequence

from isoshade import ir
from isoshade.ir import build

WIDE = (ir.INT64, ir.UINT64)

_PRIMITIVES = {"shift_left": "shl", "shift_right": "shr", "select": "choose"}


def widened(value: ir.Expression, scalar: ir.Scalar) -> ir.Expression:
    if isinstance(value, ir.Constant):
        return ir.Constant(scalar, value.value)
    return build.cast("convert", value, scalar)


def operation(row: str, operands: Sequence[ir.Expression]) -> ir.Expression | None:
    """A row as a primitive, if any operand has 64 bits."""
    scalar = next((scalar for scalar in WIDE for each in operands if each.type is scalar), None)
    if scalar is None:
        return None
    given = [each if each.type is ir.BOOL else widened(each, scalar) for each in operands]
    return build.primitive(_PRIMITIVES.get(row, row), *given)
