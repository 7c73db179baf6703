"""Ints that may meet a uint: a loop's index, a built-in such as an id, and sums and products of those.

Any other int might be an enum's member or a fraction such as `2 ** -1`, and then Python would not wrap.
"""

from collections.abc import Mapping

from isoshade import ir, operations
from isoshade.frontend.python.model import data
from isoshade.frontend.python.model.definition import Definition
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.values import Runtime, Value, is_uint

_WRAP = frozenset(("add", "sub", "mul", "bit_and", "bit_or", "bit_xor"))  # these use only the low 32 bits
_NEED_THE_SIGN = frozenset(("floor_div", "mod", "lt", "le", "gt", "ge", "eq", "ne"))
_KEEP_COUNTS = _WRAP | {"neg", "floor_div", "mod", "shift_left", "shift_right"}


def is_count(frame: PythonFrame, number: ir.Expression) -> bool:
    if number in frame.program.counts:
        return True
    if isinstance(number, ir.Operation) and number.name in _KEEP_COUNTS:
        return all(isinstance(each, ir.Constant) or is_count(frame, each) for each in number.arguments)
    root = ir.root_of(number)
    return root is not None and (root in frame.program.counts or root.builtin is not None)


def _is_index(frame: PythonFrame, count: ir.Expression) -> bool:
    """Whether a count is sure to be the same as a uint."""
    root = ir.root_of(count)
    return (
        root is not None
        and (root in frame.program.counters or bool(root.builtin))
        and data.never_negative(frame, count)
    )


def beside_uint(frame: PythonFrame, row: str, value: Value, other: Value) -> Value:
    """`value` as a uint, if it is a count that meets one, and the operation gives Python's answer so."""
    if not (isinstance(value, Runtime) and value.kind is ir.INT and is_uint(other)):
        return value
    count = value.expression
    is_exact = row in _NEED_THE_SIGN and _is_index(frame, count)
    if not ((row in _WRAP or is_exact) and is_count(frame, count)):
        return value
    converted = operations.convert(count, ir.UINT, frame.here)
    frame.program.literals.note_count(converted)
    return Runtime(converted, ir.UINT, value.depth + 1)


def pass_on(
    frame: PythonFrame, callee: Definition, given: Mapping[str, Value], shapes: Mapping[str, Value]
) -> tuple[str, ...]:
    """Notes which parameters are counts, in a helper that is also given a uint, and gives their names."""
    if frame.program.is_library or not any(map(is_uint, given.values())):
        return ()
    found = []
    for name, value in given.items():
        is_kept = callee.sites[name] == 1
        if (
            is_kept
            and isinstance(value, Runtime)
            and value.kind is ir.INT
            and is_count(frame, value.expression)
        ):
            note(frame, shapes[name])
            found.append(name)
    return tuple(found)


def note(frame: PythonFrame, variable: Value) -> None:
    """Notes that a variable only ever holds a count."""
    if isinstance(variable, Runtime) and (root := ir.root_of(variable.expression)):
        frame.program.counts.add(root)
