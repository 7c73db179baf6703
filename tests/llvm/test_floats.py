"""Exact functions give the same bits on every processor, and our own formulas are accurate."""

from hashlib import sha256
from itertools import product

import numpy as np
import pytest

from isoshade import ir
from isoshade.ir import FLOAT, UINT
from support.build_ir import assign, buffer, count, index, local, op, when
from support.llvm_kit import GROUP, invocation, program, run

CANONICAL_NAN = 0x7FC00000
EDGES = np.array(
    [
        sign | size
        for sign in (0, 1 << 31)
        for size in (0, 1, 0x7FFFFF, 0x800000, 0x3F000000, 0x3F800000, 0x40490FDB, 0x47C35001, 0x7F7FFFFF)
    ]
    + [0x7F800000, 0xFF800000, CANONICAL_NAN, 0xFFC00000, 0x7F800001, 0xFFABCDEF],
    np.uint32,
)
A, B, OUT = buffer("a", FLOAT, 1, False), buffer("b", FLOAT, 2, False), buffer("out", FLOAT, 3)
AT = invocation(64)
X, Y = index(A, AT), index(B, AT)


def results(driver, body, a, b=None):
    a = np.resize(np.asarray(a, np.float32), len(a) + -len(a) % 64)
    b = np.resize(np.asarray(a if b is None else b, np.float32), len(a))
    kernel = program(*body, workgroup=(64, 1, 1), also=(A, B))
    return run(driver, kernel, len(a) // 64, a, b, np.zeros_like(a))[2]


def applied(driver, name, a, b=None):
    operands = (X, Y)[: ir.PRIMITIVES[name][0]]
    return results(driver, [assign(index(OUT, AT), op(name, *operands))], a, b)[: len(a)]


def words(count, salt):
    """The same on every version of numpy."""
    state = np.arange(count, dtype=np.uint32) + np.uint32(salt * count)
    for factor in (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35):
        state = (state ^ state >> 15) * np.uint32(factor)
    return state


def hard_operands():
    """Every pair of edge values, then any bits, then numbers of everyday size."""
    pairs = np.array(list(product(EDGES, repeat=2))).T
    everyday = [(words(1 << 15, n).view(np.int32) >> 8).astype(np.float32) / 2**16 for n in (2, 3)]
    return [np.concatenate([pairs[n].view("f4"), words(1 << 15, n).view("f4"), everyday[n]]) for n in (0, 1)]


def canonical(floats):
    return np.where(np.isnan(floats), CANONICAL_NAN, floats.view(np.uint32))


def least(a, b):
    both_zero = (a == 0) & (b == 0)
    return np.where(
        np.isnan(a), b, np.where(np.isnan(b), a, np.where(both_zero, -(-a - b), np.minimum(a, b)))
    )


CORRECTLY_ROUNDED = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round_even": np.rint,
    "neg": np.negative,
    "abs": np.abs,
    "min": least,
    "max": lambda a, b: -least(-a, -b),
    "inversesqrt": lambda a: 1 / np.sqrt(a),
}


@pytest.mark.parametrize("name", CORRECTLY_ROUNDED)
def test_an_operation_gives_the_bits_of_ieee_754_with_one_nan(driver, name):
    operands = hard_operands()[: ir.PRIMITIVES[name][0]]
    with np.errstate(all="ignore"):
        expected = canonical(CORRECTLY_ROUNDED[name](*operands))
    np.testing.assert_array_equal(applied(driver, name, *operands).view(np.uint32), expected)


def by_choice(test, bound):
    """As a function of the IR, and of numpy."""
    compare = {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}[test]
    return (
        (
            lambda x: op("choose", op(test, x, bound), x, bound),
            lambda x: np.where(compare(x, bound), x, bound),
        ),
        (
            lambda x: op("choose", op(test, x, bound), bound, x),
            lambda x: np.where(compare(x, bound), bound, x),
        ),
    )


@pytest.mark.parametrize("zero", [0.0, -0.0])
def test_every_way_to_clamp_from_0_to_1_keeps_its_own_meaning_for_nan_and_zeros(driver, zero):
    tops = [(lambda x: op("min", x, 1.0), lambda x: least(x, np.float32(1)))]
    bottoms = [(lambda x: op("max", x, zero), lambda x: -least(-x, np.float32(-zero)))]
    tops += by_choice("lt", 1.0)[0], by_choice("le", 1.0)[0], by_choice("gt", 1.0)[1]
    bottoms += by_choice("gt", zero)[0], by_choice("ge", zero)[0], by_choice("lt", zero)[1]
    clamps = [*product(tops, bottoms), *product(bottoms, tops)]
    a = np.resize(canonical(EDGES.view(np.float32)), 64 * len(clamps)).view(np.float32)
    body, expected = [], []
    for number, (first, second) in enumerate(clamps):
        body.append(when(op("eq", GROUP, number), [assign(index(OUT, AT), second[0](first[0](X)))]))
        expected += list(canonical(second[1](first[1](a[64 * number :][:64]))))
    np.testing.assert_array_equal(results(driver, body, a).view(np.uint32), expected)


@pytest.mark.parametrize(("test", "bound", "given"), [("lt", 0.0, -0.0), ("gt", -0.0, 0.0)])
def test_a_choice_that_all_lanes_share_is_not_taken_for_a_minimum(driver, test, bound, given):
    found = results(driver, [assign(index(OUT, AT), by_choice(test, bound)[0][0](index(A, 0)))], [given])
    assert np.signbit(found).tolist() == [np.signbit(bound)] * 64


@pytest.mark.parametrize("divisor", [3.0, 255.0, 2.0**20 - 1, 6.0, 4.0, -3.0, 0.7])
def test_division_by_a_constant_is_correctly_rounded(driver, divisor):
    a = hard_operands()[0]
    found = results(driver, [assign(index(OUT, AT), op("div", X, divisor))], a)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(found[: len(a)].view(np.uint32), canonical(a / np.float32(divisor)))


def test_roots_and_quotients_of_operands_that_cannot_be_tiny_are_correctly_rounded(driver):
    a, b = hard_operands()
    x, y = op("sub", X, 0.5), op("add", Y, 1.0)
    with np.errstate(all="ignore"):
        p, q = a - np.float32(0.5), b + np.float32(1)
        cases = [
            (op("sqrt", op("add", op("mul", x, x), op("mul", y, y))), np.sqrt(p * p + q * q)),
            (op("sqrt", op("mul", x, y)), np.sqrt(p * q)),
            *((op("div", op("mul", x, y), n), p * q / np.float32(n)) for n in (3.0, 6.0, 255.0, 2.0**20 - 1)),
        ]
    for value, expected in cases:
        found = results(driver, [assign(index(OUT, AT), value)], a, b)
        np.testing.assert_array_equal(found[: len(a)].view(np.uint32), canonical(expected))


@pytest.mark.parametrize(("scalar", "dtype"), [(ir.UINT8, np.uint8), (ir.UINT16, np.uint16)])
def test_the_low_bits_of_a_float_go_to_narrow_storage_and_back(driver, scalar, dtype):
    narrow, back = buffer("narrow", scalar, 2), buffer("back", scalar, 3, False)
    biased = op("add", op("convert", AT, type=FLOAT), 2.0**23)
    widened = op("bitcast", op("convert", index(back, AT), type=UINT), type=FLOAT)
    kernel = program(
        assign(index(narrow, AT), op("convert", op("bitcast", biased, type=UINT), type=scalar)),
        assign(index(buffer("floats", FLOAT), AT), op("add", widened, widened)),
        workgroup=(64, 1, 1),
    )
    numbers = np.arange(64, dtype=dtype)
    floats, stored, _ = run(driver, kernel, 1, np.zeros(64, np.float32), np.zeros(64, dtype), numbers)
    assert (stored.tolist(), floats.view(np.uint32).tolist()) == ([*range(64)], [*range(0, 128, 2)])


def test_a_product_is_rounded_before_it_is_added(driver):
    a, b = hard_operands()
    found = results(driver, [assign(index(OUT, AT), op("add", op("mul", X, Y), X))], a, b)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(found[: len(a)].view(np.uint32), canonical(a * b + a))


def test_a_copied_nan_keeps_its_bits_where_it_meets_a_computed_one(driver):
    value, rounds = local("value", FLOAT), op("convert", Y, type=ir.INT)
    body = [
        assign(value, op("bitcast", op("bitcast", X, type=UINT), type=FLOAT)),
        *count(local("round", ir.INT), rounds, [assign(value, op("mul", value, 2.0))]),
        when(op("lt", Y, 0.0), [assign(value, op("neg", value))]),
        assign(index(OUT, AT), value),
    ]
    found = results(driver, body, np.full(64, 0xFFABCDEF, np.uint32).view("f4"), [0, 2, 0, -1])
    assert found.view(np.uint32).tolist() == [0xFFABCDEF, CANONICAL_NAN] * 32


# The first digits of SHA-256, which `cpu` and `cuda` must both give. Data sets depend on these.
DIGESTS = {
    "sin": "cc2f39e173a2fbb7",
    "cos": "d63d7681539359d3",
    "exp": "4a60e2f3132ac441",
    "exp2": "507aaa23f29a5e26",
    "rough_log2": "3dacd1d4f46b0549",
    "positive_pow": "196c0b6009bbbf23",
}


@pytest.mark.parametrize("name", DIGESTS)
def test_a_formula_gives_the_same_bits_everywhere(driver, name):
    assert sha256(applied(driver, name, *hard_operands())).hexdigest()[:16] == DIGESTS[name]


@pytest.mark.parametrize(
    ("name", "function", "units"),
    [("exp", np.exp, 1.5), ("exp2", np.exp2, 1.5), ("rough_log2", np.log2, 2.5)],
)
def test_exponentials_and_logarithms_are_accurate_for_every_float(driver, name, function, units):
    x = hard_operands()[0]
    found = applied(driver, name, x)
    with np.errstate(all="ignore"):
        true = function(x.astype(np.float64))
        rounded = true.astype(np.float32)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(found[~finite], rounded[~finite])
    assert (abs(found[finite] - true[finite]) / np.spacing(abs(rounded[finite]))).max() <= units


@pytest.mark.parametrize(("name", "function"), [("sin", np.sin), ("cos", np.cos)])
def test_sines_are_accurate_for_angles_of_any_size(driver, name, function):
    x = hard_operands()[0]
    found, finite = applied(driver, name, x), np.isfinite(x)
    assert np.isnan(found[~finite]).all()
    x, found = x[finite], found[finite]
    true = function(x.astype(np.float64))
    error, small = abs(found - true), abs(x) <= 100_000
    assert error.max() <= 2**-21
    assert (error / np.spacing(abs(true).astype(np.float32)))[small].max() <= 2
    assert abs(found).max() <= 1


def test_formulas_are_exact_where_the_answer_is_a_float(driver):
    powers = np.arange(-149, 128, dtype=np.float32)
    values = np.exp2(powers.astype(np.float64))
    np.testing.assert_array_equal(applied(driver, "exp2", powers), values)
    np.testing.assert_array_equal(applied(driver, "rough_log2", values), powers)
    assert applied(driver, "exp", [0]) == applied(driver, "cos", [0]) == 1
    assert np.signbit(applied(driver, "sin", [0.0, -0.0])).tolist() == [False, True]
