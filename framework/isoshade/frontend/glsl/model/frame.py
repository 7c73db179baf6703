"""One function as it is compiled: its scopes, and the statements so far."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any, NamedTuple, TypeVar

from isoshade import ir
from isoshade.errors import ShaderError, Span
from isoshade.frontend.glsl import limits
from isoshade.frontend.glsl.model import types
from isoshade.frontend.glsl.model.types import spelled
from isoshade.frontend.glsl.model.unit import Symbol, TranslationUnit
from isoshade.frontend.glsl.model.values import VOID, Bundle, Choice, NotData, Value, integer, is_cheap
from isoshade.frontend.glsl.text import syntax
from isoshade.frontend.glsl.text.source import Token
from isoshade.ir.builder import Builder, reachable
from isoshade.operations import apply

DEEPEST_SYNTAX = 12  # in one IR expression: each level makes up to four of the IR's 64

_MOST_STEPS = limits.STEPS.most
_Rule = TypeVar("_Rule", bound=Callable[..., Any])
_RULES: dict[type, Callable[[GlslFrame, Any], Any]] = {}
_READ_ONLY = {
    ir.Space.CONSTANT: "a constant",
    ir.Space.UNIFORM: "a uniform",
    ir.Space.INPUT: "an input",
}


def rule(kind: type) -> Callable[[_Rule], _Rule]:
    """Names the function that compiles one kind of syntax."""

    def register(function: _Rule) -> _Rule:
        _RULES[kind] = function
        return function

    return register


@contextmanager
def pointing_at(token: Token) -> Iterator[None]:
    """Errors that have no place yet get that of `token`."""
    try:
        yield
    except ShaderError as error:
        error.span = error.span or token.span
        raise


class Operand(NamedTuple):
    node: syntax.Expression
    value: Value
    mark: int  # the point in the block just after it was evaluated


class GlslFrame(Builder):
    def __init__(self, unit: TranslationUnit, defined_at: int | None = None, depth: int = 0) -> None:
        """`defined_at` is the unit's clock at the function's definition, after which it sees no globals.

        With none, this is the global scope, whose statements run before `main`.
        """
        super().__init__()
        self.unit = unit
        self.dialect = unit.dialect
        self.defined_at = defined_at
        self.scopes: list[dict[str, Symbol]] = [] if defined_at is None else [{}]
        self.result: ir.Type | None = None
        self.outputs: list[ir.Expression] = []  # the `out` parameters
        self.loops = self.switches = self.continues = 0
        self.effects = False
        self.call_depth = 1  # the most functions, itself included, that call each other in turn
        self.calls = 0  # how many there would be with every function inlined
        self.depth = self.deepest = depth
        self.height = 0  # the levels of syntax in the deepest operand so far

    def find(self, name: str) -> Symbol | None:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        when, symbol = self.unit.globals.get(name, (0, None))
        return symbol if self.defined_at is None or when <= self.defined_at else None

    def declare(self, token: Token, symbol: Symbol) -> None:
        name = token.value
        with pointing_at(token):
            self.dialect.check_name(name)
            if name in (self.scopes[-1] if self.scopes else self.unit.globals):
                raise ShaderError(f"`{name}` is already declared in this scope")
        if self.scopes:
            self.scopes[-1][name] = symbol
        else:
            self.unit.globals[name] = self.unit.clock, symbol

    @contextmanager
    def scope(self) -> Iterator[None]:
        self.scopes.append({})
        yield
        self.scopes.pop()

    @contextmanager
    def side_block(self) -> Iterator[list[ir.Statement]]:
        """Collects statements in a list of their own, which ends at its first jump."""
        with self.block() as statements:
            yield statements
        statements[:] = reachable(statements)

    def run(self, node: syntax.Statement | syntax.Expression, how: Callable[..., Any] | None = None) -> Any:
        """Compiles a node by its rule, or by `how`."""
        self.depth += 1
        try:
            self.spend(1)
            if self.depth > self.deepest:
                self.reach(self.depth)
            result = (how or _RULES[type(node)])(self, node)
        except ShaderError as error:
            error.span = error.span or node.token.span
            raise
        self.depth -= 1
        return result

    def spend(self, steps: int) -> None:
        self.unit.steps += steps
        if self.unit.steps > _MOST_STEPS:
            limits.STEPS.check(self.unit.steps)

    def reach(self, depth: int) -> None:
        self.deepest = max(self.deepest, depth)
        limits.NESTING.check(depth)

    def value(self, node: syntax.Expression) -> Value:
        outer, self.height = self.height, 0
        value: Value = self.run(node)
        self.height += 1
        if self.height > DEEPEST_SYNTAX and not isinstance(value, NotData) and ir.root_of(value) is None:
            value, self.height = self.saved(value), 1
        if outer > self.height:
            self.height = outer
        return value

    def expression(self, node: syntax.Expression, wanted: ir.Type | None = None) -> ir.Expression:
        """A value that is data, as `wanted` if that is given."""
        value = self.value(node)
        if isinstance(value, NotData) or isinstance(value.type, ir.Array) or wanted not in (None, value.type):
            with pointing_at(node.token):
                value = self.data(value)
                return value if wanted is None else self.coerced(value, wanted)
        return value

    def operands(self, nodes: Sequence[syntax.Expression]) -> list[Operand]:
        return [Operand(node, self.value(node), self.mark()) for node in nodes]

    def in_order(self, operands: Sequence[Operand]) -> list[Value]:
        """Each operand's value as it was when it was evaluated."""
        end = self.mark()
        values = [self.saved(x.value, x.mark) if x.mark < end else x.value for x in reversed(operands)]
        return values[::-1]

    def data(self, value: Value) -> ir.Expression:
        if not isinstance(value, NotData):
            if isinstance(value.type, ir.Array):
                if value.type.length is None:
                    raise ShaderError(
                        "a buffer's array of no size can only be indexed, or asked its `length()`"
                    )
                limits.VALUE.check(types.numbers_in(value.type))
            return value
        if value.type is None:
            raise ShaderError("this is void, and a value is needed")
        if types.holds_opaque(value.type):
            raise ShaderError(f"{spelled(value.type)} is not a value: it can only be passed to a function")
        if isinstance(value, Bundle):
            return ir.Construct(value.type, tuple(map(self.data, value.parts)))
        return self.data(self.for_each_option([value], lambda chosen: self.data(chosen[0])))

    def coerced(self, value: ir.Expression, wanted: ir.Type) -> ir.Expression:
        """After GLSL's implicit conversion, if one is needed."""
        if value.type is wanted or value.type == wanted:
            return value
        if self.dialect.converts and types.widens(value.type, wanted):
            return types.with_scalar(value, ir.scalar_of(wanted))
        alike = all(isinstance(each, ir.Scalar | ir.Vector) for each in (value.type, wanted))
        help = f"convert it with `{wanted}(...)`" if alike and ir.size_of(wanted) == 1 else None
        raise ShaderError(f"expected {spelled(wanted)}, but found {spelled(value.type)}", help=help)

    def new_temporary(self, type: ir.Type, name: str = "t", span: Span | None = None) -> ir.Load:
        if isinstance(type, ir.Array | ir.Struct):
            limits.VALUE.check(types.numbers_in(type))
        return super().new_temporary(type, name, span)

    def saved(self, value: Any, at: int | None = None) -> Any:
        """`value` as it is now, or as it was at the mark `at`, whatever later statements change."""
        if isinstance(value, NotData | ir.Constant):
            return value
        value = self.data(value)
        with self.back_at(self.mark() if at is None else at):
            return self.copied(value)

    def shared(self, value: ir.Expression) -> ir.Expression:
        """A value that may be written more than once."""
        return value if is_cheap(value) else self.copied(value)

    def pinned(self, place: ir.Expression, at: int | None = None) -> ir.Expression:
        """The same place, whatever later happens to the variables in its indices."""
        match place:
            case ir.Index():
                index = self.saved(place.index, at)
                return ir.Index(place.type, self.pinned(place.base, at), index, place.span)
            case ir.Field():
                return ir.Field(place.type, self.pinned(place.base, at), place.number, place.span)
            case ir.Swizzle():
                return ir.Swizzle(place.type, self.pinned(place.base, at), place.components, place.span)
        return place

    def place(self, operand: Operand) -> ir.Expression:
        """An operand that is to be written to."""
        node, value = syntax.root_of(operand.node), operand.value
        name, span = node.token.value, node.token.span
        if not isinstance(node, syntax.Name):
            raise ShaderError("this is not a variable, so it cannot be written to", span)
        if isinstance(value, NotData):
            help = "assign its members or elements one by one, with `=` or `+=` and the like"
            raise ShaderError(f"`{name}` is not one variable here, so it cannot be written to", span, help)
        root = ir.root_of(value)
        if root is None or root.space in _READ_ONLY or root in self.unit.read_only:
            what = _READ_ONLY.get(root.space, "read-only") if root else "read-only"
            raise ShaderError(f"`{name}` is {what}, so it cannot be written to", span)
        if isinstance(value, ir.Swizzle) and len(set(value.components)) < len(value.components):
            raise ShaderError(
                "a swizzle that is written to cannot repeat a component", operand.node.token.span
            )
        self.effects |= root.space is not ir.Space.LOCAL
        return self.data(value)

    def zero(self, type: ir.Type) -> ir.Expression:
        if isinstance(type, ir.Scalar | ir.Vector):
            zero = {ir.FLOAT: 0.0, ir.BOOL: False}.get(ir.scalar_of(type), 0)
            return ir.Constant(type, zero if isinstance(type, ir.Scalar) else (zero,) * type.size)
        return self.new_temporary(type, "zero")

    def for_each_option(self, values: Sequence[Value], action: Callable[[list[Value]], Value]) -> Value:
        """Compiles `action` once for each option of each `Choice`, under the condition that picks it."""
        found = next(((at, each) for at, each in enumerate(values) if isinstance(each, Choice)), None)
        if found is None:
            return action(list(values))
        limits.CHOICES.check(prod(map(_ways, values)))
        at, choice = found
        result: Value = VOID
        for number, option in enumerate(choice.options):
            self.spend(len(values) + 1)
            with self.side_block() as branch:
                value = self.for_each_option([*values[:at], option, *values[at + 1 :]], action)
                if value.type is not None:
                    value = self.data(value)
                    result = self.new_temporary(value.type) if isinstance(result, NotData) else result
                    branch.append(ir.Assign(result, value))
            self.emit(ir.If(apply("eq", choice.position, integer(number)), tuple(branch)))
        return result

    def leave(self, value: ir.Expression | None, span: Span | None = None) -> None:
        """Returns `value`, with the `out` parameters."""
        parts = [value, *self.outputs] if value else self.outputs
        if len(parts) > 1:
            value = ir.Construct(results_struct([part.type for part in parts]), tuple(parts))
        self.emit(ir.Return(parts[0] if len(parts) == 1 else value, span))


def _ways(value: Value) -> int:
    return len(value.options) * _ways(value.options[0]) if isinstance(value, Choice) else 1


def results_struct(parts: Sequence[ir.Type]) -> ir.Struct:
    """The type in which a function returns more than one value."""
    return ir.Struct("Results", tuple((f"value{number}", type) for number, type in enumerate(parts)))
