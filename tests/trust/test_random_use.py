"""Random use, briefly. For a long run, from tests/: `python -m trust.random_use --minutes 30`."""

from collections import Counter
from contextlib import closing
from random import Random

import pytest

from isoshade.api.calls.batches import BatchPipeline
from isoshade.api.core.buffers import BufferCore
from isoshade.gradients import memory
from isoshade.models import renderer
from isoshade.runtime import encoder
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.merging import merged_draw
from isoshade.scenes.toys.playing import ToyPlayer
from isoshade.tensors import foreign
from trust.machine import STEPS, use_at_random
from trust.user import User

KINDS_OF_USE = (
    *("draws", "reads", "refusals", "blunders", "draws to batches", "tensors in", "tensors out"),
    *("draws of models", "frames of toys", "gradients"),
)


def take_steps(backends, steps, seed):
    """What Hypothesis draws from a seed depends on the modules that are loaded. These never change."""
    counts = Counter()
    with closing(User(backends, counts)) as user:
        user.random = Random(seed)
        for step in user.random.sample(steps, len(steps)):
            getattr(user, step)()
        user.check_everything()
    return counts


def take_every_step(backends):
    counts = take_steps(backends, [step for step, weight in STEPS.items() for _ in range(weight)], seed=1)
    assert [kind for kind in KINDS_OF_USE if not counts[kind]] == []


def search(backends, steps):
    for seed in range(200):
        take_steps(backends, steps * 10, seed)


def test_every_back_end_does_as_the_model_does(backends):
    take_every_step([*(name for name in backends if name != "numpy"), "numpy"])
    use_at_random(backends, Counter(), first_seed=2, sequences=3, steps=60)


@pytest.mark.needs("extras")
def test_cpu_does_as_the_model_does_and_keeps_tensors_as_a_gpu_would():
    take_every_step(["pretend", "numpy"])


def _with_rows_of_one_element(self, part, lengths, describe=BatchPipeline._describe):
    return describe(self, part, [min(length, 1) for length in lengths])


def _without_strides(self, tensor, dtype, writable, start=foreign._HostView.__init__):
    start(self, tensor, dtype, writable)
    del self.__array_interface__["strides"]


def _of_the_first_picture(inputs, count, facings=renderer.facings):
    return facings(inputs | {"visible": inputs["visible"][:count]}, count)


def _without_counting_anew(self, frame, restart=ToyPlayer._restart):
    restart(self, frame)
    self._first_index = 0


def _not_copied(source, shape=None, copy_of=memory.copy_of):
    return source if shape is None else copy_of(source, shape)


@pytest.mark.parametrize(
    ("owner", "name", "fault", "steps"),
    [
        (Encoder, "write", Encoder.append, ["write_buffer", "draw"]),  # which keeps the caller's array
        (BufferCore, "note_store", lambda *_: None, ["run_kernel", "draw", "again"]),
        (BatchPipeline, "_describe", _with_rows_of_one_element, ["draw_batch"]),
        (foreign._HostView, "__init__", _without_strides, ["write_buffer"]),
        (foreign._HostView, "__init__", _without_strides, ["clear", "read_as_tensor"]),
        (renderer, "facings", _of_the_first_picture, ["render_models"]),
        (ToyPlayer, "_restart", _without_counting_anew, ["play_toy", "target"]),
        (memory, "copy_of", _not_copied, ["differentiate", "write_buffer", "pull_back"]),
    ],
)
def test_a_fault_that_all_back_ends_share_is_noticed(monkeypatch, owner, name, fault, steps):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(Exception, match=r"Arrays are not equal|`indices` holds"):
        search(["numpy"], steps)


def test_a_fault_in_merged_draws_is_noticed(monkeypatch, backends):
    if "vulkan" not in backends:
        pytest.skip("it needs a back end that merges draws")
    merges = []

    def merge_only_the_first(plan, pipeline, records, *rest):
        merges.append(len(records))
        return merged_draw(plan, pipeline, records[:1], *rest)

    monkeypatch.setattr(encoder, "merged_draw", merge_only_the_first)
    with pytest.raises(AssertionError, match="Arrays are not equal"):
        search(["vulkan", "numpy"], ["long_run", "read_now"])
    assert merges
