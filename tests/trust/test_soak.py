"""The soak, briefly. For the whole of it, from tests/: `python -m trust.soak`."""

import pytest

from isoshade.runtime.queue import Queue
from trust.soak import soak

pytestmark = pytest.mark.needs("linux")


def growth(kind, backend, rounds):
    """Over so many rounds. Resident memory is left to the full soak: it is too coarse for so few.

    xdist's thread keeps a few objects when a message reaches it. A leak shows in the next rounds too.
    """
    _, before, after, later = soak(kind, backend, 4 * rounds, parts=4)
    grown = {name: getattr(after, name) - getattr(before, name) for name in before._fields[1:]}
    grown["python_objects"] = min(grown["python_objects"], later.python_objects - after.python_objects)
    return grown


@pytest.mark.parametrize(("kind", "rounds"), [("frames", 200), ("pipelines", 8), ("devices", 3)])
@pytest.mark.with_cpu
def test_objects_files_and_threads_stay_flat(backend, monkeypatch, kind, rounds):
    if backend == "vulkan":  # a cache that would take 10,000 frames to fill
        monkeypatch.setattr("isoshade_vulkan.objects.descriptors.REMEMBERED", 4)
    grown = growth(kind, backend, rounds)
    assert grown.pop("python_objects") < rounds
    assert max(grown.values()) <= 0, grown


def test_a_leak_is_noticed(monkeypatch):
    kept, flush = [], Queue.flush
    monkeypatch.setattr(Queue, "flush", lambda queue, wait=False: (kept.append(queue), flush(queue, wait)))
    assert growth("devices", "numpy", 4)["python_objects"] >= 4
