"""A module's structure as a short text, to key caches with."""

import marshal
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from hashlib import blake2b
from types import NoneType
from typing import Any

from isoshade.ir.nodes import Constant, Function, Module, Variable
from isoshade.ir.types import Array, Matrix, Scalar, Struct, Vector

_MARSHAL_VERSION = 2  # later versions write equal values differently, depending on how they are shared
_TYPES = frozenset({Scalar, Vector, Matrix, Array, Struct})
_PLAIN = frozenset({NoneType, bool, int, str})


def digest(module: Module) -> str:
    """32 hex digits, equal in every process for modules that differ in nothing but their spans."""
    return _digest(module, {})


def _digest(root: object, types: dict[int, str]) -> str:
    """`types` has the digest of each type so far, by its identity. Most nodes have one, and few differ."""
    tokens: list[object] = []
    numbers: dict[Variable | Function, int] = {}  # in the order in which they are first met
    pending: list[Any] = [root]
    while pending:
        item = pending.pop()
        kind: type = type(item)
        if kind in _PLAIN:  # most of a node's fields
            tokens += "value", item
            continue
        if kind in _TYPES and item is not root:
            tokens.append(types.get(id(item)) or types.setdefault(id(item), _digest(item, types)))
            continue
        if kind is Variable or kind is Function:
            if item in numbers:
                tokens += "again", numbers[item]
                continue
            numbers[item] = len(numbers)
        if (names := _field_names(kind)) is not None:  # a barrier has none
            tokens.append(kind.__name__)
            pending += [getattr(item, name) for name in names]
            if kind is Constant or kind is Variable:
                tokens.append(item.value)
        elif kind is tuple:
            tokens += "tuple", len(item)
            pending += item
        elif kind is frozenset:
            tokens.append(sorted(item))
        else:
            tokens += "value", item.value if isinstance(item, Enum) else item
    return blake2b(marshal.dumps(tokens, _MARSHAL_VERSION), digest_size=16).hexdigest()


@cache
def _field_names(kind: type) -> list[str] | None:
    """The fields to visit. A constant's value holds no nodes and may be large, so it is taken whole."""
    skipped = ("span", "value") if kind in (Constant, Variable) else ("span",)
    return [field.name for field in fields(kind) if field.name not in skipped] if is_dataclass(kind) else None
