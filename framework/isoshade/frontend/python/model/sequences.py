"""Indexing and iteration, over everything that has items."""

from __future__ import annotations

import operator
from collections.abc import Collection, Sequence
from dataclasses import is_dataclass
from functools import cache, partial, reduce

from isoshade import ir, operations
from isoshade.errors import ShaderError
from isoshade.frontend.python import limits
from isoshade.frontend.python.model import data, kinds, order
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import Items, MixedTuple, StructKind
from isoshade.frontend.python.model.operators import convert, operand, operate
from isoshade.frontend.python.model.values import (
    LoopItems,
    Pack,
    ResourceValue,
    Runtime,
    Static,
    Value,
    as_static,
    describe,
    is_ndarray,
    lift,
    scalar_kind,
)
from isoshade.lang import reflection, uint
from isoshade.operations.numbers import INT_MAX, INT_MIN

_MOST_SETTINGS = 64


def contents(frame: PythonFrame, value: Value) -> Value:
    """What a buffer or shared memory holds, as a place; any other value as it is."""
    if isinstance(value, ResourceValue) and value.kind:
        frame.costly += 1
        return Runtime(ir.Load(value.variable.type, value.variable, frame.here), value.kind)
    return value


def length(frame: PythonFrame, value: Value) -> Value:
    if isinstance(value, ResourceValue) and isinstance(value.kind, Items) and value.kind.length is None:
        return Runtime(ir.Length(ir.INT, value.variable, frame.here), ir.INT)
    value = contents(frame, value)
    if isinstance(value, Static):
        return Static(data.in_python(len, value.obj))
    if isinstance(value, Pack):
        return Static(len(value.items))
    if isinstance(value, LoopItems) and value.bounds:
        return value.length()
    if isinstance(value, Runtime) and kinds.has_items(value.kind):
        return Static(len(kinds.parts_of(value.kind)))
    raise ShaderError(f"{describe(value)} has no length")


def integer(frame: PythonFrame, value: Value, what: str) -> Value:
    """An index or a bound, as an `int`."""
    if isinstance(value, Static) and isinstance(value.obj, int | uint):
        return Static(int(value.obj))
    if isinstance(value, Runtime) and value.kind in (ir.INT, ir.UINT, ir.BOOL):
        return value if value.kind is ir.INT else convert(frame, value, ir.INT)
    data.refuse_optional(value)
    kind, help = data.kind_if_data(frame, value), None
    if kind is ir.FLOAT:
        help = "convert it with `int(...)`, or divide with `//`"
    elif isinstance(kind, ir.Vector):
        help = "take one component, such as `.x`"
    raise ShaderError(f"{what} must be an int, not {describe(value)}", help=help)


def element(frame: PythonFrame, whole: Value, index: Value) -> Value:
    """`whole[index]`."""
    if isinstance(index, Static):
        if isinstance(whole, Pack) and whole.flavor == "dict":
            return data.in_python(dict(zip(whole.names, whole.items, strict=True)).__getitem__, index.obj)
        if isinstance(index.obj, slice):
            return _slice(frame, whole, index.obj)
        if isinstance(whole, Static) and not data.numeric_class(type(whole.obj)):
            return lift(data.in_python(operator.getitem, whole.obj, index.obj), whole.name)
    if isinstance(whole, Static) and isinstance(whole.obj, dict):
        raise ShaderError("a dict takes only a compile-time key", help="use a tuple, or `match`")
    several = data.unpacked(frame, index)
    if _is_numpy(whole):
        indices = several.items if several and several.flavor == "tuple" else (index,)
        if not all(data.kind_if_data(frame, each) in (ir.INT, ir.UINT) for each in indices):
            raise ShaderError("at run time a numpy array takes only ints as indices")
        if several:
            return reduce(partial(element, frame), indices, whole)
    if several:
        raise ShaderError(f"an index must be an int, not {describe(several)}", help="write `a[i][j]`")
    if isinstance(whole, Runtime) and not kinds.has_items(whole.kind):
        data.refuse_optional(whole)
        raise ShaderError(f"{describe(whole)} cannot be indexed")
    if isinstance(whole, ResourceValue) and whole.kind is None:
        raise ShaderError(f"{describe(whole)} cannot be indexed", help="call one of its methods")
    count, position = length(frame, whole), integer(frame, index, "an index")
    if isinstance(position, Static) and isinstance(count, Static):
        if not -count.obj <= position.obj < count.obj:
            raise ShaderError(f"index {position.obj} is out of range for {describe(whole)}")
        return item(frame, whole, Static(position.obj % count.obj))
    if isinstance(position, Static):
        return item(frame, whole, position if position.obj >= 0 else operate(frame, "add", count, position))
    if not (frame.program.is_library or data.never_negative(frame, operand(frame, position))):
        arguments = operand(frame, position), operand(frame, count)
        position = Runtime(ir.Call(ir.INT, _wrap_index(), arguments, frame.here), ir.INT)
    return item(frame, whole, position)


def _is_numpy(value: Value) -> bool:
    if isinstance(value, Static):
        return is_ndarray(value.obj)
    if isinstance(value, Pack):
        return value.flavor == "ndarray"
    return isinstance(value, Runtime) and kinds.flavor_of(value.kind) == "ndarray"


def _slice(frame: PythonFrame, whole: Value, bounds: slice) -> Value:
    if isinstance(whole, Static) and (is_ndarray(whole.obj) or isinstance(whole.obj, tuple | str | range)):
        return Static(data.in_python(operator.getitem, whole.obj, bounds), whole.name)
    pack = data.unpacked(frame, whole)
    if pack is None:
        is_vector = isinstance(data.kind_if_data(frame, whole), ir.Vector)
        help = "use a swizzle, such as `v.xy`" if is_vector else None
        raise ShaderError(f"{describe(whole)} cannot be sliced", help=help)
    return Pack(data.in_python(pack.items.__getitem__, bounds), pack.flavor)


@cache
def _wrap_index() -> ir.Function:
    """A negative index counts from the end. As uints, the lesser of the two candidates is the right one."""
    variables = ir.Variable("index", ir.INT), ir.Variable("count", ir.INT)
    index, count = (ir.Load(ir.INT, variable) for variable in variables)
    candidates = (operations.convert(x, ir.UINT) for x in (index, operations.apply("add", index, count)))
    wrapped = operations.convert(operations.apply("min", *candidates), ir.INT)
    return ir.Function("wrap_index", variables, ir.INT, (ir.Return(wrapped),))


def item(frame: PythonFrame, whole: Value, position: Value) -> Value:
    """The item at an `int` position that counts from 0."""
    whole = contents(frame, whole)
    if isinstance(whole, Static) and isinstance(whole.obj, range):
        whole = known_range(frame, whole.obj)
    if isinstance(whole, LoopItems):
        return whole.item(position)
    if isinstance(position, Static):
        if isinstance(whole, Pack):
            return whole.items[int(position.obj)]
        if isinstance(whole, Static) and not data.numeric_class(type(whole.obj)):
            return lift(whole.obj[position.obj], whole.name)
        data.number(position.obj, ir.INT)
        return data.part(frame, data.materialise(frame, whole), position.obj)
    array = _indexable(frame, whole)
    kind = array.kind.element if isinstance(array.kind, Items) else kinds.parts_of(array.kind)[0]
    frame.costly += 1
    index = ir.Index(kinds.ir_type(kind), array.expression, operand(frame, position), frame.here)
    return Runtime(index, kind, array.depth + 1)


def _indexable(frame: PythonFrame, whole: Value) -> Runtime:
    """`whole` as data whose items have one type."""
    kind = data.kind_of(frame, whole)
    if isinstance(kind, MixedTuple | StructKind):
        parts = kinds.parts_of(kind)
        common = kinds.join_all(parts, "the items of a tuple with a run-time index")
        kind = Items(common, len(parts), "tuple")
    array = data.materialise(frame, whole, kind)
    if isinstance(whole, Static) and isinstance(kind, Items):
        return data.table(frame, whole, array)
    return array


def range_of(frame: PythonFrame, bounds: Sequence[Value]) -> LoopItems:
    start, stop, step = bounds

    def count() -> Value:
        if isinstance(start, Static) and isinstance(stop, Static) and isinstance(step, Static):
            return Static(data.in_python(len, range(start.obj, stop.obj, step.obj)))
        steps = operate(frame, "sub", stop, start)
        if not (isinstance(step, Static) and step.obj == 1):
            steps = operate(frame, "neg", operate(frame, "floor_div", operate(frame, "neg", steps), step))
        return operate(frame, "max", steps, Static(0))

    def nth(position: Value) -> Value:
        if isinstance(start, Static) and isinstance(step, Static) and isinstance(position, Static):
            return Static(start.obj + position.obj * step.obj)
        if not (isinstance(step, Static) and step.obj == 1):
            position = operate(frame, "mul", position, step)
        number = offset(frame, position, start)
        if isinstance(number, Runtime):
            frame.program.counts.add(number.expression)
        return number

    return LoopItems(count, nth, bounds=(start, stop, step))


def known_range(frame: PythonFrame, numbers: range) -> LoopItems:
    return range_of(frame, [Static(numbers.start), Static(numbers.stop), Static(numbers.step)])


def offset(frame: PythonFrame, position: Value, by: Value) -> Value:
    if isinstance(by, Static) and isinstance(position, Static):
        return Static(position.obj + by.obj)
    return position if isinstance(by, Static) and by.obj == 0 else operate(frame, "add", position, by)


def stream(frame: PythonFrame, value: Value) -> LoopItems:
    """`iter(value)`. It goes on seeing stores to a list's elements, but not the rebinding of names."""
    if isinstance(value, LoopItems):
        return value
    if isinstance(value, Static):
        if isinstance(value.obj, range):
            return known_range(frame, value.obj)
        if data.numeric_class(type(value.obj)):
            value = data.materialise(frame, value)
        elif isinstance(value.obj, Collection) and not isinstance(value.obj, tuple | list):
            limits.ELEMENTS.check(data.in_python(len, value.obj))
            value = value if is_ndarray(value.obj) else Static(tuple(value.obj), value.name)
        elif not isinstance(value.obj, tuple | list):
            raise _not_iterable(value)
    if isinstance(value, Pack):
        keys = Pack(tuple(map(Static, value.names)))
        items = Pack(tuple(order.keep(frame, each, "item") for each in value.items))
        value = keys if value.flavor == "dict" else items
    elif isinstance(value, Runtime):
        if not kinds.has_items(value.kind):
            data.refuse_optional(value)
            raise _not_iterable(value)
        value = pinned(frame, value, "items")
    elif not (
        isinstance(value, Static) or (isinstance(value, ResourceValue) and isinstance(value.kind, Items))
    ):
        raise _not_iterable(value)
    whole = value
    return LoopItems(lambda: length(frame, whole), lambda at: item(frame, whole, at), (whole,))


def snapshot(frame: PythonFrame, value: Value) -> LoopItems:
    """`iter(tuple(value))`, which does not see later stores to a list's elements."""
    items = stream(frame, value)
    if all(isinstance(source, Static | Pack) for source in items.sources):
        return items
    if any(isinstance(source, ResourceValue) for source in items.sources):
        raise ShaderError(
            "this would copy a whole buffer first", help="use `range(len(buffer))`, and index it"
        )
    return stream(frame, Pack(tuple(items_of(frame, items, "this"))))


def pinned(frame: PythonFrame, value: Value, name: str) -> Value:
    """What a loop evaluates once, in a form that its body cannot rebind."""
    if not isinstance(value, Runtime):
        return value
    held = value.expression
    if isinstance(held, ir.Load) and held.variable.space is ir.Space.LOCAL:
        rebound = held.variable.name in frame.about_to_rebind or frame.definition.has_walrus
        if not rebound and held not in frame.program.sharing.fresh:
            return value
    return value if isinstance(held, ir.Length) else order.keep(frame, value, name)


def _not_iterable(value: Value) -> ShaderError:
    is_int = (scalar_kind(value.obj) if isinstance(value, Static) else getattr(value, "kind", None)) is ir.INT
    return ShaderError(
        f"{describe(value)} has no items to loop over", help="use `range(n)`" if is_int else None
    )


def is_uniform(frame: PythonFrame, items: LoopItems) -> bool:
    """Whether the items have one type, so that a run-time loop can read them."""
    for whole in items.sources:
        if isinstance(whole, Pack) and not frame.places.isdisjoint(whole.items):
            return False  # a run-time loop would read copies of them
        if not isinstance(whole, ResourceValue):
            kind = data.kind_if_data(frame, whole)
            if kind is None or _is_mixed(kind) or not _fits(whole) or _holds_settings(whole):
                return False
    return True


def _holds_settings(whole: Value) -> bool:
    """Whether it is a few constants with a plain dataclass in them, whose fields stay known if unrolled."""
    known = as_static(whole)
    items = known.obj if known else ()
    return (
        isinstance(items, tuple | list) and len(items) <= _MOST_SETTINGS and any(map(_has_dataclass, items))
    )


def _has_dataclass(obj: object) -> bool:
    if isinstance(obj, tuple | list):
        return any(map(_has_dataclass, obj))
    return is_dataclass(obj) and not reflection.converts_fields(type(obj))


def _is_mixed(kind: kinds.Kind) -> bool:
    return isinstance(kind, MixedTuple | StructKind) and len(set(kinds.parts_of(kind))) > 1


def _fits(value: Value) -> bool:
    """Whether its ints fit in 32 bits. A loop over larger ones is unrolled, so that they stay constants."""
    if isinstance(value, Pack):
        return all(map(_fits, value.items))
    if isinstance(value, Static) and scalar_kind(value.obj) is ir.INT:
        return bool(INT_MIN <= value.obj <= INT_MAX)
    return True


def items_of(frame: PythonFrame, value: Value, what: str) -> list[Value]:
    """Every item of something whose length is known."""
    if isinstance(value, Pack) and value.flavor != "dict":
        return list(value.items)
    items = stream(frame, value)
    count = items.length()
    if not isinstance(count, Static):
        raise ShaderError(
            f"{what} needs a length that is known at compile time", help="write a `for` statement instead"
        )
    frame.program.unroll(count.obj if count.obj > 4 else 0)
    return [items.item(Static(position)) for position in range(count.obj)]
