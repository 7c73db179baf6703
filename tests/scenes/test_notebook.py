"""Cells run in a real Jupyter kernel."""

import os
import sys
from base64 import b64decode
from io import BytesIO

import pytest
from PIL import Image

from support.sample_scenes import FLAT, distinct_colors

pytestmark = pytest.mark.needs("extras")


@pytest.fixture(scope="module")
def run_cell(tmp_path_factory, backend):
    from jupyter_client import KernelManager

    home = tmp_path_factory.mktemp("kernel")
    manager = KernelManager(transport="ipc", connection_file=str(home / "kernel.json"))
    manager.kernel_spec.argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager.start_kernel(
        cwd=str(home), env=os.environ | {"IPYTHONDIR": str(home), "ISOSHADE_BACKEND": backend}
    )
    client = manager.client()

    def run(code):
        """What the cell displays, by media type, with any exception under "error"."""
        shown = {}

        def collect(message):
            shown.update(message["content"].get("data", {}))
            if message["msg_type"] == "error":
                shown["error"] = message["content"]["evalue"]

        client.execute_interactive(code, output_hook=collect, timeout=120)
        return shown

    try:
        client.start_channels()
        client.wait_for_ready(120)
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def colors(shown):
    assert "error" not in shown
    return distinct_colors(Image.open(BytesIO(b64decode(shown["image/png"]))))


def test_a_scene_displays_and_follows_an_edited_cell(run_cell):
    assert colors(run_cell(FLAT + "flat")) == {(51, 102, 0, 255)}
    run_cell("%precision 3\n@iso.fragment\ndef shade(blue: iso.Uniform[float]) -> vec4:\n    return vec4(1)")
    assert colors(run_cell("flat")) == {(255, 255, 255, 255)}


def test_a_target_displays_and_its_device_lasts_from_cell_to_cell(run_cell):
    run_cell(FLAT + "device = iso.open()\ntarget = device.target(4, 4)")
    shown = run_cell("target.draw(device.pipeline(iso.fullscreen, shade), 3, blue=1.0)\ntarget")
    assert colors(shown) == {(51, 102, 255, 255)}


def test_a_recording_plays(run_cell):
    page = run_cell(FLAT + "flat.record('a.gif', frames=5)")["text/html"]
    assert Image.open(BytesIO(b64decode(page.split("data:image/gif;base64,")[1].split('"')[0]))).n_frames == 5


def test_a_compile_error_shows_the_cells_line(run_cell):
    error = run_cell(FLAT.replace("0.4, blue", "0.4, bleu") + "flat.render()")["error"]
    assert "7 |     return vec4(0.2, 0.4, bleu, 1)" in error


def test_a_scene_from_a_cell_runs_on_workers(run_cell):
    run_cell(FLAT)
    shown = run_cell(
        "import concurrent.futures, multiprocessing\n"
        "with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as pool:\n"
        "    blues = [int(pixels[0, 0, 2]) for pixels in flat.frames([0.2, 1], executor=pool)]\n"
        "blues"
    )
    assert shown == {"text/plain": "[51, 255]"}
