"""Formulas run over IR expressions, to give functions made of primitives only."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from isoshade import ir
from isoshade.operations.evaluation import Known, calculate, fitted, kind_of_number, part_type
from isoshade.operations.numbers import ON_DEVICE
from isoshade.operations.table import OPERATIONS, is_primitive, resolve
from isoshade.operations.terms import Formula, Operand, Step, Term

_MOST_INLINED = 2  # operations; a longer formula reads better as a named function


def expand(operation: ir.Operation, exact: bool = True) -> ir.Expression:
    """An operation in primitives only, given that its arguments already are."""
    row, arguments = OPERATIONS.get(operation.name), operation.arguments
    if row is None or row.formula is None or is_primitive(row.name, [each.type for each in arguments]):
        return operation
    formula = row.formula if exact else row.loose or row.formula
    return instantiate(row.name, formula, arguments, row.specialise)


def instantiate(
    name: str, formula: Formula, arguments: Sequence[ir.Expression], specialise: Sequence[int] = ()
) -> ir.Expression:
    """A formula applied to `arguments`: written in place if it is short, else as a call."""
    known = [
        # A zero is not specialised on, since 0.0 and -0.0 would share a cache entry.
        (argument.value or None) if number in specialise and isinstance(argument, ir.Constant) else None
        for number, argument in enumerate(arguments)
    ]
    template = _trace(name, formula, tuple([argument.type for argument in arguments]), tuple(known))
    function = template.function
    passed = tuple([argument for argument, value in zip(arguments, known, strict=True) if value is None])
    if template.inline is not None and all(_is_cheap(passed[number]) for number in template.reused):
        return _Substitution(dict(zip(function.parameters, passed, strict=True))).expression(template.inline)
    assert function.result
    return ir.Call(function.result, function, passed)


def part(whole: ir.Expression, number: int) -> ir.Expression:
    """A component, column, element or field."""
    type = part_type(whole.type, number)
    if isinstance(whole, ir.Constant) and isinstance(whole.value, tuple):
        return ir.Constant(type, whole.value[number], whole.span)
    if isinstance(whole, ir.Construct) and len(whole.arguments) == len(ir.parts_of(whole.type)):
        return whole.arguments[number]
    if isinstance(whole.type, ir.Vector):
        return ir.Swizzle(type, whole, (number,), whole.span)
    if isinstance(whole.type, ir.Struct):
        return ir.Field(type, whole, number, whole.span)
    return ir.Index(type, whole, ir.Constant(ir.INT, number), whole.span)


class _Template(NamedTuple):
    function: ir.Function
    inline: ir.Expression | None  # its result, if that is short enough to write in place
    reused: tuple[int, ...]  # the parameters that `inline` reads more than once


@lru_cache(maxsize=4096)
def _trace(name: str, formula: Formula, types: tuple[ir.Type, ...], known: tuple[Any, ...]) -> _Template:
    code = formula.__code__
    names = [*code.co_varnames[: code.co_argcount], *(f"x{number}" for number in range(len(types)))]
    parameters, terms = [], []
    for label, type, value in zip(names, types, known, strict=False):
        if value is None:
            parameters.append(ir.Variable(label, type))
        terms.append(Traced(ir.Load(type, parameters[-1]) if value is None else ir.Constant(type, value)))
    assignments, (result,) = _share([_node(formula(*terms))])
    function = ir.Function(
        f"{name}_{types[0]}", tuple(parameters), result.type, (*assignments, ir.Return(result))
    )
    nodes = list(ir.walk(result))
    if assignments or sum(isinstance(node, ir.Operation | ir.Call) for node in nodes) > _MOST_INLINED:
        return _Template(function, None, ())
    reads = Counter(node.variable for node in nodes if isinstance(node, ir.Load))
    return _Template(function, result, tuple(n for n, each in enumerate(parameters) if reads[each] > 1))


def _is_cheap(node: ir.Node) -> bool:
    """Whether writing an expression twice costs nothing."""
    while isinstance(node, ir.Swizzle | ir.Field) or (
        isinstance(node, ir.Index) and isinstance(node.index, ir.Constant)
    ):
        node = node.base
    return isinstance(node, ir.Load | ir.Constant)


class _KeepsFunctions(ir.Rewriter):
    def function(self, old: ir.Function) -> ir.Function:
        return old


class _Substitution(_KeepsFunctions):
    def __init__(self, arguments: dict[ir.Variable, ir.Expression]) -> None:
        self._arguments = arguments

    def expression(self, old: ir.Expression) -> ir.Expression:
        return self._arguments[old.variable] if isinstance(old, ir.Load) else super().expression(old)


class _CommonSubexpressions(_KeepsFunctions):
    """Turns a graph into trees, with a local for each node that is used more than once."""

    def __init__(self, uses: Counter[ir.Node]) -> None:
        self._uses = uses
        self._locals: dict[ir.Expression, ir.Variable] = {}
        self.assignments: list[ir.Assign] = []

    def expression(self, old: ir.Expression) -> ir.Expression:
        if self._uses[old] == 1 or _is_cheap(old):
            return super().expression(old)
        if old not in self._locals:
            value = super().expression(old)
            local = self._locals[old] = ir.Variable(f"t{len(self._locals)}", old.type)
            self.assignments.append(ir.Assign(ir.Load(old.type, local), value))
        return ir.Load(old.type, self._locals[old])


def _share(roots: Sequence[ir.Expression]) -> tuple[list[ir.Assign], tuple[ir.Expression, ...]]:
    uses: Counter[ir.Node] = Counter()
    pending: list[ir.Node] = list(roots)
    while pending:
        node = pending.pop()
        uses[node] += 1
        if uses[node] == 1:
            pending += ir.children(node)
    sharing = _CommonSubexpressions(uses)
    return sharing.assignments, sharing.each(tuple(roots))


def _node(operand: Operand, target: ir.Type | None = None) -> ir.Expression:
    """An operand as IR. A constant is fitted to `target`, and any other scalar repeated to fill it."""
    if isinstance(operand, Traced) and operand.value is None:
        if target is None or target == operand.type:
            return operand.node
        assert operand.type is ir.scalar_of(target), "formulas convert explicitly"
        return ir.Construct(target, (operand.node,))
    if isinstance(operand, Term):
        target, operand = target or operand.type, operand.value
    assert target
    return ir.Constant(target, fitted(operand, target, ON_DEVICE))


def _parameters(
    formula: Callable[..., Any], terms: Sequence[Term]
) -> tuple[tuple[ir.Variable, ...], list[Traced]]:
    """Variables to receive `terms`, named as in `formula`, and a term that reads each."""
    variables = tuple(map(ir.Variable, formula.__code__.co_varnames, (term.type for term in terms)))
    return variables, [Traced(ir.Load(each.type, each)) for each in variables]


def _decided(name: str, terms: Sequence[Traced]) -> Term | None:
    """The operand that a choice or a logical operation comes to, where a constant settles that."""
    if name == "choose" and (condition := terms[0].uniform_value) is not None:
        return terms[1] if condition else terms[2]
    if name in ("and", "or"):
        for term, other in (terms, terms[::-1]):
            if term.uniform_value is not None:
                return other if term.uniform_value == (name == "and") else term
    return None


class Traced(Term):
    """A term that records primitives. Whatever is constant is folded on the way."""

    __slots__ = ("node",)

    def __init__(self, node: ir.Expression) -> None:
        self.node = node
        self.type = node.type
        self.value = node.value if isinstance(node, ir.Constant) else None

    def call(self, name: str, operands: Sequence[Operand]) -> Term:
        kinds = tuple([x.type if isinstance(x, Term) else kind_of_number(x) for x in operands])
        values = [x.value if isinstance(x, Term) else x for x in operands]
        if None not in values:
            return Traced(_node(calculate(name, kinds, values, ON_DEVICE)))
        types, result = resolve(name, kinds)
        arguments = tuple(map(_node, operands, types))
        row = OPERATIONS[name]
        if name in ("bit_and", "bit_or") and self.scalar is ir.BOOL:
            return self.call(name.removeprefix("bit_"), operands)
        decided = _decided(row.name, list(map(Traced, arguments)))
        return decided or Traced(expand(ir.Operation(result, row.name, arguments)))

    def __getitem__(self, number: int) -> Term:
        return Traced(part(self.node, number))

    def join(self, type: ir.Type, parts: Sequence[Operand]) -> Term:
        nodes = tuple(map(_node, parts, ir.parts_of(type)))
        values = tuple(node.value for node in nodes if isinstance(node, ir.Constant))
        return Traced(ir.Constant(type, values) if len(values) == len(nodes) else ir.Construct(type, nodes))

    def like(self, number: float) -> Term:
        return Traced(_node(number, self.type))

    def cast(self, scalar: ir.Scalar) -> Term:
        return self._reread("convert", Known.cast, scalar)

    def bits(self, scalar: ir.Scalar) -> Term:
        return self._reread("bitcast", Known.bits, scalar)

    def _reread(self, name: str, fold: Callable[[Known, ir.Scalar], Term], scalar: ir.Scalar) -> Term:
        if scalar is self.scalar:
            return self
        if self.value is not None:
            return Traced(_node(fold(Known(self.type, self.value, ON_DEVICE), scalar)))
        return Traced(ir.Operation(ir.shaped(scalar, ir.size_of(self.type)), name, (self.node,)))

    def branch(self, name: str, then: Formula, otherwise: Formula, *operands: Term) -> Term:
        parameters, loads = _parameters(then, operands)

        def returning(formula: Formula) -> tuple[ir.Type, ir.Block]:
            assignments, (result,) = _share([_node(formula(*loads))])
            return result.type, (*assignments, ir.Return(result))

        (type, first), (_, second) = returning(then), returning(otherwise)
        condition = ir.Variable("condition", ir.BOOL)
        body = (ir.If(ir.Load(ir.BOOL, condition), first), *second)
        function = ir.Function(f"{name}_{type}", (condition, *parameters), type, body)
        return Traced(ir.Call(type, function, tuple(map(_node, (self, *operands)))))

    def repeat(self, others: Sequence[Term], while_: Formula, step: Step, most_rounds: int) -> Term:
        terms = (self, *others)
        parameters, state = _parameters(step, terms)
        changes = [
            (old.node, _node(new)) for old, new in zip(state, step(*state), strict=True) if new is not old
        ]
        # Naming each new value twice puts it in a local, so that all are found before any is stored.
        body, values = _share([new for _, new in changes] * 2)
        body += map(ir.Assign, (old for old, _ in changes), values)
        loop = ir.Loop(_node(while_(*state)), tuple(body), most_rounds=most_rounds)
        name = f"{step.__name__.strip('_')}_{self.type}"
        function = ir.Function(name, parameters, self.type, (loop, ir.Return(state[0].node)))
        return Traced(ir.Call(self.type, function, tuple(map(_node, terms))))
