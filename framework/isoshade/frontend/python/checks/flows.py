"""Follows a value that is a plain int in Python, though the shader holds it as a uint or a float."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from isoshade import ir
from isoshade.lang.reflection import class_of, converts_fields

CHOOSE = frozenset(("select", "min", "max"))  # the operations whose result is one of their operands


class Flows:
    """Where it can get to from each expression, assignment, parameter and function's result."""

    def __init__(self, entry: ir.Function, scalar: ir.Scalar) -> None:
        self._scalar = scalar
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
            for variable, source in self._stores(statement):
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
            for variable, _ in self._stores(inner):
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
                case ir.Index() | ir.Field() if self._may_be_plain(node):
                    self._link(node.base, node)
                case ir.Construct() | ir.Operation() if self._may_be_plain(node):
                    for argument in node.arguments:
                        self._link(argument, node)
                case ir.Call() | ir.Invoke():
                    for argument, parameter in zip(node.arguments, node.function.parameters, strict=True):
                        self._link(argument, parameter)
                    self._link(node.function, node)

    def _stores(self, node: ir.Expression | ir.Statement) -> Iterator[tuple[ir.Variable, object]]:
        """The variable, if any, that `node` could put a plain int in, and where that would come from."""
        if isinstance(node, ir.Invoke) and node.result:
            yield node.result, node.function
        elif isinstance(node, ir.Assign) and self._may_be_plain(node.place):
            root = ir.root_of(node.place)
            if root and root.space is not ir.Space.STORAGE:
                yield root, node.value

    def _may_be_plain(self, value: ir.Expression) -> bool:
        """Whether `value` could be or hold a plain int. Vectors and `@iso.struct`s convert their numbers."""
        if value.type is not self._scalar:
            return isinstance(value.type, ir.Array | ir.Struct)
        if isinstance(value, ir.Field | ir.Index | ir.Swizzle):
            whole = value.base.type
            return isinstance(whole, ir.Array) or (
                isinstance(whole, ir.Struct) and not converts_fields(class_of(whole))
            )
        return True
