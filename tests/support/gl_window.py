"""A GLFW window with an OpenGL device on it, and what the screen shows there."""

import os
import subprocess
import time
from contextlib import contextmanager

import glfw
import numpy as np
from PIL import ImageGrab

import isoshade as iso
from isoshade_gl import opening


@contextmanager
def window():
    assert glfw.init()
    for hint, value in opening.window_hints().items():
        glfw.window_hint(hint, value)
    handle = glfw.create_window(64, 48, "test", None, None)
    glfw.set_window_pos(handle, 0, 0)
    try:
        with iso.Device("gl", opening.open_window(None, handle)) as device:
            yield handle, device
    finally:
        glfw.terminate()


def resize(handle, *size):
    if size != glfw.get_framebuffer_size(handle):
        words = ("xdotool", "windowsize", "--sync", glfw.get_x11_window(handle), *size)
        subprocess.run(list(map(str, words)), check=True)
        glfw.poll_events()


def noise(width, height):
    return np.random.default_rng(width).integers(0, 256, (height, width, 4), np.uint8)


def shows(expected):
    """Whether the screen comes to hold these pixels: presenting is asynchronous."""
    height, width, _ = expected.shape
    for _ in range(500):
        if np.array_equal(ImageGrab.grab((0, 0, width, height), xdisplay=os.environ["DISPLAY"]), expected):
            return True
        time.sleep(0.01)
    return False
