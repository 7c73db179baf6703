"""Compiles expressions. Each closure gives a value for all lanes, active or not."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np

from isoshade import ir
from isoshade_numpy.arrays import Array
from isoshade_numpy.shading.analysis import in_memory
from isoshade_numpy.shading.lanes import Evaluate, Lanes
from isoshade_numpy.shading.places import Path, path_of, reader
from isoshade_numpy.shading.primitives import function_for
from isoshade_numpy.shading.textures import texture_read
from isoshade_numpy.shading.values import Value, constant, leaves_of

# Runs a function on arguments, and gives the lanes that come back from it and the result.
Call: TypeAlias = Callable[[Lanes, Sequence[Value]], tuple[Lanes | None, Value]]


class ExpressionCompiler:
    def __init__(self, functions: dict[ir.Function, Call]) -> None:
        self._functions = functions

    def each(self, nodes: Sequence[ir.Expression]) -> list[Evaluate]:
        return list(map(self.compile, nodes))

    def path(self, place: ir.Expression) -> Path:
        return path_of(place, self.compile)

    def compile(self, node: ir.Expression) -> Evaluate:
        match node:
            case ir.Constant():
                value = constant(node.type, node.value)
                return lambda lanes: value
            case ir.Load(variable=variable) if not in_memory(variable):
                return lambda lanes: lanes[variable]
            case ir.Load() | ir.Field() | ir.Index() | ir.Swizzle():
                return reader(self.path(node), self.compile)
            case ir.Operation():
                return _operation(node, self.each(node.arguments))
            case ir.Construct():
                return _construct(node, self.each(node.arguments))
            case ir.Call():
                call, arguments = self._functions[node.function], self.each(node.arguments)
                return lambda lanes: call(lanes, [argument(lanes) for argument in arguments])[1]
            case ir.TextureRead():
                return texture_read(node, self.each(node.arguments))
        raise AssertionError(f"a lowered module holds no {type(node).__name__}")


def _operation(node: ir.Operation, arguments: list[Evaluate]) -> Evaluate:
    function, scalar = function_for(node), isinstance(node.type, ir.Scalar)
    match arguments:
        case [a] if node.name in ("any", "all"):
            return lambda lanes: (reduce(function, a(lanes)),)
        case [a]:
            return lambda lanes: [*map(function, a(lanes))]
        case [a, b] if scalar:
            return lambda lanes: (function(a(lanes)[0], b(lanes)[0]),)
        case [a, b]:
            return lambda lanes: [*map(function, a(lanes), b(lanes))]
    a, b, c = arguments
    return lambda lanes: [*map(function, a(lanes), b(lanes), c(lanes))]


def _construct(node: ir.Construct, arguments: list[Evaluate]) -> Evaluate:
    if isinstance(node.type, ir.Array):
        axes = [-len(leaf.shape) for leaf in leaves_of(node.type)]

        def stack(lanes: Lanes) -> list[Array]:
            leaves = zip(*[argument(lanes) for argument in arguments], strict=True)
            return [
                np.stack(np.broadcast_arrays(*each), axis) for each, axis in zip(leaves, axes, strict=True)
            ]

        return stack
    if isinstance(node.type, ir.Vector) and len(arguments) == 1:
        only, repeats = arguments[0], node.type.size // ir.size_of(node.arguments[0].type)
        return lambda lanes: [*only(lanes)] * repeats
    return lambda lanes: [leaf for argument in arguments for leaf in argument(lanes)]
