"""What both front ends use to turn expressions that have effects into statements.

The IR's expressions are pure. So an expression's effects become statements ahead of it, an operand to their
left is first saved in a temporary, and a part that may be skipped becomes an `If`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, NamedTuple, TypeVar

from isoshade.errors import Span
from isoshade.ir.build import FALSE, TRUE
from isoshade.ir.nodes import (
    Assign,
    Block,
    Expression,
    If,
    Jump,
    Load,
    Operation,
    Return,
    Statement,
    Variable,
)
from isoshade.ir.types import BOOL, Type

_Value = TypeVar("_Value")

_LONGEST_NESTED_CHAIN = 12  # of `else if`; a longer one is laid out flat, since blocks may nest only so deep


class Deferred(NamedTuple, Generic[_Value]):
    """A compiled operand that runs only if a condition says so."""

    statements: list[Statement]
    value: _Value
    is_costly: bool

    @property
    def can_always_run(self) -> bool:
        """Whether nothing is lost by evaluating it even where it is not wanted."""
        return not (self.statements or self.is_costly)


class Arm(NamedTuple):
    """One `if` or `else if` of a chain."""

    before: Sequence[Statement]  # what its condition needs
    branch: If  # with no `otherwise`


class Builder:
    """The statements of one function, as they are made."""

    def __init__(self) -> None:
        self.body: list[Statement] = []  # the block that new statements go to
        self.costly = 0  # a front end adds one for each thing that is worth a branch to skip, such as a call

    def emit(self, statement: Statement) -> None:
        self.body.append(statement)

    def new_temporary(self, type: Type, name: str = "t", span: Span | None = None) -> Load:
        return Load(type, Variable(name, type, span=span), span)

    def copied(self, value: Expression, name: str = "t", span: Span | None = None) -> Load:
        """A new temporary that holds `value` as it is now."""
        temporary = self.new_temporary(value.type, name, span)
        self.emit(Assign(temporary, value, span or value.span))
        return temporary

    @contextmanager
    def block(self, statements: list[Statement] | None = None) -> Iterator[list[Statement]]:
        """Sends new statements to a list of their own."""
        outer, self.body = self.body, [] if statements is None else statements
        try:
            yield self.body
        finally:
            self.body = outer

    def mark(self) -> int:
        """The present point of this block, for `back_at`."""
        return len(self.body)

    @contextmanager
    def back_at(self, mark: int) -> Iterator[None]:
        """Inserts new statements at an earlier point, to save an operand from the effects of later ones.

        This moves the points after it, so go back to the latest one first.
        """
        with self.block() as inserted:
            yield
        self.body[mark:mark] = inserted

    def deferred(self, evaluate: Callable[[], _Value]) -> Deferred[_Value]:
        costly = self.costly
        with self.block() as statements:
            value = evaluate()
        return Deferred(statements, value, self.costly != costly)

    def short_circuit(
        self, name: str, left: Expression, right: Deferred[Expression], span: Span | None
    ) -> Load:
        """`left and right` or `left or right`, by `name`, with a branch round the right side."""
        result = self.copied(left, "condition", span)
        undecided = result if name == "and" else Operation(BOOL, "not", (result,), span)
        self.emit(If(undecided, reachable([*right.statements, Assign(result, right.value, span)]), (), span))
        return result

    def choice(
        self, condition: Expression, sides: Sequence[Deferred[Expression | None]], span: Span | None
    ) -> Load | None:
        """Runs the first side if `condition` holds, else the second. Gives the value, if they have one."""
        type = next((side.value.type for side in sides if side.value), None)
        result = self.new_temporary(type, "choice", span) if type else None
        then, otherwise = (
            reachable(
                [*side.statements, *([Assign(result, side.value, span)] if result and side.value else [])]
            )
            for side in sides
        )
        self.emit(If(condition, then, otherwise, span))
        return result

    def chain(self, arms: Sequence[Arm], otherwise: Sequence[Statement]) -> None:
        """Runs the first arm whose condition holds, or else `otherwise`."""
        if len(arms) <= _LONGEST_NESTED_CHAIN:
            for before, branch in reversed(arms):
                otherwise = *before, If(branch.condition, branch.then, tuple(otherwise), branch.span)
            self.body += otherwise
            return
        undecided = self.new_temporary(BOOL, "undecided")
        self.body.append(Assign(undecided, TRUE))
        for before, branch in arms:
            taken = If(branch.condition, (Assign(undecided, FALSE), *branch.then), (), branch.span)
            self.body.append(If(undecided, (*before, taken)))
        self.body.append(If(undecided, tuple(otherwise)))


def reachable(statements: Sequence[Statement]) -> Block:
    """The statements up to the first that jumps."""
    for position, statement in enumerate(statements):
        if isinstance(statement, Jump | Return):
            return tuple(statements[: position + 1])
    return tuple(statements)
