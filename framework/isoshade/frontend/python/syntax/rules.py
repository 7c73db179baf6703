"""The rule for each kind of AST node, and the simple statements."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import NoReturn

from isoshade.errors import ShaderError
from isoshade.frontend.python.calls import dispatch
from isoshade.frontend.python.model import names, optionals
from isoshade.frontend.python.model.frame import PythonFrame, Rules
from isoshade.frontend.python.model.values import NONE, Static, Value
from isoshade.frontend.python.syntax import assignments, branches, expressions, loops


def _expression(frame: PythonFrame, node: ast.Expr) -> None:
    frame.evaluate(node.value)


def _pass(frame: PythonFrame, node: ast.Pass | ast.Nonlocal) -> None:
    pass


def _return(frame: PythonFrame, node: ast.Return) -> None:
    value = frame.evaluate(node.value) if node.value else NONE
    if frame.flow.reachable:
        with frame.at(node.value or node):
            frame.on_return(frame, value)


def _define(frame: PythonFrame, node: ast.FunctionDef) -> None:
    decorators = [frame.evaluate(decorator) for decorator in node.decorator_list]
    function: Value = expressions.closure(frame, node)
    for decorator in reversed(decorators):
        function = dispatch.call(frame, decorator, [function], {})
    names.bind(frame, node.name, function)


def _assert(frame: PythonFrame, node: ast.Assert) -> None:
    holds = expressions.condition(frame, node.test)
    if not isinstance(holds, Static):
        match node.test:
            case ast.Compare(ops=[ast.IsNot()]) if facts := optionals.facts_if(frame, node.test, True):
                optionals.assume(frame, facts)  # as a type checker takes it: on trust
                return
        raise ShaderError(
            "a shader cannot raise, so `assert` takes only a compile-time condition",
            help="assert on the result, in a test that calls the function",
        )
    if not holds.obj:
        raise ShaderError("this assertion fails")


_NO_EXCEPTIONS = "a shader has no exceptions", "test for the case with `if`, and return a value for it"
_NO_IMPORTS = "a shader cannot import", "move the import to the top of the file"
_NO_DICTS = "a shader cannot make a dict", "use an `@iso.struct`, or define the dict outside the shader"
_NO_SETS = "a shader cannot make a set", "use a tuple"
_REFUSALS: dict[type[ast.AST], tuple[str, str | None]] = {
    ast.Try: _NO_EXCEPTIONS,
    ast.TryStar: _NO_EXCEPTIONS,
    ast.Raise: _NO_EXCEPTIONS,
    ast.Import: _NO_IMPORTS,
    ast.ImportFrom: _NO_IMPORTS,
    ast.Dict: _NO_DICTS,
    ast.DictComp: _NO_DICTS,
    ast.Set: _NO_SETS,
    ast.SetComp: _NO_SETS,
    ast.With: ("a shader cannot use `with`", "move it outside the shader"),
    ast.Delete: ("a shader cannot use `del`", "remove it: a variable costs nothing once it is unused"),
    ast.ClassDef: ("a shader cannot define a class", "define it outside, with `@iso.struct`"),
    ast.AsyncFunctionDef: ("a shader cannot define an `async` function", "remove `async`"),
    ast.JoinedStr: ("a shader has no run-time strings", "f-strings work only inside `print`"),
    ast.Starred: ("`*` cannot unpack here", None),
}


def _refuse(frame: PythonFrame, node: ast.AST) -> NoReturn:
    message, help = _REFUSALS.get(type(node), (f"a shader cannot use Python's {type(node).__name__}", None))
    raise ShaderError(message, help=help)


RULES: Rules = defaultdict(
    lambda: _refuse,
    {
        ast.AnnAssign: assignments.annotated_assign,
        ast.Assert: _assert,
        ast.Assign: assignments.assign,
        ast.Attribute: expressions.attribute,
        ast.AugAssign: assignments.augmented_assign,
        ast.BinOp: expressions.binary,
        ast.BoolOp: expressions.boolean,
        ast.Break: loops.break_,
        ast.Call: expressions.call,
        ast.Compare: expressions.compare,
        ast.Constant: expressions.constant,
        ast.Continue: loops.continue_,
        ast.Expr: _expression,
        ast.For: loops.for_,
        ast.FunctionDef: _define,
        ast.GeneratorExp: loops.comprehension,
        ast.If: branches.if_,
        ast.IfExp: expressions.conditional,
        ast.Lambda: expressions.closure,
        ast.List: expressions.display,
        ast.ListComp: loops.comprehension,
        ast.Match: branches.match,
        ast.Name: expressions.name,
        ast.NamedExpr: expressions.named,
        ast.Nonlocal: _pass,
        ast.Pass: _pass,
        ast.Return: _return,
        ast.Slice: expressions.slice_,
        ast.Subscript: expressions.subscript,
        ast.Tuple: expressions.display,
        ast.UnaryOp: expressions.unary,
        ast.While: loops.while_,
    },
)
