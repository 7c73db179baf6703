"""Python's operators."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from enum import IntEnum
from itertools import compress
from types import FunctionType
from typing import Any

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python import limits
from isoshade.frontend.python.calls.helpers import call_helper
from isoshade.frontend.python.checks.widened import KEEP_INTS, WidenedInt
from isoshade.frontend.python.model import data, kinds, order, sequences
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import Items, Kind, MixedTuple, StructKind
from isoshade.frontend.python.model.operators import (
    as_matrix_operand,
    convert,
    negate,
    operate,
    plain_truth,
    reduce_bools,
    select,
    short_circuit,
)
from isoshade.frontend.python.model.values import (
    FALSE,
    Pack,
    Runtime,
    Static,
    Value,
    as_static,
    describe,
    is_ndarray,
    is_none,
    is_uint,
    lift,
    scalar_kind,
)
from isoshade.lang import reflection

# The row of the table of operations, the name of the special method, and the symbol.
OPERATORS: dict[type[ast.AST], tuple[str, str, str]] = {
    ast.Add: ("add", "add", "+"),
    ast.Sub: ("sub", "sub", "-"),
    ast.Mult: ("mul", "mul", "*"),
    ast.Div: ("div", "truediv", "/"),
    ast.FloorDiv: ("floor_div", "floordiv", "//"),
    ast.Mod: ("mod", "mod", "%"),
    ast.Pow: ("pow", "pow", "**"),
    ast.MatMult: ("matmul", "matmul", "@"),
    ast.LShift: ("shift_left", "lshift", "<<"),
    ast.RShift: ("shift_right", "rshift", ">>"),
    ast.BitAnd: ("bit_and", "and", "&"),
    ast.BitOr: ("bit_or", "or", "|"),
    ast.BitXor: ("bit_xor", "xor", "^"),
    ast.Lt: ("lt", "lt", "<"),
    ast.LtE: ("le", "le", "<="),
    ast.Gt: ("gt", "gt", ">"),
    ast.GtE: ("ge", "ge", ">="),
    ast.USub: ("neg", "neg", "-"),
    ast.UAdd: ("", "pos", "+"),
    ast.Invert: ("bit_not", "invert", "~"),
}
_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_LOGICAL = {"bit_and": "and", "bit_or": "or", "bit_xor": "ne"}


def struct_class(value: Value) -> type | None:
    if isinstance(value, Runtime):
        return value.kind.cls if isinstance(value.kind, StructKind) else None
    return type(value.obj) if isinstance(value, Static) and reflection.is_struct(type(value.obj)) else None


def _defined(cls: type | None, name: str) -> object:
    """What a class or a base other than `object` and `tuple` has under a name; else `NotImplemented`."""
    bases = [base for base in cls.__mro__[:-1] if base is not tuple] if cls else []
    return next((vars(base)[name] for base in bases if name in vars(base)), NotImplemented)


def own_method(cls: type | None, name: str) -> FunctionType | None:
    """A special method that the struct's author wrote."""
    found = _defined(cls, name)
    if cls is None or found is NotImplemented:
        return None
    if reflection.is_generated(found) and (name == "__eq__" or name in vars(cls)):
        return None
    if not isinstance(found, FunctionType):
        raise ShaderError(f"`{cls.__name__}.{name}` is not a plain method", help="write it with `def`")
    return found


def special(frame: PythonFrame, name: str, owner: Value, *arguments: Value) -> Value | None:
    """The result of a struct's special method, if it has one that takes these arguments."""
    method = own_method(struct_class(owner), name)
    result = method and call_helper(frame, method, [owner, *arguments], {})
    return None if isinstance(result, Static) and result.obj is NotImplemented else result


def _is_of_subclass(value: Value, other: Value) -> bool:
    cls, base = struct_class(value), struct_class(other)
    return bool(cls and base and cls is not base and issubclass(cls, base))


def overloaded(frame: PythonFrame, method: str, left: Value, right: Value) -> Value | None:
    """A binary operator's result, if a struct on either side has a method that gives one."""
    mirrored, is_comparison = f"__{_MIRRORED.get(method, f'r{method}')}__", method in _MIRRORED
    first, second = struct_class(left), struct_class(right)
    attempts = [(f"__{method}__", left, right)]
    if is_comparison or first is not second:
        # Python asks a subclass first: for arithmetic, only if it has a reflected method of its own.
        overrides = is_comparison or _defined(first, mirrored) is not _defined(second, mirrored)
        attempts.insert(0 if overrides and _is_of_subclass(right, left) else 1, (mirrored, right, left))
    return next(filter(None, (special(frame, *attempt) for attempt in attempts)), None)


def truth(frame: PythonFrame, value: Value) -> Value:
    """`bool(value)`."""
    if data.is_optional(value):
        is_present, inner = data.parts(frame, value)
        return short_circuit(frame, "and", is_present, lambda: truth(frame, inner))
    own = special(frame, "__bool__", value) or special(frame, "__len__", value)
    return plain_truth(frame, own or value)


def _is_plain(value: Value) -> bool:
    """Whether CPython can be left to work on `value`: the result will not be a new vector or list."""
    if not isinstance(value, Static):
        return False
    obj = value.obj
    if isinstance(obj, int | float):
        return True
    return not (
        isinstance(obj, list) or data.numeric_class(type(obj)) or reflection.converts_fields(type(obj))
    )


def _is_number(value: Value) -> bool:
    if isinstance(value, Runtime):
        return isinstance(value.kind, kinds.NUMERIC)
    return isinstance(value, Static) and bool(scalar_kind(value.obj) or data.numeric_class(type(value.obj)))


def _python(name: str) -> Callable[..., Any]:
    function: Callable[..., Any] = getattr(operator, f"__{name}__")
    return function


def binary(frame: PythonFrame, op: type[ast.AST], left: Value, right: Value) -> Value:
    row, method, symbol = OPERATORS[op]
    if row in KEEP_INTS and (is_uint(left) or is_uint(right)):
        left, right = data.beside_uint(left), data.beside_uint(right)
    if isinstance(left, Static) and isinstance(right, Static) and _is_plain(left) and _is_plain(right):
        _check_size(row, left.obj, right.obj)
        return _still_widened(row, _real(data.in_python(_python(method), left.obj, right.obj)), left, right)
    if _is_number(left) and _is_number(right):
        if isinstance(left, Static) and isinstance(left.obj, IntEnum) and row not in _MIRRORED:
            _refuse_with_uint(frame, right)
        if row in _LOGICAL and data.kind_of(frame, left) is data.kind_of(frame, right) is ir.BOOL:
            row = _LOGICAL[row]
        if isinstance(left, Runtime) and isinstance(right, Runtime):
            left, right = data.with_literals_adopted(frame, (left, right))
        if row == "pow" and _is_negated_int(right) and data.kind_of(frame, left) is ir.INT:
            left = data.materialise(frame, left, ir.FLOAT, coerced=True)  # as in `2 ** -octave`
        return operate(frame, row, left, right)
    if result := overloaded(frame, method, left, right):
        return result
    if row == "matmul" and (_is_number(left) or _is_number(right)):
        return operate(frame, row, as_matrix_operand(frame, left), as_matrix_operand(frame, right))
    if result := _sequence_operation(frame, row, left, right):
        return result
    if row in _MIRRORED and (result := _sequences_ordered(frame, op, left, right)):
        return result
    data.refuse_optional(left, right)
    help = None
    if any(kinds.flavor_of(data.kind_if_data(frame, side) or ir.INT) for side in (left, right)):
        help = "for arithmetic on each item, make a vector or matrix of it, as in `vec3(*items)`"
    raise ShaderError(f"`{symbol}` cannot take {describe(left)} and {describe(right)}", help=help)


def _still_widened(row: str, result: Static, *operands: Static) -> Static:
    """A compile-time result that is a float only because ints were widened."""
    of_ints = row in KEEP_INTS and all(isinstance(each.obj, int | WidenedInt) for each in operands)
    is_whole = of_ints and type(result.obj) is float and result.obj.is_integer()
    return (
        Static(WidenedInt(result.obj)) if is_whole and not (row == "pow" and operands[1].obj < 0) else result
    )


def _is_negated_int(value: Value) -> bool:
    match value:
        case Runtime(expression=ir.Operation(ir.INT, "neg")):
            return True
    return False


def _refuse_with_uint(frame: PythonFrame, right: Value) -> None:
    if data.kind_of(frame, right) is ir.UINT:
        raise ShaderError(
            "with an enum on the left of a uint, Python gives an int that does not wrap",
            help="convert the enum with `uint(...)`",
        )


def _check_size(row: str, left: Any, right: Any) -> None:
    """Refuses what CPython would take too long over."""
    if isinstance(left, int) and isinstance(right, int):
        if row == "pow" and abs(left) > 1:
            limits.INTEGER_BITS.check((left.bit_length() - 1) * right)
        elif row == "shift_left" and left:
            limits.INTEGER_BITS.check(left.bit_length() + right)
        elif row == "mul":
            limits.INTEGER_BITS.check(left.bit_length() + right.bit_length())
    elif row == "mul" or row == "add":
        for items, other in ((left, right), (right, left)):
            if isinstance(items, tuple | str | bytes):
                limits.ELEMENTS.check(len(items) * (other if isinstance(other, int) else 1))


def _real(result: object) -> Static:
    if isinstance(result, complex):
        raise ShaderError("in Python this is a complex number", help="take `abs` of the base first")
    return lift(result)


def _sequence_operation(frame: PythonFrame, row: str, left: Value, right: Value) -> Value | None:
    first, second = data.unpacked(frame, left), data.unpacked(frame, right)
    if any(pack and pack.flavor == "ndarray" for pack in (first, second)):
        return None
    if row == "add" and first and second and first.flavor == second.flavor:
        return Pack(first.items + second.items, first.flavor)
    pack, count = (first, right) if first else (second, left)
    if row != "mul" or pack is None:
        return None
    if isinstance(count, Runtime) and count.kind is ir.INT:
        raise ShaderError(
            f"the length of a {pack.flavor} must be known at compile time", help="use the largest you need"
        )
    if not (isinstance(count, Static) and isinstance(count.obj, int)):
        return None
    limits.ELEMENTS.check(len(pack.items) * count.obj)
    # Each repeat is the same object, which the sharing rule must see.
    return Pack(tuple(order.save(frame, item, "item") for item in pack.items) * count.obj, pack.flavor)


def _sequences_ordered(frame: PythonFrame, op: type[ast.AST], left: Value, right: Value) -> Value | None:
    """`<` and its like, for tuples, lists or ordered dataclasses: the first items that differ decide."""
    if _is_ordered_dataclass(left) and struct_class(left) is struct_class(right):
        left, right = (Pack(_compared_fields(frame, side)) for side in (left, right))
    first, second = (data.unpacked(frame, side) for side in (left, right))
    if not (first and second and first.flavor == second.flavor != "ndarray"):
        return None
    result = binary(frame, op, Static(len(first.items)), Static(len(second.items)))
    changes = frame.changes
    for one, other in reversed(list(zip(first.items, second.items, strict=False))):
        one, other = data.reusable(frame, one), data.reusable(frame, other)
        data.refuse_optional(one, other)
        if not (_has_order(frame, one) and _has_order(frame, other)):
            raise ShaderError(
                f"to break a tie, this would have to order {describe(one)} and {describe(other)}",
                help="compare one part, as in `min(pairs, key=lambda pair: pair[0])`",
            )
        ordered = truth(frame, binary(frame, op, one, other))
        result = select(frame, truth(frame, equals(frame, one, other)), result, ordered)
    if frame.changes != changes:
        raise ShaderError("a comparison that stores or discards cannot be used on several items")
    return result


def _is_ordered_dataclass(value: Value) -> bool:
    cls = struct_class(value)
    return cls is not None and reflection.is_generated(vars(cls).get("__lt__"))


def _compared_fields(frame: PythonFrame, value: Value) -> tuple[Value, ...]:
    whole = data.materialise(frame, value)
    assert isinstance(whole.kind, StructKind)
    return tuple(compress(data.parts(frame, whole), whole.kind.compared))


def _has_order(frame: PythonFrame, value: Value) -> bool:
    is_text = isinstance(value, Static) and isinstance(value.obj, str)
    compares = _is_ordered_dataclass(value) or any(
        own_method(struct_class(value), f"__{name}__") for name in _MIRRORED
    )
    return is_text or compares or data.is_scalar(frame, value) or data.unpacked(frame, value) is not None


def unary(frame: PythonFrame, op: type[ast.AST], value: Value) -> Value:
    row, method, symbol = OPERATORS[op]
    if isinstance(value, Static) and _is_plain(value):
        if op is ast.Invert and isinstance(value.obj, bool):  # deprecated in Python, yet defined
            value = Static(int(value.obj))
        return _still_widened(row or "add", lift(data.in_python(_python(method), value.obj)), value)
    if not _is_number(value):
        if result := special(frame, f"__{method}__", value):
            return result
        data.refuse_optional(value)
        raise ShaderError(f"`{symbol}` cannot take {describe(value)}")
    if op is ast.Invert and data.kind_of(frame, value) is ir.INT:
        frame.program.note_int(inversion=frame.here)
    if row:
        return operate(frame, row, value)
    number = data.materialise(frame, value)
    is_bool = ir.scalar_of(number.expression.type) is ir.BOOL
    if is_bool:
        return convert(frame, number, ir.INT)
    return number if number.kind is ir.INT else data.fresh(frame, number)


def compare(frame: PythonFrame, op: type[ast.AST], left: Value, right: Value) -> Value:
    if op is ast.NotEq and (data.is_optional(left) or data.is_optional(right)):
        return _optionals_compared(frame, op, left, right)
    if op is ast.NotEq and (result := _overloaded_equality(frame, left, right, negated=True)):
        return result
    at_run_time = isinstance(left, Runtime) or isinstance(right, Runtime)
    if op is ast.NotEq and at_run_time and all(data.is_scalar(frame, side) for side in (left, right)):
        return operate(frame, "ne", left, right)
    if op not in _TESTS:
        return binary(frame, op, left, right)
    test, negated = _TESTS[op]
    result = test(frame, left, right)
    return negate(frame, truth(frame, result)) if negated else result


def _overloaded_equality(
    frame: PythonFrame, left: Value, right: Value, negated: bool = False
) -> Value | None:
    """`==` or `!=`, if the author of a struct on either side has defined it."""
    for owner, other in ((left, right), (right, left))[:: -1 if _is_of_subclass(right, left) else 1]:
        if negated and own_method(struct_class(owner), "__ne__"):
            result = special(frame, "__ne__", owner, other)
        elif (result := special(frame, "__eq__", owner, other)) and negated:
            result = negate(frame, truth(frame, result))
        if result:
            return result
    cls = struct_class(left)
    names = ("__eq__", "__ne__") if negated else ("__eq__",)
    if cls and cls is struct_class(right) and any(own_method(cls, name) for name in names):
        raise ShaderError(
            f"this comparison is `NotImplemented`, so Python would ask whether two {cls.__name__}s are one"
        )
    return None


def _optionals_compared(frame: PythonFrame, op: type[ast.AST], left: Value, right: Value) -> Value:
    """`==` or `!=`, where a side may be None."""
    (has_left, left), (has_right, right) = (
        data.parts(frame, side)
        if data.is_optional(side)
        else (Static(not is_none(side)), order.save(frame, side))
        for side in (left, right)
    )
    if any(own_method(struct_class(side), name) for side in (left, right) for name in ("__eq__", "__ne__")):
        raise ShaderError(
            "in Python this could give None to a struct's own comparison", help="test with `is None`"
        )
    both = reduce_bools(frame, "and", [has_left, has_right])
    neither = negate(frame, reduce_bools(frame, "or", [has_left, has_right]))
    same = short_circuit(frame, "and", both, lambda: truth(frame, equals(frame, left, right)))
    result = reduce_bools(frame, "or", [same, neither])
    return result if op is ast.Eq else negate(frame, result)


def equals(frame: PythonFrame, left: Value, right: Value) -> Value:
    if data.is_optional(left) or data.is_optional(right):
        return _optionals_compared(frame, ast.Eq, left, right)
    if result := _overloaded_equality(frame, left, right):
        return result
    if isinstance(left, Static) and isinstance(right, Static):
        return lift(data.in_python(operator.eq, left.obj, right.obj))
    first, second = data.kind_if_data(frame, left), data.kind_if_data(frame, right)
    if isinstance(first, ir.Scalar) and isinstance(second, ir.Scalar):
        return operate(frame, "eq", left, right)
    if first and first == second and _compares_plainly(first) and Pack not in (type(left), type(right)):
        return operate(frame, "equals", left, right)
    if isinstance(first, ir.Vector) and isinstance(second, ir.Vector):
        return operate(frame, "equals", left, right)
    if isinstance(first, StructKind) and first == second:
        if not _compares_fields(first):
            raise ShaderError(f"{first} has `eq=False`, so Python would ask whether these two are one")
        return _all_equal(frame, _compared_fields(frame, left), _compared_fields(frame, right))
    one, other = data.unpacked(frame, left), data.unpacked(frame, right)
    if one and other and one.flavor == other.flavor != "ndarray":
        return _all_equal(frame, one.items, other.items) if len(one.items) == len(other.items) else FALSE
    if any(isinstance(side, Static) and isinstance(side.obj, str | None) for side in (left, right)):
        return FALSE
    help = None
    if first and second:
        wider, other_side = (first, second) if isinstance(second, ir.Scalar) else (second, first)
        help = kinds.conversion_help(other_side, wider)
    raise ShaderError(f"cannot compare {describe(left)} with {describe(right)}", help=help)


def _all_equal(frame: PythonFrame, first: Any, second: Any) -> Value:
    changes = frame.changes
    results = [truth(frame, equals(frame, *pair)) for pair in zip(first, second, strict=True)]
    if frame.changes != changes:
        raise ShaderError("an `__eq__` that stores or discards cannot be used on several items")
    return reduce_bools(frame, "and", results)


def _compares_fields(kind: StructKind) -> bool:
    return not own_method(kind.cls, "__eq__") and (kind.is_tuple or "__eq__" in vars(kind.cls))


def _compares_plainly(kind: Kind) -> bool:
    if isinstance(kind, StructKind) and not (_compares_fields(kind) and all(kind.compared)):
        return False
    if isinstance(kind, Items | MixedTuple | StructKind):
        return kinds.flavor_of(kind) != "ndarray" and all(map(_compares_plainly, set(kinds.parts_of(kind))))
    return not isinstance(kind, kinds.OptionalKind)


def _identical(frame: PythonFrame, left: Value, right: Value) -> Value:
    if isinstance(left, Static) and isinstance(right, Static):
        classes = {type(left.obj), type(right.obj)}  # a widened bool would pass for a number
        if classes == {bool} or not classes <= {bool, int, float, WidenedInt}:
            return Static(left.obj is right.obj)
    elif is_none(left) or is_none(right):
        other = right if is_none(left) else left
        return negate(frame, data.part(frame, other, 0)) if data.is_optional(other) else FALSE
    raise ShaderError("`is` asks whether two objects are one, and a shader has only values", help="use `==`")


def _contains(frame: PythonFrame, needle: Value, haystack: Value) -> Value:
    if result := special(frame, "__contains__", haystack, needle):
        return truth(frame, result)
    known = as_static(needle)
    if known and isinstance(haystack, Static):
        return Static(bool(data.in_python(operator.contains, haystack.obj, known.obj)))
    if isinstance(haystack, Static) and (is_ndarray(haystack.obj) or isinstance(haystack.obj, str)):
        raise ShaderError(f"`in` cannot search {describe(haystack)} at run time", help="use a tuple")
    items = sequences.items_of(frame, haystack, "`in`")
    needle = data.reusable(frame, needle)
    return reduce_bools(frame, "or", [truth(frame, equals(frame, needle, item)) for item in items])


_TESTS: dict[type[ast.AST], tuple[Callable[[PythonFrame, Value, Value], Value], bool]] = {
    ast.Eq: (equals, False),
    ast.NotEq: (equals, True),
    ast.Is: (_identical, False),
    ast.IsNot: (_identical, True),
    ast.In: (_contains, False),
    ast.NotIn: (_contains, True),
}
