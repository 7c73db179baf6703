"""Replaces some of PTX's float instructions. This comes after LLVM, which can fold only the originals.

NVIDIA's correctly rounded square root and division each branch to a slow subroutine for unusual operands,
and zero is one. The sequences here give the same bits with no branch.
"""

import re
import struct

_LARGEST_ODD_DIVISOR = 1 << 20

# One Newton step from the hardware's estimate rounds correctly as long as the residual does not underflow,
# so a small operand is scaled by 2**64, and its root by 2**-32. Zero and infinity come out of it as NaN.
_SQUARE_ROOT = """{{
    .reg .f32 x, estimate, root, half, residual;
    .reg .pred small, special;
    mov.f32 x, {operand};
    setp.lt.f32 small, x, 0f1F800000;
    @small mul.rn.f32 x, x, 0f5F800000;
    rsqrt.approx.ftz.f32 estimate, x;
    mul.rn.f32 root, x, estimate;
    mul.rn.f32 half, estimate, 0f3F000000;
    neg.f32 residual, root;
    fma.rn.f32 residual, residual, root, x;
    fma.rn.f32 root, residual, half, root;
    setp.nan.f32 special, root, root;
    @special sqrt.approx.ftz.f32 root, x;
    @small mul.rn.f32 root, root, 0f2F800000;
    mov.f32 {result}, root;
    }}"""

# For an odd divisor such as 255, the residual is exact even among denormals, and no quotient is near a tie.
# An infinite dividend has a NaN for its residual, which `min` turns into a number.
_DIVISION = """{{
    .reg .f32 quotient, residual;
    mul.rn.f32 quotient, {dividend}, {reciprocal};
    neg.f32 residual, {dividend};
    fma.rn.f32 residual, quotient, {divisor}, residual;
    min.f32 residual, residual, 0f7F7FFFFF;
    neg.f32 residual, residual;
    fma.rn.f32 {result}, residual, {reciprocal}, quotient;
    }}"""

# NVIDIA's assembler takes a clamp from -0 to 1 for one from +0.
_AT_LEAST_MINUS_ZERO = """{{
    .reg .pred kept;
    setp.ge.f32 kept, {operand}, 0f00000000;
    selp.f32 {result}, {operand}, 0f80000000, kept;
    }}"""

_RESULT = r"\s+(?P<result>%\w+), "


def improved(ptx: str) -> str:
    ptx = re.sub(rf"sqrt\.rn\.f32{_RESULT}(?P<operand>%\w+);", lambda m: _SQUARE_ROOT.format_map(m), ptx)
    ptx = re.sub(rf"div\.rn\.f32{_RESULT}(?P<dividend>%\w+), (?P<divisor>0f\w+);", _division, ptx)
    return re.sub(
        rf"max\.f32{_RESULT}(?P<operand>%\w+), 0f80000000;", lambda m: _AT_LEAST_MINUS_ZERO.format_map(m), ptx
    )


def _division(found: re.Match[str]) -> str:
    (divisor,) = struct.unpack(">f", bytes.fromhex(found["divisor"].removeprefix("0f")))
    if not (1 < divisor < _LARGEST_ODD_DIVISOR and divisor % 2 == 1):
        return found[0]
    return _DIVISION.format(reciprocal=f"0f{struct.pack('>f', 1 / divisor).hex()}", **found.groupdict())
