"""Every row against its judge: on the CPU, and folded as constants."""

import pytest

from isoshade import ir
from isoshade.ir.validate import validate
from isoshade.lang.cpu import call
from isoshade.lang.reflection import python_value
from isoshade.operations import OPERATIONS, apply, expand
from support import build_ir
from support.row_cases import all_instances, check, flattened, operands, some_instances
from support.row_judges import JUDGES

COUNT = 60
INTERNAL = {
    "chain",
    "choose",
    "quotient",
    "shl",
    "shr",
    "popcount",
    "reverse_bits",
    "highest_bit",
    "positive_pow",
    "rough_log2",
}


def test_every_row_has_a_judge():
    assert {row.name for row in OPERATIONS.values()} - INTERNAL == set(JUDGES)


def sample(name, types):
    cases = operands(name, types, COUNT)[:COUNT]
    # As constants, a negative exponent gives a float, and a uint refuses a negative count.
    if (name == "pow" and types[1] is ir.INT) or (name.startswith("shift") and types == (ir.UINT, ir.INT)):
        return [case for case in cases if case[1] >= 0]
    return cases


def numbers_in(value):
    return [x for part in value for x in numbers_in(part)] if hasattr(value, "__iter__") else [value]


@pytest.mark.parametrize("name", JUDGES)
def test_on_the_cpu(name):
    for instance in some_instances(name):
        cases = sample(name, instance.parameters)
        results = [call(name, *map(python_value, instance.parameters, case)) for case in cases]
        check(name, instance, cases, list(map(numbers_in, results)))


@pytest.fixture
def ranges_checked(monkeypatch):
    """Folding runs both sides of each choice, so this sees every operand that a device would."""

    def guard(name, allowed):
        row = OPERATIONS[name]

        def python(x, y):
            assert allowed(x, y), f"{name}({x}, {y}) is outside the primitive's range"
            return row.python(x, y)

        monkeypatch.setitem(OPERATIONS, name, row._replace(python=python))

    guard("quotient", lambda x, y: y != 0 and (x, y) != (-(2**31), -1))
    guard("shl", lambda x, count: 0 <= count < 32)
    guard("shr", lambda x, count: 0 <= count < 32)


@pytest.mark.parametrize("name", JUDGES)
def test_folded(name, ranges_checked):
    for instance in some_instances(name):
        cases = sample(name, instance.parameters)
        results = [apply(name, *map(ir.Constant, instance.parameters, case)) for case in cases]
        assert {result.type for result in results} == {instance.result}
        check(name, instance, cases, [flattened(result.value) for result in results])


@pytest.mark.parametrize("name", JUDGES)
def test_every_overload_expands_to_valid_primitives(name):
    body = []
    for instance in (instance for each in all_instances(name) for instance in each):
        arguments = [ir.Load(type, ir.Variable("argument", type)) for type in instance.parameters]
        body.append(build_ir.assign(ir.Variable("result", instance.result), expand(apply(name, *arguments))))
    validate(build_ir.module("fragment", *body), lowered=True)
