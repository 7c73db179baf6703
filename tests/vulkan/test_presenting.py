"""The swapchain, judged by screenshots of a real X server."""

import subprocess

import numpy as np
import pytest

import isoshade as iso
from isoshade.backend import Present
from isoshade_vulkan import isoshade_backends
from isoshade_vulkan.device.api import lib
from isoshade_vulkan.device.logical import Device
from support.display import screen_shows, x_server
from support.vulkan_rig import Canvas, Rig, floats

pytestmark = pytest.mark.needs("display")


@pytest.fixture(scope="module")
def glfw():
    """GLFW, on a display of its own."""
    import glfw

    with x_server():
        glfw.terminate()
        assert glfw.init()
        yield glfw
        glfw.terminate()


@pytest.fixture
def window(glfw):
    for hint, value in isoshade_backends()[0].windows.hints().items():
        glfw.window_hint(hint, value)
    made = glfw.create_window(64, 48, "test", None, None)
    glfw.set_window_pos(made, 0, 0)
    yield made
    glfw.destroy_window(made)


def picture(rig, width, height, format="rgba8"):
    """An image with every value in each channel, and what it should look like."""
    texels = np.random.default_rng(width).integers(0, 256, (height, width, 4), np.uint8)
    return rig.image("2d", format, width, height, texels=texels), texels[..., :3]


def xdotool(*words):
    return subprocess.Popen(["xdotool", *map(str, words)])


@pytest.mark.parametrize("format", ["rgba8", "rgba8_srgb"])
def test_a_screenshot_equals_the_stored_bytes_before_and_after_a_resize(glfw, window, format):
    with Rig(window) as rig:
        for size in [(64, 48), (401, 303), (17, 5)]:
            xdotool("windowsize", "--sync", glfw.get_x11_window(window), *size).wait()
            glfw.poll_events()
            image, expected = picture(rig, *size, format)
            rig.run(Present(image))
            assert screen_shows(expected)
            rig.driver.release(image)


def test_a_float_image_is_clamped_and_stretched(window):
    with Rig(window) as rig:
        canvas = Canvas(rig, 5, 3, ["rgba16f"])
        rig.run(
            canvas.clear(canvas.draw(canvas.pipeline(), floats(7, -2, 0.2, 0))), Present(canvas.images[0])
        )
        assert screen_shows(np.full((48, 64, 3), (255, 0, 51)))


def test_frames_in_flight_reuse_one_swapchain_and_no_host_memory(window, spy):
    with Rig(window) as rig:
        canvas, alive = Canvas(rig, 64, 48, ["rgba8_srgb"]), []
        mapped = spy.calls["vkMapMemory"]
        for frame in range(60):
            rig.driver.submit([canvas.clear(colors=[(frame % 2, 1, 0, 1)]), Present(canvas.images[0])], False)
            alive.append(spy.calls["vkCreateSemaphore"])
        assert screen_shows(np.full((48, 64, 3), (255, 255, 0)))
        assert alive[10] == alive[-1]
        assert spy.calls["vkMapMemory"] == mapped
    assert spy.alive() == 0


def test_two_hundred_resizes_while_presenting(glfw, window):
    sizes = np.random.default_rng(0).integers(1, 300, (200, 2))
    words = [
        word for size in sizes for word in ("windowsize", glfw.get_x11_window(window), *size, "sleep", 0.002)
    ]
    with Rig(window) as rig:
        image, expected = picture(rig, *sizes[-1].tolist(), "rgba8_srgb")
        with xdotool(*words) as resizer:
            while resizer.poll() is None:
                glfw.poll_events()
                rig.driver.submit([Present(image)], False)
        rig.run(Present(image))
        assert screen_shows(expected)


@pytest.mark.parametrize("function", ["vkAcquireNextImageKHR", "vkQueuePresentKHR"])
@pytest.mark.parametrize(
    "result", ["VK_SUBOPTIMAL_KHR", "VK_ERROR_OUT_OF_DATE_KHR", "VK_ERROR_OUT_OF_HOST_MEMORY"]
)
def test_a_swapchain_that_complains_is_rebuilt_once(window, monkeypatch, function, result):
    real, complaints, calls = Device.entry, [getattr(lib, result)], []

    def entry(device, name):
        def call(*arguments):
            calls.append(name)
            if name != function or not complaints:
                return real(device, name)(*arguments)
            if name == "vkQueuePresentKHR" or result == "VK_SUBOPTIMAL_KHR":
                real(device, name)(*arguments)
            return complaints.pop()

        return call

    monkeypatch.setattr(Device, "entry", entry)
    with Rig(window) as rig:
        image, expected = picture(rig, 64, 48)
        if "MEMORY" in result:
            with pytest.raises(iso.Error, match="ran out of memory"):
                rig.run(Present(image))
        for _ in range(4):
            rig.run(Present(image))
        assert screen_shows(expected)
    assert calls.count("vkCreateSwapchainKHR") == calls.count("vkDestroySwapchainKHR") == 2


@pytest.mark.parametrize(("query", "answer"), [("get_framebuffer_size", (0, 0)), ("get_window_attrib", True)])
def test_a_minimised_window_is_left_alone_but_the_batch_runs(glfw, window, spy, query, answer):
    with Rig(window) as rig:
        canvas = Canvas(rig, 64, 48)
        with pytest.MonkeyPatch.context() as patch:  # with no window manager, nothing can minimise it
            patch.setattr(glfw, query, lambda *_: answer)
            rig.run(canvas.clear(colors=[(0, 1, 1, 1)]), Present(canvas.images[0]))
        assert spy.calls["vkCmdBlitImage"] == 0
        rig.run(Present(canvas.images[0]))
        assert screen_shows(np.full((48, 64, 3), (0, 255, 255)))
