"""The ranges of ints that are not worked out from other ints: inputs, constants and conversions."""

from collections.abc import Iterator, Sequence
from typing import Any

from isoshade import ir
from isoshade.frontend.python.integers.ranges import INT32, NATURAL, Range
from isoshade.operations.numbers import INT_MAX, UINT_MAX

_POSITION = Range(0, INT_MAX - 1)  # below a count of vertices or invocations
_SMALL = Range(0, 2**24)  # far above any device's sides of images and workgroups
_BUILTINS = {
    ir.Builtin.INSTANCE_INDEX: _POSITION,
    ir.Builtin.GLOBAL_ID: _POSITION,
    ir.Builtin.GROUP_ID: _POSITION,
    ir.Builtin.GROUP_COUNT: NATURAL,
    ir.Builtin.LOCAL_ID: _SMALL,
    ir.Builtin.LOCAL_INDEX: _SMALL,
}


def range_of(expression: ir.Expression) -> Range:
    match expression:
        case ir.Load() | ir.Swizzle() if (root := ir.root_of(expression)) and root.builtin:
            return _BUILTINS.get(root.builtin, INT32)
        case ir.Length():
            return NATURAL
        case ir.Swizzle(base=ir.TextureRead(method="size")):
            return _SMALL
        case ir.Operation(name="to_int", arguments=(source,)) if source.type in (ir.BOOL, ir.UINT):
            return Range(0, 1 if source.type is ir.BOOL else _largest(source))
        case ir.Operation(
            name="to_int", arguments=(ir.Swizzle(base=ir.Load() as load, components=(0 | 1,)),)
        ):
            return _SMALL if load.variable.builtin is ir.Builtin.FRAG_COORD else INT32
        case ir.Operation(name="bit_count" | "find_lsb" | "find_msb"):
            return Range(-1, 32)
    return INT32


def _largest(unsigned: ir.Expression) -> int:
    match unsigned:
        case ir.Operation(name="bit_and" | "mod" | "min", arguments=(_, ir.Constant(value=int(limit)))):
            return limit
        case ir.Operation(name="shift_right", arguments=(_, ir.Constant(value=int(count)))) if count >= 0:
            return UINT_MAX >> count
    return UINT_MAX


def range_in(type: ir.Type, value: Any, fields: Sequence[int]) -> Range:
    """Of the ints that `fields` lead to, in a constant."""
    numbers = list(_numbers(type, value, fields))
    return Range(min(numbers), max(numbers))


def _numbers(type: ir.Type, value: Any, fields: Sequence[int]) -> Iterator[int]:
    if isinstance(type, ir.Array):
        for element in value:
            yield from _numbers(type.element, element, fields)
    elif isinstance(type, ir.Struct):
        yield from _numbers(type.fields[fields[0]][1], value[fields[0]], fields[1:])
    else:
        yield value
