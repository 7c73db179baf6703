"""Compute shaders, and running exactly as many invocations as were asked for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import product
from math import prod
from threading import get_ident
from typing import TYPE_CHECKING, Any

from isoshade import ir
from isoshade.api.checks import allocating, whole, wholes
from isoshade.api.code import module_of
from isoshade.api.planning.inputs import Inputs
from isoshade.api.planning.packing import NOT_ROUTINE
from isoshade.api.resource import Resource
from isoshade.backend import Bindings, BufferRange, Dispatch, Handle
from isoshade.compiler import (
    Compilation,
    ComputeVariant,
    Implicit,
    Profile,
    ResourceVariant,
    Source,
    default_workgroup,
    shared_bytes,
)
from isoshade.errors import Unsupported
from isoshade.operations.numbers import INT_MAX
from isoshade.runtime.plan import handles_in
from isoshade.runtime.queue import Owner, Queue

if TYPE_CHECKING:
    from isoshade.api.device import Device

MAX_INVOCATIONS = 1 << 36

_Triple = tuple[int, int, int]

# The driver's kernel, its bindings, and for each dispatch the end of its uniforms and its groups.
_Plan = tuple[Handle, Bindings, list[tuple[bytes, _Triple]]]


class Kernel(Resource):
    def __init__(self, device: Device, shader: object, exact: bool) -> None:
        super().__init__(device)
        self._dispatcher = Dispatcher(self._queue, shader, exact)

    def __repr__(self) -> str:
        return f"<Kernel {self._dispatcher.inputs.linked.modules[0].name}>"

    def run(self, size: int | tuple[int, ...], /, **inputs: Any) -> None:
        """Runs `size` invocations: a number, or (x, y) or (x, y, z). Every keyword is a shader input."""
        queue, dispatcher = self._queue, self._dispatcher
        if get_ident() != queue.thread:
            queue.refuse()
        extent = size if type(size) is int else _extent(size)
        try:
            if len(inputs) != len(dispatcher.inputs.linked.inputs):
                inputs = dispatcher.inputs.complete(inputs)
            plan = queue.plans.tree[self._token][extent]
            for name in dispatcher.inputs.planned:
                plan = plan[inputs[name]._token]
            record = b""
            for name, pack, _ in dispatcher.inputs.packers:
                record += pack(inputs[name])
        except NOT_ROUTINE:
            plan = None
        if plan is None:
            plan, record = self._plan(extent, inputs)
        dispatcher.enqueue(plan, record)
        queue.relieve()

    @allocating
    def _plan(self, size: int | tuple[int, ...], given: dict[str, Any]) -> tuple[_Plan, bytes]:
        self._check()
        queue, dispatcher = self._queue, self._dispatcher
        extent = _extent(size)
        inputs = dispatcher.inputs.complete(given)
        record = dispatcher.inputs.record(inputs)
        tokens = [getattr(inputs[name], "_token", None) for name in dispatcher.inputs.planned]
        key = self._token, size, *tokens
        plan: _Plan | None = queue.plans.get(key)
        if plan is None:
            bound = dispatcher.inputs.bind(inputs)
            handle, parts = dispatcher.prepare(extent, bound.variant, bound.facts)
            plan = handle, dispatcher.inputs.bindings(bound) if parts else Bindings(), parts
            if None not in tokens and all(each.length for each in bound.buffers.values()):
                queue.plans.add(key, plan, [handle, *handles_in(plan[1])])
        return plan, record

    def _drop(self) -> None:
        self._dispatcher.variants.clear()


def _extent(size: object) -> tuple[int, ...]:
    if type(size) is tuple and 0 < len(size) < 4 and all(type(n) is int and 0 <= n <= INT_MAX for n in size):
        return size
    return wholes(size, "`size`", range(1, 4)) if isinstance(size, Iterable) else (whole(size, "`size`"),)


class Dispatcher:
    """A kernel without its device, so that the queue can keep those that the framework runs itself."""

    def __init__(self, queue: Queue, shader: object, exact: bool = True) -> None:
        abilities = queue.abilities
        module = module_of(shader, "compute")
        abilities.require("compute", f"the kernel `{module.name}`")
        for axis, side in enumerate(module.workgroup or ()):
            abilities.within("workgroup", side, "a side of the workgroup", axis)
        abilities.within("workgroup_invocations", prod(module.workgroup or ()), "the workgroup's size")
        shared = shared_bytes(v.type for v in module.variables if v.space is ir.Space.SHARED)
        abilities.within("shared_bytes", shared, "the shared memory's size in bytes")
        self._compilation = Compilation([module], Profile.of(abilities.info), exact=exact)
        self.inputs = Inputs(queue, self._compilation.linked)
        self.variants: dict[tuple[ResourceVariant, _Triple, bool], Owner] = {}
        self._queue = queue

    def prepare(
        self, extent: tuple[int, ...], variant: ResourceVariant, facts: Mapping[tuple[str, Implicit], object]
    ) -> tuple[Handle, list[tuple[bytes, _Triple]]]:
        """Splits the work wherever it is past the driver's limit on groups."""
        if prod(extent) > MAX_INVOCATIONS:
            raise Unsupported(
                f"{prod(extent):,} invocations are past the limit of {MAX_INVOCATIONS:,} for one run"
            )
        linked, queue = self.inputs.linked, self._queue
        workgroup = linked.modules[0].workgroup or default_workgroup(len(extent))
        size = (*extent, 1, 1)[:3]
        key = variant, workgroup, any(length % side for length, side in zip(size, workgroup, strict=True))
        if key not in self.variants:
            program = self._compilation.program(ComputeVariant(*key))
            self.variants[key] = Owner(queue, queue.driver.create_kernel(program))
        axes = [
            [(first, min(limit, groups - first)) for first in range(0, groups, limit)]
            for length, side, limit in zip(size, workgroup, queue.abilities.limits.groups, strict=True)
            for groups in [-(-length // side)]
        ]
        parts = [
            (
                self.inputs.facts(
                    {**facts, ("", Implicit.SIZE): size, ("", Implicit.FIRST_GROUP): (x, y, z)}
                ),
                (nx, ny, nz),
            )
            for (x, nx), (y, ny), (z, nz) in product(*axes)
        ]
        return self.variants[key].handle, parts

    def enqueue(self, plan: _Plan, record: bytes) -> None:
        handle, bindings, parts = plan
        for facts, groups in parts:
            self._queue.append(Dispatch(handle, record + facts, bindings, groups))

    def dispatch_words(
        self, size: int, buffers: tuple[BufferRange, ...], uniforms: Mapping[str, int]
    ) -> None:
        """Runs a kernel whose buffers are all `Storage[int]`, with no checks and no flush."""
        named = zip(self.inputs.linked.buffers, buffers, strict=True)
        lengths = {(variable.name, Implicit.LENGTH): held.size // 4 for variable, held in named}
        handle, parts = self.prepare((size,), ResourceVariant((Source.DECLARED,) * len(buffers), ()), lengths)
        self.enqueue((handle, Bindings(buffers), parts), self.inputs.record(uniforms))
