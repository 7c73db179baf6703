"""A test that takes `pair` runs on the pretend GPU, and on each back end with each library."""

import os

import numpy as np
import pytest

import isoshade as iso
from support.tensor_libraries import LIBRARIES, Plain, pretend_gpu

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX takes most of the GPU


def pytest_generate_tests(metafunc):
    if "pair" in metafunc.fixturenames:
        backends = metafunc.config.getoption("backend") or ("vulkan", "gl", "numpy", "cpu")
        names = [f"{backend}-{library}" for backend in backends for library in LIBRARIES]
        metafunc.parametrize("pair", ["pretend", *names], indirect=True)


@pytest.fixture
def pair(request):
    """A device and a tensor library."""
    if request.param == "pretend":
        device, library = pretend_gpu()
    else:
        backend, name = request.param.rsplit("-", 1)
        library, device = LIBRARIES[name](), iso.open(backend)
        if type(library) is Plain and device.core.tensors:
            library.from_dlpack = lambda exporter: library.tensor(np.from_dlpack(exporter, device="cpu"))
    with device:
        yield device, library


@pytest.fixture
def pretend():
    device, library = pretend_gpu()
    with device:
        yield device, library, device.driver.tensors


@pytest.fixture
def torch_on_cuda(backends):
    if "cuda" not in backends:
        pytest.skip("needs an NVIDIA GPU, and --backend cuda")
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    with iso.open("cuda") as device:
        yield device, torch


@pytest.fixture(params=["pretend", "cuda"])
def on_gpu(request):
    """A device, and a library whose tensors are on it."""
    if request.param == "cuda":
        yield request.getfixturevalue("torch_on_cuda")[0], LIBRARIES["torch"]()
    else:
        yield request.getfixturevalue("pretend")[:2]
