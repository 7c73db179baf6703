"""What the front end knows of its ints that the IR does not show."""

from dataclasses import replace

from isoshade import ir, operations
from isoshade.errors import Span
from isoshade.frontend.python.integers.graph import paths_in
from isoshade.operations.numbers import INT_MAX, INT_MIN

_LARGEST_PLAIN_EXPONENT = 4  # before `%`; a larger power is reduced as it is worked out


class Marks:
    def __init__(self) -> None:
        self.wrapping: set[ir.Expression] = set()  # `iso.` functions, which wrap their ints on the CPU too
        self.steps: dict[ir.Expression, tuple[ir.Expression, ...]] = {}  # of loops: counter, step and stop


def next_count(counter: ir.Expression, step: ir.Expression, span: Span | None) -> ir.Expression:
    """`counter + step`, stopped at the ends of an int, so that a loop does not wrap round and go on."""

    def clamped(row: str, end: int) -> ir.Expression:
        return operations.apply(
            row, counter, operations.apply("sub", ir.Constant(ir.INT, end), step), span=span
        )

    rising = operations.apply("gt", step, ir.Constant(ir.INT, 0))
    if isinstance(rising, ir.Constant):
        base = clamped("min", INT_MAX) if rising.value else clamped("max", INT_MIN)
    else:
        base = operations.apply("select", rising, clamped("min", INT_MAX), clamped("max", INT_MIN), span=span)
    return operations.apply("add", base, step, span=span)


class MarkedCopy(ir.Rewriter):
    """Copies functions for the analysis, with no expression in two places.

    The copy has three operations of its own: `wrap`, `next_count` and `pow_mod`.
    """

    def __init__(self, marks: Marks) -> None:
        super().__init__()
        self._marks = marks

    def expression(self, old: ir.Expression) -> ir.Expression:
        if isinstance(old, ir.Load):
            return ir.Load(old.type, old.variable, old.span)
        if isinstance(old, ir.Constant | ir.Length):
            return replace(old) if paths_in(old.type) else old
        if old.type is not ir.INT or not isinstance(old, ir.Operation):
            return super().expression(old)
        if old in self._marks.steps:
            return ir.Operation(ir.INT, "next_count", self.each(self._marks.steps[old]), old.span)
        if old in self._marks.wrapping:
            arguments = tuple(map(_wrapped, self.each(old.arguments)))
            return _wrapped(ir.Operation(ir.INT, old.name, arguments, old.span))
        match old:
            case ir.Operation(name="mod", arguments=(ir.Operation(name="pow") as power, modulus)):
                exponent = power.arguments[1]
                is_small = isinstance(exponent, ir.Constant) and exponent.value in range(
                    _LARGEST_PLAIN_EXPONENT + 1
                )
                if not is_small and power not in self._marks.wrapping:
                    return ir.Operation(ir.INT, "pow_mod", self.each((*power.arguments, modulus)), old.span)
        return super().expression(old)


def _wrapped(value: ir.Expression) -> ir.Expression:
    return ir.Operation(ir.INT, "wrap", (value,), value.span) if value.type is ir.INT else value
