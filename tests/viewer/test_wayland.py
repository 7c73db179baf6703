"""Windows on Wayland. Weston runs inside an X server, on whose screen its windows can be seen."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

from isoshade_gallery.spin import spin
from support.command_line import python
from support.display import until, x_server, xdotool
from support.live import Live

SCREEN, WINDOW = (480, 360), (160, 100)


@pytest.mark.needs("linux")
@pytest.mark.parametrize(
    ("variables", "build"),
    [
        ({"WAYLAND_DISPLAY": "wayland-1"}, "Wayland"),
        ({"DISPLAY": ":1", "XDG_SESSION_TYPE": "wayland"}, "X11"),
        ({"DISPLAY": ":1", "WAYLAND_DISPLAY": "wayland-1", "XDG_SESSION_TYPE": "wayland"}, "Wayland"),
        ({"WAYLAND_DISPLAY": "wayland-1", "PYGLFW_LIBRARY_VARIANT": "x11"}, "X11"),
    ],
)
def test_glfw_is_the_build_for_the_display_that_there_is(monkeypatch, variables, build):
    for name in "DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "PYGLFW_LIBRARY":
        monkeypatch.delenv(name, raising=False)
    source = "import os, isoshade.viewer.window, glfw\n"
    source += "print(glfw.get_version_string().decode(), os.environ.get('PYGLFW_LIBRARY_VARIANT'))"
    *words, left_behind = python("-c", source, **variables).stdout.split()
    assert {"X11", "Wayland"}.intersection(words) == {build}
    assert left_behind == str(variables.get("PYGLFW_LIBRARY_VARIANT"))


@pytest.fixture(scope="module")
def weston(pytestconfig):
    """Its headless back end would do, but has no seat, and GLFW then crashes."""
    if not pytestconfig.getoption("wayland"):
        pytest.skip("running without --wayland")
    command = "weston --backend=x11-backend.so --use-pixman --socket=test --idle-time=0 --no-config"
    command += f" --log=/dev/null --width={SCREEN[0]} --height={SCREEN[1]}"
    with x_server(), tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"XDG_RUNTIME_DIR": folder}
        with subprocess.Popen(command.split(), env=environment) as compositor:
            try:
                until(Path(folder, "test").exists)
                found = "search", "--sync", "--onlyvisible", "--class", "weston"
                xdotool(*found, "windowmove", 0, 0, "windowfocus", "--sync")
                xdotool("mousemove", SCREEN[0] - 1, SCREEN[1] - 1)  # Weston draws the pointer
                yield {"XDG_RUNTIME_DIR": folder, "WAYLAND_DISPLAY": "test"}
            finally:
                compositor.terminate()


def is_on_screen(picture):
    """Anywhere on it, as the compositor chooses the place."""
    screen = np.asarray(ImageGrab.grab((0, 0, *SCREEN), xdisplay=os.environ["DISPLAY"]))
    height, width, _ = picture.shape
    start = screen.tobytes().find(picture[height // 2].tobytes())
    middle, left = divmod(start // 3, SCREEN[0])
    return start >= 0 and np.array_equal(screen[middle - height // 2 :, left:][:height, :width], picture)


@pytest.mark.with_cpu
def test_the_window_equals_the_render_and_takes_keys(weston, backend, tmp_path, monkeypatch):
    small, large = (spin.render(1, size=size, backend=backend)[..., :3] for size in (WINDOW, SCREEN))
    command = f"-m isoshade show spin --time 1 --size {WINDOW[0]}x{WINDOW[1]} --backend {backend}"
    until(lambda: not is_on_screen(small))  # or keys would go to the last test's window
    with monkeypatch.context() as patch:
        patch.delenv("DISPLAY")
        for name, value in weston.items():
            patch.setenv(name, value)
        live = Live(tmp_path, *command.split())
    try:
        live.until(lambda: is_on_screen(small))
        xdotool("key", "F11")
        live.until(lambda: is_on_screen(large[32:-8]))  # Weston has the pointer in one corner or another
        xdotool("key", "F11")
        live.until(lambda: is_on_screen(small))
        xdotool("key", "s")
        live.until(lambda: "saved" in live.errors)
        assert live.escape() == "saved spin-001.png\n"
    finally:
        live.process.kill()
        live.process.wait()
