"""Devices that rasterise with kernels, and the judge that shares no code with them."""

import pytest

import isoshade as iso

CAN_RUN_KERNELS = ("vulkan", "cpu", "cuda")


@pytest.fixture(scope="module")
def device(backend):
    if backend not in CAN_RUN_KERNELS:
        pytest.skip(f"{backend} draws with a rasteriser of its own")
    with iso.open(backend, raster="kernels") as opened:
        yield opened


@pytest.fixture(scope="module")
def judge():
    with iso.open("numpy", raster="driver") as opened:
        yield opened
