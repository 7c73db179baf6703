"""Checks a kernel run, and plans the dispatches that give exactly the invocations that were asked for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod
from typing import Any, NamedTuple, TypeAlias

from isoshade import ir
from isoshade.api.calls.shaders import ShaderCore
from isoshade.api.checks import whole, wholes
from isoshade.api.code import module_of
from isoshade.api.core.buffers import BufferCore
from isoshade.api.inputs.bound import Bound
from isoshade.api.inputs.elements import layout_of
from isoshade.api.resource import Resource
from isoshade.backend import Bindings, BufferRange, Handle
from isoshade.compiler import (
    GROUPS_IN_A_ROW,
    SIZE_WORD,
    Compilation,
    ComputeVariant,
    Profile,
    WordFormat,
    default_workgroup,
    shared_bytes,
)
from isoshade.errors import Error, Unsupported
from isoshade.frontend.python import compute
from isoshade.lang import Storage, Uniform, ivec3
from isoshade.operations import INT_MAX
from isoshade.runtime.encoder import Encoder
from isoshade.runtime.feeds import PartialPlan
from isoshade.runtime.lifetimes import HandleOwner
from isoshade.runtime.plans import DispatchPlan
from isoshade.runtime.queue import Queue

MAX_INVOCATIONS = 1 << 36
_MOST_INDIRECT_GROUPS = GROUPS_IN_A_ROW**2
_COUNT_WORDS = SIZE_WORD + 3

_Triple: TypeAlias = tuple[int, int, int]
_Parts: TypeAlias = list[tuple[bytes, _Triple]]
_ONES = 1, 1
_INTS = layout_of(ir.INT, (), (WordFormat.DECLARED,))


class OwnRun(NamedTuple):
    """A run that lacks only its buffers."""

    plan_for: Callable[[list[BufferRange]], DispatchPlan]
    record: bytes

    def encode(self, encoder: Encoder, buffers: list[BufferRange]) -> None:
        encoder.dispatch(self.plan_for(buffers), self.record)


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
        if isinstance(size, Resource):
            buffer = self._checked_size(size)
            if "indirect_dispatch" in self.queue.abilities.info.capabilities:
                return (place.token, buffer.token), buffer, None
            size = self.size_in(size)
        extent = extent_of(size)
        return place.token, extent, extent

    def size_in(self, buffer: Resource) -> list[int]:
        """Reads a `size` that is on the device."""
        lengths: list[int] = (
            self._checked_size(buffer).read(True).result().ravel().astype("int32").clip(0).tolist()
        )
        return lengths

    def _checked_size(self, size: Resource) -> BufferCore:
        buffer = size.core
        if (
            not isinstance(buffer, BufferCore)
            or buffer.dtype.kind not in "iu"
            or not 0 < prod(buffer.shape) < 4
        ):
            raise Error(f"a `size` on the device must be a buffer of 1 to 3 integers, not {size!r}")
        buffer.check_argument(self.queue, "`size`")
        return buffer

    def _bind(self, place: object, size: object, inputs: dict[str, Any]) -> Bound:
        if self.released:
            self.check()
        bound = Bound()
        self._bindings.bind(inputs, bound, None)
        return bound

    def _plan(
        self, bound: Bound, size: Any, inputs: dict[str, Any]
    ) -> DispatchPlan | PartialPlan[DispatchPlan] | None:
        if isinstance(size, BufferCore):
            return self._plan_indirect(bound, size, bound.lengths_of(inputs))
        extent = size if type(size) is tuple else (whole(size, "`size`"),)
        handle, parts = self._dispatches(extent, bound, bound.lengths_of(inputs))
        if not parts:
            return None
        bound.handles.append(handle)
        if bound.is_fed:
            return PartialPlan(bound.supplies, partial(_assemble, handle, bound, parts))
        return _assemble(handle, bound, parts, bound.supplies)

    def _plan_indirect(self, bound: Bound, size: BufferCore, lengths: list[int]) -> PartialPlan[DispatchPlan]:
        axes = prod(size.shape)
        workgroup = self._workgroups[axes]
        self.queue.abilities.within(
            "buffers", len(self.linked.buffers) + 1, "the number of buffers, with `size`,"
        )
        handle = self._handle(bound, workgroup, True, True)
        bound.handles += handle, size.range.buffer
        count = own_kernel(self.queue, _count_groups).prepared(
            1, [axes, _COUNT_WORDS], {"workgroup": workgroup}
        )
        parts = [(self._bindings.implicit(bound, lengths, (0,) * 6), (1, 1, 1))]
        return PartialPlan(
            [*bound.supplies, partial(_feed_counts, count, size.range)],
            partial(_assemble_indirect, handle, bound, parts),
        )

    def prepared(self, size: int, lengths: list[int], uniforms: dict[str, Any]) -> OwnRun:
        """A run of one of the framework's own kernels, whose buffers hold `lengths` elements."""
        bound = Bound()
        bound.layouts = (_INTS,) * len(lengths)
        handle, parts = self._dispatches((size,), bound, lengths)
        return OwnRun(partial(_assemble, handle, bound, parts), self._uniforms.convert(dict(uniforms)))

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

    def _handle(self, bound: Bound, workgroup: _Triple, surplus: bool, indirect: bool = False) -> Handle:
        """The driver's kernel. With `surplus`, the last workgroups have invocations that must do nothing."""
        key = bound.layouts, workgroup, surplus, indirect
        if key not in self._handles:
            queue, variant = (
                self.queue,
                ComputeVariant(self._bindings.variant(bound.layouts), workgroup, surplus, indirect),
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


def _assemble_indirect(kernel: Handle, bound: Bound, parts: _Parts, buffers: list[Any]) -> DispatchPlan:
    return replace(_assemble(kernel, bound, parts, buffers), indirect=buffers[-1]._replace(size=12))


def own_kernel(queue: Queue, shader: object) -> KernelCore:
    """One of the framework's own kernels, which is compiled once for each device."""
    kernel = queue.own_kernels.get(shader)
    if not isinstance(kernel, KernelCore):
        kernel = queue.own_kernels[shader] = KernelCore(queue, shader)
    return kernel


@compute(workgroup=1)
def _count_groups(size: Storage[int], counts: Storage[int], workgroup: Uniform[ivec3]) -> None:
    """The groups of a run, folded into rows, and then its size."""
    total = 1
    for axis in range(3):
        length = max(size[axis], 0) if axis < len(size) else 1
        counts[SIZE_WORD + axis] = length
        groups = (length - 1) // workgroup[axis] + 1
        total = total * groups if total <= _MOST_INDIRECT_GROUPS // max(groups, 1) else _MOST_INDIRECT_GROUPS
    counts[0] = min(total, GROUPS_IN_A_ROW)
    counts[1] = (total - 1) // GROUPS_IN_A_ROW + 1
    counts[2] = 1


def _feed_counts(count: OwnRun, size: BufferRange, encoder: Encoder, _: Mapping[str, Any]) -> BufferRange:
    counts = encoder.reserve(4 * _COUNT_WORDS)
    count.encode(encoder, [size, counts])
    return counts


def extent_of(size: object) -> tuple[int, ...]:
    if type(size) is tuple and 0 < len(size) < 4:
        for length in size:
            if type(length) is not int or not 0 <= length <= INT_MAX:
                break
        else:
            return size
    if isinstance(size, int) or not isinstance(size, Iterable):
        return (whole(size, "`size`"),)
    return wholes(size, "`size`", range(1, 4))
