"""Operators, with the order of evaluation and the side effects that GLSL gives them."""

from functools import lru_cache, partial

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.glsl import limits
from isoshade.frontend.glsl.model import types
from isoshade.frontend.glsl.model.frame import DEEPEST_SYNTAX, GlslFrame, Operand, rule
from isoshade.frontend.glsl.model.types import Basic, spelled, with_scalar
from isoshade.frontend.glsl.model.values import VOID, Choice, Value, integer, is_cheap
from isoshade.frontend.glsl.text import syntax
from isoshade.operations import apply, convert

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_ON_INTEGERS = {"%": "trunc_mod", "&": "bit_and", "|": "bit_or", "^": "bit_xor"}
_SHIFTS = {"<<": "shl", ">>": "shr"}
_ORDER = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_INTEGERS = (ir.INT, ir.UINT)
_PREFIXES = {"-": "neg", "~": "bit_not", "!": "not"}


def _combine(
    frame: GlslFrame, symbol: str, left: ir.Expression, right: ir.Expression, span: Span
) -> ir.Expression:
    row, scalar = _row_for(symbol, left.type, right.type, frame.dialect.converts)
    if symbol in _SHIFTS:  # GLSL leaves a longer shift open; hardware takes the count's low bits
        right = apply("bit_and", with_scalar(right, ir.scalar_of(left.type)), integer(31))
    elif scalar:
        left, right = with_scalar(left, scalar), with_scalar(right, scalar)
    result = apply(row, left, right, span=span)
    return apply("not", result, span=span) if symbol == "!=" and row == "equals" else result


@lru_cache(maxsize=1024)
def _row_for(symbol: str, left: ir.Type, right: ir.Type, converts: bool) -> tuple[str, ir.Scalar | None]:
    """The operation, and the scalar that both operands turn into."""
    help = None
    if not isinstance(left, Basic) or not isinstance(right, Basic):
        if symbol in ("==", "!=") and left == right:
            limits.COMPARED.check(types.numbers_in(left))
            return "equals", None
    elif symbol in _SHIFTS:
        fits = ir.size_of(right) in (1, ir.size_of(left))
        if fits and ir.scalar_of(left) in _INTEGERS and ir.scalar_of(right) in _INTEGERS:
            return _SHIFTS[symbol], None
    elif scalar := types.wider(ir.scalar_of(left), ir.scalar_of(right)):
        row = _row_on(symbol, left, right, scalar)
        if row and (converts or ir.scalar_of(left) is ir.scalar_of(right)):
            return row, scalar
        if row:
            help = f"GLSL ES converts nothing unasked: make both of {scalar}s"
        elif symbol == "%" and scalar is ir.FLOAT:
            help = "use `mod(x, y)` for floats"
    raise ShaderError(f"`{symbol}` cannot take {spelled(left)} and {spelled(right)}", help=help)


def _row_on(symbol: str, left: Basic, right: Basic, scalar: ir.Scalar) -> str | None:
    scalars = isinstance(left, ir.Scalar) + isinstance(right, ir.Scalar)
    matrices = isinstance(left, ir.Matrix) + isinstance(right, ir.Matrix)
    alike = left == right if matrices else ir.size_of(left) == ir.size_of(right)
    if symbol in ("==", "!="):
        return {"==": "eq", "!=": "ne"}[symbol] if scalars == 2 else "equals" if alike else None
    if scalar is ir.BOOL:
        return "ne" if symbol == "^^" and scalars == 2 else None
    if symbol in _ORDER:
        return _ORDER[symbol] if scalars == 2 else None
    if symbol == "*" and matrices and not scalars:
        columns = left.columns if isinstance(left, ir.Matrix) else ir.size_of(left)
        rows = right.rows if isinstance(right, ir.Matrix) else ir.size_of(right)
        return "matmul" if columns == rows else None
    if not (alike or scalars):
        return None
    if scalar is ir.FLOAT:
        return _ARITHMETIC.get(symbol)
    return "trunc_div" if symbol == "/" else (_ARITHMETIC | _ON_INTEGERS).get(symbol)


@rule(syntax.Binary)
def _binary(frame: GlslFrame, node: syntax.Binary) -> Value:
    first, steps = syntax.unchained(node)
    left = frame.expression(first)
    for number, step in enumerate(steps):
        symbol = step.token.value
        if number:
            frame.height += 1
            if frame.height > DEEPEST_SYNTAX:
                left, frame.height = frame.saved(left), 1
        try:
            if symbol in ("&&", "||"):
                left = _short_circuit(frame, frame.coerced(left, ir.BOOL), step)
                continue
            mark = frame.mark()
            right = frame.expression(step.right)
            if mark < frame.mark():
                left = frame.saved(left, mark)
            left = _combine(frame, symbol, left, right, step.token.span)
        except ShaderError as error:
            error.span = error.span or step.token.span
            raise
    return left


def _short_circuit(frame: GlslFrame, left: ir.Expression, node: syntax.Binary) -> ir.Expression:
    name, span = "and" if node.token.value == "&&" else "or", node.token.span
    right = frame.deferred(lambda: frame.expression(node.right, ir.BOOL))
    if right.can_always_run:
        return apply(name, left, right.value, span=span)
    return frame.short_circuit(name, left, right, span)


def _data_or_none(frame: GlslFrame, node: syntax.Expression) -> ir.Expression | None:
    value = frame.value(node)
    return None if value is VOID else frame.data(value)


@rule(syntax.Conditional)
def _conditional(frame: GlslFrame, node: syntax.Conditional) -> Value:
    condition, span = frame.expression(node.condition, ir.BOOL), node.token.span
    sides = [frame.deferred(partial(_data_or_none, frame, side)) for side in (node.then, node.otherwise)]
    values = [side.value for side in sides if side.value]
    if len(values) == 1:
        raise ShaderError("one side of this `?:` is void, and the other is not")
    if values:
        first, second = values
        type = second.type if types.widens(first.type, second.type) else first.type
        values = [frame.coerced(value, type) for value in values]
        plain = isinstance(type, ir.Scalar | ir.Vector) or all(isinstance(x, ir.Constant) for x in values)
        if plain and all(side.can_always_run for side in sides):
            return apply("select", condition, *values, span=span)
        sides = [side._replace(value=value) for side, value in zip(sides, values, strict=True)]
    return frame.choice(condition, sides, span) or VOID


@rule(syntax.Prefix)
def _prefix(frame: GlslFrame, node: syntax.Prefix) -> Value:
    symbol = node.token.value
    if symbol == "(":
        return frame.value(node.operand)
    if symbol in ("++", "--"):
        return _step(frame, node)
    value = frame.expression(node.operand)
    scalar = ir.scalar_of(value.type) if isinstance(value.type, Basic) else None
    allowed = {"!": value.type is ir.BOOL, "~": scalar in _INTEGERS}.get(
        symbol, scalar not in (None, ir.BOOL)
    )
    if not allowed:
        raise ShaderError(f"`{symbol}` cannot take {spelled(value.type)}")
    return value if symbol == "+" else apply(_PREFIXES[symbol], value, span=node.token.span)


@rule(syntax.Postfix)
def _step(frame: GlslFrame, node: syntax.Prefix | syntax.Postfix, wanted: bool = True) -> Value:
    place = frame.place(*frame.operands([node.operand]))
    place = place if is_cheap(place) else frame.pinned(place)
    if not isinstance(place.type, Basic) or (scalar := ir.scalar_of(place.type)) is ir.BOOL:
        raise ShaderError(f"`{node.token.value}` cannot take {spelled(place.type)}")
    span, gives_old = node.token.span, isinstance(node, syntax.Postfix)
    old = frame.copied(place) if wanted and gives_old else place
    new = _combine(frame, node.token.value[0], old, convert(integer(1), scalar), span)
    new = frame.copied(new) if wanted and not gives_old else new
    frame.emit(ir.Assign(place, new, span))
    return old if gives_old else new


@rule(syntax.Assignment)
def _assignment(frame: GlslFrame, node: syntax.Assignment, wanted: bool = True) -> Value:
    [target] = frame.operands([node.place])
    value = frame.expression(node.value, target.value.type if node.token.value == "=" else None)
    if not isinstance(target.value, Choice):
        return _store(frame, node, target, value, wanted)
    value = frame.copied(value)
    return frame.for_each_option(
        [target.value],
        lambda chosen: _store(frame, node, Operand(node.place, chosen[0], frame.mark()), value, True),
    )


def _store(
    frame: GlslFrame, node: syntax.Assignment, target: Operand, value: ir.Expression, wanted: bool
) -> Value:
    place, symbol, span = frame.place(target), node.token.value[:-1], node.token.span
    if target.mark < frame.mark() or (symbol and not is_cheap(place)):
        place = frame.pinned(place, target.mark)
    if symbol:
        value = _combine(frame, symbol, place, value, span)
        if value.type != place.type:
            raise ShaderError(f"this gives {spelled(value.type)}, which does not fit {spelled(place.type)}")
    if wanted:
        value = frame.copied(value)
    frame.emit(ir.Assign(place, value, span))
    return value


@rule(syntax.Comma)
def _comma(frame: GlslFrame, node: syntax.Comma) -> Value:
    for part in node.parts[:-1]:
        perform(frame, part)
    value = frame.value(node.parts[-1])
    return frame.copied(value) if isinstance(value, ir.Constant) else value  # a comma is never constant


def perform(frame: GlslFrame, node: syntax.Expression) -> None:
    """Compiles an expression whose value is not wanted."""
    if isinstance(node, syntax.Comma):
        for part in node.parts:
            frame.run(part, perform)
    elif isinstance(node, syntax.Assignment):
        frame.run(node, partial(_assignment, wanted=False))
    elif isinstance(node, syntax.Prefix | syntax.Postfix) and node.token.value in ("++", "--"):
        frame.run(node, partial(_step, wanted=False))
    else:
        frame.value(node)
