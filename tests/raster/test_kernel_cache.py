"""Pipelines that are alike share kernels, which outlive them only for a while."""

from types import SimpleNamespace

import numpy as np
import pytest

from isoshade.raster import kernel_cache
from support.host_shaders import COVER, placed, solid


@pytest.mark.with_cpu
def test_a_pipeline_that_is_made_again_loads_no_kernel_and_outlives_the_first(device, monkeypatch):
    target = device.target(4, 4, format="r32f")
    first, second, adding = (device.pipeline(placed, solid, blend=blend) for blend in (None, None, "add"))
    target.draw(first, position=COVER, color=(1, 0, 0, 0))
    target.draw(adding, position=COVER, color=(2, 0, 0, 0))
    np.testing.assert_array_equal(target.read(), 3)
    target.draw(first, position=COVER, color=(1, 0, 0, 0))
    device.wait()
    monkeypatch.setattr(kernel_cache, "cached_program", lambda *_: pytest.fail("a kernel was loaded"))
    monkeypatch.setattr(kernel_cache, "MOST_UNUSED", 0)
    for number, dropped in enumerate((first, adding)):
        target.draw(second, position=COVER, color=(number, 0, 0, 0))
        dropped.release()
        device.wait()
        np.testing.assert_array_equal(target.read(), number)


def test_only_the_oldest_unused_kernels_are_released(monkeypatch):
    monkeypatch.setattr(kernel_cache, "cached_program", lambda key, _: key.split()[0])
    monkeypatch.setattr(kernel_cache, "MOST_UNUSED", 2)
    made, released = [], []
    info = SimpleNamespace(needed_workarounds=())
    cache = kernel_cache.KernelCache(
        SimpleNamespace(
            info=info, create_kernel=lambda name: made.append(name) or name, release=released.append
        )
    )
    assert [cache.take(key, None) for key in "aabcd"] == [*"aabcd"]
    for key in "abc":
        cache.give_back(key)
    cache.take("b", None)
    for key in "dab":
        cache.give_back(key)
    assert (made, released) == ([*"abcd"], [*"cd"])
