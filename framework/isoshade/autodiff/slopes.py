"""Applies the derivative in a builtin's row."""

from collections.abc import Sequence
from functools import lru_cache

from isoshade import ir
from isoshade.autodiff.activity import Positions
from isoshade.errors import ShaderError
from isoshade.ir.build import load
from isoshade.operations import OPERATIONS, apply, expand
from isoshade.operations.derivatives import OfPart
from isoshade.operations.numbers import single
from isoshade.operations.terms import Operand, Term
from isoshade.operations.tracing import Traced, part


class _Unexpanded(Traced):
    """A term that records whole builtins, so that a derivative has a derivative in turn."""

    __slots__ = ()

    def call(self, name: str, operands: Sequence[Operand]) -> Term:
        return _Unexpanded(apply(name, *map(_expression, operands)))

    def __getitem__(self, number: int) -> Term:
        return _Unexpanded(part(self.node, number))


def _expression(operand: Operand) -> ir.Expression:
    if isinstance(operand, Term):
        assert isinstance(operand, Traced)
        return operand.node
    return (
        ir.Constant(ir.INT, operand) if isinstance(operand, int) else ir.Constant(ir.FLOAT, single(operand))
    )


def follows_formula(operation: ir.Operation) -> bool:
    """Whether it is differentiated through its expansion, as all arithmetic on matrices is."""
    row = OPERATIONS.get(operation.name)
    return row is not None and (row.derivative == "formula" or isinstance(operation.type, ir.Matrix))


def formula_of(operation: ir.Operation) -> ir.Function:
    """A function of the operation's arguments that is its expansion."""
    return _formula(operation.name, tuple(each.type for each in operation.arguments), operation.type)


@lru_cache(maxsize=1024)
def _formula(name: str, types: tuple[ir.Type, ...], result: ir.Type) -> ir.Function:
    parameters = tuple(ir.Variable("x", each) for each in types)
    loads = tuple(map(load, parameters))
    value = expand(ir.Operation(result, name, loads))
    if isinstance(value, ir.Call) and value.arguments == loads:
        return value.function
    return ir.Function(name, parameters, result, (ir.Return(value),))


def pulled_back(
    operation: ir.Operation, result: ir.Expression, adjoint: ir.Expression, chosen: Positions
) -> list[ir.Expression]:
    """The adjoints of the chosen arguments, from that of the result."""
    derivative = OPERATIONS[operation.name].derivative if operation.name in OPERATIONS else None
    if isinstance(derivative, OfPart):
        adjoint = part(adjoint, derivative.number)
        derivative = derivative.slopes
    if not callable(derivative):
        raise ShaderError(
            f"a gradient cannot pass through `{operation.name}`",
            operation.span,
            "compute this outside the function, and pass it as a later argument",
        )
    found = derivative(*map(_Unexpanded, (result, *operation.arguments)))
    slopes = found if isinstance(found, tuple) else (found,)
    return [_scaled(adjoint, slopes[position]) for position in chosen]


def _scaled(adjoint: ir.Expression, slope: Operand) -> ir.Expression:
    if slope in (1, -1):
        return adjoint if slope == 1 else apply("neg", adjoint)
    return apply("chain", adjoint, _expression(slope))
