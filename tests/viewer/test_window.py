"""A program that owns its loop, in this process."""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import isoshade as iso
from isoshade import plugins
from isoshade.backend import FORMATS, WindowSupport, hookimpl
from support.display import ICONIC, NORMAL, looks_like, set_state, until, xdotool

pytestmark = [pytest.mark.needs("display"), pytest.mark.usefixtures("glfw")]


class Plugin:
    """Back ends that cannot show a window: one says so, and one finds out."""

    @hookimpl
    def isoshade_backends(self):
        def refuse(adapter, window):
            raise iso.BackendUnavailable("not on this display")

        real = plugins.backend("vulkan")
        return [
            real._replace(name="blind", windows=None, rank=80),
            real._replace(name="fussy", windows=WindowSupport(real.windows.hints, refuse), rank=0),
        ]


@pytest.fixture
def odd_backends():
    with plugins.added(Plugin()):
        yield


@pytest.fixture(params=["shared memory", "driver"])
def either_route(request, monkeypatch):
    if request.param == "driver":
        monkeypatch.setattr("isoshade.viewer.screen.shared_memory", lambda *_: None)


class FakeTime:
    """Only sleeping moves it on."""

    now = 0.0

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def fake_time(monkeypatch):
    time = FakeTime()
    monkeypatch.setattr("isoshade.frames.clock.perf_counter", lambda: time.now)
    monkeypatch.setattr("isoshade.frames.clock.sleep", time.sleep)
    return time


def windows():
    """Every window of ours on the server, hidden or not."""
    return xdotool("search", "--class", ".", check=False).split()


def find(window):
    found = until(lambda: xdotool("search", "--onlyvisible", "--name", f"^{window.title}$", check=False))
    xdotool("windowfocus", "--sync", found)
    return found


def assert_shows(window, expected, picture=None):
    found = find(window)
    until(lambda: window.present(picture) or looks_like(found, expected))


@iso.vertex
def corner(index: iso.VertexIndex) -> iso.vec4:
    return iso.vec4((-0.9, 0.8, 0.1)[index], (0.7, 0.5, -0.9)[index], 0.25, 1)


@iso.struct
class Outputs:
    picture: iso.vec4
    id: int


@iso.fragment
def both(at: iso.FragCoord) -> Outputs:
    return Outputs(iso.vec4(at.x / 64, at.y / 48, 1, 0.5), 7)


def check_every_format(window):
    levels = np.random.default_rng(1).integers(-20, 280, (48, 64, 4))
    for format in FORMATS.values():
        if format.name == "depth32f":
            continue
        values = levels[..., : format.channels]
        stored = (
            values / 255 if "float" in format.dtype else values.clip(0, None if "32" in format.dtype else 255)
        )
        expected = np.zeros((48, 64, 3))
        expected[..., : format.channels if format.channels == 2 else 3] = values[..., :3].clip(0, 255)
        texture = window.device.texture(stored.astype(format.dtype), format=format.name, filter="nearest")
        assert_shows(window, expected, texture)
        levels = np.roll(levels, 1, axis=0)  # so that the last picture cannot pass for the next


def test_every_format_shows_its_values(backend, either_route):
    with iso.Window(64, 48, backend=backend) as window:
        check_every_format(window)


def test_a_back_end_that_cannot_present_borrows_one(odd_backends, monkeypatch):
    monkeypatch.setenv("ISOSHADE_BACKEND", "blind")
    with iso.Window(64, 48) as window:
        assert window.device.backend == "blind"
        assert len(windows()) == 1
        check_every_format(window)
        follow_a_resize(window)
    until(lambda: not windows())


def test_with_none_to_borrow_it_says_so(odd_backends, monkeypatch):
    left = {name: plugins.backend(name) for name in ("blind", "fussy")}
    monkeypatch.setattr(plugins, "backends", lambda: left)
    with pytest.raises(iso.BackendUnavailable, match=r"blind back end needs another .* not on this display"):
        iso.Window(backend="blind")
    until(lambda: not windows())


def test_only_an_unnamed_back_end_falls_back(odd_backends):
    without_gpu = "cpu" if find_spec("llvmlite") else "vulkan"
    with pytest.raises(iso.BackendUnavailable, match="not on this display"):
        iso.Window(backend="fussy")
    with iso.Window(64, 48) as window:
        assert window.device.backend == ("vulkan" if window.device.info.adapter.hardware else without_gpu)
        assert len(windows()) == 1


def test_several_multisampled_images_show_the_first(backend, either_route):
    format = {"picture": "rgba8_srgb", "id": "r32i"}
    with iso.Window(64, 48, backend=backend, format=format, depth=True, samples=4) as window:
        window.target.draw(window.device.pipeline(corner, both, depth_test="less"), 3)
        pixels = window.target["picture"].read()
        assert len(np.unique(pixels[..., 2])) == 5  # the edges are smoothed
        assert_shows(window, pixels)
        grey = np.rint(window.target.depth.read() * 255)
        assert_shows(window, np.dstack([grey] * 3), window.target.depth)


def follow_a_resize(window):
    found = find(window)
    xdotool("windowsize", "--sync", found, 33, 21)
    until(lambda: window.next_frame().target.size == (33, 21))
    for frame in window.frames():
        assert frame.target is window.target
        frame.target.clear((0, 1, 1, 1))
        if looks_like(found, np.full((21, 33, 3), (0, 255, 255))):
            window.close()  # with work queued, in the middle of the loop
        assert frame.index < 5000


def noise(seed, width=63, height=47):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 4), "u1")


def shared_mappings():
    return Path("/proc/self/maps").read_text().count("memfd:isoshade")


def sharing_window(backend):
    window = iso.Window(63, 47, backend=backend)
    if window._screen._presenter.info.adapter.hardware:
        window.close()
        pytest.skip("a GPU presents by itself")
    return window


def test_a_software_device_shares_memory_with_the_server_until_it_must_stretch(backend):
    with sharing_window(backend) as window:
        for seed, (size, srgb) in enumerate(
            [((63, 47), False), ((63, 47), True), ((47, 63), True), ((9, 5), False)]
        ):
            xdotool("windowsize", "--sync", find(window), *size)
            until(lambda size=size: window.next_frame().target.size == size)
            assert_shows(window, noise(seed, *size), window.device.texture(noise(seed, *size), srgb=srgb))
            assert shared_mappings() == 1
        assert_shows(window, np.full((5, 9, 3), 7), window.device.texture(np.full((1, 1, 4), 7, "u1")))
        assert_shows(window, noise(9, 9, 5), window.device.texture(noise(9, 9, 5)))
        assert shared_mappings() == 0


def test_a_software_device_keeps_to_sixty_frames_a_second(backend, either_route, fake_time):
    with sharing_window(backend) as window:
        gaps = []
        for frame, work in zip(window.frames(), [0, 0.01, 0.5, 0, 0], strict=False):
            gaps.append(frame.dt)
            fake_time.sleep(work)
    assert gaps == pytest.approx([0, 1 / 60, 1 / 60, 0.5, 1 / 60])


def test_a_shown_scene_keeps_to_that_rate_too(backend, fake_time):
    sharing_window(backend).close()
    gaps = []
    scene = iso.Scene(lambda device: lambda frame: gaps.append(frame.dt))
    scene.show(size=(8, 8), frames=5, backend=backend, reload=False)
    assert gaps[2:] == pytest.approx([1 / 60] * 3)


def test_closing_frees_the_shared_memory(backend):
    with sharing_window(backend) as window:
        window.present()
        assert shared_mappings() == 1
    assert shared_mappings() == 0


def test_the_driver_presents_if_the_server_cannot_use_the_memory(backend, monkeypatch):
    with sharing_window(backend) as window:
        monkeypatch.setattr(os, "dup", lambda _: os.open(os.devnull, os.O_RDONLY))
        assert_shows(window, noise(0), window.device.texture(noise(0)))
        assert shared_mappings() == 0


def test_the_target_follows_the_window(backend, either_route):
    with iso.Window(64, 48, backend=backend) as window:
        follow_a_resize(window)
        assert window.next_frame() is None


@pytest.mark.parametrize("how", ["iconified", "unmapped", "no area"])
def test_minimised_it_sleeps_on_events(glfw, monkeypatch, how):
    real_size, real_wait, real_poll = glfw.get_framebuffer_size, glfw.wait_events_timeout, glfw.poll_events
    calls = []

    def minimise(hidden):
        if how == "iconified":
            set_state(found, ICONIC if hidden else NORMAL)
        elif how == "unmapped":
            xdotool("windowunmap" if hidden else "windowmap", "--sync", found)
        else:  # as on Windows
            monkeypatch.setattr(glfw, "get_framebuffer_size", (lambda _: (0, 0)) if hidden else real_size)

    def wait(seconds):
        calls.append(seconds)
        real_wait(seconds)
        if len(calls) == 3:
            minimise(False)

    with iso.Window(64, 48) as window:
        found = find(window)
        first = window.next_frame()
        minimise(True)
        monkeypatch.setattr(glfw, "wait_events_timeout", wait)
        monkeypatch.setattr(glfw, "poll_events", lambda: calls.append("poll") or real_poll())
        second = window.next_frame()
    assert calls == ["poll", 0.1, 0.1]
    assert (second.index, second.target) == (1, first.target)


def test_the_pointer_is_in_pixels_where_the_window_is_not(glfw, monkeypatch):
    with iso.Window(64, 48) as window:
        monkeypatch.setattr(glfw, "get_window_size", lambda _: (32, 24))  # as on a Retina screen
        xdotool("mousemove", "--window", find(window), 11, 7)
        until(lambda: window.next_frame().mouse == (22, 14))


def test_a_tap_between_two_frames_is_held_for_one():
    with iso.Window(64, 48) as window:
        find(window)
        xdotool("key", "F5")
        assert until(lambda: window.next_frame().keys) == {"f5"}
        assert window.next_frame().keys == set()


def test_the_close_button_ends_the_frames(glfw):
    with iso.Window(64, 48) as window:
        for frame in window.frames():
            glfw.set_window_should_close(window._screen.native.handle, frame.index == 2)
            assert frame.index <= 2
        assert window.target.read().shape == (48, 64, 4)


def test_two_windows_are_independent(backends):
    with (
        iso.Window(20, 10, title="one", backend=backends[0]) as one,
        iso.Window(30, 10, title="two", backend=backends[-1]) as two,
    ):
        two.title = "zwei é"
        xdotool("windowmove", "--sync", find(two), 100, 100)
        one.target.clear((1, 0, 0, 1))
        two.target.clear((0, 0, 1, 1))
        assert_shows(two, np.full((10, 30, 3), (0, 0, 255)))
        assert_shows(one, np.full((10, 20, 3), (255, 0, 0)))
        with pytest.raises(iso.Error, match="belongs to another device"):
            one.present(two.target)


def test_misuse_is_a_clear_error():
    with pytest.raises(iso.Error, match="did you mean 'rgba8'"):
        iso.Window(format="rgba")
    until(lambda: not windows())
    with pytest.raises(iso.Error, match="title is a string"):
        iso.Window(title=3)
    with iso.Window(64, 48) as window, ThreadPoolExecutor(1) as other:
        with pytest.raises(iso.Error, match="shows a target or a texture"):
            window.present(np.zeros((2, 2, 4)))
        with pytest.raises(iso.Error, match="whole 2d image"):
            window.present(window.device.texture(np.zeros((6, 2, 2, 4)), kind="cube"))
        with pytest.raises(iso.Error, match=r"a batch of 2.*one picture of a batch"):
            window.present(window.device.target(1, 1, batch=2))
        for method in (window.next_frame, window.present, window.close):
            with pytest.raises(iso.Error, match="belongs to the thread"):
                other.submit(method).result()
    with pytest.raises(iso.Error, match="this window is closed"):
        window.present()


@pytest.mark.parametrize(
    ("name", "raster"), [("vulkan", "kernels"), ("vulkan", "driver"), ("blind", "kernels")]
)
def test_a_window_shows_what_either_rasteriser_draws(odd_backends, either_route, name, raster):
    with iso.Window(64, 48, backend=name, raster=raster) as window:
        assert window.device.info.raster == raster
        window.target.clear((0.2, 0.4, 1, 1))
        assert_shows(window, np.full((48, 64, 3), (51, 102, 255)))
