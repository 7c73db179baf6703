"""`switch`, as a run of conditions. With no loop around it, `continue` still means the enclosing one."""

from dataclasses import dataclass, field

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.glsl.code.statements import run_all
from isoshade.frontend.glsl.model.frame import GlslFrame, pointing_at, rule
from isoshade.frontend.glsl.model.types import spelled, with_scalar
from isoshade.frontend.glsl.text import syntax
from isoshade.ir.build import FALSE
from isoshade.operations import apply


@dataclass
class _Section:
    labels: list[syntax.Label] = field(default_factory=list)
    statements: list[syntax.Statement] = field(default_factory=list)


@rule(syntax.Switch)
def _switch(frame: GlslFrame, node: syntax.Switch) -> None:
    selector = frame.expression(node.selector)
    if selector.type not in (ir.INT, ir.UINT):
        raise ShaderError(f"a switch takes an int or a uint, not {spelled(selector.type)}")
    selector = frame.copied(selector, "selector")
    cases: dict[object, ir.Expression | None] = {}
    compiled = []
    frame.switches += 1
    with frame.scope():
        for section in _sections(node.body.statements):
            tests = [_case(frame, selector, label, cases) for label in section.labels]
            with frame.side_block() as block:
                run_all(frame, section.statements)
            compiled.append((tests, tuple(block)))
    frame.switches -= 1
    running = frame.new_temporary(ir.BOOL, "running")
    falls_in = False
    for tests, body in compiled:
        condition = _any([test or apply("not", _any([*filter(None, cases.values())])) for test in tests])
        if falls_in:
            condition = apply("or", running, condition)
        last = body[-1] if body else None
        falls_in = not isinstance(last, ir.Jump | ir.Return)
        body, breaks = _without_breaks(body[:-1] if _is_break(last) else body, running)
        if breaks or falls_in:
            frame.emit(ir.Assign(running, condition))
            condition = running
        frame.emit(ir.If(condition, body, (), node.token.span))


def _sections(statements: list[syntax.Statement]) -> list[_Section]:
    sections: list[_Section] = []
    for statement in statements:
        if isinstance(statement, syntax.Label):
            if not sections or sections[-1].statements:
                sections.append(_Section())
            sections[-1].labels.append(statement)
        elif sections:
            sections[-1].statements.append(statement)
        else:
            raise ShaderError("a switch starts with `case` or `default`", statement.token.span)
    return sections


def _case(
    frame: GlslFrame, selector: ir.Expression, label: syntax.Label, seen: dict[object, ir.Expression | None]
) -> ir.Expression | None:
    """The test for a label. `default` has none."""
    key = test = None
    with pointing_at(label.token):
        if label.value:
            value = frame.expression(label.value, None if frame.dialect.converts else selector.type)
            if not isinstance(value, ir.Constant) or value.type not in (ir.INT, ir.UINT):
                raise ShaderError("a case must be a constant integer")
            value = with_scalar(value, ir.scalar_of(selector.type))
            assert isinstance(value, ir.Constant)
            key, test = value.value, apply("eq", selector, value)
        if key in seen:
            raise ShaderError("the switch already has this label")
    seen[key] = test
    return test


def _any(tests: list[ir.Expression]) -> ir.Expression:
    if len(tests) < 2:
        return tests[0] if tests else FALSE
    half = len(tests) // 2
    return apply("or", _any(tests[:half]), _any(tests[half:]))


def _is_break(statement: ir.Statement | None) -> bool:
    return isinstance(statement, ir.Jump) and statement.kind == "break"


def _without_breaks(block: ir.Block, running: ir.Expression) -> tuple[ir.Block, bool]:
    """Each `break` clears `running`, which then guards what follows. Also says whether there was one."""
    runs: list[list[ir.Statement]] = [[]]
    for statement in block:
        breaks = _is_break(statement)
        if breaks:
            statement = ir.Assign(running, FALSE)
        elif isinstance(statement, ir.If):
            then, first = _without_breaks(statement.then, running)
            otherwise, second = _without_breaks(statement.otherwise, running)
            statement, breaks = ir.If(statement.condition, then, otherwise, statement.span), first or second
        runs[-1].append(statement)
        if breaks:
            runs.append([])
    return (*runs[0], *(ir.If(running, tuple(run)) for run in runs[1:] if run)), len(runs) > 1
