"""The real command, judged from outside by screenshots and driven by xdotool."""

import json
import re
import signal

import numpy as np
import pytest
from PIL import Image

from isoshade import plugins
from support.command_line import python, refusal
from support.display import PATIENCE, geometry, set_dpi, xdotool
from support.live import plain

needs_display = pytest.mark.needs("display")

REPORT = (
    "print(json.dumps({key: getattr(frame, key) for key in ('time', 'dt', 'index', 'mouse', 'scroll')}"
    " | {'drag': frame.drag, 'keys': sorted(frame.keys), 'size': frame.target.size}))"
)


@pytest.fixture
def reporter(tmp_path):
    """A scene that prints each frame."""
    (tmp_path / "scene.py").write_text(plain(200, top="import json", draw=REPORT))
    return "scene.py"


def frames(live):
    return [json.loads(line) for line in live.out.split("\n")[:-1]]


def sees(live, **fields):
    live.until(lambda: any(fields.items() <= frame.items() for frame in frames(live)[-1:]))


@needs_display
def test_the_window_equals_the_render_through_resizes(show, backend, tmp_path):
    spin = plugins.scene("spin")
    live = show("spin", "--time", 1, "--backend", backend)
    live.shows(spin.render(1, size=(800, 600), backend=backend))
    live.until(lambda: re.fullmatch(rf"spin - {backend} - [0-9.]+ fps", live.title))

    xdotool("windowsize", "--sync", live.window, 401, 303)
    live.shows(spin.render(1, size=(401, 303), backend=backend))

    sizes = [*np.random.default_rng(0).integers(1, 400, (198, 2)), (1, 1), (97, 61)]
    xdotool(*(word for size in sizes for word in ("windowsize", live.window, *size, "sleep", 0.004)))
    small = spin.render(1, size=(97, 61), backend=backend)
    live.shows(small)

    (tmp_path / "spin-001.png").write_text("precious")
    xdotool("key", "s", "s")
    live.until(lambda: live.errors.count("saved") == 2)
    assert live.escape() == "saved spin-002.png\nsaved spin-003.png\n"  # so no validation message either
    assert (tmp_path / "spin-001.png").read_text() == "precious"
    assert np.array_equal(Image.open(tmp_path / "spin-003.png"), small)


@needs_display
def test_inputs_and_pausing(show, reporter, backend):
    live = show(reporter, "--size", "200x100", "--backend", backend)
    xdotool("mousemove", 30, 40)
    sees(live, mouse=[30, 40], drag=[0, 0], keys=[], size=[200, 100])
    xdotool("keydown", "w", "keydown", "Left", "mousedown", 1, "mousemove", 50, 35)
    sees(live, keys=["left", "mouse_left", "w"], drag=[20, -5])
    xdotool("keyup", "w", "keyup", "Left", "mouseup", 1, "mousemove", 5, 5)
    xdotool("click", 4, "click", 4, "click", 4, "click", 5)
    sees(live, keys=[], mouse=[5, 5], drag=[20, -5], scroll=2)

    xdotool("key", "space")
    live.until(lambda: live.title == f"plain - {backend} - paused")
    before = len(frames(live))
    xdotool("mousemove", 9, 9, "key", "s")
    live.until(lambda: "saved" in live.errors)
    assert len(frames(live)) == before
    for scroll in (3, 4):  # the camera still moves
        xdotool("click", 4)
        sees(live, scroll=scroll)
    first, second = frames(live)[before:]
    assert (second["time"], second["dt"]) == (first["time"], 0)
    xdotool("key", "space")
    live.until(lambda: frames(live)[-1]["time"] > second["time"])

    live.escape()
    times, steps, indices = zip(*((f["time"], f["dt"], f["index"]) for f in frames(live)), strict=True)
    assert times[0] == steps[0] == 0
    assert np.array_equal(np.diff(times), steps[1:])
    assert indices == tuple(range(len(indices)))


@needs_display
def test_a_dense_screen_gets_more_pixels(show, reporter):
    set_dpi(192)
    try:
        live = show(reporter, "--size", "100x60")
    finally:
        set_dpi(96)
    xdotool("mousemove", 150, 110)
    sees(live, size=[200, 120], mouse=[150, 110])
    assert geometry(live.window)[2:] == (200, 120)
    live.shows_red(200)


@needs_display
def test_a_screenshot_that_cannot_be_saved_leaves_the_scene_running(show, tmp_path):
    (tmp_path / "gone").mkdir()
    (tmp_path / "scene.py").write_text(
        plain(7, top="import os", setup="os.chdir('gone'); os.rmdir('../gone')")
    )
    live = show("scene.py", "--size", "32x24")
    xdotool("key", "s")
    live.until(lambda: live.errors)
    assert live.escape() == "Error: cannot write plain-001.png: No such file or directory\n"


@needs_display
def test_ctrl_c_ends_it_without_a_traceback(show):
    live = show("spin", "--size", "64x48")
    xdotool("key", "space")
    live.until(lambda: "paused" in live.title)
    live.process.send_signal(signal.SIGINT)
    assert live.process.wait(PATIENCE) == 1
    assert live.errors.strip() == "Aborted!"


@needs_display
def test_frames_counts_and_time_holds_the_clock(display, reporter, tmp_path):
    done = python("-m", "isoshade", "show", tmp_path / reporter, "--frames", 3, "--time", 2.5)
    assert (done.returncode, done.stderr) == (0, "")
    drawn = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(frame["index"], frame["time"], frame["dt"]) for frame in drawn] == [
        (n, 2.5, 0) for n in range(3)
    ]


@needs_display
@pytest.mark.parametrize("index", [0, 2])
def test_a_scene_that_fails_with_frames_to_go_fails_the_command(glfw, workdir, index):
    (workdir / "scene.py").write_text(plain(1, draw=f"1 / (frame.index - {index})"))
    assert refusal("show", "scene.py", "--frames", 5).startswith("ZeroDivisionError")


@pytest.mark.parametrize(("name", "reason"), [("", "DISPLAY is not set"), ("nonsense", "")])
def test_no_display_is_one_line(name, reason):
    done = python("-m", "isoshade", "show", "spin", DISPLAY=name, WAYLAND_DISPLAY="", XDG_SESSION_TYPE="")
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.startswith(f"Error: there is no display to open a window on ({reason}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("spin", "--size", "0x5"), "at least 1x1"),
        (("spin", "--size", "70000x5"), "at most 16384 pixels a side"),
        (("spin", "--frames", "0"), "frames must be at least 1"),
        (("spin", "--time", "nan"), "time must be a finite number"),
        (("spin", "--backend", "vulcan"), "did you mean 'vulkan'"),
        (("spinn",), "did you mean 'spin'"),
        (("absent.py",), "cannot read absent.py"),
    ],
)
def test_bad_arguments_are_refused_before_a_window_opens(workdir, arguments, message):
    assert message in refusal("show", *arguments)


def test_importing_isoshade_leaves_glfw_alone():
    done = python("-c", "import sys, isoshade.cli; print('glfw' in sys.modules)")
    assert done.stdout == "False\n"
