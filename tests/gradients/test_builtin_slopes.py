"""The derivative of every builtin, by every float in its arguments."""

from random import Random

import pytest

import isoshade as iso
from isoshade import autodiff, ir
from isoshade.ir.build import constant, load
from isoshade.lang.cpu import call
from isoshade.lang.reflection import python_value
from isoshade.operations import OPERATIONS, apply, convert, tuple_type
from isoshade.operations.interpreter import run
from isoshade.operations.numbers import single
from isoshade.operations.tracing import part
from support import row_kernels
from support.differences import differences, error_of, numbers_in
from support.row_cases import all_instances, nested, scalars_in, some_instances

NONE = {"dfdx", "dfdy", "fwidth", "rough_log2", "positive_pow"}  # the last two are only in expansions
RANGES = {
    **dict.fromkeys(("sqrt", "inversesqrt", "log", "log2", "log10", "log1p", "acosh"), (1.2, 3)),
    **dict.fromkeys(("pow", "float_pow"), (0.3, 3)),
    **dict.fromkeys(("asin", "acos", "atanh", "tan", "refract"), (-0.9, 0.9)),
}


def from_floats_to_floats(instance):
    return autodiff.holds_floats(instance.result) and any(map(autodiff.holds_floats, instance.parameters))


NAMES = sorted(
    {
        row.name
        for row in OPERATIONS.values()
        if any(from_floats_to_floats(each) for overload in all_instances(row.name) for each in overload)
    }
    - NONE
)


def leaves(value):
    count = len(ir.parts_of(value.type))
    return [leaf for number in range(count) for leaf in leaves(part(value, number))] or [value]


def weight(position):
    return (position * 5 % 7 - 2.5) / 2


def gradient_function(parameter, value, order):
    """By `parameter`, of a weighted sum of the numbers in `value`. The second order does that twice."""
    result = load(ir.Variable("result", value.type))
    total = constant(ir.FLOAT, 0)
    for position, leaf in enumerate(leaves(result)):
        total = apply(
            "add", total, apply("mul", convert(leaf, ir.FLOAT), constant(ir.FLOAT, weight(position)))
        )
    request = autodiff.request_gradient(total, load(parameter), None)
    body = ir.Assign(result, value), ir.Return(request)
    function = autodiff.with_gradients(ir.Function("gradient", (parameter,), parameter.type, body))
    if order == 1:
        return function
    return gradient_function(parameter, ir.Call(parameter.type, function, (load(parameter),)), 1)


def weighted(value):
    return sum(weight(position) * x for position, x in enumerate(numbers_in(value)))


def cases(name, order):
    """Each gradient's function, with some points."""
    random = Random(name)
    draw = {
        ir.FLOAT: lambda: single(random.uniform(*RANGES.get(name) or random.choice([(-2, -0.1), (0.1, 2)]))),
        ir.INT: lambda: random.randint(-3, 3),
        ir.UINT: lambda: random.randint(0, 3),
        ir.BOOL: lambda: random.random() < 0.5,
    }
    for types, _ in filter(from_floats_to_floats, some_instances(name)):
        given = ir.Variable("given", tuple_type(types))
        value = apply(name, *(part(load(given), number) for number in range(len(types))))
        points = [nested(given.type, (draw[x]() for x in scalars_in(given.type))) for _ in range(4)]
        yield types, gradient_function(given, value, order), points


def judged(name, types, point):
    step = 2**-12 if name == "frexp" else 1e-6  # it reads the bits of a float32, on the CPU too
    return differences(lambda given: weighted(call(name, *map(python_value, types, given))), point, step=step)


@pytest.mark.parametrize("name", NAMES)
def test_on_the_cpu(name):
    for types, function, points in cases(name, order=1):
        for point in points:
            assert error_of(run(function, [point]), judged(name, types, point)) < 2e-6, (types, point)


@pytest.mark.parametrize("name", NAMES)
def test_second_derivatives(name):
    for (types, first, points), (_, second, _) in zip(
        cases(name, order=1), cases(name, order=2), strict=True
    ):
        if len(numbers_in(points[0])) < 10:
            expected = differences(lambda given, first=first: weighted(run(first, [given])), points[0])
            assert error_of(run(second, points[:1]), expected) < 2e-6, (types, points[0])


@pytest.mark.parametrize("names", [NAMES[start::8] for start in range(8)], ids=" ".join)
def test_in_32_bits(names):
    """One back end is enough, since slopes are made of builtins, which are tested on them all."""
    chosen = [(name, *next(cases(name, order=1))) for name in names]
    jobs = [
        (
            [function.result],
            lambda given, function=function: ir.Call(function.result, function, (given,)),
            [[point] for point in points],
        )
        for _, _, function, points in chosen
    ]
    with iso.open("numpy") as device:
        answers = row_kernels.run(device, jobs)
    for (name, types, _, points), results in zip(chosen, answers, strict=True):
        for point, found in zip(points, results, strict=True):
            assert error_of(found, judged(name, types, point)) < 1e-4, (name, point)
