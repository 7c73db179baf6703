"""Graphics and compute pipelines."""

from collections.abc import Callable
from functools import partial

from isoshade.backend import ColorState, PipelineSpec, Program, Stencil
from isoshade.errors import Unsupported
from isoshade.ir import Module, Space, scalar_of, size_of
from isoshade_vulkan import spirv
from isoshade_vulkan.device.api import NULL, CData, DestructionStack, array, ffi, lib, new, structs
from isoshade_vulkan.device.calls import Raw, raw
from isoshade_vulkan.device.formats import color_format
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.objects.descriptors import DescriptorSets
from isoshade_vulkan.objects.images import Samplers
from isoshade_vulkan.objects.passes import RenderPasses

QUICK_CODE_BYTES = 16 << 10  # of SPIR-V, which a driver compiles in about the time of a frame

_TOPOLOGIES = {
    "points": lib.VK_PRIMITIVE_TOPOLOGY_POINT_LIST,
    "lines": lib.VK_PRIMITIVE_TOPOLOGY_LINE_LIST,
    "line_strip": lib.VK_PRIMITIVE_TOPOLOGY_LINE_STRIP,
    "triangles": lib.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST,
    "triangle_strip": lib.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP,
}
_CULLING = {
    None: lib.VK_CULL_MODE_NONE,
    "back": lib.VK_CULL_MODE_BACK_BIT,
    "front": lib.VK_CULL_MODE_FRONT_BIT,
}
_COMPARISONS = {
    None: lib.VK_COMPARE_OP_ALWAYS,
    "never": lib.VK_COMPARE_OP_NEVER,
    "less": lib.VK_COMPARE_OP_LESS,
    "equal": lib.VK_COMPARE_OP_EQUAL,
    "less_equal": lib.VK_COMPARE_OP_LESS_OR_EQUAL,
    "greater": lib.VK_COMPARE_OP_GREATER,
    "not_equal": lib.VK_COMPARE_OP_NOT_EQUAL,
    "greater_equal": lib.VK_COMPARE_OP_GREATER_OR_EQUAL,
    "always": lib.VK_COMPARE_OP_ALWAYS,
}
_STENCIL_OPERATIONS = {
    "keep": lib.VK_STENCIL_OP_KEEP,
    "zero": lib.VK_STENCIL_OP_ZERO,
    "replace": lib.VK_STENCIL_OP_REPLACE,
    "invert": lib.VK_STENCIL_OP_INVERT,
    "increment": lib.VK_STENCIL_OP_INCREMENT_AND_CLAMP,
    "decrement": lib.VK_STENCIL_OP_DECREMENT_AND_CLAMP,
    "increment_wrap": lib.VK_STENCIL_OP_INCREMENT_AND_WRAP,
    "decrement_wrap": lib.VK_STENCIL_OP_DECREMENT_AND_WRAP,
}


class Pipeline(DestructionStack):
    """Uniforms are `push_size` bytes of push constants, or a block of `block_size` bytes. One is 0."""

    raw: Raw
    _without_push_constants: "Callable[[], Pipeline]"

    def __init__(self, device: Device, samplers: Samplers, program: Program, point: int, push: bool) -> None:
        super().__init__()
        self.program = program
        self._code_bytes = 0
        self._device, self.point = device, point
        self.uses_images = bool(program.textures or program.images)
        self.stores = any(variable.written for variable in (*program.buffers, *program.images))
        self.stages = sum(map(_stage_bit, program.modules))
        self.push_size = program.uniform_size if push and program.uniform_size <= spirv.PUSH_BYTES else 0
        self.block_size = program.uniform_size - self.push_size
        # Push constants are part of a command buffer, so a recording uses this variant, which has none.
        self.replayable: Pipeline | None = None
        self.sets: DescriptorSets | None = None
        with self:
            if self.block_size or program.buffers or self.uses_images:
                self.sets = DescriptorSets(device, samplers, program, self.stages, self.block_size > 0)
                self.defer(self.sets.destroy)
            sets = [self.sets.layout] if self.sets else []
            ranges = [(self.stages, 0, self.push_size)] if self.push_size else []
            self._layout = device.make(
                self,
                "PipelineLayout",
                setLayoutCount=len(sets),
                pSetLayouts=array("VkDescriptorSetLayout", sets),
                pushConstantRangeCount=len(ranges),
                pPushConstantRanges=array("VkPushConstantRange", ranges),
            )
            self.layout = raw(self._layout)

    @property
    def compiles_quickly(self) -> bool:
        return self._code_bytes <= QUICK_CODE_BYTES

    def compile_replayable(self) -> None:
        """Compiles the same pipeline with a uniform buffer in place of push constants."""
        self.replayable = self._without_push_constants()
        self.defer(self.replayable.destroy)

    def _stage(self, module: Module) -> CData:
        code = spirv.emit(module, push=self.push_size > 0, strict_floats=self._device.traits.strict_floats)
        self._code_bytes += len(code)
        words = ffi.from_buffer("uint32_t[]", code)
        return new(
            "PipelineShaderStageCreateInfo",
            stage=_stage_bit(module),
            module=self._device.make(self, "ShaderModule", codeSize=len(code), pCode=words),
            pName=ffi.new("char[]", b"main"),
        )


class Kernel(Pipeline):
    def __init__(self, device: Device, samplers: Samplers, program: Program, push: bool = True) -> None:
        super().__init__(device, samplers, program, lib.VK_PIPELINE_BIND_POINT_COMPUTE, push)
        self._without_push_constants = partial(Kernel, device, samplers, program, push=False)
        with self:
            stage = self._stage(program.modules[0])
            info = new("ComputePipelineCreateInfo", stage=stage[0], layout=self._layout)
            self.raw = raw(device.adopt(self, "Pipeline", lib.vkCreateComputePipelines, NULL, 1, info))


class GraphicsPipeline(Pipeline):
    def __init__(
        self, device: Device, samplers: Samplers, passes: RenderPasses, spec: PipelineSpec, push: bool = True
    ) -> None:
        _check(device, spec)
        super().__init__(device, samplers, spec.program, lib.VK_PIPELINE_BIND_POINT_GRAPHICS, push)
        self._without_push_constants = partial(GraphicsPipeline, device, samplers, passes, spec, push=False)
        dynamic = [lib.VK_DYNAMIC_STATE_VIEWPORT, lib.VK_DYNAMIC_STATE_SCISSOR]
        with self:
            stages = [self._stage(module) for module in spec.program.modules]
            info = new(
                "GraphicsPipelineCreateInfo",
                stageCount=len(stages),
                pStages=structs("PipelineShaderStageCreateInfo", stages),
                pVertexInputState=_vertex_input(spec),
                pInputAssemblyState=new(
                    "PipelineInputAssemblyStateCreateInfo", topology=_TOPOLOGIES[spec.topology]
                ),
                pViewportState=new("PipelineViewportStateCreateInfo", viewportCount=1, scissorCount=1),
                pRasterizationState=_rasterization(spec, device.traits.bresenham),
                pMultisampleState=new(
                    "PipelineMultisampleStateCreateInfo", rasterizationSamples=spec.layout.samples
                ),
                pDepthStencilState=new(
                    "PipelineDepthStencilStateCreateInfo",
                    depthTestEnable=spec.depth_test is not None,
                    depthWriteEnable=spec.depth_test is not None and spec.depth_write,
                    depthCompareOp=_COMPARISONS[spec.depth_test],
                    stencilTestEnable=spec.stencil is not None,
                    **dict(zip(("front", "back"), map(_stencil, spec.stencil or ()), strict=False)),
                ),
                pColorBlendState=new(
                    "PipelineColorBlendStateCreateInfo",
                    attachmentCount=len(spec.colors),
                    blendConstants=spec.blend_constant,
                    pAttachments=array("VkPipelineColorBlendAttachmentState", [*map(_blending, spec.colors)]),
                ),
                pDynamicState=new(
                    "PipelineDynamicStateCreateInfo",
                    dynamicStateCount=len(dynamic),
                    pDynamicStates=array("VkDynamicState", dynamic),
                ),
                layout=self._layout,
                renderPass=passes.compatible(spec.layout),
            )
            self.raw = raw(device.adopt(self, "Pipeline", lib.vkCreateGraphicsPipelines, NULL, 1, info))


def _stage_bit(module: Module) -> int:
    return int(getattr(lib, f"VK_SHADER_STAGE_{module.stage.upper()}_BIT"))


def _check(device: Device, spec: PipelineSpec) -> None:
    """Refuses a pipeline that needs a Vulkan feature or limit which `DriverInfo` cannot express."""
    feature, limit = "independentBlend", "maxFragmentCombinedOutputResources"
    if len(set(spec.colors)) > 1 and feature not in device.traits.features:
        raise Unsupported(
            f"this Vulkan device cannot blend or mask a target's images differently ({feature})", feature
        )
    spaces = [variable.space for variable in spec.program.modules[1].variables]
    outputs = len(spec.colors) + spaces.count(Space.STORAGE) + spaces.count(Space.IMAGE)
    if outputs > (most := getattr(device.limits, limit)):
        raise Unsupported(
            f"a fragment shader has {outputs} colour images, storage buffers and storage images in all; "
            f"this Vulkan device allows {most} ({limit})",
            limit,
        )


def _vertex_input(spec: PipelineSpec) -> CData:
    bindings, attributes = [], []
    for number, (type, stride, per_instance) in enumerate(spec.attributes):
        rate = lib.VK_VERTEX_INPUT_RATE_INSTANCE if per_instance else lib.VK_VERTEX_INPUT_RATE_VERTEX
        bindings.append((number, stride, rate))
        attributes.append((number, number, color_format(size_of(type), f"{scalar_of(type)}32"), 0))
    return new(
        "PipelineVertexInputStateCreateInfo",
        vertexBindingDescriptionCount=len(bindings),
        pVertexBindingDescriptions=array("VkVertexInputBindingDescription", bindings),
        vertexAttributeDescriptionCount=len(attributes),
        pVertexAttributeDescriptions=array("VkVertexInputAttributeDescription", attributes),
    )


def _rasterization(spec: PipelineSpec, bresenham: bool) -> CData:
    chain = NULL
    if bresenham and spec.topology in ("lines", "line_strip"):
        mode = lib.VK_LINE_RASTERIZATION_MODE_BRESENHAM_EXT
        chain = new("PipelineRasterizationLineStateCreateInfoEXT", lineRasterizationMode=mode)
    if spec.flat_from_last:
        last = lib.VK_PROVOKING_VERTEX_MODE_LAST_VERTEX_EXT
        chain = new(
            "PipelineRasterizationProvokingVertexStateCreateInfoEXT", pNext=chain, provokingVertexMode=last
        )
    constant, slope = spec.depth_bias
    return new(
        "PipelineRasterizationStateCreateInfo",
        pNext=chain,
        polygonMode=lib.VK_POLYGON_MODE_FILL,
        cullMode=_CULLING[spec.cull],
        frontFace=lib.VK_FRONT_FACE_COUNTER_CLOCKWISE,
        # Vulkan lets a device bias points and lines too.
        depthBiasEnable=any(spec.depth_bias) and spec.topology in ("triangles", "triangle_strip"),
        depthBiasConstantFactor=constant,
        depthBiasSlopeFactor=slope,
        lineWidth=1.0,
    )


def _stencil(side: Stencil) -> dict[str, int]:
    return {
        "failOp": _STENCIL_OPERATIONS[side.on_fail],
        "passOp": _STENCIL_OPERATIONS[side.on_pass],
        "depthFailOp": _STENCIL_OPERATIONS[side.on_depth_fail],
        "compareOp": _COMPARISONS[side.test],
        "compareMask": side.read_mask,
        "writeMask": side.write_mask,
        "reference": side.reference,
    }


def _blending(state: ColorState) -> dict[str, int]:
    fields = {"colorWriteMask": sum(1 << bit for bit, channel in enumerate("rgba") if channel in state.mask)}
    if blend := state.blend:
        factors = {
            "srcColorBlendFactor": blend.source,
            "dstColorBlendFactor": blend.destination,
            "srcAlphaBlendFactor": blend.source_alpha,
            "dstAlphaBlendFactor": blend.destination_alpha,
        }
        operations = {"colorBlendOp": blend.operation, "alphaBlendOp": blend.alpha_operation}
        fields["blendEnable"] = True
        fields |= {field: getattr(lib, f"VK_BLEND_FACTOR_{name.upper()}") for field, name in factors.items()}
        fields |= {field: getattr(lib, f"VK_BLEND_OP_{name.upper()}") for field, name in operations.items()}
    return fields
