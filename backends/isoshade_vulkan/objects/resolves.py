"""Resolves integer images to sample 0 with a draw. A render pass may pick any sample: NVIDIA's is not 0."""

from dataclasses import replace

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
        self._pipelines: dict[tuple[Format, bool], GraphicsPipeline] = {}  # by format, and whether layered

    def target(self, spec: TargetSpec) -> Target:
        """A target, with the passes that must follow each of its own."""
        with Target(self._memory, self._passes, spec) as target:
            for number, format in enumerate(spec.layout.colors):
                if spec.layout.samples > 1 and resolves_by_draw(format):
                    target.resolves.append(self._resolve(target, spec, number))
        return target

    def _resolve(self, target: Target, spec: TargetSpec, number: int) -> RenderPass:
        format, area = spec.layout.colors[number], (0, 0, spec.width, spec.height)
        layout, layered = TargetLayout((format,), False, 1), spec.pictures > 1
        into = Target(
            self._memory,
            self._passes,
            spec._replace(layout=layout, colors=(spec.colors[number],), depth=None),
        )
        target.defer(into.destroy)
        draw = Draw(
            pipeline=self._pipelines.get((format, layered)) or self._make(layout, layered),
            bindings=Bindings(textures=((target.images[number], Sampler("nearest", "clamp")),)),
            attributes=(),
            count=3,
            instances=spec.pictures,
            first=0,
            indices=None,
            indirect=None,
            viewport=area,
            scissor=area,
        )
        return RenderPass(into, (None,), None, [draw], [b""])

    def _make(self, layout: TargetLayout, layered: bool) -> GraphicsPipeline:
        (format,), colors = layout.colors, (ColorState(None, "rgba"),)
        spec = PipelineSpec(
            _program(format.scalar, layered), layout, (), colors, "triangles", None, None, False, (0, 0)
        )
        pipeline = GraphicsPipeline(self._memory.device, self._samplers, self._passes, spec)
        self.defer(pipeline.destroy)
        self._pipelines[format, layered] = pipeline
        return pipeline


def _program(scalar: ir.Scalar, layered: bool) -> Program:
    """A triangle that covers the target, and `texel = source[pixel]` at sample 0.

    If `layered`, each instance does that for the layer of its number.
    """
    index = ir.Variable("index", ir.INT, ir.Space.INPUT, builtin=ir.Builtin.VERTEX_INDEX)
    position = ir.Variable("position", _VEC4, ir.Space.OUTPUT, builtin=ir.Builtin.POSITION)
    corner = element(ir.Constant(ir.Array(_VEC4, 3), _CORNERS), load(index))

    pixel = ir.Variable("pixel", _VEC4, ir.Space.INPUT, builtin=ir.Builtin.FRAG_COORD)
    source = ir.Variable(
        "source", Multisampled("array" if layered else "2d", scalar), ir.Space.TEXTURE, binding=1
    )
    texel = ir.Variable("texel", ir.Vector(scalar, 4), ir.Space.OUTPUT, location=0)
    at = cast("convert", components(load(pixel), 0, 1), ir.INT)
    outputs: dict[ir.Variable, ir.Expression] = {position: corner}
    vertex_inputs, fragment_inputs = [index], [pixel, source]
    if layered:
        instance = ir.Variable("instance", ir.INT, ir.Space.INPUT, builtin=ir.Builtin.INSTANCE_INDEX)
        layer = ir.Variable("layer", ir.INT, ir.Space.OUTPUT, builtin=ir.Builtin.LAYER)
        sent = ir.Variable("picture", ir.INT, ir.Space.OUTPUT, location=0, interpolation="flat")
        received = replace(sent, space=ir.Space.INPUT)
        outputs |= {layer: load(instance), sent: load(instance)}
        vertex_inputs.append(instance)
        fragment_inputs.append(received)
        at = ir.Construct(ir.Vector(ir.INT, 3), (at, load(received)))
    sample = ir.TextureRead(texel.type, "fetch", source, (at, ir.Constant(ir.INT, 0)))
    modules = _module("vertex", vertex_inputs, outputs), _module("fragment", fragment_inputs, {texel: sample})
    return Program(modules, 0, (), (source,), ())


def _module(stage: ir.Stage, read: list[ir.Variable], outputs: dict[ir.Variable, ir.Expression]) -> ir.Module:
    body = tuple(ir.Assign(load(output), value) for output, value in outputs.items())
    return ir.Module("resolve", stage, (*read, *outputs), ir.Function("resolve", (), None, body))
