"""The rules for types and constants."""

from __future__ import annotations

import math
from array import array

from isoshade.errors import Span
from isoshade.ir.nodes import Value
from isoshade.ir.types import BOOL, FLOAT, Array, Matrix, Scalar, Struct, Type, Vector, parts_of
from isoshade.ir.validate.rules import InvalidModule


class ValueChecker:
    """Remembers what has passed, so that a large type or table is checked once."""

    def __init__(self) -> None:
        self._types: set[Type] = {scalar for scalar in Scalar if scalar.bits >= 32}
        self._composites: set[tuple[Type, int]] = set()

    def check_type(self, type: Type, span: Span | None) -> None:
        """`type` is one that a value can have: it is sized, and holds no texture or image."""
        if type in self._types:
            return
        match type:
            case Vector(size=2 | 3 | 4) if type.scalar.bits == 32:
                pass
            case Matrix(columns=2 | 3 | 4, rows=2 | 3 | 4):
                pass
            case Array(length=int(length)) if length > 0:
                self.check_type(type.element, span)
            case Struct() if type.fields:
                for _, field in type.fields:
                    self.check_type(field, span)
            case _:
                raise InvalidModule("malformed-type", f"no value can have the type {type}", span)
        self._types.add(type)

    def check_constant(self, type: Type, value: Value | None, span: Span | None) -> None:
        if isinstance(type, Scalar):
            if not _fits(type, value):
                raise InvalidModule("constant-value", f"{value!r} is not a {type.bits}-bit {type}", span)
        elif (type, id(value)) not in self._composites:
            self.check_type(type, span)
            parts = parts_of(type)
            if not isinstance(value, tuple) or len(value) != len(parts):
                raise InvalidModule("constant-value", f"a constant {type} takes {len(parts)} values", span)
            for part, part_value in zip(parts, value, strict=True):
                self.check_constant(part, part_value, span)
            self._composites.add((type, id(value)))


def _fits(scalar: Scalar, value: Value | None) -> bool:
    if scalar is FLOAT:
        return isinstance(value, float) and (array("f", (value,))[0] == value or math.isnan(value))
    if scalar is BOOL or isinstance(value, bool):
        return scalar is BOOL and isinstance(value, bool)
    least = -(1 << scalar.bits - 1) if scalar.is_signed else 0
    return isinstance(value, int) and least <= value < least + (1 << scalar.bits)
