"""The call graph."""

from collections.abc import Iterator

from isoshade.ir.nodes import Call, Function, Invoke
from isoshade.ir.walk import walk


def functions_of(entry: Function) -> list[Function]:
    """Every function that `entry` reaches, each after those that it calls, and so `entry` last."""
    ordered: dict[Function, None] = {}
    path = {entry: _callees(entry)}
    while path:
        caller = next(reversed(path))
        callee = next(path[caller], None)
        if callee is None:
            del path[caller]
            ordered[caller] = None
        elif callee not in ordered:
            path[callee] = _callees(callee)
    return list(ordered)


def _callees(function: Function) -> Iterator[Function]:
    return (node.function for node in walk(*function.body) if isinstance(node, Call | Invoke))
