"""A function for each public row of the table. `builtins.pyi` describes them to type checkers."""

from collections.abc import Callable
from typing import Any

from isoshade.lang.cpu import OperandError, call, operand, summary
from isoshade.lang.intrinsics import copy
from isoshade.operations.table import OPERATIONS, PUBLIC


def _make_function(name: str, key: str) -> Callable[..., Any]:
    def builtin(*arguments: Any) -> Any:
        if name == "select" and len(arguments) == 3 and None in map(operand, arguments[1:]):
            if operand(arguments[0]) is None:
                raise OperandError(f"`select` takes a bool first, not {summary(arguments[0])}")
            return copy(arguments[1] if arguments[0] else arguments[2])  # structs and sequences
        return call(key, *arguments)

    builtin.__name__ = builtin.__qualname__ = name
    builtin.__doc__ = OPERATIONS[key].doc
    return builtin


_NAMED = {name: _make_function(name, key) for name, key in PUBLIC.items()}

globals().update(_NAMED)
__all__ = sorted(_NAMED)
