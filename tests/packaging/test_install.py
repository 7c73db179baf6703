"""What a stranger gets: an install outside the checkout, with only the declared dependencies."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import Image

from isoshade_gallery import REFERENCE
from support.command_line import NO_DRIVERS
from support.project import ROOT, python_blocks

pytestmark = pytest.mark.needs("index", "extras", "linux")

USERS_TEST = """\
from isoshade.testing import assert_scene
from isoshade_gallery.spin import spin

def test_spin(iso_device):
    assert_scene(spin, iso_device)
"""


def run(folder, *command, **variables):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "MYPYPATH")
    }
    done = subprocess.run(
        [*map(str, command)], cwd=folder, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_draws_the_references(home, backends):
    programs = home / "venv" / "bin"
    assert run(home, programs / "python", "-c", "import isoshade; print(isoshade.__file__)").startswith(
        str(home)
    )
    for scene, reference in {"spin": "spin_0.png", "rgb": "vkguide.png", "legacy": "ogl4.png"}.items():
        for backend in (*backends, None):
            # With nothing on the PATH, no outside compiler can be helping.
            command = programs / "isoshade", "render", scene, "-o", "out.png"
            if backend:
                run(home, *command, "--backend", backend, PATH="")
            else:
                run(home, *command, PATH="", **NO_DRIVERS)
            actual, expected = (
                np.asarray(Image.open(path), int) for path in (home / "out.png", REFERENCE / reference)
            )
            assert actual.shape == expected.shape
            assert np.abs(actual - expected).max() <= 1, (scene, backend)
    run(home, programs / "isoshade", "parity", "rgb", "--backend", backends[0])


def test_a_wheel_and_a_git_url_install_render_and_type_check(tmp_path, backends):
    """One test, so that the dependencies are installed once."""
    run(ROOT, sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", tmp_path)
    [sdist] = tmp_path.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    source = tmp_path / sdist.name.removesuffix(".tar.gz")
    run(source, sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path)
    [wheel] = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    packages = {name.partition("/")[0] for name in names if ".dist-info/" not in name}
    assert packages == {path.parent.name for path in ROOT.glob("*/isoshade*/__init__.py")}
    assert all(f"{package}/py.typed" in names for package in packages)
    assert any(name.endswith("/licenses/LICENSE") for name in names)

    home = tmp_path / "home"
    shutil.copytree(ROOT / "tests/packaging/programs", home)
    (home / "readme.py").write_text(python_blocks("README.md")[0])
    python = home / "venv/bin/python"
    pip = (sys.executable, "-m", "pip", "--python", python)
    run(home, sys.executable, "-m", "venv", "--without-pip", "venv")
    run(home, *pip, "install", "--no-compile", wheel)
    assert_draws_the_references(home, backends)
    run(home, sys.executable, "-m", "mypy", "--strict", "--python-executable", python, *home.glob("*.py"))

    run(home, *pip, "install", "--no-compile", "pytest")
    (home / "test_mine.py").write_text(USERS_TEST)
    assert "1 passed" in run(home, python, "-m", "pytest", "--iso-backend", backends[0])

    run(home, *pip, "uninstall", "--yes", "isoshade")
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for step in ["init"], ["add", "."], ["commit", "--message", "Everything"]:
        run(source, *git, *step)
    run(home, *pip, "install", f"git+{source.as_uri()}")
    assert_draws_the_references(home, backends)
