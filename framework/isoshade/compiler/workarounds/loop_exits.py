"""Keeps a driver from counting a loop's rounds wrongly.

Mesa 22.3 takes `k = 0; while ...: k += 1; if k <= 0: break` to leave in the first round, because the
test is true of the value that `k` starts with. It finds such tests after inlining and simplifying, so
every condition that could end a loop is tied to an input that it cannot see through.
NVIDIA's Vulkan compiler divides by zero on a test of a sum of a counter: `while a & 1: k += 1; a += k`.
"""

from dataclasses import replace

from isoshade import ir
from isoshade.ir import Builtin, Expression, Space, Variable
from isoshade.ir.build import cast, component, constant, load, primitive

_NEVER_NEGATIVE: dict[ir.Stage, tuple[Builtin, ir.Type]] = {
    "vertex": (Builtin.INSTANCE_INDEX, ir.INT),
    "fragment": (Builtin.FRAG_COORD, ir.Vector(ir.FLOAT, 4)),
    "compute": (Builtin.GROUP_ID, ir.Vector(ir.INT, 3)),
}


def hide_loop_exits(module: ir.Module) -> ir.Module:
    if not has_loop(module):
        return module
    zero, with_input = opaque_zero(module)
    hider = _Hider(zero)
    hidden = hider.module(with_input)
    return hidden if hider.used else module


def has_loop(module: ir.Module) -> bool:
    return ir.Loop in map(type, ir.walk(*module.entry.body, calls=True))


def opaque_zero(module: ir.Module) -> tuple[Expression, ir.Module]:
    """A uint that no driver's compiler knows to be zero, and the module with the input that it reads."""
    builtin, kind = _NEVER_NEGATIVE[module.stage]
    source = next((variable for variable in module.variables if variable.builtin is builtin), None)
    if source is None:
        source = Variable(builtin.value, kind, Space.INPUT, builtin=builtin)
        module = replace(module, variables=(*module.variables, source))
    never = primitive("lt", component(load(source), 0), 0)
    return primitive("choose", never, constant(ir.UINT, 1), constant(ir.UINT, 0)), module


class _Hider(ir.Rewriter):
    def __init__(self, zero: Expression) -> None:
        super().__init__()
        self.used = False
        self._zero = zero
        self._loops = 0
        self._exits = 0  # counts the statements seen that jump

    def statement(self, old: ir.Statement) -> ir.Block:
        exits, is_loop = self._exits, isinstance(old, ir.Loop)
        self._exits += isinstance(old, ir.Jump | ir.Return)
        self._loops += is_loop
        [new] = super().statement(old)
        self._loops -= is_loop
        if isinstance(new, ir.If) and self._loops and self._exits > exits:
            return (replace(new, condition=self._opaque(new.condition)),)
        if isinstance(new, ir.Loop) and not is_counted(new):
            return (replace(new, condition=self._opaque(new.condition)),)
        return (new,)

    def _opaque(self, condition: Expression) -> Expression:
        match condition:
            case ir.Constant():
                return condition
            case ir.Operation(name="and" | "or" | "not"):
                return replace(condition, arguments=tuple(map(self._opaque, condition.arguments)))
        self.used = True
        match condition:
            # The right operand is mostly a constant, so hiding that one costs nothing inside the loop.
            case ir.Operation(arguments=(left, right)) if right.type in (ir.INT, ir.UINT, ir.FLOAT):
                bits = primitive("bit_xor", cast("bitcast", right, ir.UINT), self._zero)
                return replace(condition, arguments=(left, cast("bitcast", bits, ir.scalar_of(right.type))))
        return primitive("ne", condition, primitive("ne", self._zero, 0))


def is_counted(loop: ir.Loop) -> bool:
    """Whether the loop tests its own counter, before the step, against something fixed.

    Mesa counts those rightly, and needs to see them in order to unroll.
    """
    match loop:
        case ir.Loop(
            condition=ir.Operation(arguments=(ir.Load(variable=counter), limit)),
            step=(ir.Assign(place=ir.Load(variable=stepped)),),
        ) if counter is stepped:
            read = {node.variable for node in ir.walk(limit) if isinstance(node, ir.Load)}
            assigned = set(ir.assigned_in(*loop.body))
            return counter not in read and assigned.isdisjoint({counter, *read})
    return False
