"""Random use, briefly. For a long run, from tests/: `python -m trust.random_use --minutes 30`."""

from collections import Counter

import pytest
from hypothesis import Phase

from isoshade.api.buffer import Buffer
from isoshade.runtime.queue import Queue
from trust.machine import use_at_random


def test_every_back_end_does_as_the_model_does(backends):
    counts = Counter()
    use_at_random(backends, counts, first_seed=2, sequences=6, steps=70)
    assert min(counts[name] for name in ("draws", "reads", "refusals", "blunders")) > 0, counts


@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [
        (Queue, "lengthen_run", lambda *_: None),
        (Queue, "write", Queue.append),  # which keeps the caller's array instead of a copy
        (Buffer, "_lend_to_shader", lambda _: None),
    ],
)
def test_a_fault_that_all_back_ends_share_is_noticed(monkeypatch, owner, name, fault):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(Exception, match=r"Arrays are not equal|`indices` holds"):
        use_at_random([], Counter(), first_seed=2, sequences=200, steps=120, phases=[Phase.generate])
