"""Finds the devices that work, and opens a driver on one of them or on a window."""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from isoshade.backend import Adapter, configure_mesa
from isoshade.errors import BackendUnavailable
from isoshade_gl.contexts import Context, WindowSurface, describe, egl, is_hardware
from isoshade_gl.driver import GlDriver
from isoshade_gl.raw import enums as GL

USE_EGL = sys.platform not in ("win32", "darwin")


@cache
def adapters() -> tuple[Adapter, ...]:
    found = []
    for adapter, context in _working():
        context.release()
        found.append(adapter)
    return tuple(found)


def open_headless(wanted: Adapter | None) -> GlDriver:
    for adapter, context in _working():
        if wanted in (None, adapter):
            return GlDriver(context, adapter)
        context.release()
    raise BackendUnavailable(f"OpenGL has no device {wanted}")


def window_hints() -> dict[int, int]:
    import glfw

    configure_mesa()
    hints = {
        glfw.CLIENT_API: glfw.OPENGL_API,
        glfw.OPENGL_PROFILE: glfw.OPENGL_CORE_PROFILE,
        glfw.OPENGL_FORWARD_COMPAT: sys.platform == "darwin",
        glfw.ALPHA_BITS: 0,
        glfw.DEPTH_BITS: 0,
        glfw.STENCIL_BITS: 0,
    }
    if USE_EGL:
        egl.load()  # before GLFW does, so that it is quiet, or named if it is missing
        # With GLX, GLFW's default, making the window ends the process if an EGL context is current.
        hints[glfw.CONTEXT_CREATION_API] = glfw.EGL_CONTEXT_API
        major, minor = 4, 0
    else:
        hints[glfw.CONTEXT_ROBUSTNESS] = glfw.LOSE_CONTEXT_ON_RESET
        driver = open_headless(None)
        major, minor = divmod(driver.version // 10, 10)
        driver.close()
    return hints | {glfw.CONTEXT_VERSION_MAJOR: major, glfw.CONTEXT_VERSION_MINOR: minor}


def open_window(wanted: Adapter | None, window: Any) -> GlDriver:
    import glfw

    from isoshade_gl.contexts.native import WindowContext

    context: egl.EglContext | WindowContext
    if USE_EGL:
        get_display: Callable[[], int] = glfw.get_egl_display
        context = egl.surface_context(get_display(), glfw.get_egl_surface(window))
    else:
        context = WindowContext(window)
    adapter = _adapter(context, wanted.number if wanted else 0)
    if wanted and wanted.name != adapter.name:
        context.release()
        raise BackendUnavailable(
            f"OpenGL cannot show a window on {wanted.name}: the window system chose {adapter.name}"
        )
    context.enable_vsync()
    return GlDriver(context, adapter, WindowSurface(partial(glfw.get_framebuffer_size, window), context.swap))


def _working() -> Iterator[tuple[Adapter, Context]]:
    """A new context on each device that has OpenGL 4, hardware first. Raises if there is none."""
    configure_mesa()
    context: Context
    if not USE_EGL:
        from isoshade_gl.contexts.native import HiddenContext

        context = HiddenContext()
        yield _adapter(context, 0), context
        return
    number, problem = 0, "EGL lists no device"
    for device in egl.devices():
        try:
            context = egl.device_context(device)
        except egl.Forked:
            raise  # rather than fall back to a slower device
        except BackendUnavailable as error:
            problem = str(error)
            continue
        adapter = _adapter(context, number)
        if adapter.hardware or device.software:
            number += 1
            yield adapter, context
        else:
            context.release()  # Mesa fell back to software, which it also lists as a device of its own
    if not number:
        raise BackendUnavailable(f"{problem}: {egl.INSTALL}")


def _adapter(context: Context, number: int) -> Adapter:
    """Releases the context if it is interrupted, as nothing else owns that yet."""
    try:
        name = describe(context, GL.RENDERER)
    except BaseException:
        context.release()
        raise
    return Adapter(number, name, is_hardware(name))
