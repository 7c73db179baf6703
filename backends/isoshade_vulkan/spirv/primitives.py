"""The instruction for each primitive operation and atomic, by the scalar of its last operand."""

from isoshade.ir import BOOL, FLOAT, INT, INT64, UINT, UINT64, Scalar
from isoshade_vulkan.spirv.numbers import Glsl, Op


def _by_sign(signed: int, unsigned: int) -> dict[Scalar, int]:
    return {INT: signed, INT64: signed, UINT: unsigned, UINT64: unsigned}


def _numbers(for_float: int, for_int: int, for_uint: int) -> dict[Scalar, int]:
    return {FLOAT: for_float, **_by_sign(for_int, for_uint)}


def _integers(opcode: int) -> dict[Scalar, int]:
    return _by_sign(opcode, opcode)


CORE: dict[str, dict[Scalar, int]] = {
    "add": _numbers(Op.FAdd, Op.IAdd, Op.IAdd),
    "sub": _numbers(Op.FSub, Op.ISub, Op.ISub),
    "mul": _numbers(Op.FMul, Op.IMul, Op.IMul),
    "neg": {FLOAT: Op.FNegate, INT: Op.SNegate, INT64: Op.SNegate},
    "div": {FLOAT: Op.FDiv},
    "quotient": {INT: Op.SDiv, UINT: Op.UDiv},
    "bit_and": _integers(Op.BitwiseAnd),
    "bit_or": _integers(Op.BitwiseOr),
    "bit_xor": _integers(Op.BitwiseXor),
    "bit_not": _integers(Op.Not),
    "shl": _integers(Op.ShiftLeftLogical),
    "shr": _by_sign(Op.ShiftRightArithmetic, Op.ShiftRightLogical),
    "popcount": {UINT: Op.BitCount},
    "reverse_bits": {UINT: Op.BitReverse},
    "lt": _numbers(Op.FOrdLessThan, Op.SLessThan, Op.ULessThan),
    "le": _numbers(Op.FOrdLessThanEqual, Op.SLessThanEqual, Op.ULessThanEqual),
    "gt": _numbers(Op.FOrdGreaterThan, Op.SGreaterThan, Op.UGreaterThan),
    "ge": _numbers(Op.FOrdGreaterThanEqual, Op.SGreaterThanEqual, Op.UGreaterThanEqual),
    "eq": {FLOAT: Op.FOrdEqual, BOOL: Op.LogicalEqual, **_integers(Op.IEqual)},
    "ne": {FLOAT: Op.FUnordNotEqual, BOOL: Op.LogicalNotEqual, **_integers(Op.INotEqual)},
    "and": {BOOL: Op.LogicalAnd},
    "or": {BOOL: Op.LogicalOr},
    "not": {BOOL: Op.LogicalNot},
    "any": {BOOL: Op.Any},
    "all": {BOOL: Op.All},
    "choose": dict.fromkeys(Scalar, Op.Select),
    "dfdx": {FLOAT: Op.DPdxFine},
    "dfdy": {FLOAT: Op.DPdyFine},
}

# From the GLSL.std.450 set.
EXTENDED: dict[str, dict[Scalar, int]] = {
    # Given one NaN, these return the other operand, as GL drivers do. FMin and FMax may return either.
    "min": _numbers(Glsl.NMin, Glsl.SMin, Glsl.UMin),
    "max": _numbers(Glsl.NMax, Glsl.SMax, Glsl.UMax),
    "abs": {FLOAT: Glsl.FAbs, INT: Glsl.SAbs, INT64: Glsl.SAbs},
    "highest_bit": {UINT: Glsl.FindUMsb},
    "floor": {FLOAT: Glsl.Floor},
    "ceil": {FLOAT: Glsl.Ceil},
    "trunc": {FLOAT: Glsl.Trunc},
    "round_even": {FLOAT: Glsl.RoundEven},
    "sqrt": {FLOAT: Glsl.Sqrt},
    "inversesqrt": {FLOAT: Glsl.InverseSqrt},
    "exp": {FLOAT: Glsl.Exp},
    "exp2": {FLOAT: Glsl.Exp2},
    "rough_log2": {FLOAT: Glsl.Log2},
    "sin": {FLOAT: Glsl.Sin},
    "cos": {FLOAT: Glsl.Cos},
    "positive_pow": {FLOAT: Glsl.Pow},
}

# By (from, to), within one width. Between integers, a conversion keeps the bits.
CONVERSIONS = {
    (FLOAT, INT): Op.ConvertFToS,
    (FLOAT, UINT): Op.ConvertFToU,
    (INT, FLOAT): Op.ConvertSToF,
    (UINT, FLOAT): Op.ConvertUToF,
    (INT, UINT): Op.Bitcast,
    (UINT, INT): Op.Bitcast,
    (INT64, UINT64): Op.Bitcast,
    (UINT64, INT64): Op.Bitcast,
}

FLOAT_ARITHMETIC = frozenset((Op.FAdd, Op.FSub, Op.FMul, Op.FDiv, Op.FNegate))
DERIVATIVES = frozenset((Op.DPdxFine, Op.DPdyFine))

ATOMICS: dict[str, dict[Scalar, int]] = {
    "add": _integers(Op.AtomicIAdd),
    "min": _by_sign(Op.AtomicSMin, Op.AtomicUMin),
    "max": _by_sign(Op.AtomicSMax, Op.AtomicUMax),
    "and": _integers(Op.AtomicAnd),
    "or": _integers(Op.AtomicOr),
    "xor": _integers(Op.AtomicXor),
    "exchange": _integers(Op.AtomicExchange),
    "compare_exchange": _integers(Op.AtomicCompareExchange),
}
