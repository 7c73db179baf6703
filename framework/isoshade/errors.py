"""Every error that isoshade raises, and the source positions that they point at."""

from collections.abc import Sequence
from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of one source line. Lines count from 1; columns count characters from 0."""

    file: str
    line: int
    start: int
    end: int
    text: str  # the whole line, kept because the file may change or never have existed


class Error(Exception):
    """The base of every isoshade error."""


class BackendUnavailable(Error):
    """A back end cannot open. The message says why, and how to mend it."""


class Unsupported(Error):
    """A back end lacks a capability, or a request is past one of its limits."""


class Discarded(Error):
    """A shader called on the CPU reached `discard()`."""


class ShaderError(Error):
    """A shader cannot be compiled. `notes` point at other places that bear on it."""

    def __init__(
        self,
        message: str,
        span: Span | None = None,
        help: str | None = None,
        notes: Sequence[tuple[str, Span | None]] = (),
    ) -> None:
        super().__init__(message)
        self.message = message
        self.span = span
        self.help = help
        self.notes = list(notes)

    def __str__(self) -> str:
        lines = [self.message, *_excerpt(self.span)]
        for note, span in self.notes:
            lines += [f"note: {note}", *_excerpt(span)]
        if self.help:
            lines.append(f"help: {self.help}")
        return "\n".join(lines)


def _excerpt(span: Span | None) -> list[str]:
    if span is None:
        return []
    margin = " " * len(str(span.line))
    start, end = (len(span.text[:column].expandtabs(4)) for column in (span.start, span.end))
    return [
        f"{margin}--> {span.file}:{span.line}:{span.start + 1}",
        f"{span.line} | {span.text.expandtabs(4).rstrip()}",
        f"{margin} | {' ' * start}{'^' * max(end - start, 1)}",
    ]


def nearest(name: str, known: Sequence[str]) -> str:
    """The end of a message about an unknown name: the likeliest meaning, else the choices."""
    from difflib import get_close_matches

    if close := get_close_matches(name, known, n=1):
        return f"did you mean {close[0]!r}?"
    return f"choose from {', '.join(map(repr, known))}" if known else "there are none"
