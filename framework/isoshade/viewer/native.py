"""The window system's window, through GLFW."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from isoshade.errors import BackendUnavailable, Error
from isoshade.frames.arguments import Size
from isoshade.viewer.library import glfw

LARGEST_SIDE = 16384  # past what screens and most drivers take; X11 ends a process that asks for too much

_Result = TypeVar("_Result")


def connect() -> None:
    """Reaches the display. GLFW is never terminated, as the program may be using it too."""
    if sys.platform == "darwin" and threading.current_thread() is not threading.main_thread():
        raise Error("macOS lets only the main thread open a window")
    connected, reason = _attempt(glfw.init)
    if not connected:
        if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
            reason = "DISPLAY is not set"
        raise Error(f"there is no display to open a window on ({reason}); render and record need none")


def _attempt(call: Callable[[], _Result]) -> tuple[_Result, str]:
    """The result of a GLFW call, and the reason in case it failed."""
    glfw.get_error()
    with warnings.catch_warnings(action="ignore", category=glfw.GLFWError):
        result = call()
    return result, os.fsdecode(glfw.get_error()[1] or "")


class NativeWindow:
    """It starts hidden, since several back ends may be tried, each on a window of its own."""

    def __init__(self, size: Size, hints: Mapping[int, int]) -> None:
        self._windowed = (0, 0, *size)  # its place and size before it filled the screen
        glfw.default_window_hints()
        for hint, value in {**hints, glfw.VISIBLE: False, glfw.SCALE_TO_MONITOR: True}.items():
            glfw.window_hint(hint, value)
        self.handle, reason = _attempt(lambda: glfw.create_window(*size, "", None, None))
        glfw.default_window_hints()
        if not self.handle:
            raise BackendUnavailable(f"cannot make a window: {reason}")

    def show(self) -> None:
        glfw.show_window(self.handle)

    def set_title(self, title: str) -> None:
        glfw.set_window_title(self.handle, title.encode(errors="replace").decode())

    def size(self) -> Size:
        """In pixels, of which a dense screen has more than the size that was asked for."""
        width, height = glfw.get_framebuffer_size(self.handle)
        return width, height

    def is_fullscreen(self) -> bool:
        return bool(glfw.get_window_monitor(self.handle))

    def set_fullscreen(self, fullscreen: bool) -> None:
        if fullscreen and not self.is_fullscreen():
            place, _ = _attempt(lambda: glfw.get_window_pos(self.handle))  # Wayland does not tell
            self._windowed = (*place, *glfw.get_window_size(self.handle))
            monitor = glfw.get_primary_monitor()
            mode = glfw.get_video_mode(monitor)
            glfw.set_window_monitor(self.handle, monitor, 0, 0, *mode.size, mode.refresh_rate)
        elif not fullscreen and self.is_fullscreen():
            no_monitor: Any = None  # the stub does not allow for None
            glfw.set_window_monitor(self.handle, no_monitor, *self._windowed, glfw.DONT_CARE)

    def density(self) -> float:
        return float(glfw.get_window_content_scale(self.handle)[0])

    def minimised(self) -> bool:
        attribute = glfw.get_window_attrib
        return bool(attribute(self.handle, glfw.ICONIFIED) or not attribute(self.handle, glfw.VISIBLE))

    def asked_to_close(self) -> bool:
        return bool(glfw.window_should_close(self.handle))

    def handle_events(self, timeout: float) -> None:
        """Waits up to `timeout` seconds for the first."""
        if timeout:
            glfw.wait_events_timeout(timeout)
        else:
            glfw.poll_events()

    def destroy(self) -> None:
        glfw.destroy_window(self.handle)
