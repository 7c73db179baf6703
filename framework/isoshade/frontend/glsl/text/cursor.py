"""A parser's place in the tokens, and the errors for a token that does not belong there."""

from isoshade.errors import ShaderError
from isoshade.frontend.glsl import limits
from isoshade.frontend.glsl.text.source import NUMBER, WORD, Token

# A token's terminal is one of these, or NUMBER, or else the text of the keyword or symbol itself.
NAME, QUALIFIER, END = "name", "qualifier", "end"

_KEYWORDS = "if else while for do switch case default break continue discard return precision struct layout"
_SYMBOLS = (
    "( ) [ ] { } . , ; : ? ! ~ ++ -- || ^^ && | ^ & == != < > <= >= << >> + - * / % "
    "= += -= *= /= %= <<= >>= &= |= ^="
)
_QUALIFIERS = (
    "const in out inout attribute varying uniform buffer shared flat smooth noperspective centroid sample "
    "patch invariant precise lowp mediump highp coherent volatile restrict readonly writeonly subroutine"
)
_TERMINALS = {
    **{text: text for text in (*_KEYWORDS.split(), *_SYMBOLS.split())},
    **dict.fromkeys(_QUALIFIERS.split(), QUALIFIER),
}
_OTHER_TERMINALS = {WORD: NAME, NUMBER: NUMBER}
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


class TokenCursor:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._terminals = [*_terminals_of(tokens), END, END]
        self._at = 0
        self._depth = 0
        self.next = self._terminals[0]  # the terminal of the token that comes next

    @property
    def after_next(self) -> str:
        return self._terminals[self._at + 1]

    def take(self) -> Token:
        self._at = at = self._at + 1
        self.next = self._terminals[at]
        return self._tokens[at - 1]

    def skip(self, terminal: str) -> bool:
        """Takes the next token if it is of this kind."""
        if self.next != terminal:
            return False
        self.take()
        return True

    def expect(self, terminal: str, *others: str) -> Token:
        """Takes a token that must come next. An error also names the `others` that could have come."""
        if self.next == terminal:
            return self.take()
        if terminal == ";":
            raise self._missing_semicolon()
        names = {NAME: "a name", QUALIFIER: "a qualifier"}
        raise self.unexpected(" or ".join(names.get(each, f"`{each}`") for each in (terminal, *others)))

    def descend(self) -> None:
        """Counts a level of the parser's recursion, until `ascend`."""
        self._depth += 1
        if self._depth > limits.NESTING.most:
            limits.NESTING.check(self._depth, self._tokens[self._at - 1].span)

    def ascend(self) -> None:
        self._depth -= 1

    def unexpected(self, wanted: str | None = None) -> ShaderError:
        if self.next == END:
            return self._unfinished()
        token = self._tokens[self._at]
        if wanted is None:
            return ShaderError(f"`{token.value}` is not expected here", token.span)
        return ShaderError(f"expected {wanted}, but found `{token.value}`", token.span)

    def _missing_semicolon(self) -> ShaderError:
        if self.next != END:
            before, token = self._tokens[self._at - 1 : self._at + 1]
            if (before.origin, before.span.line) != (token.origin, token.span.line):
                return ShaderError(f"expected `;` after `{before.value}`", before.span)
        return self.unexpected()

    def _unfinished(self) -> ShaderError:
        depth = 0
        for token in reversed(self._tokens):
            depth += _BRACKETS.get(token.value, 0)
            if depth > 0:
                return ShaderError(f"this `{token.value}` is never closed", token.span)
        return ShaderError("the shader ends too soon", self._tokens[-1].span, "a `;` may be missing")


def _terminals_of(tokens: list[Token]) -> list[str]:
    terminals: list[str] = []
    for at, token in enumerate(tokens):
        terminal = _TERMINALS.get(token.value) or _OTHER_TERMINALS.get(token.kind)
        if terminal is None:
            if at > 1 and tokens[at - 2].value == "debugPrintfEXT":
                raise ShaderError(
                    "`debugPrintfEXT`: printing from a shader is not supported", tokens[at - 2].span
                )
            raise ShaderError(f"{token.value!r} cannot be in GLSL, outside a comment", token.span)
        if terminal is QUALIFIER:
            # Older shaders use words such as `sample` as names, so these qualify only where they can.
            after = tokens[min(at + 1, len(tokens) - 1)]
            ends_defaults = after.value == ";" and terminals[-1:] in ([")"], [QUALIFIER])
            if after.kind != WORD and not ends_defaults:
                terminal = NAME
        elif len(token.value) > limits.TOKEN.most:
            limits.TOKEN.check(len(token.value), token.span)
        terminals.append(terminal)
    return terminals
