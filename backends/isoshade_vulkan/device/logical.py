"""An open Vulkan device and its queues."""

from typing import Any

from isoshade_vulkan.device.api import (
    NULL,
    CData,
    DestructionStack,
    array,
    check,
    fetch,
    ffi,
    lib,
    new,
    strings,
    structs,
)
from isoshade_vulkan.device.calls import Calls, raw
from isoshade_vulkan.device.instance import LIFETIMES
from isoshade_vulkan.device.physical import (
    HOST_IMPORT,
    LAYER_OUTPUT,
    LINES,
    PROVOKING_VERTEX,
    SWAPCHAIN,
    PhysicalDevice,
)

_PORTABILITY = "VK_KHR_portability_subset"
# VkPhysicalDevicePortabilitySubsetFeaturesKHR is provisional, so the `vulkan` package lacks it.
_PORTABILITY_TYPE, _PORTABILITY_BYTES = 1000163000, 80


class Device(DestructionStack):
    def __init__(self, physical: PhysicalDevice, family: int, presents: bool, graphics: bool = True) -> None:
        super().__init__()
        self.graphics = graphics  # whether its main queue can draw
        self.physical, self.limits, self.family = physical, physical.limits, family
        self.traits = physical.traits()
        self.draws_to_volumes = _PORTABILITY not in physical.extensions  # which may lack 2d views of them
        copy_family = self.traits.copy_family
        self.families = sorted({family} if copy_family is None else {family, copy_family})
        with LIFETIMES, self:
            # Ctrl-C is raised straight after the slow call, so the cleanup is in place before it.
            out = ffi.new("VkDevice*")
            self.defer(lambda: out[0] and lib.vkDestroyDevice(out[0], NULL))
            check(
                lib.vkCreateDevice(physical.handle, self._create_info(presents), NULL, out),
                "opening a device",
            )
            self.handle, self.raw = out[0], raw(out[0])
            # The validation layer calls back into Python while it holds locks of its own.
            self.calls = Calls(self.handle, keep_gil=not physical.instance.validate)

    def queue(self, family: int) -> CData:
        return fetch("VkQueue", "opening a device", lib.vkGetDeviceQueue, self.handle, family, 0)

    def entry(self, name: str) -> Any:
        """An extension's function."""
        return ffi.cast(f"PFN_{name}", lib.vkGetDeviceProcAddr(self.handle, name.encode()))

    def make(self, owner: DestructionStack, kind: str, /, **fields: Any) -> CData:
        """Creates a `Vk<kind>` from the fields of its `Vk<kind>CreateInfo`, for `owner` to destroy."""
        info, create = new(f"{kind}CreateInfo", **fields), getattr(lib, f"vkCreate{kind}")
        return self.adopt(owner, kind, create, info)

    def adopt(self, owner: DestructionStack, kind: str, create: Any, *arguments: Any) -> CData:
        """`make`, for a function that does not follow its pattern."""
        handle = fetch(f"Vk{kind}", f"creating a Vk{kind}", create, self.handle, *arguments, NULL)
        owner.defer(getattr(lib, f"vkDestroy{kind}"), self.handle, handle, NULL)
        return handle

    def wait_idle(self) -> None:
        """Waits until nothing is in use. It ignores a lost device, on which nothing is in use."""
        lib.vkDeviceWaitIdle(self.handle)

    def destroy(self) -> None:
        with LIFETIMES:
            super().destroy()

    def _create_info(self, presents: bool) -> CData:
        extensions, chain = [SWAPCHAIN] if presents else [], NULL
        if _PORTABILITY in self.physical.extensions:
            extensions.append(_PORTABILITY)
            chain = ffi.new("VkBaseOutStructure[]", _PORTABILITY_BYTES // ffi.sizeof("VkBaseOutStructure"))
            chain[0].sType = _PORTABILITY_TYPE
            self.physical.more_features(chain)
        if self.traits.bresenham:
            extensions.append(LINES)
            chain = new("PhysicalDeviceLineRasterizationFeaturesEXT", pNext=chain, bresenhamLines=True)
        if "provokingVertexLast" in self.traits.features:
            extensions.append(PROVOKING_VERTEX)
            chain = new("PhysicalDeviceProvokingVertexFeaturesEXT", pNext=chain, provokingVertexLast=True)
        if self.traits.import_alignment is not None:
            extensions.append(HOST_IMPORT)
        if "shaderOutputLayer" in self.traits.features:
            extensions.append(LAYER_OUTPUT)
        priority = array("float", [1.0])
        queues = [
            new("DeviceQueueCreateInfo", queueFamilyIndex=family, queueCount=1, pQueuePriorities=priority)
            for family in self.families
        ]
        return new(
            "DeviceCreateInfo",
            pNext=self.traits.feature_chain(chain),
            queueCreateInfoCount=len(queues),
            pQueueCreateInfos=structs("DeviceQueueCreateInfo", queues),
            enabledExtensionCount=len(extensions),
            ppEnabledExtensionNames=strings(extensions),
        )
