"""Pictures reach an X11 window through memory that the server shares (the MIT-SHM extension).

This is for software drivers on a server without DRI3, such as Xvfb or VNC's. There Mesa would convert
each frame with a shader and push it through the socket, which takes several times as long as drawing it.
"""

import ctypes
import mmap
import os
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import POINTER, c_char_p, c_int, c_uint, c_ulong, c_void_p
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isoshade.viewer.library import glfw

_DEPTH, _Z_PIXMAP, _LSB_FIRST = 24, 2, 0
_XRGB = (_LSB_FIRST, 32, 0xFF0000, 0xFF00, 0xFF)  # the byte order, bits in a pixel, and three masks


class _WindowAttributes(ctypes.Structure):
    _fields_ = (("geometry", c_int * 5), ("depth", c_int), ("visual", c_void_p), ("rest", c_void_p * 32))


class _ImageHeader(ctypes.Structure):
    _fields_ = (
        ("shape", c_int * 4),
        ("data", c_void_p),
        ("byte_order", c_int),
        ("layout", c_int * 5),
        ("bits", c_int),
        ("masks", c_ulong * 3),
    )


# The result, then the parameters. A request's result is its number.
_SIGNATURES: dict[str, dict[str, tuple[Any, ...]]] = {
    "libX11.so.6": {
        "XCreateImage": (POINTER(_ImageHeader), c_void_p, c_void_p, *[c_int] * 3, c_void_p, *[c_int] * 4),
        "XDisplayString": (c_char_p, c_void_p),
        "XFree": (c_int, c_void_p),
        "XGetWindowAttributes": (c_int, c_void_p, c_ulong, POINTER(_WindowAttributes)),
        "XQueryExtension": (c_int, c_void_p, c_char_p, *[POINTER(c_int)] * 3),
    },
    "libxcb.so.1": {
        "free": (None, c_void_p),
        "xcb_connect": (c_void_p, c_char_p, c_void_p),
        "xcb_connection_has_error": (c_int, c_void_p),
        "xcb_create_gc": (c_uint, c_void_p, c_uint, c_uint, c_uint, c_void_p),
        "xcb_disconnect": (None, c_void_p),
        "xcb_flush": (c_int, c_void_p),
        "xcb_generate_id": (c_uint, c_void_p),
        "xcb_request_check": (c_void_p, c_void_p, c_uint),
    },
    "libxcb-shm.so.0": {
        "xcb_shm_attach_fd_checked": (c_uint, c_void_p, c_uint, c_int, c_int),
        "xcb_shm_detach": (c_uint, c_void_p, c_uint),
        "xcb_shm_put_image_checked": (c_uint, c_void_p, *[c_uint] * 15),
    },
}


class SharedMemory:
    """It has a connection of its own, as an error on GLFW's would end the process."""

    def __init__(self, display: int, window: int) -> None:
        self._x = x = _functions()
        self._window = window
        self._connection = x.xcb_connect(x.XDisplayString(display), None)
        self._context = x.xcb_generate_id(self._connection)
        x.xcb_create_gc(self._connection, self._context, window, 0, None)
        self._segment = self._request = 0
        self._pixels = np.empty(0, "<u4")

    def show(self, pixels: NDArray[np.uint8]) -> bool:
        """Puts RGBA pixels in the window's corner. False if the server refuses, as a remote one does."""
        height, width, _ = pixels.shape
        count, x = width * height, self._x
        # The server may still be reading the last frame.
        if not self._succeeded() or (count != len(self._pixels) and not self._share(count)):
            return False
        np.right_shift(pixels.reshape(-1).view(">u4"), 8, out=self._pixels)
        whole = width, height, 0, 0, width, height, 0, 0
        self._request = x.xcb_shm_put_image_checked(
            self._connection, self._window, self._context, *whole, _DEPTH, _Z_PIXMAP, False, self._segment, 0
        )
        return bool(x.xcb_flush(self._connection) > 0)

    def close(self) -> None:
        """Waits for the last frame, which could otherwise land on a later one."""
        if self._connection:
            self._succeeded()
            connection, self._connection = self._connection, None
            self._x.xcb_disconnect(connection)
            self._pixels = np.empty(0, "<u4")

    def _succeeded(self) -> bool:
        """Waits for the last request."""
        request, self._request = self._request, 0
        if request and (error := self._x.xcb_request_check(self._connection, request)):
            self._x.free(error)
            return False
        return not self._x.xcb_connection_has_error(self._connection)

    def _share(self, count: int) -> bool:
        x, connection = self._x, self._connection
        self._pixels = np.empty(0, "<u4")
        if self._segment:
            x.xcb_shm_detach(connection, self._segment)
        self._segment = x.xcb_generate_id(connection)
        try:
            with open(os.memfd_create("isoshade"), "r+b", 0) as file:
                file.truncate(4 * count)
                memory, for_xcb = mmap.mmap(file.fileno(), 0), os.dup(file.fileno())
        except OSError:
            return False
        self._request = x.xcb_shm_attach_fd_checked(connection, self._segment, for_xcb, True)  # closes it
        if not self._succeeded():
            return False
        self._pixels = np.frombuffer(memory, "<u4")
        return True


def shared_memory(stack: ExitStack, handle: Any) -> SharedMemory | None:
    """Shared memory for a GLFW window, if its server has MIT-SHM and no DRI3. `stack` closes it."""
    try:
        if not hasattr(os, "memfd_create") or glfw.get_platform() != glfw.PLATFORM_X11:
            return None
        x = _functions()
    except (OSError, AttributeError):  # a library is missing, or too old
        return None
    get_display: Callable[[], int] = glfw.get_x11_display
    display, window = get_display(), glfw.get_x11_window(handle)
    has_dri3, has_shm = (
        x.XQueryExtension(display, name, c_int(), c_int(), c_int()) for name in (b"DRI3", b"MIT-SHM")
    )
    if has_dri3 or not has_shm or not _takes_xrgb(display, window):
        return None
    shared = SharedMemory(display, window)
    stack.callback(shared.close)
    return shared


def _takes_xrgb(display: int, window: int) -> bool:
    x, attributes = _functions(), _WindowAttributes()
    if not x.XGetWindowAttributes(display, window, attributes) or attributes.depth != _DEPTH:
        return False
    image = x.XCreateImage(display, attributes.visual, _DEPTH, _Z_PIXMAP, 0, None, 1, 1, 32, 0)
    if not image:
        return False
    layout = image.contents.byte_order, image.contents.bits, *image.contents.masks
    x.XFree(image)
    return layout == _XRGB


@cache
def _functions() -> Any:
    functions = SimpleNamespace()
    for file, signatures in _SIGNATURES.items():
        library = ctypes.CDLL(file)
        for name, signature in signatures.items():
            setattr(functions, name, ctypes.CFUNCTYPE(*signature)((name, library)))
    return functions
