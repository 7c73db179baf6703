"""GLSL's directives, on top of pcpp's C preprocessor."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pcpp

from isoshade.errors import ShaderError
from isoshade.frontend.glsl import limits
from isoshade.frontend.glsl.dialect import EXTENSIONS, Dialect
from isoshade.frontend.glsl.text.conditions import evaluate
from isoshade.frontend.glsl.text.macros import Macros
from isoshade.frontend.glsl.text.source import SPACE, STRING, WORD, Source, Token


class Preprocessor(Macros):
    def __init__(self, dialect: Dialect) -> None:
        super().__init__()
        self.auto_pragma_once_enabled = False
        self.files: dict[Path, str] = {}  # the text of each one that was included
        self._dialect = dialect
        self._open: list[Source] = []
        self._conditions: list[list[Token]] = []  # the directives of each `#if` that has yet to end
        self._directive: Token | None = None
        self._characters = self._includes = self._lines = 0
        for name, number in {"__LINE__": 0, "__FILE__": 0, **dict.fromkeys(EXTENSIONS, 1)}.items():
            self.set_macro(name, number)
        self._define_version()

    def tokens(self, sources: Sequence[Source]) -> list[Token]:
        try:
            return [token for source in sources for token in self._file(source) if token.type != SPACE]
        except ShaderError as error:
            error.span = error.span or (self._directive.span if self._directive else None)
            raise
        except IndexError:  # pcpp takes a directive's arguments without looking
            assert self._directive
            raise ShaderError(
                f"this `#{self._directive.value}` is incomplete", self._directive.span
            ) from None

    def _file(self, source: Source) -> Iterator[Token]:
        self._characters += len(source.text)
        limits.SOURCE.check(self._characters)
        self._open.append(source)
        self._lines = 0 if len(self._open) == 1 else self._lines
        outer, self._conditions = self._conditions, []
        # The text goes round pcpp, through `group_lines`, or it would replace C's trigraphs.
        yield from self.parsegen("", None, str(source.path.resolve()) if source.path else None)
        self._conditions = outer
        self._open.pop()

    def group_lines(self, *_: object) -> Iterator[list[Token]]:
        for line in self._open[-1].lines():
            self._lines += 1
            yield line
        if self._conditions:
            opening = self._conditions[-1][0]
            raise ShaderError(f"this `#{opening.value}` has no `#endif`", opening.span)

    def on_directive_handle(self, directive: Token, arguments: list[Token], *_: object) -> bool:
        """Sees every directive, even where a condition has turned the text off."""
        self._directive, name = directive, directive.value
        limits.DIRECTIVE.check(len(arguments))
        if name in ("if", "ifdef", "ifndef"):
            self._conditions.append([directive])
        elif name in ("elif", "else", "endif"):
            if not self._conditions:
                raise ShaderError(f"this `#{name}` has no `#if`")
            if name == "endif":
                self._conditions.pop()
            elif self._conditions[-1][-1].value == "else":
                raise ShaderError(f"`#{name}` cannot follow `#else`")
            else:
                self._conditions[-1].append(directive)
        elif name == "pragma" and not arguments:
            raise pcpp.OutputDirective(pcpp.Action.IgnoreAndRemove)
        return True

    def define(self, tokens: str | list[Token]) -> None:
        if isinstance(tokens, str):
            return  # pcpp's own macros, which GLSL does not have
        name, rest = tokens[0], tokens[1:]
        _check_macro_name(name)
        if rest and rest[0].value != "(":
            rest.insert(0, Token(SPACE, " ", name.origin, name.offset))
        super().define([name, *rest])

    def undef(self, tokens: list[Token]) -> None:
        _check_macro_name(tokens[0])
        super().undef(tokens)

    def evalexpr(self, tokens: list[Token]) -> tuple[int, None]:
        expanded = self.expand_macros(self.with_defined_replaced(tokens))
        if not expanded:
            raise ShaderError("this directive needs an expression")
        return evaluate(self.with_defined_replaced(expanded)), None

    def on_directive_unknown(self, directive: Token, arguments: list[Token], *_: object) -> bool:
        words = [token.value for token in arguments if token.type != SPACE]
        match directive.value:
            case "version":
                if self._lines > 1:
                    raise ShaderError("`#version` must come first, after nothing but comments")
                self._dialect.set_version(words)
                self._define_version()
            case "extension":
                self._dialect.set_extension(words)
            case "error":
                raise ShaderError(f"#error {''.join(token.value for token in arguments)}")
            case "line":
                number = self.evalexpr(arguments[:1])[0]
                self.line_shift[directive.origin.name] = number - directive.span.line - 1
            case name if name != "pragma":
                raise ShaderError(f"`#{name}` is not a directive")
        return True

    def _define_version(self) -> None:
        for name, number in self._dialect.macros.items():
            self.set_macro(name, number)

    def include(self, arguments: list[Token], _: object) -> Iterator[Token]:
        written, here = "".join(token.value for token in arguments), self._open[-1].path
        quoted = len(arguments) == 1 and arguments[0].type == STRING
        if not (quoted or (written.startswith("<") and written.endswith(">"))) or not written.isprintable():
            raise ShaderError('expected `#include "file"`')
        if here is None:
            raise ShaderError(
                "`#include` looks beside the shader's file, and this shader was given as text",
                help="pass `iso.glsl` a `pathlib.Path`",
            )
        self._includes += 1
        limits.INCLUDES.check(self._includes)
        path = here.parent / written[1:-1]
        source = Source.read(path)
        self.files[path.absolute()] = source.text
        if str(path.resolve()) in self.include_once:
            return
        if len(self._open) > limits.INCLUDE_DEPTH.most:
            # A guard ends a cycle within one turn, so only now is it known to be endless.
            chain = [each.path.resolve() for each in self._open if each.path]
            if path.resolve() in chain:
                turn = chain[-1 - chain[::-1].index(path.resolve()) :]
                cycle = " -> ".join(each.name for each in (*turn, path))
                raise ShaderError(f"these files include each other: {cycle}", help="add `#pragma once`")
            limits.INCLUDE_DEPTH.check(len(self._open))
        yield from self._file(source)


def _check_macro_name(name: Token) -> None:
    if name.type != WORD or name.value in ("defined", "__LINE__", "__FILE__", "__VERSION__"):
        raise ShaderError(f"`{name.value}` cannot be the name of a macro", name.span)
