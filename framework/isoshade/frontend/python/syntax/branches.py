"""`if` and `match`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.calls import arithmetic
from isoshade.frontend.python.calls.arithmetic import truth
from isoshade.frontend.python.model import data, names, order
from isoshade.frontend.python.model.flow import Junction
from isoshade.frontend.python.model.frame import Frame, Statements
from isoshade.frontend.python.model.operators import operand, reduce_bools, short_circuit
from isoshade.frontend.python.model.values import TRUE, Static, Value
from isoshade.frontend.python.syntax.expressions import condition
from isoshade.ir import build

_MOST_NESTED = 12  # a longer chain of `elif` becomes a flat run of tests on a flag


class _Arm(NamedTuple):
    before: Statements  # the block that it ends
    branch: ir.If


def if_(frame: Frame, node: ast.If) -> None:
    chain = [node]
    while len(chain[-1].orelse) == 1 and isinstance(following := chain[-1].orelse[0], ast.If):
        chain.append(following)
    _choose(frame, [(partial(condition, frame, link.test), link.body) for link in chain], chain[-1].orelse)


def _choose(
    frame: Frame, cases: Sequence[tuple[Callable[[], Value], list[ast.stmt]]], otherwise: list[ast.stmt]
) -> None:
    """Runs the body of the first case whose test holds."""
    flow, outer = frame.flow, frame.body
    end = Junction(flow)
    arms: list[_Arm] = []
    for test, body in cases:
        holds = test()
        if not flow.reachable or (isinstance(holds, Static) and holds.obj):
            otherwise = body
            break
        if isinstance(holds, Static):
            continue
        fork = flow.here()
        with frame.block() as then:
            frame.run(body)
        branch = ir.If(operand(frame, holds), tuple(then), (), frame.here)
        if flow.reachable:
            arms.append(_Arm(frame.body, branch))
            frame.body = []
        else:
            frame.body.append(branch)  # it never falls through, so the rest needs no `else`
        end.add()
        fork.resume()
    frame.run(otherwise)
    end.add()
    end.resume()
    last, frame.body = frame.body, outer
    if len(arms) > _MOST_NESTED:
        _flatten(frame, arms, last)
        return
    for before, branch in reversed(arms):
        before.append(ir.If(branch.condition, branch.then, tuple(last), branch.span))
        last = before


def _flatten(frame: Frame, arms: Sequence[_Arm], last: Statements) -> None:
    pending = frame.declare("undecided", ir.BOOL)
    decide = ir.Assign(pending.expression, build.FALSE)
    frame.assign(pending, build.TRUE)
    for before, branch in arms:
        taken = ir.If(branch.condition, (decide, *branch.then), (), branch.span)
        frame.emit(taken if before is frame.body else ir.If(pending.expression, (*before, taken)))
    frame.emit(ir.If(pending.expression, tuple(last)))


def match(frame: Frame, node: ast.Match) -> None:
    subject = order.save(frame, frame.evaluate(node.subject), "subject")

    def test(case: ast.match_case) -> Value:
        captured: list[str] = []
        matches = _matches(frame, subject, case.pattern, captured)
        if captured and not isinstance(matches, Static):
            raise ShaderError(
                "`as` cannot follow a run-time test", frame.span(case.pattern), "use the subject's own name"
            )
        for name in captured if isinstance(matches, Static) and matches.obj else ():
            with frame.at(case.pattern):
                names.bind(frame, name, subject)
        if case.guard is None:
            return matches
        return short_circuit(frame, "and", matches, partial(condition, frame, case.guard))

    _choose(frame, [(partial(test, case), case.body) for case in node.cases], [])


def _matches(frame: Frame, subject: Value, pattern: ast.pattern, captured: list[str]) -> Value:
    with frame.at(pattern):
        match pattern:
            case ast.MatchValue():
                return truth(frame, arithmetic.equals(frame, subject, frame.evaluate(pattern.value)))
            case ast.MatchSingleton(value=value):
                if value is not None and data.kind_if_data(frame, subject) is ir.BOOL:
                    return arithmetic.equals(frame, subject, Static(value))
                return arithmetic.compare(frame, ast.Is, subject, Static(value))
            case ast.MatchOr():
                options = [_matches(frame, subject, option, captured) for option in pattern.patterns]
                return reduce_bools(frame, "or", options)
            case ast.MatchAs(name=name, pattern=inner):
                captured += [name] if name else []
                return _matches(frame, subject, inner, captured) if inner else TRUE
        raise ShaderError(
            "a shader matches only values, `|`, names and `_`", help="test the parts with `if` and `elif`"
        )
