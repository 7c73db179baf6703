"""`iso_device`, as a user's own test run sees it."""

import re

import pytest

from support.command_line import python

TOY_BACKEND = """\
import isoshade as iso
from isoshade.backend import Backend, hookimpl

class Toy:
    @hookimpl
    def isoshade_backends(self):
        def refuse(*arguments):
            raise iso.BackendUnavailable("it has no battery")

        return [Backend("toy", 1, refuse, refuse)]

added = iso.plugins.added(Toy())
added.__enter__()
"""

USERS_TEST = """\
import pytest

@pytest.fixture
def target(iso_device):
    return iso_device.target(1, 1)

def test_it(target, iso_device, request):
    assert request.node.name == f"test_it[{iso_device.backend}]"
    target.clear((1, 0, 1, 1))
    assert target.read().tolist() == [[[255, 0, 255, 255]]]
"""


@pytest.fixture
def run_pytest(workdir):
    def run(source, *options):
        (workdir / "test_user.py").write_text(source)
        output = python("-m", "pytest", "-v", "-rs", "test_user.py", *options).stdout
        return dict(re.findall(r"::test_it\[?(\w*)\]? (\w+)", output)), output

    return run


def test_every_back_end_takes_a_turn_and_an_unavailable_one_is_skipped(run_pytest, backends):
    results, output = run_pytest(TOY_BACKEND + USERS_TEST)
    assert results.items() >= ({"toy": "SKIPPED"} | dict.fromkeys(backends, "PASSED")).items()
    assert "toy is unavailable: it has no battery" in output


def test_the_option_narrows_it_and_a_named_back_end_must_open(run_pytest, backends):
    options = (f"--iso-backend={name}" for name in (backends[0], "toy", "vulcan"))
    results, output = run_pytest(TOY_BACKEND + USERS_TEST, *options)
    assert results == {backends[0]: "PASSED", "toy": "ERROR", "vulcan": "ERROR"}
    assert "did you mean 'vulkan'?" in output


def test_an_unrelated_run_imports_nothing_of_isoshades_but_the_plugin(run_pytest):
    check = "assert [name for name in sys.modules if 'isoshade' in name] == ['isoshade_pytest']"
    source = f"import sys\ndef test_it():\n    {check}"
    results, output = run_pytest(source)
    assert results == {"": "PASSED"}, output


def test_the_rasteriser_can_be_chosen(run_pytest, monkeypatch):
    monkeypatch.setenv("ISOSHADE_RASTER", "kernels")
    source = "def test_it(iso_device):\n    assert iso_device.info.raster == 'driver'"
    _, output = run_pytest(source, "--iso-backend=numpy", "--iso-raster=driver")
    assert "test_it[numpy-driver] PASSED" in output
