"""Asks the device what a shader would see in a uniform, a buffer or a texture."""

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


class Questions:
    """Each takes one of a shader's variables, and what the draw passes for it."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._kernels: dict[object, tuple[Kernel, ir.Type]] = {}

    def uniform(self, variable: Variable, given: object) -> Any:
        return coerce_to(
            self._ask("uniform", [variable.type], [given], variable.space, load)[0], variable.type
        )

    def elements(self, variable: Variable, given: object) -> Array:
        asked = [variable.type], [given], variable.space
        (length,) = self._ask("length", *asked, lambda buffer: ir.Length(INT, buffer))
        return self._ask("elements", *asked, lambda buffer: element(load(buffer), _NUMBER), length)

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
        return self._ask(method, types, values, variable.space, read)

    def _ask(
        self,
        question: str,
        types: Sequence[ir.Type],
        values: Sequence[object],
        space: Space,
        expression: Callable[..., ir.Expression],
        count: int = 1,
    ) -> Array:
        """Evaluates an expression of some inputs. The first is in `space`, and the rest are uniforms."""
        names, key = [f"input{number}" for number in range(len(types))], (question, space, *types)
        if key not in self._kernels:
            inputs = [Variable(name, type, Space.UNIFORM) for name, type in zip(names, types, strict=True)]
            inputs[0] = replace(inputs[0], space=space)
            answer = expression(*inputs)
            answers = Variable("answers", ir.Array(answer.type, None), Space.STORAGE)
            entry = ir.Function(question, (), None, (ir.Assign(element(load(answers), _NUMBER), answer),))
            module = ir.Module(question, "compute", (_ID, answers, *inputs), entry)
            self._kernels[key] = self._device.kernel(ir.Prebuilt(module)), answer.type
        kernel, type = self._kernels[key]
        buffer = self._device.buffer(np.zeros(count, dtype_of(type)))
        kernel.run(count, answers=buffer, **dict(zip(names, values, strict=True)))
        return buffer.read()
