"""Random use, briefly. For a long run, from tests/: `python -m trust.random_use --minutes 30`."""

from collections import Counter

import pytest
from hypothesis import Phase

from isoshade.api.core.buffers import BufferCore
from isoshade.runtime import encoder
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.merging import merged_draw
from trust.machine import use_at_random


def test_every_back_end_does_as_the_model_does(backends):
    counts = Counter()
    use_at_random(backends, counts, first_seed=2, sequences=6, steps=70)
    assert min(counts[name] for name in ("draws", "reads", "refusals", "blunders")) > 0, counts


@pytest.mark.needs("extras")
def test_cpu_does_as_the_model_does():
    counts = Counter()
    use_at_random(["cpu"], counts, first_seed=2, sequences=6, steps=70)
    assert min(counts[name] for name in ("draws", "reads", "refusals", "blunders")) > 0, counts


def merge_only_the_first(plan, pipeline, records, *rest):
    return merged_draw(plan, pipeline, records[:1], *rest)


@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [
        (encoder, "merged_draw", merge_only_the_first),
        (Encoder, "write", Encoder.append),  # which keeps the caller's array instead of a copy
        (BufferCore, "note_store", lambda *_: None),
    ],
)
def test_a_fault_that_all_back_ends_share_is_noticed(monkeypatch, owner, name, fault):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(Exception, match=r"Arrays are not equal|`indices` holds"):
        use_at_random([], Counter(), first_seed=2, sequences=200, steps=120, phases=[Phase.generate])
