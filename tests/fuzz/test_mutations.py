"""Random programs with mutation and None give CPython's answers, or are refused for what they share."""

from random import Random

import pytest

import isoshade as iso
from fuzz.mutations import generate
from isoshade.frontend.python.calls import references
from isoshade.frontend.python.checks import sharing
from isoshade.testing.evaluate import evaluate_many
from support.python_judge import define, difference

_SHARED = ("would also change", "may be replaced while")


def outcome(seed, device):
    text = generate(Random(seed))
    function = define(text)["f"]
    try:
        found = evaluate_many(function, [(0,), (1,)], backend=device)
    except iso.ShaderError as error:
        assert all(any(map(each.message.count, _SHARED)) for each in (error, *error.others)), text
        return "refused"
    return "wrong" if difference(found, [function(0), function(1)]) else "right"


def test_seeded_programs(device):
    random = Random(device.backend)
    outcomes = {seed: outcome(seed, device) for seed in random.sample(range(10**6), 60)}
    assert [seed for seed, found in outcomes.items() if found == "wrong"] == []
    assert list(outcomes.values()).count("right") >= 25


@pytest.mark.parametrize(
    "fault",
    [
        (references, "_changed_parts", lambda changes: []),
        (sharing, "stored_through", lambda source, steps: None),
    ],
    ids=["nothing copied back", "aliases overlooked"],
)
def test_a_planted_fault_is_found(fault, numpy_device, monkeypatch):
    monkeypatch.setattr(*fault)
    assert any(outcome(seed, numpy_device) == "wrong" for seed in range(300))
