"""Expressions."""

from __future__ import annotations

import ast
from functools import partial
from itertools import pairwise

from isoshade import ir
from isoshade.errors import ShaderError
from isoshade.frontend.python.calls import arithmetic, attributes, dispatch
from isoshade.frontend.python.calls.annotations import declared_kind
from isoshade.frontend.python.calls.arguments import Keywords
from isoshade.frontend.python.calls.arithmetic import truth
from isoshade.frontend.python.calls.builtins import TAKE_GENERATORS
from isoshade.frontend.python.model import data, kinds, names, optionals, order, sequences
from isoshade.frontend.python.model.choices import either
from isoshade.frontend.python.model.frame import PythonFrame
from isoshade.frontend.python.model.operators import negate, short_circuit
from isoshade.frontend.python.model.values import (
    NONE,
    Closure,
    Pack,
    Runtime,
    Static,
    Value,
    as_static,
    describe,
    lift,
)
from isoshade.frontend.python.source import FunctionNode


def constant(frame: PythonFrame, node: ast.Constant) -> Value:
    if isinstance(node.value, complex):
        raise ShaderError("a shader has no complex numbers", help="use a `vec2`")
    return Static(node.value)


def name(frame: PythonFrame, node: ast.Name) -> Value:
    return names.read(frame, node.id)


def attribute(frame: PythonFrame, node: ast.Attribute) -> Value:
    return attributes.attribute(frame, frame.evaluate(node.value), node.attr)


def subscript(frame: PythonFrame, node: ast.Subscript) -> Value:
    whole, index = order.operands(frame, (node.value, node.slice))
    if result := arithmetic.special(frame, "__getitem__", whole, index):
        return result
    return sequences.element(frame, whole, as_static(index) or index)


def slice_(frame: PythonFrame, node: ast.Slice) -> Value:
    bounds = [frame.evaluate(bound) if bound else NONE for bound in (node.lower, node.upper, node.step)]
    if known := as_static(Pack(tuple(bounds))):
        return Static(slice(*known.obj))
    raise ShaderError("the bounds of a slice must be known at compile time", help="loop over the indices")


def binary(frame: PythonFrame, node: ast.BinOp) -> Value:
    chain = [node]  # `a + b + c + ...` nests to the left, however long it is
    while isinstance(inner := chain[-1].left, ast.BinOp):
        chain.append(inner)
    left = [frame.evaluate(chain[-1].left)]
    for link in reversed(chain):
        right = order.after(frame, left, link.right)
        frame.node = link
        left = [arithmetic.binary(frame, type(link.op), left[0], right)]
    return left[0]


def unary(frame: PythonFrame, node: ast.UnaryOp) -> Value:
    if isinstance(node.op, ast.Not):
        return negate(frame, condition(frame, node.operand))
    return arithmetic.unary(frame, type(node.op), frame.evaluate(node.operand))


def compare(frame: PythonFrame, node: ast.Compare) -> Value:
    if len(node.ops) == 1:
        return arithmetic.compare(
            frame, type(node.ops[0]), *order.operands(frame, (node.left, *node.comparators))
        )
    # Each link is its own block, so an operand that two links share is saved outside both.
    left = [frame.evaluate(node.left)]

    def link(op: ast.cmpop, right_node: ast.expr) -> Value:
        right = order.after(frame, left, right_node)
        if right_node is not node.comparators[-1]:
            right = order.save(frame, right, "middle") if _may_change(frame, right) else right
        first, left[0] = left[0], right
        return truth(frame, arithmetic.compare(frame, type(op), first, right))

    result: Value = Static(True)
    for op, right_node in zip(node.ops, node.comparators, strict=True):
        result = short_circuit(frame, "and", result, partial(link, op, right_node))
    return result


def _may_change(frame: PythonFrame, value: Value) -> bool:
    root = data.fixed_root(frame, value.expression) if isinstance(value, Runtime) else None
    return root is None or root.space is not ir.Space.LOCAL or frame.definition.has_walrus


def condition(frame: PythonFrame, node: ast.expr) -> Value:
    """The truth of an expression. Here `and` and `or` take anything that has one."""
    if not isinstance(node, ast.BoolOp):
        value = frame.evaluate(node)
        if isinstance(value, Runtime) and value.kind is ir.BOOL:
            return value
        with frame.at(node):
            return truth(frame, value)
    result, facts = condition(frame, node.values[0]), set[str]()
    for previous, following in pairwise(node.values):
        facts = optionals.facts_after(frame, facts, previous, _row(node) == "and")
        with optionals.assuming(frame, facts):
            result = short_circuit(frame, _row(node), result, partial(condition, frame, following))
    return result


def branch_condition(frame: PythonFrame, node: ast.expr) -> Value:
    """The test of an `if` or `while`. If it is wrong, a stand-in lets the errors in the branches be found."""
    return frame.attempt(node, condition, frame, node) or frame.declare("failed", ir.BOOL)


def _row(node: ast.BoolOp) -> str:
    return "and" if isinstance(node.op, ast.And) else "or"


def boolean(frame: PythonFrame, node: ast.BoolOp) -> Value:
    row = _row(node)

    def checked(value: Value, source: ast.expr) -> Value:
        if data.kind_if_data(frame, value) is not ir.BOOL:
            rewrite = "`b if a else a`" if row == "and" else "`a if a else b`"
            raise ShaderError(
                f"outside a condition, `{row}` takes bools, not {describe(value)}",
                frame.span(source),
                f"compare it, as in `x != 0`, or choose a value with {rewrite}",
            )
        return value

    def evaluated(source: ast.expr) -> Value:
        return checked(frame.evaluate(source), source)

    result, facts = frame.evaluate(node.values[0]), set[str]()
    for position, (previous, following) in enumerate(pairwise(node.values), 1):
        if row == "or" and data.is_optional(result):
            rest = node.values[position:]
            return _or_else(frame, result, ast.copy_location(ast.BoolOp(node.op, rest), node))
        is_data = isinstance(result, Runtime) and not isinstance(result.kind, kinds.StructKind)
        known = result if is_data else truth(frame, result)
        facts = optionals.facts_after(frame, facts, previous, row == "and")
        with optionals.assuming(frame, facts):
            if not isinstance(known, Static):
                result = short_circuit(frame, row, checked(result, previous), partial(evaluated, following))
            elif known.obj == (row == "and"):
                result = frame.evaluate(following)
    return result


def _or_else(frame: PythonFrame, optional: Runtime, otherwise: ast.expr) -> Value:
    """`optional or otherwise`."""
    kept = data.spill(frame, optional)
    sides = partial(data.part, frame, kept, 1), partial(frame.evaluate, otherwise)
    return either(frame, truth(frame, kept), sides)


def conditional(frame: PythonFrame, node: ast.IfExp) -> Value:
    test = condition(frame, node.test)

    def side(source: ast.expr, facts: set[str]) -> Value:
        with optionals.assuming(frame, facts):
            return frame.evaluate(source)

    sources = (node.body, True), (node.orelse, False)
    return either(
        frame,
        test,
        [partial(side, source, optionals.facts_if(frame, node.test, holds)) for source, holds in sources],
    )


def named(frame: PythonFrame, node: ast.NamedExpr) -> Value:
    value = frame.evaluate(node.value)
    with frame.at(node.target):
        names.bind(frame, node.target.id, value)
        frame.changes += 1
        return names.read(frame, node.target.id)


def _spread(frame: PythonFrame, values: list[Value], nodes: list[ast.expr]) -> list[Value]:
    """`values`, and after them those of `nodes`."""
    for node in nodes:
        if isinstance(node, ast.Starred):
            frame.wanted_generator = node.value
            value = order.after(frame, values, node.value)
            with frame.at(node):
                values += sequences.items_of(frame, value, "`*`")
        else:
            values.append(order.after(frame, values, node))
    return values


def display(frame: PythonFrame, node: ast.Tuple | ast.List) -> Value:
    return Pack(tuple(_spread(frame, [], node.elts)), "list" if isinstance(node, ast.List) else "tuple")


def call(frame: PythonFrame, node: ast.Call) -> Value:
    callee = frame.evaluate(node.func)
    function = callee.obj if isinstance(callee, Static) else None
    if function is print or function is breakpoint:
        for argument in (*node.args, *(keyword.value for keyword in node.keywords)):
            _effects_only(frame, argument)
        return NONE
    has_generator = bool(node.args) and isinstance(node.args[0], ast.GeneratorExp)
    if has_generator and any(function is reader for reader in TAKE_GENERATORS):
        frame.wanted_generator = node.args[0]
    values = _spread(frame, [callee], node.args)
    count = len(values)
    labels = _spread_keywords(frame, values, node.keywords) if node.keywords else []
    if (
        has_generator
        and frame.changes != frame.changes_before[node.args[0]]
        and (function in (any, all) or len(values) > 2)
    ):
        raise ShaderError(
            "a generator runs only as it is read, so here it may not store, discard or use `:=`",
            help="write a `for` statement instead",
        )
    frame.call = node, values
    keywords = dict(zip(labels, values[count:], strict=True)) if labels else {}
    return dispatch.call(frame, values[0], values[1:count], keywords)


def _spread_keywords(frame: PythonFrame, values: list[Value], nodes: list[ast.keyword]) -> list[str]:
    """Adds the values of `nodes` to `values`, and gives their names."""
    labels: list[str] = []
    for node in nodes:
        value = order.after(frame, values, node.value)
        given = {node.arg: value} if node.arg else _keywords(value)
        labels += given
        values += given.values()
    if len(set(labels)) < len(labels):
        raise ShaderError("a keyword is given twice")
    return labels


def _keywords(value: Value) -> Keywords:
    if isinstance(value, Pack) and value.flavor == "dict":
        return dict(zip(value.names, value.items, strict=True))
    if (
        isinstance(value, Static)
        and isinstance(value.obj, dict)
        and all(type(key) is str for key in value.obj)
    ):
        return {key: lift(item, key) for key, item in value.obj.items()}
    raise ShaderError(f"`**` takes a dict of keywords, not {describe(value)}")


def _effects_only(frame: PythonFrame, node: ast.AST) -> None:
    """Compiles as little of an argument of `print` as keeps its effects."""
    if not any(isinstance(inner, ast.Call | ast.NamedExpr) for inner in ast.walk(node)):
        return
    if isinstance(node, ast.Call):
        try:
            with frame.block() as block:
                frame.evaluate(node)
        except ShaderError:
            if not _only_formats(frame, node.func):
                raise
        else:
            frame.body += block
            return
    elif isinstance(node, ast.NamedExpr | ast.BoolOp | ast.IfExp | ast.Compare | ast.ListComp):
        frame.evaluate(node)
        return
    for child in ast.iter_child_nodes(node):
        _effects_only(frame, child)


def _only_formats(frame: PythonFrame, function: ast.expr) -> bool:
    """Whether a function that a shader cannot call is Python's or numpy's, and so is safe to leave out."""
    try:
        with frame.block():
            callee = frame.evaluate(function)
    except ShaderError:
        return False
    module = getattr(callee.obj, "__module__", None) if isinstance(callee, Static) else ""
    return module is None or module.partition(".")[0] in ("builtins", "math", "numpy")


def closure(frame: PythonFrame, node: FunctionNode) -> Closure:
    """A `lambda` or nested `def`. It sees its names as they are when it is called."""
    given = node.args
    positional = [*given.posonlyargs, *given.args]
    pairs = [
        *zip(positional[len(positional) - len(given.defaults) :], given.defaults, strict=True),
        *zip(given.kwonlyargs, given.kw_defaults, strict=True),
    ]
    defaults = {
        parameter.arg: order.save(frame, frame.evaluate(default), parameter.arg)
        for parameter, default in pairs
        if default
    }
    definition = frame.definition.inner[node]
    declared = {name: annotated(frame, each.annotation) for name, each in definition.parameters.items()}
    declared["return"] = None if isinstance(node, ast.Lambda) else annotated(frame, node.returns)
    return Closure(definition, frame.scope, defaults, declared)


def annotated(frame: PythonFrame, node: ast.expr | None) -> kinds.Kind | None:
    """The kind that an annotation inside a function names, if it can be told."""
    if node is None:
        return None
    try:
        with frame.block():
            annotation = frame.evaluate(node)
    except ShaderError:  # Python need not evaluate it either
        return None
    return declared_kind(annotation.obj) if isinstance(annotation, Static) else None
