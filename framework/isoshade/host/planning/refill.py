"""Repeats a checked draw with new arrays of the same shapes and dtypes, which need only uploading."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from isoshade.backend import BufferRange, Bytes
from isoshade.host.data.arrays import Array, bytes_of, dtype_of
from isoshade.host.planning.elements import array_words, attribute_type, leaf_offsets
from isoshade.host.work.plan import DrawPlan
from isoshade.host.work.queue import Queue
from isoshade.host.work.scratch import SMALL_BYTES
from isoshade.ir import BOOL, Type
from isoshade.lower import Linked, element_of, scalars_in


def signature(value: Any) -> object:
    """All that a draw's checks look at in an input. AttributeError if that takes more than a glance."""
    return (value.dtype, value.shape) if type(value) is np.ndarray else value._token


class Refill:
    def __init__(self, plan: DrawPlan, linked: Linked, inputs: Mapping[str, Any]) -> None:
        self._plan = plan
        self._attributes = []
        location = 0
        for variable in linked.attributes:
            offsets = leaf_offsets(variable.type)
            if type(array := inputs[variable.name]) is np.ndarray:
                given = attribute_type(linked, variable, array)
                convert = _converter(array, given, variable.name, attribute=True)
                self._attributes.append((variable.name, convert, list(enumerate(offsets, location))))
            location += len(offsets)
        self._buffers = [
            (variable.name, _converter(array, element_of(variable), variable.name, attribute=False), number)
            for number, variable in enumerate(linked.buffers)
            if type(array := inputs[variable.name]) is np.ndarray
        ]

    def plan(self, queue: Queue, inputs: Mapping[str, Any]) -> DrawPlan:
        old = self._plan
        bindings, ranges = old.state[0], list(old.state[1])
        for name, convert, leaves in self._attributes:
            whole = queue.upload(convert(inputs[name]))
            for location, at in leaves:
                ranges[location] = (
                    BufferRange(whole.buffer, whole.offset + at, whole.size - at) if at else whole
                )
        if self._buffers:
            buffers = list(bindings.buffers)
            for name, convert, number in self._buffers:
                buffers[number] = queue.upload(convert(inputs[name]))
            bindings = bindings._replace(buffers=tuple(buffers))
        state = (bindings, tuple(ranges), *old.state[2:])
        return DrawPlan(old.target, old.kept_colors, old.pipeline, state, old.facts, None, old.stores)


def _converter(like: Array, type: Type, name: str, attribute: bool) -> Callable[[Array], Bytes]:
    if like.dtype != dtype_of(type).base or BOOL in scalars_in(type):
        return partial(array_words, type=type, what=f"`{name}`", attribute=attribute)
    return np.ndarray.tobytes if like.nbytes <= SMALL_BYTES else bytes_of
