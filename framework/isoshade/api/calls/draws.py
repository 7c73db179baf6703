"""Checks a draw, so that no vertex is fetched from outside its buffer, and makes its plan."""

import struct
from typing import Any, Literal

import numpy as np

from isoshade import ir
from isoshade.api.calls.counts import Lengths, checked_count, constant_hint, shortest
from isoshade.api.calls.indices import (
    INDICES,
    INDIRECT,
    check_rows,
    checked_words,
    commands_clamped_on_host,
    safe_commands,
    safe_indices,
)
from isoshade.api.calls.shaders import CheckedCall, ShaderCore, key_of
from isoshade.api.calls.variants import DriverPipeline, PipelineVariant, Variants
from isoshade.api.checks import one_of, whole
from isoshade.api.code import module_of
from isoshade.api.core.targets import TargetCore, ViewCore
from isoshade.api.data.arrays import conform
from isoshade.api.geometry import DrawCommand, Geometry
from isoshade.api.inputs.bindings import Bound
from isoshade.api.inputs.buffers import MAX_STRIDE, AttributeSlot, BufferSlot, Elements
from isoshade.api.inputs.elements import ElementLayout
from isoshade.api.state import State
from isoshade.backend import Bindings, BufferRange, Draw
from isoshade.compiler import Compilation, Implicit, Profile
from isoshade.errors import Error, shown
from isoshade.lang.reflection import type_of
from isoshade.runtime.feeds import Feed, Supply, plan_over
from isoshade.runtime.plans import DrawPlan
from isoshade.runtime.queue import Queue
from isoshade.runtime.scratch import ranges_from

_NO_FRAGMENT = ir.Module("", "fragment", (), ir.Function("main", (), None, ()))
_DRAW_COMMAND = type_of(DrawCommand)


class PipelineCore(ShaderCore):
    noun = "pipeline"

    def __init__(
        self,
        queue: Queue,
        vertex: object,
        fragment: object,
        state: State,
        clip_space: Literal["vulkan", "gl"],
        exact: bool,
    ) -> None:
        gl_clip_space = one_of(clip_space, "clip space", ("vulkan", "gl")) == "gl"
        modules = (
            module_of(vertex, "vertex"),
            _NO_FRAGMENT if fragment is None else module_of(fragment, "fragment"),
        )
        info = queue.abilities.info
        compilation = Compilation(modules, Profile.of(info), gl_clip_space=gl_clip_space, exact=exact)
        linked = compilation.linked
        if not state.topology.startswith("triangle"):
            queue.abilities.require(
                "points" if state.topology == "points" else "lines", f"drawing {state.topology}"
            )
        self.state = state
        self.fragment = fragment  # as it was given, for the pixel debugger to call
        self._variants = Variants(queue, compilation, state)
        self._pipelines: dict[object, DriverPipeline] = {}  # the same, by a key that is quicker to make
        self._attributes = [AttributeSlot(queue, v, modules[0].pads_attributes) for v in linked.attributes]
        self._indices = BufferSlot(queue, INDICES, ir.UINT, "`indices`")
        self._commands = BufferSlot(queue, INDIRECT, _DRAW_COMMAND, "`indirect`")
        self._needs_height = any(field.implicit is Implicit.TARGET_HEIGHT for field in linked.uniforms)
        self._scissors_in_shader = "scissor_in_shader" in info.needed_workarounds
        super().__init__(queue, linked, queue.encoder.draw, self._attributes)

    def _extent_key(self, geometry: object, inputs: dict[str, Any]) -> object:
        if not isinstance(geometry, Geometry):
            if not isinstance(geometry, (np.integer, int)):
                raise Error(
                    f"the geometry must be a vertex count or an `iso.Geometry`, not {shown(geometry)}"
                )
            return int(geometry)
        indices = commands = None
        if geometry.indices is not None:
            inputs[INDICES] = geometry.indices
            indices = key_of(self._indices, inputs)
        if geometry.indirect is not None:
            inputs[INDIRECT] = geometry.indirect
            commands = key_of(self._commands, inputs)
        return geometry.vertices, geometry.instances, geometry.first, indices, commands

    def _check(self, view: ViewCore, geometry: Any, inputs: dict[str, Any]) -> CheckedCall | None:
        queue, target = self.queue, view.target
        if view.released or target.released or target.queue is not queue or self.released:
            view.check()
            target.check()
            self.check_argument(target.queue, "the pipeline")
        if target.watcher is not None:
            target.watcher(view, self, geometry, inputs)
        if queue.losses.reasons:
            target.check_contents()

        fetched, layouts, per_vertex, per_instance = self._check_attributes(inputs)
        bound = self._bindings.check(inputs, target)
        indices = commands = None
        if INDICES in inputs:
            indices = self._indices.check(inputs[INDICES])
            check_rows(inputs[INDICES].shape, self.state.topology)
        if INDIRECT in inputs:
            queue.abilities.require("indirect", "an indirect draw")
            commands = self._commands.check(inputs[INDIRECT])
        if self.linked.written:
            self._check_not_fetched(bound, [*fetched, indices] if indices else fetched)
        counted = [(indices.length, self._indices)] if indices else per_vertex
        count, instances, first = _counts(geometry, counted, per_instance)
        viewport, scissor = view.viewport, view.scissor
        scissored = self._scissors_in_shader and target.form.layout.samples > 1 and scissor != viewport
        handle, merged = self._driver_pipeline(target, layouts, bound, scissored)
        if not count or not instances or (commands and not commands.length):
            return None

        supplies, handles = bound.supplies, bound.handles
        for elements in fetched:
            supplies.append(elements.supply)
            if elements.buffer is not None:
                handles.append(elements.buffer.range.buffer)
        if indices:
            supplies.append(self._safe_indices(indices, per_vertex, commands is not None, handles))
        if not (scissor[2] and scissor[3]):
            if indices and indices.buffer is None:
                checked_words(inputs[INDICES], shortest(per_vertex), "")
            return None
        reusable = target.watcher is None
        if commands:
            supplies.append(self._safe_commands(commands, inputs[INDIRECT], count, instances, handles))
            reusable &= "compute" in queue.abilities.info.capabilities
        handles += handle, target.handle, target.image_handles[0]
        implicit = self._implicit(bound, target, scissor if scissored else None)

        # The plan must hold handles alone, so this function names nothing that owns one.
        drawn_to, kept_colors, stores = target.handle, target.kept_colors, bool(self.linked.written)
        textures, images, buffers = bound.sampled, bound.storage_images, len(bound.buffers)
        is_indexed, is_indirect = indices is not None, commands is not None
        merged = merged if instances == 1 and not is_indirect else None

        def assemble(ranges: list[BufferRange]) -> DrawPlan:
            """Takes the ranges of the storage buffers, the attributes, the indices and the commands."""
            indirect = ranges.pop() if is_indirect else None
            indexed = ranges.pop() if is_indexed else None
            bindings = Bindings(tuple(ranges[:buffers]), textures, images)
            leaves = _leaf_ranges(ranges[buffers:], layouts)
            draw = Draw(
                handle, bindings, leaves, count, instances, first, indexed, indirect, viewport, scissor
            )
            return DrawPlan(drawn_to, kept_colors, draw, implicit, stores, merged)

        return CheckedCall(plan_over(supplies, assemble, handles), bound, reusable)

    def _check_attributes(
        self, inputs: dict[str, Any]
    ) -> tuple[list[Elements], tuple[ElementLayout, ...], Lengths, Lengths]:
        """Gives each attribute and its layout, and the lengths of those by vertex and by instance."""
        fetched = []
        layouts: tuple[ElementLayout, ...] = ()
        per_vertex: list[tuple[int, BufferSlot]] = []
        per_instance: list[tuple[int, BufferSlot]] = []
        for slot in self._attributes:
            elements = slot.check(inputs[slot.name])
            fetched.append(elements)
            layouts += (elements.layout,)
            (per_instance if slot.per_instance else per_vertex).append((elements.length, slot))
        return fetched, layouts, per_vertex, per_instance

    def _check_not_fetched(self, bound: Bound, fetched: list[Elements]) -> None:
        for slot, stored in zip(self._bindings.buffers, bound.buffers, strict=True):
            if slot.written and any(stored.buffer is each.buffer for each in fetched):
                raise Error(
                    f"this draw stores to {slot.what} while it fetches vertices from it; use a second buffer"
                )

    def _driver_pipeline(
        self, target: TargetCore, layouts: tuple[ElementLayout, ...], bound: Bound, scissored: bool
    ) -> DriverPipeline:
        key = target.form_key, layouts, bound.layouts, scissored
        pipeline = self._pipelines.get(key)
        if pipeline is None:
            for slot, layout in zip(self._attributes, layouts, strict=True):
                if layout.stride > MAX_STRIDE:
                    raise Error(
                        f"each element of {slot.what} is {layout.stride} bytes; the limit is {MAX_STRIDE}"
                    )
            variant = PipelineVariant(
                target.form,
                self._bindings.variant(bound),
                tuple(source for layout in layouts for source in layout.sources),
                tuple(layout.stride for layout in layouts for _ in layout.sizes),
                tuple(size for layout in layouts for size in layout.sizes),
                scissored,
            )
            pipeline = self._pipelines[key] = self._variants.pipeline(variant)
        return pipeline

    def _safe_indices(
        self, indices: Elements, per_vertex: Lengths, indirect: bool, handles: list[Any]
    ) -> Supply:
        if indices.buffer is not None:
            handles.append(indices.buffer.range.buffer)
        return safe_indices(self.queue, indices, shortest(per_vertex), constant_hint(per_vertex), indirect)

    def _safe_commands(
        self, commands: Elements, given: Any, count: int, instances: int, handles: list[Any]
    ) -> Feed:
        if commands.buffer is not None:
            handles.append(commands.buffer.range.buffer)
        if "compute" in self.queue.abilities.info.capabilities:
            return safe_commands(self.queue, commands, count, instances)
        records = given if commands.buffer is None else given.read()
        return commands_clamped_on_host(conform(records, _DRAW_COMMAND, "`indirect`"), count, instances)

    def _implicit(self, bound: Bound, target: TargetCore, scissor: tuple[int, ...] | None) -> bytes:
        implicit = self._bindings.implicit(bound, target.size[1:] if self._needs_height else ())
        if scissor is not None:
            x, y, width, height = scissor
            implicit += struct.pack("=4i", x, y, x + width, y + height)
        return implicit

    def _note_changes(self, view: ViewCore, bound: Bound) -> None:
        view.target.images[0].note_change()
        if self.linked.written:
            self._bindings.note_stores(bound)

    def _drop(self) -> None:
        self._pipelines.clear()
        self._variants.clear()


def _counts(geometry: Any, per_vertex: Lengths, per_instance: Lengths) -> tuple[int, int, int]:
    """The vertices, the instances and the first vertex. For an indirect draw, the most that it may have."""
    if not isinstance(geometry, Geometry):
        vertices, instances, first = None if geometry is None else whole(geometry, "`vertices`"), None, 0
    elif geometry.indirect is not None:
        return shortest(per_vertex), shortest(per_instance), 0
    else:
        vertices, instances, first = geometry.vertices, geometry.instances, geometry.first
    if vertices is None and not per_vertex:
        raise Error("with no attributes to count, a draw needs the number of vertices: `draw(pipeline, 3)`")
    vertices = checked_count(vertices, first, per_vertex, "vertices")
    if instances is None and not per_instance:
        return vertices, 1, first
    return vertices, checked_count(instances, 0, per_instance, "instances"), first


def _leaf_ranges(ranges: list[BufferRange], layouts: tuple[ElementLayout, ...]) -> tuple[BufferRange, ...]:
    """Where each scalar or vector of the attributes starts."""
    leaves: tuple[BufferRange, ...] = ()
    for number, layout in enumerate(layouts):
        offsets = layout.offsets
        leaves += (ranges[number],) if offsets == (0,) else tuple(ranges_from(ranges[number], offsets))
    return leaves
