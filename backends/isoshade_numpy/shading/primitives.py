"""The primitive operations, on one leaf of each operand. Every result is rounded to 32 bits."""

import operator
from collections.abc import Callable

import numpy as np

from isoshade import ir
from isoshade_numpy.arrays import Array
from isoshade_numpy.shading.values import DTYPES


def choose(condition: Array, if_true: Array, if_false: Array) -> Array:
    if condition.ndim:
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


def dfdx(values: Array) -> Array:
    """Lanes come in quads: top left, top right, bottom left, bottom right."""
    return (values[1::2] - values[::2]).repeat(2) if values.ndim else values - values


def dfdy(values: Array) -> Array:
    if not values.ndim:
        return values - values
    change = np.empty_like(values)
    for column in (0, 1):
        change[column::4] = change[column + 2 :: 4] = values[column + 2 :: 4] - values[column::4]
    return change


def _reverse_bits(bits: Array) -> Array:
    for shift, mask in ((1, 0x55555555), (2, 0x33333333), (4, 0x0F0F0F0F), (8, 0x00FF00FF), (16, 0xFFFF)):
        bits = ((bits >> shift) & mask) | ((bits & mask) << shift)
    return bits


def _least(a: Array, b: Array) -> Array:
    """As on graphics hardware, a NaN gives way to the other operand."""
    return np.fmin(a, b) if a.ndim or b.ndim else a if a <= b or b != b else b


def _most(a: Array, b: Array) -> Array:
    return np.fmax(a, b) if a.ndim or b.ndim else a if a >= b or b != b else b


# Python's operators are far quicker than ufuncs on scalars, and the same on arrays.
_FUNCTIONS: dict[str, Callable[..., Array]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs")},
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    **{name: getattr(np, name) for name in ("floor", "ceil", "trunc", "sqrt", "sin", "cos")},
    **{name: getattr(np, name) for name in ("exp", "exp2")},
    "rough_log2": np.log2,
    **dict.fromkeys(("and", "bit_and", "all"), operator.and_),
    **dict.fromkeys(("or", "bit_or", "any"), operator.or_),
    **dict.fromkeys(("not", "bit_not"), operator.invert),
    "bit_xor": operator.xor,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "min": _least,
    "max": _most,
    "div": operator.truediv,
    "quotient": lambda a, b: (a / b).astype(a.dtype),  # float64 is exact enough to truncate
    "popcount": lambda bits: np.bitwise_count(bits).astype(np.uint32),
    "reverse_bits": _reverse_bits,
    "highest_bit": lambda bits: np.frexp(bits.astype(np.float64))[1] - 1,
    "choose": choose,
    "round_even": np.rint,
    "inversesqrt": lambda x: 1 / np.sqrt(x),
    "positive_pow": np.power,
    "dfdx": dfdx,
    "dfdy": dfdy,
}


def function_for(operation: ir.Operation) -> Callable[..., Array]:
    """For `any` and `all`, the function that folds the components."""
    if operation.name in ("convert", "bitcast"):
        method = "astype" if operation.name == "convert" else "view"
        return operator.methodcaller(method, DTYPES[ir.scalar_of(operation.type)])
    return _FUNCTIONS[operation.name]
