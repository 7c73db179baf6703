"""Repeats a checked draw with new arrays of the same shapes and dtypes, which need only uploading."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from isoshade.api.data.arrays import Array, bytes_of, dtype_of
from isoshade.api.planning.draws import check_indices
from isoshade.api.planning.elements import array_words, attribute_type, leaf_offsets
from isoshade.backend import BufferRange, Bytes
from isoshade.compiler import Linked, element_of, scalars_in
from isoshade.ir import BOOL, UINT, Type
from isoshade.runtime.plan import DrawPlan, step_for
from isoshade.runtime.queue import Queue
from isoshade.runtime.scratch import parts_of

_COPIED_BYTES = 16 << 10  # up to this, copying an array is quicker than viewing it as bytes


def signature(value: Any) -> object:
    """All that a draw's checks look at in an input. AttributeError if that takes more than a glance."""
    return (value.dtype, value.shape) if type(value) is np.ndarray else value._token


class Refill:
    def __init__(
        self, plan: DrawPlan, linked: Linked, geometry: Any, inputs: Mapping[str, Any], vertices: int
    ) -> None:
        self._plan, self._vertices = plan, vertices
        self._has_indices = type(getattr(geometry, "indices", None)) is np.ndarray
        self._arrays: list[tuple[str, Callable[[Array], Bytes]]] = []  # attributes, then buffers
        self._attributes: list[tuple[slice, tuple[int, ...]]] = []  # locations, and their offsets
        self._buffers: list[int] = []
        location = 0
        for variable in linked.attributes:
            offsets = leaf_offsets(variable.type)
            if type(array := inputs[variable.name]) is np.ndarray:
                given = attribute_type(linked, variable, array)
                self._arrays.append((variable.name, _converter(array, given, variable.name, attribute=True)))
                self._attributes.append((slice(location, location + len(offsets)), offsets))
            location += len(offsets)
        for number, variable in enumerate(linked.buffers):
            if type(array := inputs[variable.name]) is np.ndarray:
                convert = _converter(array, element_of(variable), variable.name, attribute=False)
                self._arrays.append((variable.name, convert))
                self._buffers.append(number)
        self.has_arrays = self._has_indices or bool(self._arrays)

    def plan(self, queue: Queue, geometry: Any, inputs: Mapping[str, Any]) -> DrawPlan:
        indices = self._plan.draw.indices
        if self._has_indices:
            words = array_words(geometry.indices, UINT, "`indices`", attribute=False)
            check_indices(words, self._vertices)
            indices = queue.upload(words)
        ranges = [queue.upload(convert(inputs[name])) for name, convert in self._arrays]
        key = self, (indices and step_for(indices), *map(step_for, ranges))
        plan: DrawPlan | None = queue.plans.get(key)
        if plan is None:
            plan = self._over(ranges, indices)
            queue.plans.add(key, plan, [*plan.handles(), *self._plan.handles()])
        return plan

    def _over(self, ranges: list[BufferRange], indices: BufferRange | None) -> DrawPlan:
        plan, draw = self._plan, self._plan.draw
        attributes, buffers = list(draw.attributes), list(draw.bindings.buffers)
        for (locations, offsets), whole in zip(self._attributes, ranges, strict=False):
            attributes[locations] = parts_of(whole, offsets)
        for number, whole in zip(self._buffers, ranges[len(self._attributes) :], strict=True):
            buffers[number] = whole
        bindings = draw.bindings._replace(buffers=tuple(buffers))
        draw = replace(draw, attributes=tuple(attributes), bindings=bindings, indices=indices)
        return DrawPlan(plan.target, plan.kept_colors, draw, plan.facts, None, plan.stores)


def _converter(like: Array, type: Type, name: str, attribute: bool) -> Callable[[Array], Bytes]:
    if like.dtype != dtype_of(type).base or BOOL in scalars_in(type):
        return partial(array_words, type=type, what=f"`{name}`", attribute=attribute)
    return np.ndarray.tobytes if like.nbytes <= _COPIED_BYTES else bytes_of
