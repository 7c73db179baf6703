"""Compute shaders, and running exactly as many invocations as were asked for."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

from isoshade import ir
from isoshade.backend import Bindings, BufferRange, Dispatch, Handle
from isoshade.errors import Unsupported
from isoshade.host.checks import whole, wholes
from isoshade.host.code import module_of
from isoshade.host.inputs import Inputs
from isoshade.host.queue import Owner, Queue
from isoshade.host.resource import Resource
from isoshade.lower import (
    Fact,
    ResourceVariant,
    Source,
    default_workgroup,
    link,
    lower_compute,
    with_hidden_exits,
    words_in,
)

if TYPE_CHECKING:
    from isoshade.host.device import Device

MAX_INVOCATIONS = 1 << 36

_Triple = tuple[int, int, int]

# The driver's kernel, its bindings, and for each dispatch the end of its uniforms and its groups.
_Plan = tuple[Handle, Bindings, list[tuple[bytes, _Triple]]]


class Kernel(Resource):
    def __init__(self, device: Device, shader: object) -> None:
        super().__init__(device)
        self._dispatcher = Dispatcher(self._queue, shader)

    def __repr__(self) -> str:
        return f"<Kernel {self._dispatcher.inputs.linked.modules[0].name}>"

    def run(self, size: int | tuple[int, ...], /, **inputs: object) -> None:
        """Runs `size` invocations: a number, or (x, y) or (x, y, z). Every keyword is a shader input."""
        self._check()
        queue, dispatcher = self._queue, self._dispatcher
        extent = wholes(size, "`size`", range(1, 4)) if hasattr(size, "__len__") else (whole(size, "`size`"),)
        given: dict[str, Any] = dispatcher.inputs.complete(inputs)
        record = dispatcher.inputs.record(given)
        tokens = [getattr(given[name], "_token", None) for name in dispatcher.inputs.planned]
        key = self._token, extent, *tokens
        plan = queue.plans.get(key)
        if plan is None:
            bound = dispatcher.inputs.bind(given)
            handle, parts = dispatcher.prepare(extent, bound.variant, bound.facts)
            if not parts:
                return
            plan = handle, dispatcher.inputs.bindings(bound), parts
            if None not in tokens and all(each.length for each in bound.buffers.values()):
                queue.remember(key, plan)
        dispatcher.enqueue(plan, record)
        queue.relieve()

    def _drop(self) -> None:
        self._dispatcher.variants.clear()


class Dispatcher:
    """A kernel without its device, so that the queue can keep those that the framework runs itself."""

    def __init__(self, queue: Queue, shader: object) -> None:
        abilities = queue.abilities
        module = module_of(shader, "compute")
        abilities.require("compute", f"the kernel `{module.name}`")
        for axis, side in enumerate(module.workgroup or ()):
            abilities.within("workgroup", side, "a side of the workgroup", axis)
        abilities.within("workgroup_invocations", prod(module.workgroup or ()), "the workgroup's size")
        shared = sum(4 * words_in(v.type) for v in module.variables if v.space is ir.Space.SHARED)
        abilities.within("shared_bytes", shared, "the shared memory's size in bytes")
        self.inputs = Inputs(queue, link([module], abilities.limits.uniform_bytes))
        self.variants: dict[tuple[ResourceVariant, _Triple], Owner] = {}
        self._queue = queue

    def prepare(
        self, extent: tuple[int, ...], variant: ResourceVariant, facts: Mapping[tuple[str, Fact], object]
    ) -> tuple[Handle, list[tuple[bytes, _Triple]]]:
        """Splits the work wherever it is past the driver's limit on groups."""
        if prod(extent) > MAX_INVOCATIONS:
            raise Unsupported(
                f"{prod(extent):,} invocations are past the limit of {MAX_INVOCATIONS:,} for one run"
            )
        linked, queue = self.inputs.linked, self._queue
        workgroup = linked.modules[0].workgroup or default_workgroup(len(extent))
        if (variant, workgroup) not in self.variants:
            program = lower_compute(linked, variant, workgroup)
            if queue.driver.info.miscounts_loops:
                program = with_hidden_exits(program)
            handle = queue.driver.create_kernel(program)
            self.variants[variant, workgroup] = Owner(queue, handle)
        size = (*extent, 1, 1)[:3]
        axes = [
            [(first, min(limit, groups - first)) for first in range(0, groups, limit)]
            for length, side, limit in zip(size, workgroup, queue.abilities.limits.groups, strict=True)
            for groups in [-(-length // side)]
        ]
        parts = [
            (
                self.inputs.facts({**facts, ("", Fact.SIZE): size, ("", Fact.FIRST_GROUP): (x, y, z)}),
                (nx, ny, nz),
            )
            for (x, nx), (y, ny), (z, nz) in product(*axes)
        ]
        return self.variants[variant, workgroup].handle, parts

    def enqueue(self, plan: _Plan, record: bytes) -> None:
        handle, bindings, parts = plan
        for facts, groups in parts:
            self._queue.append(Dispatch(handle, record + facts, bindings, groups))

    def dispatch_words(
        self, size: int, buffers: tuple[BufferRange, ...], uniforms: Mapping[str, int]
    ) -> None:
        """Runs a kernel whose buffers are all `Storage[int]`, with no checks and no flush."""
        named = zip(self.inputs.linked.buffers, buffers, strict=True)
        lengths = {(variable.name, Fact.LENGTH): held.size // 4 for variable, held in named}
        handle, parts = self.prepare((size,), ResourceVariant((Source.DECLARED,) * len(buffers), ()), lengths)
        self.enqueue((handle, Bindings(buffers), parts), self.inputs.record(uniforms))
