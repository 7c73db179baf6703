"""The command works, and its checks can fail. Nothing here depends on how long anything takes."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.contender import Contender, Failure
from benchmarks.race import Outcome, Race, Timing
from benchmarks.workloads.frames import Frame, spin_picture


def test_the_command_times_a_row_beside_a_peer(backend, tmp_path):
    options = ["--peer", backend, "--peer", "moderngl", "--rounds", "2", "--seconds", "0", "--timeout", "600"]
    command = [sys.executable, "-m", "tests.benchmarks", "frame-256", *options, "--json", tmp_path / "out"]
    table = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert f"| Row | isoshade {backend} | moderngl | Target |" in table
    assert "| `frame-256` " in table
    [row] = json.loads((tmp_path / "out").read_text())["rows"]
    assert not row["failures"]
    for line in ("bare", "consumed"):
        assert {name: len(each["rounds"]) for name, each in row[line].items()} == {backend: 2, "moderngl": 2}
        assert row[line][backend]["ratio"]["peer"] == "moderngl"


def test_wrong_pixels_get_no_time_and_the_next_row_still_runs(backend):
    wrong = Frame((64, 64))
    wrong.expected = [[spin_picture(angle + 0.05, wrong.size)] for angle in wrong.inputs]
    with closing(Contender(backend, timeout=600)) as contender:
        contender.introduce()
        failed, passed = (Race([contender], job).run(1, 0) for job in (wrong, Frame((64, 64))))
    assert "of the pixels are wrong" in failed.failures[backend]
    assert failed.timings == {False: {}, True: {}}
    assert not passed.failures
    assert backend in passed.timings[False]


@pytest.mark.parametrize(("name", "message"), [("SIGKILL", "crashed"), ("SIGSTOP", "no answer")])
@pytest.mark.needs("posix")
def test_a_contender_that_crashes_or_hangs_is_reported(name, message):
    before = set(multiprocessing.active_children())
    with closing(Contender("moderngl", timeout=600 if message == "crashed" else 0)) as contender:
        [process] = set(multiprocessing.active_children()) - before
        os.kill(process.pid, getattr(signal, name))
        with pytest.raises(Failure, match=message):
            contender.introduce()
        assert not process.is_alive()


def test_ratios_pair_the_rounds_with_those_of_the_fastest_peer():
    rounds = {"vulkan": [1, 2, 4], "gl": [1, 1, 1], "moderngl": [9, 9, 9], "zengl": [3, 4, 4]}
    outcome = Outcome({False: {name: Timing("read", each) for name, each in rounds.items()}})
    assert outcome.ratio("vulkan") == ("zengl", 2, 1, 3)
    assert outcome.ratio("vulkan", peer="moderngl") == ("moderngl", 4.5, 2.25, 9)
    assert outcome.ratio("vulkan", peer="wgpu") is None
