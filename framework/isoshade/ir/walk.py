"""Reading IR trees."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

from isoshade.ir.nodes import (
    Assign,
    Atomic,
    Call,
    Construct,
    Expression,
    Field,
    Function,
    If,
    ImageStore,
    Index,
    Invoke,
    Load,
    Loop,
    Operation,
    Return,
    Statement,
    Swizzle,
    TextureRead,
    Variable,
)

Node = Expression | Statement

_INSIDE: dict[type, Callable[[Any], tuple[Node, ...]]] = {
    **dict.fromkeys((Operation, Construct, Call, TextureRead, Invoke), attrgetter("arguments")),
    **dict.fromkeys((Swizzle, Field), lambda node: (node.base,)),
    Load: lambda node: () if (address := node.variable.address) is None else (Load(address.type, address),),
    Index: attrgetter("base", "index"),
    Assign: attrgetter("place", "value"),
    If: lambda node: (node.condition, *node.then, *node.otherwise),
    Loop: lambda node: (node.condition, *node.body, *node.step),
    Return: lambda node: () if node.value is None else (node.value,),
    Atomic: lambda node: (node.place, *node.arguments),
    ImageStore: attrgetter("at", "value"),
}


def children(node: Node) -> tuple[Node, ...]:
    """The nodes directly inside `node`, not counting the body of a function that it calls.

    Storage that is reached by address holds a load of that address.
    """
    inside = _INSIDE.get(type(node))
    return inside(node) if inside else ()


def walk(*roots: Node, calls: bool = False) -> Iterator[Node]:
    """Every node under `roots`, parents first. With `calls`, also each function reached, once."""
    pending = list(reversed(roots))
    seen: set[Function] = set()
    while pending:
        node = pending.pop()
        yield node
        if inside := _INSIDE.get(type(node)):
            if calls and isinstance(node, (Call, Invoke)) and node.function not in seen:
                seen.add(node.function)
                pending += node.function.body[::-1]
            pending += inside(node)[::-1]


def root_of(place: Expression) -> Variable | None:
    """The variable that `place` is a part of, or None if it is not a place."""
    while isinstance(place, (Field, Index, Swizzle)):
        place = place.base
    return place.variable if isinstance(place, Load) else None


def texel_of(place: Expression) -> TextureRead | None:
    """The load from an image that is the place of an `Atomic`, or None for a place in memory."""
    return place.base if isinstance(place, Swizzle) and isinstance(place.base, TextureRead) else None
