"""Operations on values, with Python's meaning."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from isoshade import ir, operations
from isoshade.errors import ShaderError
from isoshade.frontend.python.integers.graph import COMPARISONS
from isoshade.frontend.python.integers.ranges import Range
from isoshade.frontend.python.model import counts, data, kinds, wide
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.values import (
    FALSE,
    TRUE,
    LoopItems,
    Pack,
    ResourceValue,
    Runtime,
    Static,
    Value,
    computed,
    describe,
    is_ndarray,
    scalar_kind,
)
from isoshade.ir.builder import Deferred
from isoshade.lang import reflection

_TAKE_LARGE_LITERALS = frozenset(
    (
        "add",
        "sub",
        "mul",
        "floor_div",
        "mod",
        "bit_and",
        "bit_or",
        "bit_xor",
        "shift_right",
        "min",
        "max",
        *COMPARISONS,
    )
)


def operand(frame: PythonFrame, value: Value) -> ir.Expression:
    """An argument for the table of operations, to which an int literal of any size may be given."""
    if isinstance(value, Runtime):
        if isinstance(value.kind, kinds.OptionalKind):
            data.refuse_optional(value)
        return value.expression
    if isinstance(value, Static) and scalar_kind(value.obj) is ir.INT:
        frame.program.note_int(value.obj)
        return ir.Constant(ir.INT, int(value.obj))
    return data.materialise(frame, value).expression


def operate(frame: PythonFrame, name: str, *values: Value) -> Value:
    """A row of the table of operations."""
    if operations.OPERATIONS[name].fragment_only:
        frame.require_stage("fragment", f"`{name}`", "a derivative compares neighbouring pixels")
    if len(values) == 2 and not frame.program.is_library:
        values = counts.beside_uint(frame, name, *values), counts.beside_uint(frame, name, *values[::-1])
    operands = [operand(frame, value) for value in values]
    is_library = frame.program.is_library
    expression = wide.operation(name, operands) if is_library else _with_large_literal(frame, name, operands)
    expression = expression or operations.apply(name, *operands, span=frame.here)
    if name == "pow" and not is_library:
        _check_exponent(frame, expression, operands[1])
    frame.program.widened.note_operation(expression, operands)
    return data.derived(frame, expression, kinds.kind_for(expression.type), values)


def _check_exponent(frame: PythonFrame, power: ir.Expression, exponent: ir.Expression) -> None:
    """A negative power is a float in Python. Only an `int` has room for that: see `integers`."""
    is_whole = power.type is not ir.INT and ir.scalar_of(power.type).is_integer
    may_be_signed = ir.scalar_of(exponent.type) is ir.INT and not isinstance(exponent, ir.Constant)
    if is_whole and may_be_signed and not data.never_negative(frame, exponent):
        raise ShaderError(
            f"this exponent may be negative, and then in Python the power would not be {kinds.a(power.type)}",
            help="convert the base to floats or, if it is never negative, write `iso.max(exponent, 0)`",
        )


def _with_large_literal(frame: PythonFrame, name: str, operands: list[ir.Expression]) -> ir.Expression | None:
    """An operator on a run-time int and a literal past 32 bits, which `integers` will hold in words."""
    if name not in _TAKE_LARGE_LITERALS or len(operands) != 2 or any(x.type is not ir.INT for x in operands):
        return None
    match [each.value for each in operands if isinstance(each, ir.Constant)]:
        case [int(number)] if (known := Range(number, number)).bits > 32 and not known.is_too_large:
            arguments = [replace(x, span=frame.here) if isinstance(x, ir.Constant) else x for x in operands]
            return ir.Operation(
                ir.BOOL if name in COMPARISONS else ir.INT, name, tuple(arguments), frame.here
            )
    return None


def select(frame: PythonFrame, condition: Value, *choices: Value) -> Value:
    """`iso.select`. With a single bool it returns one of its arguments, shared and not copied."""
    if isinstance(condition, Static) and isinstance(condition.obj, bool):
        return choices[not condition.obj]
    if all(isinstance(data.kind_if_data(frame, choice), ir.Scalar | ir.Vector) for choice in choices):
        return operate(frame, "select", condition, *choices)
    kind = data.common_kind(frame, choices, "both choices")
    given = [data.materialise(frame, choice, kind) for choice in choices]
    expression = operations.apply(
        "select", operand(frame, condition), *(each.expression for each in given), span=frame.here
    )
    return data.derived(frame, expression, kind, [condition, *given])


def convert(frame: PythonFrame, value: Runtime, scalar: ir.Scalar) -> Value:
    expression = operations.convert(value.expression, scalar, frame.here)
    return computed(expression, kinds.kind_for(expression.type), value.depth + 1)


def plain_truth(frame: PythonFrame, value: Value) -> Value:
    """`bool(value)`, for anything but a struct that defines it."""
    if isinstance(value, Runtime) and isinstance(value.kind, ir.Scalar):
        return value if value.kind is ir.BOOL else operate(frame, "ne", value, Static(0))
    if isinstance(value, Pack) and value.flavor != "ndarray":
        return Static(bool(value.items))
    if isinstance(value, Static) and (scalar_kind(value.obj) or isinstance(value.obj, tuple | list)):
        return Static(bool(value.obj))
    kind = data.kind_if_data(frame, value)
    if isinstance(kind, kinds.StructKind) or (kind and kinds.flavor_of(kind) in ("list", "tuple")):
        return TRUE
    if kind or isinstance(value, ResourceValue | LoopItems):
        help = None
        if isinstance(kind, ir.Vector):
            inner = "v" if kind.scalar is ir.BOOL else f"bvec{kind.size}(v)"
            help = f"say which you mean: `any({inner})` or `all({inner})`"
        raise ShaderError(f"{describe(value)} cannot be a condition", help=help)
    return Static(data.in_python(bool, value.obj)) if isinstance(value, Static) else TRUE


def negate(frame: PythonFrame, condition: Value) -> Value:
    match condition:
        case Static(obj=holds):
            return Static(not holds)
        case Runtime(expression=ir.Operation(name="not", arguments=(negated,))):
            return Runtime(negated, ir.BOOL, condition.depth)
    return operate(frame, "not", condition)


def short_circuit(frame: PythonFrame, name: str, left: Value, right: Callable[[], Value]) -> Value:
    """`left and right()`, or `left or right()`, for bools."""
    if isinstance(left, Static):
        return right() if left.obj == (name == "and") else left
    skipped = frame.flow.here()
    second = frame.deferred(right)
    if second.can_always_run:
        return _both(frame, name, left, second.value)
    skipped.add()
    skipped.resume()
    side = Deferred(second.statements, operand(frame, second.value), second.is_costly)
    return Runtime(frame.short_circuit(name, operand(frame, left), side, frame.here), ir.BOOL)


def reduce_bools(frame: PythonFrame, name: str, conditions: Sequence[Value]) -> Value:
    """`all` or `any` of bools that are already evaluated."""
    result: Value = TRUE if name == "and" else FALSE
    for condition in conditions:
        result = _both(frame, name, result, condition)
    return result


def _both(frame: PythonFrame, name: str, left: Value, right: Value) -> Value:
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Static):
            return other if one.obj == (name == "and") else one
    return operate(frame, name, left, right)


def as_matrix_operand(frame: PythonFrame, value: Value) -> Value:
    """An operand of `@` or of a constructor, which take numpy arrays, and may repeat their operands."""
    if isinstance(value, Static) and is_ndarray(value.obj):
        return data.from_ndarray(value)
    if _is_named_tuple(value):
        value = data.unpacked(frame, value) or value
    if isinstance(value, Pack) or (isinstance(value, Runtime) and kinds.flavor_of(value.kind)):
        return data.reusable(frame, value)
    return value


def _is_named_tuple(value: Value) -> bool:
    if isinstance(value, Static):
        return reflection.is_named_tuple(type(value.obj))
    return isinstance(value, Runtime) and isinstance(value.kind, kinds.StructKind) and value.kind.is_tuple
