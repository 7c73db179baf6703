"""An int that a shader has widened to a float is still an int in Python, where it wraps beside a uint.

So where such a float meets a uint, or `uint(...)`, it is refused unless it is sure not to wrap.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from math import inf

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.checks.flows import CHOOSE, Flows
from isoshade.frontend.python.integers.ranges import INT32, NATURAL, RULES, Range, union
from isoshade.operations.numbers import UINT_MAX

_UINTS = Range(0, UINT_MAX)
KEEP_INTS = frozenset(("add", "sub", "mul", "neg", "abs", "floor_div", "mod", "pow"))
_MOST_UPDATES = 4  # of one value's range, after which it is taken to grow in a loop


class WidenedInt(float):
    """A compile-time float that is an int in Python."""

    __slots__ = ()


class WidenedInts:
    def __init__(self) -> None:
        self._ints: dict[object, Range] = {}  # floats, with the values that they may have as Python's ints
        self._uints: set[ir.Expression] = set()  # operands that are uints in Python
        self._floats: set[object] = set()  # those that are floats in Python
        self._meetings: list[ir.Operation] = []

    def note(
        self, widened: ir.Expression, original: ir.Expression | int, never_negative: bool = False
    ) -> None:
        if isinstance(original, ir.Constant) and isinstance(original.value, int):
            original = original.value
        if isinstance(original, int):
            self._ints[widened] = Range(original, original)
        elif original.type is ir.BOOL:
            self._ints[widened] = Range(0, 1)
        else:
            self._ints[widened] = NATURAL if never_negative else INT32

    def note_operation(self, operation: ir.Expression, operands: Sequence[ir.Expression]) -> None:
        """Notes the `operands` that were widened to make an operation on floats."""
        if isinstance(operation, ir.Operation) and operation.type is ir.FLOAT:
            for argument, operand in zip(operation.arguments, operands, strict=True):
                if argument.type is ir.FLOAT and operand.type in (ir.INT, ir.BOOL):
                    self.note(argument, operand)
                elif argument.type is ir.FLOAT and operand.type is ir.UINT and operation.name in KEEP_INTS:
                    self._uints.add(argument)
                    self._meetings.append(operation)

    def note_conversion(self, conversion: ir.Expression) -> None:
        """Notes the result of `uint(...)` or `uvec2(...)` and the like."""
        for each in conversion.arguments if isinstance(conversion, ir.Construct) else [conversion]:
            if (
                isinstance(each, ir.Operation)
                and each.name == "to_uint"
                and each.arguments[0].type is ir.FLOAT
            ):
                self._meetings.append(each)

    def converted(self, expression: ir.Expression) -> ir.Expression:
        """The result of `float(...)`, which is a real one whatever it was given."""
        self._floats.add(copy := replace(expression))
        return copy

    def note_parts(self, whole: ir.Expression, parts: Sequence[ir.Expression]) -> None:
        """Notes a constant or table that was put together from `parts`."""
        if found := [self._ints[each] for each in parts if each in self._ints]:
            self._ints[whole] = union(*found)

    def check(self, entry: ir.Function) -> None:
        if not self._meetings:
            return
        ints = self._spread(Flows(entry, ir.FLOAT))
        for meeting in self._meetings:
            operands = [_UINTS if each in self._uints else ints.get(each) for each in meeting.arguments]
            if len(known := list(filter(None, operands))) == len(operands):
                result = known[0] if meeting.name == "to_uint" else RULES[meeting.name](*known)
                if not _UINTS.holds(result):
                    raise ShaderError(
                        "in Python this float may still be an int, which would wrap here",
                        meeting.span,
                        "make it a float where it starts, as in `2.0` or `float(n)`, or keep it an int",
                    )

    def _spread(self, flows: Flows) -> dict[object, Range]:
        ints, updates = dict(self._ints), Counter[object]()
        for whole, known in self._ints.items():
            if isinstance(whole, ir.Load) and whole.variable.space is ir.Space.CONSTANT:
                ints[whole.variable] = known
        pending = list(ints)
        for source in pending:
            for reader in flows.readers[source]:
                if reader in self._floats:
                    continue
                new = ints[source]
                if isinstance(reader, ir.Operation):
                    operands = [ints[each] for each in reader.arguments if each in ints]
                    if reader.name in CHOOSE:
                        new = union(*operands)
                    elif reader.name in KEEP_INTS and len(operands) == len(reader.arguments):
                        new = RULES[reader.name](*operands)._replace(fractional=False)
                    else:
                        continue
                old = ints.get(reader)
                if old is None or not old.holds(new):
                    updates[reader] += 1
                    new = union(old or new, new)
                    if old and updates[reader] > _MOST_UPDATES:
                        new = new._replace(low=-inf if new.low < 0 else 0, high=inf if new.high > 0 else 0)
                    ints[reader] = new
                    pending.append(reader)
        return ints
