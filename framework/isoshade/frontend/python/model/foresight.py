"""What a function's later lines show about its earlier ones.

`total = 0` needs a float variable if `total += 0.5` follows, and `best = None` needs room for the hit that
a loop may find. The line that shows this notes it here and fails. The function is then compiled again.
"""

import ast
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from typing import TypeVar

from isoshade.errors import ShaderError, Span
from isoshade.frontend.python.model.kinds import Kind

_Result = TypeVar("_Result")


@dataclass
class Foresight:
    kinds: dict[str, Kind] = field(default_factory=dict)  # of variables whose first value is narrower
    widened_in: set[tuple[ast.stmt, str]] = field(default_factory=set)  # loops where a None or int ends
    changed_inputs: set[str] = field(default_factory=set)  # attributes and varyings that a helper changes
    places: set[tuple[str, Span | None]] = field(default_factory=set)  # see `checks/places.py`


_NONE = Foresight()


def with_foresight(attempt: Callable[[Foresight], _Result]) -> _Result:
    """Repeats `attempt` for as long as it fails having learnt something."""
    foresight, before = Foresight(), _NONE
    while True:
        try:
            return attempt(foresight)
        except ShaderError:
            if foresight == before:
                raise
        before = Foresight(*map(copy, vars(foresight).values()))
