"""Python's order of evaluation: a value is saved before anything later can change it."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.model import counts, data
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.values import LoopItems, Method, Pack, Runtime, Value, describe

_READ_ONLY = (ir.Space.UNIFORM, ir.Space.CONSTANT, ir.Space.INPUT)


def with_list_built(frame: PythonFrame, value: Value) -> Value:
    """Makes a new list into run-time data, since from here on it may be shared and stored into."""
    if isinstance(value, Pack) and value.flavor == "list" and (kind := data.kind_if_data(frame, value)):
        return data.materialise(frame, value, kind)
    return value


def save(
    frame: PythonFrame, value: Value, name: str = "value", since: Sequence[ir.Statement] | None = None
) -> Value:
    """`value` in a form that later stores and assignments leave alone.

    If only the statements `since` matter, an object that they do not replace stays where it is. So it
    shows what they store into it, as in Python.
    """
    value = with_list_built(frame, value)
    if isinstance(value, Runtime):
        root = data.fixed_root(frame, value.expression)
        # A temporary is never rebound, but it is an object, which a helper or a tuple's name may store into.
        intact = isinstance(value.expression, ir.Load) or (
            frame.program.is_library and not frame.definition.stored_into
        )
        if since is not None and _stays(frame, value.expression, since):
            return value
        if root and ((root in frame.temporaries and intact) or root.space in _READ_ONLY):
            return value
        saved = data.spill(frame, value, name)
        if value.kind is ir.INT and counts.is_count(frame, value.expression):
            counts.note(frame, saved)
        return saved
    if isinstance(value, Pack):
        return replace(value, items=tuple(save(frame, item, name, since) for item in value.items))
    if isinstance(value, Method):
        return Method(save(frame, value.owner, name, since), value.function)
    if isinstance(value, LoopItems):
        raise cannot_keep(value)
    return value


def as_place(frame: PythonFrame, value: Value, name: str) -> Runtime | None:
    """`value`, if an earlier attempt found that `name` should stand for its place and hold no copy."""
    if not (frame.foresight.places and isinstance(value, Runtime)) or data.is_optional(value):
        return None
    if (name, frame.here) not in frame.foresight.places or not data.home_of(frame, value.expression):
        return None
    frame.changes_objects = True
    place = Runtime(pinned_place(frame, value.expression), value.kind)
    frame.places.add(place)
    return place


def keep(frame: PythonFrame, value: Value, name: str) -> Value:
    """`value`, as what a name or a loop holds on to."""
    return as_place(frame, value, name) or save(frame, value, name)


def pinned_place(frame: PythonFrame, place: ir.Expression) -> ir.Expression:
    """`place`, with indices that nothing later can change."""
    if isinstance(place, ir.Field):
        return replace(place, base=pinned_place(frame, place.base))
    if isinstance(place, ir.Index):
        index = place.index if isinstance(place.index, ir.Constant) else frame.copied(place.index, "index")
        return replace(place, base=pinned_place(frame, place.base), index=index)
    return place


def _stays(frame: PythonFrame, place: ir.Expression, statements: Sequence[ir.Statement]) -> bool:
    """Whether `place` is an object in a local, and is still the same one after `statements`."""
    root = data.home_of(frame, place)
    if root is None or root.space is not ir.Space.LOCAL or frame.program.is_library:
        return False
    indices = list(ir.walk(*(step.index for step in steps_of(place) if isinstance(step, ir.Index))))
    read = {node.variable for node in indices if isinstance(node, ir.Load)}
    if any(isinstance(node, ir.Call | ir.TextureRead) for node in indices) or any(
        variable.space in data.MEMORY for variable in read
    ):
        return False
    stores = [node.place for node in ir.walk(*statements) if isinstance(node, ir.Assign)]
    return not any(ir.root_of(store) in read or may_replace(store, place) for store in stores)


def steps_of(place: ir.Expression) -> list[ir.Field | ir.Index | ir.Swizzle]:
    """The steps that lead from a variable to a part of it."""
    return [*steps_of(place.base), place] if isinstance(place, ir.Field | ir.Index | ir.Swizzle) else []


def may_replace(assigned: ir.Expression, place: ir.Expression) -> bool:
    """Whether an assignment could put another object at `place`."""
    outer, inner = steps_of(assigned), steps_of(place)
    if ir.root_of(assigned) is not ir.root_of(place) or len(outer) > len(inner):
        return False
    pairs = zip(outer, inner, strict=False)
    return not any(
        isinstance(x, ir.Field) and isinstance(y, ir.Field) and x.number != y.number for x, y in pairs
    )


def cannot_keep(value: LoopItems) -> ShaderError:
    return ShaderError(
        f"{describe(value)} cannot be kept for later", help="write it in the loop or call that reads it"
    )


def after(frame: PythonFrame, earlier: list[Value], node: ast.AST, copy: bool = False) -> Value:
    """Evaluates `node`. If that changes anything, `earlier` operands are first saved, in place.

    `copy` is for operands that Python has finished with by then, as it has with a generator's items.
    """
    mark, changes = frame.mark(), frame.changes
    value = frame.evaluate(node)
    if frame.changes != changes and earlier:
        since = None if copy else frame.body[mark:]
        with frame.back_at(mark):
            # An iterator has already saved what it reads.
            earlier[:] = [
                x if isinstance(x, LoopItems) else save(frame, x, "operand", since) for x in earlier
            ]
    return value


def operands(frame: PythonFrame, nodes: Sequence[ast.AST]) -> list[Value]:
    """Evaluates `nodes` from left to right."""
    values: list[Value] = []
    for node in nodes:
        values.append(after(frame, values, node))
    return values
