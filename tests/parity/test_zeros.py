"""Arithmetic with a zero that the driver can see keeps its sign and its NaN."""

import math

import numpy as np
import pytest

import isoshade as iso
from isoshade import mat2, vec2
from isoshade.testing import evaluate_many


@iso.struct
class Term:
    weight: float
    value: float


def same(a):
    return a


def scaled(a, b):
    return a * b


def products(x):
    total, weights, term = 0.0, [0.0] * 100, Term(0, x)
    total += x
    unrolled = [1.0, 1.0]
    for i in range(2):
        unrolled[i] = x * i
    return (
        *(x * 0.0, 0 * x, x * -0.0, x + 0.0, 0.0 - x, x - x, -(x - x), x + -0.0, -0.0),
        *(x * same(0.0), scaled(x, 0.0), scaled(x, x), x * (1 - same(x * 0 + 1)), total),
        *(unrolled[0], x * weights[7], term.weight * term.value, iso.mix(1.0, x, 0.0)),
        *(vec2(x) * vec2(0, 1)),
        *(mat2(x, 0, 0, 1) @ vec2(-0.0, x)),
    )


def zero_over(x):
    return 0.0 / x


def test_in_a_fragment_shader(device):
    rows = [(x,) for x in (-2.0, 2.0, 0.0, -0.0, math.inf, -math.inf, math.nan)]
    assert repr(evaluate_many(products, rows, backend=device)) == repr([products(*row) for row in rows])
    assert repr(evaluate_many(zero_over, rows[:3], backend=device)) == "[-0.0, 0.0, nan]"


@iso.compute
def in_place(at: iso.GlobalId, numbers: iso.Storage[float]) -> None:
    numbers[at.x] *= 0.0


GLSL = """layout(local_size_x = 1) in; buffer B { float numbers[]; };
    void main() { numbers[gl_GlobalInvocationID.x] *= 0.; }"""


@pytest.mark.parametrize("shader", [in_place, iso.glsl(GLSL, "compute")], ids=["python", "glsl"])
def test_in_a_kernel(device, shader):
    numbers = device.buffer(np.array([-2, 2, math.inf], np.float32))
    device.kernel(shader).run(3, numbers=numbers)
    assert repr(numbers.read().tolist()) == "[-0.0, 0.0, nan]"


@iso.compute
def by_ids(at: iso.GlobalId, numbers: iso.Storage[float]) -> None:
    x = numbers[0]
    numbers[0], numbers[1], numbers[2] = x * at.x, x * at.z, x * (at.x * 0)


def test_an_invocations_id_that_is_zero_keeps_the_sign(device):
    numbers = device.buffer(np.array([-2, 1, 1], "f4"))
    device.kernel(by_ids).run(1, numbers=numbers)
    assert numbers.read().tobytes() == np.full(3, -0.0, "f4").tobytes()
