"""Random use, briefly. For a long run, from tests/: `python -m trust.random_use --minutes 30`."""

from collections import Counter
from contextlib import closing
from random import Random

import pytest

from isoshade.api.core.buffers import BufferCore
from isoshade.runtime import encoder
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.merging import merged_draw
from trust.machine import STEPS, use_at_random
from trust.user import User


def test_every_back_end_does_as_the_model_does(backends):
    counts = Counter()
    use_at_random(backends, counts, first_seed=2, sequences=6, steps=70)
    assert min(counts[name] for name in ("draws", "reads", "refusals", "blunders")) > 0, counts


@pytest.mark.needs("extras")
def test_cpu_does_as_the_model_does():
    counts = Counter()
    use_at_random(["cpu"], counts, first_seed=2, sequences=6, steps=70)
    assert min(counts[name] for name in ("draws", "reads", "refusals", "blunders")) > 0, counts


def use_the_same_way_each_time(backends):
    """What Hypothesis draws from a seed depends on the modules that are loaded, so it may miss a fault."""
    for sequence in range(200):
        with closing(User(backends, Counter())) as user:
            user.random = Random(sequence)
            for step in user.random.choices(list(STEPS), list(STEPS.values()), k=120):
                getattr(user, step)()
            user.check_everything()


@pytest.mark.parametrize(
    ("owner", "name", "fault"),
    [
        (Encoder, "write", Encoder.append),  # which keeps the caller's array instead of a copy
        (BufferCore, "note_store", lambda *_: None),
    ],
)
def test_a_fault_that_all_back_ends_share_is_noticed(monkeypatch, owner, name, fault):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(Exception, match=r"Arrays are not equal|`indices` holds"):
        use_the_same_way_each_time(["numpy"])


def test_a_fault_in_merged_draws_is_noticed(monkeypatch, backends):
    if "vulkan" not in backends:
        pytest.skip("it needs a back end that merges draws")
    merges = []

    def merge_only_the_first(plan, pipeline, records, *rest):
        merges.append(len(records))
        return merged_draw(plan, pipeline, records[:1], *rest)

    monkeypatch.setattr(encoder, "merged_draw", merge_only_the_first)
    with pytest.raises(AssertionError, match="Arrays are not equal"):
        use_the_same_way_each_time(["vulkan", "numpy"])
    assert merges
