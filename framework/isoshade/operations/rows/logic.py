"""Comparisons, and choices between values."""

import operator
from functools import reduce

from isoshade import ir
from isoshade.operations.table import primitive, row, section
from isoshade.operations.terms import Term

section("Comparison and choice")

_ORDER = "I, I -> B | U, U -> B | F, F -> B"
_EQUALITY = f"B, B -> B | {_ORDER}"
_CHOICE = "B, B, B -> B | B, I, I -> I | B, U, U -> U | B, F, F -> F"

primitive("lt", _ORDER, operator.lt, "`x < y`, for each component.", ["less_than"], symbol="<")
primitive("le", _ORDER, operator.le, "`x <= y`, for each component.", ["less_than_equal"], symbol="<=")
primitive("gt", _ORDER, operator.gt, "`x > y`, for each component.", ["greater_than"], symbol=">")
primitive("ge", _ORDER, operator.ge, "`x >= y`, for each component.", ["greater_than_equal"], symbol=">=")
eq = primitive("eq", _EQUALITY, operator.eq, "Whether each component is equal.", ["equal"])
ne = primitive("ne", _EQUALITY, operator.ne, "Whether each component differs.", ["not_equal"])
and_ = primitive("and", "B, B -> B", operator.and_)
or_ = primitive("or", "B, B -> B", operator.or_)
primitive("not", "B -> B", operator.not_, "The opposite of each component.", ["not_"])
choose = primitive(
    "choose",
    _CHOICE,
    lambda condition, if_true, if_false: if_true if condition else if_false,
    derivative=lambda _, condition, if_true, if_false: (0, condition, ~condition),
)


@row("B -> bool", lambda x: any(x) if type(x) is tuple else x, twins=(any,))
def any_(x: Term) -> Term:
    """Whether any component is true."""
    return x


@row("B -> bool", lambda x: all(x) if type(x) is tuple else x, twins=(all,))
def all_(x: Term) -> Term:
    """Whether every component is true."""
    return x


@row("T, T -> bool", public=(), symbol="==")
def equals(x: Term, y: Term) -> Term:
    """Whether two values are equal in every part: one bool. `!=` is its opposite."""
    if isinstance(x.type, ir.Scalar | ir.Vector):
        return all_(eq(x, y))
    same = list(map(equals, x.parts, y.parts))
    while len(same) > 1:  # in groups, so that a long array does not make a deep tree
        same = [reduce(and_, same[start : start + 4]) for start in range(0, len(same), 4)]
    return same[0]


@row(f"{_CHOICE} | bool, T, T -> T", derivative="formula")
def select(condition: Term, if_true: Term, if_false: Term) -> Term:
    """`if_true` where `condition` holds, else `if_false`. Both are evaluated."""
    if isinstance(if_true.type, ir.Scalar | ir.Vector):
        return choose(condition, if_true, if_false)
    return condition.branch(
        "select", lambda if_true, if_false: if_true, lambda _, other: other, if_true, if_false
    )
