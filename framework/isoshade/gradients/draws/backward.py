"""Compiles the kernels of a draw, and runs their adjoints."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import ceil, prod
from typing import Any

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.calls.draws import PipelineCore
from isoshade.api.device import Device
from isoshade.gradients import memory
from isoshade.gradients.draws.inputs import KeptInputs
from isoshade.gradients.draws.kernels import edges, layers, scanning, shading
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.kernels.library import invocation, kernel_of, module_of
from isoshade.gradients.draws.kernels.variant import Variant
from isoshade.gradients.draws.kernels.vertices import shade_vertices
from isoshade.gradients.draws.movement import varying_stores
from isoshade.gradients.draws.outputs import OutputForm, Seed, in_kernels, inputs_of
from isoshade.gradients.draws.stages import link_stages
from isoshade.gradients.kernels.adjoint import AdjointKernel, Options
from isoshade.gradients.kernels.spool import Spool
from isoshade.gradients.kernels.sums import SummedRun, Sums, run_summed
from isoshade.gradients.kernels.tiles import TILE, in_tiles
from isoshade.gradients.kernels.words import MOST_INVOCATIONS, DerivedKernel, compiled, invocation_number
from isoshade.raster.pipelines import TOPOLOGIES

ROUND_WORDS = 5 << 20  # of shaded vertices, at a time
_WORKGROUPS: dict[Callable[[Variant], None], tuple[int, int, int]] = {
    shading.shade_pixels: TILE,
    edges.pull_depths: TILE,
    scanning.find_edges: (scanning.BAND, 1, 1),
    scanning.move_edges: (scanning.BAND, 1, 1),
}


def kernels_for(
    device: Device, pipeline: PipelineCore, kept: KeptInputs, flips_y: bool, active: frozenset[str]
) -> "DrawKernels":
    key = DrawKernels, kept.forms, kept.indexing, flips_y, active
    if key not in pipeline.derived:
        pipeline.derived[key] = DrawKernels(device, pipeline, kept, flips_y, active)
    kernels: DrawKernels = pipeline.derived[key]
    return kernels


class DrawKernels:
    """For one choice of active inputs. `moves` says whether those change where the primitives lie."""

    def __init__(
        self, device: Device, pipeline: PipelineCore, kept: KeptInputs, flips_y: bool, active: frozenset[str]
    ) -> None:
        linked, state = pipeline.linked, pipeline.state
        _, corners, stride = TOPOLOGIES[state.topology]
        self._device, self._exact = device, linked.exact
        self._variant = Variant(
            stages=link_stages(linked, kept.forms, flips_y and linked.gl_clip_space),
            corners=corners,
            is_strip=stride < corners,
            indexing=kept.indexing,
            flat_from_last=state.provoking_vertex == "last",
            gl_clip_space=linked.gl_clip_space,
            flips_y=flips_y,
            depth_test=state.depth_test,
            depth_write=state.depth_write and state.depth_test is not None,
        )
        self._shade_vertices = kernel_of(device, module_of(shade_vertices, self._variant, "all"))
        floats = module_of(
            shade_vertices, replace(self._variant, varies=(True,) * self._variant.floats), "changes"
        )
        self._in_vertices = _among(active, floats)
        self._variant = replace(self._variant, varies=varying_stores(floats, self._in_vertices))
        changes = module_of(shade_vertices, self._variant, "changes")
        self._vertex_adjoint = AdjointKernel(device, changes, self._in_vertices, self._exact)
        self.moves = bool(self._variant.moving)
        # A depth from the shader moves the intersections.
        self.pulls_depths = self._variant.stages.writes_depth and state.depth_test is not None
        self.has_edges = self.moves or self.pulls_depths
        self._by_vertex = frozenset(each.name for each in linked.attributes if not each.per_instance)
        self._by_picture = kept.forms.each
        self._variants: dict[tuple[OutputForm, ...], Variant] = {}
        self._built: dict[object, Any] = {}

    def run(
        self,
        kept: KeptInputs,
        of_the_pass: Mapping[str, Any],
        seeds: Mapping[OutputForm, Seed],
        into: Mapping[str, Buffer],
        fragments: int | None = None,
    ) -> None:
        """Adds to the adjoints of the active inputs. A draw that blends gives the number of its fragments."""
        device, forms, inputs = self._device, tuple(seeds), {**kept.values, **of_the_pass}
        pictures, size = inputs[given.pictures.name], inputs[given.size.name]
        inputs |= inputs_of(seeds.values())
        stride = 4 * self._variant.vectors
        # Each round also costs as much as its largest adjoint, so it may take as much memory.
        room = max(ROUND_WORDS, *map(memory.words_in_buffer, into.values()))
        slots = kept.slots * kept.instances
        most = max(min(room // (slots * stride), MOST_INVOCATIONS // prod(in_tiles((*size, 1)))), 1)
        step = ceil(pictures / ceil(pictures / most))  # rounds of one size, since each clears the same sums
        vertices = memory.blank(device, (step * slots * stride,))
        inputs[given.vertices.name] = vertices
        if words := self._variant.stages.word_count:
            inputs[given.vertex_words.name] = memory.blank(device, (step * slots * words,), np.int32)
        if self.pulls_depths:
            inputs[given.depth_pulls.name] = memory.blank(device, (size[0] * size[1] * pictures,))
        for first in range(0, pictures, step):
            count = min(step, pictures - first)
            inputs[given.in_round.name] = first, first + count
            extent = (*size, count) if fragments is None else (fragments,)
            self._run_round(forms, (slots * count,), extent, inputs, into)

    def _run_round(
        self,
        forms: tuple[OutputForm, ...],
        slots: tuple[int],
        extent: tuple[int, ...],
        inputs: Mapping[str, Any],
        into: Mapping[str, Buffer],
    ) -> None:
        self._shade_vertices.run(self._device, slots, inputs)
        of_vertices = {}
        if changes := len(self._variant.changes):
            room = len(inputs[given.vertices.name]) // (4 * self._variant.vectors)
            of_vertices[given.changes.name] = memory.zeros(self._device, room * changes)
        if self.pulls_depths:
            self._run(edges.pull_depths, forms, extent, inputs)
        runs = self._shading(forms, extent, inputs, {**into, **of_vertices})
        if self.moves:
            runs.append(self._moving(forms, extent, inputs))
        run_summed(self._device, runs, {**into, **of_vertices})
        if changes:
            self._vertex_adjoint.run(
                slots,
                inputs,
                of_vertices,
                {name: into[name] for name in self._in_vertices},
                self._unshared(inputs),
            )

    def _unshared(self, inputs: Mapping[str, Any]) -> frozenset[str]:
        """The attributes of which each slot has an element to itself, so that their adjoints need no sums."""
        if self._variant.indexing == "in order" or inputs[given.instances.name] > 1:
            return frozenset()
        return self._by_vertex if inputs[given.pictures.name] == 1 else self._by_vertex & self._by_picture

    def _run(
        self,
        function: Callable[[Variant], None],
        forms: tuple[OutputForm, ...],
        size: tuple[int, ...],
        inputs: Mapping[str, Any],
    ) -> None:
        if (function, forms) not in self._built:
            self._built[function, forms] = kernel_of(
                self._device, _module(function, self._writing(forms)), self._exact
            )
        self._built[function, forms].run(self._device, size, inputs)

    def _shading(
        self,
        forms: tuple[OutputForm, ...],
        size: tuple[int, ...],
        inputs: Mapping[str, Any],
        into: Mapping[str, Buffer],
    ) -> list[SummedRun]:
        """The run of the shading kernel's adjoint, unless that reads nothing which is active."""
        if (shading, forms) not in self._built:
            module = _module(
                layers.shade_fragments if _blends(forms) else shading.shade_pixels, self._writing(forms)
            )
            wanted = None if _blends(forms) else compiled(shading.is_shaded, self._writing(forms))
            options = Options(wanted, crowded={given.changes.name}, zeros={given.changes.name})
            active = _among(frozenset(into), module)
            self._built[shading, forms] = (
                AdjointKernel(self._device, module, active, self._exact, options),
                active,
            )
        adjoint, active = self._built[shading, forms]
        adjoints = {given.loss.name: self._one(), **{name: into[name] for name in active}}
        return [adjoint.prepared(size, inputs, adjoints)] if active else []

    def _moving(
        self, forms: tuple[OutputForm, ...], size: tuple[int, ...], inputs: Mapping[str, Any]
    ) -> SummedRun:
        """Finds the edges, and gives the run that moves them."""
        if (edges, forms) not in self._built:
            self._built[edges, forms] = self._edge_kernel(forms)
        sums, spool, kernel = self._built[edges, forms]
        if not _blends(forms):
            size, hidden = scanning.in_strips(size)
            hidden[given.edges.name] = memory.blank(self._device, (prod(size),), np.int32)
            inputs = {**inputs, **hidden}
            self._run(scanning.find_edges, forms, size, inputs)
        return SummedRun(sums, kernel, size, {**inputs, **spool.inputs(self._device, size)})

    def _edge_kernel(self, forms: tuple[OutputForm, ...]) -> tuple[Sums, Spool, DerivedKernel]:
        device, variant, number = self._device, self._writing(forms), invocation_number(invocation)
        sums = Sums(device, number, self._exact, is_wide=True)
        spool = Spool(sums, given.changes.name, variant.corners, len(variant.moving))
        move = layers.move_outlines if _blends(forms) else scanning.move_edges
        module = _module(move, replace(variant, add_to_vertices=spool.add))
        entry = sums.entry(spool.entry(module.entry, number), skips=False)
        return sums, spool, DerivedKernel(device, module, entry, self._exact)

    def _writing(self, forms: tuple[OutputForm, ...]) -> Variant:
        """The same object each time, so that the parts of one kernel share their variables."""
        if forms not in self._variants:
            self._variants[forms] = replace(
                self._variant, outputs=in_kernels(forms), has_depth_pulls=self.pulls_depths
            )
        return self._variants[forms]

    def _one(self) -> Buffer:
        if given.loss not in self._built:
            self._built[given.loss] = self._device.buffer(np.ones(1, np.float32))
        one: Buffer = self._built[given.loss]
        return one


def _module(function: Callable[[Variant], None], variant: Variant) -> ir.Module:
    return replace(module_of(function, variant), workgroup=_WORKGROUPS.get(function))


def _blends(forms: tuple[OutputForm, ...]) -> bool:
    return any(form.blend for form in forms)


def _among(names: frozenset[str], module: ir.Module) -> frozenset[str]:
    return names & {
        each.name for each in module.variables if each.space in (ir.Space.UNIFORM, ir.Space.STORAGE)
    }
