"""What a function reaches: other functions, and its locals."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from isoshade.ir.nodes import Atomic, Call, Function, Invoke, Load, Space, Variable
from isoshade.ir.walk import walk

_CALLS = Call | Invoke
_DEEPEST_RECURSION = 100_000  # the IR bounds the depth of blocks, expressions and calls, but each apart


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Lifts Python's limit on recursion, for a pass that follows each call into its function."""
    sys.setrecursionlimit(sys.getrecursionlimit() + _DEEPEST_RECURSION)
    try:
        yield
    finally:
        sys.setrecursionlimit(sys.getrecursionlimit() - _DEEPEST_RECURSION)


def call_graph(entry: Function) -> dict[Function, list[Function]]:
    """Every function that `entry` reaches, with those that it calls, and after them: so `entry` is last."""
    graph: dict[Function, list[Function]] = {}
    path = [_visit(entry)]
    while path:
        caller, callees, left = path[-1]
        if callee := next((each for each in left if each not in graph), None):
            path.append(_visit(callee))
        else:
            graph[caller] = callees
            path.pop()
    return graph


def functions_of(entry: Function) -> list[Function]:
    """Every function that `entry` reaches, each after those that it calls, and so `entry` last."""
    return list(call_graph(entry))


def locals_of(function: Function) -> list[Variable]:
    """The locals that `function` names, other than its parameters."""
    named = (
        node.variable if isinstance(node, Load) else node.result
        for node in walk(*function.body)
        if isinstance(node, Load | Invoke | Atomic)
    )
    found = dict.fromkeys(each for each in named if each and each.space is Space.LOCAL)
    return [each for each in found if each not in function.parameters]


def _visit(function: Function) -> tuple[Function, list[Function], Iterator[Function]]:
    callees = [node.function for node in walk(*function.body) if isinstance(node, _CALLS)]
    return function, callees, iter(callees)
