"""Opening devices, and keeping them apart from each other and from the user's own OpenGL."""

import ctypes
import gc
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import moderngl
import numpy as np
import pytest

import isoshade as iso
from isoshade_gl import opening
from isoshade_gl.contexts import egl, native
from isoshade_gl.raw import enums as GL
from support.gl_kit import census, driver_of, painted, script

UNAVAILABLE = """
try:
    iso.open("gl")
except iso.BackendUnavailable as error:
    print(error)
"""


@pytest.fixture(params=["", "unusable"], ids=["no display", "display"])
def either_desktop(request, monkeypatch):
    """Only whether the variable is set matters, so it names no server."""
    monkeypatch.setenv("DISPLAY", request.param)


def test_adapters_are_numbered_with_hardware_first_and_each_opens(device):
    adapters = opening.adapters()
    assert [adapter.number for adapter in adapters] == list(range(len(adapters)))
    assert sorted(adapters, key=lambda adapter: not adapter.hardware) == list(adapters)
    assert device.info.adapter == adapters[0]
    for adapter in adapters:
        with iso.open("gl", adapter.number) as opened:
            assert (opened.info.adapter, painted(opened, 3)) == (adapter, 3)


@pytest.mark.needs("linux")
def test_a_device_that_does_not_start_is_passed_over(device, monkeypatch):
    real, broken = egl.devices(), egl.EglDevice(0, False)
    monkeypatch.setattr(egl, "devices", lambda: [broken, *real])
    with iso.open("gl") as opened:
        assert opened.info.adapter == device.info.adapter


@pytest.mark.needs("linux")
def test_buffer_access_is_robust(device):
    driver, context_flags, robust_access = driver_of(device), 0x821E, 0x4
    with driver._context:
        assert driver._gl.integer(context_flags) & robust_access


@pytest.mark.usefixtures("either_desktop")
def test_devices_used_in_turn_are_independent_and_outlive_each_other():
    devices = [iso.open("gl") for _ in range(3)]
    buffers = [device.buffer(np.int32([number])) for number, device in enumerate(devices)]
    while devices:
        reads = [buffer.read_async() for buffer in buffers]
        for number, device in enumerate(devices):
            assert painted(device, number) == reads[number].result().item() == number
        buffers.pop()
        devices.pop().close()


def test_each_of_four_threads_has_a_device():
    together = threading.Barrier(4)

    def work(number):
        with iso.open("gl") as device:
            together.wait(60)
            return [painted(device, number) for _ in range(5)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [[number] * 5 for number in range(4)]


@pytest.mark.needs("linux")
def test_a_device_left_open_by_a_finished_thread_can_be_destroyed(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    drivers = []
    thread = threading.Thread(target=lambda: drivers.append(opening.open_headless(None)))
    thread.start()
    thread.join()
    drivers[0].close()
    assert drivers[0]._context._handle not in egl._ours


@pytest.mark.usefixtures("either_desktop")
@pytest.mark.needs("linux")
def test_a_users_own_moderngl_context_stays_current_and_the_default():
    own = moderngl.create_context(standalone=True, backend="egl")
    try:
        buffer = own.buffer(b"mine")
        with iso.open("gl") as device:
            assert buffer.read() == b"mine"
            assert painted(device, 7) == 7
            assert buffer.read() == b"mine"
        assert (buffer.read(), own.error) == (b"mine", "GL_NO_ERROR")
        assert moderngl.get_context() is own
    finally:
        own.__exit__(None, None, None)
        own.release()


@pytest.mark.needs("linux")
def test_a_device_used_during_anothers_call_hands_the_thread_back(device):
    driver = driver_of(device)
    with iso.open("gl") as other, driver._context:
        assert painted(other, 2) == 2
        assert egl.load().eglGetCurrentContext() == driver._context._handle


def test_close_destroys_every_object(monkeypatch):
    device = iso.open("gl")
    context = driver_of(device)._context
    driver_of(device)._staging.useful = True
    target = device.target(4, 4, format="r32i", depth=True, samples=4)
    kept = [target.read_async(), painted(device, 1), device.texture(np.zeros((2, 2), "u1"))]
    assert kept[0].result().shape == (4, 4, 1)
    assert census(context)["Program"] >= 2
    with monkeypatch.context() as patch:
        patch.setattr(context, "release", lambda: None)  # as with a window's, which outlives the driver
        device.close()
    try:
        assert not any(census(context).values())
    finally:
        context.release()


def test_opening_and_closing_leaves_no_python_objects_behind():
    def blocks_after(rounds):
        for _ in range(rounds):
            opening.open_headless(None).close()
        gc.collect()
        sys._clear_type_cache()  # it holds on to a changing set of attribute names
        return sys.getallocatedblocks()

    before = blocks_after(3)
    assert blocks_after(10) - before < 100  # left to itself, moderngl loses about 900 each time


@pytest.mark.skipif(sys.platform != "win32", reason="only there does a context need a window")
def test_no_hidden_window_outlives_its_device_or_a_version_that_fails(monkeypatch):
    def windows():
        found = []
        note = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
        listing = note(lambda window, _: found.append(window) or 1)
        ctypes.windll.user32.EnumThreadWindows(threading.get_native_id(), listing, None)
        return len(found)

    monkeypatch.setattr(native, "VERSIONS", (990, *native.VERSIONS))
    iso.open("gl").close()  # the driver may keep one of its own
    before = windows()
    for _ in range(3):
        with iso.open("gl"):
            assert windows() > before
    assert windows() == before


def test_limits_are_the_contexts_own(device):
    driver, limits = driver_of(device), device.info.limits
    with driver._context:
        assert 16384 <= limits.image_size <= driver._gl.integer(GL.MAX_TEXTURE_SIZE)
        assert limits.uniform_bytes == driver._mgl.info["GL_MAX_UNIFORM_BLOCK_SIZE"]
        assert limits.groups == driver._mgl.info["GL_MAX_COMPUTE_WORK_GROUP_COUNT"]
    target = device.target(limits.image_size, 1, format="r8")
    target.clear(1)
    assert (target.read() == 255).all()


@pytest.mark.needs("linux")
def test_a_missing_library_names_its_package():
    message = script("from isoshade_gl.contexts import egl\negl.LIBRARY = 'libabsent.so'" + UNAVAILABLE)
    assert "libabsent.so cannot be loaded" in message and "libegl1" in message


@pytest.mark.needs("linux")
def test_a_missing_vendor_names_its_package():
    assert "libegl-mesa0" in script(UNAVAILABLE, __EGL_VENDOR_LIBRARY_FILENAMES=os.devnull)


@pytest.mark.needs("linux")
def test_a_missing_mesa_driver_names_its_package(mesa, tmp_path):
    assert "libgl1-mesa-dri" in script(UNAVAILABLE, GALLIUM_DRIVER="absent", LIBGL_DRIVERS_PATH=str(tmp_path))


@pytest.mark.needs("linux")
def test_a_forked_child_opens_its_own_device_and_a_grandchild_is_told_why_it_cannot(mesa):
    source = """
        import os, signal

        for generation in range(3):
            signal.alarm(100)
            try:
                print(painted(iso.open("gl"), generation), flush=True)
            except iso.BackendUnavailable as error:
                print(error, flush=True)
                os._exit(0)
            if os.fork():
                os._exit(os.wait()[1] != 0)
    """
    parent, child, grandchild = script(source, PYTHONWARNINGS="ignore::DeprecationWarning").splitlines()
    assert (parent, child) == ("0.0", "1.0")
    assert "forked" in grandchild and "spawn" in grandchild
