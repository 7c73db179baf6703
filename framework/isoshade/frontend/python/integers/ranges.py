"""Interval arithmetic: the values that CPython could give an int."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from math import inf
from typing import NamedTuple

from isoshade import ir
from isoshade.operations.numbers import INT_MAX, INT_MIN

MOST_WORDS = 8
UNBOUNDED_WORDS = 4  # 128 bits, which is also where floats end

_MOST_BITS = 1000  # a bound past this counts as infinite
_HUGE = 2**_MOST_BITS
_LEAST_HASH_MULTIPLIER = 17


class Growth(IntEnum):
    """What made an int too large to hold. Only a hash is sure to use all of its range."""

    PLAIN = 0
    SCRAMBLED = 1  # once, in the way that a hash does at each step
    HASH = 2


class Range(NamedTuple):
    """Both ends are included. Each is an int or an infinity."""

    low: float
    high: float
    fractional: bool = False  # whether it may be a float, which an int to a negative power is
    growth: Growth = Growth.PLAIN
    literal: ir.Constant | None = None  # one past 32 bits, which may be why this does not fit in them

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def bits(self) -> float:
        """How many bits hold every value, with its sign."""
        if self.magnitude == inf:
            return inf
        return int(max(-self.low - 1, self.high, 0)).bit_length() + 1

    @property
    def is_too_large(self) -> bool:
        return self.bits > 32 * MOST_WORDS

    @property
    def words(self) -> int:
        """How many 32-bit words are kept of it, at most."""
        return UNBOUNDED_WORDS if self.bits == inf else min(-(-int(self.bits) // 32), MOST_WORDS)

    @property
    def constant(self) -> int | None:
        return int(self.low) if self.low == self.high and not self.fractional else None

    def holds(self, other: Range) -> bool:
        return union(self, other) == self


ZERO, INT32 = Range(0, 0), Range(INT_MIN, INT_MAX)
NATURAL = Range(0, INT_MAX)


def between(low: float, high: float, *sources: Range) -> Range:
    """The range of a result that is a float if one of `sources` is."""
    low, high = -inf if low < -_HUGE else min(low, _HUGE), inf if high > _HUGE else max(high, -_HUGE)
    result = Range(low, high, any(source.fractional for source in sources))
    if result.bits <= 32:
        return result
    result = result._replace(literal=next((source.literal for source in sources if source.literal), None))
    growth = max([source.growth for source in sources], default=Growth.PLAIN)
    return result._replace(growth=growth) if growth and result.is_too_large else result


def union(*ranges: Range) -> Range:
    return between(min([each.low for each in ranges]), max([each.high for each in ranges]), *ranges)


def limited(x: Range, low: float, high: float) -> Range:
    """`x`, given that it is also within these bounds. If it cannot be, the code is never reached."""
    if x.fractional:
        return x
    low, high = max(x.low, low), min(x.high, high)
    return between(low, high, x) if low <= high else ZERO


def add(x: Range, y: Range) -> Range:
    return between(x.low + y.low, x.high + y.high, x, y)


def negate(x: Range) -> Range:
    return between(-x.high, -x.low, x)


def subtract(x: Range, y: Range) -> Range:
    return add(x, negate(y))


def multiply(x: Range, y: Range) -> Range:
    corners = [a * b if a and b else 0 for a in (x.low, x.high) for b in (y.low, y.high)]
    return between(min(corners), max(corners), x, y)


def scrambled(result: Range) -> Range:
    """Marks one step of a hash. A finite chain that is already too large needs no second step."""
    if not result.is_too_large:
        return result
    return result._replace(growth=max(result.growth, Growth.SCRAMBLED if result.bits == inf else Growth.HASH))


def _product(x: Range, y: Range) -> Range:
    factor = abs(x.constant or y.constant or 0)
    return scrambled(multiply(x, y)) if factor >= _LEAST_HASH_MULTIPLIER and factor % 2 else multiply(x, y)


def _absolute(x: Range) -> Range:
    return between(max(x.low, -x.high, 0), x.magnitude, x)


def _minimum(x: Range, y: Range) -> Range:
    return between(min(x.low, y.low), min(x.high, y.high), x, y)


def _maximum(x: Range, y: Range) -> Range:
    return between(max(x.low, y.low), max(x.high, y.high), x, y)


def _divided(bound: float, divisor: float) -> float:
    if abs(bound) == inf:
        return bound
    return -(bound < 0) if divisor == inf else bound // divisor


def _floor_divide(x: Range, y: Range) -> Range:
    if y.low < 0 or y.fractional:
        return between(-x.magnitude, x.magnitude, x, y)
    corners = [_divided(bound, max(divisor, 1)) for bound in (x.low, x.high) for divisor in (y.low, y.high)]
    corners += [0] * (y.low == 0)  # what a device gives for a division by zero
    return between(min(corners), max(corners), x, y)


def _modulo(x: Range, y: Range) -> Range:
    high = min(x.high, y.high - 1) if x.low >= 0 else y.high - 1
    return between(min(y.low + 1, 0), max(high, 0), x, y)


def _raised(base: float, exponent: float) -> float:
    """`base ** exponent`, for bounds that are not negative."""
    if base <= 1 or exponent == 0:
        return 1
    if inf in (base, exponent) or (int(base).bit_length() - 1) * exponent > _MOST_BITS:
        return inf
    return int(int(base) ** int(exponent))


def _power(x: Range, y: Range) -> Range:
    most = _raised(x.magnitude, max(y.high, 0))
    is_even = y.constant is not None and y.constant % 2 == 0
    result = between(0 if x.low >= 0 or is_even else -most, most, x, y)
    return result._replace(fractional=True) if y.low < 0 else result


def _powers_of_two(count: Range) -> Range:
    least = min(max(count.low, 0), _MOST_BITS)
    return between(2 ** int(least), _raised(2, max(count.high, 0)))


def _shift_left(x: Range, count: Range) -> Range:
    result = multiply(x, _powers_of_two(count))
    return union(result, ZERO) if count.low < 0 else result


def _shift_right(x: Range, count: Range) -> Range:
    divisor = _powers_of_two(count)
    return _floor_divide(x, divisor._replace(high=inf) if count.low < 0 else divisor)


def _any_bits(x: Range, y: Range) -> Range:
    """For `|` and `^`, which set no bit above those of their operands."""
    limit = _raised(2, max(x.bits, y.bits) - 1)
    return between(0 if min(x.low, y.low) >= 0 else -limit, limit - 1, x, y)


def _common_bits(x: Range, y: Range) -> Range:
    masks = [each.high for each in (x, y) if each.low >= 0]
    return between(0, min(masks), x, y) if masks else _any_bits(x, y)


def _whole(x: Range) -> Range:
    """A float is converted to the nearest 32-bit int."""
    return union(x._replace(fractional=False), INT32) if x.fractional else x


def _wrapped(x: Range) -> Range:
    return x if x.bits <= 32 else INT32._replace(fractional=x.fractional)


def _root(x: Range) -> Range:
    return between(0, _raised(2, inf if x.bits == inf else x.bits // 2), x)


def next_count(counter: Range, step: Range, stop: Range) -> Range:
    """A loop over 32-bit ints stops its counter at the last one, which is past `stop` anyway."""
    following = add(counter, step)
    return limited(following, INT_MIN, INT_MAX) if union(counter, step, stop).bits <= 32 else following


def _on_ints(rule: Callable[..., Range]) -> Callable[..., Range]:
    """For an operation that raises on a float in CPython."""
    return lambda *operands: rule(*[each._replace(fractional=False) for each in operands])


ROUNDINGS = ("floor_int", "ceil_int", "trunc_int", "round_int")

# The range of each operation's result, from those of its int operands.
RULES: dict[str, Callable[..., Range]] = {
    "add": add,
    "sub": subtract,
    "mul": _product,
    "neg": negate,
    "abs": _absolute,
    "min": _minimum,
    "max": _maximum,
    "clamp": lambda x, low, high: _minimum(_maximum(_wrapped(x), _wrapped(low)), _wrapped(high)),
    "sign": lambda x: between(-1, 1, x),
    "floor_div": _floor_divide,
    "mod": _modulo,
    "pow": _power,
    "pow_mod": lambda x, y, modulus: _modulo(_power(x, y), modulus),
    "select": union,
    "wrap": _wrapped,
    **dict.fromkeys(ROUNDINGS, _whole),
    "shift_left": _on_ints(_shift_left),
    "shift_right": _on_ints(_shift_right),
    "bit_and": _on_ints(_common_bits),
    "bit_or": _on_ints(_any_bits),
    "bit_xor": _on_ints(_any_bits),
    "bit_not": _on_ints(lambda x: between(-x.high - 1, -x.low - 1, x)),
    "gcd": _on_ints(lambda x, y: between(0, max(x.magnitude, y.magnitude), x, y)),
    "lcm": _on_ints(lambda x, y: between(0, multiply(x, y).magnitude, x, y)),
    "isqrt": _on_ints(_root),
    "next_count": _on_ints(next_count),
}
