"""Khronos's cases, as GLSL. A fixed sample runs by default, and `--all-cases` runs every one."""

from dataclasses import replace
from math import exp, log, log2, sqrt

import pytest

import isoshade as iso
from isoshade.ir.validate import InvalidModule
from support import khronos
from support.khronos_glsl import check, compiled, programs

pytestmark = [khronos.needs_khronos, pytest.mark.with_cpu]

SAMPLE_STEP = 48

# The exceptions among the valid cases. They state 2.19 and 3.05, and are held to their true values instead.
ROUNDED = {
    "gles3/constant_expressions.operators.math_float": 6 / 3.5 + 1.8 * 2.6 - 4.2,
    "gles3/constant_expressions.other.nested_builtin_funcs": sqrt(1.5 * log2(2 ** log(exp(6.2) + 0.1) + 0.1)),
}

# The invalid cases that are accepted. Their stages are valid, and disagree on what has no effect here.
ACCEPTED = {
    "gles3/linkage.varying.rules.interpolation_mismatch_1",  # `flat` on either side holds for both
    *(
        f"gles3/linkage.uniform.{kind}.precision_conflict_{n}"
        for kind in ("basic", "struct")
        for n in (1, 2, 3, 4)
    ),
    *(f"gles3/linkage.uniform.block.layout_qualifier_mismatch_{n}" for n in (1, 2, 3, 4, 5)),
    "gles3/linkage.uniform.block.members_mismatch",  # each member is an input of its own
}


@pytest.fixture(scope="module")
def device(backend):
    with iso.open(backend) as opened:
        yield opened


@pytest.mark.parametrize("file", khronos.files())
def test_valid_cases_give_their_values(device, file, pytestconfig):
    valid = [case for case in khronos.cases(file) if case.expect == "pass"]
    failures = []
    for case in valid[:: 1 if pytestconfig.getoption("all_cases") else SAMPLE_STEP]:
        if true_value := ROUNDED.get(f"{file}.{case.name}"):
            [output] = case.variables
            case = replace(case, variables=[output._replace(values=(true_value,))])
        for way, vertex, fragment in programs(case):
            try:
                check(case, way, device, *compiled(vertex, fragment))
            except (iso.Error, AssertionError) as error:
                failures.append(f"{case.name} as {way}: {error}")
    assert valid
    assert not failures, "\n".join(failures)


def test_invalid_cases_are_refused():
    accepted = set()
    with iso.open("numpy") as device:
        for file in khronos.files():
            for case in (case for case in khronos.cases(file) if case.expect != "pass"):
                for _, vertex, fragment in programs(case):
                    try:
                        shaders = compiled(vertex, fragment)
                        assert case.expect != "compile_fail", f"{file}.{case.name} compiles"
                        device.pipeline(*shaders)
                    except iso.ShaderError as error:
                        assert not isinstance(error, InvalidModule)
                        assert error.span, error
                    else:
                        accepted.add(f"{file}.{case.name}")
                        for shader in shaders:  # the suite checks all code that is emitted
                            iso.compile(shader, "spirv"), iso.compile(shader, "glsl")
    assert accepted == ACCEPTED
