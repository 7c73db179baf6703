"""The page of limits agrees with the code, and a request past one is refused before it costs anything."""

import json
import os
import re
import sys
from importlib import import_module
from pathlib import Path

import pytest

import isoshade as iso
from isoshade.backend import Limits
from isoshade.frontend.python.limits import Limit
from support.command_line import python

TESTS = Path(__file__).parents[1]

# The start of a row, and the constant that it states.
CONSTANTS = {
    "Vertices": "isoshade.api.checks.INT_MAX",
    "Invocations in one run": "isoshade.api.calls.dispatches.MAX_INVOCATIONS",
    "Bytes in one element": "isoshade.api.inputs.buffers.MAX_STRIDE",
    "Items in nested lists": "isoshade.api.data.arrays.MAX_LISTED",
    "Numbers in a list of arrays": "isoshade.api.data.arrays.MAX_STACKED",
    "Lists inside each other": "isoshade.api.data.arrays.MAX_AXES",
    "Names, expectations": "isoshade.api.checks.MAX_ITEMS",
    "Pictures in a batch": "isoshade.api.new_images.MOST_PICTURES",
    "Lights": "isoshade.models.lights.MOST_LIGHTS",
    "Levels of nodes": "isoshade.models.gltf.MOST_NODE_LEVELS",
    "Placed vertices": "isoshade.models.gltf.MOST_ELEMENTS",
    "Bytes in an export": "isoshade.scenes.toys.exports.MOST_BYTES",
    "Frames in a recording": "isoshade.recording.clip.MOST_FRAMES",
    "Side of a window": "isoshade.viewer.native.LARGEST_SIDE",
    "Numbers in a list with": "isoshade.lang.reflection.declarations.MAX_DECLARED",
    "Vectors in or out": "isoshade.compiler.standalone.MAX_LOCATIONS",
    "Loops and conditional calls": "isoshade.compiler.workarounds.nesting._DEEPEST",
    "Depth of an expression": "isoshade.ir.validate.rules.DEEPEST_EXPRESSION",
    "Depth of blocks": "isoshade.ir.validate.rules.DEEPEST_BLOCK",
    "Operations in one loop": "isoshade_numpy.shading.loops.MOST_STEPS",
}


@pytest.fixture(scope="module")
def rows():
    """Each row's other cells, by where it applies and what it limits."""
    lines = (TESTS.parent / "docs/limits.md").read_text().split("\n## ")[1].splitlines()
    cells = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines if line.startswith("| ")]
    return {(row[0], row[1]): row[2:] for row in cells[1:]}


def written(value):
    return " x ".join(f"{number:,}" for number in (value if isinstance(value, tuple) else [value]))


def test_the_page_states_each_limit_as_the_code_has_it(rows):
    stated = {}
    for start, name in CONSTANTS.items():
        module, _, constant = name.rpartition(".")
        [row] = [row for row in rows if row[1].startswith(start)]
        stated[row] = [written(getattr(import_module(module), constant)), ""]
    with iso.open("numpy") as device:
        for name, least, most in zip(Limits._fields, Limits(), device.info.limits, strict=True):
            [row] = [row for row in rows if row[1].startswith(f"`{name}`")]
            stated[row] = [written(least), written(most)]
    for where, package in (("Python", "python"), ("GLSL", "glsl")):
        for limit in vars(import_module(f"isoshade.frontend.{package}.limits")).values():
            if isinstance(limit, Limit):
                stated[where, limit.what[0].upper() + limit.what[1:]] = [written(limit.most), ""]
    assert rows == stated


def outcomes(backend, which):
    done = python("-m", "trust.excess", backend, which, PYTHONPATH=os.pathsep.join([str(TESTS), *sys.path]))
    assert done.returncode == 0, done.stdout[-300:] + done.stderr
    return dict(map(json.loads, done.stdout.splitlines()))


@pytest.mark.needs("linux")
def test_past_a_limit_the_refusal_names_it_and_needs_no_memory(backend):
    found = outcomes(backend, "requests")
    named = r"refused: .*(limit (of|is) \d|from [01] to \d|shape|do not match)"
    assert {name: text for name, text in found.items() if not re.match(named, text) or "out of" in text} == {}
    assert len(found) > 35


@pytest.mark.needs("linux")
def test_within_the_limits_memory_that_runs_out_is_an_error(backend):
    found = outcomes(backend, "within_limits")
    assert len(found) == 4
    for name, text in found.items():
        assert re.match(r"refused: .*(out of (host )?memory|past the limit)", text), (name, text)


@pytest.mark.needs("linux")
def test_numpy_draws_the_most_vertices_in_little_memory_and_can_be_interrupted():
    [text] = outcomes("numpy", "longest_draw").values()
    assert re.match("refused: this target lost its contents .*interrupted", text)
