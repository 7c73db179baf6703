"""A private X server, and a user at it: one who looks at windows, types, and plays window manager."""

import ctypes
import os
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import ImageGrab

PATIENCE = 60  # seconds; only a failing test waits so long
NORMAL, ICONIC = 1, 3  # the values of WM_STATE


@contextmanager
def x_server():
    """Within the block, DISPLAY names a new server with no window manager."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "900x700x24", "-nolisten", "tcp", "-noreset"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            patch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
            patch.setenv("EGL_LOG_LEVEL", "fatal")  # or Mesa remarks that this server has no GPU
            patch.delenv("WAYLAND_DISPLAY", raising=False)
            patch.delenv("XDG_SESSION_TYPE", raising=False)
            yield
        finally:
            server.terminate()


def until(condition, explain=lambda: "the condition never came true"):
    """The condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.02)
    return value


def xdotool(*words, check=True):
    done = subprocess.run(["xdotool", *map(str, words)], capture_output=True, text=True, timeout=PATIENCE)
    assert not (check and done.returncode), done.stderr
    return done.stdout.strip()


def geometry(window):
    fields = dict(line.split("=") for line in xdotool("getwindowgeometry", "--shell", window).split())
    return tuple(int(fields[name]) for name in ("X", "Y", "WIDTH", "HEIGHT"))


def screenshot(window):
    x, y, width, height = geometry(window)
    return np.asarray(ImageGrab.grab((x, y, x + width, y + height), xdisplay=os.environ["DISPLAY"]))


def looks_like(window, pixels):
    return np.array_equal(screenshot(window), pixels[..., :3])


def screen_shows(expected):
    """Whether the screen's corner comes to hold these pixels: presenting is asynchronous."""
    height, width, _ = expected.shape
    box, display = (0, 0, width, height), os.environ["DISPLAY"]
    return until(lambda: np.array_equal(ImageGrab.grab(box, xdisplay=display), expected))


def set_state(window, state):
    """Tells a window that it is minimised or restored, as a window manager would."""
    _set_property(window, b"WM_STATE", b"WM_STATE", 32, (ctypes.c_long * 2)(state, 0))


def set_dpi(dpi):
    """For the programs that connect from now on."""
    _set_property(None, b"RESOURCE_MANAGER", b"STRING", 8, f"Xft.dpi: {dpi}\n".encode())


def _set_property(window, name, kind, bits, items):
    x11 = ctypes.CDLL("libX11.so.6")
    x11.XOpenDisplay.restype = ctypes.c_void_p
    display = ctypes.c_void_p(x11.XOpenDisplay(None))
    assert display
    owner = ctypes.c_ulong(int(window or x11.XDefaultRootWindow(display)))
    atoms = [ctypes.c_ulong(x11.XInternAtom(display, each, False)) for each in (name, kind)]
    x11.XChangeProperty(display, owner, *atoms, bits, 0, items, len(items))
    x11.XCloseDisplay(display)
