"""The operations that a back end implements. Every other one expands into these.

They work component by component on scalars and vectors, and all operands have one type, unless
noted. Floats are rounded after each operation: none may be fused, reordered or simplified.
Integers wrap. Lowering keeps operands inside the ranges noted, so nothing is left to the driver.
"""

from isoshade.ir.types import BOOL, FLOAT, INT, UINT, Scalar

_FLOATS = (FLOAT,)
_INTEGERS = (INT, UINT)
_NUMBERS = (FLOAT, INT, UINT)

# Each name's number of operands, and the scalars that its last operand may be made of.
PRIMITIVES: dict[str, tuple[int, tuple[Scalar, ...]]] = {
    **dict.fromkeys(("add", "sub", "mul", "min", "max"), (2, _NUMBERS)),
    **dict.fromkeys(("neg", "abs"), (1, (FLOAT, INT))),
    "div": (2, _FLOATS),
    "quotient": (2, _INTEGERS),  # truncates; never by zero, and never INT_MIN by -1
    **dict.fromkeys(("bit_and", "bit_or", "bit_xor"), (2, _INTEGERS)),
    "bit_not": (1, _INTEGERS),
    **dict.fromkeys(("shl", "shr"), (2, _INTEGERS)),  # by 0 to 31; `shr` keeps an int's sign
    **dict.fromkeys(("popcount", "reverse_bits"), (1, (UINT,))),  # give uints
    "highest_bit": (1, (UINT,)),  # gives ints; -1 for zero
    **dict.fromkeys(("lt", "le", "gt", "ge"), (2, _NUMBERS)),  # give bools
    **dict.fromkeys(("eq", "ne"), (2, (*_NUMBERS, BOOL))),  # give bools; NaN is `ne` to everything
    **dict.fromkeys(("and", "or"), (2, (BOOL,))),
    "not": (1, (BOOL,)),
    **dict.fromkeys(("any", "all"), (1, (BOOL,))),  # a vector to one bool
    "choose": (3, (*_NUMBERS, BOOL)),  # (bools of the same size, if true, if false)
    "convert": (1, _NUMBERS),  # to the result's numbers; a float is in range, and truncates
    "bitcast": (1, _NUMBERS),  # to the result's numbers
    **dict.fromkeys(("floor", "ceil", "trunc", "round_even"), (1, _FLOATS)),
    **dict.fromkeys(("sqrt", "inversesqrt", "exp", "exp2", "sin", "cos"), (1, _FLOATS)),
    "rough_log2": (1, _FLOATS),  # near 1, it may be off by as much as 2**-21
    "positive_pow": (2, _FLOATS),  # the result is used only where the base is above zero
    **dict.fromkeys(("dfdx", "dfdy"), (1, _FLOATS)),  # fragment stage; fine, where the driver has it
}

# Those that also take 64-bit integers, which are always scalars. `neg` and `abs` take only `INT64`,
# and a shift is by 0 to 63. `bitcast` goes between the two 64-bit types.
# `convert` goes between integers of any widths, 8 and 16 too: it extends by the source's sign, or truncates.
INT64_PRIMITIVES = frozenset(
    (
        *("add", "sub", "mul", "min", "max", "neg", "abs"),
        *("bit_and", "bit_or", "bit_xor", "bit_not", "shl", "shr"),
        *("lt", "le", "gt", "ge", "eq", "ne", "choose", "convert", "bitcast"),
    )
)
