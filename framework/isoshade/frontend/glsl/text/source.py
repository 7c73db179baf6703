"""Source text, and the tokens in it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from isoshade.errors import ShaderError, Span
from isoshade.frontend.glsl import limits
from isoshade.frontend.watching import on_read

BUILT_IN = "<built in>"  # the name of source that is not the user's

# The kinds of token, besides symbols. Each is the name of a group in the pattern.
WORD, NUMBER, STRING = "word", "number", "string"

# Some alternative always matches, so this never backtracks.
_TOKEN = re.compile(
    r"""[ \t\f\v\ufeff]*(?:(?://[^\n]*|/\*.*?\*/)[ \t\f\v\ufeff]*)*(?:
      (?P<word>[A-Za-z_]\w*)
    | (?P<number>0[xX]\w*|\.?\d(?:[eE][+-]|[\w.])*)
    | (?P<newline>\n|\Z)
    | (?P<string>"[^"\n]*")
    | (?P<unclosed>/\*)
    | (?P<symbol>\#\#|\+\+|--|&&|\|\||\^\^|(?:<<|>>|[-+*/%<>=!&|^])=?|.)
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)


class SourceText:
    def __init__(self, name: str, text: str, path: Path | None = None) -> None:
        self.name = name
        self.path = path
        self.text = re.sub("\r\n?", "\n", text)
        self._pieces = self.text.split("\\\n")

    @classmethod
    def read(cls, path: Path) -> SourceText:
        """Whatever is not UTF-8 can only be in a comment, where it does not matter."""
        on_read.get()(str(path))
        try:
            if not path.is_file():
                raise ShaderError(f"cannot read {path}: there is no such file")
            with path.open(encoding="utf-8-sig", errors="replace") as stream:
                text = stream.read(limits.SOURCE.most + 1)
        except OSError as error:
            raise ShaderError(f"cannot read {path}: {error.strerror}") from None
        if "\0" in text[:8]:
            raise ShaderError(f"cannot read {path}: it is UTF-16, or not text; save it as UTF-8")
        return cls(str(path), text, path)

    def lines(self) -> Iterator[list[Token]]:
        """The tokens of each line that has any, with continued lines joined."""
        line: list[Token] = []
        for match in _TOKEN.finditer("".join(self._pieces)):
            kind = match.lastgroup or ""
            if kind == "newline":
                if line:
                    yield line
                line = []
                continue
            token = Token(kind, match[kind], self, match.start(kind))
            if kind == "unclosed":
                raise ShaderError("this comment is never closed", token.span)
            line.append(token)

    def span(self, offset: int, length: int) -> Span:
        """`offset` counts in the text whose continued lines are joined."""
        starts, lines = self._lines
        number = bisect_right(starts, offset)
        column = offset - starts[number - 1]
        return Span(self.name, number, column, column + length, lines[number - 1])

    @cached_property
    def _lines(self) -> tuple[list[int], list[str]]:
        lines, starts = self.text.split("\n"), [0]
        for line in lines[:-1]:
            starts.append(starts[-1] + len(line) + (-1 if line.endswith("\\") else 1))
        return starts, lines


class Token:
    """`origin`, `offset` and `length` are the text that errors point at, which may be a macro's use."""

    __slots__ = ("is_final", "kind", "length", "offset", "origin", "value")

    def __init__(self, kind: str, value: str, origin: SourceText, offset: int) -> None:
        self.kind = kind
        self.value = value
        self.origin = origin
        self.offset = offset
        self.length = len(value)
        self.is_final = False  # true for a macro's name within its own expansion, which stays as it is

    @property
    def span(self) -> Span:
        return self.origin.span(self.offset, self.length)

    def touches(self, before: Token) -> bool:
        """Whether it follows `before` with no space or comment between."""
        return self.offset <= before.offset + before.length

    def moved_to(self, place: Token, is_final: bool = False) -> Token:
        """A copy, for which errors point at `place`."""
        token = Token(self.kind, self.value, place.origin, place.offset)
        token.length, token.is_final = place.length, is_final
        return token


def scan(text: str) -> list[Token]:
    """The tokens of text that is in no file."""
    return [token for line in SourceText(BUILT_IN, text).lines() for token in line]


def text_of(line: list[Token]) -> str:
    """A line as it was written, with one space for each gap."""
    rest = (("" if token.touches(before) else " ") + token.value for before, token in pairwise(line))
    return line[0].value + "".join(rest) if line else ""
