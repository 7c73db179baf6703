"""Builds pullbacks.

A pullback first runs the function forwards, and keeps each operand and condition in a local of its own.
Then it goes through the statements backwards, reading only those locals, and hands each result's adjoint
on to the operands. A helper's pullback runs that helper again, and a loop is replayed, so nothing is kept
whose size is unknown.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeAlias

from isoshade import ir
from isoshade.autodiff.activity import Activity, Positions
from isoshade.autodiff.adjoints import accumulate
from isoshade.autodiff.loops import reversed_loop
from isoshade.autodiff.slopes import follows_formula, formula_of, pulled_back
from isoshade.errors import ShaderError
from isoshade.ir.build import component, components, constant, load, part, zero
from isoshade.operations import tuple_type

# From an operation's arguments and its result's adjoint: statements, and then each argument's adjoint.
Rule: TypeAlias = Callable[
    [tuple[ir.Expression, ...], ir.Expression], tuple[ir.Block, Sequence[ir.Expression]]
]


class Pullbacks:
    """Makes each pullback once. They share locals with their functions, until `ir.OwnLocals` copies them.

    `rules` are for operations that have no row, by name.
    """

    def __init__(self, rules: Mapping[str, Rule] | None = None) -> None:
        self.rules = rules or {}
        self._activity = cache(self._analyse)
        self._built: dict[tuple[ir.Function, Positions], ir.Function] = {}

    def call(
        self,
        function: ir.Function,
        arguments: tuple[ir.Expression, ...],
        chosen: Positions,
        adjoint: ir.Expression,
    ) -> ir.Call:
        """The adjoints of the chosen arguments, as the fields of a struct, from that of the result.

        `function` must have no effects. Whatever it reads from outside itself counts as constant.
        """
        if (function, chosen) not in self._built:
            self._built[function, chosen] = self._build(function, chosen)
        pullback = self._built[function, chosen]
        assert pullback.result
        return ir.Call(pullback.result, pullback, (*arguments, adjoint))

    def _analyse(self, function: ir.Function, chosen: Positions) -> Activity:
        return Activity(function, chosen, self._activity)

    def _build(self, function: ir.Function, chosen: Positions) -> ir.Function:
        activity = self._activity(function, chosen)
        sweeps = _Sweeps(activity, self)
        forward, backward = sweeps.block(activity.body)
        adjoints = tuple(load(sweeps.adjoint_of(function.parameters[position])) for position in chosen)
        result = tuple_type(tuple(each.type for each in adjoints))
        parameters = (*function.parameters, sweeps.adjoint_of(activity.result))
        body = (*forward, *backward, ir.Return(ir.Construct(result, adjoints)))
        return ir.Function(f"{function.name}_pullback", parameters, result, body, function.span)


class _Sweeps:
    """Both sweeps of one function."""

    def __init__(self, activity: Activity, pullbacks: Pullbacks) -> None:
        self._activity = activity
        self._pullbacks = pullbacks
        self._changing = set(ir.assigned_in(*activity.body))
        self._adjoints: dict[ir.Variable, ir.Variable] = {}
        self._forward: list[ir.Statement] = []
        self._steps_back: list[ir.Block] = []  # in the order of the forward sweep

    def adjoint_of(self, variable: ir.Variable) -> ir.Variable:
        if variable not in self._adjoints:
            self._adjoints[variable] = ir.Variable(f"d_{variable.name}", variable.type)
        return self._adjoints[variable]

    def block(self, block: ir.Block) -> tuple[ir.Block, ir.Block]:
        outer = self._forward, self._steps_back
        self._forward, self._steps_back = [], []
        for statement in block:
            self._statement(statement)
        forward, steps_back = self._forward, self._steps_back
        self._forward, self._steps_back = outer
        return tuple(forward), tuple(each for step in reversed(steps_back) for each in step)

    def _statement(self, statement: ir.Statement) -> None:
        if self._activity.active.isdisjoint(ir.assigned_in(statement)):
            self._forward.append(statement)
        elif isinstance(statement, ir.If):
            condition = self._kept(statement.condition)
            then, otherwise = self.block(statement.then), self.block(statement.otherwise)
            self._forward.append(ir.If(condition, then[0], otherwise[0], statement.span))
            self._steps_back.append((ir.If(condition, then[1], otherwise[1], statement.span),))
        elif isinstance(statement, ir.Loop):
            forward, backward = self.block((*statement.body, *statement.step))
            forward, backward = reversed_loop(statement, forward + backward, self._changing)
            self._forward += forward
            self._steps_back.append(backward)
        else:
            assert isinstance(statement, ir.Assign)
            self._assign(statement)

    def _assign(self, statement: ir.Assign) -> None:
        value = self._recorded(statement.value)
        place = self._pinned(statement.place)
        self._forward.append(ir.Assign(place, value, statement.span))
        adjoint = self._adjoint(place)
        # What the place held before has no effect on anything after this.
        step = [ir.Assign(adjoint, zero(place.type))]
        if self._activity.is_varied(statement.value):
            step.insert(0, ir.Assign(self._adjoint(value), adjoint))
        self._steps_back.append(tuple(step))

    def _kept(self, value: ir.Expression) -> ir.Expression:
        """The present value, in a form that the backward sweep can still read."""
        is_fixed = isinstance(value, ir.Load) and value.variable not in self._changing
        return value if is_fixed or isinstance(value, ir.Constant) else self._copied(value)

    def _copied(self, value: ir.Expression) -> ir.Load:
        copy = load(ir.Variable("t", value.type))
        self._forward.append(ir.Assign(copy, value, value.span))
        return copy

    def _pinned(self, place: ir.Expression) -> ir.Expression:
        """The same place, with its indices kept."""
        if isinstance(place, ir.Index):
            return replace(place, base=self._pinned(place.base), index=self._kept(place.index))
        return (
            replace(place, base=self._pinned(place.base))
            if isinstance(place, ir.Field | ir.Swizzle)
            else place
        )

    def _adjoint(self, place: ir.Expression) -> ir.Expression:
        if isinstance(place, ir.Field | ir.Index | ir.Swizzle):
            return replace(place, base=self._adjoint(place.base))
        assert isinstance(place, ir.Load)
        return load(self.adjoint_of(place.variable))

    def _recorded(self, value: ir.Expression) -> ir.Expression:
        """`value`, kept. If it is varied, this is a new local, whose one user must set its adjoint."""
        if not self._activity.is_varied(value):
            return self._kept(value)
        if isinstance(value, ir.TextureRead):
            raise ShaderError(
                "a gradient cannot pass through the arguments of a texture read",
                value.span,
                "`fetch` the texels, and blend them with `iso.mix`",
            )
        if not isinstance(value, ir.Operation | ir.Call | ir.Construct):
            return self._recorded_read(value)
        chosen = self._activity.varied_among(value.arguments)
        value = replace(value, arguments=tuple(map(self._recorded, value.arguments)))
        result = self._copied(value)
        adjoint = self._adjoint(result)
        step: list[ir.Statement] = []
        if isinstance(value, ir.Construct):
            pieces = list(_pieces(value, adjoint))
            shares = [pieces[position] for position in chosen]
        elif isinstance(value, ir.Operation) and value.name in self._pullbacks.rules:
            statements, every_share = self._pullbacks.rules[value.name](value.arguments, adjoint)
            step += statements
            shares = [every_share[position] for position in chosen]
        elif isinstance(value, ir.Operation) and not follows_formula(value):
            shares = pulled_back(value, result, adjoint, chosen)
        else:
            function = value.function if isinstance(value, ir.Call) else formula_of(value)
            call = self._pullbacks.call(function, value.arguments, chosen, adjoint)
            together = load(ir.Variable("adjoints", call.type))
            step.append(ir.Assign(together, call, value.span))
            shares = [part(together, number) for number in range(len(chosen))]
        for position, share in zip(chosen, shares, strict=True):
            step.append(ir.Assign(self._adjoint(value.arguments[position]), share, value.span))
        self._steps_back.append(tuple(step))
        return result

    def _recorded_read(self, value: ir.Expression) -> ir.Load:
        """Reads a variable, or a part of any value. Only the adjoint of that part is touched."""
        step: list[ir.Statement] = []

        def as_place(whole: ir.Expression) -> ir.Expression:
            if isinstance(whole, ir.Field | ir.Index):
                return replace(whole, base=as_place(whole.base))
            if not isinstance(whole, ir.Load):
                whole = self._recorded(whole)
                step.append(ir.Assign(self._adjoint(whole), zero(whole.type)))
            return whole

        place = self._pinned(as_place(value.base if isinstance(value, ir.Swizzle) else value))
        result = self._copied(replace(value, base=place) if isinstance(value, ir.Swizzle) else place)
        total, amount = self._adjoint(place), self._adjoint(result)
        if isinstance(value, ir.Swizzle):  # one at a time, as it may name a component twice
            for position, number in enumerate(value.components):
                step += accumulate(component(total, number), component(amount, position))
        else:
            step += accumulate(total, amount)
        self._steps_back.append(tuple(step))
        return result


def _pieces(whole: ir.Construct, adjoint: ir.Expression) -> Iterator[ir.Expression]:
    """The piece of a composite's adjoint that belongs to each argument."""
    if not isinstance(whole.type, ir.Vector):
        yield from (part(adjoint, number) for number in range(len(whole.arguments)))
    elif [each.type for each in whole.arguments] == [ir.FLOAT]:
        yield ir.Operation(ir.FLOAT, "dot", (adjoint, constant(whole.type, 1)))
    else:
        start = 0
        for argument in whole.arguments:
            end = start + ir.size_of(argument.type)
            yield components(adjoint, *range(start, end))
            start = end
