"""Work grows in step with a shader's length, and stops at the stated limits."""

import cProfile
import pstats

import pytest

import isoshade as iso
from isoshade.ir.validate import validate
from support.python_judge import define


def shader(body, helpers=""):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    return define(f"{helpers}\n@iso.fragment\ndef f(x: float, n: int):\n{lines}")["f"]


def chain(step, count):
    return "".join(f"def g{k}(x, n):\n    return {step.format(f'g{k + 1}')}\n" for k in range(count)) + (
        f"def g{count}(x, n):\n    return x\n"
    )


@pytest.mark.parametrize(
    ("body", "helpers", "limit"),
    [
        ("return sum(x for i in range(10**9))", "", "unrolled iterations"),
        ("return sum(x for i in range(1000) for j in range(1000))", "", "unrolled iterations"),
        ("return sum(x " + "for i in (0, 1) " * 30 + "if i > 1)", "", "unrolled iterations"),
        ("return len([x] * 10**12)", "", "numbers in a list"),
        ("items = [[x] * 1000] * 1000\nreturn items[n][n]", "", "numbers in a list"),
        ("return TABLE[n]", "TABLE = [0.0] * 10**6", "numbers in a list"),
        ("return TABLE[n][n]", "TABLE = [[0.0] * 1000] * 1000", "numbers in a list"),
        ("t0 = x, x\n" + "".join(f"t{k + 1} = t{k}, t{k}\n" for k in range(40)), "", "numbers in a list"),
        (
            "g0 = lambda: x\n"
            + "".join(f"g{k + 1} = lambda a=g{k}, b=g{k}: 0\n" for k in range(40))
            + "return (lambda g: 0)(g40)",
            "",
            "passes on",
        ),
        ("return len('ab' * 10**12)", "", "numbers in a list"),
        ("return x * 9**9**9", "", "bits"),
        ("return x * (1 << 10**12)", "", "bits"),
        ("return g0(x, n)", chain("{0}(x, n) + {0}(x, n)", 30), "once every helper is inlined"),
        ("return g0(x, 1)", chain("{0}(x, 2 * n) + {0}(x, 2 * n + 1)", 30), "specialised helpers"),
        ("return g0(x, n)", chain("{0}(x, n)", 200), "levels of nested"),
        ("return " + "-" * 400 + "x", "", "levels of nested"),
        ("return wrap(abs, x)", "def wrap(g, x):\n    return wrap(lambda y: g(y), x)", "nested|recursive"),
    ],
    ids=lambda value: value[:30],
)
def test_past_a_limit(body, helpers, limit):
    with pytest.raises(iso.ShaderError, match=limit) as caught:
        shader(body, helpers).to_ir()
    assert caught.value.span


@pytest.mark.parametrize(
    ("body", "helpers"),
    [
        ("return " + " + ".join(["x"] * 1000), ""),
        ("return " + " and ".join(["x > 0"] * 1000), ""),
        ("return " + "iso.sin(" * 100 + "x" + ")" * 100, ""),
        ("return g0(x, n)", chain("{0}(x, n) + 1", 24)),
        ("return TABLE[n]", "TABLE = [0.5] * 65_536"),
    ],
    ids=lambda value: value[:30],
)
def test_within_the_limits(body, helpers):
    validate(shader(body, helpers).to_ir())


def calls_to_compile(body, helpers=""):
    compiled = shader(body, helpers)
    with cProfile.Profile() as profile:
        compiled.to_ir()
    return pstats.Stats(profile).total_calls


SHAPES = {
    "branches": "v{k} = x\nif n > {k}:\n    v{k} = x * 2\nx = v{k}",
    "breaks": "v{k} = x\nif v{k} > {k}:\n    break",
    "stores": "a{k} = vec2(x)\nb{k} = a{k}\nif n:\n    b{k}.x = {k}\nx = b{k}.y",
    "helpers": "x = g{k}(x)",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_length_is_about_ten_times_the_work(shape):
    def work(count):
        lines = "\n".join(SHAPES[shape].format(k=k) for k in range(count)).splitlines()
        helpers = "".join(f"def g{k}(x):\n    return x + {k}\n" for k in range(count) if shape == "helpers")
        body = "for i in range(3):\n" + "".join(f"    {line}\n" for line in lines) + "return x"
        return calls_to_compile(body, helpers)

    work(1)
    assert work(300) < 12 * work(30)


def test_nested_loops_do_not_multiply_the_work():
    def work(depth):
        loops = "".join(f"{'  ' * k}for i{k} in range(n):\n{'  ' * k}  b = a\n" for k in range(depth))
        return calls_to_compile(
            f"a = vec2(x)\n{loops}{'  ' * depth}b.x = 1\n{'  ' * depth}a = vec2(b)\nreturn x"
        )

    work(1)
    assert work(16) < 6 * work(8)
