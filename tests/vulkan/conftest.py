"""Fixtures that make the device at hand pass for other kinds, so that every path runs on it."""

import pytest

from isoshade_vulkan.device.physical import PhysicalDevice
from support.vulkan_rig import Rig, Spy


def discrete(physical, traits):
    """Where there is no queue for copies only, the main one stands in."""
    family = physical.main_family() if traits.copy_family is None else traits.copy_family
    return traits._replace(
        unified=False, mappable=False, poll=True, copy_family=family, built_for_compute=False
    )


def minimal(_, traits):
    features = traits.features & {"robustBufferAccess"}
    return traits._replace(
        features=features, bresenham=False, poll=False, import_alignment=None, copy_family=None
    )


KINDS = {
    "native": lambda _, traits: traits,
    "discrete": discrete,
    "discrete without import": lambda *found: discrete(*found)._replace(import_alignment=None),
    "built for compute": lambda *found: discrete(*found)._replace(built_for_compute=True),
    "minimal": minimal,
}


@pytest.fixture(autouse=True)
def drivers_rasteriser(monkeypatch):
    """These tests are of Vulkan's own passes, which a data-centre GPU would not use by default."""
    monkeypatch.setenv("ISOSHADE_RASTER", "driver")


@pytest.fixture
def pose_as(monkeypatch):
    """Devices opened afterwards are of this kind, with these traits changed."""
    real = PhysicalDevice.traits

    def pose(kind, **changes):
        monkeypatch.setattr(
            PhysicalDevice, "traits", lambda self: KINDS[kind](self, real(self))._replace(**changes)
        )

    return pose


@pytest.fixture
def rig():
    with Rig() as opened:
        yield opened


@pytest.fixture(params=KINDS)
def kind(request, pose_as):
    pose_as(request.param)


@pytest.fixture
def each_rig(kind):
    with Rig() as opened:
        yield opened


@pytest.fixture
def spy(monkeypatch):
    return Spy(monkeypatch)
