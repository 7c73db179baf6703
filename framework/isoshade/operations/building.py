"""What front ends call to make checked, explicit and folded expressions."""

from collections.abc import Sequence
from functools import cache, lru_cache

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.operations.evaluation import Known, evaluate, fitted
from isoshade.operations.numbers import INT_MAX, INT_MIN, ON_DEVICE, UINT_MAX
from isoshade.operations.signatures import MATRICES, SIZES, Instance, Kind, sequence_type, widens
from isoshade.operations.table import OPERATIONS, name_for, resolve
from isoshade.operations.terms import Formula, Operand, Term
from isoshade.operations.tracing import instantiate, part

# A uint's result here is the same whether a literal wraps before the operation or after it.
_WRAPPING = frozenset(("add", "sub", "mul", "bit_and", "bit_or", "bit_xor"))


def apply(name: str, *arguments: ir.Expression, span: Span | None = None) -> ir.Expression:
    """A row applied to arguments. An `int` constant among them is a literal, and may have any size."""
    if name == "pow" and arguments and isinstance(arguments[-1], ir.Constant):
        name = name_for(name, arguments[-1].value)
    elif name == "matmul":
        arguments = tuple([_as_in_mathematics(argument, span) for argument in arguments])
    kinds = tuple([_kind(argument) for argument in arguments])
    try:
        instance = resolve(name, kinds)
    except ShaderError as error:
        error.span = span
        raise
    row = OPERATIONS[name]
    types, result = instance
    if kinds != types:
        wrap = name in _WRAPPING
        given = zip(arguments, kinds, types, strict=True)
        arguments = tuple([x if kind is to else _widen(x, to, span, wrap) for x, kind, to in given])
    if row.name == "select":
        result = arguments[1].type  # the very object, by which a struct's class is found
    values = []
    for argument in arguments:
        if type(argument) is not ir.Constant:
            return ir.Operation(result, row.name, arguments, span)
        values.append(argument.value)
    return ir.Constant(result, evaluate(row, instance, values, ON_DEVICE), span)


def tuple_of(*items: ir.Expression) -> ir.Expression:
    return ir.Construct(sequence_type([each.type for each in items]), items)


def folded(expression: ir.Expression) -> ir.Expression:
    """A checked operation, vector or swizzle as a constant, if its operands have since become constants."""
    operands = [each for each in ir.children(expression) if isinstance(each, ir.Constant)]
    if not operands or len(operands) < len(ir.children(expression)):
        return expression
    match expression:
        case ir.Operation():
            instance = Instance(tuple(each.type for each in operands), expression.type)
            value = evaluate(
                OPERATIONS[expression.name], instance, [each.value for each in operands], ON_DEVICE
            )
            return ir.Constant(expression.type, value, expression.span)
        case ir.Construct(type=ir.Vector()):
            return construct(expression.type, operands, expression.span)
        case ir.Swizzle():
            return construct(
                expression.type, [part(operands[0], n) for n in expression.components], expression.span
            )
    return expression


def implicit(expression: ir.Expression, type: ir.Type, span: Span | None = None) -> ir.Expression:
    """A value as an argument, field or result of `type`: an int widens, and a literal adopts uint."""
    span = span or expression.span
    if widens(_kind(expression), type):
        return _widen(expression, type, span)
    old, new = ir.parts_of(expression.type), ir.parts_of(type)
    if _is_sequence(expression.type) and _is_sequence(type) and len(old) == len(new):
        parts = [implicit(part(expression, number), each, span) for number, each in enumerate(new)]
        return _joined(type, parts, span)
    numeric = all(isinstance(each, ir.Scalar | ir.Vector) for each in (expression.type, type))
    convertible = numeric and ir.size_of(expression.type) in (1, ir.size_of(type))
    hint = f"convert it with `{type}(...)`" if convertible else None
    raise ShaderError(f"expected {type}, but found {expression.type}", span, hint)


def convert(expression: ir.Expression, scalar: ir.Scalar, span: Span | None = None) -> ir.Expression:
    """Each component of a scalar or vector as a `scalar`, as a constructor converts it."""
    if expression.type is scalar is ir.FLOAT:
        return expression
    if expression.type in (ir.INT64, ir.UINT64):  # only library code has these, and the table has no rows
        return ir.Operation(scalar, "convert", (expression,), span)
    type: ir.Type = scalar
    if isinstance(expression.type, ir.Vector):
        type = (
            expression.type if expression.type.scalar is scalar else ir.Vector(scalar, expression.type.size)
        )
    elif not isinstance(expression.type, ir.Scalar):
        raise ShaderError(f"cannot convert {expression.type} to {scalar}", span)
    if isinstance(expression, ir.Constant):
        return ir.Constant(type, fitted(expression.value, type, ON_DEVICE), span or expression.span)
    match expression:
        case ir.Operation(ir.INT, "pow", (base, exponent)) if scalar is ir.FLOAT:
            # In floats, it is also right for a negative exponent and past 32 bits.
            return apply("pow", convert(base, scalar, span), exponent, span=expression.span)
    return expression if type is expression.type else ir.Operation(type, f"to_{scalar}", (expression,), span)


def construct(type: ir.Type, arguments: Sequence[ir.Expression], span: Span | None = None) -> ir.Expression:
    """A constructor's result, by GLSL's rules."""
    if not isinstance(type, ir.Scalar | ir.Vector | ir.Matrix):
        expected = ir.parts_of(type)
        if len(arguments) != len(expected):
            raise ShaderError(f"{type} takes {len(expected)} values, but was given {len(arguments)}", span)
        return _joined(type, list(map(implicit, arguments, expected)), span)
    arguments = [x if x.type is ir.FLOAT else _as_in_mathematics(x, span) for x in arguments]
    try:
        exact = check_constructor(type, tuple([argument.type for argument in arguments]))
    except ShaderError as error:
        error.span = span
        raise
    if isinstance(type, ir.Matrix):
        return _matrix(type, arguments, span)
    size, scalar = ir.size_of(type), ir.scalar_of(type)
    pieces = arguments if exact else _leading(arguments, size)
    pieces = [convert(piece, scalar, span) for piece in pieces]
    if len(pieces) == 1 and pieces[0].type == type:
        return pieces[0]
    values = [piece.value for piece in pieces if isinstance(piece, ir.Constant)]
    if len(values) < len(pieces):
        return ir.Construct(type, tuple(pieces), span)
    flat = tuple([x for value in values for x in (value if isinstance(value, tuple) else (value,))])
    return ir.Constant(type, flat * (size // len(flat)), span)


@lru_cache(maxsize=1024)
def check_constructor(type: ir.Type, given: tuple[ir.Type, ...]) -> bool:
    """Raises unless values of the `given` types make a scalar, vector or matrix of `type`.

    True if they are scalars and vectors with no components to spare.
    """
    for each in given:
        if not isinstance(each, ir.Scalar | ir.Vector | ir.Matrix):
            raise ShaderError(f"{type} is made of numbers, vectors and matrices, not of {each}")
    from_matrix = isinstance(type, ir.Matrix) and any(isinstance(each, ir.Matrix) for each in given)
    if len(given) == 1 and (from_matrix or isinstance(given[0], ir.Scalar)):
        return not from_matrix
    if from_matrix:
        raise ShaderError(f"{type} takes a matrix only as its one argument")
    needed, counts = _count(type), list(map(_count, given))
    # As in GLSL, the last argument may have components to spare, but each must give at least one.
    if sum(counts) < needed or sum(counts[:-1]) >= needed:
        raise ShaderError(
            f"{type} takes {needed} component{'s' * (needed > 1)}, "
            f"but ({', '.join(map(str, given))}) has {sum(counts)}"
        )
    return sum(counts) == needed and not any(isinstance(each, ir.Matrix) for each in given)


def _count(type: ir.Type) -> int:
    return type.columns * type.rows if isinstance(type, ir.Matrix) else ir.size_of(type)


def _kind(argument: ir.Expression) -> Kind:
    return None if argument.type is ir.INT and type(argument) is ir.Constant else argument.type


def _is_sequence(type: ir.Type) -> bool:
    return isinstance(type, ir.Array) or (isinstance(type, ir.Struct) and type.name == "tuple")


def _widen(argument: ir.Expression, target: ir.Type, span: Span | None, wrap: bool = False) -> ir.Expression:
    if type(argument) is ir.Constant and argument.type is ir.INT and isinstance(argument.value, int):
        _check_literal(argument.value, ir.scalar_of(target), argument.span or span, wrap)
    if argument.type is target or argument.type == target:
        return argument
    if type(argument) is ir.Constant:
        return ir.Constant(target, fitted(argument.value, target, ON_DEVICE), argument.span)
    argument = convert(argument, ir.scalar_of(target), argument.span)
    return (
        argument if type(argument.type) is type(target) else ir.Construct(target, (argument,), argument.span)
    )


def _check_literal(number: int, scalar: ir.Scalar, span: Span | None, wrap: bool) -> None:
    text = number if number.bit_length() < 200 else "this number"
    if scalar is ir.INT and not INT_MIN <= number <= INT_MAX:
        remedy = "work in `iso.uint`, which wraps" if 0 < number <= UINT_MAX else "write it as a float"
        raise ShaderError(f"{text} does not fit in a 32-bit int", span, remedy)
    if scalar is ir.UINT and not wrap and not 0 <= number <= UINT_MAX:
        raise ShaderError(f"{text} does not fit in a uint", span, f"write `iso.uint({text})` to wrap it")


def _joined(type: ir.Type, parts: Sequence[ir.Expression], span: Span | None) -> ir.Expression:
    values = tuple([each.value for each in parts if isinstance(each, ir.Constant)])
    if len(values) == len(parts):
        return ir.Constant(type, values, span)
    return ir.Construct(type, tuple(parts), span)


def _as_in_mathematics(argument: ir.Expression, span: Span | None) -> ir.Expression:
    """A short sequence of numbers as a vector, and a sequence of those as the rows of a matrix."""
    type = argument.type
    if not _is_sequence(type) or len(types := ir.parts_of(type)) not in SIZES:
        return argument
    parts = [part(argument, number) for number in range(len(types))]
    if all(isinstance(each, ir.Scalar) for each in types):
        scalar = next(each for each in (ir.FLOAT, ir.UINT, ir.INT, ir.BOOL) if each in types)
        return construct(ir.Vector(scalar, len(types)), parts, span)
    if all(map(_is_sequence, types)):
        rows = [_as_in_mathematics(each, span) for each in parts]
        sizes = {ir.size_of(each.type) for each in rows}
        if len(sizes) == 1 and (transposed := ir.Matrix(len(rows), *sizes)) in MATRICES:
            return apply("transpose", construct(transposed, rows, span), span=span)
    return argument


def _leading(arguments: Sequence[ir.Expression], count: int) -> list[ir.Expression]:
    """Scalars and vectors that hold at most the first `count` components of the arguments."""
    pieces: list[ir.Expression] = []
    for argument in arguments:
        type = argument.type
        columns = [part(argument, n) for n in range(type.columns)] if isinstance(type, ir.Matrix) else None
        for piece in columns or [argument]:
            if 0 < count < ir.size_of(piece.type):
                piece = _first(piece, count)
            if count > 0:
                pieces.append(piece)
            count -= ir.size_of(piece.type)
    return pieces


def _first(vector: ir.Expression, count: int) -> ir.Expression:
    if count == 1:
        return part(vector, 0)
    type = ir.Vector(ir.scalar_of(vector.type), count)
    if isinstance(vector, ir.Constant) and isinstance(vector.value, tuple):
        return ir.Constant(type, vector.value[:count], vector.span)
    return ir.Swizzle(type, vector, tuple(range(count)), vector.span)


def _matrix(type: ir.Matrix, arguments: Sequence[ir.Expression], span: Span | None) -> ir.Expression:
    floats = [x if isinstance(x.type, ir.Matrix) else convert(x, ir.FLOAT, span) for x in arguments]
    types = tuple([each.type for each in floats])
    if types == (type,):
        return floats[0]
    if types == ir.parts_of(type):
        return _joined(type, floats, span)
    known = [Known(x.type, x.value, ON_DEVICE) for x in floats if isinstance(x, ir.Constant)]
    if len(known) == len(floats):
        return ir.Constant(type, matrix_formula(type)(*known).value, span)
    return instantiate(f"{type}_from", matrix_formula(type), floats)


@cache
def matrix_formula(type: ir.Matrix) -> Formula:
    """The constructor of a matrix from floats, float vectors or one matrix."""

    def formula(*arguments: Term) -> Term:
        first = arguments[0]
        entries = [x for argument in arguments for x in argument.parts or [argument]]

        def entry(column: int, row: int) -> Operand:
            if isinstance(first.type, ir.Matrix):
                inside = column < first.type.columns and row < first.type.rows
                return entries[column][row] if inside else float(column == row)
            if len(entries) == 1:
                return first if column == row else 0.0
            return entries[column * type.rows + row]

        columns = ([entry(column, row) for row in range(type.rows)] for column in range(type.columns))
        return first.join(type, [first.join(type.column, column) for column in columns])

    return formula
