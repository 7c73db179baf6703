"""A user at the controls, the keyboard and the mouse."""

import time

import numpy as np
import pytest
from PIL import Image

import isoshade as iso
from support.display import geometry, screenshot, until, xdotool

pytestmark = [pytest.mark.needs("display"), pytest.mark.needs("extras")]

# Red follows the slider, green the text, and blue how far the camera has turned to the right.
SCENE = """\
from enum import Enum
from typing import Annotated
import isoshade as iso

Mode = Enum("Mode", "plain fancy")

@iso.scene
def knobs(device):
    fly = iso.Fly()

    def draw(
        frame,
        red: Annotated[float, iso.Slider(0, 1)] = 0,
        label: str = "",
        mode: Mode = Mode.plain,
        on: bool = True,
        tint: Annotated[iso.vec3, iso.ColorPicker()] = iso.vec3(1, 0.5, 0),
        cell: iso.ivec2 = iso.ivec2(1, 2),
    ):
        frame.gui.button("mine")
        turn = fly.view(frame)[0, 2]
        frame.target.clear((red, GREEN * (label == "so so"), turn, 1))

    return draw

GREEN = 1
"""


@pytest.mark.parametrize("name", ["vulkan", "gl", "cpu"])
def test_a_slider_a_text_box_and_looking_around(show, tmp_path, name):
    (tmp_path / "a.py").write_text(SCENE)
    live = show("a.py", "--size", "400x300", "--backend", name)

    def corner():
        return screenshot(live.window)[-1, -1].tolist()

    live.until(lambda: screenshot(live.window)[60, 30].any())
    xdotool(
        "mousemove", 60, 60, "mousedown", 1, "sleep", 0.3, "mousemove", 390, 70, "sleep", 0.3, "mouseup", 1
    )
    live.until(lambda: corner() == [255, 0, 0])  # and the drag has not turned the camera
    xdotool("mousemove", 60, 84, "click", 1, "sleep", 0.3, "type", "so so")
    live.until(lambda: corner() == [255, 255, 0])
    assert "paused" not in live.title and not list(tmp_path.glob("*.png"))
    (tmp_path / "a.py").write_text(SCENE.replace("GREEN = 1", "GREEN = 0.2"))
    live.until(lambda: corner() == [255, 51, 0])
    xdotool("mousemove", 380, 280, "click", 1)

    def has_turned():
        xdotool("mousemove_relative", 20, 0)
        time.sleep(0.05)
        return corner()[2] > 100

    live.until(has_turned)
    xdotool("key", "Escape", "sleep", 0.5, "key", "s", "key", "F12", "key", "F8")
    live.until(lambda: "paused" in live.title)
    assert len(list(tmp_path.glob("*.png"))) == 1  # S is the camera's
    saved = np.asarray(Image.open(tmp_path / "knobs-001.png"))
    assert (saved == saved[0, 0]).all() and saved[0, 0, 0] == 255
    xdotool("key", "F1")
    live.shows(saved)


def test_text_events_and_full_screen(glfw):
    with iso.Window(64, 48, backend="gl") as window:
        handle = glfw.get_x11_window(window.next_frame().window.native.handle)
        xdotool("windowfocus", "--sync", handle, "type", "aB")
        frames = []

        def typed():
            frames.append(window.next_frame())
            return "".join(frame.text for frame in frames) == "aB"

        until(typed)
        events = [event[:2] for frame in frames for event in frame.events if event.kind != "move"]
        assert events[:3] == [("press", "a"), ("text", "a"), ("release", "a")]
        # xdotool cannot drag a file, so this calls what GLFW would.
        native = frames[0].window.native.handle
        glfw.set_drop_callback(native, None)(native, 2, [b"a.png", b"b c.png"])
        assert window.next_frame().dropped == ["a.png", "b c.png"] and not window.next_frame().dropped
        for fullscreen, size in ((True, (900, 700)), (False, (64, 48))):
            window.fullscreen = fullscreen
            until(lambda size=size: window.next_frame().target.size == size == geometry(handle)[2:])


@pytest.mark.parametrize("name", ["vulkan", "gl"])
def test_windows_share_a_device(glfw, name):
    with iso.open(name) as device:
        picture = device.texture(np.uint8([[[10, 20, 30]]]))
        with iso.Window(32, 32, backend=device) as first, iso.Window(32, 32, backend=device) as second:
            for number, window in enumerate((first, second)):
                handle = glfw.get_x11_window(window.next_frame().window.native.handle)
                xdotool("windowmove", "--sync", handle, 50 + 50 * number, 0)
                until(lambda w=window, h=handle: w.present(picture) or (screenshot(h) == (10, 20, 30)).all())
                window.close()
        assert picture.read().ravel().tolist() == [10, 20, 30, 255]


def test_a_fly_moves_once_a_frame_and_stops_at_the_pole():
    with iso.open("numpy") as device:
        fly, target = iso.Fly((0, 0, 3), speed=2), device.target(1, 1)
        assert np.allclose(fly.view(iso.Frame(target)), iso.look_at((0, 0, 3)))
        forward = iso.Frame(target, dt=0.5, keys=frozenset("w"))
        assert fly.eye(forward).tolist() == fly.eye(forward).tolist() == [0, 0, 2]
        upward = iso.Frame(target, dt=0.5, keys=frozenset("w"), look=(0, -1e4))
        assert np.allclose(fly.eye(upward), (0, 1, 2))


def test_a_paused_srgb_scene_follows_its_slider(show, tmp_path):
    source = SCENE.replace('frame.gui.button("mine")', "").replace(
        "@iso.scene", "@iso.scene(format='rgba8_srgb')"
    )
    (tmp_path / "a.py").write_text(source)
    live = show("a.py", "--size", "400x300", "--backend", "gl", "--set", "red=0.2")
    live.until(lambda: screenshot(live.window)[60, 30, 2] and screenshot(live.window)[-1, -1, 0] == 124)
    xdotool("key", "space")
    live.until(lambda: "paused" in live.title)
    xdotool("mousemove", 60, 60, "mousedown", 1, "mousemove", 390, 70, "mouseup", 1)
    live.until(lambda: screenshot(live.window)[-1, -1].tolist() == [255, 0, 0])


def test_every_tab_of_a_toy_reloads_from_a_script(run, tmp_path):
    tab = "void mainImage(out vec4 c, vec2 p) {{ c = vec4({}, 0, 0, 1); }}".format
    (tmp_path / "image.glsl").write_text('#pragma iChannel0 "Buffer A"\n' + tab("texture(iChannel0, p).x"))
    (tmp_path / "buffer_a.glsl").write_text(tab("abs(0.2)"))
    (tmp_path / "a.py").write_text(
        "import isoshade as iso\niso.shadertoy('.').show(size=(32, 32), backend='gl')"
    )
    live = run("a.py")
    live.shows_red(51)
    (tmp_path / "buffer_a.glsl").write_text(tab("abs(0.4)"))
    live.shows_red(102)
    (tmp_path / "common.glsl").write_text("#define abs(x) 2. * x")
    live.shows_red(204)
