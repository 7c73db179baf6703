"""Whatever Python is given to the compiler, it compiles or is a `ShaderError`."""

import ast
import colorsys
import importlib
import inspect
import sys
from collections import Counter
from contextlib import suppress
from random import Random

import pytest

import isoshade as iso
from fuzz import odd_stages, oddities
from isoshade.testing import evaluate

SYNTAX = [
    "return i + i - i * i / i // 2 % 2 ** 2, m @ v, i << 1 >> 1 | i ^ i & ~+-i",
    "return i == i != i < i <= i > i >= i, not b and b or b",
    "return i is None, i is not None, i in xs, i not in xs",
    "return (w := xs[1:][0] if b else p.count), [*xs], (lambda k=1, /, *a, z, **kw: k)(z=2)",
    "return sum(e for e in xs), [e for e in xs if True]",
    "return {i: x}",
    "return {**TABLE}",
    "return {i}",
    "return {e for e in xs}",
    "return {e: e for e in xs}",
    "return f'{i!r:>{x}}'",
    "return 1j",
    "yield i",
    "yield from xs",
    "w: int\nw = 1\nw += 1\npass\nreturn w",
    "del i",
    "del xs[0], p.count",
    "for e in xs:\n    continue\nwhile b:\n    break\nif b:\n    return 1\nreturn 2",
    "with PLAIN as w:\n    return w",
    "raise ValueError from None",
    "try:\n    return i\nexcept ValueError as error:\n    return 0\nfinally:\n    pass",
    "try:\n    pass\nexcept* ValueError:\n    pass",
    "assert b, 'text'",
    "import math as other\nreturn other.pi",
    "from math import pi\nreturn pi",
    "global LIST\nLIST = xs",
    "def inner():\n    nonlocal i\n    i = 1\ninner()\nreturn i",
    "class Inner(Point, metaclass=type):\n    size = i\nreturn Inner.size",
    "async def inner():\n    async for e in xs:\n        async with e:\n            await e\nreturn inner()",
    "def inner():\n    return inner()\nreturn inner()",
    "return locals()['i']",
    "return super().size",
    *(
        f"match {subject}:\n    case {pattern}:\n        return 1\nreturn 0"
        for subject in ("i", "t", "p", "None", "TABLE")
        for pattern in ("-3 | 2", "None", "(w, *z)", "{'x': w, **z}", "Point(count=1)", "int() as w")
    ),
]
if sys.version_info >= (3, 12):
    SYNTAX += [
        "type Alias = int\nreturn i",
        "def inner[T, *Ts, **P](w: T) -> T:\n    return w\nreturn inner(i)",
    ]

# Compiling a function does not run it.
MODULES = """calendar colorsys copy dataclasses difflib fractions functools heapq ipaddress json
random statistics string textwrap"""


def test_the_samples_have_every_kind_of_node():
    seen = {type(node) for body in SYNTAX for node in ast.walk(ast.parse(body))}
    families = (ast.stmt, ast.expr, ast.pattern, ast.operator, ast.boolop, ast.unaryop, ast.cmpop)
    kinds = {kind for family in families for kind in family.__subclasses__()}
    assert {kind for kind in kinds if kind.__module__ == "ast"} - seen == set()
    assert len(seen) > 85


def outcomes(bodies, device):
    counts = Counter()
    for body in bodies:
        try:
            counts[oddities.outcome(body, device)] += 1
        except Exception as error:
            error.add_note(body)
            raise
    return counts


def test_every_kind_of_node(numpy_device):
    counts = outcomes(SYNTAX, numpy_device)
    assert min(counts["accepted"], counts["refused"]) >= 10


def test_any_value_in_any_place(numpy_device):
    counts = outcomes([oddities.generate(Random(seed)) for seed in range(1000)], numpy_device)
    assert min(counts["accepted"], counts["refused"]) >= 100


def test_any_parameter_and_result_in_any_stage():
    counts = Counter(odd_stages.outcome(odd_stages.generate(Random(seed))) for seed in range(500))
    assert min(counts["accepted"], counts["refused"]) >= 40


def functions_in(module):
    owners = [module, *(each for each in vars(module).values() if inspect.isclass(each))]
    return [each for owner in owners for each in vars(owner).values() if inspect.isfunction(each)]


@pytest.mark.parametrize("module", MODULES.split())
def test_the_standard_library_as_helpers(module, numpy_device):
    functions, random = functions_in(importlib.import_module(module)), Random(module)
    for function in functions:
        arguments = random.choices(oddities.ARGUMENTS, k=function.__code__.co_argcount)
        with suppress(iso.ShaderError):
            evaluate(function, *arguments, backend=numpy_device)
    assert functions


@pytest.mark.parametrize("name", sorted({*colorsys.__all__} - {"hsv_to_rgb"}))  # which may end with no result
def test_colorsys_gives_its_own_answers(name, numpy_device):
    function = getattr(colorsys, name)
    for color in [(0.25, 0.5, 0.75), (0.9, 0.1, 0.4), (0.5, 0.0, 0.5)]:
        assert evaluate(function, *color, backend=numpy_device) == pytest.approx(function(*color), abs=1e-6)
