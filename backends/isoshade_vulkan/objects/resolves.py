"""Resolves integer images to sample 0 with a draw. A render pass may pick any sample: NVIDIA's is not 0."""

from isoshade import ir
from isoshade.backend import (
    Bindings,
    ColorState,
    Draw,
    Format,
    PipelineSpec,
    Program,
    RenderPass,
    Sampler,
    TargetLayout,
    TargetSpec,
)
from isoshade.ir.build import cast, components, element, load
from isoshade_vulkan.device.api import DestructionStack
from isoshade_vulkan.device.formats import resolves_by_draw
from isoshade_vulkan.objects.images import Samplers
from isoshade_vulkan.objects.memory import MemoryAllocator
from isoshade_vulkan.objects.passes import RenderPasses
from isoshade_vulkan.objects.pipelines import GraphicsPipeline
from isoshade_vulkan.objects.targets import Target
from isoshade_vulkan.spirv.binary import Multisampled

_VEC4 = ir.Vector(ir.FLOAT, 4)
_CORNERS = ((-1.0, -1.0, 0.0, 1.0), (3.0, -1.0, 0.0, 1.0), (-1.0, 3.0, 0.0, 1.0))


class Resolves(DestructionStack):
    def __init__(self, memory: MemoryAllocator, samplers: Samplers, passes: RenderPasses) -> None:
        super().__init__()
        self._memory, self._samplers, self._passes = memory, samplers, passes
        self._pipelines: dict[Format, GraphicsPipeline] = {}

    def target(self, spec: TargetSpec) -> Target:
        """A target, with the passes that must follow each of its own."""
        with Target(self._memory, self._passes, spec) as target:
            for number, format in enumerate(spec.layout.colors):
                if spec.layout.samples > 1 and resolves_by_draw(format):
                    target.resolves.append(self._resolve(target, spec, number))
        return target

    def _resolve(self, target: Target, spec: TargetSpec, number: int) -> RenderPass:
        format, area = spec.layout.colors[number], (0, 0, spec.width, spec.height)
        layout = TargetLayout((format,), False, 1)
        into = Target(
            self._memory,
            self._passes,
            spec._replace(layout=layout, colors=(spec.colors[number],), depth=None),
        )
        target.defer(into.destroy)
        draw = Draw(
            pipeline=self._pipelines.get(format) or self._make(layout),
            bindings=Bindings(textures=((target.images[number], Sampler("nearest", "clamp")),)),
            attributes=(),
            count=3,
            instances=1,
            first=0,
            indices=None,
            indirect=None,
            viewport=area,
            scissor=area,
        )
        return RenderPass(into, (None,), None, [draw], [b""])

    def _make(self, layout: TargetLayout) -> GraphicsPipeline:
        (format,), colors = layout.colors, (ColorState(None, "rgba"),)
        spec = PipelineSpec(
            _program(format.scalar), layout, (), colors, "triangles", None, None, False, (0, 0)
        )
        pipeline = GraphicsPipeline(self._memory.device, self._samplers, self._passes, spec)
        self.defer(pipeline.destroy)
        self._pipelines[format] = pipeline
        return pipeline


def _program(scalar: ir.Scalar) -> Program:
    """A triangle that covers the target, and `texel = source[pixel]` at sample 0."""
    index = ir.Variable("index", ir.INT, ir.Space.INPUT, builtin=ir.Builtin.VERTEX_INDEX)
    position = ir.Variable("position", _VEC4, ir.Space.OUTPUT, builtin=ir.Builtin.POSITION)
    corner = element(ir.Constant(ir.Array(_VEC4, 3), _CORNERS), load(index))

    pixel = ir.Variable("pixel", _VEC4, ir.Space.INPUT, builtin=ir.Builtin.FRAG_COORD)
    source = ir.Variable("source", Multisampled("2d", scalar), ir.Space.TEXTURE, binding=1)
    texel = ir.Variable("texel", ir.Vector(scalar, 4), ir.Space.OUTPUT, location=0)
    at = cast("convert", components(load(pixel), 0, 1), ir.INT)
    sample = ir.TextureRead(texel.type, "fetch", source, (at, ir.Constant(ir.INT, 0)))
    modules = _module("vertex", position, corner, index), _module("fragment", texel, sample, pixel, source)
    return Program(modules, 0, (), (source,), ())


def _module(stage: ir.Stage, output: ir.Variable, value: ir.Expression, *read: ir.Variable) -> ir.Module:
    entry = ir.Function("resolve", (), None, (ir.Assign(load(output), value),))
    return ir.Module("resolve", stage, (*read, output), entry)
