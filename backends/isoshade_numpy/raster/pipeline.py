"""A draw from start to end, and the order of its steps for each batch of fragments."""

import numpy as np

from isoshade.backend import Draw, PipelineSpec
from isoshade.ir import Builtin, Variable
from isoshade_numpy.arrays import Array, Turns, pick, stable_order
from isoshade_numpy.raster import colors
from isoshade_numpy.raster.clipping import clip
from isoshade_numpy.raster.coverage import Fragments, fragments
from isoshade_numpy.raster.depth import DepthTest, Samples
from isoshade_numpy.raster.shapes import SAMPLES, Shapes
from isoshade_numpy.raster.stencil import passing_both_tests
from isoshade_numpy.raster.target import Target
from isoshade_numpy.raster.vertices import meshes
from isoshade_numpy.shading.stage import CompiledStage, ResourceValues
from isoshade_numpy.shading.values import Value
from isoshade_numpy.texels import saturated


class Pipeline:
    def __init__(self, spec: PipelineSpec) -> None:
        self._spec = spec
        self._vertex, self._fragment = (
            CompiledStage(module, spec.program) for module in spec.program.modules
        )
        outputs = self._fragment.outputs
        self._depth_output = next((each for each in outputs if each.builtin is Builtin.FRAG_DEPTH), None)
        self._test = DepthTest(spec.depth_test, spec.depth_write) if spec.depth_test else None
        self._blends = any(state.blend for state in spec.colors)
        # Hidden fragments must be shaded too if the shader stores or gives the depth, or for the stencil.
        self._skips_hidden = not (self._fragment.stores or self._depth_output or spec.stencil)
        self._tests_early = self._skips_hidden and not self._fragment.discards

    def draw(self, draw: Draw, records: list[bytes], target: Target) -> None:
        """Draws that differ only in their uniforms share batches, in which each lane has its own."""
        stages = self._vertex, self._fragment
        joined = len(records) if all(stage.joins_draws for stage in stages) and not draw.indirect else 1
        for first in range(0, len(records), joined):
            vertex, fragment = (
                stage.bind(records[first : first + joined], draw.bindings) for stage in stages
            )
            for mesh in meshes(self._spec, self._vertex, vertex, draw):
                shapes = Shapes(clip(mesh, draw.viewport), self._spec, draw.viewport)
                for batch in fragments(shapes, draw.scissor, target.samples, self._fragment.width):
                    self._paint(shapes, batch, fragment, target)

    def _paint(self, shapes: Shapes, batch: Fragments, bound: ResourceValues, target: Target) -> None:
        overlapping = batch.primitive.ndim > 0
        samples = self._samples(shapes, batch, target)
        if self._skips_hidden:
            samples = self._may_pass(samples, target)
        if self._tests_early:
            samples = self._test_depth(samples, target, overlapping)
        if not len(samples.address) or (self._tests_early and not self._fragment.outputs):
            return
        batch, samples = _only_needed(batch, samples, target.samples)
        outputs, discarded = self._shade(shapes, batch, bound)
        if not self._tests_early:
            samples = samples.where(~_by_sample(discarded, samples))
            if self._depth_output:
                samples = samples._replace(
                    depth=_by_sample(saturated(outputs[self._depth_output][0]), samples)
                )
            if self._spec.stencil:
                samples = samples.by_address()
                is_front = _by_sample(pick(shapes.front, batch.primitive), samples)
                samples = self._shown(passing_both_tests(self._spec, samples, is_front, target), overlapping)
            else:
                samples = samples if self._skips_hidden else self._may_pass(samples, target)
                samples = self._test_depth(samples, target, overlapping)
        for variable, value in outputs.items():
            if variable.location is not None and len(samples.address):
                attachment, state = target.colors[variable.location], self._spec.colors[variable.location]
                color = [_by_sample(leaf, samples) for leaf in value]
                colors.write(
                    attachment,
                    state,
                    self._spec.blend_constant,
                    samples.address,
                    color,
                    overlapping and self._blends,
                )

    def _samples(self, shapes: Shapes, batch: Fragments, target: Target) -> Samples:
        fragment, address = None, batch.y * target.width + batch.x
        if target.pictures > 1:
            address += pick(shapes.layers, batch.primitive) * target.width * target.height
        across = down = 0.5
        if target.samples > 1:
            covered = np.arange(len(address) * 4) if batch.covered is None else np.flatnonzero(batch.covered)
            fragment, sample = covered >> 2, covered & 3
            address = address[fragment] * 4 + sample
            if self._test and batch.covered is not None:
                across, down = (each[sample] for each in SAMPLES[4].T)
        if not self._test or self._depth_output:
            return Samples(fragment, address, np.float32(0))
        at = batch if fragment is None else batch.take(fragment)
        return Samples(fragment, address, shapes.depth(at.primitive, at.x + across, at.y + down))

    def _may_pass(self, samples: Samples, target: Target) -> Samples:
        return (
            self._test.may_pass(samples, target.depth.samples[:, 0])
            if self._test and target.depth
            else samples
        )

    def _test_depth(self, samples: Samples, target: Target, overlapping: bool) -> Samples:
        """Tests and writes depth, and leaves the samples that will show."""
        if overlapping:
            samples = samples.by_address()
        if self._test and target.depth:
            samples = self._test.run(samples, target.depth.samples[:, 0], overlapping)
        return self._shown(samples, overlapping)

    def _shown(self, samples: Samples, overlapping: bool) -> Samples:
        """Without blending, only the last at each address is."""
        return samples.where(Turns(samples.address).last) if overlapping and not self._blends else samples

    def _shade(
        self, shapes: Shapes, batch: Fragments, bound: ResourceValues
    ) -> tuple[dict[Variable, Value], Array]:
        """The outputs of each fragment, and whether it was discarded."""
        stage, helpers = self._fragment, None
        own: Array = slice(None)
        if bound.quads:
            batch, own = _in_quads(batch)
            helpers = np.ones(len(batch.x), bool)
            helpers[own] = False
        inputs = shapes.inputs(stage.inputs, batch.primitive, batch.x, batch.y)
        draws = shapes.draws[batch.primitive] if bound.draws > 1 else None
        lanes = stage.run(bound, len(batch.x), inputs, draws, helpers)
        outputs: dict[Variable, Value] = {v: [pick(leaf, own) for leaf in lanes[v]] for v in stage.outputs}
        return outputs, lanes.wave.discarded[own]


def _by_sample(leaf: Array, samples: Samples) -> Array:
    return leaf if samples.fragment is None else pick(leaf, samples.fragment)


def _only_needed(batch: Fragments, samples: Samples, in_pixel: int) -> tuple[Fragments, Samples]:
    """Leaves out the fragments that have no sample left."""
    if samples.fragment is None:
        return batch, samples
    if in_pixel == 1:
        return batch.take(samples.fragment), samples._replace(fragment=None)
    needed = np.zeros(len(batch.x), bool)
    needed[samples.fragment] = True
    return batch.take(np.flatnonzero(needed)), samples._replace(
        fragment=(needed.cumsum() - 1)[samples.fragment]
    )


def _in_quads(batch: Fragments) -> tuple[Fragments, Array]:
    """All four pixels of each 2x2 square that a primitive touches, and where the fragments are among them."""
    keys = batch.primitive << 26 | (batch.y >> 1) << 13 | batch.x >> 1
    order = stable_order(keys)
    opens = Turns(keys[order]).first
    quad = np.empty_like(order)
    quad[order] = opens.cumsum() - 1
    primitive, x, y, _ = batch.take(order[opens].repeat(4))
    corner = np.arange(len(x))
    squares = Fragments(primitive, x & ~1 | corner & 1, y & ~1 | corner >> 1 & 1)
    return squares, quad * 4 + (batch.y & 1) * 2 + (batch.x & 1)
