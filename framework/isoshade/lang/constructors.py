"""GLSL's constructor rules, on the CPU."""

from collections.abc import Sequence
from typing import Any

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.lang.cpu import OperandError, operand, summary
from isoshade.operations.building import check_constructor


def checked(type: ir.Type, arguments: Sequence[Any]) -> list[tuple[ir.Type, Any]]:
    """The type and value of each argument, if together they make a `type`."""
    operands = []
    for argument in arguments:
        pair = operand(argument, sequences=True)
        if pair is None:
            raise OperandError(f"{type} is made of numbers, vectors and matrices, not of {summary(argument)}")
        operands.append((pair[0] or ir.INT, pair[1]))
    try:
        check_constructor(type, tuple([given for given, _ in operands]))
    except ShaderError as error:
        raise OperandError(error.message) from None
    return operands


def components(type: ir.Type, arguments: Sequence[Any], count: int) -> list[Any]:
    """The first `count` numbers in a constructor's arguments, or one number repeated."""
    numbers: list[Any] = []
    for given, value in checked(type, arguments):
        if isinstance(given, ir.Matrix):
            numbers += [number for column in value for number in column]
        else:
            numbers += value if isinstance(given, ir.Vector) else [value]
    return numbers * count if len(numbers) == 1 else numbers[:count]
