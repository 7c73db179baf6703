"""A literal that stands in for a uint is still a plain int in Python, where it would not wrap.

So it may flow through variables, choices and calls until it meets a real uint. Arithmetic that could
wrap before then is refused.
"""

from __future__ import annotations

from dataclasses import replace

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.python.checks.flows import CHOOSE, Flows

_SIGN_BIT = 2**31
_NEVER_WRAP = frozenset(("bit_and", "shift_right", "mod", "floor_div", "clamp", "abs"))
_WRAP_IF_NEGATIVE = frozenset(("add", "bit_or", "bit_xor"))


class Literals:
    def __init__(self) -> None:
        self.class_test: Span | None = None  # an `isinstance` that took a run-time uint for a real one
        self._adopted: dict[ir.Expression, int] = {}
        self._converted: set[ir.Expression] = set()
        self._counts: set[ir.Expression] = set()

    def note_count(self, conversion: ir.Expression) -> None:
        """Notes a run-time int that stands in for a uint. Its other operand must be a real one."""
        self._counts.add(conversion)

    def adopt(self, number: int, span: Span) -> ir.Expression:
        """`number` as a uint. It is a conversion, as folding would lose track of a constant."""
        signed = ir.Constant(ir.INT, (number ^ _SIGN_BIT) - _SIGN_BIT, span)
        expression = ir.Operation(ir.UINT, "to_uint", (signed,), span)
        self._adopted[expression] = number
        return expression

    def converted(self, expression: ir.Expression) -> ir.Expression:
        """The result of `uint(...)`, which is a real one whatever it was given."""
        self._converted.add(copy := replace(expression))
        return copy

    def check(self, entry: ir.Function) -> None:
        if not self._adopted:
            return
        if self.class_test:
            raise self._error("so its class is not known", self.class_test, next(iter(self._adopted)))
        readers = Flows(entry, ir.UINT).readers
        origins: dict[object, ir.Expression] = {literal: literal for literal in self._adopted}
        pending = list(origins)
        for source in pending:
            for reader in readers[source]:
                if reader in origins or reader in self._converted:
                    continue
                if isinstance(reader, ir.Operation) and reader.name not in CHOOSE:
                    if not self._counts.isdisjoint(reader.arguments) and reader.type is ir.UINT:
                        raise self._error("so it would not wrap here", reader.span, origins[source])
                    if any(each not in origins and _may_be_real(each) for each in reader.arguments):
                        continue
                    if _may_wrap(reader):
                        raise self._error("so it would not wrap here", reader.span, origins[source])
                origins[reader] = origins[source]
                pending.append(reader)

    def _error(self, outcome: str, span: Span | None, literal: ir.Expression) -> ShaderError:
        return ShaderError(
            f"in Python this uint may still be a plain int, {outcome}",
            span,
            f"write `uint({self._adopted[literal]})`",
            [("the plain int comes from here", literal.span)],
        )


def _may_be_real(operand: ir.Expression) -> bool:
    """Whether Python may have a uint here. Literals and bools are uints in the IR only."""
    match operand:
        case ir.Constant():
            return False
        case ir.Operation(name="to_uint", arguments=(source,)):
            return source.type is not ir.BOOL
    return operand.type is ir.UINT


def _may_wrap(operation: ir.Operation) -> bool:
    if operation.name not in _WRAP_IF_NEGATIVE:
        return operation.name not in _NEVER_WRAP
    constants = [each.value for each in operation.arguments if isinstance(each, ir.Constant)]
    return any(isinstance(number, int) and number >= _SIGN_BIT for number in constants)
