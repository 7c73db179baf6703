"""Finds which floats of a shaded vertex vary with a draw's active inputs. The others need no gradient."""

from collections import defaultdict
from collections.abc import Set
from typing import TypeAlias

from isoshade import ir
from isoshade.autodiff import holds_floats
from isoshade.gradients.kernels.accesses import FlatKernel

# The parts of a value that vary, each as the numbers of the fields that lead to it.
_Paths: TypeAlias = set[tuple[int, ...]]


def varying_stores(module: ir.Module, active: Set[str]) -> tuple[bool, ...]:
    """For each store to a buffer, in order, whether its value varies.

    A vertex shader gives its position and its varyings in one struct, so fields are told apart.
    """
    kernel = FlatKernel(module, active, {})
    varied: dict[ir.Variable | None, _Paths] = defaultdict(set, {each: {()} for each in kernel.active})

    def paths_in(value: ir.Node) -> _Paths:
        match value:
            case ir.Load():
                return varied[value.variable]
            case ir.Field():
                return {path[1:] for path in paths_in(value.base) if path[:1] in ((), (value.number,))}
            case ir.Construct(type=ir.Struct()):
                return {(n, *path) for n, each in enumerate(value.arguments) for path in paths_in(each)}
        assert isinstance(value, ir.Expression)
        return {()} if holds_floats(value.type) and any(map(paths_in, ir.children(value))) else set()

    stores = [node for node in ir.walk(*kernel.body) if isinstance(node, ir.Assign)]
    count = -1
    while count < (count := sum(map(len, varied.values()))):
        for store in stores:
            place, paths = store.place, paths_in(store.value)
            while isinstance(place, ir.Field | ir.Index | ir.Swizzle):
                paths = {(place.number, *path) if isinstance(place, ir.Field) else () for path in paths}
                place = place.base
            varied[ir.root_of(place)] |= paths
    return tuple(bool(paths_in(each.value)) for each in kernel.accesses.values() if each.kind == "store")
