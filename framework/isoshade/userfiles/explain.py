"""Words an exception for the author of a scene: what went wrong, and where in their own files."""

import linecache
from collections.abc import Callable, Mapping
from traceback import extract_tb, walk_tb
from typing import Any

from isoshade.errors import Error, ShaderError, Span, column_at
from isoshade.userfiles.running import is_users

CALLERS_SHOWN = 3


def explain(error: BaseException, is_users: Callable[[Mapping[str, Any]], bool] = is_users) -> str:
    """One message with no traceback, laid out like a shader's compile error."""
    if isinstance(error, ShaderError) and error.span:
        return str(error)
    places = _users_places(error, is_users)
    message = (
        str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}".removesuffix(": ")
    )
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        message = f"{type(error).__name__}: {error.msg}"
        start = (error.offset or 1) - 1
        end = (error.end_offset or 1) - 1 if error.end_lineno == error.lineno else start
        places.insert(0, Span(error.filename, error.lineno, start, end, error.text or ""))
    callers = [("called from here", place) for place in places[1 : 1 + CALLERS_SHOWN]]
    return str(ShaderError(message, places[0] if places else None, notes=callers))


def _users_places(error: BaseException, is_users: Callable[[Mapping[str, Any]], bool]) -> list[Span]:
    """Innermost first."""
    places = []
    for (frame, _), entry in zip(walk_tb(error.__traceback__), extract_tb(error.__traceback__), strict=False):
        if entry.lineno and is_users(frame.f_globals):
            text = linecache.getline(entry.filename, entry.lineno).rstrip()
            end = entry.end_colno if entry.end_lineno == entry.lineno else None
            start, end = column_at(text, entry.colno or 0), column_at(text, end)
            places.append(Span(entry.filename, entry.lineno, start, end, text))
    return list(dict.fromkeys(reversed(places)))
