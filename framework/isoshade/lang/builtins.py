"""A function for each public row of the table. `builtins.pyi` describes them to type checkers."""

from collections.abc import Callable
from typing import Any

from isoshade.lang.cpu import call, operand
from isoshade.lang.intrinsics import copy
from isoshade.operations import OPERATIONS, Row


def _make_function(name: str, row: Row) -> Callable[..., Any]:
    def builtin(*arguments: Any) -> Any:
        if name == "select" and len(arguments) == 3 and None in map(operand, arguments):
            return copy(arguments[1] if arguments[0] else arguments[2])  # structs and sequences
        return call(name, *arguments)

    builtin.__name__ = builtin.__qualname__ = name
    builtin.__doc__ = row.doc
    return builtin


_NAMED = {name: _make_function(name, row) for name, row in OPERATIONS.items() if name in row.public}

globals().update(_NAMED)
__all__ = sorted(_NAMED)
