"""`and`, `or`, `any` and `all` as choices.

NVIDIA's OpenGL compiler never finishes one whose operands turn out to be the same comparison of floats, as in
`any(vec2(x) > 0)`. That may show only after inlining, so all are rewritten.
"""

from collections.abc import Sequence
from functools import cache

from isoshade import ir
from isoshade.ir.build import component, constant, load, primitive


def logic_as_choices(module: ir.Module) -> ir.Module:
    return _Choices().module(module)


class _Choices(ir.Rewriter):
    def expression(self, old: ir.Expression) -> ir.Expression:
        match old:
            case ir.Operation(name="and" | "or"):
                return _chained(old.name, self.each(terms_of(old.name, old)))
            case ir.Operation(name="any" | "all", arguments=(vector,)):
                return ir.Call(ir.BOOL, _reduction(old.name, vector.type), self.each(old.arguments))
        return super().expression(old)


def terms_of(name: str, node: ir.Expression) -> tuple[ir.Expression, ...]:
    """`a`, `b` and `c`, of `a and b and c` or the like."""
    if isinstance(node, ir.Operation) and node.name == name:
        return *terms_of(name, node.arguments[0]), node.arguments[1]
    return (node,)


def _chained(name: str, terms: Sequence[ir.Expression]) -> ir.Expression:
    """Nested to the right, which is as fast as the operators are. To the left it is not."""
    rest = terms[-1]
    for term in reversed(terms[:-1]):
        if name in ("or", "any"):
            rest = primitive("choose", term, constant(term.type, True), rest)
        else:
            rest = primitive("choose", term, rest, constant(term.type, False))
    return rest


@cache
def _reduction(name: str, type: ir.Type) -> ir.Function:
    vector = ir.Variable("x", type)
    parts = [component(load(vector), number) for number in range(ir.size_of(type))]
    return ir.Function(f"{name}_{type}", (vector,), ir.BOOL, (ir.Return(_chained(name, parts)),))
