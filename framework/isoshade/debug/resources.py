"""Reads what a shader would see in a uniform, a buffer or a texture, by running small kernels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from isoshade import ir
from isoshade.api import Device, Kernel
from isoshade.api.data.arrays import Array, dtype_of
from isoshade.ir import INT, Space, Variable
from isoshade.ir.build import component, element, load
from isoshade.lang.reflection.coercion import coerce_to

_ID = Variable("id", ir.Vector(INT, 3), Space.INPUT, builtin=ir.Builtin.GLOBAL_ID)
_NUMBER = component(load(_ID), 0)


class ResourceReader:
    """Each method takes one of a shader's variables, and what the draw passes for it."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._kernels: dict[object, tuple[Kernel, ir.Type]] = {}

    def uniform(self, variable: Variable, given: object) -> Any:
        return coerce_to(
            self._evaluate("uniform", [variable.type], [given], variable.space, load)[0], variable.type
        )

    def elements(self, variable: Variable, given: object) -> Array:
        asked = [variable.type], [given], variable.space
        (length,) = self._evaluate("length", *asked, lambda buffer: ir.Length(INT, buffer))
        return self._evaluate("elements", *asked, lambda buffer: element(load(buffer), _NUMBER), length)

    def texels(
        self,
        variable: Variable,
        given: object,
        method: ir.TextureMethod,
        result: ir.Type,
        arguments: Sequence[tuple[ir.Type, object]],
    ) -> Array:
        def read(texture: Variable, *uniforms: Variable) -> ir.Expression:
            return ir.TextureRead(result, method, texture, tuple(map(load, uniforms)))

        types, values = zip((variable.type, given), *arguments, strict=True)
        return self._evaluate(method, types, values, variable.space, read)

    def _evaluate(
        self,
        purpose: str,
        types: Sequence[ir.Type],
        values: Sequence[object],
        space: Space,
        expression: Callable[..., ir.Expression],
        count: int = 1,
    ) -> Array:
        """Evaluates an expression of some inputs. The first is in `space`, and the rest are uniforms."""
        names, key = [f"input{number}" for number in range(len(types))], (purpose, space, *types)
        if key not in self._kernels:
            inputs = [Variable(name, type, Space.UNIFORM) for name, type in zip(names, types, strict=True)]
            inputs[0] = replace(inputs[0], space=space)
            result = expression(*inputs)
            results = Variable("results", ir.Array(result.type, None), Space.STORAGE)
            entry = ir.Function(purpose, (), None, (ir.Assign(element(load(results), _NUMBER), result),))
            module = ir.Module(purpose, "compute", (_ID, results, *inputs), entry)
            self._kernels[key] = self._device.kernel(ir.Prebuilt(module)), result.type
        kernel, type = self._kernels[key]
        buffer = self._device.buffer(np.zeros(count, dtype_of(type)))
        kernel.run(count, results=buffer, **dict(zip(names, values, strict=True)))
        return buffer.read()
