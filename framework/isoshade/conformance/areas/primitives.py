"""Each primitive of the IR, for every scalar and size that it takes, on operands that no driver can fold."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

import isoshade as iso
from isoshade import ir, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import Array, expect, noise
from isoshade.conformance.rig import Probed, X, Y, canvas, probe
from isoshade.ir import BOOL, FLOAT, INT, UINT, Expression, Scalar

_COUNT = 256  # of each operand
_COLUMNS = _COUNT // 4
_UVEC4 = ir.Vector(UINT, 4)
_DTYPES = {FLOAT: "float32", INT: "int32", UINT: "uint32", BOOL: "bool"}
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
_REDUCTIONS = ("any", "all")

# Row n of the target takes the four components of a pixel in these groups.
_GROUPS = (((0,), (1,), (2,), (3,)), ((0, 1), (2, 3)), ((0, 1, 2), (3,)), ((0, 1, 2, 3),))

_EDGE_WORDS = (0, 1, 2, 7, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 7, 2**32 - 2, 2**32 - 1, 0x12345678)
_EDGE_FLOATS = (0.0, 0.5, -0.5, 1.0, 1.5, -1.5, 2.5, -2.5, 0.1, 8388607.5, -3e9)


def _each(function: Callable[[int], int]) -> Callable[[Array], Array]:
    return lambda words: np.array([function(word) for word in words.tolist()])


# Integers arrive as they are, and floats in double precision, in which a float32's sum or product
# rounds to the right float32.
_MEANINGS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "neg": np.negative,
    "abs": np.abs,
    "div": np.divide,
    "quotient": lambda a, b: np.trunc(a / b),
    "bit_and": np.bitwise_and,
    "bit_or": np.bitwise_or,
    "bit_xor": np.bitwise_xor,
    "bit_not": np.invert,
    "shl": np.left_shift,
    "shr": np.right_shift,
    "popcount": np.bitwise_count,
    "reverse_bits": _each(lambda word: int(f"{word:032b}"[::-1], 2)),
    "highest_bit": _each(lambda word: word.bit_length() - 1),
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "any": np.any,
    "all": np.all,
    "choose": np.where,
    "convert": lambda a: a,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round_even": np.rint,
    "sqrt": np.sqrt,
    "inversesqrt": lambda a: a**-0.5,
    "exp": np.exp,
    "exp2": np.exp2,
    "rough_log2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "positive_pow": np.power,
}

# Where Vulkan states a precision, and each operand's range there.
_DOMAINS = {
    "div": ((-100, 100), (0.01, 100)),
    **dict.fromkeys(("sqrt", "inversesqrt", "rough_log2"), ((0.001, 20),)),
    **dict.fromkeys(("exp", "exp2"), ((-10, 10),)),
    **dict.fromkeys(("sin", "cos"), ((-3.14, 3.14),)),
    "positive_pow": ((0.1, 8), (-3, 3)),
}


def _allowed_error(name: str, operands: list[Array], result: Array) -> Any:
    """From Vulkan's table of the precision of operations. Half a unit more is for our own rounding."""
    unit = np.spacing(np.abs(result).astype(np.float32))
    match name:
        case "div" | "inversesqrt":
            return 3 * unit
        case "sqrt":
            return 7 * unit  # 1 / inversesqrt, whose relative error may count double here
        case "exp" | "exp2":
            return (3.5 + 2 * abs(operands[0])) * unit
        case "rough_log2":
            return np.maximum(3.5 * unit, 2**-21)
        case "sin" | "cos":
            return 2**-11
        case "positive_pow":  # exp2(y * log2(x))
            power = abs(operands[1] * np.log2(operands[0]))
            return (3.5 + 2 * power) * unit + result * (abs(operands[1]) * 2**-21 + power * 4 * 2**-23)
    return 0


def _values(scalar: Scalar, position: int) -> Array:
    """Every pair of edge values, then noise."""
    words = noise(_COUNT, below=2**32, seed=position)
    if scalar is BOOL:
        return np.asarray(words & 1 == 1)
    edges = np.array(list(product(_EDGE_FLOATS if scalar is FLOAT else _EDGE_WORDS, repeat=2)))
    values = (words - 2**31) / 3e7 if scalar is FLOAT else words
    values[: len(edges)] = edges[:, position % 2]
    return np.asarray(values.astype(_DTYPES[scalar]))


def _operands(name: str, scalar: Scalar, result: Scalar) -> list[Array]:
    """Inside the ranges that lowering promises."""
    if name in _DOMAINS:
        shares = [noise(_COUNT, below=2**20, seed=seed) / 2**20 for seed in (0, 1)]
        return [
            (low + (high - low) * share).astype("f4")
            for (low, high), share in zip(_DOMAINS[name], shares, strict=False)
        ]
    a, b = _values(scalar, 0), _values(scalar, 1)
    if name == "choose":
        return [_values(BOOL, 2), a, b]
    if name == "quotient":
        b[_COUNT // 2 :] >>= 20
        b[(b == 0) | ((a == -(2**31)) & (b == -1))] = 3
    elif name in ("shl", "shr"):
        b &= 31
    elif name in ("popcount", "highest_bit"):
        a[:32] = a[-32:] >> np.arange(32)
    elif name in ("eq", "ne") and scalar is FLOAT:
        a[-2:] = b[-1] = np.nan
    elif name == "convert" and scalar is FLOAT:
        a = np.clip(a, -2e9, 2e9) if result is INT else abs(a)
    elif name == "convert" and result is FLOAT:
        a &= ~a.dtype.type(0xFF)  # exact in a float, as the direction of rounding is not specified
    elif name == "bitcast":
        a = (abs(_values(FLOAT, 0)) + 1) * np.where(_values(BOOL, 0), np.float32(1), np.float32(-1))
        a = a.view(_DTYPES[scalar])
    return [a, b][: ir.PRIMITIVES[name][0]]


def _signatures(name: str) -> list[tuple[Scalar, Scalar]]:
    """Each (operand, result)."""
    scalars = ir.PRIMITIVES[name][1]
    if name in ("convert", "bitcast"):
        return [(a, b) for a, b in product(scalars, repeat=2) if a is not b]
    return [(a, BOOL if name in _COMPARISONS else INT if name == "highest_bit" else a) for a in scalars]


def _wanted(name: str, operands: list[Array], result: Scalar) -> Array:
    """For each row of the target."""
    if name in _REDUCTIONS:
        pixels = operands[0].reshape(-1, 4)
        return np.array(
            [
                np.stack(
                    [_MEANINGS[name](pixels[:, group], axis=1) for group in row for _ in group], 1
                ).ravel()
                for row in _GROUPS
            ]
        )
    if name == "bitcast":
        return operands[0].view(_DTYPES[result])
    exact = _MEANINGS[name](*(each.astype(float) if each.dtype.kind == "f" else each for each in operands))
    return np.asarray(exact).astype(_DTYPES[result])


def _operation(name: str, scalar: Scalar, *arguments: Expression) -> Expression:
    return ir.Operation(ir.shaped(scalar, ir.size_of(arguments[0].type)), name, arguments)


def _repeated(value: int, like: Expression) -> Expression:
    size = ir.size_of(like.type)
    return ir.Constant(ir.shaped(UINT, size), value if size == 1 else (value,) * size)


def _from_words(words: Expression, scalar: Scalar) -> Expression:
    if scalar is BOOL:
        return _operation("ne", BOOL, words, _repeated(0, words))
    return words if scalar is UINT else _operation("bitcast", scalar, words)


def _to_words(value: Expression) -> Expression:
    if ir.scalar_of(value.type) is BOOL:
        return _operation("choose", UINT, value, _repeated(1, value), _repeated(0, value))
    return value if ir.scalar_of(value.type) is UINT else _operation("bitcast", UINT, value)


def _applied(
    name: str, signature: tuple[Scalar, Scalar], words: list[Expression], group: tuple[int, ...]
) -> Expression:
    scalars = [BOOL if name == "choose" else signature[0], signature[0], signature[0]]
    arguments = [
        _from_words(ir.Swizzle(ir.shaped(UINT, len(group)), each, group), scalar)
        for each, scalar in zip(words, scalars, strict=False)
    ]
    if name not in _REDUCTIONS:
        return _to_words(_operation(name, signature[1], *arguments))
    if len(group) == 1:
        return _to_words(arguments[0])
    return ir.Construct(ir.Vector(UINT, len(group)), (_to_words(ir.Operation(BOOL, name, tuple(arguments))),))


def _shader(name: str) -> ir.Prebuilt:
    """Applies the primitive with the signature that a uniform picks, to the words in `a`, `b` and `c`."""
    tables = [
        ir.Variable(letter, ir.Array(_UVEC4, _COLUMNS), ir.Space.UNIFORM)
        for letter in "abc"[: ir.PRIMITIVES[name][0]]
    ]
    chosen = ir.Variable("signature", INT, ir.Space.UNIFORM)
    pixel = ir.Variable("pixel", ir.Vector(FLOAT, 4), ir.Space.INPUT, builtin=ir.Builtin.FRAG_COORD)
    output = ir.Variable("", _UVEC4, ir.Space.OUTPUT)
    x, y = (_operation("convert", INT, ir.Swizzle(FLOAT, ir.Load(pixel.type, pixel), (n,))) for n in (0, 1))
    words: list[Expression] = [ir.Load(_UVEC4, ir.Variable("operand", _UVEC4)) for _ in tables]
    body: list[ir.Statement] = [
        ir.Assign(local, ir.Index(_UVEC4, ir.Load(table.type, table), x))
        for local, table in zip(words, tables, strict=True)
    ]

    def when(value: Expression, number: int, *then: ir.Statement) -> ir.If:
        return ir.If(_operation("eq", BOOL, value, ir.Constant(INT, number)), then)

    for number, signature in enumerate(_signatures(name)):
        results = [
            ir.Construct(_UVEC4, tuple(_applied(name, signature, words, group) for group in row))
            for row in _GROUPS
        ]
        rows = [
            when(y, row, ir.Assign(ir.Load(_UVEC4, output), result)) for row, result in enumerate(results)
        ]
        body.append(when(ir.Load(INT, chosen), number, *rows))
    return ir.Prebuilt(
        ir.Module(
            name, "fragment", (*tables, chosen, pixel, output), ir.Function("main", (), None, tuple(body))
        )
    )


@case(each=[name for name in ir.PRIMITIVES if name not in ("dfdx", "dfdy")])
def primitive(device: iso.Device, name: str) -> None:
    pipeline = device.pipeline(iso.fullscreen, _shader(name))
    target = device.target(_COLUMNS, len(_GROUPS), format="rgba32u")
    for number, (scalar, result) in enumerate(_signatures(name)):
        operands = _operands(name, scalar, result)
        words = [each.astype("u4") if each.dtype == bool else each.view("u4") for each in operands]
        target.draw(
            pipeline, 3, signature=number, **{n: w.reshape(-1, 4) for n, w in zip("abc", words, strict=False)}
        )
        got = target.read().reshape(len(_GROUPS), -1).view("u4" if result is BOOL else _DTYPES[result])
        wanted = np.broadcast_to(_wanted(name, operands, result), got.shape)
        allowed = np.broadcast_to(_allowed_error(name, operands, wanted), got.shape)
        for row, at in np.argwhere(~(abs(got.astype(float) - wanted) <= allowed))[:1]:
            call = f"{name}({', '.join(str(each[at]) for each in operands)})"
            size = next(len(group) for group in _GROUPS[row] if at % 4 in group)
            expect(f"{call} on {ir.shaped(scalar, size)}", got[row, at], wanted[row, at], allowed[row, at])


@iso.fragment
def _slopes(pixel: iso.FragCoord) -> vec4:
    value = iso.vec2(pixel.x * 3 - pixel.y * 5, pixel.x * pixel.x + pixel.y * pixel.y * 2)
    return vec4(iso.dfdx(value), iso.dfdy(value.x), iso.dfdy(value.y))


@case()
def dfdx_and_dfdy_work_on_quads(device: iso.Device) -> None:
    target = canvas(device)
    target.draw(device.pipeline(iso.fullscreen, _slopes), 3)
    middle_x, middle_y = X // 2 * 2 + 1, Y // 2 * 2 + 1
    expect("dfdx and dfdy", target.read(), np.dstack(np.broadcast_arrays(3, 2 * middle_x, -5, 4 * middle_y)))


@iso.fragment
def _tempting(v: Probed) -> vec4:
    a, b, c = v.at.x, v.at.y, v.at.z
    return vec4(a * a - b, (a + c) - c, a * b + a * c, (a * c) * b)


@case()
def floats_are_rounded_after_each_operation(device: iso.Device) -> None:
    a = (1 + noise(32, below=2**23) / 2**23).astype("f4")
    b, c = a * a, a[::-1] * np.float32(1e5)
    got = probe(device, _tempting, np.stack([a, b, c], 1))
    expect("a * a - b, which may not be fused", got[:, 0], 0)
    expect("(a + c) - c, which may not be simplified", got[:, 1], (a + c) - c)
    expect("a * b + a * c, which may not be factored", got[:, 2], a * b + a * c)
    expect("(a * c) * b, which may not be reordered", got[:, 3], (a * c) * b)


_FLOAT_CONSTANTS = (0.1, -1e20, 3.4028234663852886e38, 1.1754943508222875e-38, np.inf, -np.inf)
_INT_CONSTANTS = (-(2**31), 2**31 - 1, -1)


@iso.fragment
def _constants(v: Probed) -> iso.ivec4:
    n = int(v.at.x)
    return iso.ivec4(
        iso.float_bits_to_int(_FLOAT_CONSTANTS[n]),
        _INT_CONSTANTS[n % 3],
        int(iso.uint(n) ^ 0xFFFFFFFF),
        int(v.at.x < np.inf) + (n + -(2**31)),
    )


@case()
def constants_keep_every_bit(device: iso.Device) -> None:
    n = np.arange(len(_FLOAT_CONSTANTS))
    wanted = np.c_[np.array(_FLOAT_CONSTANTS, "f4").view("i4"), _INT_CONSTANTS * 2, ~n, n + 1 - 2**31]
    expect("the constants", probe(device, _constants, n, "rgba32i"), wanted)
