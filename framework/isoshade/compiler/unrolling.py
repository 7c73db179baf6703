"""Unrolls a short loop whose counter feeds a costly function, so that the compiler can work that out.

`for i in range(8): ... sin(i * 0.9) ...` places the objects of many a scene. Drivers fold it only while
the shader is small, and a back end that has its own `sin` may never.
"""

from typing import TypeAlias

from isoshade import ir
from isoshade.ir import Constant, Expression, Variable
from isoshade.operations import folded

_MOST_ROUNDS = 32
_MOST_NODES = 4096  # in the unrolled loop
_COSTLY = frozenset(
    {"sin", "cos", "tan", "atan", "atan2", "exp", "exp2", "log", "log2", "pow", "float_pow", "sqrt"}
)

_Known: TypeAlias = dict[Variable | None, Constant]


def unroll_to_fold(module: ir.Module) -> ir.Module:
    loops = [node for node in ir.walk(*module.entry.body, calls=True) if isinstance(node, ir.Loop)]
    return _FoldingUnroller().module(module) if any(map(_is_promising, loops)) else module


def _is_promising(loop: ir.Loop) -> bool:
    return (
        len(loop.step) == 1
        and any(isinstance(node, ir.Operation) and node.name in _COSTLY for node in ir.walk(*loop.body))
        and not any(map(_jumps, loop.body))
        and not isinstance(loop.body[-1], ir.Return)
    )


def _jumps(statement: ir.Statement) -> bool:
    """Whether it may break, continue or discard, other than within a loop of its own."""
    if isinstance(statement, ir.If):
        return any(map(_jumps, (*statement.then, *statement.otherwise)))
    return isinstance(statement, ir.Jump)


class _FoldingUnroller(ir.Rewriter):
    def block(self, old: ir.Block) -> ir.Block:
        new: list[ir.Statement] = []
        for statement in super().block(old):
            if isinstance(statement, ir.Loop) and new and _is_promising(statement):
                new += _unrolled(new[-1], statement) or (statement,)
            else:
                new.append(statement)
        return tuple(new)


def _unrolled(start: ir.Statement, loop: ir.Loop) -> list[ir.Statement]:
    """The rounds of a loop whose counter `start` sets. Empty if they are unknown, many, or gain nothing."""
    folder = _Folder()
    rounds: list[ir.Statement] = []
    folder.run(start)
    most = min(_MOST_ROUNDS, _MOST_NODES // sum(1 for _ in ir.walk(loop)))
    for _ in range(most + 1):
        condition = folder.expression(loop.condition)
        if not isinstance(condition, Constant):
            break
        if not condition.value:
            return rounds
        folder.has_gained = False
        rounds += map(folder.run, (*loop.body, *loop.step))
        if not folder.has_gained:
            break
    return []


class _Folder(ir.Rewriter):
    """Follows the locals that hold constants, through statements that run one after another."""

    def __init__(self) -> None:
        super().__init__()
        self.has_gained = False
        self._known: _Known = {}

    def run(self, old: ir.Statement) -> ir.Statement:
        match old:
            case ir.Assign(place=ir.Load(variable=variable)) if variable.space is ir.Space.LOCAL:
                value = self.expression(old.value)
                self._known.pop(variable, None)
                if isinstance(value, Constant) and isinstance(value.type, ir.Scalar | ir.Vector):
                    self._known[variable] = value
                return ir.Assign(old.place, value, old.span)
        for changed in ir.assigned_in(old):
            self._known.pop(changed, None)
        return self.statement(old)[0]

    def function(self, old: ir.Function) -> ir.Function:
        return old

    def expression(self, old: Expression) -> Expression:
        if isinstance(old, ir.Load):
            return self._known.get(old.variable, old)
        new = super().expression(old)
        result = folded(new)
        self.has_gained |= result is not new and isinstance(new, ir.Operation) and new.name in _COSTLY
        return result
