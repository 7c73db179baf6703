from collections import Counter

import pytest

import isoshade as iso
from isoshade_gl.raw.functions import Functions


@pytest.fixture(autouse=True)
def _chosen(backends):
    if "gl" not in backends:
        pytest.skip("--backend leaves OpenGL out")


@pytest.fixture
def device():
    with iso.open("gl") as opened:
        yield opened


@pytest.fixture
def mesa(device):
    if "Mesa" not in device.info.version:
        pytest.skip(f"this relies on Mesa, and the driver is {device.info.version}")


@pytest.fixture
def calls(monkeypatch):
    """Counts the raw calls of devices opened afterwards, which do not validate."""
    counts, start = Counter(), Functions.__init__

    def counted(name, function):
        def call(*arguments):
            counts[name] += 1
            return function(*arguments)

        return call

    def spy(functions, load, _validate):
        start(functions, load, False)
        vars(functions).update({name: counted(name, each) for name, each in vars(functions).items()})

    monkeypatch.setattr(Functions, "__init__", spy)
    return counts
