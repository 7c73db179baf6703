"""Rebuilds a function so that each int is held in the format that it needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

from isoshade import ir
from isoshade.frontend.python.integers import formats
from isoshade.frontend.python.integers.formats import PLAIN, IntFormat, Layout
from isoshade.frontend.python.integers.graph import Nodes, in_field, is_arithmetic, paths_in
from isoshade.frontend.python.integers.marks import next_count
from isoshade.frontend.python.integers.needs import Needs
from isoshade.operations.tracing import instantiate


class Widening:
    """Calls that need the same formats share one function. One that needs none is kept as it was."""

    def __init__(self, originals: dict[ir.Function, ir.Function]) -> None:
        self._originals = originals
        self._by_needs: dict[Needs, Widened] = {}
        self._by_formats: dict[Hashable, Widened] = {}

    def widened(self, needs: Needs) -> Widened:
        if needs not in self._by_needs:
            function = needs.bounds.graph.function
            callees = {site: self.widened(callee) for site, callee in needs.callees.items()}
            wide = {node: format for node in needs.bounds.ranges if (format := needs.format(node)) != PLAIN}
            key = function, frozenset(wide.items()), frozenset(callees.items())
            if key not in self._by_formats:
                unchanged = not (
                    wide
                    or needs.bounds.graph.has_large_literals
                    or any(each.is_changed for each in callees.values())
                )
                original = self._originals[function] if unchanged else None
                self._by_formats[key] = Widened(self, needs, original)
            self._by_needs[needs] = self._by_formats[key]
        return self._by_needs[needs]


class Widened(ir.Rewriter):
    """One function. `expression` gives a value with plain ints, and `_value` one in any layout."""

    def __init__(self, widening: Widening, needs: Needs, original: ir.Function | None) -> None:
        super().__init__()
        self._widening, self._needs, self._graph = widening, needs, needs.bounds.graph
        self._layouts: dict[ir.Variable, Layout] = defaultdict(dict)
        self._variables: dict[ir.Variable, ir.Variable] = {}
        old = self._graph.function
        for variable, nodes in self._graph.reads:
            self._layouts[variable] = formats.widest(self._layouts[variable], self._layout(nodes))
        self.parameters = [self._layouts[each] for each in old.parameters]
        self.result = self._layout(self._graph.result)
        self.is_changed = original is None
        self.built = original or replace(
            old,
            parameters=tuple(map(self._variable, old.parameters)),
            result=old.result and formats.laid_out(old.result, self.result),
            body=self.block(old.body),
        )

    def _layout(self, nodes: Nodes) -> Layout:
        return {path: format for path, node in nodes.items() if (format := self._needs.format(node)) != PLAIN}

    def _layout_of(self, old: ir.Node) -> Layout:
        return self._layout(self._graph.nodes.get(old, {}))

    def _variable(self, old: ir.Variable) -> ir.Variable:
        if self._layouts[old] and old not in self._variables:
            self._variables[old] = replace(old, type=formats.laid_out(old.type, self._layouts[old]))
        return self._variables.get(old, old)

    def statement(self, old: ir.Statement) -> ir.Block:
        match old:
            case ir.Return(value=value) if value:
                return (ir.Return(self._value(value, self.result), old.span),)
            case ir.Invoke():
                callee, arguments = self._call(old)
                if not (old.result and callee.built.result):
                    return (ir.Invoke(callee.built, arguments, None, old.span),)
                returned = ir.Variable(old.result.name, callee.built.result)
                value = self._returned(old, ir.Load(returned.type, returned), callee)
                return ir.Invoke(callee.built, arguments, returned, old.span), self._keep(
                    old.result, value, old
                )
            case ir.Atomic():
                previous = ir.Variable(old.result.name, old.result.type)
                atomic = ir.Atomic(
                    old.kind, self._part(old.place)[0], self.each(old.arguments), previous, old.span
                )
                return atomic, self._keep(old.result, ir.Load(previous.type, previous), old)
        return super().statement(old)

    def _keep(self, result: ir.Variable, value: ir.Expression, statement: ir.Statement) -> ir.Assign:
        value = formats.converted(value, result.type, self._layout_of(statement), self._layouts[result])
        return ir.Assign(ir.Load(value.type, self._variable(result)), value, statement.span)

    def assign(self, old: ir.Assign) -> ir.Assign:
        place, layout = self._part(old.place)
        in_vector = isinstance(getattr(old.place, "base", old.place).type, ir.Vector)
        return ir.Assign(
            place, self._component(old.value) if in_vector else self._value(old.value, layout), old.span
        )

    def expression(self, old: ir.Expression) -> ir.Expression:
        return self._value(old, {})

    def _value(self, old: ir.Expression, layout: Layout) -> ir.Expression:
        if isinstance(old, ir.Construct) and paths_in(old.type):
            is_list, parts = isinstance(old.type, ir.Array), enumerate(old.arguments)
            arguments = [self._value(each, layout if is_list else in_field(layout, at)) for at, each in parts]
            return ir.Construct(formats.laid_out(old.type, layout), tuple(arguments), old.span)
        return formats.converted(self._own(old), old.type, self._layout_of(old), layout)

    def _own(self, old: ir.Expression) -> ir.Expression:
        """An expression in the layout of its nodes."""
        match old:
            case ir.Load() | ir.Field() | ir.Index() | ir.Swizzle():
                part, layout = self._part(old)
                return formats.converted(part, old.type, layout, self._layout_of(old))
            case ir.Constant(type=ir.INT, value=int(number)):
                return formats.constant(number, self._layout_of(old).get((), PLAIN))
            case ir.Operation():
                return self._operation(old)
            case ir.Call():
                callee, arguments = self._call(old)
                assert callee.built.result
                return self._returned(
                    old, ir.Call(callee.built.result, callee.built, arguments, old.span), callee
                )
            case ir.Construct(type=ir.Vector()):
                return ir.Construct(old.type, tuple(map(self._component, old.arguments)), old.span)
            case ir.Construct() if paths_in(old.type):
                return self._value(old, self._layout_of(old))
        return super().expression(old)

    def _component(self, old: ir.Expression) -> ir.Expression:
        """A part of a vector, which truncates a float."""
        if old.type is ir.INT and self._layout_of(old).get((), PLAIN).fractional:
            return formats.arithmetic("trunc_int", [self._own(old)], PLAIN)
        return self.expression(old)

    def _part(self, old: ir.Expression) -> tuple[ir.Expression, Layout]:
        """A place, or a part of any value, in the layout in which it is stored."""
        if isinstance(old, ir.Load):
            variable = self._variable(old.variable)
            return ir.Load(variable.type, variable, old.span), self._layouts[old.variable]
        if not isinstance(old, ir.Field | ir.Index | ir.Swizzle):
            return self._own(old), self._layout_of(old)
        base, layout = self._part(old.base)
        if isinstance(old, ir.Field):
            layout = in_field(layout, old.number)
        new = replace(old, type=formats.laid_out(old.type, layout), base=base)
        return (replace(new, index=self.expression(new.index)) if isinstance(new, ir.Index) else new), layout

    def _call(self, old: ir.Call | ir.Invoke) -> tuple[Widened, tuple[ir.Expression, ...]]:
        callee = self._widening.widened(self._needs.callees[self._graph.calls[old]])
        return callee, tuple(map(self._value, old.arguments, callee.parameters))

    def _returned(self, old: ir.Call | ir.Invoke, value: ir.Expression, callee: Widened) -> ir.Expression:
        assert old.function.result
        return formats.converted(value, old.function.result, callee.result, self._layout_of(old))

    def _operation(self, old: ir.Operation) -> ir.Expression:
        name, layout = old.name, self._layout_of(old)
        if name == "select" and paths_in(old.type):
            condition, *choices = old.arguments
            arguments = self.expression(condition), *(self._value(each, layout) for each in choices)
            return ir.Operation(arguments[1].type, name, arguments, old.span)
        has_wide_operand = any(map(self._layout_of, old.arguments))
        if is_arithmetic(old):
            return self._arithmetic(old, layout.get((), PLAIN), has_wide_operand)
        is_uint_power = name == "pow" and old.type is ir.UINT
        if (
            has_wide_operand
            and not is_uint_power
            and (formula := formats.observer(name, old.arguments[-1].type))
        ):
            return instantiate(name, formula, list(map(self._own, old.arguments)))
        new = super().expression(old)
        assert isinstance(new, ir.Operation)
        return formats.from_uint(new.arguments[0], layout[()]) if layout else new

    def _arithmetic(self, old: ir.Operation, format: IntFormat, has_wide_operand: bool) -> ir.Expression:
        name, operands = old.name, list(map(self._own, old.arguments))
        if format != PLAIN or has_wide_operand or name == "pow_mod":
            name, operands = ("add", operands[:2]) if name == "next_count" else (name, operands)
            return formats.arithmetic(name, operands, format)
        if name == "next_count":
            return next_count(operands[0], operands[1], old.span)
        return operands[0] if name == "wrap" else ir.Operation(ir.INT, name, tuple(operands), old.span)
