"""Whatever an argument is, a window opens or raises `iso.Error`."""

import pytest

import isoshade as iso
from trust.calls import Call, blank
from trust.junk import JUNK
from trust.sweep import escapes

pytestmark = [pytest.mark.needs("display"), pytest.mark.usefixtures("glfw")]


def test_windows_and_show():
    where = {"backend": "gl", "device": None}
    looks = {"title": "a", "format": "rgba8", "depth": False, "samples": 1}
    playing = {"size": (8, 8), "time": 0, "reload": False}
    scene = iso.scene(blank)
    with iso.Window(8, 8, backend="gl") as window:
        calls = [
            Call(
                "Window", lambda *size, **options: iso.Window(*size, **options).close(), (8, 8), looks | where
            ),
            Call("Window.present", window.present, (window.target,), {}),
            Call("Window.title", lambda title: setattr(window, "title", title), ("a",), {}),
            Call("Scene.show", lambda **options: scene.show(frames=1, **options), (), playing | where),
        ]
        for call in calls:
            call.function(*call.arguments, **call.keywords)
        found = escapes(calls, JUNK)
    assert not found, "\n".join(found)
