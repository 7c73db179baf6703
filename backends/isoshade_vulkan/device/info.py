"""What the driver declares to the framework."""

from isoshade.backend import Adapter, Capability, DriverInfo, Limits, known_workarounds
from isoshade_vulkan.device.api import text
from isoshade_vulkan.device.formats import format_uses, has_stencil
from isoshade_vulkan.device.logical import Device

# Each capability, and the features that it needs.
_CAPABILITIES: dict[Capability, set[str]] = {
    "points": set(),
    "lines": set(),
    "textures": set(),
    "indirect": set(),
    "storage": set(),
    "images": set(),
    "compute": set(),
    "depth_arrays": set(),
    "wraps_by_axis": set(),
    "borders": set(),
    "image_atomics": set(),
    "region_reads": set(),
    "depth_textures": set(),
    "blend_constants": set(),
    "centroid": set(),
    "layer_reads": set(),
    "copies": set(),
    "image_copies": set(),
    "indirect_dispatch": set(),
    "vertex_stores": {"vertexPipelineStoresAndAtomics"},
    "fragment_stores": {"fragmentStoresAndAtomics"},
    "last_vertex": {"provokingVertexLast"},
    "primitive_index": {"geometryShader"},
    "layers": {"shaderOutputLayer"},
    "int64": {"shaderInt64"},
    "int64_atomics": {"shaderInt64", "shaderBufferInt64Atomics"},
    "narrow_storage": {"storageBuffer8BitAccess", "storageBuffer16BitAccess"},
    "addresses": {"shaderInt64", "bufferDeviceAddress"},
}
# With 8 colour images and the uniform block, three kinds of this many fit the 128 that a stage may use.
_MOST_BINDINGS = 32
_BUILT_IN_VARYINGS = 2  # the position and its like count against the limits on components


def driver_info(device: Device, adapter: Adapter) -> DriverInfo:
    subgroup_size = device.physical.more_properties("SubgroupProperties").subgroupSize
    driver = device.physical.more_properties("DriverProperties")
    version = device.physical.properties.apiVersion
    description = (
        f"Vulkan {version >> 22}.{version >> 12 & 0x3FF}.{version & 0xFFF}, "
        f"{text(driver.driverName)} {text(driver.driverInfo)}"
    )
    return DriverInfo(
        adapter,
        description,
        _capabilities(device),
        format_uses(device),
        _limits(device),
        graphics=device.graphics,
        prefers_kernels=device.traits.built_for_compute,
        lanes=None if device.physical.hardware else subgroup_size,
        workarounds=known_workarounds(description, adapter.hardware),
        subpixel_bits=device.limits.subPixelPrecisionBits,
    )


def _capabilities(device: Device) -> frozenset[Capability]:
    found = {name: needs <= device.traits.features for name, needs in _CAPABILITIES.items()}
    found["stencil"], found["volume_targets"] = has_stencil(device), device.draws_to_volumes
    return frozenset(name for name, has in found.items() if has)


def _limits(device: Device) -> Limits:
    physical, has = device.physical, device.limits
    buffer_bytes = physical.more_properties("Maintenance3Properties").maxMemoryAllocationSize
    if "VK_KHR_maintenance4" in physical.extensions:
        buffer_bytes = min(buffer_bytes, physical.more_properties("Maintenance4Properties").maxBufferSize)
    components = min(has.maxVertexOutputComponents, has.maxFragmentInputComponents)
    return Limits(
        image_size=min(
            has.maxImageDimension2D,
            has.maxImageDimensionCube,
            has.maxFramebufferWidth,
            has.maxFramebufferHeight,
            *has.maxViewportDimensions,
        ),
        image_size_3d=has.maxImageDimension3D,
        image_layers=min(has.maxImageArrayLayers, has.maxFramebufferLayers),
        buffer_bytes=buffer_bytes // 4 * 4,
        storage_bytes=min(has.maxStorageBufferRange, buffer_bytes) // 4 * 4,
        uniform_bytes=has.maxUniformBufferRange // 16 * 16,
        attributes=min(has.maxVertexInputAttributes, has.maxVertexInputBindings),
        varyings=components // 4 - _BUILT_IN_VARYINGS,
        color_images=min(has.maxColorAttachments, has.maxFragmentOutputAttachments, 8),
        textures=min(
            has.maxPerStageDescriptorSampledImages,
            has.maxPerStageDescriptorSamplers,
            has.maxDescriptorSetSampledImages,
            has.maxDescriptorSetSamplers,
            _MOST_BINDINGS,
        ),
        buffers=min(
            has.maxPerStageDescriptorStorageBuffers, has.maxDescriptorSetStorageBuffers, _MOST_BINDINGS
        ),
        images=min(has.maxPerStageDescriptorStorageImages, has.maxDescriptorSetStorageImages, _MOST_BINDINGS),
        groups=tuple(has.maxComputeWorkGroupCount),
        workgroup=tuple(has.maxComputeWorkGroupSize),
        workgroup_invocations=has.maxComputeWorkGroupInvocations,
        shared_bytes=has.maxComputeSharedMemorySize,
    )
