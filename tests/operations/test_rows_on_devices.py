"""Every row against its judge on every back end, with operands that arrive through a buffer."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir
from isoshade.operations import OPERATIONS, apply
from isoshade.operations.signatures import Instance
from support import build_ir
from support.row_cases import check, operands, some_instances
from support.row_judges import JUDGES
from support.row_kernels import run

COUNT = 100


@pytest.fixture(scope="module")
def shared_device(backend):
    with iso.open(backend) as device:
        yield device


@pytest.mark.parametrize("name", [name for name in JUDGES if not OPERATIONS[name].fragment_only])
def test_row(shared_device, name):
    instances = some_instances(name)
    jobs = [(types, lambda *x: apply(name, *x), operands(name, types, COUNT)) for types, _ in instances]
    for instance, (_, _, cases), results in zip(instances, jobs, run(shared_device, jobs), strict=True):
        check(name, instance, cases, results)


F, I, U = ir.FLOAT, ir.INT, ir.UINT  # noqa: E741
DIVISORS = [(I, I, x) for x in (0, 1, -1, 8, -8, 3, 7, -7, -(2**31), 2**30, 2**31 - 1)] + [
    (U, U, x) for x in (0, 1, 7, 2**31)
]
FLOAT_DIVISORS = [(F, F, x) for x in (1.0, 2.0, 0.25, -2.0, 3.0, 2.0**100)]
MIXED_DIVISORS = [(build_ir.IVEC3, build_ir.IVEC3, each) for each in ((4, 0, -1), (7, 7, 7))]
SHIFTS = [(type, I, count) for type in (I, U) for count in (0, 1, 31, 32, 40)] + [(I, I, -1)]
CONSTANT_SECOND = {
    **dict.fromkeys(("floor_div", "mod"), DIVISORS + FLOAT_DIVISORS + MIXED_DIVISORS),
    **dict.fromkeys(("trunc_div", "trunc_mod"), DIVISORS + MIXED_DIVISORS),
    **dict.fromkeys(("shift_left", "shift_right"), SHIFTS),
    "pow": [(F, F, x) for x in (0.0, 1.0, 2.0, 3.0, -2.0, 0.5, -0.5, 2.25, -1.5, 64.0, 101.0)]
    + [(type, I, x) for type in (F, I, U) for x in (0, 1, 5, 65)]
    + [(build_ir.VEC2, build_ir.VEC2, (2.0, 3.0))],
    "log": [(F, F, 10.0)],
    "ldexp": [(F, I, x) for x in (3, -150, 200)],
}


@pytest.mark.parametrize("name", CONSTANT_SECOND)
def test_constant_second_operand(shared_device, name):
    def job(first, second, value):
        cases = operands(name, (first,), COUNT)
        return (first,), lambda x: apply(name, x, ir.Constant(second, value)), cases

    jobs = [job(*each) for each in CONSTANT_SECOND[name]]
    for (first, second, value), (_, _, cases), results in zip(
        CONSTANT_SECOND[name], jobs, run(shared_device, jobs), strict=True
    ):
        check(name, Instance((first, second), first), [[x, value] for (x,) in cases], results)


@pytest.mark.parametrize("base", [2.0, 10.0, 0.5, 1.0, -2.0])
def test_constant_base(shared_device, base):
    cases = operands("pow", (F,), COUNT)
    (results,) = run(shared_device, [((F,), lambda y: apply("pow", ir.Constant(F, base), y), cases)])
    check("pow", Instance((F, F), F), [[base, y] for (y,) in cases], results)


def test_results_that_are_whole_are_exact(shared_device):
    """People truncate these, so a last-place error would be off by one."""
    exact = {
        "log10": ((F,), [([10.0**n], n) for n in range(11)]),
        "cbrt": ((F,), [([float(n**3)], n) for n in range(-20, 21)]),
        "pow": ((F, I), [([float(base), n], base**n) for base in (-3, 2, 10) for n in range(10)]),
        "glsl_mod": (
            (F, F),
            [([float(n * d), float(d)], 0) for n in range(-30, 30) for d in (3, 7, 41, -49)],
        ),
        "floor_div": (
            (F, F),
            [([float(n * d), float(d)], n) for n in range(-30, 30) for d in (3, 7, 41, -49)],
        ),
    }
    jobs = [
        (types, lambda *x, name=name: apply(name, *x), [case for case, _ in pairs])
        for name, (types, pairs) in exact.items()
    ]
    for (_, pairs), results in zip(exact.values(), run(shared_device, jobs), strict=True):
        assert results == [(right,) for _, right in pairs]


def test_nan(shared_device):
    nan = float("nan")
    names = {"isnan": 1, "isinf": 0, "isfinite": 0, "to_int": 0, "to_uint": 0, "to_bool": 1, "floor_int": 0}
    jobs = [((F,), lambda x, name=name: apply(name, x), [[nan]]) for name in names]
    assert run(shared_device, jobs) == [[(right,)] for right in names.values()]


def test_remainders_do_not_shorten_a_long_loop(shared_device):
    """llvmpipe 22 ends all of a shader's loops once they have run 65,535 times between them."""

    @iso.compute
    def count(steps: iso.Uniform[int], divisor: iso.Uniform[float], out: iso.Storage[float]) -> None:
        for _ in range(steps):
            out[0] = (out[0] + 1) % divisor

    out = shared_device.buffer(np.zeros(1, "float32"))
    shared_device.kernel(count).run(1, steps=60000, divisor=1001, out=out)
    assert out.read()[0] == 60000 % 1001
