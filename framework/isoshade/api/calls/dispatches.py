"""Checks a kernel run, and plans the dispatches that give exactly the invocations that were asked for."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from math import prod
from typing import Any, TypeAlias

from isoshade import ir
from isoshade.api.calls.shaders import ShaderCore
from isoshade.api.checks import whole, wholes
from isoshade.api.code import module_of
from isoshade.api.inputs.bound import Bound
from isoshade.api.inputs.elements import layout_of
from isoshade.backend import Bindings, BufferRange, Handle
from isoshade.compiler import (
    Compilation,
    ComputeVariant,
    Profile,
    WordFormat,
    default_workgroup,
    shared_bytes,
)
from isoshade.errors import Unsupported
from isoshade.operations import INT_MAX
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.feeds import PartialPlan
from isoshade.runtime.lifetimes import HandleOwner
from isoshade.runtime.plans import DispatchPlan
from isoshade.runtime.queue import Queue

MAX_INVOCATIONS = 1 << 36

_Triple: TypeAlias = tuple[int, int, int]
_Parts: TypeAlias = list[tuple[bytes, _Triple]]
_ONES = 1, 1
_INTS = layout_of(ir.INT, (), (WordFormat.DECLARED,))


class KernelCore(ShaderCore):
    noun = "kernel"

    def __init__(
        self, queue: Queue, shader: object, exact: bool = True, stored: frozenset[str] = frozenset()
    ) -> None:
        abilities = queue.abilities
        module = module_of(shader, "compute")
        abilities.require("compute", f"the kernel `{module.name}`")
        for axis, side in enumerate(module.workgroup or ()):
            abilities.within("workgroup", side, "a side of the workgroup", axis)
        abilities.within("workgroup_invocations", prod(module.workgroup or ()), "the workgroup's size")
        shared = shared_bytes(v.type for v in module.variables if v.space is ir.Space.SHARED)
        abilities.within("shared_bytes", shared, "the shared memory's size in bytes")
        self._compilation = Compilation([module], Profile.of(abilities.info), exact=exact)
        if stored:
            self._compilation = self._compilation.relinked(stored=stored)
        self._module = module
        super().__init__(queue, self._compilation.linked, queue.encoder.dispatch, ())
        self._workgroups = {axes: module.workgroup or default_workgroup(axes) for axes in (1, 2, 3)}
        self._variants: dict[ComputeVariant, HandleOwner] = {}
        self._handles: dict[object, Handle] = {}  # the same, by a key that is quicker to make

    def _with_stored(self, uniforms: frozenset[str]) -> "KernelCore":
        return KernelCore(self.queue, ir.Prebuilt(self._module), self.linked.exact, uniforms)

    def _split_extent(
        self, place: Any, size: object, inputs: dict[str, Any]
    ) -> tuple[object, object, object]:
        extent = _extent(size)
        return place.token, extent, extent

    def _bind(self, place: object, size: object, inputs: dict[str, Any]) -> Bound:
        if self.released:
            self.check()
        bound = Bound()
        self._bindings.bind(inputs, bound, None)
        return bound

    def _plan(
        self, bound: Bound, size: Any, inputs: dict[str, Any]
    ) -> DispatchPlan | PartialPlan[DispatchPlan] | None:
        extent = size if type(size) is tuple else (whole(size, "`size`"),)
        handle, parts = self._dispatches(extent, bound, bound.lengths_of(inputs))
        if not parts:
            return None
        bound.handles.append(handle)
        if bound.is_fed:
            return PartialPlan(bound.supplies, partial(_assemble, handle, bound, parts))
        return _assemble(handle, bound, parts, bound.supplies)

    def prepared(
        self, size: int, lengths: list[int], uniforms: dict[str, int]
    ) -> Callable[[Encoder, list[BufferRange]], None]:
        """What encodes a run of one of the framework's own kernels, whose buffers hold `lengths` ints."""
        bound = Bound()
        bound.layouts = (_INTS,) * len(lengths)
        handle, parts = self._dispatches((size,), bound, lengths)
        record = self._uniforms.pack(uniforms)

        def encode(encoder: Encoder, buffers: list[BufferRange]) -> None:
            encoder.dispatch(_assemble(handle, bound, parts, buffers), record)

        return encode

    def _dispatches(self, extent: tuple[int, ...], bound: Bound, lengths: list[int]) -> tuple[Handle, _Parts]:
        """Splits the work wherever it is past the driver's limit on groups."""
        x, y, z = (extent + _ONES)[:3]
        if x * y * z > MAX_INVOCATIONS:
            raise Unsupported(
                f"{x * y * z:,} invocations are past the limit of {MAX_INVOCATIONS:,} for one run"
            )
        workgroup = wide, high, deep = self._workgroups[len(extent)]
        handle = self._handle(bound, workgroup, bool(x % wide or y % high or z % deep))
        groups = -(-x // wide), -(-y // high), -(-z // deep)
        most, implicit = self.queue.abilities.limits.groups, self._bindings.implicit
        if 0 < groups[0] <= most[0] and 0 < groups[1] <= most[1] and 0 < groups[2] <= most[2]:
            return handle, [(implicit(bound, lengths, (x, y, z, 0, 0, 0)), groups)]
        axes = [
            [(first, min(limit, count - first)) for first in range(0, count, limit)]
            for count, limit in zip(groups, most, strict=True)
        ]
        return handle, [
            (implicit(bound, lengths, (x, y, z, first_x, first_y, first_z)), (nx, ny, nz))
            for (first_x, nx), (first_y, ny), (first_z, nz) in product(*axes)
        ]

    def _handle(self, bound: Bound, workgroup: _Triple, surplus: bool) -> Handle:
        """The driver's kernel. With `surplus`, the last workgroups have invocations that must do nothing."""
        key = bound.layouts, workgroup, surplus
        if key not in self._handles:
            queue, variant = (
                self.queue,
                ComputeVariant(self._bindings.variant(bound.layouts), workgroup, surplus),
            )
            if variant not in self._variants:
                program = self._compilation.program(variant)
                owner = queue.lifetimes.own(queue.driver.create_kernel(program))
                queue.losses.note_program(owner.handle, program)
                self._variants[variant] = owner
            self._handles[key] = self._variants[variant].handle
        return self._handles[key]

    def _drop(self) -> None:
        super()._drop()
        self._handles.clear()
        self._variants.clear()


def _assemble(kernel: Handle, bound: Bound, parts: _Parts, buffers: list[Any]) -> DispatchPlan:
    return DispatchPlan(kernel, Bindings(tuple(buffers), bound.textures, bound.images), parts)


def _extent(size: object) -> tuple[int, ...]:
    if type(size) is tuple and 0 < len(size) < 4:
        for length in size:
            if type(length) is not int or not 0 <= length <= INT_MAX:
                break
        else:
            return size
    if isinstance(size, int) or not isinstance(size, Iterable):
        return (whole(size, "`size`"),)
    return wholes(size, "`size`", range(1, 4))
