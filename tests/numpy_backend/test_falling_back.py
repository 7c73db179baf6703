"""With no driver on the machine, and without the extra `cpu`."""

import os

import pytest

from support.command_line import NO_DRIVERS, python

OPEN_TWICE = """
import isoshade as iso
print(iso.open().backend)
print(iso.open().backend)
"""


@pytest.fixture(autouse=True)
def without_llvmlite(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['llvmlite'] = None")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]))


@pytest.mark.needs("linux")
def test_open_falls_back_and_says_so_once():
    done = python("-W", "always", "-c", OPEN_TWICE, **NO_DRIVERS)
    assert done.stdout.split() == ["numpy", "numpy"], done.stderr
    assert done.stderr.count("the slow numpy back end is in use") == 1


@pytest.mark.needs("linux")
def test_the_command_says_so_in_one_line(tmp_path):
    done = python("-m", "isoshade", "render", "spin", "-o", tmp_path / "out.png", **NO_DRIVERS)
    assert done.returncode == 0, done.stderr
    [line] = done.stderr.splitlines()
    assert line.startswith("Warning: no graphics driver works")
    assert "isoshade backends" in line


def test_asking_for_it_by_name_draws_no_warning():
    done = python("-c", OPEN_TWICE, ISOSHADE_BACKEND="numpy", **NO_DRIVERS)
    assert (done.stdout.split(), done.stderr) == (["numpy", "numpy"], "")
