"""Operations on the bits of integers."""

import math
import operator

from isoshade import ir
from isoshade.operations.rows.basic import maximum, minimum, to_uint
from isoshade.operations.rows.logic import and_, any_, choose, eq, ne, or_
from isoshade.operations.signatures import sequence_type
from isoshade.operations.table import primitive, row, section
from isoshade.operations.terms import Term

section("Bits and integers")

INTEGERS = "I, I -> I | U, U -> U"
_BITWISE = f"B, B -> B | {INTEGERS}"
_SHIFT = f"{INTEGERS} | U, I -> U"
_POSITION = "I -> I | U -> I"

quotient = primitive("quotient", INTEGERS, lambda x, y: abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1))
shl = primitive("shl", INTEGERS, operator.lshift)
_shr = primitive("shr", INTEGERS, operator.rshift)
_popcount = primitive("popcount", "U -> U", int.bit_count)
_reverse_bits = primitive("reverse_bits", "U -> U", lambda x: int(f"{x:032b}"[::-1], 2))
highest_bit = primitive("highest_bit", "U -> I", lambda x: x.bit_length() - 1)


def several(*results: Term) -> Term:
    return results[0].join(sequence_type([result.type for result in results]), results)


@row(_BITWISE, operator.and_, public=(), symbol="&")
def bit_and(x: Term, y: Term) -> Term:
    """The bits, or bools, that are set in both."""
    return and_(x, y)


@row(_BITWISE, operator.or_, public=(), symbol="|")
def bit_or(x: Term, y: Term) -> Term:
    """The bits, or bools, that are set in either."""
    return or_(x, y)


@row(_BITWISE, operator.xor, public=(), symbol="^")
def bit_xor(x: Term, y: Term) -> Term:
    """The bits, or bools, that are set in just one."""
    return ne(x, y)


@row("bvecN -> bvecN | I -> I | U -> U", lambda x: not x if type(x) is bool else ~x, public=(), symbol="~")
def bit_not(x: Term) -> Term:
    """Every bit flipped, or every bool of a `bvec`."""
    return ~x


@row(_SHIFT, lambda x, count: x << min(count, 32), public=(), symbol="<<", specialise=(1,))
def shift_left(x: Term, count: Term) -> Term:
    """The bits moved up. A count that is negative or over 31 moves them all out."""
    count = count.bits(ir.UINT)
    return choose(count < 32, shl(x, (count & 31).bits(x.scalar)), 0)


@row(_SHIFT, operator.rshift, public=(), symbol=">>", specialise=(1,))
def shift_right(x: Term, count: Term) -> Term:
    """The bits moved down, keeping an int's sign. A count that is negative or over 31 moves them all out."""
    count = count.bits(ir.UINT)
    shifted = _shr(x, minimum(count, 31).bits(x.scalar))
    return shifted if x.scalar is ir.INT else choose(count < 32, shifted, 0)


@row("U, U -> U, U")
def uadd_carry(x: Term, y: Term) -> Term:
    """The wrapped sum, and 1 if it wrapped."""
    wrapped = x + y
    return several(wrapped, to_uint(wrapped < x))


@row("U, U -> U, U")
def usub_borrow(x: Term, y: Term) -> Term:
    """The wrapped difference, and 1 if it wrapped."""
    return several(x - y, to_uint(x < y))


def high_product(x: Term, y: Term) -> Term:
    """The high word of the product of two uints."""
    x_low, x_high, y_low, y_high = x & 0xFFFF, x >> 16, y & 0xFFFF, y >> 16
    first = x_high * y_low + (x_low * y_low >> 16)
    second = x_low * y_high + (first & 0xFFFF)
    return x_high * y_high + (first >> 16) + (second >> 16)


@row("U, U -> U, U")
def umul_extended(x: Term, y: Term) -> Term:
    """The high and low words of the 64-bit product."""
    return several(high_product(x, y), x * y)


@row("I, I -> I, I")
def imul_extended(x: Term, y: Term) -> Term:
    """The high and low words of the signed 64-bit product."""
    unsigned = high_product(x.bits(ir.UINT), y.bits(ir.UINT)).bits(ir.INT)
    return several(unsigned - (x >> 31 & y) - (y >> 31 & x), x * y)


@row("I, int, int -> I | U, int, int -> U", specialise=(1, 2))
def bitfield_extract(value: Term, offset: Term, bits: Term) -> Term:
    """`bits` bits from `offset` up, moved to the bottom. For an int, the top one is the sign."""
    field = value >> offset & ((1 << bits) - 1).bits(value.scalar)
    if value.scalar is ir.UINT:
        return field
    sign = 1 << bits - 1
    return (field ^ sign) - sign


@row("I, I, int, int -> I | U, U, int, int -> U", specialise=(2, 3))
def bitfield_insert(base: Term, insert: Term, offset: Term, bits: Term) -> Term:
    """`base`, with `bits` bits from `offset` up replaced by the lowest of `insert`."""
    mask = ((1 << bits) - 1 << offset).bits(base.scalar)
    return base & ~mask | insert << offset & mask


@row("I -> I | U -> U")
def bitfield_reverse(value: Term) -> Term:
    """The 32 bits in the opposite order."""
    return _reverse_bits(value.bits(ir.UINT)).bits(value.scalar)


@row(_POSITION)
def bit_count(value: Term) -> Term:
    """How many of the 32 bits are set."""
    return _popcount(value.bits(ir.UINT)).bits(ir.INT)


@row(_POSITION)
def find_lsb(value: Term) -> Term:
    """The position of the lowest set bit; -1 for zero."""
    return highest_bit((value & -value).bits(ir.UINT))


@row(_POSITION)
def find_msb(value: Term) -> Term:
    """The position of the highest set bit, or a negative int's highest clear bit; -1 if there is none."""
    return highest_bit((value ^ value >> 31 if value.scalar is ir.INT else value).bits(ir.UINT))


def _euclid_step(x: Term, y: Term) -> tuple[Term, Term]:
    done = eq(y, 0)
    divisor = maximum(y, 1)
    return choose(done, x, y), x - quotient(x, divisor) * divisor


@row("I, I -> I | U, U -> I", math.gcd, public=(), twins=(math.gcd,))
def gcd(x: Term, y: Term) -> Term:
    """The greatest common divisor."""
    x, y = abs(x).bits(ir.UINT), abs(y).bits(ir.UINT)
    # The slowest pair is the two greatest Fibonacci numbers below 2**32, given in the wrong order.
    return x.repeat([y], lambda x, y: any_(ne(y, 0)), _euclid_step, most_rounds=46).bits(ir.INT)


@row("I, I -> I", math.lcm, public=(), twins=(math.lcm,))
def lcm(x: Term, y: Term) -> Term:
    """The least common multiple."""
    common = maximum(gcd(x, y).bits(ir.UINT), 1)
    return quotient(abs(x).bits(ir.UINT), common).bits(ir.INT) * abs(y)
