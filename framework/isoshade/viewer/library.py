"""Loads GLFW, in its build for the display that there is."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from isoshade.errors import Error

__all__ = ["glfw"]

_VARIANT = "PYGLFW_LIBRARY_VARIANT"
_DISPLAYS = {"x11": "DISPLAY", "wayland": "WAYLAND_DISPLAY"}


@contextmanager
def _choosing_build() -> Iterator[None]:
    """On Linux, pyGLFW has a library for X11 and one for Wayland, and picks by XDG_SESSION_TYPE alone.

    Containers lack that variable, and under `ssh -X` or `xvfb-run` it may name the wrong one.
    """
    offered = [build for build, variable in _DISPLAYS.items() if os.environ.get(variable)]
    if len(offered) != 1 or _VARIANT in os.environ:
        yield
        return
    os.environ[_VARIANT] = offered[0]
    try:
        yield
    finally:
        del os.environ[_VARIANT]  # a child process may have another display


try:
    with _choosing_build():
        import glfw
except ImportError as error:
    raise Error(f"cannot open a window, as GLFW does not load: {error}") from error
