"""Python's own functions."""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Callable
from enum import EnumType
from importlib import import_module
from typing import Any, get_args

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python import limits
from isoshade.frontend.python.calls import arithmetic, extremes
from isoshade.frontend.python.calls.arithmetic import truth
from isoshade.frontend.python.checks.widened import WidenedInt
from isoshade.frontend.python.model import data, kinds, order, sequences
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import StructKind
from isoshade.frontend.python.model.operators import operate, reduce_bools
from isoshade.frontend.python.model.values import (
    NONE,
    LoopItems,
    Pack,
    Static,
    Value,
    as_static,
    describe,
    is_none,
    scalar_kind,
)
from isoshade.lang import reflection

_ZERO, _ONE = Static(0), Static(1)


def _len(frame: PythonFrame, value: Value, /) -> Value:
    return arithmetic.special(frame, "__len__", value) or sequences.length(frame, value)


def _range(frame: PythonFrame, first: Value, stop: Value = NONE, step: Value = _ONE, /) -> Value:
    given = (_ZERO, first, step) if stop is NONE else (first, stop, step)
    bounds = [sequences.integer(frame, bound, "a bound of `range`") for bound in given]
    if known := as_static(Pack(tuple(bounds))):
        return Static(data.in_python(range, *known.obj))
    if isinstance(bounds[2], Static):
        data.in_python(range, 0, 0, bounds[2].obj)
    names = ("start", "stop", "step")
    return sequences.range_of(
        frame, [sequences.pinned(frame, *pair) for pair in zip(bounds, names, strict=True)]
    )


def _enumerate(frame: PythonFrame, iterable: Value, start: Value = _ZERO) -> Value:
    items = sequences.stream(frame, iterable)
    first = sequences.pinned(frame, sequences.integer(frame, start, "the start of `enumerate`"), "start")
    return LoopItems(
        items.length, lambda at: Pack((sequences.offset(frame, at, first), items.item(at))), items.sources
    )


def _zip(frame: PythonFrame, /, *iterables: Value, strict: Value = NONE) -> Value:
    streams = [sequences.stream(frame, iterable) for iterable in iterables]

    def length() -> Value:
        lengths = [items.length() for items in streams] or [_ZERO]
        known = as_static(Pack(tuple(lengths)))
        if known and len(set(known.obj)) > 1 and isinstance(strict, Static) and strict.obj:
            raise ShaderError(f"`zip` is strict, but the lengths are {', '.join(map(str, known.obj))}")
        return extremes.of_numbers(frame, "min", lengths)

    sources = tuple(source for items in streams for source in items.sources)
    return LoopItems(length, lambda at: Pack(tuple(items.item(at) for items in streams)), sources)


def _reversed(frame: PythonFrame, sequence: Value, /) -> Value:
    if isinstance(sequence, Static) and isinstance(sequence.obj, range):
        return sequences.known_range(frame, sequence.obj[::-1])
    if isinstance(sequence, LoopItems) and not sequence.bounds:
        raise ShaderError("an iterator cannot be reversed", help="make a list of it first")
    items = sequences.stream(frame, sequence)
    count = sequences.pinned(frame, items.length(), "count")
    last = sequences.offset(frame, count, Static(-1))
    return LoopItems(
        lambda: count, lambda at: items.item(arithmetic.binary(frame, ast.Sub, last, at)), items.sources
    )


def _cartesian_product(frame: PythonFrame, /, *iterables: Value, repeat: Value = _ONE) -> Value:
    """`itertools.product`, as one loop whose position is taken apart into one for each iterable."""
    if not (isinstance(repeat, Static) and isinstance(repeat.obj, int) and repeat.obj >= 0):
        raise ShaderError("`repeat` must be a compile-time int, and not negative")
    limits.ELEMENTS.check(len(iterables) * repeat.obj)
    streams = [sequences.snapshot(frame, iterable) for iterable in iterables] * repeat.obj
    lengths = [order.save(frame, items.length(), "count") for items in streams]

    def item(position: Value) -> Value:
        found: list[Value] = []
        for items, length in reversed(list(zip(streams, lengths, strict=True))):
            is_first = len(found) == len(streams) - 1
            found.append(
                items.item(position if is_first else arithmetic.binary(frame, ast.Mod, position, length))
            )
            position = arithmetic.binary(frame, ast.FloorDiv, position, length)
        return Pack(tuple(reversed(found)))

    sources = tuple(source for items in streams for source in items.sources)
    return LoopItems(lambda: _product(frame, Pack(tuple(lengths))), item, sources)


def _fold(frame: PythonFrame, op: type[ast.AST], what: str, iterable: Value, total: Value) -> Value:
    for item in sequences.items_of(frame, iterable, what):
        total = arithmetic.binary(frame, op, total, item)
    return total


def _sum(frame: PythonFrame, iterable: Value, /, start: Value = _ZERO) -> Value:
    return _fold(frame, ast.Add, "`sum`", iterable, start)


def _product(frame: PythonFrame, iterable: Value, /, *, start: Value = _ONE) -> Value:
    return _fold(frame, ast.Mult, "`math.prod`", iterable, start)


def _quantify(frame: PythonFrame, name: str, iterable: Value) -> Value:
    kind = data.kind_if_data(frame, iterable)
    if isinstance(kind, ir.Vector) and kind.scalar is ir.BOOL:
        return operate(frame, name, iterable)
    items = sequences.items_of(frame, iterable, f"`{name}`")
    return reduce_bools(frame, "and" if name == "all" else "or", [truth(frame, item) for item in items])


def _all(frame: PythonFrame, iterable: Value, /) -> Value:
    return _quantify(frame, "all", iterable)


def _any(frame: PythonFrame, iterable: Value, /) -> Value:
    return _quantify(frame, "any", iterable)


def _tuple(frame: PythonFrame, iterable: Value, /) -> Value:
    return Pack(tuple(sequences.items_of(frame, iterable, "`tuple`")))


def _list(frame: PythonFrame, iterable: Value, /) -> Value:
    return Pack(tuple(sequences.items_of(frame, iterable, "`list`")), "list")


def _abs(frame: PythonFrame, value: Value, /) -> Value:
    if isinstance(value, Static) and scalar_kind(value.obj):
        return Static(abs(value.obj))
    return arithmetic.special(frame, "__abs__", value) or operate(frame, "abs", value)


def _pow(frame: PythonFrame, base: Value, exp: Value, mod: Value = NONE) -> Value:
    if not is_none(mod):
        raise ShaderError(
            "`pow` with a modulus cannot run in a shader", help="write `a**k % m`, which reduces at each step"
        )
    return arithmetic.binary(frame, ast.Pow, base, exp)


def _divmod(frame: PythonFrame, dividend: Value, divisor: Value, /) -> Value:
    if arithmetic.struct_class(dividend) or arithmetic.struct_class(divisor):
        if result := arithmetic.overloaded(frame, "divmod", dividend, divisor):
            return result
        raise ShaderError(f"`divmod` cannot take {describe(dividend)} and {describe(divisor)}")
    pair = data.reusable(frame, dividend), data.reusable(frame, divisor)
    return Pack(tuple(arithmetic.binary(frame, op, *pair) for op in (ast.FloorDiv, ast.Mod)))


def _round(frame: PythonFrame, number: Value, ndigits: Value = NONE) -> Value:
    if (known := as_static(Pack((number, ndigits)))) and scalar_kind(known.obj[0]):
        return Static(data.in_python(round, *known.obj))
    if not is_none(ndigits):
        raise ShaderError(
            "rounding to decimal places needs more than 32 bits", help="scale it: `round(x * 100) / 100`"
        )
    return operate(frame, "round_int", number)


def _isinstance(frame: PythonFrame, value: Value, classes: Value, /) -> Value:
    known = as_static(classes)
    if known is None:
        raise ShaderError(f"`isinstance` takes classes, not {describe(classes)}")
    if isinstance(value, Static) and type(value.obj) not in (int, float, WidenedInt):
        return Static(data.in_python(isinstance, value.obj, known.obj))
    if data.is_optional(value):
        is_present, inner = data.parts(frame, value)
        answers_by_presence = _isinstance(frame, inner, classes), _isinstance(frame, NONE, classes)
        return operate(frame, "select", is_present, *answers_by_presence)
    kind = data.kind_of(frame, value)
    candidates: list[Any]
    if isinstance(kind, StructKind):
        candidates = [kind.cls]
    elif flavor := kinds.flavor_of(kind):
        candidates = [getattr(import_module("numpy" if flavor == "ndarray" else "builtins"), flavor)]
    else:
        candidates = [reflection.class_of(kinds.ir_type(kind))]
        if (
            kind is ir.UINT
            and len({data.in_python(issubclass, c, known.obj) for c in (int, *candidates)}) > 1
        ):
            frame.program.literals.class_test = frame.here
        if kind in (ir.INT, ir.FLOAT):  # it may have been a bool, an int or a member of any enum
            asked = get_args(known.obj) or (known.obj if isinstance(known.obj, tuple) else [known.obj])
            candidates += [int, bool, *(each for each in asked if isinstance(each, EnumType))]
    answers = {data.in_python(issubclass, candidate, known.obj) for candidate in candidates}
    if len(answers) > 1:
        raise ShaderError(
            "a shader widens bools, enums and ints, so it cannot tell which this would be in Python",
            help="test for `(int, float)`",
        )
    return Static(answers.pop())


BUILTINS: dict[object, Callable[..., Value]] = {
    abs: _abs,
    all: _all,
    any: _any,
    divmod: _divmod,
    enumerate: _enumerate,
    isinstance: _isinstance,
    itertools.product: _cartesian_product,
    len: _len,
    list: _list,
    math.prod: _product,
    pow: _pow,
    range: _range,
    reversed: _reversed,
    round: _round,
    sum: _sum,
    tuple: _tuple,
    zip: _zip,
}
TAKE_GENERATORS = frozenset((all, any, list, math.prod, max, min, sum, tuple))
