"""A device that has the kernel rasteriser. Compiling takes most of the time, so there is only one."""

import numpy as np
import pytest

import isoshade as iso


@pytest.fixture(scope="module")
def device(pytestconfig):
    usual = "vulkan" if "extras" in pytestconfig.getoption("without") else "cpu"
    chosen = [
        each for each in pytestconfig.getoption("backend") or [usual] if each in ("vulkan", "cpu", "cuda")
    ]
    if not chosen:
        pytest.skip("these back ends draw with a rasteriser of their own")
    with iso.open(chosen[0], raster="kernels") as opened:
        yield opened


@pytest.fixture
def random():
    """A generator for each test, so that its numbers do not depend on which tests ran before it."""
    return np.random.default_rng(1)
