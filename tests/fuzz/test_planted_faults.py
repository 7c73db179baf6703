"""The comparison can fail: each fault planted in the compiler is found by random programs."""

from random import Random

import pytest

from fuzz.programs import Program, generate
from fuzz.shrink import shrunk
from fuzz.trial import Trial
from isoshade import operations
from isoshade.frontend.python.checks.sharing import HelperSummary, Sharing
from isoshade.frontend.python.model import order, sequences
from isoshade.frontend.python.syntax import assignments, loops

_apply = operations.apply


def mistaking(row, other):
    return (
        operations,
        "apply",
        lambda name, *given, **more: _apply({row: other}.get(name, name), *given, **more),
    )


FAULTS = {
    "a bit operator mistaken": mistaking("bit_or", "bit_xor"),
    "an inclusive bound": mistaking("lt", "le"),
    "operands read late": (order, "after", lambda frame, earlier, node, copy=False: frame.evaluate(node)),
    "parallel assignment in turn": (assignments, "_disturbs", lambda frame, targets, value: False),
    "a bound read in each round": (sequences, "pinned", lambda frame, value, name: value),
    "else after break": (loops, "_unless_broken", lambda frame, exits, guarded, compile: compile()),
    "shared objects copied": (Sharing, "check", lambda self, function: HelperSummary()),
}


def first_wrong(trial):
    for first in range(0, 800, 16):
        for finding in trial.findings([generate(Random(seed), 6) for seed in range(first, first + 16)]):
            if finding.kind == "wrong on numpy":
                return finding
    return None


@pytest.fixture
def trial(numpy_device):
    return Trial([numpy_device])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found(fault, trial, monkeypatch):
    with monkeypatch.context() as planted:
        planted.setattr(*FAULTS[fault])
        finding = first_wrong(trial)
    assert finding
    assert trial.findings([finding.program]) == []


def test_a_finding_is_cut_down(trial, monkeypatch):
    monkeypatch.setattr(*FAULTS["a bit operator mistaken"])
    lines = ["def program(a, b, x, y, u, cells, points, at):", "x += 1", "if y < 9:", "    a = (a | 1) + b"]
    text = "\n    ".join([*lines, "return ivec4(a), vec4(y)\n"])
    (finding,) = trial.findings([Program(text, [(3, 2, 0.5, 1.0, 0)], "values", False)])
    assert shrunk(finding, trial).program.text.splitlines()[1:-1] == ["    a = a | 1"]
