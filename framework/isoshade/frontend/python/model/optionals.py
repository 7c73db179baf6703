"""Values that may be None at run time, and the tests that show where they are not."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from isoshade import ir
from isoshade.frontend.python.model import data
from isoshade.frontend.python.model.definition import names_in
from isoshade.frontend.python.model.flow import variable_of
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.kinds import OptionalKind
from isoshade.frontend.python.model.values import TRUE, Runtime, Value


def _fact(variable: Runtime | None) -> str | None:
    """The name under which the flow knows that a variable is not None, so that paths meet as for any name."""
    if variable and isinstance(variable.kind, OptionalKind) and isinstance(variable.expression, ir.Load):
        return f"{id(variable.expression.variable)} is not None"
    return None


def note_presence(frame: PythonFrame, variable: Runtime, is_present: bool) -> None:
    if fact := _fact(variable):
        frame.flow.set(fact, TRUE if is_present else None)


def narrowed(frame: PythonFrame, variable: Runtime) -> Value:
    """The value inside a variable that is known not to be None here; any other as it is."""
    fact = _fact(variable)
    return data.part(frame, variable, 1) if fact and frame.flow.names.get(fact) else variable


def facts_if(frame: PythonFrame, test: ast.expr | None, holds: bool) -> set[str]:
    """Which variables are not None if `test`, which has just been evaluated, `holds` or does not."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=negated):
            return facts_if(frame, negated, not holds)
        case ast.BoolOp(op=op, values=operands) if isinstance(op, ast.And) == holds:
            facts: set[str] = set()
            for operand in operands:
                facts = facts_after(frame, facts, operand, holds)
            return facts
        case ast.Compare(left=subject, ops=[op], comparators=[ast.Constant(value=None)]):
            if isinstance(op, ast.IsNot | ast.NotEq) == holds:
                return (
                    facts_if(frame, subject, True) if isinstance(subject, ast.Name | ast.NamedExpr) else set()
                )
        case ast.Name(id=name) | ast.NamedExpr(target=ast.Name(id=name)) if holds:
            return _facts_of(frame, [name])
    return set()


def facts_after(frame: PythonFrame, facts: set[str], operand: ast.expr, holds: bool) -> set[str]:
    """`facts`, once one more operand of `and` or `or` has been evaluated."""
    if facts and frame.definition.has_walrus:
        facts = facts - _facts_of(frame, names_in(operand))
    return facts | facts_if(frame, operand, holds)


def _facts_of(frame: PythonFrame, names: Collection[str]) -> set[str]:
    bindings = [owner.names.get(name) for name in names if (owner := frame.scope.owner(name))]
    return {fact for binding in bindings if (fact := _fact(variable_of(binding)))}


def assume(frame: PythonFrame, facts: Collection[str]) -> None:
    for fact in facts:
        frame.flow.set(fact, TRUE)


@contextmanager
def assuming(frame: PythonFrame, facts: Collection[str]) -> Iterator[None]:
    """For an operand that runs only where `facts` hold."""
    new = [fact for fact in facts if not frame.flow.names.get(fact)]
    assume(frame, new)
    try:
        yield
    finally:
        for fact in new:
            frame.flow.set(fact, None)
