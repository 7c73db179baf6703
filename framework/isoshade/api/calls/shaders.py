"""The way that every draw and kernel run takes: find its plan or check it anew, then encode it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import get_ident
from typing import Any, Protocol

import numpy as np

from isoshade.api.checks import out_of_memory
from isoshade.api.core.base import Core
from isoshade.api.core.buffers import BufferField
from isoshade.api.data.arrays import Array
from isoshade.api.inputs.bindings import BindingSlots, Bound
from isoshade.api.inputs.keywords import Keywords
from isoshade.api.inputs.packing import block_packer
from isoshade.api.resource import Resource
from isoshade.compiler import Linked
from isoshade.runtime.feeds import PartialPlan
from isoshade.runtime.plans import PlanKey
from isoshade.runtime.queue import Queue


class Slot(Protocol):
    """An input that is not in the uniform block, so that a call's plan depends on it."""

    name: str

    def as_array(self, value: object) -> Array: ...


@dataclass(slots=True, eq=False)
class CheckedCall:
    plan: Any  # a `DrawPlan` or a `DispatchPlan`, or a `PartialPlan` of one
    bound: Bound
    reusable: bool = True  # whether the plan holds for every call with the same key


def key_of(slot: Slot, inputs: dict[str, Any]) -> object:
    """All that the checks look at in an input: which resource it is, or an array's dtype and shape.

    A value in any other form is replaced, in `inputs`, by an array.
    """
    value = inputs[slot.name]
    if isinstance(value, Resource):
        return value.core.token
    if type(value) is BufferField:
        return value.buffer.token, value.name
    if type(value) is not np.ndarray:
        value = inputs[slot.name] = slot.as_array(value)
    return value.dtype, value.shape


class ShaderCore(Core):
    """A pipeline or a kernel.

    A call has two phases. Checking may read from the device, and so submit the open batch, but it takes
    no scratch memory: it only describes that, as feeds. Encoding runs the feeds, and cannot submit.
    """

    def __init__(
        self, queue: Queue, linked: Linked, encode: Callable[[Any, bytes], bool], attributes: Sequence[Slot]
    ) -> None:
        super().__init__(queue)
        self.linked = linked
        self._bindings = BindingSlots(queue, linked)
        self._slots: list[Slot] = [*attributes, *self._bindings.buffers, *self._bindings.images]
        self._names = frozenset(linked.inputs)
        self._keywords = Keywords(linked)
        self._pack = block_packer([field for field in linked.uniforms if not field.implicit])
        self._guard = queue.guard
        self._find_plan = queue.plans.find
        self._encode = encode

    def call(self, place: Any, extent: Any, inputs: dict[str, Any]) -> None:
        """For a draw, `place` is the view and `extent` the geometry. For a run, the kernel and the size."""
        if get_ident() != self._guard.thread:
            self._guard.refuse()
        if inputs.keys() != self._names:
            inputs = self._keywords.complete(inputs)
        try:
            record = self._pack(inputs)
            key: PlanKey = (
                self.token,
                place.token,
                extent if type(extent) is int or extent is None else self._extent_key(extent, inputs),
            )
            if self._slots:
                for slot in self._slots:
                    key += (key_of(slot, inputs),)
            plan = self._find_plan(key)
            if plan is None:
                self._call_anew(key, place, extent, inputs, record)
                return
            if type(plan) is PartialPlan:
                plan = plan.fill(self.queue.encoder, self.queue.plans, inputs)
        except MemoryError as error:
            raise out_of_memory(error) from None
        if self._encode(plan, record):
            self.queue.flush()

    def _call_anew(
        self, key: PlanKey, place: Any, extent: Any, inputs: dict[str, Any], record: bytes
    ) -> None:
        checked = self._check(place, extent, inputs)
        if checked is None:
            return
        queue, plan, bound = self.queue, checked.plan, checked.bound
        if type(plan) is PartialPlan:
            plan = plan.fill(queue.encoder, queue.plans, inputs)
        # Nothing can refuse the call from here on.
        self._note_changes(place, bound)
        reusable = checked.reusable
        for each in bound.images:
            reusable &= each.part is None or each.image.has_current_copy(each.part)
        if reusable:
            queue.plans.add(key, checked.plan, bound.handles)
        if self._encode(plan, record):
            queue.flush()
        if not reusable:
            self._bindings.copy_back(bound)

    def _note_changes(self, place: Any, bound: Bound) -> None:
        if self.linked.written:
            self._bindings.note_stores(bound)

    def _extent_key(self, extent: Any, inputs: dict[str, Any]) -> object:
        """All that the checks look at in an extent that is not a plain int or None."""
        raise NotImplementedError

    def _check(self, place: Any, extent: Any, inputs: dict[str, Any]) -> CheckedCall | None:
        """Refuses a wrong call. Gives None if there is nothing to do."""
        raise NotImplementedError
