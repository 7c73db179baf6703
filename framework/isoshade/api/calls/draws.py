"""Checks a draw, so that no vertex is fetched from outside its buffer, and makes its plan."""

import struct
from functools import partial
from typing import Any, Literal

import numpy as np

from isoshade import ir
from isoshade.api.calls.counts import Counted, Counts, checked_counts, constant_hint, shortest
from isoshade.api.calls.indices import (
    DRAW_COMMAND,
    check_rows,
    checked_words,
    safe_commands,
    safe_indices,
)
from isoshade.api.calls.shaders import INDICES, INDIRECT, ShaderCore, key_of
from isoshade.api.calls.variants import DriverPipeline, PipelineVariant, Variants
from isoshade.api.checks import one_of, whole
from isoshade.api.code import module_of
from isoshade.api.core.buffers import BufferField
from isoshade.api.core.targets import TargetCore, ViewCore
from isoshade.api.geometry import Geometry
from isoshade.api.inputs.bindings import attribute_slots
from isoshade.api.inputs.bound import Bound
from isoshade.api.inputs.buffers import MAX_STRIDE, BufferSlot
from isoshade.api.inputs.elements import ElementLayout
from isoshade.api.inputs.tensors import as_given
from isoshade.api.resource import Resource
from isoshade.api.state import State, with_provoking_vertex
from isoshade.backend import Bindings, BufferRange, Draw, Handle, Rect
from isoshade.compiler import Compilation, Implicit, Profile, Unindexing
from isoshade.errors import Error, shown
from isoshade.runtime.feeds import PartialPlan, Supply
from isoshade.runtime.plans import DrawPlan
from isoshade.runtime.queue import Queue
from isoshade.runtime.scratch import ranges_from

_NO_FRAGMENT = ir.Module("", "fragment", (), ir.Function("main", (), None, ()))
_NO_BINDINGS = Bindings()


class DrawSetup(Bound):
    """A draw's checked inputs, with its pipeline and its target: all of it but its counts."""

    pipeline: DriverPipeline
    attributes: tuple[ElementLayout, ...]
    pulled: tuple[bool, ...] = ()  # whether each of those is read from storage; empty if none is
    unindexed = False  # whether the vertex stage reads any indices itself
    stores: bool
    target: Handle
    kept_colors: tuple[None, ...]
    height: tuple[int, ...]  # the target's, if the shaders need it
    viewport: Rect
    scissor: Rect
    scissored: bool  # whether the shader makes the scissor test again


def new_pipeline(
    queue: Queue,
    vertex: object,
    fragment: object,
    state: State,
    clip_space: Literal["vulkan", "gl"],
    exact: bool,
) -> "PipelineCore":
    gl_clip_space = one_of(clip_space, "clip space", ("vulkan", "gl")) == "gl"
    modules = (
        module_of(vertex, "vertex"),
        _NO_FRAGMENT if fragment is None else module_of(fragment, "fragment"),
    )
    profile = Profile.of(queue.abilities.info)
    compilation = Compilation(
        modules, profile, gl_clip_space=gl_clip_space, exact=exact, wireframe=state.wireframe
    )
    return PipelineCore(queue, compilation, with_provoking_vertex(state, compilation.linked), fragment)


class PipelineCore(ShaderCore):
    noun = "pipeline"
    _new_setup = DrawSetup

    def __init__(self, queue: Queue, compilation: Compilation, state: State, fragment: object) -> None:
        info, linked = queue.abilities.info, compilation.linked
        if not state.topology.startswith("triangle"):
            queue.abilities.require(
                "points" if state.topology == "points" else "lines", f"drawing {state.topology}"
            )
        if state.provoking_vertex == "last":
            queue.abilities.require("last_vertex", 'without `provoking_vertex="first"`, a flat varying here')
        if state.stencil:
            queue.abilities.require("stencil", "a stencil test")
        if state.uses_blend_constant:
            queue.abilities.require("blend_constants", "a blend with a constant")
        if state.wireframe:
            queue.abilities.require("lines", "a wireframe")
        self.state = state
        self.compilation = compilation
        # Its forms for batches, by the inputs that differ.
        self.batched: dict[tuple[str, ...], PipelineCore] = {}
        self.fragment = fragment  # as it was given, for the pixel debugger to call
        self._variants = Variants(queue, compilation, state)
        self._pipelines: dict[object, DriverPipeline] = {}  # the same, by a key that is quicker to make
        self._attributes = attribute_slots(queue, linked)
        self._indices = BufferSlot(queue, INDICES, ir.UINT, "`indices`")
        self._commands = BufferSlot(queue, INDIRECT, DRAW_COMMAND, "`indirect`")
        self._unindexing = (
            Unindexing(state.topology, state.wireframe, state.provoking_vertex == "last")
            if linked.unindexed
            else None
        )
        if linked.unindexed and "storage" in info.capabilities:
            self._indices.bind_as_storage()
        self._pulled = tuple(each in linked.pulled for each in linked.attributes) if linked.pulled else ()
        self._has_implicit = any(field.implicit for field in linked.uniforms)
        self._needs_height = any(field.implicit is Implicit.TARGET_HEIGHT for field in linked.uniforms)
        self._scissors_in_shader = "scissor_in_shader" in info.needed_workarounds
        self._has_bindings = bool(linked.buffers or linked.textures or linked.images)
        self._stores = bool(linked.written)
        # Each input's place in a setup's lists, where the storage buffers come first.
        places = list(enumerate(self._attributes, len(linked.buffers)))
        self._index_place = len(linked.buffers) + len(places)
        self._by_vertex = [(place, slot) for place, slot in places if not slot.per_instance]
        self._by_instance = [(place, slot) for place, slot in places if slot.per_instance]
        self._by_index = [(self._index_place, self._indices)]
        super().__init__(queue, linked, queue.encoder.draw, self._attributes)

    def _with_stored(self, uniforms: frozenset[str]) -> "PipelineCore":
        return PipelineCore(self.queue, self.compilation.relinked(stored=uniforms), self.state, self.fragment)

    def _split_extent(
        self, view: Any, geometry: object, inputs: dict[str, Any]
    ) -> tuple[object, object, object]:
        if not isinstance(geometry, Geometry):
            if isinstance(geometry, (np.integer, int)):
                return view.token, int(geometry), int(geometry)
            if not getattr(geometry, "shape", None):
                raise Error(
                    "the geometry must be a vertex count, an array or a buffer of indices, "
                    f"or an `iso.Geometry`, not {shown(geometry)}"
                )
            inputs[INDICES] = geometry
            indices, rows = key_of(self._indices, inputs)
            return (view.token, indices, None), None, (None, rows)
        counts = geometry.vertices, geometry.instances, geometry.first
        if geometry.indirect is None and isinstance(geometry.indices, Resource):  # a mesh, as a rule
            inputs[INDICES] = geometry.indices
            return (view.token, geometry.indices.core.token, None), counts, counts
        indices = commands = index_rows = command_rows = None
        if geometry.indices is not None:
            inputs[INDICES] = geometry.indices
            indices, index_rows = key_of(self._indices, inputs)
        if geometry.indirect is not None:
            inputs[INDIRECT] = geometry.indirect
            commands, command_rows = key_of(self._commands, inputs)
        return (view.token, indices, commands), counts, (counts, index_rows, command_rows)

    def _bind(self, view: ViewCore, geometry: Any, inputs: dict[str, Any]) -> DrawSetup:
        queue, target = self.queue, view.target
        if view.released or target.released or target.queue is not queue or self.released:
            view.check()
            target.check()
            self.check_argument(target.queue, "the pipeline")
        setup = self._new_setup()
        if target.watcher is not None:
            target.watcher(view, self, geometry, as_given(inputs))
            setup.reusable = False
        if queue.losses.reasons:
            target.check_contents()
        if self._has_bindings:
            self._bindings.bind(inputs, setup, target)
        bound_before = len(setup.layouts)
        for slot in self._attributes:
            slot.bind(inputs[slot.name], setup)
        layouts = setup.layouts
        if INDICES in inputs:
            self._indices.bind(inputs[INDICES], setup)
        if INDIRECT in inputs:
            queue.abilities.require("indirect", "an indirect draw")
            self._commands.bind(inputs[INDIRECT], setup)
            setup.reusable &= "compute" in queue.abilities.info.capabilities  # or the host reads them
        if self._stores:
            self._check_not_fetched(inputs)
        scissored = (
            self._scissors_in_shader and target.form.layout.samples > 1 and view.scissor != view.viewport
        )
        unindexing = self._unindexing and self._checked_unindexing(self._unindexing, inputs)
        key = target.form_key, layouts, scissored, unindexing
        setup.pipeline = self._pipelines.get(key) or self._add_pipeline(key, target, *key[1:])
        setup.pulled, setup.unindexed = self._pulled, unindexing is not None
        setup.attributes = layouts[bound_before:]
        setup.target, setup.kept_colors, setup.stores = target.handle, target.kept_colors, self._stores
        setup.viewport, setup.scissor, setup.scissored = view.viewport, view.scissor, scissored
        setup.height = target.size[1:] if self._needs_height else ()
        setup.handles += setup.pipeline.handle, target.handle
        if not target.covers_images:
            setup.handles += target.image_handles
            setup.changes += tuple(image.note_change for image in target.images)
        return setup

    def _checked_unindexing(self, unindexing: Unindexing, inputs: dict[str, Any]) -> Unindexing:
        abilities, linked = self.queue.abilities, self.linked
        if INDIRECT in inputs:
            if unindexing.wireframe:
                raise Error("a wireframe cannot be drawn with `indirect`; draw its edges as lines")
            if any(variable.builtin is ir.Builtin.BARYCENTRIC for variable in linked.modules[1].variables):
                abilities.require("barycentrics", "`iso.Barycentric` in an indirect draw")
            abilities.require("primitive_index", "`iso.PrimitiveIndex` in an indirect draw")
        if INDICES in inputs:
            abilities.require("storage", "reading `indices` for a wireframe or a primitive's built-ins")
            buffers = len(linked.buffers) + len(linked.pulled) + 1
            abilities.within(
                "buffers", buffers, "the number of buffers, with the attributes and the indices,"
            )
        return unindexing._replace(is_indexed=INDICES in inputs)

    def _check_not_fetched(self, inputs: dict[str, Any]) -> None:
        values = [inputs.get(slot.name) for slot in (*self._attributes, self._indices)]
        fetched = [
            each.buffer if isinstance(each, BufferField) else getattr(each, "core", None) for each in values
        ]
        for slot in self._bindings.buffers:
            if slot.written and inputs[slot.name].core in fetched:
                raise Error(
                    f"this draw stores to {slot.what} while it fetches vertices from it; use a second buffer"
                )

    def _add_pipeline(
        self,
        key: object,
        target: TargetCore,
        layouts: tuple[Any, ...],
        scissored: bool,
        unindexing: Unindexing | None,
    ) -> DriverPipeline:
        attributes: tuple[ElementLayout, ...] = layouts[len(layouts) - len(self._attributes) :]
        for slot, layout in zip(self._attributes, attributes, strict=True):
            if layout.stride > MAX_STRIDE:
                raise Error(
                    f"each element of {slot.what} is {layout.stride} bytes; the limit is {MAX_STRIDE}"
                )
        variant = PipelineVariant(
            target.form,
            self._bindings.variant(layouts),
            tuple(source for layout in attributes for source in layout.sources),
            tuple(layout.stride for layout in attributes for _ in layout.sizes),
            tuple(size for layout in attributes for size in layout.sizes),
            scissored,
            tuple(
                (layout.stride, offset)
                for variable, layout in zip(self.linked.attributes, attributes, strict=True)
                if variable in self.linked.pulled
                for offset in layout.offsets
            ),
            unindexing,
        )
        pipeline = self._pipelines[key] = self._variants.pipeline(variant)
        return pipeline

    def _plan(
        self, setup: DrawSetup, given_counts: Any, inputs: dict[str, Any]
    ) -> DrawPlan | PartialPlan[DrawPlan] | None:
        lengths, indexed, indirect = setup.lengths_of(inputs), INDICES in inputs, INDIRECT in inputs
        counted: Counted = self._by_index if indexed else self._by_vertex
        if indirect:  # the most that any of its commands may ask for
            counts = shortest(counted, lengths), shortest(self._by_instance, lengths), 0
        else:
            counts = checked_counts(given_counts, counted, self._by_instance, lengths)
        if not (counts[0] and counts[1]) or (indirect and not lengths[-1]):
            return None
        supplies = setup.supplies[: self._index_place]
        if indexed or indirect:
            # They are fed first, as they may yet be refused.
            supplies = self._safe_geometry(setup, lengths, counts, inputs) + supplies
        if not (setup.scissor[2] and setup.scissor[3]):
            if isinstance(indices := inputs.get(INDICES), np.ndarray):
                checked_words(indices, shortest(self._by_vertex, lengths), "")
            return None
        if self._unindexing:
            counts = self._unindexing.drawn_count(counts[0]), counts[1], counts[2]
            if not whole(counts[0], "the number of corners in the draw"):
                return None
        return self._plan_over(setup, lengths, counts, supplies, inputs)

    def _plan_over(
        self,
        setup: DrawSetup,
        lengths: list[int],
        counts: Counts,
        supplies: list[Supply],
        inputs: dict[str, Any],
    ) -> DrawPlan | PartialPlan[DrawPlan]:
        indexed, indirect = INDICES in inputs, INDIRECT in inputs
        implicit = (
            self._implicit(setup, lengths, (), counts[2]) if self._has_implicit or setup.scissored else b""
        )
        if setup.is_fed or indirect or (indexed and type(supplies[0]) is not BufferRange):
            return PartialPlan(supplies, partial(assemble_draw, setup, counts, implicit, indexed, indirect))
        return assemble_draw(setup, counts, implicit, indexed, indirect, supplies)

    def _implicit(
        self, setup: DrawSetup, lengths: list[int], of_the_batch: tuple[int, ...], first: int
    ) -> bytes:
        of_the_call = setup.height + of_the_batch + ((first,) if setup.unindexed else ())
        implicit = self._bindings.implicit(setup, lengths, of_the_call)
        if setup.scissored:
            x, y, width, height = setup.scissor
            implicit += struct.pack("=4i", x, y, x + width, y + height)
        return implicit

    def _safe_geometry(
        self, setup: DrawSetup, lengths: list[int], counts: Counts, inputs: dict[str, Any]
    ) -> list[Supply]:
        """The indices and then the commands that a draw has, checked or clamped."""
        queue, supplies = self.queue, []
        if INDICES in inputs:
            given, length = inputs[INDICES], lengths[self._index_place]
            check_rows(given.shape, self.state.topology)
            vertices = shortest(self._by_vertex, lengths)
            hint = constant_hint(self._by_vertex, lengths) if vertices == 1 else ""
            supplies.append(safe_indices(queue, given, length, vertices, hint, INDIRECT in inputs))
        if INDIRECT in inputs:
            supplies.append(
                safe_commands(queue, inputs[INDIRECT], setup.supplies[-1], lengths[-1], *counts[:2])
            )
        return supplies

    def _drop(self) -> None:
        super()._drop()
        self._pipelines.clear()
        self._variants.clear()
        while self.batched:
            self.batched.popitem()[1].release()


def assemble_draw(
    setup: DrawSetup, counts: Counts, implicit: bytes, indexed: bool, indirect: bool, ranges: list[Any]
) -> DrawPlan:
    """Takes the ranges of the indices, the commands, the storage buffers and the attributes."""
    indices = ranges[0] if indexed else None
    commands = ranges[indexed] if indirect else None
    place = len(ranges) - len(setup.attributes)
    buffers = ranges[indexed + indirect : place]
    leaves: tuple[BufferRange, ...] = ()
    for number, layout in enumerate(setup.attributes):
        held = ranges[place + number]
        if setup.pulled and setup.pulled[number]:
            buffers.append(held)
        else:
            leaves += (held,) if layout.offsets == (0,) else tuple(ranges_from(held, layout.offsets))
    count, instances, first = counts
    if setup.unindexed:
        buffers += [indices] if indexed else []
        indices, first = None, 0
    bindings = _NO_BINDINGS
    if buffers or setup.textures or setup.images:
        bindings = Bindings(tuple(buffers), setup.textures, setup.images)
    handle, merged = setup.pipeline
    draw = Draw(
        handle, bindings, leaves, count, instances, first, indices, commands, setup.viewport, setup.scissor
    )
    merged = merged if instances == 1 and not indirect else None
    return DrawPlan(setup.target, setup.kept_colors, draw, implicit, setup.stores, merged)
