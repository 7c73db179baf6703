"""A stated limit, and the one that every front end has."""

from typing import NamedTuple

from isoshade.errors import ShaderError, Span


class PastLimit(ShaderError):
    """Compiling stops at once, without looking for other errors."""


class Limit(NamedTuple):
    most: int
    what: str
    help: str

    def check(self, count: int, span: Span | None = None) -> None:
        if count > self.most:
            raise PastLimit(f"past the limit of {self.most:,} {self.what}", span, self.help)


INLINED_CALLS = Limit(
    100_000, "calls once every helper is inlined", "drivers inline every call: use a `for` loop instead"
)
