"""moderngl over one of our contexts."""

import ctypes
from typing import Any

import moderngl

from isoshade_gl.contexts import Context

_addresses: dict[int, int] = {}
_EMPTY = ctypes.create_string_buffer(1)
_no_name = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint)(
    lambda *_: ctypes.addressof(_EMPTY)
)


class _Loader:
    """moderngl never frees the address of a function or the name of an extension: 40 kB for a context.

    So it is given the same int objects each time, and empty names.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def release(self) -> None:
        self._context.release()

    def load_opengl_function(self, name: str) -> int:
        if name == "glGetStringi":
            address = ctypes.cast(_no_name, ctypes.c_void_p).value or 0
        else:
            address = self._context.load_opengl_function(name)
        return _addresses.setdefault(address, address)


def wrap(context: Context) -> moderngl.Context:
    """Releasing the result releases `context`. The user's `moderngl.get_context()` stays as it was."""
    # Every way of making a context also makes it moderngl's default, and no public name puts the
    # user's back. Their next `get_context()` would give them ours.
    store: Any = vars(moderngl)["_store"]
    default = store.default_context
    settings: dict[str, Any] = {"context": _Loader(context)}
    try:
        return moderngl.create_context(require=0, standalone=True, **settings)
    finally:
        store.default_context = default
