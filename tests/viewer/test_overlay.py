"""Events that reach the controls all at once, as they do when a frame is slow."""

import pytest

import isoshade as iso
from isoshade.frames.frame import Event

pytestmark = pytest.mark.needs("extras")


def tap(key, text=""):
    return [Event("press", key), *([Event("text", text)] if text else []), Event("release", key)]


def drag(start, end):
    return [
        Event("move", "", *start),
        Event("press", "mouse_left", *start),
        Event("move", "", *end),
        Event("release", "mouse_left", *end),
    ]


DRAG_THE_SLIDER = drag((60, 42), (390, 50))
CLICK_THE_BOX = drag((60, 66), (60, 66))
TYPE = [*tap("a", "a"), *tap("b", "b"), *tap("b", "b"), *tap("backspace"), *tap("backspace"), *tap("c", "c")]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (DRAG_THE_SLIDER, (1, "")),
        ([*tap("space"), *DRAG_THE_SLIDER], (1, "")),
        ([*tap("w") * 10, *DRAG_THE_SLIDER], (1, "")),
        ([*CLICK_THE_BOX, *TYPE], (0, "ac")),
        ([*CLICK_THE_BOX, *TYPE, Event("text", "é"), *DRAG_THE_SLIDER], (1, "acé")),
    ],
)
def test_none_is_lost_by_the_time_the_controls_are_at_rest(events, expected):
    from isoshade.viewer.gui.overlay import Overlay

    with iso.open("numpy") as device:
        overlay, number, text = Overlay(device, 1), 0.0, ""
        for arrived in ([], events):
            overlay.leftover(arrived)
            while overlay.is_busy:
                imgui = overlay.begin((400, 300))
                imgui.set_next_item_width(150)
                _, number = imgui.slider_float("number", number, 0, 1)
                imgui.set_next_item_width(150)
                _, text = imgui.input_text("text", text)
                overlay.end(keep=False)
        overlay.close()
    assert (number, text) == expected
