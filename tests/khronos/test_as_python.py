"""Khronos's cases of constructors and swizzles are single expressions, which are Python too."""

import re

import numpy as np
import pytest

import isoshade as iso
from isoshade.testing import evaluate_many
from support import khronos
from support.python_judge import define

pytestmark = [khronos.needs_khronos, pytest.mark.with_cpu]

COUNTS = {"gles3/conversions": 530, "gles3/swizzles": 324, "gles3/swizzle_math_operations": 272}
CASES_IN_A_SHADER = 12
SAMPLE_STRIDE = 7
NAMES = {name: getattr(iso, name) for name in dir(iso) if re.fullmatch(r"[iub]?vec\d|mat[\dx]+", name)}


def valid_cases(file):
    return [case for case in khronos.cases(file) if case.expect == "pass"]


def as_function(case):
    (output,) = case.having("output")
    expression = re.search(r"\$\{SETUP\}\s*out0 = (.*);\s*\$\{OUTPUT\}", case.sources["both"])[1]
    if "/" in expression and output.type.startswith("i"):  # Python's `/` gives floats; GLSL's truncates
        expression = f"{output.type}({expression})"
    parameters = ", ".join(f"{each.name}: {each.type}" for each in case.having("input"))
    text = f"def case({parameters}):\n    return {expression}\n"
    return define(text, f"{case.name}.py", **NAMES)["case"]


def runs_of(case):
    return [(tuple(run[each.name] for each in case.having("input")), run["out0"]) for run in case.runs()]


def agrees(found, expected):
    close = np.allclose(found, expected, rtol=khronos.TOLERANCE, atol=khronos.TOLERANCE)
    exact = np.asarray(expected).dtype.kind != "f"
    return type(found) is type(expected) and (found == expected if exact else close)


def wrong_on(device, cases):
    """Runs the cases side by side in one shader. One with fewer runs than the others repeats them."""
    functions, runs = tuple(map(as_function, cases)), list(map(runs_of, cases))

    def side_by_side(inputs):
        return tuple(function(*given) for function, given in zip(functions, inputs, strict=True))

    rows = [[each[number % len(each)] for each in runs] for number in range(max(map(len, runs)))]
    results = evaluate_many(
        side_by_side, [[tuple(given for given, _ in row)] for row in rows], backend=device
    )
    return [
        f"{case.name}{given} gave {found!r}, not {expected!r}"
        for row, result in zip(rows, results, strict=True)
        for case, (given, expected), found in zip(cases, row, result, strict=True)
        if not agrees(found, expected)
    ]


@pytest.mark.parametrize("file", COUNTS)
def test_on_a_device(file, device, pytestconfig):
    cases = valid_cases(file)
    assert len(cases) == COUNTS[file]
    if device.backend != "numpy" and not pytestconfig.getoption("all_cases"):
        cases = cases[::SAMPLE_STRIDE]
    batches = [cases[start : start + CASES_IN_A_SHADER] for start in range(0, len(cases), CASES_IN_A_SHADER)]
    assert [wrong for batch in batches for wrong in wrong_on(device, batch)] == []


@pytest.mark.filterwarnings("ignore:The delegation of int")
@pytest.mark.parametrize("file", COUNTS)
def test_in_cpython(file):
    for case in valid_cases(file):
        function = as_function(case)
        for given, expected in runs_of(case):
            if re.fullmatch(r"vector_to_scalar\.\w+_to_(float|int|bool)", case.name):
                # A vector that had `__float__` would be taken for a number by `math` and by numpy.
                with pytest.raises(TypeError):
                    function(*given)
            else:
                assert agrees(function(*given), expected), f"{case.name}{given}"


def test_the_invalid_constructors_are_refused():
    invalid = [case for case in khronos.cases("gles3/conversions") if case.expect == "compile_fail"]
    assert len(invalid) == 48
    for case in invalid:
        given, made = re.search(r"in0 = (.*);\s*\w+ out0 = (.*);", case.sources["both"]).groups()
        names = define(f"in0 = {given}\ndef case(in0):\n    return {made}\n", true=True, false=False, **NAMES)
        with pytest.raises(iso.ShaderError, match="components"):
            evaluate_many(names["case"], [[names["in0"]]], backend="numpy")
