"""A GLFW window with an OpenGL device on it, and what the screen shows there."""

from contextlib import contextmanager

import glfw
import numpy as np

import isoshade as iso
from isoshade_gl import opening
from support.display import xdotool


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
        xdotool("windowsize", "--sync", glfw.get_x11_window(handle), *size)
        glfw.poll_events()


def noise(width, height):
    return np.random.default_rng(width).integers(0, 256, (height, width, 4), np.uint8)
