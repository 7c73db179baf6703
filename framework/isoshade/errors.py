"""Every error that isoshade raises, and the source positions that they point at."""

import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

_MOST_NOTES = 10
_WIDEST = 160  # of a quoted line; generated code can be one line of any length


class Span(NamedTuple):
    """A stretch of one source line. Lines count from 1; columns count characters from 0."""

    file: str
    line: int
    start: int
    end: int
    text: str  # the whole line, kept because the file may change or never have existed


def column_at(text: str, byte_offset: int | None) -> int:
    """Python gives places in a line as offsets into its UTF-8, and a `Span` counts characters."""
    return len(text.encode()[:byte_offset].decode(errors="ignore"))


class Error(Exception):
    """The base of every isoshade error."""


class BackendUnavailable(Error):
    """A back end cannot open. The message says why, and how to mend it."""


class DeviceLost(Error):
    """The device has failed for good. Close it, and open another."""


class Unsupported(Error):
    """A back end lacks a capability, or a request is past one of its limits.

    `lacks` names the capability, format or limit, if it is one of the device's.
    """

    def __init__(self, message: str, lacks: str | None = None) -> None:
        super().__init__(message)
        self.lacks = lacks


class Discarded(Error):
    """A shader called on the CPU reached `discard()`."""


class FallbackWarning(RuntimeWarning):
    """No driver works, so a far slower back end was opened. The lines after the first say why."""


class ShaderError(Error):
    """A shader cannot be compiled. `notes` point at other places that bear on it.

    `others` are the further errors that the same compile found. The text shows them all.
    """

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
        self.others: list[ShaderError] = []

    def __str__(self) -> str:
        lines = [self.message, *_excerpt(self.span)]
        notes = self.notes
        if (skipped := len(notes) - _MOST_NOTES) > 1:
            half = _MOST_NOTES // 2
            notes = [*notes[:half], (f"{skipped} more are left out", None), *notes[-half:]]
        for note, span in notes:
            lines += [f"note: {note}", *_excerpt(span)]
        if self.help:
            lines.append(f"help: {self.help}")
        return "\n\n".join(["\n".join(lines), *map(str, self.others)])


def _excerpt(span: Span | None) -> list[str]:
    if span is None:
        return []
    margin = " " * len(str(span.line))
    text = span.text.expandtabs(4).rstrip()
    start, end = (len(span.text[:column].expandtabs(4)) for column in (span.start, span.end))
    if len(text) > _WIDEST:
        cut = max(start - _WIDEST // 2, 0)
        text, start, end = text[cut : cut + _WIDEST], start - cut, end - cut
    return [
        f"{margin}--> {span.file}:{span.line}:{span.start + 1}",
        f"{span.line} | {text}",
        f"{margin} | {' ' * _cells(text[:start])}{'^' * max(_cells(text[start:end]), 1)}",
    ]


def _cells(text: str) -> int:
    """How wide a terminal draws `text`."""
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(letter) else 2 if east_asian_width(letter) in "WF" else 1 for letter in text)


class _Brief(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        return super().repr_int(x, level) if x.bit_length() < 2000 else f"<{x.bit_length():,}-bit int>"

    def repr_ndarray(self, x: Any, level: int) -> str:
        return self.repr_instance(x, level) if x.size < 1000 else f"<array of shape {x.shape}>"


def shown(value: object) -> str:
    """A value in a message, however large it is."""
    return _Brief().repr(value)


def nearest(name: str, known: Sequence[str]) -> str:
    """The end of a message about an unknown name: the likeliest meaning, else the choices."""
    from difflib import get_close_matches

    if close := get_close_matches(name, known, n=1):
        return f"did you mean {close[0]!r}?"
    return f"choose from {', '.join(map(repr, known))}" if known else "there are none"
