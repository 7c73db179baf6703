"""The platform's own contexts, for Windows and macOS: glcontext's when headless, GLFW's in a window."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import glcontext

from isoshade.errors import BackendUnavailable
from isoshade_gl.contexts import VERSIONS
from isoshade_gl.contexts.stray_windows import destroying_windows_on_failure


class HiddenContext:
    def __init__(self) -> None:
        if sys.maxsize < 1 << 32:  # there Windows has another calling convention
            raise BackendUnavailable("the OpenGL back end needs a 64-bit Python")
        with _keeping_current():
            self._context = _create()
            _create().release()  # glcontext's only way to leave no context current

    def load_opengl_function(self, name: str) -> int:
        return int(self._context.load_opengl_function(name))

    def __enter__(self) -> None:
        self._context.__enter__()

    def __exit__(self, *exception: object) -> None:
        self._context.__exit__(*exception)

    def release(self) -> None:
        with _keeping_current():
            self._context.release()


class WindowContext:
    """It belongs to the window, and goes with it."""

    def __init__(self, window: Any) -> None:
        import glfw

        self._glfw, self._window = glfw, window
        self._restore = ExitStack()

    def load_opengl_function(self, name: str) -> int:
        address: Any = self._glfw.get_proc_address(name)
        return int(address or 0)

    def __enter__(self) -> None:
        self._restore.enter_context(_keeping_current())
        self._restore.callback(self._glfw.make_context_current, self._glfw.get_current_context())
        self._glfw.make_context_current(self._window)

    def __exit__(self, *exception: object) -> None:
        self._restore.close()

    def release(self) -> None:
        pass

    def enable_vsync(self) -> None:
        with self:
            self._glfw.swap_interval(1)

    def swap(self) -> None:
        self._glfw.swap_buffers(self._window)


def _create() -> Any:
    for version in VERSIONS:
        with suppress(Exception), destroying_windows_on_failure():  # glcontext raises nothing more specific
            return glcontext.default_backend()(mode="standalone", glversion=version)
    raise BackendUnavailable("there is no OpenGL 4.0 or later: install the graphics card's own driver")


@contextmanager
def _keeping_current() -> Iterator[None]:
    """Makes the thread's context, whoever made it, current again afterwards."""
    try:
        current = glcontext.default_backend()(mode="detect")
    except Exception:  # there is none
        current = None
    try:
        yield
    finally:
        if current:
            current.__enter__()
