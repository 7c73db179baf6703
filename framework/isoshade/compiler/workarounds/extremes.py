"""Integer `min`, `max` and `abs` as comparisons and choices.

NVIDIA's compilers merge two `min`s or two `max`es, and lose a negation inside them: `max(a, -b, c)`
gives `max(a, b, c)`. They find such pairs after inlining and simplifying, so nearly all are rewritten.
Those that put an index in range stay: each is next to one of the other kind, which is safe, and as choices
they halve the speed of some loops.
"""

from dataclasses import replace
from functools import cache

from isoshade import ir
from isoshade.ir.build import load, primitive


def extremes_as_choices(module: ir.Module) -> ir.Module:
    return _Chooser().module(module)


class _Chooser(ir.Rewriter):
    def expression(self, old: ir.Expression) -> ir.Expression:
        match old:
            case ir.Operation(
                name="max",
                arguments=(ir.Operation(name="min") as least, ir.Constant(value=0 | (0, 0) | (0, 0, 0))),
            ):
                return replace(old, arguments=(super().expression(least), old.arguments[1]))
            case ir.Operation(name="min", arguments=(first, second)) if _wraps_an_index(first, second):
                return old
        match new := super().expression(old):
            case ir.Operation(name="min" | "max" | "abs") if ir.scalar_of(new.type) is not ir.FLOAT:
                return ir.Call(new.type, _as_choice(new.name, new.type), new.arguments)
        return new


def _wraps_an_index(first: ir.Expression, second: ir.Expression) -> bool:
    """Whether these are `uint(index)` and `uint(index + count)`."""
    match first, second:
        case (
            ir.Operation(name="bitcast", arguments=(ir.Load() as index,)),
            ir.Operation(
                name="bitcast",
                arguments=(ir.Operation(name="add", arguments=(ir.Load() as again, ir.Load())),),
            ),
        ):
            return index.variable is again.variable
    return False


@cache
def _as_choice(name: str, type: ir.Type) -> ir.Function:
    parameters = tuple(ir.Variable(letter, type) for letter in "xy"[: ir.PRIMITIVES[name][0]])
    x = load(parameters[0])
    if name == "abs":
        result = primitive("choose", primitive("lt", x, 0), primitive("neg", x), x)
    else:
        y = load(parameters[1])
        result = primitive("choose", primitive("lt" if name == "min" else "gt", x, y), x, y)
    return ir.Function(f"{name}_{type}", parameters, type, (ir.Return(result),))
