"""Vulkan with kernels, held to all that the drivers' rasterisers are. `cpu` and `cuda` have no other."""

import pytest

import isoshade as iso
from isoshade.conformance import cases, run_case


@pytest.fixture(scope="module")
def vulkan(backends):
    if "vulkan" not in backends:
        pytest.skip("--backend leaves Vulkan out")
    with iso.open("vulkan", raster="kernels") as opened:
        yield opened


@pytest.mark.parametrize("case", cases(), ids=lambda case: case.name)
def test_case(vulkan, case):
    result = run_case(case, vulkan)
    assert result.verdict == ("passed" if case.declared_by(vulkan.info) else "not declared"), result.reason
