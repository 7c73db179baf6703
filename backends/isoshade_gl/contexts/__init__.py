"""OpenGL contexts: EGL's on Linux, the platform's own elsewhere."""

import ctypes
from collections.abc import Callable
from typing import NamedTuple, Protocol

# NVIDIA gives exactly the version that is asked for, so the highest must be asked for first.
VERSIONS = (460, 450, 440, 430, 420, 410, 400)

_SOFTWARE = ("llvmpipe", "softpipe", "swiftshader", "software", "basic render")


class Context(Protocol):
    """What moderngl takes as a context. Leaving it gives the thread back to any context of the user's."""

    def load_opengl_function(self, name: str) -> int: ...

    def __enter__(self) -> object: ...

    def __exit__(self, *exception: object) -> None: ...

    def release(self) -> None: ...


class WindowSurface(NamedTuple):
    """The window that a context draws to."""

    size: Callable[[], tuple[int, int]]
    swap: Callable[[], None]


def describe(context: Context, name: int) -> str:
    """One of `glGetString`'s answers."""
    with context:
        address = context.load_opengl_function("glGetString")
        text: bytes = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_uint)(address)(name)
    return text.decode(errors="replace")


def is_hardware(renderer: str) -> bool:
    return not any(word in renderer.lower() for word in _SOFTWARE)
