"""A literal that stands in for a uint is still a plain int in Python, where it would not wrap.

So it may flow through variables, choices and calls until it meets a real uint. Arithmetic that could
wrap before then is refused.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from isoshade import ir
from isoshade.errors import ShaderError, Span

_SIGN_BIT = 2**31
_CHOOSE = frozenset(("select", "min", "max"))
_NEVER_WRAP = frozenset(("bit_and", "shift_right", "mod", "floor_div", "clamp", "abs"))
_WRAP_IF_NEGATIVE = frozenset(("add", "bit_or", "bit_xor"))


class Literals:
    def __init__(self) -> None:
        self.class_test: Span | None = None  # an `isinstance` that took a run-time uint for a real one
        self._adopted: dict[ir.Expression, int] = {}
        self._converted: set[ir.Expression] = set()

    def adopt(self, number: int, span: Span) -> ir.Expression:
        """`number` as a uint. It is a conversion, as folding would lose track of a constant."""
        signed = ir.Constant(ir.INT, (number ^ _SIGN_BIT) - _SIGN_BIT, span)
        expression = ir.Operation(ir.UINT, "to_uint", (signed,), span)
        self._adopted[expression] = number
        return expression

    def converted(self, expression: ir.Expression) -> ir.Expression:
        """The result of `uint(...)`, which is a real one whatever it was given."""
        self._converted.add(copy := replace(expression))
        return copy

    def check(self, entry: ir.Function) -> None:
        if not self._adopted:
            return
        if self.class_test:
            raise self._error("so its class is not known", self.class_test, next(iter(self._adopted)))
        readers = _Flows(entry).readers
        origins: dict[object, ir.Expression] = {literal: literal for literal in self._adopted}
        pending = list(origins)
        for source in pending:
            for reader in readers[source]:
                if reader in origins or reader in self._converted:
                    continue
                if isinstance(reader, ir.Operation) and reader.name not in _CHOOSE:
                    if any(each not in origins and _may_be_real(each) for each in reader.arguments):
                        continue
                    if _may_wrap(reader):
                        raise self._error("so it would not wrap here", reader.span, origins[source])
                origins[reader] = origins[source]
                pending.append(reader)

    def _error(self, outcome: str, span: Span | None, literal: ir.Expression) -> ShaderError:
        return ShaderError(
            f"in Python this uint may still be a plain int, {outcome}",
            span,
            f"write `uint({self._adopted[literal]})`",
            [("the plain int comes from here", literal.span)],
        )


class _Flows:
    """Where a plain int can get to from each expression, assignment, parameter and function's result."""

    def __init__(self, entry: ir.Function) -> None:
        self.readers: dict[object, list[object]] = defaultdict(list)
        self._latest: dict[ir.Variable, object] = {}  # what a local holds, at the point being read
        for function in ir.functions_of(entry):
            self._block(function, function.body)

    def _link(self, source: object, reader: object) -> None:
        self.readers[source].append(reader)

    def _held(self, variable: ir.Variable) -> object:
        return self._latest.get(variable, variable)

    def _block(self, function: ir.Function, block: ir.Block) -> None:
        for statement in block:
            if isinstance(statement, ir.If | ir.Loop):
                self._compound(function, statement)
                continue
            self._read(statement)
            if isinstance(statement, ir.Return):
                self._link(statement.value, function)
            for variable, source in _stores(statement):
                self._link(source, statement)
                if variable.space is not ir.Space.LOCAL:
                    self._link(statement, variable)
                    continue
                if isinstance(statement, ir.Assign) and not isinstance(statement.place, ir.Load):
                    self._link(self._held(variable), statement)
                self._latest[variable] = statement

    def _compound(self, function: ir.Function, statement: ir.If | ir.Loop) -> None:
        """After it, and at the start of each iteration, a local may hold anything that it was given."""
        merged: dict[ir.Variable, object] = defaultdict(object)
        for inner in ir.walk(statement):
            for variable, _ in _stores(inner):
                if variable.space is ir.Space.LOCAL:
                    self._link(inner, merged[variable])
        before = {variable: self._held(variable) for variable in merged}
        for variable, held in before.items():
            self._link(held, merged[variable])
        blocks: tuple[ir.Block, ir.Block]
        if isinstance(statement, ir.Loop):
            start, blocks = merged, (statement.body, statement.step)
        else:
            start, blocks = before, (statement.then, statement.otherwise)
        self._latest |= start
        self._read(statement.condition)
        for block in blocks:
            self._latest |= start
            self._block(function, block)
        self._latest |= merged

    def _read(self, root: ir.Expression | ir.Statement) -> None:
        for node in ir.walk(root):
            match node:
                case ir.Load():
                    self._link(self._held(node.variable), node)
                case ir.Index() | ir.Field() if _may_be_plain(node):
                    self._link(node.base, node)
                case ir.Construct() | ir.Operation() if _may_be_plain(node):
                    for argument in node.arguments:
                        self._link(argument, node)
                case ir.Call() | ir.Invoke():
                    for argument, parameter in zip(node.arguments, node.function.parameters, strict=True):
                        self._link(argument, parameter)
                    self._link(node.function, node)


def _stores(node: ir.Expression | ir.Statement) -> Iterator[tuple[ir.Variable, object]]:
    """The variable, if any, that `node` could put a plain int in, and where that would come from."""
    if isinstance(node, ir.Invoke) and node.result:
        yield node.result, node.function
    elif isinstance(node, ir.Assign) and _may_be_plain(node.place):
        root = ir.root_of(node.place)
        if root and root.space is not ir.Space.STORAGE:
            yield root, node.value


def _may_be_plain(value: ir.Expression) -> bool:
    """Whether `value` could be or hold a plain int. Vectors and structs convert the numbers they get."""
    if value.type is not ir.UINT:
        return isinstance(value.type, ir.Array | ir.Struct)
    if isinstance(value, ir.Field | ir.Index | ir.Swizzle):
        whole = value.base.type
        return isinstance(whole, ir.Array) or (isinstance(whole, ir.Struct) and whole.name == "tuple")
    return True


def _may_be_real(operand: ir.Expression) -> bool:
    """Literals and bools have become uints by now, without being any in Python."""
    match operand:
        case ir.Constant():
            return False
        case ir.Operation(name="to_uint", arguments=(source,)):
            return source.type is not ir.BOOL
    return operand.type is ir.UINT


def _may_wrap(operation: ir.Operation) -> bool:
    if operation.name not in _WRAP_IF_NEGATIVE:
        return operation.name not in _NEVER_WRAP
    constants = [each.value for each in operation.arguments if isinstance(each, ir.Constant)]
    return any(isinstance(number, int) and number >= _SIGN_BIT for number in constants)
