"""A shader is compiled from the source that Python ran, wherever that was."""

import importlib
import os
import pickle
import subprocess
import sys

import pytest

import isoshade as iso
from isoshade import ir, vec4
from support.python_judge import define


def constants(shader):
    nodes = ir.walk(*shader.to_ir().entry.body, calls=True)
    return {node.value for node in nodes if isinstance(node, ir.Constant)}


MODULE = """
import isoshade as iso

def helper(x):
    return x * {gain}

@iso.fragment
def shade(x: float) -> float:
    return helper(x) + {offset}
"""


@pytest.fixture
def write(workdir, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    sys.path.insert(0, str(workdir))
    saves = iter(range(1, 100))

    def write(name, text):
        path = workdir / f"{name}.py"
        path.write_text(text, "utf-8")
        os.utime(path, (0, next(saves)))
        importlib.invalidate_caches()

    return write


def test_an_edit_changes_nothing_until_a_reload(write):
    write("edited", MODULE.format(gain=2.0, offset=3.0))
    module = importlib.import_module("edited")
    old = module.shade
    write("edited", "\n\n" + MODULE.format(gain=4.0, offset=5.0))
    assert constants(old) == {2.0, 3.0}
    importlib.reload(module)
    assert constants(module.shade) == {4.0, 5.0}
    assert constants(old) == {4.0, 3.0}  # its own body, and the helper that it would now call


@pytest.mark.parametrize("edit", ["def helper(x):\n    return x - 2.0\n", "def helper(x:\n", ""])
def test_a_helper_edited_before_it_was_read_is_an_error(write, edit):
    write("library", "def helper(x):\n    return x + 2.0\n")
    helper = importlib.import_module("library").helper
    write("library", edit)

    @iso.fragment
    def shade(x: float) -> float:
        return helper(x)

    with pytest.raises(iso.ShaderError, match="source of `helper`") as caught:
        shade.to_ir()
    assert caught.value.span.text.strip() == "return helper(x)"


def test_missing_source_is_an_error_but_the_function_still_runs():
    names = {}
    exec(MODULE.format(gain=2, offset=1), names)
    assert names["shade"](3) == 7
    with pytest.raises(iso.ShaderError, match="cannot find the source of `shade`"):
        names["shade"].to_ir()


def test_globals_and_closures_are_read_at_each_compile():
    names = define("GAIN = 2.0\n@iso.fragment\ndef shade(x: float):\n    return x * GAIN\n")
    assert constants(names["shade"]) == {2.0}
    names["GAIN"] = 3.0
    assert constants(names["shade"]) == {3.0}

    @iso.fragment
    def shade(x: float):
        return x * gain

    with pytest.raises(iso.ShaderError, match="`gain` has no value yet"):
        shade.to_ir()
    gain = 5.0
    assert constants(shade) == {gain}


def test_indented_definitions_and_lambdas():
    class Holder:
        if True:

            @staticmethod
            @iso.fragment
            def shade(x: float):
                """Its text continues
to the left of the `def`."""  # fmt: skip
                return x * 2.0

    first, second = iso.fragment(lambda: 1.5), iso.fragment(lambda: 2.5)
    assert [constants(shader) for shader in (Holder.shade, first, second)] == [{2.0}, {1.5}, {2.5}]


def test_a_helper_that_pytest_has_rewritten():
    def helper(x, count):
        assert count > 0
        return x * count

    assert constants(iso.fragment(lambda: helper(1.5, 2))) == {3.0}


def test_annotations_left_as_text_may_name_locals():
    source = """
    from __future__ import annotations
    from typing import Annotated

    def make(count):
        Weights = Annotated[list[float], iso.Length(count)]

        @iso.compute(workgroup=4)
        def total(weights: iso.Uniform[Weights], out: iso.Storage[float]) -> None:
            out[0] = sum(weights)

        return total
    """
    assert define(source)["make"](3).to_ir().variables[0].type == ir.Array(ir.FLOAT, 3)


@pytest.mark.needs("extras")
def test_notebook_cells(workdir):
    cells = [
        "import isoshade as iso, math",
        "import math\n%time pass\ndef helper(x):\n    return math.sin(x) * 2.5",
        "@iso.fragment\ndef shade(x: float):\n    return helper(x)",
        "print('2.5' in iso.compile(shade, 'glsl'))",
    ]
    program = "from IPython import InteractiveShell as S\n"
    program += f"for cell in {cells!r}: S.instance().run_cell(cell, store_history=True).raise_error()"
    environment = {**os.environ, "IPYTHONDIR": str(workdir)}
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=environment)
    assert done.stdout.endswith("True\n"), done.stdout + done.stderr


@iso.vertex
def at_top_level(position: vec4) -> vec4:
    """Passes it on."""
    return position


def test_a_shader_is_still_the_function():
    assert isinstance(at_top_level, ir.Shader)
    assert (at_top_level.__name__, at_top_level.__doc__) == ("at_top_level", "Passes it on.")
    assert (at_top_level.stage, at_top_level.__wrapped__(1)) == ("vertex", 1)
    assert at_top_level(position=(1, 2, 3, 4)) == vec4(1, 2, 3, 4)


def test_pickle_sends_a_shader_by_name():
    assert pickle.loads(pickle.dumps(iso.fullscreen)) is iso.fullscreen


@pytest.mark.needs("extras")
def test_cloudpickle_carries_the_source(workdir):
    script = workdir / "sender.py"
    sending = "import cloudpickle, sys\nsys.stdout.buffer.write(cloudpickle.dumps(shade))\n"
    script.write_text("from __future__ import annotations\n" + MODULE.format(gain=2.5, offset=1) + sending)
    sent = subprocess.run([sys.executable, script], capture_output=True, check=True).stdout
    script.unlink()
    shade = pickle.loads(sent)
    assert (shade(2), constants(shade)) == (6.0, {2.5, 1.0})
