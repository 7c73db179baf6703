"""The README's program and the command line, on a model file."""

from runpy import run_path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import isoshade as iso
from isoshade import models
from isoshade.cli import finding, main
from isoshade.models.loading import READERS
from isoshade.models.materials import srgb_to_linear
from support.project import python_blocks

pytestmark = pytest.mark.needs("extras")

SIDES, CENTER = np.array([3, 1, 2]), np.array([10, -1, 5])


@pytest.fixture(autouse=True)
def model(workdir):
    import trimesh

    trimesh.creation.box(SIDES).apply_translation(CENTER).export("model.glb")


def test_the_readmes_distances_lie_on_the_model(backend, workdir, monkeypatch):
    monkeypatch.setenv("ISOSHADE_BACKEND", backend)
    [program] = [block for block in python_blocks("README.md") if "model.glb" in block]
    (workdir / "views.py").write_text(program.replace("100", "3"))
    run_path("views.py")
    views = np.load("views.npz")
    covered = views["color"][..., 3] > 0
    assert covered.mean() > 0.1 and (covered == (views["face"][..., 0] >= 0)).all()
    points = iso.unproject(views["distance"], views["K"], views["extrinsics"])[covered]
    assert abs((abs(points - CENTER) - SIDES / 2).max(axis=1)).max() < 1e-3


def test_record_turns_a_model_and_render_draws_its_first_frame(backend):
    for command in ("render model.glb -o a.png --bits 16", "record model.glb --frames 3 -o a.gif"):
        result = CliRunner().invoke(main, f"{command} --size 40x30 --backend {backend}")
        assert result.exit_code == 0, result.output
    still = np.asarray(Image.open("a.png"))
    assert still[15, 20, 0] > still[0, 0, 0] + 30
    assert Image.open("a.gif").n_frames == 3


def test_render_saves_a_models_linear_light_as_exr():
    import OpenEXR

    for name in ("a.exr", "a.png"):
        result = CliRunner().invoke(main, f"render model.glb -o {name} --size 16x12 --backend numpy")
        assert result.exit_code == 0, result.output
    light = OpenEXR.File("a.exr").channels()["RGBA"].pixels
    assert abs(light - srgb_to_linear(np.asarray(Image.open("a.png")) / 255)).max() < 0.005


def test_a_model_in_a_maps_coordinates_is_centred_or_refused():
    near = models.load("model.glb")
    far = near.moved((4e5, 0, 5e6))
    here, there = (models.turntable(each).render(size=(16, 12), backend="numpy") for each in (near, far))
    assert (here == there).all() and here[6, 8, 0] > here[0, 0, 0] + 30
    with iso.open("numpy") as device, pytest.raises(iso.Error, match="from the origin"):
        models.Renderer(device, [far])


def test_the_command_line_knows_every_suffix():
    assert tuple(READERS) == finding.MODEL_SUFFIXES
