"""Expressions as text.

GLSL may fuse and reorder float operations, except those whose result goes to a `precise` variable in
the same function. So each expression is written knowing whether it is on its way to one (`exact`).
Where it is not, as in a condition or an argument, its float operations move into a temporary that is.
"""

from collections.abc import Callable
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias

from isoshade import ir
from isoshade_gl.glsl.body import FunctionText, is_float
from isoshade_gl.glsl.primitives import (
    ATOM,
    BIT_CASTS,
    CHOICE,
    COMPARISONS,
    FUNCTIONS,
    INFIX,
    OR,
    PREFIX,
    PREFIXES,
    TEXTURE_FUNCTIONS,
    VECTOR_FUNCTIONS,
)
from isoshade_gl.glsl.unit import ShaderText

_Text: TypeAlias = tuple[str, int]  # with its precedence

_NEVER_ROUND = frozenset(("neg", "abs", "choose", "convert", "bitcast"))


class Temporary(NamedTuple):
    type: ir.Type
    name: str
    value: str


def _rounds(node: ir.Expression) -> bool:
    return isinstance(node, ir.Operation) and node.name not in _NEVER_ROUND and is_float(node.type)


class Expressions:
    def __init__(self, unit: ShaderText, body: FunctionText) -> None:
        self.derivatives = 0  # how many have been written, counting those that sampling takes
        self._unit = unit
        self._values = unit.values
        self._body = body
        self._temporaries: list[Temporary] = []

    def has_temporaries(self) -> bool:
        return bool(self._temporaries)

    def take_temporaries(self) -> list[Temporary]:
        """Those that must be assigned, in order, before the text written since the last call."""
        taken, self._temporaries = self._temporaries, []
        return taken

    def text(self, node: ir.Expression, exact: bool = False, least: int = CHOICE) -> str:
        """`node`, in parentheses if it binds more loosely than `least`."""
        moves = (
            not exact
            and self._body.exact
            and (
                _rounds(node)
                or (
                    isinstance(node, ir.Construct)
                    and is_float(node.type)
                    and any(map(_rounds, node.arguments))
                )
            )
        )
        text, precedence = _WRITERS[type(node)](self, node, exact or moves)
        if moves:
            return self._temporary(node.type, text)
        return text if precedence >= least else f"({text})"

    def call(self, function: ir.Function, arguments: tuple[ir.Expression, ...]) -> str:
        self.derivatives += function in self._unit.with_derivatives
        return f"{self._unit.function_names[function]}({', '.join(map(self.text, arguments))})"

    def _temporary(self, type: ir.Type, value: str) -> str:
        name = self._body.namer.name("tmp")
        self._temporaries.append(Temporary(type, name, value))
        return name

    def _unskipped(self, node: ir.Expression, exact: bool, least: int) -> str:
        """An operand that GLSL may skip. A derivative in it must run all the same: neighbours need it."""
        before = self.derivatives
        text = self.text(node, exact, least)
        return text if self.derivatives == before or text.isidentifier() else self._temporary(node.type, text)

    def _constant(self, node: ir.Constant, exact: bool) -> _Text:
        text = self._values.constant(node.type, node.value)
        return text, PREFIX if text[0] == "-" else ATOM

    def _load(self, node: ir.Load, exact: bool) -> _Text:
        return self._body.name(node.variable), ATOM

    def _call(self, node: ir.Call, exact: bool) -> _Text:
        return self.call(node.function, node.arguments), ATOM

    def _construct(self, node: ir.Construct, exact: bool) -> _Text:
        exact = exact and is_float(node.type)
        return self._values.construct(node.type, [self.text(part, exact) for part in node.arguments]), ATOM

    def _swizzle(self, node: ir.Swizzle, exact: bool) -> _Text:
        letters = "".join(["xyzw"[component] for component in node.components])
        return f"{self.text(node.base, exact, ATOM)}.{letters}", ATOM

    def _field(self, node: ir.Field, exact: bool) -> _Text:
        assert isinstance(node.base.type, ir.Struct)
        return f"{self.text(node.base, False, ATOM)}.{self._values.field(node.base.type, node.number)}", ATOM

    def _index(self, node: ir.Index, exact: bool) -> _Text:
        base, index = self.text(node.base, False, ATOM), self.text(node.index)
        unwrap = self._values.unwrap(node.type)
        return f"{base}[{index}]{unwrap}", ATOM

    def _texture_read(self, node: ir.TextureRead, exact: bool) -> _Text:
        resource = node.variable.type
        arguments = [self._body.name(node.variable), *map(self.text, node.arguments)]
        if node.method == "compare":
            assert isinstance(resource, ir.Texture)
            return COMPARISONS[resource.kind].format(*arguments), ATOM
        self.derivatives += node.method in ("sample", "bias")
        function = TEXTURE_FUNCTIONS[node.method] if node.arguments else "imageSize"
        return f"{function}({', '.join(arguments)})", ATOM

    def _operation(self, node: ir.Operation, exact: bool) -> _Text:
        name, first = node.name, node.arguments[0]
        if name == "choose":
            return self._choose(node, exact)
        if isinstance(node.type, ir.Vector):
            if name in VECTOR_FUNCTIONS:
                return self._function(VECTOR_FUNCTIONS[name], node, False)
            if name in ("and", "or"):
                return self._function(self._unit.by_component(name, node.type), node, False)
        exact = exact and is_float(node.type)
        if name in INFIX:
            symbol, precedence = INFIX[name]
            left = self.text(first, exact, precedence)
            write = self._unskipped if name in ("and", "or") else self.text
            return f"{left} {symbol} {write(node.arguments[1], exact, precedence + 1)}", precedence
        if name in PREFIXES:
            return PREFIXES[name] + self.text(first, exact, ATOM), PREFIX
        if name in ("convert", "bitcast"):
            scalars = ir.scalar_of(first.type), ir.scalar_of(node.type)
            function = BIT_CASTS.get(scalars) if name == "bitcast" else None
            return self._function(function or str(node.type), node, False)
        function = FUNCTIONS.get(name, name)
        if name in ("dfdx", "dfdy"):
            self.derivatives += 1
            function += "Fine" if self._unit.version >= 450 else ""
        text, _ = self._function(function, node, exact)
        return f"{node.type}({text})" if name == "popcount" else text, ATOM

    def _function(self, function: str, node: ir.Operation, exact: bool) -> _Text:
        arguments = [*map(self.text, node.arguments, repeat(exact))]
        return f"{function}({', '.join(arguments)})", ATOM

    def _choose(self, node: ir.Operation, exact: bool) -> _Text:
        condition, if_true, if_false = node.arguments
        if isinstance(condition, ir.Construct) and [part.type for part in condition.arguments] == [ir.BOOL]:
            condition = condition.arguments[0]
        elif isinstance(node.type, ir.Vector):
            return self._function(self._unit.by_component("choose", node.type), node, False)
        test = self.text(condition, False, OR)
        sides = self._unskipped(if_true, exact, OR), self._unskipped(if_false, exact, CHOICE)
        return f"{test} ? {sides[0]} : {sides[1]}", CHOICE


_WRITERS: dict[type, Callable[[Expressions, Any, bool], _Text]] = {
    ir.Constant: Expressions._constant,
    ir.Load: Expressions._load,
    ir.Operation: Expressions._operation,
    ir.Construct: Expressions._construct,
    ir.Swizzle: Expressions._swizzle,
    ir.Index: Expressions._index,
    ir.Field: Expressions._field,
    ir.Call: Expressions._call,
    ir.TextureRead: Expressions._texture_read,
}
