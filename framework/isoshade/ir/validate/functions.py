"""The rules for statements, functions and the calls between them."""

from graphlib import CycleError, TopologicalSorter

from isoshade.errors import Span
from isoshade.ir.nodes import (
    Assign,
    Atomic,
    Barrier,
    Block,
    Call,
    Constant,
    Expression,
    Field,
    Function,
    If,
    ImageStore,
    Index,
    Invoke,
    Jump,
    Load,
    Loop,
    Module,
    Return,
    Space,
    Statement,
    Swizzle,
    Variable,
)
from isoshade.ir.types import BOOL, FLOAT, INT, UINT, UINT64, Type
from isoshade.ir.validate.expressions import ExpressionChecker, check_same
from isoshade.ir.validate.interface import check_interface
from isoshade.ir.validate.rules import DEEPEST_BLOCK, DEEPEST_LOWERED_BLOCK, InvalidModule
from isoshade.ir.validate.signatures import texture_signature
from isoshade.ir.validate.values import ValueChecker
from isoshade.ir.walk import texel_of

_UPDATED = (Space.STORAGE, Space.SHARED, Space.IMAGE)
_READ_ONLY = (Space.CONSTANT, Space.INPUT, Space.UNIFORM, Space.TEXTURE)


def validate(module: Module, lowered: bool = False) -> None:
    """Raises `InvalidModule` at the first broken rule. With `lowered`, back ends' guarantees hold too."""
    values = ValueChecker()
    check_interface(module, lowered, values)
    expressions = ExpressionChecker(module, lowered, values)
    statements = _StatementChecker(expressions, lowered)
    calls: dict[Function, list[Call | Invoke]] = {}
    pending = [module.entry]
    while pending:
        function = pending.pop()
        if function not in calls:
            expressions.function = function
            expressions.calls = calls[function] = []
            if function.result is not None:
                values.check_type(function.result, function.span)
            statements.check_function(function)
            pending += [call.function for call in expressions.calls]
    _check_calls(calls, statements.with_effects)


def _check_calls(calls: dict[Function, list[Call | Invoke]], with_effects: set[Function]) -> None:
    graph = {caller: [call.function for call in made] for caller, made in calls.items()}
    try:
        callees_first = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        function = error.args[1][0]
        raise InvalidModule("recursion", f"`{function.name}` calls itself", function.span) from None
    for caller in callees_first:
        for call in calls[caller]:
            if call.function in with_effects:
                if isinstance(call, Call):
                    message = f"`{call.function.name}` has effects, so a call to it is a statement"
                    raise InvalidModule("call-has-effects", message, call.span)
                with_effects.add(caller)


class _StatementChecker:
    """The methods that return a bool say whether control can pass the statement or block."""

    def __init__(self, expressions: ExpressionChecker, lowered: bool) -> None:
        self.with_effects: set[Function] = set()  # of their own, not counting their callees'
        self._expressions = expressions
        self._lowered = lowered
        self._deepest = DEEPEST_LOWERED_BLOCK if lowered else DEEPEST_BLOCK
        self._loops_break: list[bool] = []

    def check_function(self, function: Function) -> None:
        for parameter in function.parameters:
            self._local(parameter, parameter.type, function.span)
        if len(set(function.parameters)) < len(function.parameters):
            raise InvalidModule("variable-list", f"`{function.name}` repeats a parameter", function.span)
        if self._block(function.body, 0) and function.result is not None:
            message = f"`{function.name}` can reach its end without returning {function.result}"
            raise InvalidModule("missing-return", message, function.span)

    def _block(self, block: Block, depth: int) -> bool:
        passes, jumped = True, False
        for node in block:
            if jumped:
                raise InvalidModule("unreachable", "a statement follows a jump", node.span)
            if depth > self._deepest:
                message = f"blocks can be nested at most {self._deepest} deep, counting each `elif`"
                raise InvalidModule("too-deep", message, node.span, help="move a part into a function")
            jumped = isinstance(node, Jump | Return)
            passes &= self._statement(node, depth + 1) and not jumped
        return passes

    def _statement(self, node: Statement, depth: int) -> bool:
        expressions = self._expressions
        match node:
            case Assign():
                self._place(node.place, node.span)
                self._value(node.value, node.place.type, node.span)
            case If():
                self._value(node.condition, BOOL, node.span)
                return self._block(node.then, depth) | self._block(node.otherwise, depth)
            case Loop():
                self._value(node.condition, BOOL, node.span)
                self._loops_break.append(False)
                self._block(node.body, depth)
                self._block(node.step, depth)
                endless = isinstance(node.condition, Constant) and node.condition.value
                return self._loops_break.pop() or not endless
            case Return(value=None):
                check_same(None, expressions.function.result, node.span)
            case Return(value=value) if value is not None:
                self._value(value, expressions.function.result, node.span)
            case Jump():
                self._jump(node)
            case Invoke():
                result = expressions.check_call(node)
                if node.result is not None:
                    self._local(node.result, result, node.span)
            case Atomic():
                self._atomic(node)
            case ImageStore():
                self._image_store(node)
            case Barrier():
                expressions.check_stage("`barrier`", "compute", node.span)
                self.with_effects.add(expressions.function)
        return True

    def _value(self, node: Expression, type: Type | None, span: Span | None) -> None:
        self._expressions.check(node)
        check_same(node.type, type, node.span or span)

    def _local(self, variable: Variable, type: Type | None, span: Span | None) -> None:
        if variable.space is not Space.LOCAL:
            raise InvalidModule("not-a-local", f"`{variable.name}` must be a local here", span)
        self._expressions.check_variable(variable, span)
        check_same(type, variable.type, span)

    def _place(self, place: Expression, span: Span | None) -> Variable:
        self._expressions.check(place)
        span = place.span or span
        if isinstance(place, Swizzle):
            if len(set(place.components)) < len(place.components):
                raise InvalidModule("not-a-place", "a store cannot name a component twice", span)
            place = place.base
        while isinstance(place, Field | Index):
            place = place.base
        if not isinstance(place, Load):
            raise InvalidModule("not-a-place", "only a variable or a part of one can be stored to", span)
        self._store(place.variable, span)
        return place.variable

    def _store(self, variable: Variable, span: Span | None) -> None:
        if variable.space is Space.LOCAL:
            return
        self.with_effects.add(self._expressions.function)
        if variable.space in _READ_ONLY:
            raise InvalidModule(
                "read-only", f"the {variable.space.value} `{variable.name}` is read-only", span
            )
        if self._lowered and variable.space in (Space.STORAGE, Space.IMAGE) and not variable.written:
            raise InvalidModule("read-only", f"`{variable.name}` is not marked as written", span)

    def _jump(self, node: Jump) -> None:
        if node.kind == "discard":
            self._expressions.check_stage("`discard`", "fragment", node.span)
            self.with_effects.add(self._expressions.function)
        elif not self._loops_break:
            raise InvalidModule("jump-outside-loop", f"`{node.kind}` is outside a loop", node.span)
        elif node.kind == "break":
            self._loops_break[-1] = True

    def _atomic(self, node: Atomic) -> None:
        type = node.place.type
        holders: tuple[Type, ...] = INT, UINT
        if texel := texel_of(node.place):
            self._expressions.check(node.place)
            self._store(root := texel.variable, node.span)
        else:
            root = self._place(node.place, node.span)
        if node.kind == "add" and node.result.type is FLOAT and not texel:
            holders, type = (INT, UINT) if self._lowered else (FLOAT,), FLOAT
        if node.place.type is UINT64:
            if root.space is not Space.STORAGE or node.kind in ("and", "or", "xor"):
                message = "a 64-bit atomic works in storage, and is not bitwise"
                raise InvalidModule("atomic-place", message, node.span)
        elif root.space not in _UPDATED or node.place.type not in holders:
            message = "an atomic works on an int or uint in storage, shared memory or an image"
            raise InvalidModule("atomic-place", message, node.span)
        types = [type] * (2 if node.kind == "compare_exchange" else 1)
        self._expressions.check_arguments(f"an atomic `{node.kind}`", node.arguments, types, node.span, 1)
        self._local(node.result, type, node.span)

    def _image_store(self, node: ImageStore) -> None:
        self._expressions.check_variable(node.variable, node.span)
        load = texture_signature(node.variable.type, "load")
        if load is None:
            raise InvalidModule("texture-method", f"a {node.variable.type} has no `store`", node.span)
        self._store(node.variable, node.span)
        self._expressions.check_arguments("`store`", (node.at, node.value), (*load[0], load[1]), node.span, 1)
