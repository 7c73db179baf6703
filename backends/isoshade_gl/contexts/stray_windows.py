"""On Windows, glcontext makes a hidden window for each context, and leaves it if the context is refused."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_CLASS = "glcontext"


@contextmanager
def destroying_windows_on_failure() -> Iterator[None]:
    """If the block raises, destroys the windows that glcontext made within it."""
    if sys.platform != "win32":
        yield
    else:
        before = _windows()
        try:
            yield
        except Exception:
            for window in _windows() - before:
                ctypes.windll.user32.DestroyWindow(ctypes.c_void_p(window))
            raise


if sys.platform == "win32":

    def _windows() -> set[int]:
        """glcontext's, of this thread."""
        user32, name, found = ctypes.windll.user32, ctypes.create_unicode_buffer(256), set()

        @ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
        def note(window: int, _: int) -> bool:
            if user32.GetClassNameW(ctypes.c_void_p(window), name, len(name)) and name.value == _CLASS:
                found.add(window)
            return True

        user32.EnumThreadWindows(threading.get_native_id(), note, None)
        return found
