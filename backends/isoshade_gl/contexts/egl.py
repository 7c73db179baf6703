"""Contexts made through EGL, for a device with no display or for a GLFW window.

glcontext's cannot list devices, ask for robust access, or restore the context that they displace.
Displays are never terminated: each is shared with every other user of its device in the process.
"""

import ctypes
import os
import threading
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_void_p
from functools import cache, partial
from typing import Any, NamedTuple

from isoshade.errors import BackendUnavailable, Error
from isoshade_gl.contexts import VERSIONS

LIBRARY = "libEGL.so.1"
INSTALL = "install a driver (Debian and Ubuntu: apt install libegl1 libegl-mesa0 libgl1-mesa-dri)"

_NONE, _CONFIG_ID, _EXTENSIONS, _DRAW, _READ = 0x3038, 0x3028, 0x3055, 0x3059, 0x305A
_PLATFORM_DEVICE, _OPENGL_API = 0x313F, 0x30A2
_MAJOR_VERSION, _MINOR_VERSION = 0x3098, 0x30FB
_HEADLESS = (0x3033, 0x1, 0x3040, 0x8)  # SURFACE_TYPE: PBUFFER_BIT, RENDERABLE_TYPE: OPENGL_BIT
_CORE = (0x30FD, 0x1)  # CONTEXT_OPENGL_PROFILE_MASK: CORE_PROFILE_BIT
_ROBUST = (0x30FC, 0x4)  # CONTEXT_FLAGS: ROBUST_ACCESS_BIT
_REPORT_RESETS = (0x31BD, 0x31BF)  # RESET_NOTIFICATION_STRATEGY: LOSE_CONTEXT_ON_RESET

# The result, then the parameters.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "BindAPI": (c_int, c_int),
    "ChooseConfig": (c_int, c_void_p, c_void_p, c_void_p, c_int, c_void_p),
    "CreateContext": (c_void_p, c_void_p, c_void_p, c_void_p, c_void_p),
    "DestroyContext": (c_int, c_void_p, c_void_p),
    "GetCurrentContext": (c_void_p,),
    "GetCurrentDisplay": (c_void_p,),
    "GetCurrentSurface": (c_void_p, c_int),
    "GetError": (c_int,),
    "GetProcAddress": (c_void_p, c_char_p),
    "Initialize": (c_int, c_void_p, c_void_p, c_void_p),
    "MakeCurrent": (c_int, c_void_p, c_void_p, c_void_p, c_void_p),
    "QueryString": (c_char_p, c_void_p, c_int),
    "QuerySurface": (c_int, c_void_p, c_void_p, c_int, c_void_p),
    "SwapBuffers": (c_int, c_void_p, c_void_p),
    "SwapInterval": (c_int, c_void_p, c_int),
}
_WAITING = ("CreateContext", "Initialize", "QueryString", "SwapBuffers")  # only these release the GIL

# Our contexts by handle, to tell them from the user's.
_ours: dict[int, "EglContext"] = {}
_owners: dict[int, int] = {}  # the process that started each display
_threads = threading.local()


class Forked(BackendUnavailable):
    """The device works, but not in this process."""


def _process_and_thread(
    process: Callable[[], int] = os.getpid, thread: Callable[[], int] = threading.get_ident
) -> object:
    return process(), thread()  # these still exist at exit, unlike the module's globals


class _UnbindAtThreadExit:
    """Lets go of our context as its thread ends. Otherwise no other thread could ever destroy it."""

    def __init__(self) -> None:
        self._place = _process_and_thread()

    def __del__(self, here: Callable[[], object] = _process_and_thread) -> None:
        # After a fork, or at exit, this runs in some other thread, whose context must be left alone.
        if here() == self._place and (context := _ours.get(load().eglGetCurrentContext())):
            context.unbind()


class EglDevice(NamedTuple):
    handle: int
    software: bool


class EglContext:
    """The highest core context that a display offers, with robust buffer access if it has that."""

    def __init__(self, display: int, config_attributes: tuple[int, ...], surface: int | None = None) -> None:
        self._egl = egl = load()
        self._display, self._surface = display, surface
        self._current = egl.eglGetCurrentContext
        # The first call is slow, so it releases the GIL.
        self._make_current: Any = ctypes.CFUNCTYPE(*_SIGNATURES["MakeCurrent"])(("eglMakeCurrent", egl))
        self._restore: Callable[[], object] | None = None
        self.entered = False
        # Switching is slow, so a context stays current if it can. But making a GLX context current
        # beside it ends the process, and with an X display the user may do that at any time.
        self._stays_current = not os.environ.get("DISPLAY")

        config, count = c_void_p(), c_int()
        egl.eglChooseConfig(display, _attributes(*config_attributes), byref(config), 1, byref(count))
        if not count.value or not egl.eglBindAPI(_OPENGL_API):
            raise BackendUnavailable("the driver has no desktop OpenGL")
        requests = (
            _attributes(_MAJOR_VERSION, version // 100, _MINOR_VERSION, version // 10 % 10, *_CORE, *safety)
            for version in VERSIONS
            for safety in (_ROBUST + _REPORT_RESETS, _ROBUST, ())
        )
        handles = (egl.eglCreateContext(display, config, None, request) for request in requests)
        self._handle: int = next(filter(None, handles), 0)
        if not self._handle:
            raise BackendUnavailable("the driver has no OpenGL 4.0 or later")
        _ours[self._handle] = self
        if threading.current_thread() is not threading.main_thread() and not hasattr(_threads, "unbinder"):
            _threads.unbinder = _UnbindAtThreadExit()

    def load_opengl_function(self, name: str) -> int:
        return self._egl.eglGetProcAddress(name.encode()) or 0

    def __enter__(self) -> None:
        current = self._current()
        if current != self._handle:
            self._displace(current)
        self.entered = True

    def __exit__(self, *exception: object) -> None:
        self.entered = False
        if self._restore:
            restore, self._restore = self._restore, None
            restore()

    def release(self) -> None:
        if self._current() == self._handle:
            self.unbind()
        del _ours[self._handle]
        self._egl.eglDestroyContext(self._display, self._handle)

    def enable_vsync(self) -> None:
        with self:
            self._egl.eglSwapInterval(self._display, 1)

    def swap(self) -> None:
        if not self._egl.eglSwapBuffers(self._display, self._surface):
            raise Error(f"the window cannot be drawn to (EGL error {self._egl.eglGetError():#x})")

    def _bind(self) -> bool:
        make_current, self._make_current = self._make_current, self._egl.eglMakeCurrent
        return bool(make_current(self._display, self._surface, self._surface, self._handle))

    def unbind(self) -> None:
        self._egl.eglMakeCurrent(self._display, None, None, None)

    def _yield_to(self, resume: Callable[[], object]) -> None:
        self.unbind()
        resume()

    def _displace(self, current: int | None) -> None:
        """Becomes current, and notes how to put back what was."""
        egl = self._egl
        restore: Callable[[], object] | None = None if self._stays_current else self.unbind
        # One of ours is in the middle of a call only if a finalizer has interrupted it.
        if current and (current not in _ours or _ours[current].entered):
            surfaces = map(egl.eglGetCurrentSurface, (_DRAW, _READ))
            restore = partial(egl.eglMakeCurrent, egl.eglGetCurrentDisplay(), *surfaces, current)
        if self._bind():
            self._restore = restore
            return
        code = egl.eglGetError()
        if resume_glx := _suspend_glx():
            if self._bind():
                self._restore = partial(self._yield_to, resume_glx)
                return
            resume_glx()
        raise Error(f"the OpenGL context cannot be made current (EGL error {code:#x})")


def devices() -> list[EglDevice]:
    """Hardware first."""
    if b"EGL_EXT_platform_device" not in (load().eglQueryString(None, _EXTENSIONS) or b""):
        return []
    query = _extension("eglQueryDevicesEXT", c_int, c_int, c_void_p, c_void_p)
    describe = _extension("eglQueryDeviceStringEXT", c_char_p, c_void_p, c_int)
    count = c_int()
    query(0, None, byref(count))
    handles = (c_void_p * count.value)()
    query(count, handles, byref(count))
    found = (
        EglDevice(handle, b"EGL_MESA_device_software" in (describe(handle, _EXTENSIONS) or b""))
        for handle in filter(None, handles)
    )
    return sorted(found, key=lambda device: device.software)


def device_context(device: EglDevice) -> EglContext:
    egl, display = load(), _display(device)
    if not display or not egl.eglInitialize(display, None, None):
        raise BackendUnavailable(f"the driver does not start (EGL error {egl.eglGetError():#x})")
    return EglContext(display, _HEADLESS)


def surface_context(display: int, surface: int) -> EglContext:
    """A context for a window's surface. GLFW's own would be of the lowest version that we accept."""
    config = c_int()
    load().eglQuerySurface(display, surface, _CONFIG_ID, byref(config))
    return EglContext(display, (_CONFIG_ID, config.value), surface)


def _display(device: EglDevice) -> Any:
    """One that no parent process started: in a forked child, that would wait for threads that are gone.

    Mesa keeps a display for each list of attributes, and tells an empty list from none.
    """
    get = partial(
        _extension("eglGetPlatformDisplayEXT", c_void_p, c_int, c_void_p, c_void_p), _PLATFORM_DEVICE
    )
    display = get(device.handle, _attributes())
    if not display or _owners.setdefault(display, os.getpid()) == os.getpid():
        return display
    display = get(device.handle, None)
    if not load().eglQueryString(display, _EXTENSIONS):  # nobody has started it
        _owners[display] = os.getpid()
    if _owners.get(display) != os.getpid():
        raise Forked(
            "OpenGL was in use before this process was forked: start it with multiprocessing's "
            '"spawn" or "forkserver" method'
        )
    return display


@cache
def load() -> ctypes.CDLL:
    # Mesa otherwise prints a warning for each device that it cannot open.
    os.environ.setdefault("EGL_LOG_LEVEL", "fatal")
    try:
        library = ctypes.PyDLL(LIBRARY)
    except OSError as error:
        raise BackendUnavailable(f"{LIBRARY} cannot be loaded: {INSTALL}") from error
    for name, signature in _SIGNATURES.items():
        prototype = ctypes.CFUNCTYPE if name in _WAITING else ctypes.PYFUNCTYPE
        setattr(library, "egl" + name, prototype(*signature)(("egl" + name, library)))
    return library


def _extension(name: str, *signature: Any) -> Any:
    return ctypes.CFUNCTYPE(*signature)(load().eglGetProcAddress(name.encode()))


def _attributes(*values: int) -> "ctypes.Array[c_int]":
    return (c_int * (len(values) + 1))(*values, _NONE)


def _suspend_glx() -> Callable[[], object] | None:
    """Lets go of the thread's GLX context, which shuts EGL out. Returns how to take it up again."""
    try:
        glx = ctypes.CDLL("libGLX.so.0", os.RTLD_NOLOAD)
    except OSError:
        return None
    display, draw, read, context = (
        c_void_p(ctypes.CFUNCTYPE(c_void_p)(("glXGetCurrent" + part, glx))())
        for part in ("Display", "Drawable", "ReadDrawable", "Context")
    )
    if not context:
        return None
    glx.glXMakeContextCurrent(display, None, None, None)
    return partial(glx.glXMakeContextCurrent, display, draw, read, context)
