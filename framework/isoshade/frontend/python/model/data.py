"""Turns values into run-time data, and takes data apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeGuard, TypeVar

from isoshade import ir, operations
from isoshade.errors import ShaderError
from isoshade.frontend.python import limits
from isoshade.frontend.python.checks.widened import WidenedInt
from isoshade.frontend.python.model import kinds, wide
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import Items, Kind, MixedTuple, OptionalKind, StructKind, a
from isoshade.frontend.python.model.values import (
    Pack,
    ResourceValue,
    Runtime,
    Static,
    Value,
    computed,
    describe,
    is_literal,
    is_ndarray,
    is_none,
    is_plain_dtype,
    is_uint,
    lift,
    load,
    scalar_kind,
)
from isoshade.ir import build
from isoshade.lang import reflection
from isoshade.lang.matrix import Matrix
from isoshade.lang.vector import Vector
from isoshade.operations.numbers import INT_MAX, INT_MIN, UINT_MAX, single

MEMORY = (ir.Space.STORAGE, ir.Space.SHARED)
_DEEPEST = 24
_Result = TypeVar("_Result")


def in_python(function: Callable[..., _Result], *arguments: Any, **keywords: Any) -> _Result:
    """Leaves a compile-time step to CPython."""
    try:
        return function(*arguments, **keywords)
    except (ShaderError, RecursionError):
        raise
    except Exception as error:
        raise ShaderError(f"Python raises {type(error).__name__} here: {error}") from None


def kind_of(frame: PythonFrame, value: Value) -> Kind:
    """The kind that `value` would have at run time."""
    if isinstance(value, Runtime):
        return value.kind
    if isinstance(value, Static):
        return scalar_kind(value.obj) or _constant(frame, value).kind
    if isinstance(value, Pack) and value.items and value.flavor != "dict":
        if value.flavor == "tuple":
            kind = kinds.tuple_of([kind_of(frame, item) for item in value.items])
        else:
            kind = Items(
                common_kind(frame, value.items, "the items of a list"), len(value.items), value.flavor
            )
        limits.ELEMENTS.check(kinds.numbers_in(kind))
        return kind
    if isinstance(value, ResourceValue) and value.kind and value.variable.space is ir.Space.SHARED:
        return value.kind
    raise _not_data(value)


def common_kind(frame: PythonFrame, values: Sequence[Value], what: str) -> Kind:
    """The kind that holds each of `values`. Some may be None, or tuples that have None in places."""
    tuples = [value for value in values if isinstance(value, Pack) and value.flavor == "tuple"]
    if any(is_none(item) for pack in tuples for item in pack.items):
        packs = [pack for value in values if (pack := unpacked(frame, value)) and pack.flavor == "tuple"]
        if len(packs) == len(values) and len({len(pack.items) for pack in packs}) == 1:
            columns = zip(*(pack.items for pack in packs), strict=True)
            return kinds.tuple_of([common_kind(frame, column, what) for column in columns])
    present = [value for value in values if not is_none(value)] or values
    kind = kinds.join_all([kind_of(frame, value) for value in with_literals_adopted(frame, present)], what)
    return kinds.optional(kind) if len(present) < len(values) else kind


def with_literals_adopted(frame: PythonFrame, values: Sequence[Value]) -> Sequence[Value]:
    """Values that must have one kind, in which each literal that lines up with a uint has adopted it."""
    packs = [value for value in values if isinstance(value, Pack)]
    if len(packs) == len(values) and len({len(pack.items) for pack in packs}) == 1:
        columns = [
            with_literals_adopted(frame, column) for column in zip(*(p.items for p in packs), strict=True)
        ]
        return [replace(pack, items=tuple(column[at] for column in columns)) for at, pack in enumerate(packs)]
    if any(map(is_uint, values)):
        return [materialise(frame, value, ir.UINT) if is_literal(value) else value for value in values]
    return values


def kind_if_data(frame: PythonFrame, value: Value) -> Kind | None:
    try:
        return None if isinstance(value, ResourceValue) else kind_of(frame, value)
    except ShaderError:
        return None


def is_scalar(frame: PythonFrame, value: Value) -> bool:
    return isinstance(kind_if_data(frame, value), ir.Scalar)


def _not_data(value: Value) -> ShaderError:
    help = None
    if is_none(value):
        help = "a helper with no `return` gives None"
    elif isinstance(value, ResourceValue):
        help = "index it" if value.kind else "call one of its methods"
    elif isinstance(value, Pack):
        help = "make it at its full length, as in `[0.0] * 4`"
    elif describe(value) == "a function":
        help = "call it"
    return ShaderError(f"{describe(value)} cannot be a run-time value", help=help)


def _constant(frame: PythonFrame, value: Static) -> Runtime:
    """A vector, struct or sequence from outside the shader."""
    obj, program = value.obj, frame.program
    if id(obj) not in program.constants:
        if is_ndarray(obj) and not is_plain_dtype(obj.dtype):
            raise ShaderError(
                f"a numpy array of {obj.dtype} has arithmetic of its own, which a shader lacks",
                help="convert it outside the shader, with `.tolist()` or `.astype(int)`",
            )
        kind: Kind
        if reflection.is_struct(type(obj)) and (record := _constant_struct(frame, obj)):
            kind, expression = StructKind(type(obj)), record
        elif pack := unpacked(frame, value):
            kind = kind_of(frame, pack)
            expression = _assemble(frame, pack.items, kind)
        elif built := numeric_class(type(obj)):
            kind, expression = built, reflection.constant_of(obj)
        else:
            raise _not_data(value)
        if any(isinstance(node, ir.Operation) for node in ir.walk(expression)):
            raise ShaderError(
                f"`{value.name}` has a plain int where a uint is needed", help="write `uint(...)`"
            )
        assembled, expression = expression, ir.Constant(expression.type, constant_value(expression))
        program.widened.note_parts(expression, [assembled])
        program.sharing.outside[expression] = value.name
        program.constants[id(obj)] = obj, Runtime(expression, kind)
    return program.constants[id(obj)][1]


def _constant_struct(frame: PythonFrame, obj: object) -> ir.Expression | None:
    """None for a named tuple whose items are not what its fields declare: it is still a tuple."""
    kind = StructKind(type(obj))
    try:
        return _assemble(frame, [lift(getattr(obj, name)) for name in kind.fields], kind, kind.converts)
    except ShaderError:
        if kind.is_tuple:
            return None
        raise


def constant_value(expression: ir.Expression) -> ir.Value:
    """The value of a constant, or of a composite of them."""
    if isinstance(expression, ir.Construct):
        return tuple(map(constant_value, expression.arguments))
    assert isinstance(expression, ir.Constant)
    return expression.value


def numeric_class(cls: type) -> ir.Vector | ir.Matrix | None:
    """The type that `cls` constructs, if it is a vector or matrix class."""
    return cls._type if issubclass(cls, Vector | Matrix) else None


def materialise(frame: PythonFrame, value: Value, kind: Kind | None = None, coerced: bool = False) -> Runtime:
    """`value` as run-time data of `kind`, widened if need be.

    `coerced` says that the CPU converts here as well, as a struct's field does. Only then does an ivec
    become a vec: anywhere else it would go on to behave differently.
    """
    if isinstance(value, Runtime) and (kind is None or value.kind == kind):
        return value
    kind = kind or kind_of(frame, value)
    if isinstance(value, ResourceValue):
        value = load(value.variable, kind_of(frame, value))
    if isinstance(kind, OptionalKind):
        return Runtime(_optional(frame, value, kind, coerced), kind)
    if isinstance(kind, ir.Scalar):
        return Runtime(_scalar(frame, value, kind, coerced), kind)
    if isinstance(value, Static) and coerced and is_ndarray(value.obj) and not isinstance(kind, Items):
        value = from_ndarray(value)
    found = None if isinstance(value, Pack) else kind_if_data(frame, value)
    if isinstance(value, Static) and found == kind:
        return _constant(frame, value)
    if isinstance(value, Runtime) and value.kind == kind:
        return value
    if coerced and isinstance(found, ir.Vector) and kind == ir.Vector(ir.FLOAT, found.size):
        return Runtime(operations.convert(materialise(frame, value).expression, ir.FLOAT, frame.here), kind)
    pack = unpacked(frame, value) if isinstance(kind, Items | MixedTuple) else None
    if pack and len(pack.items) == len(kinds.parts_of(kind)):
        same = pack.flavor == kinds.flavor_of(kind)
        # Widening copies a list, which would hide that it is shared.
        new = isinstance(value, Pack) or pack.flavor == "tuple"
        if (same and new) or (coerced and (same or pack.flavor == "ndarray" or isinstance(value, Static))):
            return Runtime(_assemble(frame, pack.items, kind, coerced), kind)
    raise mismatch(frame, value, kind)


def _optional(frame: PythonFrame, value: Value, kind: OptionalKind, coerced: bool) -> ir.Expression:
    if is_none(value):
        return replace(build.zero(kinds.ir_type(kind)), span=frame.here)
    return _assemble(
        frame, parts(frame, value) if is_optional(value) else (Static(True), value), kind, coerced
    )


def is_optional(value: Value) -> TypeGuard[Runtime]:
    return isinstance(value, Runtime) and isinstance(value.kind, OptionalKind)


def refuse_optional(*values: Value) -> None:
    """For a use that raises in Python if the value is None."""
    for value in filter(is_optional, values):
        raise ShaderError(
            f"this needs {a(kinds.without_none(value.kind))}, but it may be None", help=kinds.TEST_FOR_NONE
        )


def as_stored(value: Value, stored: Runtime) -> Value:
    """`stored`, which was made from `value`, as a compile-time value if it is a constant number."""
    known = computed(stored.expression, stored.kind)
    was_int = isinstance(value, Static) and isinstance(value.obj, int | WidenedInt)
    return (
        Static(WidenedInt(known.obj))
        if isinstance(known, Static) and was_int and stored.kind is ir.FLOAT
        else known
    )


def is_widened(value: Value) -> TypeGuard[Static]:
    return isinstance(value, Static) and isinstance(value.obj, WidenedInt)


def beside_uint(value: Value) -> Value:
    """A compile-time int that was widened, as the int that a uint would meet in Python."""
    return Static(int(value.obj)) if is_widened(value) else value


def mismatch(frame: PythonFrame, value: Value, wanted: Kind) -> ShaderError:
    found = kind_if_data(frame, value)
    help = kinds.conversion_help(found, wanted) if found else _not_data(value).help
    if isinstance(wanted, ir.Vector) and found and kinds.flavor_of(found):
        help = f"convert it with `{wanted}(*items)`"
    return ShaderError(f"expected {a(wanted)}, found {a(found) if found else describe(value)}", help=help)


def _scalar(frame: PythonFrame, value: Value, kind: ir.Scalar, coerced: bool) -> ir.Expression:
    if kind in wide.WIDE:
        given = (
            ir.Constant(kind, value.obj)
            if isinstance(value, Static)
            else materialise(frame, value).expression
        )
        return wide.widened(given, kind)
    if isinstance(value, Static) and (found := scalar_kind(value.obj)):
        frame.program.note_int(value.obj)
        adopts = coerced and (found, kind) in ((ir.INT, ir.UINT), (ir.UINT, ir.FLOAT))
        if adopts or kinds.join(found, kind) is kind:
            constant = number(value.obj, kind)
            if kind is ir.FLOAT and not coerced and isinstance(value.obj, int | WidenedInt):
                frame.program.widened.note(constant, int(value.obj))
            return constant
    elif isinstance(value, Runtime) and isinstance(value.kind, ir.Scalar):
        if value.kind is kind:
            return value.expression
        if kinds.join(value.kind, kind) is kind or (coerced and kind is ir.FLOAT):
            converted = operations.convert(value.expression, kind, frame.here)
            if kind is ir.FLOAT and not coerced:
                frame.program.widened.note(
                    converted, value.expression, never_negative(frame, value.expression)
                )
            return converted
    if kind is ir.UINT and is_literal(value):
        return _as_uint(frame, value, coerced)
    raise mismatch(frame, value, kind)


def _as_uint(frame: PythonFrame, literal: Value, coerced: bool) -> ir.Expression:
    if isinstance(literal, Static):
        constant = number(literal.obj, ir.UINT)
        return constant if coerced else frame.program.literals.adopt(literal.obj, frame.here)
    assert isinstance(literal, Runtime) and isinstance(literal.expression, ir.Operation)
    test, *choices = literal.expression.arguments
    adopted = (_as_uint(frame, computed(choice, ir.INT), coerced) for choice in choices)
    return operations.apply("select", test, *adopted, span=frame.here)


def number(obj: Any, kind: ir.Scalar) -> ir.Constant:
    if kind is ir.FLOAT:
        return ir.Constant(kind, single(in_python(float, obj)))
    if kind is ir.BOOL:
        return ir.Constant(kind, bool(obj))
    whole = int(obj)
    if kind is ir.UINT and not 0 <= whole <= UINT_MAX:
        raise ShaderError(f"{whole} does not fit in a uint", help="mask it with `& 0xFFFFFFFF`")
    if kind is ir.INT and not INT_MIN <= whole <= INT_MAX:
        help = "compute with `iso.uint` values, or with floats" if 0 < whole <= UINT_MAX else "use a float"
        raise ShaderError(f"{whole} does not fit in a 32-bit int", help=help)
    return ir.Constant(kind, whole)


def from_ndarray(value: Static) -> Runtime:
    """A numpy array as a vector or matrix, read as in mathematics."""
    shape = value.obj.shape
    if len(shape) not in (1, 2) or not all(2 <= side <= 4 for side in shape):
        raise ShaderError(f"a numpy array of shape {shape} is not a vector or a matrix")
    rows = reflection.constant_of(value.obj)
    type = (
        ir.Matrix(*shape[::-1]) if shape[1:] else ir.Vector(ir.scalar_of(ir.parts_of(rows.type)[0]), *shape)
    )
    return Runtime(operations.construct(type, [rows]), type)


def _assemble(frame: PythonFrame, items: Sequence[Value], kind: Kind, coerced: bool = False) -> ir.Expression:
    pairs = zip(items, kinds.parts_of(kind), strict=True)
    return composite(
        frame, kind, [materialise(frame, item, part, coerced).expression for item, part in pairs]
    )


def composite(frame: PythonFrame, kind: Kind, parts: Sequence[ir.Expression]) -> ir.Expression:
    """A list, tuple or struct. It is not folded to a constant if the sharing rule must see a global in it."""
    outside = frame.program.sharing.outside
    if all(isinstance(part, ir.Constant) and part not in outside for part in parts):
        constant = ir.Constant(kinds.ir_type(kind), tuple(map(constant_value, parts)), frame.here)
        frame.program.widened.note_parts(constant, parts)
        return constant
    return ir.Construct(kinds.ir_type(kind), tuple(parts), frame.here)


def table(frame: PythonFrame, value: Static, data: Runtime) -> Runtime:
    """The one read-only variable that holds `data`, the contents of `value`."""
    program, contents = frame.program, data.expression
    if contents not in program.tables:
        variable = ir.Variable(
            value.name, contents.type, ir.Space.CONSTANT, frame.here, value=constant_value(contents)
        )
        program.variables.append(variable)
        program.tables[contents] = load(variable, data.kind)
        program.widened.note_parts(program.tables[contents].expression, [contents])
    return program.tables[contents]


def part(frame: PythonFrame, whole: Runtime, position: int) -> Value:
    """A component, column, element or field, by a position that is in range."""
    base, sharing = whole.expression, frame.program.sharing
    kind = whole.kind.element if isinstance(whole.kind, Items) else kinds.parts_of(whole.kind)[position]
    type = kinds.ir_type(kind)
    if isinstance(base, ir.Constant) and isinstance(base.value, tuple) and base not in sharing.outside:
        return computed(ir.Constant(type, base.value[position], frame.here), kind)
    if isinstance(base.type, ir.Vector):
        return Runtime(ir.Swizzle(type, base, (position,), frame.here), kind, whole.depth + 1)
    if isinstance(base, ir.Construct) and base not in sharing.fresh and not isinstance(base.type, ir.Matrix):
        chosen = base.arguments[position]
        return computed(replace(chosen, span=frame.here) if _is_input(chosen) else chosen, kind, whole.depth)
    if isinstance(base.type, ir.Struct):
        return Runtime(ir.Field(type, base, position, frame.here), kind, whole.depth + 1)
    return Runtime(ir.Index(type, base, ir.Constant(ir.INT, position), frame.here), kind, whole.depth + 1)


def _is_input(expression: ir.Expression) -> bool:
    return isinstance(expression, ir.Load) and expression.variable.space is ir.Space.INPUT


def unpacked(frame: PythonFrame, value: Value) -> Pack | None:
    """The items of a tuple, list or numpy array; None for anything else."""
    if isinstance(value, Pack):
        return value if value.flavor != "dict" else None
    if isinstance(value, Static):
        obj = value.obj
        if not (isinstance(obj, tuple | list) or (is_ndarray(obj) and obj.ndim)):
            return None
        limits.ELEMENTS.check(obj.size if is_ndarray(obj) else len(obj))
        flavor: kinds.Flavor = "ndarray" if is_ndarray(obj) else "list" if isinstance(obj, list) else "tuple"
        return Pack(tuple(lift(item, value.name) for item in obj), flavor)
    if isinstance(value, Runtime) and (known := kinds.flavor_of(value.kind)):
        return Pack(tuple(parts(frame, value)), known)
    return None


def parts(frame: PythonFrame, value: Runtime) -> list[Value]:
    if not isinstance(value.expression, ir.Constant):
        value = reusable_data(frame, value)
    return [part(frame, value, position) for position in range(len(kinds.parts_of(value.kind)))]


def fresh(frame: PythonFrame, value: Runtime) -> Runtime:
    """`value` as a new object, which nothing else refers to."""
    expression = replace(value.expression)
    frame.program.sharing.fresh.add(expression)
    return Runtime(expression, value.kind, value.depth)


def fixed_root(frame: PythonFrame, expression: ir.Expression) -> ir.Variable | None:
    """The variable that `expression` is always the same part of."""
    fresh = frame.program.sharing.fresh
    while isinstance(expression, ir.Field | ir.Index | ir.Swizzle) and expression not in fresh:
        if isinstance(expression, ir.Index) and not isinstance(expression.index, ir.Constant):
            return None
        if isinstance(expression, ir.Swizzle) and len(expression.components) > 1:
            return None
        expression = expression.base
    return expression.variable if isinstance(expression, ir.Load) and expression not in fresh else None


def home_of(frame: PythonFrame, value: ir.Expression) -> ir.Variable | None:
    """The variable that holds `value`, if that is an object with a place of its own and not a new one."""
    if isinstance(value.type, ir.Scalar):
        return None
    fresh = frame.program.sharing.fresh
    while isinstance(value, ir.Field | ir.Index) and value not in fresh:
        value = value.base
    return value.variable if isinstance(value, ir.Load) and value not in fresh else None


def is_table(frame: PythonFrame, value: Runtime) -> bool:
    """Whether `value` is a read-only array, which is referred to rather than copied."""
    root = fixed_root(frame, value.expression) if kinds.holds_array(value.kind) else None
    return root is not None and root.space in (ir.Space.UNIFORM, ir.Space.CONSTANT)


def never_negative(frame: PythonFrame, index: ir.Expression) -> bool:
    """Whether an index cannot count from the end. One that overflows is out of range whatever its sign."""
    match index:
        case ir.Constant(value=int(value)):
            return value >= 0
        case ir.Constant(type=ir.Vector(), value=tuple(components)):
            return all(isinstance(each, int) and each >= 0 for each in components)
        case ir.Construct(type=ir.Vector()):
            return all(never_negative(frame, argument) for argument in index.arguments)
        case ir.Load() | ir.Swizzle():
            return ir.root_of(index) in frame.program.never_negative
        case ir.Operation(name="mod", arguments=(_, divisor)):
            return never_negative(frame, divisor)
        case ir.Operation(name="bit_and" | "max"):
            return any(never_negative(frame, argument) for argument in index.arguments)
        case ir.Operation(name="add" | "mul" | "min" | "floor_div" | "trunc_int"):
            return all(never_negative(frame, argument) for argument in index.arguments)
        case ir.Operation(name="to_int", arguments=(source,)):
            return source.type in (ir.UINT, ir.BOOL)
    return isinstance(index, ir.Length)


def derived(frame: PythonFrame, expression: ir.Expression, kind: Kind, operands: Sequence[Value]) -> Value:
    """An expression over `operands`. A deep one is put in a variable, since later passes recurse."""
    depth = 1
    for operand in operands:
        if isinstance(operand, Runtime) and operand.depth >= depth:
            depth = operand.depth + 1
    result = computed(expression, kind, depth)
    return spill(frame, result) if depth > _DEEPEST and isinstance(result, Runtime) else result


def spill(frame: PythonFrame, value: Runtime, name: str = "value") -> Runtime:
    return Runtime(frame.copied(value.expression, name, frame.here), value.kind)


def reusable_data(frame: PythonFrame, value: Runtime, name: str = "value") -> Runtime:
    """`value` in a form that is cheap to repeat, as long as nothing is stored meanwhile."""
    return value if fixed_root(frame, value.expression) else spill(frame, value, name)


def reusable(frame: PythonFrame, value: Value, name: str = "value") -> Value:
    if isinstance(value, Pack):
        return replace(value, items=tuple(reusable(frame, item, name) for item in value.items))
    return reusable_data(frame, value, name) if isinstance(value, Runtime) else value
