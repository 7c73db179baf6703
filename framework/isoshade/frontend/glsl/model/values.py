"""What an expression can stand for, beyond the IR's own values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from isoshade import ir
from isoshade.frontend.glsl.model.types import Opaque


class Void(NamedTuple):
    type: None = None


VOID = Void()


class OpaqueValue(NamedTuple):
    """A sampler or an image."""

    type: Opaque
    variable: ir.Variable


@dataclass(frozen=True, slots=True, eq=False)
class Bundle:
    """A struct or array whose parts are separate variables: a block, or anything that holds samplers."""

    type: ir.Struct | ir.Array
    parts: tuple[Value, ...]


class Choice(NamedTuple):
    """One part of a bundle, by an index that is known only at run time."""

    type: ir.Type
    position: ir.Expression
    options: tuple[Value, ...]


Value: TypeAlias = ir.Expression | Void | OpaqueValue | Bundle | Choice
NotData = Void | OpaqueValue | Bundle | Choice


def integer(number: int) -> ir.Constant:
    return ir.Constant(ir.INT, number)


def is_cheap(value: ir.Expression) -> bool:
    """Whether writing it twice costs nothing."""
    while isinstance(value, ir.Swizzle | ir.Field) or (
        isinstance(value, ir.Index) and isinstance(value.index, ir.Constant | ir.Load)
    ):
        value = value.base
    return isinstance(value, ir.Load | ir.Constant)
