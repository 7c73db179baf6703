"""The copier that back ends share moves exactly the bytes that it is given, whatever its threads do."""

import ctypes
import threading
from contextlib import closing

import numpy as np
import pytest

from isoshade.backend import Copier, copier


@pytest.fixture(autouse=True)
def _small_shares(monkeypatch):
    monkeypatch.setattr(copier, "_THREADS", 4)
    monkeypatch.setattr(copier, "_SHARE_BYTES", 100)


class Memory:
    """Moves of these sizes, each between two bytes that must stay zero."""

    def __init__(self, *sizes):
        self.sources = [np.random.default_rng(size).integers(1, 256, size, "u1") for size in sizes]
        self.destinations = [np.zeros(size + 2, "u1") for size in sizes]
        self.moves = [
            (destination.ctypes.data + 1, source.ctypes.data, source.size)
            for destination, source in zip(self.destinations, self.sources, strict=True)
        ]

    def is_copied(self):
        return all(map(np.array_equal, self.destinations, (np.pad(each, 1) for each in self.sources)))


def helpers():
    return {thread for thread in threading.enumerate() if thread.name == "isoshade-copy"}


@pytest.mark.parametrize(
    ("sizes", "threads"),
    [((), 0), ((199,), 0), ((200,), 1), ((7,) * 45, 2), ((1, 0, 999, 13), 3), ((3_000_001,), 3)],
)
def test_every_byte_arrives_and_the_threads_end(sizes, threads):
    before, memory = helpers(), Memory(*sizes)
    with closing(Copier()) as shared:
        shared.copy(memory.moves)
        assert memory.is_copied()
        assert len(helpers() - before) == threads
    assert helpers() <= before


def test_with_no_threads_to_be_had_the_caller_does_it_all(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    memory = Memory(5000)
    with closing(Copier()) as shared:
        shared.copy(memory.moves)
    assert memory.is_copied()


def test_ctrl_c_waits_for_the_other_threads(monkeypatch):
    memory, move, interrupted = Memory(5000), ctypes.memmove, threading.Event()

    def memmove(*arguments):
        if threading.current_thread() is not threading.main_thread():
            interrupted.wait()
        move(*arguments)
        if not interrupted.is_set():
            interrupted.set()
            raise KeyboardInterrupt

    monkeypatch.setattr(ctypes, "memmove", memmove)
    with closing(Copier()) as shared:
        with pytest.raises(KeyboardInterrupt):
            shared.copy(memory.moves)
        assert memory.is_copied()


def test_each_step_is_reported_in_order_to_the_caller_once_it_has_arrived():
    steps, reports = [Memory(5000), Memory(150), Memory(), Memory(300, 7)], []

    def note(number):
        reports.append((number, steps[number].is_copied(), threading.current_thread()))

    with closing(Copier()) as shared:
        shared.copy_in_steps([step.moves for step in steps], note)
    assert reports == [(number, True, threading.current_thread()) for number in range(4)]


def test_no_thread_is_still_copying_when_a_report_raises():
    steps = [Memory(5000), Memory(3_000_001)]
    with closing(Copier()) as shared:
        with pytest.raises(ZeroDivisionError):
            shared.copy_in_steps([step.moves for step in steps], lambda number: 1 / number)
        assert steps[1].is_copied()
