"""Compiles the kernels of a draw, and runs their adjoints."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from isoshade import ir
from isoshade.api.buffer import Buffer
from isoshade.api.calls.draws import PipelineCore
from isoshade.api.device import Device
from isoshade.gradients import memory
from isoshade.gradients.draws.inputs import KeptInputs
from isoshade.gradients.draws.kernels import edges, layers, shading
from isoshade.gradients.draws.kernels import variant as given
from isoshade.gradients.draws.kernels.library import kernel_of, module_of
from isoshade.gradients.draws.kernels.variant import Variant
from isoshade.gradients.draws.kernels.vertices import shade_vertices
from isoshade.gradients.draws.movement import stores_vary
from isoshade.gradients.draws.outputs import OutputForm, Seed, in_kernels, inputs_of
from isoshade.gradients.draws.stages import link_stages
from isoshade.gradients.kernels.adjoint import AdjointKernel
from isoshade.raster.pipelines import TOPOLOGIES

_OF_PIXELS = shading.shade_pixels, edges.move_edges
_OF_FRAGMENTS = layers.shade_fragments, layers.move_outlines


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
        floats = module_of(shade_vertices, self._variant, "floats")
        self._in_vertices = _among(active, floats)
        self._vertex_adjoint = AdjointKernel(device, floats, self._in_vertices, self._exact)
        places = module_of(shade_vertices, self._variant, "places")
        self.moves = stores_vary(places, _among(active, places))
        # A depth from the shader moves the intersections.
        self.pulls_depths = self._variant.stages.writes_depth and state.depth_test is not None
        self.has_edges = self.moves or self.pulls_depths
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
        slots = kept.slots, kept.instances, pictures
        count = kept.slots * kept.instances * pictures
        vertices = memory.blank(device, (count * self._variant.stride,))
        inputs[given.vertices.name] = inputs[given.fixed_vertices.name] = vertices
        if words := self._variant.stages.word_count:
            inputs[given.vertex_words.name] = memory.blank(device, (count * words,), np.int32)
        self._shade_vertices.run(device, slots, inputs)
        if self._in_vertices:
            into = {**into, given.vertices.name: memory.zeros(device, len(vertices))}
        if self.pulls_depths:
            inputs[given.depth_pulls.name] = memory.blank(device, (size[0] * size[1] * pictures,))
            self._run(edges.pull_depths, forms, (*size, pictures), inputs)
        extent = (*size, pictures) if fragments is None else (fragments,)
        shade, move = _OF_PIXELS if fragments is None else _OF_FRAGMENTS
        self._pull_back(shade, forms, extent, inputs, into)
        if self.moves:
            only_vertices = {given.vertices.name: into[given.vertices.name]}
            self._pull_back(move, forms, extent, inputs, only_vertices)
        if self._in_vertices:
            seed_of_vertices = {given.vertices.name: into[given.vertices.name]}
            self._vertex_adjoint.run(
                slots, inputs, seed_of_vertices, {name: into[name] for name in self._in_vertices}
            )

    def _run(
        self,
        function: Callable[[Variant], None],
        forms: tuple[OutputForm, ...],
        size: tuple[int, ...],
        inputs: Mapping[str, Any],
    ) -> None:
        if (function, forms) not in self._built:
            self._built[function, forms] = kernel_of(self._device, self._module(function, forms), self._exact)
        self._built[function, forms].run(self._device, size, inputs)

    def _pull_back(
        self,
        function: Callable[[Variant], None],
        forms: tuple[OutputForm, ...],
        size: tuple[int, ...],
        inputs: Mapping[str, Any],
        into: Mapping[str, Buffer],
    ) -> None:
        if (function, forms) not in self._built:
            module = self._module(function, forms)
            active = _among(frozenset(into), module)
            self._built[function, forms] = AdjointKernel(self._device, module, active, self._exact), active
        adjoint, active = self._built[function, forms]
        if active:
            adjoint.run(size, inputs, {given.loss.name: self._one()}, {name: into[name] for name in active})

    def _module(self, function: Callable[[Variant], None], forms: tuple[OutputForm, ...]) -> ir.Module:
        outputs = in_kernels(forms)
        return module_of(function, replace(self._variant, outputs=outputs, has_depth_pulls=self.pulls_depths))

    def _one(self) -> Buffer:
        if given.loss not in self._built:
            self._built[given.loss] = self._device.buffer(np.ones(1, np.float32))
        one: Buffer = self._built[given.loss]
        return one


def _among(names: frozenset[str], module: ir.Module) -> frozenset[str]:
    return names & {
        each.name for each in module.variables if each.space in (ir.Space.UNIFORM, ir.Space.STORAGE)
    }
