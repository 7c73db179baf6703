"""Rewrites the forms that NVIDIA's OpenGL compiler gets wrong, as seen with driver 580."""

from dataclasses import replace
from functools import cache

from isoshade import ir

_TRUE = ir.Constant(ir.BOOL, True)
_COMPARISONS = {"min": "lt", "max": "gt"}


def without_traps(module: ir.Module) -> ir.Module:
    rewriter = _Rewriter()
    for function in ir.functions_of(module.entry):  # callees first, so that this does not recurse far
        entry = rewriter.function(function)
    return replace(module, entry=entry)


class _Rewriter(ir.Rewriter):
    def block(self, old: ir.Block) -> ir.Block:
        """A loop is counted from its counter's first value, even if an outer loop brings it back with
        another. A test in the body is safe; one in the header lets the driver unroll.
        """
        new = super().block(old)
        return tuple(
            _tested_inside(each) if isinstance(each, ir.Loop) and not _starts_afresh(before, each) else each
            for before, each in zip((None, *new), new, strict=False)
        )

    def statement(self, old: ir.Statement) -> ir.Block:
        """`m[i].yx = v` loses the store, so each component is stored by itself."""
        (new,) = super().statement(old)
        match new:
            case ir.Assign(place=ir.Swizzle(type=ir.Vector() as type) as place) if _has_moving_index(place):
                value = _load(ir.Variable("value", type))
                column, indices = _with_fixed_indices(place.base)
                stores = (
                    ir.Assign(_component(column, into), _component(value, number))
                    for number, into in enumerate(place.components)
                )
                return (ir.Assign(value, new.value), *indices, *stores)
        return (new,)

    def expression(self, old: ir.Expression) -> ir.Expression:
        """On integers, `max(max(a, -b), c)` loses the minus sign."""
        new = super().expression(old)
        if isinstance(new, ir.Operation) and new.name in _COMPARISONS and ir.scalar_of(new.type) != ir.FLOAT:
            return ir.Call(new.type, _by_choice(new.name, new.type), new.arguments)
        return new


def _starts_afresh(before: ir.Statement | None, loop: ir.Loop) -> bool:
    """Whether `before` sets all that the loop both tests and changes."""
    started = before.place if isinstance(before, ir.Assign) else None
    tested = {node.variable for node in ir.walk(loop.condition, calls=True) if isinstance(node, ir.Load)}
    changed = {
        ir.root_of(node.place) if isinstance(node, ir.Assign) else node.result
        for node in ir.walk(loop, calls=True)
        if isinstance(node, ir.Assign | ir.Invoke | ir.Atomic)
    }
    return isinstance(started, ir.Load) and tested & changed == {started.variable}


def _tested_inside(loop: ir.Loop) -> ir.Loop:
    if isinstance(loop.condition, ir.Constant):
        return loop
    leave = ir.If(ir.Operation(ir.BOOL, "not", (loop.condition,)), (ir.Jump("break"),))
    return replace(loop, condition=_TRUE, body=(leave, *loop.body))


def _has_moving_index(place: ir.Expression) -> bool:
    return any(
        isinstance(node, ir.Index) and not isinstance(node.index, ir.Constant) for node in ir.walk(place)
    )


def _with_fixed_indices(place: ir.Expression) -> tuple[ir.Expression, ir.Block]:
    """The place with its indices in locals, which a store to it cannot change, and the code to set them."""
    if not isinstance(place, ir.Index | ir.Field):
        return place, ()
    base, indices = _with_fixed_indices(place.base)
    if isinstance(place, ir.Field) or isinstance(place.index, ir.Constant):
        return replace(place, base=base), indices
    index = _load(ir.Variable("index", ir.INT))
    return replace(place, base=base, index=index), (*indices, ir.Assign(index, place.index))


@cache
def _by_choice(name: str, type: ir.Type) -> ir.Function:
    parameters = ir.Variable("x", type), ir.Variable("y", type)
    operands = tuple(map(_load, parameters))
    first_wins = ir.Operation(ir.shaped(ir.BOOL, ir.size_of(type)), _COMPARISONS[name], operands)
    result = ir.Operation(type, "choose", (first_wins, *operands))
    return ir.Function(f"{name}_{type}", parameters, type, (ir.Return(result),))


def _load(variable: ir.Variable) -> ir.Load:
    return ir.Load(variable.type, variable)


def _component(vector: ir.Expression, number: int) -> ir.Swizzle:
    return ir.Swizzle(ir.scalar_of(vector.type), vector, (number,))
