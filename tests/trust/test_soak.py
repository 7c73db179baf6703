"""The soak, briefly. For the whole of it, from tests/: `python -m trust.soak`."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from isoshade.runtime.queue import Queue
from trust.soak import growth

pytestmark = pytest.mark.needs("linux")


@pytest.mark.parametrize(("kind", "rounds"), [("frames", 600), ("pipelines", 24), ("devices", 9)])
@pytest.mark.with_cpu
def test_objects_files_and_threads_stay_flat(backend, kind, rounds):
    """In a process of its own, since xdist's thread keeps a few objects when a message reaches it."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        grown = process.submit(growth, kind, backend, rounds).result()
    assert grown.pop("python_objects") < rounds // 3
    assert max(grown.values()) <= 0, grown


def test_a_leak_is_noticed(monkeypatch):
    kept, flush = [], Queue.flush
    monkeypatch.setattr(Queue, "flush", lambda queue, wait=False: (kept.append(queue), flush(queue, wait)))
    assert growth("devices", "numpy", 12)["python_objects"] >= 4
