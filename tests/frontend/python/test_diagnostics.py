"""Wrong programs, and the whole of what each is told.

A case in `wrong/` is a line `=== name`, a program, a line `---`, and the diagnostic. The program's
`shader` is compiled; failing that, its `f` is, with an int `n`, a float `x` and a vec3 `v` as needed.
"""

import inspect
import pickle
import re
from pathlib import Path

import pytest

import isoshade as iso
from isoshade.errors import Span
from isoshade.frontend.python.probe import compile_probe
from support.python_judge import define

ARGUMENTS = {"n": 1, "x": 1.0, "v": iso.vec3(1), "u": iso.uint(1)}
CASES = [
    pytest.param(program, expected.strip(), id=name)
    for file in sorted(Path(__file__).with_name("wrong").glob("*.txt"))
    for name, program, expected in re.findall(
        r"^=== (.*?)\n(.*?)^---\n(.*?)(?=^=== |\Z)", file.read_text("utf-8"), re.M | re.S
    )
]


def diagnose(program):
    with pytest.raises(iso.ShaderError) as caught:
        names = define(program)
        if "shader" in names:
            names["shader"].to_ir()
        else:
            compile_probe(
                names["f"], [[ARGUMENTS[name] for name in inspect.signature(names["f"]).parameters]]
            )
    return caught.value


@pytest.mark.parametrize(("program", "expected"), CASES)
def test_diagnostic(program, expected):
    assert str(diagnose(program)) == expected


def test_the_cases_were_found():
    assert len(CASES) >= 60


def test_an_error_survives_pickling():
    error = diagnose("def g(x):\n    return x.y\ndef f(x):\n    return g(x)\n")
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.span) == (iso.ShaderError, str(error), error.span)


def test_the_errors_under_a_wrong_test_are_found_once():
    error = diagnose(
        "def f(x, v):\n    for c in v.q:\n        if c > 0:\n            x += one\n"
        "    for each in (1, v):\n        while two:\n            x = three\n"
    )
    assert [each.span.line for each in (error, *error.others)] == [2, 4, 6, 7]


def test_a_wrong_helper_is_not_compiled_again_for_each_call():
    helpers = "".join(f"def g{k}(x):\n    g{k + 1}(x)\n    g{k + 1}(x)\n" for k in range(30))
    assert diagnose(f"{helpers}def g30(x):\n    return x.y\nf = g0\n").others == []


def test_a_long_chain_of_calls_is_shortened():
    helpers = "".join(f"def g{k}(x):\n    return g{k + 1}(x)\n" for k in range(20))
    text = str(diagnose(f"{helpers}def g20(x):\n    return x.y\nf = g0\n"))
    assert text.count("called here") == 10
    assert "note: 10 more are left out" in text


def test_a_long_line_is_cut_around_the_caret():
    line = "a" * 500 + "HERE" + "b" * 500
    *_, quoted, caret = str(iso.ShaderError("bad", Span("f.py", 1, 500, 504, line))).splitlines()
    assert len(quoted) < 200
    assert (quoted.index("HERE"), caret.count("^")) == (caret.index("^"), 4)
