"""Python's `min` and `max`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.calls import arithmetic
from isoshade.frontend.python.model import data, order, sequences
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.operators import operate, select
from isoshade.frontend.python.model.values import Pack, Static, Value, as_static, describe


def of_numbers(frame: PythonFrame, name: str, numbers: Sequence[Value]) -> Value:
    if known := as_static(Pack(tuple(numbers))):
        return Static(data.in_python(min if name == "min" else max, known.obj))
    result, *rest = data.with_literals_adopted(frame, numbers)  # Python returns one of them unconverted
    for number in rest:
        result = operate(frame, name, result, number)
    return result


def extreme(
    frame: PythonFrame,
    name: str,
    given: Sequence[Value],
    key: Callable[[Value], Value] | None,
    default: Value | None,
) -> Value:
    """The first of the items whose key is least, or greatest."""
    if len(given) > 1 and default:
        raise ShaderError(f"`{name}` takes a `default` only with a single iterable")
    items = given if len(given) > 1 else sequences.items_of(frame, given[0], f"`{name}`")
    if not items and default:
        return default
    if not items or (key is None and all(data.is_scalar(frame, item) for item in items)):
        return of_numbers(frame, name, items)
    best: tuple[Value, Value] | None = None
    for item in [order.save(frame, each, "item") for each in items]:
        rank = order.save(frame, key(item), "key") if key else item
        if isinstance(data.kind_if_data(frame, rank), ir.Vector):
            raise ShaderError(
                f"Python's `{name}` compares numbers, not {describe(rank)}",
                help=f"`iso.{name}` works on each component of a vector",
            )
        if best:
            is_better = arithmetic.compare(frame, ast.Lt if name == "min" else ast.Gt, rank, best[1])
            is_better = order.save(frame, arithmetic.truth(frame, is_better), "is_better")
            item = order.save(frame, select(frame, is_better, item, best[0]), name)
            rank = order.save(frame, select(frame, is_better, rank, best[1]), "key") if key else item
        best = item, rank
    assert best is not None
    return best[0]
