"""What every scene promises, beyond its own expectations."""

import json

import numpy as np
import pytest

import isoshade as iso
from isoshade import plugins
from isoshade.testing import Tolerance, assert_image
from isoshade_gallery import SCENES, meshes
from support.command_line import python
from support.display import x_server
from support.project import ROOT

SMALL = (60, 40)


@pytest.mark.parametrize("name", SCENES)
def test_a_picture_depends_on_its_time_and_size_alone(name, device):
    scene = plugins.scene(name)
    draw, target = scene(device), scene.target(device, SMALL)
    draw(iso.Frame(target, time=1.25))
    first = target.read()
    for index, size in enumerate([(1, 1), (3, 50), (71, 2), SMALL], 1):
        other = target if size == SMALL else scene.target(device, size)
        draw(iso.Frame(other, time=5000 / index, dt=7, index=index, drag=(90, -170 * index), scroll=index))
        assert (other.read()[..., 3] == 255).all()
    draw(iso.Frame(target, time=1.25, dt=-3, index=9))
    assert (target.read() == first).all()


@pytest.mark.parametrize("name", [name for name in SCENES if plugins.scene(name).period])
def test_a_scene_moves_and_comes_round_in_its_period(name, backends):
    scene = plugins.scene(name)
    times = [0.3, 0.3 + scene.period / 5, 0.3 + scene.period]
    start, later, again = scene.frames(times, size=SMALL, backend=backends[0])
    assert abs(later.astype(int) - start).max() > 30
    assert_image(again, start, Tolerance(edges=0.01))


@pytest.mark.needs("display")
def test_every_scene_plays_in_a_window(backends):
    program = f"""from isoshade import plugins
for name in {SCENES}:
    plugins.scene(name).show(size={SMALL}, frames=2, backend={backends[0]!r}, reload=False)"""
    with x_server():
        done = python("-c", program)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("backend", ["gl"])
def test_opengl_4_1_skips_the_compute_scenes_by_name(device):
    if "Mesa" not in device.info.version:
        pytest.skip(f"only Mesa can pose as 4.1, and the driver is {device.info.version}")
    later = "clip_control compute_shader shader_image_load_store shader_storage_buffer_object"
    done = python(
        *["-m", "isoshade", "parity", "--backend=gl", "--json", *SCENES],
        MESA_GL_VERSION_OVERRIDE="4.1FC",
        MESA_GLSL_VERSION_OVERRIDE="410",
        MESA_EXTENSION_OVERRIDE=" ".join(f"-GL_ARB_{name}" for name in later.split()),
        MESA_SHADER_CACHE_DISABLE="true",
    )
    report = json.loads(done.stdout)
    assert (done.returncode, report["passed"], report["skipped"]) == (0, len(SCENES) - 3, 3), done.stderr
    skipped = {line.split()[0]: line for line in done.stderr.splitlines() if "skipped:" in line}
    assert set(skipped) == {"mandelbrot", "particles", "culling"}
    assert all("compute" in line for line in skipped.values())


@pytest.mark.parametrize(
    ("shape", "options", "volume"),
    [
        (meshes.sphere, {"sides": 96}, 4 / 3 * np.pi),
        (meshes.cylinder, {"sides": 96}, 2 * np.pi),
        (meshes.torus, {"thickness": 0.25, "sides": 96}, 2 * np.pi**2 * 0.25**2),
        (meshes.rounded_box, {"rounding": 0.2}, 1.6**3 + 6 * 1.6**2 * 0.2 + np.pi * 0.2**2 * (4.8 + 0.8 / 3)),
    ],
)
def test_a_mesh_encloses_its_volume_and_faces_outwards(shape, options, volume, backends):
    with iso.open(backends[0]) as device:
        position, normal, _, indices = (buffer.read() for buffer in shape(device, **options))
    a, b, c = position[indices.T]
    facing = np.cross(b - a, c - a)
    assert np.vecdot(a, facing).sum() / 6 == pytest.approx(volume, rel=0.005)
    assert (np.vecdot(normal[indices.T], facing) > 0.95 * np.linalg.norm(facing, axis=1)).all()


def test_the_page_shows_every_scene(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from scripts.gallery import PAGE, page

    assert PAGE.read_text() == page(), "run `python -m scripts.gallery`"
    assert {path.stem for path in (ROOT / "docs/images/gallery").iterdir()} == set(SCENES)
