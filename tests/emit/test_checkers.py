"""A checker that runs away fails its test, and not the machine."""

import sys

import pytest

from support import validators


@pytest.mark.parametrize(
    ("limit", "most", "program", "said"),
    [
        ("MOST_KIB", 200_000, "bytearray(400 << 20)", "MemoryError"),
        ("MOST_CPU_SECONDS", 1, "while True: pass", "too much memory or time"),
        ("MOST_SECONDS", 0.2, "import time; time.sleep(600)", "did not finish"),
    ],
)
def test_it_is_stopped_at_each_limit(monkeypatch, limit, most, program, said):
    monkeypatch.setattr(validators, limit, most)
    passed, report = validators.run_checker(sys.executable, "-c", program)
    assert not passed
    assert said in report
