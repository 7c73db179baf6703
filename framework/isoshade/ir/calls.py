"""What a function reaches: other functions, and its locals."""

from collections.abc import Iterator

from isoshade.ir.nodes import Atomic, Call, Function, Invoke, Load, Space, Variable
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


def locals_of(function: Function) -> list[Variable]:
    """The locals that `function` names, other than its parameters."""
    named = (
        node.variable if isinstance(node, Load) else node.result
        for node in walk(*function.body)
        if isinstance(node, Load | Invoke | Atomic)
    )
    found = dict.fromkeys(each for each in named if each and each.space is Space.LOCAL)
    return [each for each in found if each not in function.parameters]


def _callees(function: Function) -> Iterator[Function]:
    return (node.function for node in walk(*function.body) if isinstance(node, Call | Invoke))
