"""How an int is held on a device, and each operation on ints that are held in more than an `int`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple, TypeAlias

from isoshade import ir
from isoshade.frontend.python.integers import words
from isoshade.frontend.python.integers.graph import Path, in_field
from isoshade.frontend.python.integers.ranges import ROUNDINGS
from isoshade.frontend.python.integers.words import Words
from isoshade.ir.build import element, load, part, primitive
from isoshade.operations.numbers import as_int, as_uint
from isoshade.operations.rows.basic import to_uint
from isoshade.operations.rows.logic import choose, eq
from isoshade.operations.terms import Formula, Term
from isoshade.operations.tracing import instantiate

_LARGEST_UNROLLED_POWER = 8
# The operands whose constant values shorten a formula.
_SPECIALISED = {"pow": (0, 1), **dict.fromkeys(("floor_div", "mod", "shift_left", "shift_right"), (1,))}


class IntFormat(NamedTuple):
    """Some words. If the int may be a float in Python, also that float, and whether it is one."""

    words: int = 1
    fractional: bool = False

    @property
    def type(self) -> ir.Type:
        if self == PLAIN:
            return ir.INT
        whole = words.struct_of(self.words)
        if not self.fractional:
            return whole
        return ir.Struct(f"{whole}_or_float", (*whole.fields, ("real", ir.FLOAT), ("is_real", ir.BOOL)))


PLAIN = IntFormat()
Layout: TypeAlias = Mapping[Path, IntFormat]  # of the ints in a value; those that it lacks are plain
_LayoutItems: TypeAlias = tuple[tuple[Path, IntFormat], ...]


def widest(first: Layout, second: Layout) -> dict[Path, IntFormat]:
    pairs = {path: (first.get(path, PLAIN), second.get(path, PLAIN)) for path in (*first, *second)}
    return {
        path: IntFormat(max(x.words, y.words), x.fractional or y.fractional) for path, (x, y) in pairs.items()
    }


def laid_out(type: ir.Type, layout: Layout) -> ir.Type:
    if not layout:
        return type
    if isinstance(type, ir.Array):
        return ir.Array(laid_out(type.element, layout), type.length)
    if isinstance(type, ir.Struct):
        fields = [(name, laid_out(each, in_field(layout, at))) for at, (name, each) in enumerate(type.fields)]
        return ir.Struct(type.name, tuple(fields))
    return layout[()].type


class _Unpacked(NamedTuple):
    words: Words
    real: Term  # the value as a float, whether or not it is one
    is_real: Term


def _unpacked(term: Term) -> _Unpacked:
    parts = term.parts or [term.bits(ir.UINT)]
    if parts[-1].type is ir.BOOL:
        *whole, real, is_real = parts
        return _Unpacked(whole, choose(is_real, real, words.to_float(whole)), is_real)
    return _Unpacked(parts, words.to_float(parts), parts[0].like(0) > 0)


def _packed(number: _Unpacked, format: IntFormat) -> Term:
    whole = words.resized(number.words, format.words)
    if format == PLAIN:
        return whole[0].bits(ir.INT)
    return whole[0].join(format.type, [*whole, number.real, number.is_real] if format.fractional else whole)


def _whole(x: Words) -> _Unpacked:
    return _unpacked(words.packed(x))


def converted(value: ir.Expression, type: ir.Type, old: Layout, new: Layout) -> ir.Expression:
    """A value of the shader's `type`, from one layout to another."""
    if old == new:
        return value
    if type is ir.INT:
        return instantiate("resize", _resizing(new.get((), PLAIN)), [value])
    function = _conversion(type, tuple(old.items()), tuple(new.items()))
    return ir.Call(laid_out(type, new), function, (value,), value.span)


@lru_cache(maxsize=64)
def _resizing(format: IntFormat) -> Formula:
    return lambda value: _packed(_unpacked(value), format)


@lru_cache(maxsize=1024)
def _conversion(type: ir.Type, before: _LayoutItems, after: _LayoutItems) -> ir.Function:
    """The function that converts a struct or a list."""
    old, new = dict(before), dict(after)
    given, result = (
        ir.Variable("value", laid_out(type, old)),
        load(ir.Variable("result", laid_out(type, new))),
    )
    body: list[ir.Statement] = []
    if isinstance(type, ir.Array):
        at = load(ir.Variable("i", ir.INT))
        copy = ir.Assign(element(result, at), converted(element(load(given), at), type.element, old, new))
        step = ir.Assign(at, primitive("add", at, 1))
        body.append(ir.Loop(primitive("lt", at, type.length or 0), (copy,), (step,)))
    else:
        for number, each in enumerate(ir.parts_of(type)):
            field = converted(part(load(given), number), each, in_field(old, number), in_field(new, number))
            body.append(ir.Assign(part(result, number), field))
    return ir.Function("resize", (given,), result.type, (*body, ir.Return(result)))


def _aligned(*operands: Words, spare: int = 0) -> list[Words]:
    count = max(map(len, operands)) + spare
    return [words.resized(each, count) for each in operands]


def _power_of_two(x: Words) -> int | None:
    """The exponent of a constant that is 1, 2, 4, ..."""
    if any(word.value is None for word in x) or x[-1].value >= 2**31:
        return None
    number: int = sum(word.value << 32 * at for at, word in enumerate(x))
    return number.bit_length() - 1 if number.bit_count() == 1 else None


def _count(x: Words) -> Term:
    return words.saturated(x).bits(ir.UINT)


def _floor_divide(count: int, x: Words, y: Words) -> Words:
    shift = _power_of_two(y)
    return words.divide(x, y)[0] if shift is None else words.shift_right(x, x[0].like(shift))


def _modulo(count: int, x: Words, y: Words) -> Words:
    if _power_of_two(y) is None:
        return words.divide(x, y)[1]
    return list(map(operator.and_, words.resized(x, len(y)), words.add(y, words.constant(y, -1))))


def _power(count: int, x: Words, y: Words) -> Words:
    base, exponent = words.resized(x, count), y[0].value if len(y) == 1 else None
    if exponent is not None and exponent <= _LARGEST_UNROLLED_POWER:
        return reduce(words.multiply, [base] * exponent)
    if _power_of_two(x) == 1:
        return words.shift_left(words.constant(base, 1), _count(y))
    return words.power(base, y)


def _extreme(wants_less: bool) -> Callable[[int, Words, Words], Words]:
    def extreme(count: int, x: Words, y: Words) -> Words:
        x, y = _aligned(x, y)
        return words.either(words.is_less(y, x) if wants_less else words.is_less(x, y), y, x)

    return extreme


def _gcd(count: int, x: Words, y: Words) -> Words:
    return words.padded(words.gcd(*_aligned(x, y)), count)


def _lcm(count: int, x: Words, y: Words) -> Words:
    share = words.divide(x, _gcd(max(len(x), len(y)) + 1, x, y))[0]
    return words.multiply(*(words.padded(words.magnitude(each), count) for each in (share, y)))


def _modular(function: Callable[..., Words]) -> Callable[..., Words]:
    """For an operation whose lowest words depend only on those of its operands."""
    return lambda count, *operands: function(*(words.resized(each, count) for each in operands))


def _bitwise(function: Callable[..., Term]) -> Callable[..., Words]:
    return _modular(lambda *operands: list(map(function, *operands)))


def _wrapping(name: str) -> Callable[..., Words]:
    return lambda count, *operands: [
        operands[0][0].call(name, [x[0].bits(ir.INT) for x in operands]).bits(ir.UINT)
    ]


# Each takes how many words are wanted, and then the operands.
_ARITHMETIC: dict[str, Callable[..., Words]] = {
    "add": _modular(words.add),
    "sub": _modular(words.subtract),
    "mul": _modular(words.multiply),
    "neg": _modular(words.negated),
    "bit_and": _bitwise(operator.and_),
    "bit_or": _bitwise(operator.or_),
    "bit_xor": _bitwise(operator.xor),
    "bit_not": _bitwise(operator.invert),
    "shift_left": lambda count, x, y: words.shift_left(words.resized(x, count), _count(y)),
    "shift_right": lambda count, x, y: words.shift_right(x, _count(y)),
    "abs": lambda count, x: words.padded(words.magnitude(x), count),
    "min": _extreme(wants_less=True),
    "max": _extreme(wants_less=False),
    "floor_div": _floor_divide,
    "mod": _modulo,
    "pow": _power,
    "pow_mod": lambda count, x, y, modulus: words.modular_power(x, y, modulus),
    "gcd": _gcd,
    "lcm": _lcm,
    "isqrt": lambda count, x: words.square_root(x),
    "wrap": lambda count, x: x[:1],
    "clamp": _wrapping("clamp"),
    "sign": _wrapping("sign"),
    **dict.fromkeys(ROUNDINGS, lambda count, x: x),
}
_COMPARISONS: dict[str, Callable[[Words, Words], Term]] = {
    "lt": words.is_less,
    "gt": lambda x, y: words.is_less(y, x),
    "le": lambda x, y: ~words.is_less(y, x),
    "ge": lambda x, y: ~words.is_less(x, y),
    "eq": words.is_equal,
    "ne": lambda x, y: ~words.is_equal(x, y),
}


def _in_floats(name: str, operands: Sequence[_Unpacked]) -> Term:
    reals = [each.real for each in operands]
    if name == "pow_mod":
        return reals[0].call("mod", (_in_floats("pow", operands[:2]), reals[2]))
    return reals[0] if name == "wrap" else reals[0].call(name, reals)


def _any_real(operands: Sequence[_Unpacked]) -> Term:
    return reduce(operator.or_, [each.is_real for each in operands])


def arithmetic(name: str, operands: Sequence[ir.Expression], result: IntFormat) -> ir.Expression:
    """An int from ints."""
    return instantiate(name, _arithmetic(name, result), operands, _SPECIALISED.get(name, ()))


@lru_cache(maxsize=1024)
def _arithmetic(name: str, format: IntFormat) -> Formula:
    def formula(*terms: Term) -> Term:
        operands = list(map(_unpacked, terms))
        whole = words.resized(_ARITHMETIC[name](format.words, *(x.words for x in operands)), format.words)
        is_real = _any_real(operands)
        if name in ROUNDINGS:
            rounded = words.resized([_in_floats(name, operands).bits(ir.UINT)], format.words)
            whole = words.either(is_real, rounded, whole)
        if not format.fractional:
            return _packed(_whole(whole), format)
        if name in ("pow", "pow_mod"):
            is_real |= words.is_negative(operands[1].words)
        return _packed(_Unpacked(whole, _in_floats(name, operands), is_real), format)

    return formula


def _compare(name: str, x: Term, y: Term) -> Term:
    operands = _unpacked(x), _unpacked(y)
    as_ints = _COMPARISONS[name](*_aligned(*(each.words for each in operands)))
    return choose(_any_real(operands), _in_floats(name, operands), as_ints)


def _equal(type: ir.Type, x: Term, y: Term) -> Term:
    if type is ir.INT:
        return _compare("eq", x, y)
    if not isinstance(type, ir.Array | ir.Struct):
        return x.call("equals", (x, y))
    same = list(map(_equal, ir.parts_of(type), x.parts, y.parts))
    while len(same) > 1:  # in pairs, so that a long list does not make a deep tree
        same = [reduce(operator.and_, same[start : start + 2]) for start in range(0, len(same), 2)]
    return same[0]


def _as_uint(x: Term) -> Term:
    number = _unpacked(x)
    return choose(number.is_real, to_uint(number.real), number.words[0])


def _as_exponent(x: Term) -> Term:
    return words.saturated(_unpacked(x).words)


def _float_power(x: Term, y: Term) -> Term:
    exponent = _unpacked(y)
    return choose(exponent.is_real, x.call("pow", (x, exponent.real)), x.call("pow", (x, _as_exponent(y))))


@lru_cache(maxsize=1024)
def observer(name: str, type: ir.Type) -> Formula | None:
    """The formula of an operation that gives no int, given the shader's type of its last operand."""
    if name in _COMPARISONS:
        return lambda x, y: _compare(name, x, y)
    formulas: dict[str, Formula] = {
        "equals": lambda x, y: _equal(type, x, y),
        "to_float": lambda x: _unpacked(x).real,
        "to_bool": lambda x: ~eq(_unpacked(x).real, 0),
        "to_uint": _as_uint,
        "pow": _float_power,
        "ldexp": lambda x, y: x.call("ldexp", (x, _as_exponent(y))),
    }
    return formulas.get(name)


def constant(number: int, format: IntFormat) -> ir.Constant:
    if format == PLAIN:
        return ir.Constant(ir.INT, as_int(number))
    return ir.Constant(format.type, tuple(as_uint(number >> 32 * at) for at in range(format.words)))


def from_uint(value: ir.Expression, format: IntFormat) -> ir.Expression:
    zeros = [ir.Constant(ir.UINT, 0)] * (format.words - 1)
    return ir.Construct(format.type, (value, *zeros), value.span)


def python_value(fields: Sequence[float]) -> float:
    """The lowest 32 bits of an int that is not plain, or the float that it turned out to be."""
    return fields[-2] if fields[-1] is True else as_int(fields[0])
