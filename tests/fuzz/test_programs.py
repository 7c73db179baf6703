"""Random well-typed programs give exactly CPython's answers."""

from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fuzz import judge
from fuzz.programs import Program, generate
from fuzz.shrink import shrunk
from fuzz.trial import Trial
from isoshade.frontend.python.checks.sharing import HelperSummary, Sharing

repeatable = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


@settings(repeatable, max_examples=100)
@given(st.builds(generate, st.randoms(), st.integers(1, 8)))
def test_programs_that_hypothesis_steers(numpy_device, program):
    """One at a time, so that Hypothesis can shrink them. That is too slow for a driver."""
    assert list(map(str, Trial([numpy_device]).findings([program]))) == []


@pytest.mark.with_cpu
def test_seeded_programs(device):
    trial, random = Trial([device]), Random(device.backend)
    for _ in range(6):
        for finding in trial.findings([generate(random, 6) for _ in range(16)]):
            pytest.fail(str(shrunk(finding, trial)))
    assert trial.counts["compared"] >= 75


def test_few_programs_are_refused_or_cannot_be_judged(numpy_device, monkeypatch):
    trial = Trial([numpy_device])
    assert trial.findings([generate(Random(seed), 6) for seed in range(240)]) == []
    counts = trial.counts
    assert len(trial.refused) <= counts["generated"] / 8
    assert counts["values refused"] + counts["copies refused"] <= 2
    assert counts["compared"] >= 0.8 * counts["generated"]
    assert counts["rows"] >= 4 * counts["compared"]

    monkeypatch.setattr(Sharing, "check", lambda self, function: HelperSummary())
    wrong_if_accepted = Trial([numpy_device]).findings(trial.refused)
    assert len(trial.refused) / 2 < len(wrong_if_accepted)


@pytest.mark.parametrize(
    ("statements", "is_judged"),
    [
        ("a = a * 2**29 // 2**29", True),
        ("a = a * 2**30 // 2**30", False),
        ("x = x / 64 * 64", True),
        ("x = x / 256 * 256", False),
        ("x = x * 3 / 3", False),
        ("x *= 65536; x /= 65536", False),
        ("x = iso.dot(vec2(4000), vec2(x, -x))", False),
        ("a = sum([a for _ in range(2)], 2**31 - 5) - 9", False),
    ],
)
def test_the_judge_sees_what_is_lost_on_the_way(statements, is_judged):
    text = f"def program(a, b, x, y, u, cells, points, at):\n    {statements}\n    return a, x\n"
    assert bool(judge.answers(Program(text, [(3, 0, 1.5, 0.0, 0)], "values", False))) == is_judged
