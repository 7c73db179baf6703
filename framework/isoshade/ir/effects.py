"""What running a piece of code can do."""

from isoshade.ir.nodes import Assign, Atomic, Barrier, Function, ImageStore, Invoke, Jump, Space
from isoshade.ir.walk import Node, root_of, walk


def has_effects(function: Function) -> bool:
    """Whether it stores outside its locals, waits or discards, so that a call to it must be an `Invoke`."""
    return any(map(is_effect, walk(*function.body)))


def is_effect(node: Node) -> bool:
    match node:
        case Assign():
            root = root_of(node.place)
            return root is not None and root.space is not Space.LOCAL
        case Invoke():
            return has_effects(node.function)
    return isinstance(node, Atomic | ImageStore | Barrier) or (
        isinstance(node, Jump) and node.kind == "discard"
    )
