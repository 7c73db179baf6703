"""A pipeline's kernels. They are compiled when a draw shows the formats and samplers of its textures."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

from isoshade import ir
from isoshade.backend import DEPTH, Handle, PipelineSpec, Program, Topology
from isoshade.lang import reflection
from isoshade.operations import sequence_type
from isoshade.raster.images import STENCIL
from isoshade.raster.kernel_cache import KernelCache
from isoshade.raster.kernels import bins, cover, tiles
from isoshade.raster.kernels.assembly import Origin
from isoshade.raster.kernels.lines import Line
from isoshade.raster.kernels.memory import zero_of
from isoshade.raster.kernels.points import Point
from isoshade.raster.kernels.sampling import ImageAccess
from isoshade.raster.kernels.texels import codec_for
from isoshade.raster.kernels.triangles import Triangle
from isoshade.raster.kernels.uniforms import LAUNCH_BLOCK, ONLY_DRAW_BLOCK, UniformBlock, launch
from isoshade.raster.kernels.variant import SAMPLES, Attachment, Draws, Shared, Tiling, Variant
from isoshade.raster.linking.discards import discards
from isoshade.raster.linking.modules import lowered, program_of
from isoshade.raster.linking.stages import (
    FIRST_COLOR,
    Resources,
    VaryingLists,
    color_outputs,
    link_stages,
    stores,
    writes_depth,
)

# The shape, its corners, and how many vertices further on the next one starts.
TOPOLOGIES: dict[Topology, tuple[type, int, int]] = {
    "points": (Point, 1, 1),
    "lines": (Line, 2, 2),
    "line_strip": (Line, 2, 1),
    "triangles": (Triangle, 3, 3),
    "triangle_strip": (Triangle, 3, 1),
}
_STAGED_BYTES = 13 << 10  # with the marks and the counts, this fits the 16 KiB that every driver has
_VECTOR_BATCH = 32  # staged in several turns: a pixel whose primitive is no longer staged must assemble it
_LEADER = sequence_type([ir.UINT64, ir.INT])
# A vertex shader with fewer operations runs again for each use, which is quicker than saving its results.
_COSTLY_OPERATIONS = 2000


class Usage(NamedTuple):
    """What tells one set of a pipeline's kernels from another."""

    draws: Draws
    is_indexed: bool
    accesses: tuple[ImageAccess, ...]


class Pipeline:
    def __init__(self, spec: PipelineSpec, tiling: Tiling, cache: KernelCache) -> None:
        self.spec, self.tiling = spec, tiling
        self._cache = cache
        self._taken: list[str] = []  # the keys of its kernels in the cache
        self.shape, self.corners, self.stride = TOPOLOGIES[spec.topology]
        vertex, fragment = spec.program.modules
        self.vertex_stores = stores(vertex)
        self.has_vertex_pass = self.vertex_stores or _operations_in(vertex.entry, {}) > _COSTLY_OPERATIONS
        # An opaque draw leaves each sample with the values of one fragment, which can be found unshaded.
        has_winner = spec.depth_test is None or (
            spec.depth_write and spec.depth_test in ("less", "less_equal", "greater", "greater_equal")
        )
        self.is_opaque = has_winner and not (
            any(state.blend for state in spec.colors)
            or spec.stencil
            or discards(*fragment.entry.body)
            or writes_depth(fragment)
            or stores(fragment)
        )
        varyings, shape = VaryingLists(fragment), reflection.type_of(self.shape)
        self.vertex_bytes = 4 * (5 + sum(varyings.counts))
        corners = ir.Array(varyings.type, self.corners)
        self.staged_type = _bounded(sequence_type([reflection.type_of(Origin), shape, corners]))
        self.huge_type = _bounded(sequence_type([ir.INT, shape]))
        most_staged = _VECTOR_BATCH if tiling.is_vector else tiling.threads
        self.batch = min(most_staged, _STAGED_BYTES // ir.padded(self.staged_type)[0])
        self._kernels: dict[Usage, Kernels] = {}

    @cached_property
    def _description(self) -> object:
        """All that its kernels depend on, in a form whose text is the same in every process."""
        program = self.spec.program
        bound = [
            (each.binding, each.written) for each in (*program.buffers, *program.textures, *program.images)
        ]
        return [*map(ir.digest, program.modules), bound, self.spec[1:], self.tiling]

    def primitives_in(self, vertices: int) -> int:
        return max((vertices - self.corners) // self.stride + 1, 0)

    def kernels(self, usage: Usage) -> "Kernels":
        if usage not in self._kernels:
            self._kernels[usage] = Kernels(self, usage)
        return self._kernels[usage]

    def take_kernel(self, variant: object, link: Callable[[], Program]) -> Handle:
        """The text of `variant` tells the kernel from the pipeline's others."""
        key = repr((variant, self._description))
        kernel = self._cache.take(key, link)
        self._taken.append(key)
        return kernel

    def give_back_kernels(self) -> None:
        while self._taken:
            self._cache.give_back(self._taken.pop())


class Kernels:
    """All have one block of uniforms: the launch; any only draw; the attachments; and then either the
    address of a table, or the draw's resources and its own uniforms.
    """

    def __init__(self, pipeline: Pipeline, usage: Usage) -> None:
        self._compiled: dict[tuple[Callable[[Variant], None], bool], Handle] = {}
        self.usage = usage
        self.has_vertex_pass = pipeline.has_vertex_pass and usage.draws != "indirect"
        self._pipeline = pipeline
        spec, has_table = pipeline.spec, usage.draws == "table"
        self._block = block = UniformBlock(LAUNCH_BLOCK if has_table else ONLY_DRAW_BLOCK)
        self._colors, self._depth, self._stencil = _attachments(spec, block)
        self._resources = Resources(spec, usage.accesses, _table_entry() if has_table else block, has_table)
        self.entry_packer = self._resources.packer
        self.packer = block.packer() if has_table else self._resources.packer
        self._rows = block.add("table", ir.UINT64) if has_table else launch.rows

    def handle(self, function: Callable[[Variant], None], is_binned: bool) -> Handle:
        def link() -> Program:
            entry = lowered(function, replace(self._variant, is_binned=is_binned))
            return program_of(entry, self._block, (pipeline.tiling.width, pipeline.tiling.height, 1))

        pipeline = self._pipeline
        if (function, is_binned) not in self._compiled:
            variant = function.__name__, is_binned, self.usage
            self._compiled[function, is_binned] = pipeline.take_kernel(variant, link)
        return self._compiled[function, is_binned]

    @cached_property
    def _variant(self) -> Variant:
        pipeline, spec = self._pipeline, self._pipeline.spec
        stages = link_stages(spec, self._resources)
        inputs = [each.type for each in stages.fragment.parameters[: 5 if stages.has_derivatives else 2]]
        shared = Shared(
            _shared("total", ir.INT, 1),
            _shared("counts", ir.INT, bins.MOST_SUMMARY_WORDS),
            _shared("marks", ir.UINT, tiles.mark_words(pipeline.tiling, pipeline.batch)),
            _shared("staged", pipeline.staged_type, pipeline.batch),
            _shared("huge", pipeline.huge_type, cover.MOST_HUGE),
            _shared("leaders", _LEADER, pipeline.tiling.most_pixels * spec.layout.samples),
        )
        return Variant(
            shape=pipeline.shape,
            corners=pipeline.corners,
            is_strip=pipeline.stride < pipeline.corners,
            is_indexed=self.usage.is_indexed,
            draws=self.usage.draws,
            rows=self._rows,
            has_vertex_pass=self.has_vertex_pass,
            vertex_bytes=pipeline.vertex_bytes,
            is_opaque=pipeline.is_opaque,
            is_binned=True,
            flat_from_last=spec.flat_from_last,
            cull=spec.cull,
            depth_test=spec.depth_test,
            depth_write=spec.depth_write,
            depth_bias=spec.depth_bias,
            samples=SAMPLES[spec.layout.samples],
            colors=self._colors,
            depth=self._depth,
            stencil=self._stencil if spec.stencil else None,
            stencil_sides=spec.stencil,
            blend_constant=spec.blend_constant,
            stages=stages,
            tiling=pipeline.tiling,
            batch=pipeline.batch,
            shared=shared,
            no_inputs=zero_of(sequence_type(inputs)),
        )


def _table_entry() -> UniformBlock:
    block = UniformBlock()
    block.add("viewport", ir.Vector(ir.FLOAT, 4))
    block.add("scissor", ir.Vector(ir.INT, 4))
    block.add("indices", ir.UINT64)
    return block


def _attachments(
    spec: PipelineSpec, block: UniformBlock
) -> tuple[tuple[Attachment, ...], Attachment | None, Attachment | None]:
    """The colours, the depth and the stencil."""
    layout = spec.layout
    planes = []
    for number, format in enumerate((*layout.colors, *[DEPTH] * layout.depth, *[STENCIL] * layout.stencil)):
        clear_texel, address = block.add("clear", ir.Vector(ir.UINT, 4)), block.add("samples", ir.UINT64)
        planes.append(Attachment(1 << number, codec_for(format), layout.samples, address, clear_texel, None))
    for result, output in enumerate(color_outputs(spec.program.modules[1]), FIRST_COLOR):
        assert output.location is not None
        plane, state = planes[output.location], spec.colors[output.location]
        channels = "rgba"[: plane.codec.format.channels]
        kept = "".join(channel for channel in channels if channel not in state.mask)
        if kept != channels:
            kept_bits = plane.codec.bits_of(kept) if kept else None
            planes[output.location] = replace(plane, output=result, blend=state.blend, kept_bits=kept_bits)
    depth, stencil, *_ = *planes[len(layout.colors) :], None, None
    return tuple(planes[: len(layout.colors)]), depth, stencil


def _bounded(type: ir.Type) -> ir.Type:
    return sequence_type([ir.Vector(ir.INT, 4), type])


def _shared(name: str, element: ir.Type, length: int) -> Any:
    return ir.Variable(name, ir.Array(element, length), ir.Space.SHARED)


def _operations_in(function: ir.Function, known: dict[ir.Function, float]) -> float:
    """With every call inlined. A loop may be any amount."""
    if function not in known:
        total = 0.0
        for node in ir.walk(*function.body):
            if isinstance(node, ir.Call | ir.Invoke):
                total += _operations_in(node.function, known)
            elif isinstance(node, ir.Operation):
                total += ir.size_of(node.type)
            elif isinstance(node, ir.Loop):
                total = inf
        known[function] = total
    return known[function]
