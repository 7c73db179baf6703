"""Sines, exponentials and logarithms as functions of the IR, so that every processor gives the same bits.

They use only operations that IEEE 754 rounds correctly, among them `fma`, which the emitter knows though
it is no primitive. The coefficients are minimax fits of the relative error, lowest power first.
"""

import math
import struct
from collections.abc import Callable, Collection, Sequence
from functools import cache

from isoshade import ir
from isoshade.ir import FLOAT, INT, UINT, UINT64, Expression
from isoshade.ir.build import cast, component, element, gathered, load

_SINE = (-0.16666654, 0.00833209, -0.0001950524)  # (sin(r) / r - 1) / r**2 by r**2, for |r| < 0.8
_COSINE = (1.0, -0.5, 0.04166662, -0.0013886602, 2.4375144e-05)  # by r**2
_EXP2 = (1.0, 0.6931472, 0.24022648, 0.055503324, 0.009618437, 0.0013398875, 0.00015353362)  # |f| <= 0.5
_EXP = (1.0, 1.0, 0.49999994, 0.16666421, 0.041668057, 0.0083749555, 0.0013842722)  # |f| < 0.35
# log2(1 + f) / f, where 1 + f is within a factor of sqrt(2) of 1.
_LOG2 = (
    *(1.442695, -0.7213472, 0.48091027, -0.36071625, 0.2879391),
    *(-0.23867568, 0.21521227, -0.20893377, 0.1292642),
)

# Each is a sum of floats, every one of which holds the rounding error of those before it.
_HALF_PI = (1.5707963705062866, -4.371138828673793e-08, -1.7151245100058819e-15)
_LN2 = (0.6931471824645996, -1.904654323148236e-09)

_LARGE_ANGLE = 100_000.0
_TURNS_PER_RADIAN = 0x28BE60DB9391054A7F09D5F47D4D377036D8A5664F10E410  # 2**192 / (2 pi)
_ROOT_HALF_BITS = 0x3F3504F3
_LEAST_NORMAL = 2.0**-126


def _number(scalar: ir.Scalar, value: float) -> Expression:
    return ir.Constant(scalar, struct.unpack("f", struct.pack("f", value))[0] if scalar is FLOAT else value)


def _op(name: str, *operands: Expression | float) -> Expression:
    """Plain numbers take the type of the last operand that is an expression."""
    scalar = ir.scalar_of([each for each in operands if not isinstance(each, int | float)][-1].type)
    scalar = FLOAT if scalar is ir.BOOL else scalar
    arguments = tuple(_number(scalar, each) if isinstance(each, int | float) else each for each in operands)
    return ir.Operation(ir.BOOL if name in ("lt", "gt", "eq", "ne") else scalar, name, arguments)


class _Formula(list[ir.Statement]):
    def let(self, value: Expression) -> Expression:
        variable = load(ir.Variable("term", value.type))
        self.append(ir.Assign(variable, value))
        return variable

    def polynomial(self, x: Expression, coefficients: Sequence[float]) -> Expression:
        total = _number(FLOAT, coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = _op("fma", total, x, coefficient)
        return total

    def remainder(self, x: Expression, count: Expression, unit: Sequence[float]) -> Expression:
        for part in unit:
            x = _op("fma", count, -part, x)
        return self.let(x)

    def clamped(self, x: Expression, low: float, high: float) -> Expression:
        """Unlike `min` and `max`, it keeps a NaN."""
        x = self.let(_op("choose", _op("lt", x, low), low, x))
        return self.let(_op("choose", _op("gt", x, high), high, x))

    def scaled(self, x: Expression, exponent: Expression) -> Expression:
        """`x * 2**exponent`, by two factors, each of which is a normal float."""
        whole = self.let(cast("convert", exponent, INT))
        half = self.let(_op("shr", whole, 1))
        for part in (half, _op("sub", whole, half)):
            x = _op("mul", x, cast("bitcast", _op("shl", _op("add", part, 127), 23), FLOAT))
        return x


def _small_angle(body: _Formula, x: Expression) -> Expression:
    """The angle from -pi to pi that is whole turns away from `x`, to within 2**-22."""
    # A float is a 24-bit integer times a power of two, and only the fraction of a turn counts of each power.
    fractions = tuple((_TURNS_PER_RADIAN << biased >> (192 + 150 - 64)) % 2**64 for biased in range(256))
    bits = body.let(cast("bitcast", x, UINT))
    biased = cast("convert", _op("bit_and", _op("shr", bits, 23), 255), INT)
    whole = cast("convert", _op("bit_or", _op("bit_and", bits, 0x7FFFFF), 0x800000), UINT64)
    turns = _op("mul", whole, element(ir.Constant(ir.Array(UINT64, 256), fractions), biased))
    steps = cast("convert", cast("convert", _op("shr", turns, 32), INT), FLOAT)
    angle = _op("mul", steps, _op("choose", _op("lt", x, 0), -math.tau / 2**32, math.tau / 2**32))
    return _op("add", angle, _op("sub", x, x))  # NaN for an infinity


def _sine(body: _Formula, x: Expression, quarter_turns: int) -> Expression:
    body.append(ir.If(_op("gt", _op("abs", x), _LARGE_ANGLE), (ir.Assign(x, _call("small_angle", x)),)))
    nearest = body.let(_op("round_even", _op("mul", x, 2 / math.pi)))
    quadrant = body.let(_op("add", cast("convert", nearest, INT), quarter_turns))
    rest = body.remainder(x, nearest, _HALF_PI)
    square = body.let(_op("mul", rest, rest))
    sine = _op("fma", _op("mul", body.polynomial(square, _SINE), square), rest, rest)
    is_even = _op("eq", _op("bit_and", quadrant, 1), 0)
    size = body.let(_op("choose", is_even, sine, body.polynomial(square, _COSINE)))
    result = _op("choose", _op("eq", _op("bit_and", quadrant, 2), 0), size, _op("neg", size))
    return result if quarter_turns else _op("choose", _op("eq", x, 0), _op("mul", x, 1), result)  # keeps -0


def _exp2(body: _Formula, x: Expression) -> Expression:
    x = body.clamped(x, -160, 160)
    nearest = body.let(_op("round_even", x))
    return body.scaled(body.polynomial(body.let(_op("sub", x, nearest)), _EXP2), nearest)


def _exp(body: _Formula, x: Expression) -> Expression:
    x = body.clamped(x, -110, 110)
    nearest = body.let(_op("round_even", _op("mul", x, math.log2(math.e))))
    return body.scaled(body.polynomial(body.remainder(x, nearest, _LN2), _EXP), nearest)


def _log2(body: _Formula, x: Expression) -> Expression:
    is_tiny = body.let(_op("lt", x, _LEAST_NORMAL))
    bits = body.let(cast("bitcast", _op("mul", x, _op("choose", is_tiny, 2.0**24, 1.0)), INT))
    exponent = body.let(_op("shr", _op("sub", bits, _ROOT_HALF_BITS), 23))
    near_zero = body.let(_op("sub", cast("bitcast", _op("sub", bits, _op("shl", exponent, 23)), FLOAT), 1))
    whole = _op("sub", cast("convert", exponent, FLOAT), _op("choose", is_tiny, 24.0, 0.0))
    result = _op("fma", body.polynomial(near_zero, _LOG2), near_zero, whole)
    result = _op("choose", _op("lt", x, math.inf), result, math.inf)
    return _op("choose", _op("gt", x, 0), result, _op("choose", _op("eq", x, 0), -math.inf, math.nan))


_FORMULAS: dict[str, Callable[..., Expression]] = {
    "sin": lambda body, x: _sine(body, x, 0),
    "cos": lambda body, x: _sine(body, x, 1),
    "exp": _exp,
    "exp2": _exp2,
    "rough_log2": _log2,
    "positive_pow": lambda body, x, y: _call("exp2", _op("mul", y, _call("rough_log2", x))),
    "inversesqrt": lambda body, x: _op("div", 1, _op("sqrt", x)),
    "small_angle": _small_angle,
}


@cache
def _function(name: str, type: ir.Type, arity: int) -> ir.Function:
    parameters, body = tuple(ir.Variable("x", type) for _ in range(arity)), _Formula()
    if type is FLOAT:
        result = _FORMULAS[name](body, *map(load, parameters))
    else:
        parts = [[component(load(each), n) for each in parameters] for n in range(ir.size_of(type))]
        result = gathered([_call(name, *operands) for operands in parts])
    return ir.Function(name, parameters, type, (*body, ir.Return(result)))


def _call(name: str, *operands: Expression) -> Expression:
    type = operands[0].type
    return ir.Call(type, _function(name, type, len(operands)), operands)


def is_rarely_called(function: ir.Function) -> bool:
    return function is _function("small_angle", FLOAT, 1)


class WithFormulas(ir.Rewriter):
    """Calls the functions above, except where a function that is not exact has an `approximated` one."""

    def __init__(self, approximated: Collection[str]) -> None:
        super().__init__()
        self._approximated = approximated
        self._kept: Collection[str] = ()

    def function(self, old: ir.Function) -> ir.Function:
        callers, self._kept = self._kept, () if old.exact else self._approximated
        new = super().function(old)
        self._kept = callers
        return new

    def expression(self, old: Expression) -> Expression:
        if isinstance(old, ir.Operation) and old.name in _FORMULAS and old.name not in self._kept:
            return _call(old.name, *self.each(old.arguments))
        return super().expression(old)
