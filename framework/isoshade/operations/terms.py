"""The values that formulas are written over. One formula both computes numbers and builds IR."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from isoshade import ir

Operand: TypeAlias = "Term | float"


def _operator(name: str) -> Callable[[Term, Operand], Term]:
    return lambda self, other: self.call(name, (self, other))


def _reflected(name: str) -> Callable[[Term, Operand], Term]:
    return lambda self, other: self.call(name, (other, self))


class Term(ABC):
    """A typed value whose operators are rows of the table. Numbers beside it act as literals."""

    __slots__ = ("type", "value")

    type: ir.Type
    value: Any  # as in `ir.Constant`, or None if it is not known until run time

    @abstractmethod
    def call(self, name: str, operands: Sequence[Operand]) -> Term:
        """The row `name`, applied to operands of which this is one."""

    @abstractmethod
    def __getitem__(self, number: int) -> Term:
        """A component, column, element or field."""

    @abstractmethod
    def join(self, type: ir.Type, parts: Sequence[Operand]) -> Term:
        """A composite from one operand for each part."""

    @abstractmethod
    def like(self, number: float) -> Term:
        """A constant of this scalar or vector type."""

    @abstractmethod
    def cast(self, scalar: ir.Scalar) -> Term:
        """The `convert` primitive."""

    @abstractmethod
    def bits(self, scalar: ir.Scalar) -> Term:
        """The `bitcast` primitive."""

    @abstractmethod
    def branch(self, name: str, then: Formula, otherwise: Formula, *operands: Term) -> Term:
        """`then(*operands)` if this bool holds, else `otherwise(*operands)`. Only one is evaluated."""

    @abstractmethod
    def repeat(self, others: Sequence[Term], while_: Formula, step: Step, most_rounds: int) -> Term:
        """This term's last value in a loop, where `step` gives the next `(self, *others)`."""

    @property
    def scalar(self) -> ir.Scalar:
        return ir.scalar_of(self.type)

    @property
    def parts(self) -> list[Term]:
        return [self[number] for number in range(len(ir.parts_of(self.type)))]

    @property
    def uniform_value(self) -> Any:
        """The one number in every component, if that is known now; else None."""
        if type(self.value) is tuple:
            return self.value[0] if len(set(self.value)) == 1 else None
        return self.value

    __add__, __radd__ = _operator("add"), _reflected("add")
    __sub__, __rsub__ = _operator("sub"), _reflected("sub")
    __mul__, __rmul__ = _operator("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _operator("div"), _reflected("div")
    __lshift__, __rlshift__ = _operator("shift_left"), _reflected("shift_left")
    __rshift__ = _operator("shift_right")
    __and__, __or__, __xor__ = _operator("bit_and"), _operator("bit_or"), _operator("bit_xor")
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")

    def __neg__(self) -> Term:
        return self.call("neg", (self,))

    def __abs__(self) -> Term:
        return self.call("abs", (self,))

    def __invert__(self) -> Term:
        return self.call("not" if self.scalar is ir.BOOL else "bit_not", (self,))


Formula: TypeAlias = Callable[..., Term]
Step: TypeAlias = Callable[..., Sequence[Term]]


def polynomial(x: Term, coefficients: Sequence[float]) -> Term:
    """`c[0] + c[1] * x + ...`, by Horner's rule."""
    result = x * coefficients[-1] + coefficients[-2]
    for coefficient in reversed(coefficients[:-2]):
        result = result * x + coefficient
    return result


def total(terms: Sequence[Term]) -> Term:
    """The sum, from left to right."""
    return sum(terms[1:], terms[0])
