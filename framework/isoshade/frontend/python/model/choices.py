"""A value that a run-time condition chooses."""

from collections.abc import Callable, Sequence

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.model import data
from isoshade.frontend.python.model.flow import Junction
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.operators import operand, operate
from isoshade.frontend.python.model.values import NONE, Pack, Runtime, Static, Value, describe, is_none
from isoshade.ir.builder import Deferred


def either(frame: PythonFrame, test: Value, choices: Sequence[Callable[[], Value]]) -> Value:
    """Evaluates the first of two choices if `test` holds, else the second."""
    if isinstance(test, Static):
        return choices[not test.obj]()
    fork, end = frame.flow.here(), Junction(frame.flow)
    sides, values = [], {}
    for number, choice in enumerate(choices):
        fork.resume()
        sides.append(frame.deferred(choice))
        if frame.flow.reachable:
            values[number] = sides[number].value
        end.add()
    fork.resume()
    result = _choice(frame, test, sides, values)
    end.resume()
    return result


def _choice(frame: PythonFrame, test: Value, sides: list[Deferred[Value]], values: dict[int, Value]) -> Value:
    """`values` has those of the sides by number, but for a side that discards."""
    chosen: dict[int, Runtime] = {}
    kind = None
    if not all(is_none(value) for value in values.values()):
        for value in values.values():
            if data.kind_if_data(frame, value) is None and not (is_none(value) or isinstance(value, Pack)):
                raise ShaderError(
                    f"a run-time condition cannot choose {describe(value)}",
                    help="use each choice in its own branch, as in `f(x) if c else g(x)`",
                )
        values = dict(zip(values, data.with_literals_adopted(frame, list(values.values())), strict=True))
        kind = data.common_kind(frame, list(values.values()), "both choices")
        for number, value in values.items():
            with frame.block(sides[number].statements):
                chosen[number] = data.materialise(frame, value, kind)
        if all(side.can_always_run for side in sides) and isinstance(kind, ir.Scalar | ir.Vector):
            return operate(frame, "select", test, chosen[0], chosen[1])
    expressions = [
        Deferred(side.statements, chosen[number].expression if number in chosen else None, side.is_costly)
        for number, side in enumerate(sides)
    ]
    result = frame.choice(operand(frame, test), expressions, frame.here)
    return Runtime(result, kind) if result and kind else NONE
