"""How `iso.vjp` sees the calls that its function makes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from threading import get_ident
from typing import Any, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])

# For each thread that is in such a function: what takes its calls, each as a method's name and arguments.
TAPES: dict[int, Callable[..., Any]] = {}
CATCH_UP = "catch up"  # stands for the name of a method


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
    thread = get_ident()
    handler = TAPES[thread]
    try:
        del TAPES[thread]
        return handler(name, *arguments, **keywords)
    finally:
        TAPES[thread] = handler


def catch_up() -> None:
    """A tape may put calls off. This comes before anything that is not taped, and needs them to be made."""
    if TAPES and is_taping():
        divert(CATCH_UP)


def taped(method: _Method) -> _Method:
    """For a method that changes or reads the contents of a resource."""

    @wraps(method)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if TAPES and is_taping():
            return divert(method.__qualname__, *arguments, **keywords)
        return method(*arguments, **keywords)

    return cast(_Method, call)
