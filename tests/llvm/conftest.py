import pytest

from support.llvm_kit import bare_driver, llvm_backends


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
