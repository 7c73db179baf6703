"""Which back end and which rasteriser `iso.open` chooses."""

import pytest

import isoshade as iso
from isoshade.api.opening import open_with
from isoshade.backend import Adapter, Backend
from isoshade.runtime import open_devices


@pytest.fixture(autouse=True)
def _no_real_hardware(monkeypatch):
    monkeypatch.setattr(open_devices, "_hardware", {})
    monkeypatch.delenv("ISOSHADE_RASTER", raising=False)


def stand_in(name, rank, needs_driver=True, hardware=False, **info):
    """A back end that is numpy's but for what it says of itself."""

    def open(_):
        driver = iso.plugins.backend("numpy").open(None)
        driver.info = driver.info._replace(adapter=Adapter(0, name, hardware), **info)
        return driver

    return Backend(name, 1, list, open, rank, needs_driver=needs_driver)


@pytest.mark.parametrize(
    ("installed", "gpu", "chosen", "tried"),
    [
        ("cpu vulkan gl cuda numpy", "vulkan", "vulkan", "vulkan"),
        ("cpu vulkan gl cuda numpy", "cuda", "cuda", "vulkan gl cuda"),
        ("cpu vulkan gl numpy", None, "cpu", "vulkan gl cpu"),
        ("vulkan gl numpy", None, "vulkan", "vulkan gl"),
        ("cpu numpy", None, "cpu", "cpu"),
    ],
)
def test_hardware_comes_first_then_the_cpu_then_software_drivers(installed, gpu, chosen, tried):
    ranks, opened = {"cpu": 5, "vulkan": 10, "gl": 20, "cuda": 30, "numpy": 90}, []
    backends = [
        stand_in(each, ranks[each], each not in ("cpu", "numpy"), each == gpu) for each in installed.split()
    ]
    with open_with(lambda backend: opened.append(backend.name) or backend.open(None), backends) as device:
        assert (device.backend, opened) == (chosen, tried.split())


def opened(raster=None, **info):
    return open_with(lambda backend: backend.open(None), [stand_in("mine", 50, **info)], raster)


@pytest.mark.parametrize(
    ("raster", "info", "expected"),
    [
        (None, {}, "driver"),
        (None, {"graphics": False}, "kernels"),
        (None, {"prefers_kernels": True}, "kernels"),
        (None, {"prefers_kernels": True, "capabilities": frozenset()}, "driver"),
        ("driver", {"prefers_kernels": True}, "driver"),
        ("kernels", {}, "kernels"),
    ],
)
def test_the_rasteriser_follows_the_kind_of_device(raster, info, expected):
    with opened(raster, **info) as device:
        assert device.info.raster == expected


def test_the_environment_chooses_a_rasteriser_unless_the_call_does(monkeypatch):
    monkeypatch.setenv("ISOSHADE_RASTER", "kernels")
    with opened() as first, opened("driver") as second:
        assert (first.info.raster, second.info.raster) == ("kernels", "driver")


def test_a_rasteriser_that_a_device_cannot_have_is_refused_by_name():
    with pytest.raises(iso.Unsupported, match="addresses"):
        opened(
            "kernels", capabilities=iso.plugins.backend("numpy").open(None).info.capabilities - {"addresses"}
        )
    with pytest.raises(iso.Unsupported, match="no rasteriser of its own"):
        opened("driver", graphics=False)
    with pytest.raises(iso.Error, match="unknown rasteriser 'kernel'; did you mean 'kernels'"):
        opened("kernel")
