"""One scalar of the IR, as the lanes of a gang hold it."""

import struct
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from isoshade.ir import BOOL, FLOAT, INT, Scalar

CANONICAL_NAN = 0x7FC00000

TYPE_NAMES = {scalar: f"i{scalar.bits}" for scalar in Scalar} | {FLOAT: "float", BOOL: "i1"}


class NanBits(IntEnum):
    """What is known of a float's bits, should it be NaN.

    Arithmetic gives the canonical NaN, and copies keep every bit. Processors differ in the NaN that they
    make, so a computed one is replaced: but only once its bits could be seen, or it meets a copied one.
    """

    CANONICAL = 0
    COMPUTED = 1
    COPIED = 2


class Value(NamedTuple):
    """`text` is an LLVM operand. If the value is `wide` that is a vector, and `stride` is only a guess at
    the step from lane to lane. Otherwise it is a scalar, and lane `n` holds `text + n * stride`. Lanes that
    are off hold anything. Without AVX-512, a vector's bools are 0 or -1 in 32 bits.
    """

    scalar: Scalar
    text: str
    wide: bool = False
    stride: int = 0
    nan: NanBits = NanBits.CANONICAL
    known: int | None = None  # a constant integer or bool
    extended: Scalar | None = None  # the 32-bit type that a 64-bit integer was converted from
    sum_of: "tuple[Value, int] | None" = None  # a wide integer, and a constant that was added to it

    @property
    def is_uniform(self) -> bool:
        return not (self.wide or self.stride)

    @property
    def shape(self) -> "Shape":
        return Shape(self.scalar, self.wide, self.stride, self.nan)


class Shape(NamedTuple):
    """All of a `Value` that outlasts a phi or a call."""

    scalar: Scalar
    wide: bool
    stride: int
    nan: NanBits

    def named(self, text: str) -> Value:
        return Value(self.scalar, text, self.wide, self.stride, self.nan)

    def joined(self, other: "Shape") -> "Shape":
        """The narrowest shape that can hold values of both."""
        if self.stride == other.stride:
            return Shape(self.scalar, self.wide or other.wide, self.stride, max(self.nan, other.nan))
        return Shape(self.scalar, True, 0, max(self.nan, other.nan))


def constant(scalar: Scalar, number: float) -> Value:
    if scalar is BOOL:
        return Value(BOOL, "true" if number else "false", known=int(bool(number)))
    if scalar is FLOAT:
        single = struct.pack("<f", number)
        has_payload = number != number and int.from_bytes(single, "little") != CANONICAL_NAN
        double = struct.pack(">d", *struct.unpack("<f", single))  # LLVM spells a float as a double's bits
        return Value(FLOAT, f"0x{double.hex()}", nan=NanBits.COPIED if has_payload else NanBits.CANONICAL)
    modulus = 1 << scalar.bits
    signed = (int(number) + modulus // 2) % modulus - modulus // 2
    return Value(scalar, str(signed), known=signed if scalar.is_signed else signed % modulus)


@lru_cache(1024)
def integer(number: int) -> Value:
    return constant(INT, number)


TRUE, FALSE = constant(BOOL, True), constant(BOOL, False)
ZEROS = {scalar: constant(scalar, 0) for scalar in Scalar}
