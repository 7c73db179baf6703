"""Carries out a shader's directives, and gives the tokens that are left, with their macros expanded."""

import os
from pathlib import Path

from isoshade.errors import ShaderError
from isoshade.frontend.glsl import limits
from isoshade.frontend.glsl.dialect import EXTENSIONS, Dialect
from isoshade.frontend.glsl.text.conditions import evaluate
from isoshade.frontend.glsl.text.macros import Macros
from isoshade.frontend.glsl.text.source import STRING, SourceText, Token, text_of

_OPENINGS = ("if", "ifdef", "ifndef")
_CONDITIONALS = (*_OPENINGS, "elif", "else", "endif")


class _File:
    """A source's lines. It is scanned once, however often it is included."""

    def __init__(self, source: SourceText) -> None:
        self.source = source
        self.lines = list(source.lines())
        self.branch_ends = _branch_ends(self.lines)
        self.readings = 0
        self.once = False  # whether it has said `#pragma once`


class Preprocessor:
    """For one shader. Macros last from one call of `tokens` to the next."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.macros = Macros()
        self.included: dict[Path, str] = {}  # the text of each file
        self._files: dict[Path, _File] = {}  # by resolved path
        self._open: list[tuple[_File, Path | None]] = []  # each with the path by which it was reached
        self._expanded: list[Token] = []
        self._unexpanded: list[Token] = []  # since the macros last changed
        self._characters = self._includes = 0
        self._define_numbers({"__FILE__": 0, **dict.fromkeys(EXTENSIONS, 1), **dialect.macros})

    def tokens(self, source: SourceText) -> list[Token]:
        self._expanded = []
        self._read(self._scanned(source), source.path)
        self._expand()
        return self._expanded

    def _scanned(self, source: SourceText) -> _File:
        self._count_characters(len(source.text))
        file = _File(source)
        if source.path:
            self._files[source.path.resolve()] = file
        return file

    def _count_characters(self, count: int) -> None:
        self._characters += count
        limits.SOURCE.check(self._characters)

    def _read(self, file: _File, path: Path | None) -> None:
        """Read again, a file counts towards the limits only by what its guard lets through."""
        self._open.append((file, path))
        file.readings += 1
        again, counted = file.readings > 1, len(self._open) == 1
        taken: list[bool] = []  # for each open `#if`, whether one of its branches has been taken
        at = 0
        while at < len(file.lines):
            line, following = file.lines[at], at + 1
            name = _directive_name(line)
            try:
                if again:
                    self._count_characters(len(text_of(line)))
                if not counted and name not in _CONDITIONALS:
                    counted, self._includes = True, self._includes + 1
                    limits.INCLUDES.check(self._includes)
                if name is None:
                    self._unexpanded += line
                elif name not in _CONDITIONALS:
                    self._obey(name, line)
                elif not self._enters_branch(name, line[2:], taken):
                    following = file.branch_ends[at]
            except ShaderError as error:
                error.span = error.span or line[1 if name else 0].span
                raise
            at = following
        self._open.pop()

    def _enters_branch(self, name: str, arguments: list[Token], taken: list[bool]) -> bool:
        """Whether the lines after a conditional directive count."""
        if name == "endif":
            taken.pop()
            return True
        if name in _OPENINGS:
            taken.append(False)
        if taken[-1]:
            return False
        if name in ("ifdef", "ifndef"):
            taken[-1] = (_first(name, arguments).value in self.macros) == (name == "ifdef")
        else:
            taken[-1] = name == "else" or evaluate(arguments, self.macros) != 0
        return taken[-1]

    def _obey(self, name: str, line: list[Token]) -> None:
        arguments = line[2:]
        words = [token.value for token in arguments]
        if name in ("define", "undef", "line"):
            self._expand()
        match name:
            case "define":
                self.macros.define(_first(name, arguments), arguments[1:])
            case "undef":
                self.macros.undefine(_first(name, arguments))
            case "include":
                self._include(arguments)
            case "version":
                if len(self._open) > 1 or line is not self._open[0][0].lines[0]:
                    raise ShaderError("`#version` must come first, after nothing but comments")
                self.dialect.set_version(words)
                self._define_numbers(self.dialect.macros)
            case "extension":
                self.dialect.set_extension(words)
            case "error":
                raise ShaderError(f"#error {text_of(arguments)}")
            case "line":
                self.macros.number_next_line(line[1], evaluate(arguments[:1], self.macros))
            case "pragma" if words[:1] == ["once"]:
                self._open[-1][0].once = True
            case _ if name not in ("pragma", ""):
                raise ShaderError(f"`#{name}` is not a directive")

    def _expand(self) -> None:
        self._expanded += self.macros.expand(self._unexpanded)
        self._unexpanded = []

    def _define_numbers(self, numbers: dict[str, int]) -> None:
        for name, number in numbers.items():
            self.macros.define_number(name, number)

    def _include(self, arguments: list[Token]) -> None:
        if arguments and arguments[0].value in self.macros:
            arguments = self.macros.expand(arguments)
        written, here = text_of(arguments), self._open[-1][1]
        quoted = len(arguments) == 1 and arguments[0].kind == STRING
        if not (quoted or (written.startswith("<") and written.endswith(">"))) or not written.isprintable():
            raise ShaderError('expected `#include "file"`')
        if here is None:
            raise ShaderError(
                "`#include` looks beside the shader's file, and this shader was given as text",
                help="pass `iso.glsl` a `pathlib.Path`",
            )
        path = here.parent / written[1:-1].replace("\\", "/")
        file = self._files.get(path.resolve()) if os.path.isfile(path) else None
        file = file or self._scanned(SourceText.read(path))
        self.included[path.absolute()] = file.source.text
        if not file.once:
            self._check_depth(file)
            self._read(file, path)

    def _check_depth(self, file: _File) -> None:
        """A guard ends a cycle of includes within one turn, so only a deep one is known to be endless."""
        chain = [each for each, _ in self._open]
        if len(chain) > limits.INCLUDE_DEPTH.most and file in chain:
            turn = chain[-1 - chain[::-1].index(file) :]
            cycle = " -> ".join(Path(each.source.name).name for each in (*turn, file))
            raise ShaderError(f"these files include each other: {cycle}", help="add `#pragma once`")
        limits.INCLUDE_DEPTH.check(len(chain))


def _directive_name(line: list[Token]) -> str | None:
    """None for a line of code, and "" for a lone `#`."""
    if line[0].value != "#":
        return None
    return line[1].value if len(line) > 1 else ""


def _first(name: str, arguments: list[Token]) -> Token:
    if not arguments:
        raise ShaderError(f"this `#{name}` is incomplete")
    return arguments[0]


def _branch_ends(lines: list[list[Token]]) -> dict[int, int]:
    """For each line that starts a branch, the number of the `#elif`, `#else` or `#endif` that ends it."""
    ends: dict[int, int] = {}
    unended: list[int] = []
    for at, line in enumerate(lines):
        if not (name := _directive_name(line)):
            continue
        limits.DIRECTIVE.check(len(line), line[1].span)
        if name in ("elif", "else", "endif"):
            if not unended:
                raise ShaderError(f"this `#{name}` has no `#if`", line[1].span)
            if name != "endif" and _directive_name(lines[unended[-1]]) == "else":
                raise ShaderError(f"`#{name}` cannot follow `#else`", line[1].span)
            ends[unended.pop()] = at
        if name in _CONDITIONALS and name != "endif":
            unended.append(at)
    if unended:
        directive = lines[unended[-1]][1]
        raise ShaderError(f"this `#{directive.value}` has no `#endif`", directive.span)
    return ends
