"""Reading IR trees."""

from collections.abc import Iterator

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


def children(node: Node) -> tuple[Node, ...]:
    """The nodes directly inside `node`, not counting the body of a function that it calls."""
    match node:
        case Operation() | Construct() | Call() | TextureRead() | Invoke():
            return node.arguments
        case Swizzle() | Field():
            return (node.base,)
        case Index():
            return node.base, node.index
        case Assign():
            return node.place, node.value
        case If():
            return node.condition, *node.then, *node.otherwise
        case Loop():
            return node.condition, *node.body, *node.step
        case Return(value=value) if value is not None:
            return (value,)
        case Atomic():
            return node.place, *node.arguments
        case ImageStore():
            return node.at, node.value
    return ()


def walk(*roots: Node, calls: bool = False) -> Iterator[Node]:
    """Every node under `roots`, parents first. With `calls`, also each function reached, once."""
    pending = list(reversed(roots))
    seen: set[Function] = set()
    while pending:
        node = pending.pop()
        yield node
        if calls and isinstance(node, Call | Invoke) and node.function not in seen:
            seen.add(node.function)
            pending += reversed(node.function.body)
        pending += reversed(children(node))


def root_of(place: Expression) -> Variable | None:
    """The variable that `place` is a part of, or None if it is not a place."""
    while isinstance(place, Field | Index | Swizzle):
        place = place.base
    return place.variable if isinstance(place, Load) else None
