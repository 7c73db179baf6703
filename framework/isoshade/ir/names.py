"""Legal, distinct identifiers for code targets that print text."""

from __future__ import annotations

import re
from collections.abc import Callable

_LONGEST = 64


def identifier(name: str) -> str:
    """`name` as a short run of ASCII letters, digits and single inner underscores."""
    spelt = re.sub(r"[^\x00-\x7f]", lambda match: f"u{ord(match[0]):04x}", name[:_LONGEST])
    return re.sub(r"[^A-Za-z0-9]+", "_", spelt)[:_LONGEST].strip("_") or "value"


class Namer:
    """Hands out names as close as can be to the author's. A reserved one gets a leading underscore."""

    def __init__(self, is_reserved: Callable[[str], bool], outer: Namer | None = None) -> None:
        self._is_reserved = is_reserved
        self._outer = outer
        self._own: set[str] = set()
        self._inner: set[str] = set()
        self._tries: dict[str, int] = {}

    def scope(self) -> Namer:
        """A namer for one function or struct.

        Its names may repeat those of its siblings, but never one of this namer's, earlier or later.
        """
        return Namer(self._is_reserved, self)

    def name(self, wanted: str) -> str:
        """A new name at each call."""
        stem, outer = identifier(wanted), self._outer
        while True:
            tries = self._tries[stem] = self._tries.get(stem, 0) + 1
            name = stem if tries == 1 else f"{stem}_{tries}"
            if name[0].isdigit() or self._is_reserved(name):
                name = f"_{name}"
            if name not in self._own and name not in (outer._own if outer else self._inner):
                break
        self._own.add(name)
        if outer:
            outer._inner.add(name)
        return name
