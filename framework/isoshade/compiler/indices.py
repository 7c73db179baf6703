"""Builds the IR that keeps an index in range, counts through one, or saves one."""

from dataclasses import replace

from isoshade import ir
from isoshade.ir import BOOL, INT, UINT, Expression, Variable
from isoshade.ir.build import cast, constant, load, primitive


def clamped(index: Expression, count: Expression | int) -> Expression:
    """The nearest of 0 to `count` - 1, or 0 if there is none."""
    if isinstance(count, int) and isinstance(index, ir.Constant) and isinstance(index.value, int):
        return constant(INT, max(min(index.value, count - 1), 0))
    last = count - 1 if isinstance(count, int) else primitive("sub", count, 1)
    return primitive("max", primitive("min", index, last), 0)


def in_range(index: Expression, count: Expression | int) -> Expression:
    limit = count if isinstance(count, int) else cast("bitcast", count, UINT)
    inside = primitive("lt", cast("bitcast", index, UINT), limit)
    return inside if inside.type is BOOL else primitive("all", inside)


def count_in(type: ir.Type) -> int:
    """How many values an index into a vector, matrix or fixed array can take."""
    return (type.length or 0) if isinstance(type, ir.Array) else len(ir.parts_of(type))


def count_up(counter: Variable, start: Expression, stop: int, step: int, body: ir.Block) -> ir.Block:
    """A loop from `start`, which is never negative."""
    at = load(counter)
    advance = ir.Assign(at, primitive("add", at, step))
    return ir.Assign(at, start), ir.Loop(
        primitive("lt", at, stop), body, (advance,), most_rounds=-(-stop // step)
    )


def with_saved_indices(place: Expression, statements: list[ir.Statement]) -> Expression:
    """The same place, whatever changes later. What that takes is appended to `statements`."""
    if not isinstance(place, ir.Index | ir.Field):
        return place
    place = replace(place, base=with_saved_indices(place.base, statements))
    if isinstance(place, ir.Index) and not isinstance(place.index, ir.Constant):
        saved = load(Variable("index", INT))
        statements.append(ir.Assign(saved, place.index))
        return replace(place, index=saved)
    return place
