"""Blocks, conditions, loops and jumps."""

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.glsl.code.operators import perform
from isoshade.frontend.glsl.code.typenames import names_a_type, type_of
from isoshade.frontend.glsl.model.frame import GlslFrame, rule
from isoshade.frontend.glsl.model.types import spelled
from isoshade.frontend.glsl.text import syntax
from isoshade.ir.build import FALSE, TRUE
from isoshade.ir.builder import Arm, reachable
from isoshade.operations import apply


def run_all(frame: GlslFrame, statements: list[syntax.Statement]) -> None:
    for statement in statements:
        frame.height = 0
        frame.run(statement)


@rule(syntax.Block)
def _block(frame: GlslFrame, node: syntax.Block) -> None:
    with frame.scope():
        run_all(frame, node.statements)


def _branch(frame: GlslFrame, node: syntax.Statement | None, own_scope: bool = True) -> ir.Block:
    statements: list[syntax.Statement] = (
        node.statements if isinstance(node, syntax.Block) else [node] if node else []
    )
    with frame.side_block() as block:
        if own_scope:
            with frame.scope():
                run_all(frame, statements)
        else:
            run_all(frame, statements)
    return tuple(block)


@rule(syntax.Evaluation)
def evaluation(frame: GlslFrame, node: syntax.Evaluation) -> None:
    if node.expression is None:
        return
    if names_a_type(frame, node.expression):
        check_empty_declaration(frame, node.expression)
    else:
        perform(frame, node.expression)


def check_empty_declaration(frame: GlslFrame, node: syntax.Expression) -> None:
    type = type_of(frame, node)
    if isinstance(type, ir.Array) and type.length is None:
        frame.dialect.forbid_in_es("an array with no size")


@rule(syntax.If)
def _if(frame: GlslFrame, node: syntax.If) -> None:
    chain = [node]
    while isinstance(following := chain[-1].otherwise, syntax.If):
        chain.append(following)
    arms = []
    for link in chain:
        before, condition = _test(frame, link.condition)
        arms.append(Arm(before, ir.If(condition, _branch(frame, link.then), (), link.token.span)))
    frame.chain(arms, _branch(frame, chain[-1].otherwise))


def _test(
    frame: GlslFrame, node: syntax.Expression | syntax.Declaration | None
) -> tuple[ir.Block, ir.Expression]:
    """A condition, after the statements that it needs."""
    frame.height = 0
    with frame.side_block() as before:
        if isinstance(node, syntax.Declaration):
            frame.run(node)
            node = syntax.Name(node.declarators[0].token)
        condition = TRUE if node is None else frame.expression(node, ir.BOOL)
    return tuple(before), condition


@rule(syntax.For)
def _for(frame: GlslFrame, node: syntax.For) -> None:
    with frame.scope():
        if node.start:
            frame.run(node.start)
        before, condition = _test(frame, node.condition)
        with frame.side_block() as step:
            if node.step:
                perform(frame, node.step)
        body, continues = _loop_body(frame, node.body, own_scope=not frame.dialect.strict)
    if before:
        body = (*before, _break_unless(condition), *body)
    _loop(frame, TRUE if before else condition, body, tuple(step), continues, node.token.span)


@rule(syntax.Do)
def _do(frame: GlslFrame, node: syntax.Do) -> None:
    body, continues = _loop_body(frame, node.body, own_scope=True)
    before, condition = _test(frame, node.condition)
    step = (*before, _break_unless(condition))
    _loop(frame, TRUE, body, step, continues, node.token.span)


def _loop_body(frame: GlslFrame, node: syntax.Statement, own_scope: bool) -> tuple[ir.Block, bool]:
    """The body, and whether it holds a `continue` of its own."""
    outer, frame.continues = frame.continues, 0
    frame.loops += 1
    body = _branch(frame, node, own_scope)
    frame.loops -= 1
    continues, frame.continues = frame.continues, outer
    return body, bool(continues)


def _loop(
    frame: GlslFrame, condition: ir.Expression, body: ir.Block, step: ir.Block, continues: bool, span: Span
) -> None:
    """The IR's step can only assign locals and privates, so any other step goes into the body."""
    simple = tuple(each for each in step if isinstance(each, ir.Assign) and _is_own(each.place))
    if len(simple) == len(step):
        frame.emit(ir.Loop(condition, body, simple, span))
    elif not continues:
        frame.emit(ir.Loop(condition, reachable((*body, *step)), (), span))
    else:
        started = frame.copied(FALSE, "started")
        head: ir.Block = ir.If(started, step), ir.Assign(started, TRUE)
        if condition is not TRUE:
            head += (_break_unless(condition),)
        frame.emit(ir.Loop(TRUE, (*head, *body), (), span))


def _break_unless(condition: ir.Expression) -> ir.If:
    return ir.If(apply("not", condition), (ir.Jump("break"),))


def _is_own(place: ir.Expression) -> bool:
    root = ir.root_of(place)
    return root is not None and root.space in (ir.Space.LOCAL, ir.Space.PRIVATE)


@rule(syntax.Jump)
def _jump(frame: GlslFrame, node: syntax.Jump) -> None:
    match node.token.value:
        case "discard" if frame.unit.stage == "fragment":
            frame.effects = True
            frame.emit(ir.Jump("discard", node.token.span))
        case "break" if frame.loops or frame.switches:
            frame.emit(ir.Jump("break", node.token.span))
        case "continue" if frame.loops:
            frame.continues += 1
            frame.emit(ir.Jump("continue", node.token.span))
        case word:
            home = {"discard": "a fragment shader", "break": "a loop or a switch", "continue": "a loop"}[word]
            raise ShaderError(f"`{word}` can only be in {home}")


@rule(syntax.Return)
def _return(frame: GlslFrame, node: syntax.Return) -> None:
    if node.value is None and frame.result is not None:
        raise ShaderError(f"this function must return {spelled(frame.result)}")
    if node.value is not None and frame.result is None:
        raise ShaderError("a void function cannot return a value")
    frame.leave(node.value and frame.expression(node.value, frame.result), node.token.span)


@rule(syntax.Label)
def _stray_label(frame: GlslFrame, node: syntax.Label) -> None:
    raise ShaderError(f"`{node.token.value}` can only be directly inside a switch")


@rule(syntax.Function)
@rule(syntax.InterfaceBlock)
def _global_only(frame: GlslFrame, node: syntax.Statement) -> None:
    raise ShaderError(
        f"`{node.token.value}` cannot be declared inside a function", help="a `}` may be missing"
    )
