"""The live widget, in Chromium, against a Jupyter server of the test's own."""

import json
import os
import shutil
import subprocess
import sys
from base64 import b64decode
from io import BytesIO
from secrets import token_hex

import pytest
from PIL import Image

from support.display import PATIENCE, until

pytestmark = [pytest.mark.needs("display"), pytest.mark.needs("extras")]

# Red follows the slider and a captured cursor, green the drag, and blue the frames.
CELL = """\
from typing import Annotated, Literal
import isoshade as iso
@iso.scene(size=(300, 100))
def knobs(device):
    def draw(frame, red: Annotated[float, iso.Slider(0, 1)] = 0, mode: Literal["a", "b"] = "a",
             on: bool = True,
             tint: Annotated[iso.vec4, iso.ColorPicker()] = iso.vec4(1, 0.5, 0, 1), count: int = 3):
        if "c" in frame.keys:
            frame.window.captured = True
        red += (frame.look[0] != 0) * frame.window.captured / 5
        frame.target.clear((red, frame.drag[0] / 255, frame.index % 200 / 255, 1))
    return draw
knobs.widget(backend="gl")
"""
CORNER = "canvas => [...canvas.getContext('2d').getImageData(0, 0, 1, 1).data]"
QUIET = "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"


@pytest.fixture
def page(tmp_path):
    from playwright.sync_api import sync_playwright

    cell = {"cell_type": "code", "source": CELL, "metadata": {}, "outputs": [], "execution_count": None}
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python"}}
    notebook = {"cells": [cell], "metadata": kernel, "nbformat": 4, "nbformat_minor": 4}
    (tmp_path / "a.ipynb").write_text(json.dumps(notebook))
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    token = token_hex()
    variables = os.environ | dict.fromkeys(folders, str(tmp_path / "home")) | {"JUPYTER_TOKEN": token}
    variables.pop("DISPLAY", None)
    command = [sys.executable, "-m", "jupyterlab", "--ip=127.0.0.1", "--no-browser", "--allow-root"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with sync_playwright() as playwright, subprocess.Popen(command, cwd=tmp_path, env=variables) as server:
        try:
            found = until(
                lambda: [x.read_text() for x in tmp_path.glob("home/jpserver-*.json") if x.stat().st_size]
            )
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
            page = browser.new_page(viewport={"width": 1000, "height": 900})
            page.set_default_timeout(2000 * PATIENCE)
            page.goto(f"{json.loads(found[0])['url']}lab/tree/a.ipynb?token={token}")
            yield page
        finally:
            server.terminate()


def test_it_plays_takes_the_mouse_and_a_slider_and_leaves_a_still(page, tmp_path):
    page.get_by_text("| Idle").wait_for()
    page.locator(".jp-Cell .cm-content").first.click()
    page.keyboard.press("Control+Enter")
    canvas = page.locator(".jp-OutputArea canvas")
    until(lambda: canvas.evaluate(CORNER)[2] > 10)
    assert not page.get_by_alt_text("a still of the scene").is_visible()
    canvas.click()
    canvas.press("c")
    until(lambda: page.evaluate("document.pointerLockElement !== null"))
    page.mouse.move(500, 500)
    until(lambda: canvas.evaluate(CORNER)[0] > 30)
    page.keyboard.press("Escape")
    until(lambda: canvas.evaluate(CORNER)[0] < 20 and page.evaluate("document.pointerLockElement === null"))
    page.get_by_role("button", name="Pause").click()
    for element, travel in ((canvas, 100), (page.locator(".noUi-handle").first, 400)):
        box = element.bounding_box()
        page.mouse.move(x := box["x"] + 5, y := box["y"] + 5)
        page.mouse.down()
        page.mouse.move(x + travel, y, steps=3)
        page.mouse.up()
    until(lambda: canvas.evaluate(CORNER)[:2] == [255, 100])
    page.screenshot(path=tmp_path / "page.png")
    page.locator(".jp-Cell .cm-content").first.click()

    def saved_still():
        page.keyboard.press("Control+s")
        page.wait_for_timeout(500)
        outputs = json.loads((tmp_path / "a.ipynb").read_text())["cells"][0]["outputs"]
        return (
            outputs and Image.open(BytesIO(b64decode(outputs[-1]["data"]["image/png"]))).getpixel((0, 0))[:2]
        )

    until(lambda: saved_still() == (255, 100))
