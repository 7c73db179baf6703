import pytest

from support.llvm_kit import bare_driver, llvm_backends


def pytest_ignore_collect(config):
    """These tests import llvmlite and cuda-bindings."""
    return "extras" in config.getoption("without") or None


def pytest_generate_tests(metafunc):
    if "driver" in metafunc.fixturenames:
        metafunc.parametrize("driver", llvm_backends(metafunc.config), indirect=True, scope="module")


@pytest.fixture(scope="module")
def driver(request):
    with bare_driver(request.param) as opened:
        yield opened


@pytest.fixture(scope="module")
def cpu():
    with bare_driver("cpu") as opened:
        yield opened


@pytest.fixture
def cuda(monkeypatch):
    from isoshade_llvm.cuda import api, driver, graphs, launching, memory, reads, tensors, writes
    from support.fake_cuda import FakeCuda

    fake = FakeCuda()
    for module in (api, driver, graphs, launching, memory, reads, tensors, writes):
        monkeypatch.setattr(module, "cu", fake)
    # A fake GPU must not keep the rest of the suite from forking.
    monkeypatch.setattr("isoshade.runtime.open_devices.note_adapters", lambda adapters: None)
    yield fake
    assert fake.held == []
