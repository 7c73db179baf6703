"""The language has GLSL's meaning on every back end."""

import pytest

import isoshade as iso
from support.glsl_cases import CASES, SLOTS, UNIFORMS, Case


@pytest.fixture(scope="module")
def device(backend):
    with iso.open(backend) as opened:
        yield opened


def answers(device, case):
    target = device.target(SLOTS, 1, format="r32f")
    target.draw(device.pipeline(iso.fullscreen, iso.glsl(case.source, "fragment")), 3, **UNIFORMS)
    return [number for number in target.read().ravel().tolist() if number != -99]


@pytest.mark.parametrize("name", CASES)
def test_a_program_gives_its_answers(device, name):
    assert answers(device, CASES[name]) == pytest.approx(CASES[name].answers)


def test_what_glsl_leaves_open_is_as_in_webgl_and_on_hardware(device):
    case = Case(
        "float nothing() { } void add(out float x) { x += 1.0; }",
        "for (int i = 0; i < 2; i++) { float sum; vec2 list[2]; sum += 1.0; put(sum + list[1].x++); }"
        "put(nothing()); float x = 5.0; add(x); put(x); put(one << 33); put(one / zero);"
        "int a[2] = int[](3, 4); put(a[one + 5]); int i = 0; a[i] = ++i; put(a[0]); put(i + i++);",
        [1, 1, 0, 1, 2, 0, 4, 1, 2],
    )
    assert answers(device, case) == case.answers
