"""A literal adopts uint wherever that keeps Python's meaning, and whole powers may be fractions."""

from typing import Annotated

import pytest

import isoshade as iso
from isoshade import uint, uvec2
from isoshade.frontend.python.probe import compile_probe
from isoshade.testing.evaluate import evaluate_many
from support.python_judge import check, define

UINTS = [(uint(0),), (uint(7),), (uint(4_000_000_000),)]


def either(u) -> uint:
    if u:
        return 1
    return 0xFFFFFFFF


def pair(u):
    if u:
        return u, 1.0
    return 0, 2.0


def mixed_in(h: uint, u: uint) -> uint:
    h = h * u
    h = h * 2891336453
    return h


def padded(u) -> Annotated[list[uint], iso.Length(2)]:
    return [0, 1]


def remainder(u: uint) -> int:
    return u % 3


def results(u):
    return either(u) + u, pair(u)[0] - u, uint(either(u)) * 3, padded(u)[u % 2] - u, remainder(u) - 1


def branches(u):
    return (u if u else 1) - u, ((u, 1) if u else (0, 2))[0] ^ u, u - (1 if u else 2), max(u, 1) * u


def variables(u):
    count: uint = 0
    for bit in range(4):
        if u >> bit & 1:
            count += 1
    items = [u, 1]
    items[0] = 5
    if u > 5:
        u = 0
    return count, count * 0.5, uvec2(count) - 9, items[u % 2] - uint(u), u >> 1


def fnv(u):
    h = 2166136261
    for byte in range(4):
        h ^= u >> 8 * byte & 255
        h *= 16777619
    return h, mixed_in(17, u)


@pytest.mark.parametrize("function", [results, branches, variables, fnv])
def test_a_literal_adopts_uint(device, function):
    assert evaluate_many(function, UINTS, backend=device) == [function(*row) for row in UINTS]


@pytest.mark.parametrize(
    "body",
    [
        "return (u if u else 0) - 1",
        "return -min(u, 3)",
        "return (u if u else 0) + -1",
        "return (u if u else 0) | -8",
        "return ((u if u else 2) >> 1) * 747796405",
        "return (u if u else 0) - (u > 1)",
        "return [u, 1][u % 2] - 3",
        "xs = [u, u]; xs[u % 2] = 0; xs[0] = u; return ~xs[1]",
        "return either(u) << 31",
        "return (lambda k: k - 1)(u if u else 0)",
        "return pair(u)[0] - 1",
        "h = u\n for i in range(3): u = h - 1; h = 0\n return u",
        "h = u\n while u:\n  h = 0\n  if u > 1: break\n  h = u; u = u >> 1\n return h - 1",
        "return isinstance(u if u else 0, uint)",
    ],
)
def test_a_literal_that_python_would_not_wrap_is_refused(body):
    function = define(f"def f(u):\n {body}\n", either=either, pair=pair)["f"]
    with pytest.raises(iso.ShaderError, match="may still be a plain int"):
        compile_probe(function, UINTS)


def test_a_choice_of_literals_is_stored_as_a_uint(device):
    @iso.compute
    def flags(at: iso.GlobalId, out: iso.Storage[uint]):
        out[at.x] = 1 if at.x else 0xFFFF

    out = device.buffer([9, 9])
    device.kernel(flags).run(2, out=out)
    assert out.read().tolist() == [0xFFFF, 1]


def test_a_whole_power_that_is_used_as_a_float_may_be_a_fraction(device):
    def powers(n):
        return 2**-n, 1.5 * 2**n, float(4**n), 1 / 2**n

    rows = [(-3,), (0,), (3,), (40,)]
    for found, row in zip(evaluate_many(powers, rows, backend=device), rows, strict=True):
        assert found == pytest.approx(powers(*row), rel=1e-6, abs=0)


WIDENING = """
SCALES = (0.5, -2)
def scaled(x: float, u):
    return x * u
def bits(x: float):
    return uint(x - 1)
def f(n, x, u):
    {}
"""
WIDENED_ROWS = [(-3, 0.5, uint(2**31)), (1, -2.5, uint(7)), (0, 2.0, uint(0))]


@pytest.mark.parametrize(
    "body",
    [
        "return scaled(n, u)",
        "return bits(n)",
        "return uint(n if x < 1 else x)",
        "return (x if n > 0 else 1) - u",
        "return uint(max(x, 0) - 1)",
        "return iso.uvec2(min(x, n), 1)",
        "return uint(SCALES[n & 1])",
        "return uint([0.5, -1][n & 1])",
        "x = n * 2; y = -x; return u + y",
    ],
)
def test_a_widened_int_that_would_wrap_is_refused(body):
    with pytest.raises(iso.ShaderError, match="may still be an int"):
        check(define(WIDENING.format(body))["f"], WIDENED_ROWS, "numpy")


@pytest.mark.parametrize(
    "body",
    [
        "return scaled(2, u), scaled(x, u), scaled(float(n), u), bits(0), bits(x)",
        "x = -1; return uint(x), u * (x + 3), iso.uvec2(x - 1, -x)",
        "return uint(max(x, 0) * 255), uint(min(max(x, 0), 255) + 0.5), uint(n * x)",
        "y = n if x < 1 else x; return uint(float(y)), y / (u + 1), y < u, y * float(u)",
    ],
)
def test_a_widened_int_beside_a_uint(body, device):
    check(define(WIDENING.format(body))["f"], WIDENED_ROWS, device)
