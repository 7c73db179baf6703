"""The way that every draw and kernel run takes: find its plan or check it anew, then encode it."""

import sys
from collections.abc import Callable, Sequence
from threading import get_ident
from typing import Any, Protocol

import numpy as np

from isoshade.api.checks import out_of_memory
from isoshade.api.core.base import Core
from isoshade.api.core.buffers import BufferField
from isoshade.api.inputs.bindings import BindingSlots
from isoshade.api.inputs.bound import Bound
from isoshade.api.inputs.each import refuse_each
from isoshade.api.inputs.keywords import Keywords
from isoshade.api.inputs.packing import DECLINED, UniformPacker
from isoshade.api.inputs.tensors import UniformsOnDevice
from isoshade.api.resource import Resource
from isoshade.compiler import Linked
from isoshade.errors import Error
from isoshade.runtime.feeds import PartialPlan
from isoshade.runtime.queue import Queue
from isoshade.tensors.views import Tensor

# A geometry's arrays travel among a draw's inputs, under names that no shader can declare.
INDICES, INDIRECT = "<indices>", "<indirect>"

_BOUND = object()  # in a dict of plans, the key of the checked inputs that they share
_NO_PLANS: dict[object, Any] = {}  # stays empty
_NO_PLAN = object()


class InputSlot(Protocol):
    """An input that is not in the uniform block, so that a call's plan depends on it."""

    name: str

    def as_array(self, value: object) -> Any: ...


def key_of(slot: InputSlot, inputs: dict[str, Any]) -> tuple[object, object]:
    """All that the checks look at in an input, in two parts: which resource it is, or else an array's
    dtype and the shape of its rows; and the number of those rows.

    A value in any other form is replaced, in `inputs`, by an array.
    """
    value = inputs[slot.name]
    if type(value) is not np.ndarray:
        if isinstance(value, Resource):
            return value.core.token, None
        if type(value) is BufferField:
            return (value.buffer.token, value.name), None
        value = inputs[slot.name] = slot.as_array(value)
        if type(value) is Tensor:
            return (value.element, value.shape[1:]), value.shape[0] if value.shape else None
    shape = value.shape
    return (value.dtype, shape[1:]), shape[0] if shape else None


class ShaderCore(Core):
    """A pipeline or a kernel. A call goes through three steps, of which the first two are cached:

    1. `_bind` checks its objects, and the dtypes of its arrays.
    2. `_plan` checks its counts and the lengths of its arrays, and gives a plan.
    3. The plan's feeds and its command are encoded.

    The checks may read from the device, and so submit the open batch, but they take no scratch memory:
    they only describe that, as feeds. Those are given the encoder, which cannot submit.
    """

    # What every call reads. In a dict as large as a pipeline's, each would take longer to find.
    __slots__ = ("_encode", "_guard", "_input_count", "_only_uniform", "_run", "_slots", "_tree", "_uniforms")

    def __init__(
        self,
        queue: Queue,
        linked: Linked,
        encode: Callable[[Any, bytes], bool],
        attributes: Sequence[InputSlot],
    ) -> None:
        super().__init__(queue)
        self.linked = linked
        self._bindings = BindingSlots(queue, linked)
        self._slots: list[InputSlot] = [*attributes, *self._bindings.buffers, *self._bindings.images]
        self.keywords = Keywords(linked)
        self._uniforms = UniformPacker(
            [field for field in linked.uniforms if not field.implicit], queue.tensors
        )
        self._encode = encode
        self._tree: dict[object, Any] = {}  # its part of the plan cache
        self._by_stored_uniforms: dict[frozenset[str], ShaderCore] = {}
        self.derived: dict[object, Any] = {}  # what gradients have compiled from it, and is freed with it
        self._input_count = len(linked.inputs)
        self._only_uniform = self._uniforms.quick[0] if len(self._uniforms.quick) == 1 else None
        self._guard = queue.guard
        self._run: Any = queue.encoder.run

    def call(self, place: Any, extent: Any, inputs: dict[str, Any]) -> None:
        """For a draw, `place` is the view and `extent` the geometry. For a run, the kernel and the size.

        A repeated draw calls no Python function from here on, as each would add about a tenth to it.
        Local variables cost time too, so all that is rarer has a method of its own.
        """
        if get_ident() != self._guard.thread:
            self._guard.refuse()
        if len(inputs) != self._input_count:
            inputs = self.keywords.complete(inputs)
        try:
            try:
                if uniform := self._only_uniform:  # a loop would add about a sixth to such a draw
                    value = inputs[uniform.name]
                    if type(value) is tuple:
                        record = uniform.pack_items(*value)
                    else:
                        record = (uniform.pack_plain if type(value) is uniform.plain else uniform.pack)(value)
                else:
                    record = b""
                    for uniform in self._uniforms.quick:
                        value = inputs[uniform.name]
                        if type(value) is tuple:
                            record += uniform.pack_items(*value)
                        else:
                            record += (uniform.pack_plain if type(value) is uniform.plain else uniform.pack)(
                                value
                            )
            except DECLINED:
                record = self._uniforms.convert(inputs)

            # The objects lead to a dict of plans, in which the counts and the arrays' lengths are the key.
            key: object
            if type(extent) is int or extent is None:
                where = place.token
                counts = key = extent
            else:
                where, counts, key = self._split_extent(place, extent, inputs)
            try:
                plans = self._tree[where]
            except KeyError:
                plans = _NO_PLANS
            if self._slots:
                for slot in self._slots:
                    if isinstance(value := inputs[slot.name], Resource):
                        plans = plans.get(value.core.token, _NO_PLANS)
                    else:
                        value = key_of(slot, inputs)
                        plans, key = plans.get(value[0], _NO_PLANS), (key, value[1])
            try:
                plan: Any = plans[key]
            except KeyError:
                plan = _NO_PLAN

            run = self._run
            if plan is run.plan and len(run.records) < run.room:
                run.records.append(record + plan.implicit if plan.implicit else record)
                return
            if plan is _NO_PLAN:
                if plans is _NO_PLANS:
                    self._call_with_new_objects(place, extent, inputs, record, where, counts, key)
                    return
                if (plan := self._plan(plans[_BOUND], counts, inputs)) is None:
                    return
                self.queue.plans.count_plan()
                plans[key] = plan
            if type(plan) is PartialPlan:
                plan = plan.fill(self.queue.encoder, self.queue.plans, inputs)
        except (UniformsOnDevice, MemoryError, Error, KeyError):
            retry = self._retry_or_raise(inputs)
        else:
            if self._encode(plan, record):
                self.queue.flush()
            return
        retry(place, extent)  # out here, so that its errors are not chained to the one above

    def _retry_or_raise(self, inputs: dict[str, Any]) -> Callable[[Any, Any], None]:
        """Deals with the exception that is being handled. Gives a call that gets round it, if any does."""
        match sys.exception():
            case UniformsOnDevice(names=names):
                return lambda place, extent: self._reading_from_buffers(names).call(place, extent, inputs)
            case MemoryError() as error:
                raise out_of_memory(error) from None
            case Error():
                refuse_each(inputs)
            case _ if not inputs.keys() >= self.linked.inputs.keys():
                # There are as many keywords as inputs, but one is misspelt or is another name for its input.
                given = {name: value for name, value in inputs.items() if name not in (INDICES, INDIRECT)}
                return lambda place, extent: self.call(place, extent, self.keywords.complete(given))
        raise

    def _call_with_new_objects(
        self,
        place: Any,
        extent: Any,
        inputs: dict[str, Any],
        record: bytes,
        where: object,
        counts: Any,
        key: object,
    ) -> None:
        queue, path = self.queue, [where]
        for slot in self._slots:
            path.append(key_of(slot, inputs)[0])
        bound = self._bind(place, extent, inputs)
        plan = ready = self._plan(bound, counts, inputs)
        if plan is None:
            return
        if type(plan) is PartialPlan:
            ready = plan.fill(queue.encoder, queue.plans, inputs)
        afterwards = bound.commit() if bound.changes or bound.copies else ()
        if bound.reusable:
            queue.plans.add(self._tree, path, {_BOUND: bound, key: plan}, bound.handles)
        if self._encode(ready, record):
            queue.flush()
        for step in afterwards:
            step()

    def has_form(self, other: "ShaderCore") -> bool:
        """Whether a call to this one may be made by `other`."""
        return other is self or other in self._by_stored_uniforms.values()

    def _reading_from_buffers(self, uniforms: frozenset[str]) -> "ShaderCore":
        if uniforms not in self._by_stored_uniforms:
            self.check()
            self._by_stored_uniforms[uniforms] = self._with_stored(uniforms)
        return self._by_stored_uniforms[uniforms]

    def _with_stored(self, uniforms: frozenset[str]) -> "ShaderCore":
        """The same shaders, linked again to read these uniforms from buffers."""
        raise NotImplementedError

    def _split_extent(self, place: Any, extent: Any, inputs: dict[str, Any]) -> tuple[object, Any, object]:
        """For an extent that is not a plain int or None: the first step to its plans, which names the
        place and any objects in the extent; its counts; and their key.
        """
        raise NotImplementedError

    def _bind(self, place: Any, extent: Any, inputs: dict[str, Any]) -> Bound:
        raise NotImplementedError

    def _plan(self, bound: Any, counts: Any, inputs: dict[str, Any]) -> Any:
        """A `DrawPlan` or a `DispatchPlan`, or a `PartialPlan` of one. None if there is nothing to do."""
        raise NotImplementedError

    def _drop(self) -> None:
        self._tree.clear()
        self.derived.clear()
        while self._by_stored_uniforms:
            self._by_stored_uniforms.popitem()[1].release()
