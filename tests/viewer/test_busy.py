"""Windows that change or close while work is under way, on every back end."""

import pytest

import isoshade as iso
from support.host_shaders import solid

pytestmark = pytest.mark.needs("display")


def test_a_resize_in_every_frame_and_then_a_close_while_busy(glfw, backend):
    with iso.Window(64, 48, backend=backend) as window:
        pipeline, reads = window.device.pipeline(iso.fullscreen, solid), []
        for number in range(12):
            glfw.set_window_size(window._screen.native.handle, 40 + 7 * number, 90 - 5 * number)
            target = window.next_frame().target
            target.draw(pipeline, 3, color=(number / 255,) * 4)
            reads.append(target.read_async())
    frames = [read.result() for read in reads]
    assert all((pixels == number).all() for number, pixels in enumerate(frames))
    assert len({pixels.shape for pixels in frames}) > 6


def test_with_no_area_it_waits_and_then_draws_on(glfw, backend, monkeypatch):
    real_size, waits = glfw.get_framebuffer_size, []
    with iso.Window(64, 48, backend=backend) as window:
        window.next_frame().target.clear(1)
        monkeypatch.setattr(glfw, "get_framebuffer_size", lambda it: real_size(it) if waits[2:] else (0, 0))
        monkeypatch.setattr(glfw, "wait_events_timeout", waits.append)
        assert window.next_frame().target.read().all()
    assert len(waits) == 3 and min(waits) > 0
