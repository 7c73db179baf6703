"""`if` and `match`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.calls import arithmetic
from isoshade.frontend.python.calls.arithmetic import truth
from isoshade.frontend.python.model import data, names, optionals, order
from isoshade.frontend.python.model.flow import Junction
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.operators import operand, reduce_bools, short_circuit
from isoshade.frontend.python.model.values import TRUE, Static, Value
from isoshade.frontend.python.syntax.expressions import branch_condition, condition
from isoshade.ir.builder import Arm


def if_(frame: PythonFrame, node: ast.If) -> None:
    chain = [node]
    while len(chain[-1].orelse) == 1 and isinstance(following := chain[-1].orelse[0], ast.If):
        chain.append(following)
    _choose(
        frame,
        [(partial(branch_condition, frame, link.test), link.test, link.body) for link in chain],
        chain[-1].orelse,
    )


def _choose(
    frame: PythonFrame,
    cases: Sequence[tuple[Callable[[], Value], ast.expr | None, list[ast.stmt]]],
    otherwise: list[ast.stmt],
) -> None:
    """Runs the body of the first case whose test holds. With each test is its text, as an expression."""
    flow, outer = frame.flow, frame.body
    end = Junction(flow)
    arms: list[Arm] = []
    frame.body = []
    for test, text, body in cases:
        holds = test()
        if not flow.reachable or (isinstance(holds, Static) and holds.obj):
            otherwise = body
            break
        if isinstance(holds, Static):
            continue
        fork = flow.here()
        if_not = optionals.facts_if(frame, text, False)
        optionals.assume(frame, optionals.facts_if(frame, text, True))
        with frame.block() as then:
            frame.run(body)
        branch = ir.If(operand(frame, holds), tuple(then), (), frame.here)
        if flow.reachable:
            arms.append(Arm(frame.body, branch))
            frame.body = []
        else:
            frame.body.append(branch)  # it never falls through, so the rest needs no `else`
        end.add()
        fork.resume()
        optionals.assume(frame, if_not)
    frame.run(otherwise)
    end.add()
    end.resume()
    last, frame.body = frame.body, outer
    frame.chain(arms, last)


def match(frame: PythonFrame, node: ast.Match) -> None:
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

    def as_expression(case: ast.match_case) -> ast.expr | None:
        """`case None` is a test for None, if no guard can rebind the subject's name."""
        match case.pattern:
            case ast.MatchSingleton(value=None) if not any(each.guard for each in node.cases):
                return ast.Compare(node.subject, [ast.Is()], [ast.Constant(None)])
        return None

    _choose(frame, [(partial(test, case), as_expression(case), case.body) for case in node.cases], [])


def _matches(frame: PythonFrame, subject: Value, pattern: ast.pattern, captured: list[str]) -> Value:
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
