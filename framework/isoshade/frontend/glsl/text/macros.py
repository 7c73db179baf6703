"""Defines and expands macros by C's rules, in bounded time, keeping each token's place in the user's file."""

from collections.abc import Iterator
from typing import NamedTuple

from isoshade.errors import ShaderError
from isoshade.frontend.glsl import limits
from isoshade.frontend.glsl.text.source import NUMBER, WORD, Token, scan

_RESERVED = ("defined", "__LINE__", "__FILE__", "__VERSION__")


class Macro(NamedTuple):
    body: list[Token]
    parameters: tuple[str, ...] | None = None  # None if it is used with no brackets
    variadic: bool = False  # whether the last parameter takes all the remaining arguments


class Macros:
    def __init__(self) -> None:
        self._macros = {"__LINE__": Macro([])}
        self._line_shifts: dict[str, int] = {}  # what `#line` adds to `__LINE__`, by file
        self._expanding: set[str] = set()
        self._depth = 0
        self._work = self._work_before_use = 0

    def __contains__(self, name: str) -> bool:
        return name in self._macros

    def define_number(self, name: str, number: int) -> None:
        self._macros[name] = Macro(scan(str(number)))

    def define(self, name: Token, rest: list[Token]) -> None:
        _check_name(name)
        if rest and rest[0].value == "(" and rest[0].touches(name):
            self._macros[name.value] = _with_parameters(rest)
        else:
            self._macros[name.value] = Macro(rest)

    def undefine(self, name: Token) -> None:
        _check_name(name)
        self._macros.pop(name.value, None)

    def number_next_line(self, directive: Token, number: int) -> None:
        self._line_shifts[directive.origin.name] = number - directive.span.line - 1

    def expand(self, tokens: list[Token]) -> list[Token]:
        """A macro's replacement goes back on the input, so that it is scanned again with what follows it."""
        macros, result = self._macros, []
        # The next token is the last. A macro's name marks where that macro's replacement ends.
        rest: list[Token | str] = [*reversed(tokens)]
        for token in self._tokens_from(rest):
            macro = macros.get(token.value)
            if macro is None or token.is_final or not (macro.parameters is None or self._is_call(rest)):
                result.append(token)
                continue
            if not self._depth:
                self._work_before_use = self._work
            try:
                replacement = self._replacement(token, macro, rest)
                self._nest()
            except ShaderError as error:
                error.span = error.span or token.span
                raise
            self._expanding.add(token.value)
            rest.append(token.value)
            rest += reversed(replacement)
        return result

    def _tokens_from(self, rest: list[Token | str]) -> Iterator[Token]:
        while rest:
            token = rest.pop()
            if isinstance(token, str):
                self._finish(token)
            elif token.value in self._expanding and not token.is_final:
                yield token.moved_to(token, is_final=True)
            else:
                yield token

    def _nest(self) -> None:
        self._depth += 1
        limits.MACRO_DEPTH.check(self._depth)

    def _finish(self, name: str) -> None:
        self._expanding.remove(name)
        self._depth -= 1

    def _is_call(self, rest: list[Token | str]) -> bool:
        while rest and isinstance(name := rest[-1], str):
            self._finish(name)
            rest.pop()
        return bool(rest) and isinstance(rest[-1], Token) and rest[-1].value == "("

    def _replacement(self, name: Token, macro: Macro, rest: list[Token | str]) -> list[Token]:
        if name.value == "__LINE__":
            line = name.span.line + self._line_shifts.get(name.origin.name, 0)
            return [Token(NUMBER, str(line), name.origin, name.offset)]
        given = {} if macro.parameters is None else self._arguments(name, macro, rest)
        expanded: dict[str, list[Token]] = {}
        pieces: list[list[Token]] = []  # one for each token of the body, or run of tokens joined by `##`
        texts = ["", *(token.value for token in macro.body), ""]
        for before, token, after in zip(texts, macro.body, texts[2:], strict=False):
            text = token.value
            if text == "#" and after in given:
                raise ShaderError("GLSL has no strings, so a macro cannot use `#`")
            if text == "##":
                if before in ("", "##") or not after:
                    raise ShaderError("`##` in this macro does not make a token")
                continue
            if text not in given:
                piece = [token.moved_to(name)]
            elif "##" in (before, after):
                piece = given[text]
            else:
                if text not in expanded:
                    expanded[text] = self._expanded_argument(given[text])
                piece = expanded[text]
            self._spend(len(piece) or 1)
            if before != "##":
                pieces.append(list(piece))
            elif macro.variadic and not piece and [each.value for each in pieces[-1]] == [","]:
                pieces.pop()  # `, ## __VA_ARGS__` drops its comma when there are no more arguments
            else:
                _paste(pieces[-1], piece, name)
        return [token for piece in pieces for token in piece]

    def _expanded_argument(self, tokens: list[Token]) -> list[Token]:
        self._nest()
        expanded = self.expand(tokens)
        self._depth -= 1
        return expanded

    def _arguments(self, name: Token, macro: Macro, rest: list[Token | str]) -> dict[str, list[Token]]:
        """Takes a bracketed list from the input, and gives its tokens by parameter."""
        parameters, depth = macro.parameters or (), 0
        arguments: list[list[Token]] = [[]]
        rest.pop()
        for token in self._tokens_from(rest):
            if token.value == ")" and not depth:
                break
            depth += (token.value == "(") - (token.value == ")")
            if (
                token.value == ","
                and not depth
                and not (macro.variadic and len(arguments) == len(parameters))
            ):
                arguments.append([])
            else:
                arguments[-1].append(token)
        else:
            raise ShaderError("the arguments of this macro are never closed")
        self._spend(len(arguments) + sum(map(len, arguments)))
        if macro.variadic and len(arguments) == len(parameters) - 1:
            arguments.append([])
        if len(arguments) != len(parameters) and (parameters or arguments != [[]]):
            raise ShaderError(
                f"macro {name.value} requires {len(parameters)} arguments, but was given {len(arguments)}"
            )
        return dict(zip(parameters, arguments, strict=False))

    def _spend(self, tokens: int) -> None:
        self._work += tokens
        limits.MACRO_USE.check(self._work - self._work_before_use)
        limits.MACRO_WORK.check(self._work)


def _check_name(name: Token) -> None:
    if name.kind != WORD or name.value in _RESERVED:
        raise ShaderError(f"`{name.value}` cannot be the name of a macro", name.span)


def _with_parameters(tokens: list[Token]) -> Macro:
    """`tokens` start at the bracket after the macro's name."""
    texts = [token.value for token in tokens]
    if ")" not in texts:
        raise ShaderError("this macro's parameters are never closed", tokens[0].span)
    end = texts.index(")")
    written = " ".join(texts[1:end])
    variadic = written.endswith(". . .")
    names = [name.strip() for name in written.removesuffix(". . .").split(",")] if written else []
    if variadic and not names[-1]:
        names[-1] = "__VA_ARGS__"
    if not all(map(str.isidentifier, names)) or len(set(names)) < len(names):
        raise ShaderError("a macro's parameters are different names, with commas between", tokens[0].span)
    return Macro(tokens[end + 1 :], tuple(names), variadic)


def _paste(left: list[Token], right: list[Token], name: Token) -> None:
    """Extends `left` by `right`, making one token of the two that meet, if their text allows it."""
    if not left or not right:
        left += right
        return
    text = left.pop().value + right[0].value
    limits.TOKEN.check(len(text))
    if text.startswith(("//", "/*")):
        raise ShaderError("`##` in this macro does not make a token")
    left += [*(token.moved_to(name) for token in scan(text)), *right[1:]]
