"""Fixtures and options for the whole suite. Only an option, or the operating system, skips a test."""

import gc
import os
import signal
import sys
import tempfile

import pytest

import isoshade as iso
from support.validators import EmittedCode

BUILT_IN_BACKENDS = ("vulkan", "gl", "numpy")
# `cpu` takes a second to compile a pipeline, so by default only the tests marked `with_cpu` get it.
SLOW_TO_COMPILE = ("cpu",)
# Compiling makes many objects that soon go. At Python's own threshold, the collector visits most of them.
OBJECTS_BETWEEN_COLLECTIONS = 20_000

# What a machine may lack. A test that cannot do without one is marked `needs("name")`.
FACILITIES = {
    "validation": "the Vulkan validation layer",
    "checkers": "spirv-val, spirv-dis and glslangValidator",
    "display": "Xvfb and xdotool",
    "index": "a package index, and git",
    "extras": "the optional and development packages, such as av, distributed, ipykernel and mypy",
    "posix": "POSIX's fork, signals, terminals, links and permissions",
    "linux": "Linux's /proc, EGL and drivers",
}
NOT_ON_THIS_SYSTEM = {"linux": [], "win32": ["posix", "linux"]}.get(sys.platform, ["linux"])


def pytest_addoption(parser):
    parser.addoption(
        "--backend",
        action="append",
        metavar="NAME",
        help="test only this back end; may be repeated (default: every built-in one)",
    )
    parser.addoption(
        "--all-cases",
        action="store_true",
        help="run all of Khronos's cases on the drivers, which are slow to compile them (default: a sample)",
    )
    parser.addoption(
        "--ptxas",
        action="store_true",
        help="have NVIDIA's assembler check the cuda back end's code; it needs the extra `ptxas`",
    )
    parser.addoption(
        "--metal",
        action="store_true",
        help="have spirv-cross translate every SPIR-V module that the tests emit to Metal",
    )
    parser.addoption("--wayland", action="store_true", help="run the tests that need Weston")
    parser.addoption(
        "--without",
        action="append",
        default=NOT_ON_THIS_SYSTEM,
        choices=list(FACILITIES),
        help="do without something that this machine lacks; may be repeated. "
        + "; ".join(f"{name}: {meaning}" for name, meaning in FACILITIES.items()),
    )


def pytest_configure(config):
    # A background job inherits SIGINT ignored. Tests send it, to this process and to its children.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "needs(*names): skipped by --without NAME")
    config.addinivalue_line("markers", "with_cpu: the `backend` fixture also gives `cpu`")
    if "validation" in config.getoption("without"):
        os.environ["ISOSHADE_VALIDATE"] = "0"
    os.environ.setdefault("ISOSHADE_VALIDATE", "1")
    os.environ.pop("ISOSHADE_BACKEND", None)
    if not hasattr(config, "workerinput"):  # xdist's workers inherit it, and so share what they compile
        cache = tempfile.TemporaryDirectory(prefix="isoshade-cache-")  # never the user's own
        config.add_cleanup(cache.cleanup)
        os.environ["ISOSHADE_CACHE"] = cache.name
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if "checkers" not in config.getoption("without"):
        config.pluginmanager.register(EmittedCode(metal=config.getoption("metal")))


def pytest_collection_modifyitems(config, items):
    for item in items:
        for name in {name for mark in item.iter_markers("needs") for name in mark.args}:
            if name not in FACILITIES:
                raise pytest.UsageError(f"{item.nodeid} needs {name!r}; choose from {list(FACILITIES)}")
            if name in config.getoption("without"):
                item.add_marker(pytest.mark.skip(reason=f"running without {FACILITIES[name]}"))


def chosen_backends(config, test=None):
    has_cpu = test and test.get_closest_marker("with_cpu") and "extras" not in config.getoption("without")
    return tuple(config.getoption("backend") or BUILT_IN_BACKENDS + (SLOW_TO_COMPILE if has_cpu else ()))


def pytest_generate_tests(metafunc):
    marks = metafunc.definition.iter_markers("parametrize")
    named_by_test = any("backend" in _argument_names(mark) for mark in marks)
    if "backend" in metafunc.fixturenames and not named_by_test:
        metafunc.parametrize("backend", chosen_backends(metafunc.config, metafunc.definition), scope="module")


def _argument_names(mark):
    names = mark.args[0]
    return names.replace(",", " ").split() if isinstance(names, str) else names


@pytest.fixture(scope="module", autouse=True)
def earlier_objects_frozen():
    """Hides from the garbage collector what pytest and earlier files hold. It is slow to search all that."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def backends(pytestconfig):
    """The names of all the back ends under test, for tests that compare them."""
    return chosen_backends(pytestconfig)


@pytest.fixture
def device(backend):
    """A fresh device on each back end in turn. One that cannot open fails the test."""
    with iso.open(backend) as opened:
        yield opened


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """An empty current folder for a user's files. What is imported from it is forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield tmp_path
    for name in set(sys.modules) - before:
        if str(getattr(sys.modules[name], "__file__", "")).startswith(str(tmp_path)):
            del sys.modules[name]
