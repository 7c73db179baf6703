"""The built-in back ends, held to the suite that ships."""

from typing import get_args

import pytest

import isoshade as iso
from isoshade.backend import Capability
from isoshade.conformance import cases, run_case

pytestmark = pytest.mark.with_cpu


@pytest.fixture(scope="module")
def device(backend):
    with iso.open(backend) as opened:
        yield opened


@pytest.mark.parametrize("case", cases(), ids=lambda case: case.name)
def test_case(device, case):
    result = run_case(case, device)
    assert result.verdict == ("passed" if case.declared_by(device.info) else "not declared"), result.reason


def test_every_capability_is_declared(device):
    lacking = {"layers"} if device.info.raster == "kernels" else {"batches"}
    if device.backend in ("vulkan", "gl"):  # the framework makes up for these
        lacking |= {"float_atomics"} if device.info.raster == "kernels" else {"float_atomics", "barycentrics"}
    if device.backend == "gl":
        lacking |= {"int64", "int64_atomics", "narrow_storage", "addresses"}
    assert device.info.capabilities == set(get_args(Capability)) - lacking
