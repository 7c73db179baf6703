"""Replaces single instructions of PTX. This comes after LLVM, which can fold only the originals.

NVIDIA's correctly rounded square root and division each branch to a slow subroutine for unusual operands,
and zero is one. The sequences here give the same bits with no branch. The rest avoid faults of its assembler.
"""

import re
import struct
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

import numpy as np

_LARGEST_DIVISOR = 1 << 20
_ZERO, _ONE = "0f00000000", "0f3F800000"
_SPELLINGS_OF_ONE = (_ONE, str(0x3F800000))
_LITERAL = re.compile(r"0f[0-9A-F]{8}")
_INSTRUCTION = re.compile(r"^\t(?P<name>[a-z][\w.]*)\s+(?P<operands>[^;\n]*);", re.MULTILINE)

# One Newton step from the hardware's estimate rounds correctly, unless the residual underflows.
# Zero and infinity come out of it as NaN, and for those the hardware's own root is exact.
_LEAST_FOR_ROOT = 2.0**-100
_ROOT = """
    .reg .f32 estimate, root, half, residual;
    .reg .pred special;
    rsqrt.approx.ftz.f32 estimate, {0};
    mul.rn.f32 root, {0}, estimate;
    mul.rn.f32 half, estimate, 0f3F000000;
    neg.f32 residual, root;
    fma.rn.f32 residual, residual, root, {0};
    fma.rn.f32 root, residual, half, root;
    setp.nan.f32 special, root, root;
    @special sqrt.approx.ftz.f32 root, {0};
"""
# A small operand is scaled by 2**64, and its root by 2**-32.
_SCALED_ROOT = f"""
    .reg .f32 scaled;
    .reg .pred small;
    mov.f32 scaled, {{0}};
    setp.lt.f32 small, scaled, 0f1F800000;
    @small mul.rn.f32 scaled, scaled, 0f5F800000;
    {_ROOT.format("scaled")}
    @small mul.rn.f32 root, root, 0f2F800000;
"""

# A quotient by a small whole number is never near a tie, so a reciprocal in two positive parts is enough,
# unless the product with the lesser part underflows.
_LEAST_FOR_DIVISION = 2.0**-60
_DIVISION = """
    .reg .f32 rest;
    mul.rn.f32 rest, {dividend}, {low};
    fma.rn.f32 {result}, {dividend}, {high}, rest;
"""
# If the divisor is odd, the residual is exact and there are no ties even among denormals.
# An infinite dividend has a NaN for its residual, which `min` turns into a number.
_CORRECTED_DIVISION = """
    .reg .f32 quotient, residual;
    mul.rn.f32 quotient, {dividend}, {reciprocal};
    neg.f32 residual, {dividend};
    fma.rn.f32 residual, quotient, {divisor}, residual;
    min.f32 residual, residual, 0f7F7FFFFF;
    neg.f32 residual, residual;
    fma.rn.f32 {result}, residual, {reciprocal}, quotient;
"""

# The assembler turns any clamp from 0 to 1, even one made of choices, into a saturation, which gives +0 for
# a NaN and for -0. That is right only for `min(max(x, +0), 1)`. The others take a 1 that it cannot see.
_HIDDEN_ONE_DECLARATION = f".visible .const .f32 hidden_one = {_ONE};"
_WITH_HIDDEN_ONE = """
    .reg .f32 one;
    ld.const.f32 one, [hidden_one];
    {name} {operands};
"""

# If a register that holds a float is narrowed in a store, the assembler converts the value and not the bits.
_NARROW_STORE = re.compile(r"st\.[\w.]*[bus](8|16)")
_NARROWED = """
    .reg .b16 narrow;
    cvt.u16.u32 narrow, {value};
    {name} {address}, narrow;
"""


class _Bound(NamedTuple):
    """What is known of a float."""

    least: float = 0  # its size is at least this, unless it is zero or NaN
    is_not_negative: bool = False
    is_max_with_zero: bool = False
    constant_size: float = 0


def improved(ptx: str) -> str:
    ptx = "\n}\n".join(map(_improved_function, ptx.split("\n}\n")))
    return ptx.replace(".address_size 64", f".address_size 64\n{_HIDDEN_ONE_DECLARATION}", 1)


def _improved_function(text: str) -> str:
    written = Counter(re.findall(r"%\w+", " ".join(re.findall(r"[a-z][\w.]*\s+(\{.*?\}|%\w+),", text))))
    bounds: dict[str, _Bound] = {}  # of the registers that only one instruction writes

    def bound_of(operand: str) -> _Bound:
        if _LITERAL.fullmatch(operand):
            value = _value(operand)
            return _Bound(abs(value) or np.inf, value >= 0, constant_size=abs(value))
        return bounds.get(operand, _Bound())

    def replace(found: re.Match[str]) -> str:
        name, (result, *operands) = found["name"], found["operands"].split(", ")
        known = list(map(bound_of, operands))
        if written[result] == 1:
            bounds[result] = _bound(name, operands, known)
        sequence = _sequence(name, result, operands, known)
        return f"\t{{{sequence}}}" if sequence else found[0]

    return _INSTRUCTION.sub(replace, text)


def _bound(name: str, operands: list[str], known: list[_Bound]) -> _Bound:
    least, not_negative = [each.least for each in known], all(each.is_not_negative for each in known)
    if re.fullmatch(r"cvt\.rn\.f32\.[su]\d+", name):
        return _Bound(1)
    if name == "mov.b32" and len(known) == 1:
        return known[0]
    if name == "mul.rn.f32":
        return _Bound(least[0] * least[1] / 2, not_negative or operands[0] == operands[1])
    if name in ("min.f32", "max.f32") or (name == "add.rn.f32" and not_negative):
        return _Bound(min(least), not_negative, name == "max.f32" and _ZERO in operands)
    if name in ("add.rn.f32", "sub.rn.f32"):  # what is left when a constant cancels is half its last place
        return _Bound(max(each.constant_size for each in known) * 2**-25)
    return _Bound()


def _sequence(name: str, result: str, operands: list[str], known: list[_Bound]) -> str | None:
    match name, *operands:
        case "sqrt.rn.f32", operand:
            steps = _ROOT if known[0].least >= _LEAST_FOR_ROOT else _SCALED_ROOT
            return f"{steps.format(operand)} mov.f32 {result}, root;"
        case "div.rn.f32", dividend, divisor if divisor.startswith("0f"):
            return _division(result, dividend, _value(divisor), known[0])
        case "min.f32" | "selp.f32" | "selp.b32", first, second, *_ if _may_end_a_clamp(first, second):
            if not (name == "min.f32" and known[0].is_max_with_zero):
                listed = ", ".join(
                    ["one" if each in _SPELLINGS_OF_ONE else each for each in (result, *operands)]
                )
                return _WITH_HIDDEN_ONE.format(name=name, operands=listed)
        case _, value if _NARROW_STORE.fullmatch(name) and re.fullmatch(r"%r\d+", value):
            return _NARROWED.format(name=name, address=result, value=value)
    return None


def _may_end_a_clamp(first: str, second: str) -> bool:
    return any(
        one in _SPELLINGS_OF_ONE and other[0] == "%" for one, other in ((first, second), (second, first))
    )


def _division(result: str, dividend: str, divisor: float, known: _Bound) -> str | None:
    if not (1 < divisor < _LARGEST_DIVISOR and divisor.is_integer()):
        return None
    exact, nearest = 1 / Fraction(divisor), np.float32(1 / divisor)
    high = float(nearest if float(nearest) < exact else np.nextafter(nearest, np.float32(0)))
    if known.least >= _LEAST_FOR_DIVISION:
        low = float(exact - Fraction(high))
        return _DIVISION.format(result=result, dividend=dividend, high=_literal(high), low=_literal(low))
    if divisor % 2 == 0:
        return None
    return _CORRECTED_DIVISION.format(
        result=result, dividend=dividend, divisor=_literal(divisor), reciprocal=_literal(float(nearest))
    )


def _value(literal: str) -> float:
    return float(struct.unpack(">f", bytes.fromhex(literal.removeprefix("0f")))[0])


def _literal(value: float) -> str:
    return f"0f{struct.pack('>f', value).hex()}"
