"""Physical devices: what each has, and which to open."""

from typing import NamedTuple

from isoshade.backend import Adapter
from isoshade.errors import BackendUnavailable
from isoshade_vulkan.device.api import (
    DRIVER_SOURCE,
    NULL,
    VERSION,
    CData,
    fetch,
    ffi,
    lib,
    listed,
    new,
    text,
)
from isoshade_vulkan.device.instance import VulkanInstance

HOST_IMPORT = "VK_EXT_external_memory_host"
LAYER_OUTPUT = "VK_EXT_shader_viewport_index_layer"
LINES = "VK_EXT_line_rasterization"
PROVOKING_VERTEX = "VK_EXT_provoking_vertex"
SWAPCHAIN = "VK_KHR_swapchain"
HOST_POINTER = lib.VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT

_FOR_THE_RASTERISER = {
    *("shaderInt64", "shaderBufferInt64Atomics", "bufferDeviceAddress"),
    *("storageBuffer8BitAccess", "storageBuffer16BitAccess"),
}
_DRAW_AND_COMPUTE = lib.VK_QUEUE_GRAPHICS_BIT | lib.VK_QUEUE_COMPUTE_BIT
_BEST_FIRST = (
    lib.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
    lib.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
    lib.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU,
    lib.VK_PHYSICAL_DEVICE_TYPE_OTHER,
    lib.VK_PHYSICAL_DEVICE_TYPE_CPU,
)
_UNIFIED = lib.VK_PHYSICAL_DEVICE_TYPE_CPU, lib.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU
_MAPPED = lib.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | lib.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_NVIDIA = 0x10DE
# The PCI ids of NVIDIA's data-centre chips that have little raster hardware.
_BUILT_FOR_COMPUTE = (
    range(0x2080, 0x2100),  # GA100: A100, A800, A30
    range(0x2300, 0x2380),  # GH100: H100, H200, H800, H20, GH200
    range(0x2900, 0x2A00),  # GB100 and GB102: B100, B200, GB200
    range(0x3180, 0x3280),  # GB110 and GB112: B300, GB300
)
# Enabled where the device has them.
_FEATURES = (
    "robustBufferAccess",
    "fullDrawIndexUint32",
    "independentBlend",
    "geometryShader",  # only for the primitive's number in a fragment shader
    "largePoints",
    "multiDrawIndirect",
    "vertexPipelineStoresAndAtomics",
    "fragmentStoresAndAtomics",
    "shaderStorageImageExtendedFormats",
    "shaderInt64",
)
_STRICT_FLOATS = "shaderSignedZeroInfNanPreserveFloat32"  # a property, so it is not enabled
_LATER_FEATURES = {  # by the struct that holds them
    "PhysicalDeviceVulkan11Features": ("storageBuffer16BitAccess",),
    "PhysicalDeviceVulkan12Features": (
        "storageBuffer8BitAccess",
        "shaderBufferInt64Atomics",
        "bufferDeviceAddress",
        "shaderOutputLayer",
        "shaderOutputViewportIndex",  # Vulkan wants both of these on, if `LAYER_OUTPUT` is
    ),
}


class Traits(NamedTuple):
    """Everything optional that decides which path the driver takes."""

    features: frozenset[str]
    bresenham: bool
    poll: bool  # whether to poll a fence before sleeping; a software device needs that core itself
    unified: bool  # device memory is the host's
    mappable: bool  # the host can write to all of it
    import_alignment: int | None  # None if host memory cannot be imported
    copy_family: int | None  # a queue family that only transfers
    built_for_compute: bool  # kernels draw, fill and copy faster than its small graphics engine does

    @property
    def addresses(self) -> bool:
        """Whether kernels can reach buffers by address."""
        return "bufferDeviceAddress" in self.features and "shaderInt64" in self.features

    @property
    def copies_with_kernels(self) -> bool:
        return self.built_for_compute and self.addresses

    @property
    def import_usage(self) -> int:
        """Of a buffer in the host's memory."""
        by_address = lib.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT if self.copies_with_kernels else 0
        return int(lib.VK_BUFFER_USAGE_TRANSFER_DST_BIT | by_address)

    @property
    def strict_floats(self) -> bool:
        """Whether a shader can ask that NaN, infinity and the sign of zero be kept."""
        return _STRICT_FLOATS in self.features

    def feature_chain(self, chain: CData) -> CData:
        """Puts the structs that enable `features` at the head of a `pNext` chain."""
        for struct, names in _LATER_FEATURES.items():
            chain = new(struct, pNext=chain, **dict.fromkeys(self.features.intersection(names), True))
        core = dict.fromkeys(self.features.intersection(_FEATURES), True)
        return new("PhysicalDeviceFeatures2", pNext=chain, features=core)


class PhysicalDevice:
    def __init__(self, instance: VulkanInstance, handle: CData) -> None:
        self.instance, self.handle = instance, handle
        self.properties = self.query("VkPhysicalDeviceProperties", "Properties")
        self.limits = self.properties.limits
        self.name = text(self.properties.deviceName)
        self.hardware: bool = self.properties.deviceType != lib.VK_PHYSICAL_DEVICE_TYPE_CPU
        families = listed("VkQueueFamilyProperties", lib.vkGetPhysicalDeviceQueueFamilyProperties, handle)
        self._families: list[int] = [family.queueFlags for family in families]
        offered = listed("VkExtensionProperties", lib.vkEnumerateDeviceExtensionProperties, handle, NULL)
        self.extensions = {text(extension.extensionName) for extension in offered}

    def query(self, item: str, what: str, *arguments: object) -> CData:
        function = getattr(lib, f"vkGetPhysicalDevice{what}")
        return fetch(item, "querying a device", function, self.handle, *arguments)

    def more_properties(self, name: str) -> CData:
        properties = new(f"PhysicalDevice{name}")
        lib.vkGetPhysicalDeviceProperties2(self.handle, new("PhysicalDeviceProperties2", pNext=properties))
        return properties

    def more_features(self, features: CData) -> CData:
        lib.vkGetPhysicalDeviceFeatures2(self.handle, new("PhysicalDeviceFeatures2", pNext=features))
        return features

    def main_family(self, surface: CData = None) -> int | None:
        """The first queue family that draws, computes and, given a surface, presents."""
        for family, flags in enumerate(self._families):
            if flags & _DRAW_AND_COMPUTE == _DRAW_AND_COMPUTE and self._presents(family, surface):
                return family
        return None

    def compute_family(self) -> int | None:
        """A family that cannot draw, if kernels will do the drawing. On an H100 it saves 3 µs a submit."""
        traits = self.traits()
        if traits.built_for_compute and traits.features >= _FOR_THE_RASTERISER:
            for family, flags in enumerate(self._families):
                if flags & _DRAW_AND_COMPUTE == lib.VK_QUEUE_COMPUTE_BIT:
                    return family
        return None

    def traits(self) -> Traits:
        lines = new("PhysicalDeviceLineRasterizationFeaturesEXT")
        copiers = (
            family
            for family, flags in enumerate(self._families)
            if flags & ~lib.VK_QUEUE_SPARSE_BINDING_BIT == lib.VK_QUEUE_TRANSFER_BIT
        )
        unified = self.properties.deviceType in _UNIFIED
        traits = Traits(
            features=self._features(),
            bresenham=LINES in self.extensions and bool(self.more_features(lines).bresenhamLines),
            poll=self.hardware,
            unified=unified,
            mappable=unified or self._maps_all_memory(),
            import_alignment=None,
            copy_family=next(copiers, None),
            built_for_compute=is_built_for_compute(self.properties.vendorID, self.properties.deviceID),
        )
        return traits._replace(import_alignment=self._import_alignment(traits.import_usage))

    def _features(self) -> frozenset[str]:
        found = [(self.query("VkPhysicalDeviceFeatures", "Features"), _FEATURES)]
        later = [(self.more_features(new(struct)), names) for struct, names in _LATER_FEATURES.items()]
        features = {name for has, names in (*found, *later) for name in names if getattr(has, name)}
        # Shaders reach these through the extension, as their own capability needs SPIR-V 1.5.
        if LAYER_OUTPUT not in self.extensions or "shaderOutputViewportIndex" not in features:
            features.discard("shaderOutputLayer")
        if self._provokes_last():
            features.add("provokingVertexLast")
        if getattr(self.more_properties("FloatControlsProperties"), _STRICT_FLOATS):
            features.add(_STRICT_FLOATS)
        return frozenset(features)

    def _provokes_last(self) -> bool:
        """Pipelines of either convention may follow each other in a pass, which the device must allow."""
        return PROVOKING_VERTEX in self.extensions and bool(
            self.more_features(new("PhysicalDeviceProvokingVertexFeaturesEXT")).provokingVertexLast
            and self.more_properties("ProvokingVertexPropertiesEXT").provokingVertexModePerPipeline
        )

    def _presents(self, family: int, surface: CData) -> bool:
        if surface is None:
            return True
        supported = self.instance.entry("vkGetPhysicalDeviceSurfaceSupportKHR")
        return SWAPCHAIN in self.extensions and bool(
            fetch("VkBool32", "querying a window", supported, self.handle, family, surface)
        )

    def _maps_all_memory(self) -> bool:
        """A discrete device needs a resizable BAR for that. Without one, the host sees a small heap apart."""
        memory = self.query("VkPhysicalDeviceMemoryProperties", "MemoryProperties")
        sizes = [
            (memory.memoryHeaps[each.heapIndex].size, each.propertyFlags & _MAPPED == _MAPPED)
            for each in memory.memoryTypes[0 : memory.memoryTypeCount]
            if each.propertyFlags & lib.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
        ]
        return bool(max(sizes)[1])

    def _import_alignment(self, usage: int) -> int | None:
        if HOST_IMPORT not in self.extensions:
            return None
        found = new("ExternalBufferProperties")
        question = new("PhysicalDeviceExternalBufferInfo", usage=usage, handleType=HOST_POINTER)
        lib.vkGetPhysicalDeviceExternalBufferProperties(self.handle, question, found)
        features = found.externalMemoryProperties.externalMemoryFeatures
        if not features & lib.VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT:
            return None
        return int(self.more_properties("ExternalMemoryHostPropertiesEXT").minImportedHostPointerAlignment)


def is_built_for_compute(vendor: int, device: int) -> bool:
    return vendor == _NVIDIA and any(device in chip for chip in _BUILT_FOR_COMPUTE)


def usable_devices(instance: VulkanInstance) -> dict[Adapter, PhysicalDevice]:
    """The devices that the driver can run on, best first."""
    count = ffi.new("uint32_t*")
    # The loader reports a failure when drivers are installed and none of them has a device.
    lib.vkEnumeratePhysicalDevices(instance.handle, count, NULL)
    handles = listed("VkPhysicalDevice", lib.vkEnumeratePhysicalDevices, instance.handle) if count[0] else ()
    found = [PhysicalDevice(instance, handle) for handle in handles]
    usable = [
        each for each in found if each.properties.apiVersion >= VERSION and each.main_family() is not None
    ]
    if not usable:
        others = "".join(f", only {each.name}" for each in found[:1])
        raise BackendUnavailable(f"no device draws with Vulkan 1.2{others}: install {DRIVER_SOURCE}")
    usable.sort(key=lambda each: _BEST_FIRST.index(each.properties.deviceType))
    return {Adapter(number, each.name, each.hardware): each for number, each in enumerate(usable)}


def choose_device(
    instance: VulkanInstance, wanted: Adapter | None, surface: CData
) -> tuple[Adapter, PhysicalDevice, int]:
    """The wanted device, or the best, with the queue family to use."""
    devices = usable_devices(instance)
    if wanted is not None:
        if wanted not in devices:
            raise BackendUnavailable(f"Vulkan has no device {wanted.number} called {wanted.name!r}")
        devices = {wanted: devices[wanted]}
    for adapter, physical in devices.items():
        if (family := physical.main_family(surface)) is not None:
            return adapter, physical, family
    names = ", ".join(adapter.name for adapter in devices)
    raise BackendUnavailable(f"Vulkan cannot present to this window from {names}")
