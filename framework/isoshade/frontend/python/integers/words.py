"""Arithmetic on integers of several 32-bit words, as formulas. OpenGL has no wider type.

A number is a list of uint terms in two's complement, lowest first. Operands are equally long, unless noted.
"""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import TypeAlias

from isoshade import ir
from isoshade.operations.rows.basic import to_uint
from isoshade.operations.rows.integer import high_product, highest_bit, quotient
from isoshade.operations.rows.logic import choose, eq, ne
from isoshade.operations.terms import Term

Words: TypeAlias = list[Term]


def struct_of(count: int) -> ir.Struct:
    return ir.Struct(f"int{32 * count}", tuple((f"word{number}", ir.UINT) for number in range(count)))


def packed(x: Words) -> Term:
    """As one term, to pass through a branch or a loop. Its `parts` are the words."""
    return x[0].join(struct_of(len(x)), x)


def constant(like: Words, number: int) -> Words:
    return [like[0].like(number >> 32 * at & 0xFFFFFFFF) for at in range(len(like))]


def is_negative(x: Words) -> Term:
    return x[-1].bits(ir.INT) < 0


def is_zero(x: Sequence[Term]) -> Term:
    return eq(reduce(operator.or_, x), 0)


def _sign_word(x: Words) -> Term:
    return (x[-1].bits(ir.INT) >> 31).bits(ir.UINT)


def resized(x: Words, count: int) -> Words:
    """The lowest words, or more of them with the same sign."""
    return x[:count] + [_sign_word(x)] * (count - len(x))


def padded(x: Words, count: int) -> Words:
    """The same for a number with no sign."""
    return x[:count] + [x[0].like(0)] * (count - len(x))


def either(condition: Term, x: Words, y: Words) -> Words:
    return [choose(condition, a, b) for a, b in zip(x, y, strict=True)]


def add(x: Words, y: Words) -> Words:
    total = [x[0] + y[0]]
    carry = total[0] < x[0]
    for a, b in zip(x[1:], y[1:], strict=True):
        total.append(a + b + to_uint(carry))
        carry = (total[-1] < a) | carry & eq(total[-1], a)
    return total


def subtract(x: Words, y: Words) -> Words:
    difference, borrow = [x[0] - y[0]], x[0] < y[0]
    for a, b in zip(x[1:], y[1:], strict=True):
        difference.append(a - b - to_uint(borrow))
        borrow = (a < b) | borrow & eq(a, b)
    return difference


def negated(x: Words) -> Words:
    return subtract(constant(x, 0), x)


def magnitude(x: Words) -> Words:
    """It has no sign, so that the least number has one too."""
    return either(is_negative(x), negated(x), x)


def multiply(x: Words, y: Words) -> Words:
    """The lowest words of the product."""
    total: Words = []
    for at, factor in enumerate(y):
        row = [word * factor for word in x[: len(x) - at]]
        if carried := [high_product(word, factor) for word in x[: len(x) - at - 1]]:
            row[1:] = add(row[1:], carried)
        total[at:] = add(total[at:], row) if total else row
    return total


def is_equal(x: Words, y: Words) -> Term:
    return reduce(lambda all_so_far, each: all_so_far & each, map(eq, x, y))


def is_below(x: Words, y: Words) -> Term:
    """`x < y`, for numbers with no sign."""
    below = x[0] < y[0]
    for a, b in zip(x[1:], y[1:], strict=True):
        below = (a < b) | eq(a, b) & below
    return below


def is_less(x: Words, y: Words) -> Term:
    return is_below([*x[:-1], x[-1].bits(ir.INT)], [*y[:-1], y[-1].bits(ir.INT)])


def fits(x: Words) -> Term:
    """Whether the lowest word alone is the same number."""
    return is_equal(x, resized(x[:1], len(x)))


def saturated(x: Words) -> Term:
    """The nearest int that is as odd or even, which serves as a count or an exponent."""
    if len(x) == 1:
        return x[0].bits(ir.INT)
    return choose(fits(x), x[0], _sign_word(x) & 0xFFFFFFFE ^ 0x7FFFFFFE | x[0] & 1).bits(ir.INT)


def to_float(x: Words) -> Term:
    if len(x) == 1:
        return x[0].bits(ir.INT).cast(ir.FLOAT)
    parts = [word.cast(ir.FLOAT) for word in reversed(magnitude(x))]
    size = reduce(lambda high, low: high * 2.0**32 + low, parts)
    return choose(is_negative(x), -size, size)


def _word_at(x: Words, position: Term, outside: Term) -> Term:
    if position.value is not None:
        return x[position.value] if position.value < len(x) else outside
    return reduce(lambda found, at: choose(eq(position, at), x[at], found), range(len(x)), outside)


def shift_left(x: Words, count: Term) -> Words:
    """`count` is a uint."""
    places, bits = count >> 5, count & 31
    moved = [_word_at(x, at - places, x[0].like(0)) for at in range(len(x))]
    return [moved[0] << bits] + [high << bits | low >> 32 - bits for low, high in pairwise(moved)]


def shift_right(x: Words, count: Term, fill: Term | None = None) -> Words:
    """The word `fill` comes in at the top; by default, the sign does."""
    places, bits = count >> 5, count & 31
    moved = [_word_at(x, at + places, fill or _sign_word(x)) for at in range(len(x) + 1)]
    return [low >> bits | high << 32 - bits for low, high in pairwise(moved)]


def _highest_bit(x: Words) -> Term:
    """-1 for zero."""
    found = highest_bit(x[0])
    for at, word in enumerate(x[1:], 1):
        found = choose(ne(word, 0), highest_bit(word) + 32 * at, found)
    return found


def _half_word_digit(rest: Term, digit: Term, divisor: Term) -> tuple[Term, Term]:
    """One step of long division in base 2**16, by a word whose top bit is set: a digit, and the new rest."""
    upper, lower = divisor >> 16, divisor & 0xFFFF
    guess = quotient(rest, upper)  # at most 2 too many
    have, needed = (rest - guess * upper) << 16 | digit, guess * lower
    excess = choose(have < needed, to_uint(needed - have > divisor) + 1, 0)
    return guess - excess, have - needed + excess * divisor


def _divide_by_word(dividend: Term, divisor: Term) -> Term:
    """The quotient's words, and then the remainder. It has no loop, which Mesa would count."""
    x, scale = dividend.parts, (31 - highest_bit(divisor)).bits(ir.UINT)
    *x, rest = shift_left(padded(x, len(x) + 1), scale)
    divisor <<= scale
    whole: Words = []
    for word in reversed(x):
        high, rest = _half_word_digit(rest, word >> 16, divisor)
        low, rest = _half_word_digit(rest, word & 0xFFFF, divisor)
        whole.insert(0, high << 16 | low)
    return packed([*whole, rest >> scale])


def _divide_lowest(dividend: Term, divisor: Term) -> Term:
    x = dividend.parts
    whole = quotient(x[0], divisor)
    return packed([*padded([whole], len(x)), x[0] - whole * divisor])


def _for_each_bit(start: Words, highest: Term, step: Callable[..., Words], fixed: Words) -> Words:
    """`start = step(start, position, fixed)`, for each position from `highest` down to 0."""

    # The counter starts from a constant. Mesa traces a counter's first value to its sources along every
    # path, which takes minutes if they are long products of uniforms.
    def each_bit(state: Term, done: Term, top: Term, others: Term) -> tuple[Term, Term, Term, Term]:
        return packed(step(state.parts, (top - done).bits(ir.UINT), others.parts)), done + 1, top, others

    carried = [highest.like(0), highest, packed(fixed)]
    most_rounds = 32 * len(fixed)  # `highest` is the position of a bit in one of those numbers
    return (
        packed(start)
        .repeat(carried, lambda state, done, top, others: done <= top, each_bit, most_rounds)
        .parts
    )


def _divide_bit(both: Words, position: Term, divisor: Words) -> Words:
    """One step of long division in base 2. `both` is the quotient so far, and then the rest."""
    whole, rest = both[: len(divisor)], both[len(divisor) :]
    moved = shift_left(divisor, position)
    too_much, whole = is_below(rest, moved), shift_left(whole, position.like(1))
    whole[0] |= to_uint(~too_much)
    return whole + either(too_much, rest, subtract(rest, moved))


def _divide_magnitudes(x: Words, y: Words) -> tuple[Words, Words]:
    """`y` is not zero, and may be shorter than `x`. The remainder is as long as `y`."""
    if len(x) == 1:
        *whole, rest = _divide_lowest(packed(x), y[0]).parts
        return whole, [rest]
    if len(y) == 1:
        *whole, rest = is_zero(x[1:]).branch("divide", _divide_lowest, _divide_by_word, packed(x), y[0]).parts
        return whole, [rest]

    def by_word(dividend: Term, divisor: Term) -> Term:
        whole, rest = _divide_magnitudes(dividend.parts, divisor.parts[:1])
        return packed(whole + padded(rest, len(x)))

    def by_bits(dividend: Term, divisor: Term) -> Term:
        gap = _highest_bit(dividend.parts) - _highest_bit(divisor.parts)
        start = constant(dividend.parts, 0) + dividend.parts
        return packed(_for_each_bit(start, gap, _divide_bit, divisor.parts))

    both = is_zero(y[1:]).branch("divide", by_word, by_bits, packed(x), packed(padded(y, len(x)))).parts
    return both[: len(x)], both[len(x) :][: len(y)]


def divide(x: Words, y: Words) -> tuple[Words, Words]:
    """Python's `divmod`, for operands of any lengths. Both results are 0 if `y` is."""
    x = resized(x, max(len(x), len(y)))
    by_zero, divisor = is_zero(y), magnitude(y)
    divisor[0] |= to_uint(by_zero)
    whole, rest = _divide_magnitudes(magnitude(x), divisor)
    whole = padded(whole, len(x) + 1)  # the least number divided by -1 needs one more bit
    signs_differ, exact = ne(is_negative(x), is_negative(y)), is_zero(rest)
    whole = either(signs_differ, either(exact, negated(whole), [~word for word in whole]), whole)
    rest = either(signs_differ & ~exact, subtract(divisor, rest), rest)
    return either(by_zero, constant(whole, 0), whole), either(is_negative(y), negated(rest), rest)


def _is_set(x: Words, position: Term) -> Term:
    return ne(shift_right(x, position)[0] & 1, 0)


def power(base: Words, exponent: Words) -> Words:
    """By squaring. The exponent is not negative."""

    def squaring(result: Words, position: Term, given: Words) -> Words:
        square = multiply(result, result)
        return either(_is_set(given[len(base) :], position), multiply(square, given[: len(base)]), square)

    return _for_each_bit(constant(base, 1), _highest_bit(exponent), squaring, base + exponent)


def modular_power(base: Words, exponent: Words, modulus: Words) -> Words:
    """`base ** exponent % modulus`, with nothing larger than the square of the modulus on the way."""
    count = len(modulus)

    def squaring(result: Words, position: Term, given: Words) -> Words:
        def times(x: Words, y: Words) -> Words:
            return divide(multiply(resized(x, 2 * count), resized(y, 2 * count)), given[:count])[1]

        square = times(result, result)
        return either(_is_set(given[2 * count :], position), times(square, given[count : 2 * count]), square)

    one, reduced = (divide(each, modulus)[1] for each in (constant(modulus, 1), base))
    return _for_each_bit(one, _highest_bit(exponent), squaring, modulus + reduced + exponent)


def gcd(x: Words, y: Words) -> Words:
    """It has no sign."""

    def euclid(a: Term, b: Term) -> tuple[Term, Term]:
        return packed(b.parts), packed(_divide_magnitudes(a.parts, b.parts)[1])

    most_rounds = 47 * len(x)  # consecutive Fibonacci numbers take the most
    first, second = packed(magnitude(x)), packed(magnitude(y))
    return first.repeat([second], lambda a, b: ~is_zero(b.parts), euclid, most_rounds).parts


def square_root(x: Words) -> Words:
    """Rounded down, and found a bit at a time."""

    def next_bit(root: Words, position: Term, square: Words) -> Words:
        trial = add(root, shift_left(constant(root, 1), position))
        return either(is_below(square, multiply(trial, trial)), root, trial)

    return _for_each_bit(constant(x, 0), _highest_bit(x) >> 1, next_bit, x)
