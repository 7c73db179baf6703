"""The rules for expressions."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from isoshade.errors import Span
from isoshade.ir.nodes import (
    Call,
    Constant,
    Construct,
    Expression,
    Field,
    Function,
    Index,
    Invoke,
    Length,
    Load,
    Module,
    Operation,
    Space,
    Stage,
    Swizzle,
    TextureRead,
    Variable,
)
from isoshade.ir.primitives import PRIMITIVES
from isoshade.ir.types import INT, Array, Matrix, Struct, Type, Vector, shaped
from isoshade.ir.validate.rules import DEEPEST_EXPRESSION, DEEPEST_LOWERED_EXPRESSION, InvalidModule
from isoshade.ir.validate.signatures import (
    fits_constructor,
    fits_primitive,
    has_defined_operands,
    texture_signature,
)
from isoshade.ir.validate.values import ValueChecker

_RESOURCES = (Space.STORAGE, Space.TEXTURE, Space.IMAGE)


def check_same(found: Type | None, expected: Type | None, span: Span | None) -> None:
    if found is not expected and found != expected:
        message = f"expected {expected or 'no value'}, found {found or 'no value'}"
        raise InvalidModule("type-mismatch", message, span)


def _listed(types: Iterable[Type]) -> str:
    return f"({', '.join(map(str, types))})"


class ExpressionChecker:
    def __init__(self, module: Module, lowered: bool, values: ValueChecker) -> None:
        self.function = module.entry  # the one being checked
        self.calls: list[Call | Invoke] = []  # that it makes
        self._stage = module.stage
        self._lowered = lowered
        self._values = values
        self._listed = frozenset(module.variables)
        self._owners: dict[Variable, Function] = {}
        self._deepest = DEEPEST_LOWERED_EXPRESSION if lowered else DEEPEST_EXPRESSION

    def check(self, node: Expression, depth: int = 1) -> None:
        if depth > self._deepest:
            message = f"an expression can be nested at most {self._deepest} deep"
            raise InvalidModule("too-deep", message, node.span, help="keep a part of it in a variable")
        check_same(node.type, _TYPE_RULES[type(node)](self, node, depth + 1), node.span)

    def check_arguments(
        self, what: str, arguments: Sequence[Expression], types: Sequence[Type], span: Span | None, depth: int
    ) -> None:
        for argument in arguments:
            self.check(argument, depth)
        if (found := [argument.type for argument in arguments]) != list(types):
            message = f"{what} takes {_listed(types)}, not {_listed(found)}"
            raise InvalidModule("argument-mismatch", message, span)

    def check_call(self, node: Call | Invoke, depth: int = 1) -> Type | None:
        self.calls.append(node)
        types = [parameter.type for parameter in node.function.parameters]
        self.check_arguments(f"`{node.function.name}`", node.arguments, types, node.span, depth)
        return node.function.result

    def check_variable(self, variable: Variable, span: Span | None) -> None:
        if variable.space is not Space.LOCAL:
            if variable not in self._listed:
                message = f"`{variable.name}` is not among the module's variables"
                raise InvalidModule("unlisted-variable", message, span)
            if variable.address is not None:
                self.check_variable(variable.address, span)
        elif (owner := self._owners.get(variable)) is None:
            self._owners[variable] = self.function
            self._values.check_type(variable.type, variable.span or span)
        elif owner is not self.function:
            raise InvalidModule("shared-local", f"`{variable.name}` is a local of `{owner.name}`", span)

    def check_stage(self, what: str, stage: Stage, span: Span | None) -> None:
        if self._stage != stage:
            raise InvalidModule("wrong-stage", f"{what} is for {stage} shaders only", span)

    # Each of these checks what is inside a node, and gives the type that the node should have.

    def _constant(self, node: Constant, depth: int) -> Type:
        self._values.check_constant(node.type, node.value, node.span)
        return node.type

    def _load(self, node: Load, depth: int) -> Type:
        variable = node.variable
        self.check_variable(variable, node.span)
        if variable.space in _RESOURCES or (
            self._lowered and variable.space is Space.UNIFORM and isinstance(variable.type, Array)
        ):
            message = f"the {variable.space.value} `{variable.name}` cannot be used as a whole"
            raise InvalidModule("not-a-value", message, node.span)
        return variable.type

    def _operation(self, node: Operation, depth: int) -> Type:
        """Before lowering, a signature is the business of the table of operations, which made the node."""
        for argument in node.arguments:
            self.check(argument, depth)
        if node.name in ("dfdx", "dfdy"):
            self.check_stage("a derivative", "fragment", node.span)
        if not self._lowered:
            return node.type
        if node.name not in PRIMITIVES:
            raise InvalidModule("not-lowered", f"`{node.name}` is not a primitive", node.span)
        if not fits_primitive(node):
            types = _listed(argument.type for argument in node.arguments)
            message = f"`{node.name}` cannot make {node.type} from {types}"
            raise InvalidModule("argument-mismatch", message, node.span)
        if not has_defined_operands(node):
            raise InvalidModule("operand-range", f"`{node.name}` is undefined for this constant", node.span)
        return node.type

    def _construct(self, node: Construct, depth: int) -> Type:
        for argument in node.arguments:
            self.check(argument, depth)
        self._values.check_type(node.type, node.span)
        if not fits_constructor(node):
            types = _listed(argument.type for argument in node.arguments)
            raise InvalidModule("construct-parts", f"{node.type} cannot be made from {types}", node.span)
        return node.type

    def _swizzle(self, node: Swizzle, depth: int) -> Type:
        self.check(node.base, depth)
        base, picks = node.base.type, node.components
        if not (
            isinstance(base, Vector) and 0 < len(picks) <= 4 and 0 <= min(picks) <= max(picks) < base.size
        ):
            raise InvalidModule("no-such-part", f"{base} has no components {picks}", node.span)
        return shaped(base.scalar, len(picks))

    def _field(self, node: Field, depth: int) -> Type:
        self.check(node.base, depth)
        base = node.base.type
        if not (isinstance(base, Struct) and 0 <= node.number < len(base.fields)):
            raise InvalidModule("no-such-part", f"{base} has no field {node.number}", node.span)
        return base.fields[node.number][1]

    def _index(self, node: Index, depth: int) -> Type:
        base, index = node.base, node.index
        if isinstance(base, Load):
            self.check_variable(base.variable, base.span)
            check_same(base.type, base.variable.type, base.span)
        else:
            self.check(base, depth)
        self.check(index, depth)
        check_same(index.type, INT, index.span or node.span)
        match base.type:
            case Array(element=part, length=count) | Vector(scalar=part, size=count):
                pass
            case Matrix(column=part, columns=count):
                pass
            case _:
                raise InvalidModule("no-such-part", f"{base.type} cannot be indexed", node.span)
        if self._lowered and isinstance(index, Constant) and index.value not in range(count or 2**31):
            raise InvalidModule("operand-range", f"{base.type} has no element {index.value}", node.span)
        return part

    def _length(self, node: Length, depth: int) -> Type:
        self.check_variable(node.variable, node.span)
        if self._lowered:
            raise InvalidModule("not-lowered", "lowering replaces a buffer's length", node.span)
        if node.variable.space is not Space.STORAGE:
            raise InvalidModule("argument-mismatch", "only storage has a length at run time", node.span)
        return INT

    def _texture_read(self, node: TextureRead, depth: int) -> Type:
        self.check_variable(node.variable, node.span)
        signature = texture_signature(node.variable.type, node.method)
        if signature is None:
            raise InvalidModule("texture-method", f"a {node.variable.type} has no `{node.method}`", node.span)
        if node.method == "bias" or (node.method == "sample" and self._lowered):
            self.check_stage(f"`{node.method}`", "fragment", node.span)
        self.check_arguments(f"`{node.method}`", node.arguments, signature[0], node.span, depth)
        return signature[1]


_TYPE_RULES: dict[type, Callable[[ExpressionChecker, Any, int], Type | None]] = {
    Constant: ExpressionChecker._constant,
    Load: ExpressionChecker._load,
    Operation: ExpressionChecker._operation,
    Construct: ExpressionChecker._construct,
    Swizzle: ExpressionChecker._swizzle,
    Field: ExpressionChecker._field,
    Index: ExpressionChecker._index,
    Length: ExpressionChecker._length,
    Call: ExpressionChecker.check_call,
    TextureRead: ExpressionChecker._texture_read,
}
