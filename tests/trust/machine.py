"""Hypothesis chooses the order of a user's steps, and cuts a failing sequence down."""

from random import Random

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from trust.user import User

# Hypothesis turns whole rules off for a sequence, so the steps that every sequence needs have several.
STEPS = {
    "draw": 4,
    "again": 4,
    "draw_batch": 2,
    "long_run": 2,
    "run_kernel": 2,
    "write_buffer": 2,
    "let_go": 2,
    "read_later": 2,
    **dict.fromkeys(["buffer", "texture", "target", "target_over_texture", "image_of_target", "view"], 1),
    **dict.fromkeys(["write_texture", "clear", "read_now", "collect_one", "flush", "blunder"], 1),
    **dict.fromkeys(["collect_garbage", "close_and_open", "batch", "read_as_tensor"], 1),
    **dict.fromkeys(["render_models", "play_toy", "differentiate", "differentiate_draws", "pull_back"], 1),
}


def _rule(step, name):
    def take(self, details):
        self.user.counts["steps"] += 1
        self.user.random = Random(f"{details} {name}")
        getattr(self.user, step)()

    take.__name__ = name
    return rule(details=st.integers(0, 2**32))(take)


def use_at_random(backends, counts, first_seed, sequences, steps, **options):
    """Raises on the first sequence that goes wrong."""

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            counts["sequences"] += 1
            self.user = User([*(name for name in backends if name != "numpy"), "numpy"], counts)

        def teardown(self):
            try:
                self.user.check_everything()
            finally:
                self.user.close()

    for step, weight in STEPS.items():
        for name in (step + "_" * copy for copy in range(weight)):
            setattr(Machine, name, _rule(step, name))
    chosen = settings(
        max_examples=sequences,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        **options,
    )
    run_state_machine_as_test(seed(first_seed)(Machine), settings=chosen)
