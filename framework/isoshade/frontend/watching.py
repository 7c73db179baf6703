"""How a live window learns of the shader files that are read without an import."""

from collections.abc import Callable
from contextvars import ContextVar

# Told of each file before it is read, even of one that is missing.
on_read: ContextVar[Callable[[str], None]] = ContextVar("on_read", default=lambda file: None)
