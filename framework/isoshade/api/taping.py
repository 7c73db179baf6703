"""How `iso.vjp` sees the calls that its function makes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from threading import get_ident
from typing import Any, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])

# For each thread that is in such a function: what takes its calls, each as a method's name and arguments.
TAPES: dict[int, Callable[..., Any]] = {}


def is_taping() -> bool:
    return get_ident() in TAPES


@contextmanager
def calls_going_to(handler: Callable[..., Any] | None) -> Iterator[None]:
    """Within the block, this thread's calls go to `handler`, or with None straight to the device."""
    thread = get_ident()
    outer = TAPES.pop(thread, None)
    try:
        if handler:
            TAPES[thread] = handler
        yield
    finally:
        TAPES.pop(thread, None)
        if outer:
            TAPES[thread] = outer


def divert(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    """Hands a call to this thread's tape, whose own calls go to the device."""
    handler = TAPES[get_ident()]
    with calls_going_to(None):
        return handler(name, *arguments, **keywords)


def taped(method: _Method) -> _Method:
    """For a method that changes or reads the contents of a resource."""

    @wraps(method)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if TAPES and is_taping():
            return divert(method.__qualname__, *arguments, **keywords)
        return method(*arguments, **keywords)

    return cast(_Method, call)
