"""A window's surface, and one swapchain for it at one size."""

import sys
from typing import Any, NamedTuple

import glfw

from isoshade.errors import BackendUnavailable, Unsupported
from isoshade_vulkan.device.api import (
    DRIVER_SOURCE,
    NULL,
    UINT32_MAX,
    CData,
    DestructionStack,
    array,
    check,
    fetch,
    ffi,
    lib,
    listed,
    new,
)
from isoshade_vulkan.device.instance import VulkanInstance
from isoshade_vulkan.device.logical import Device

# Not sRGB: what is stored is already encoded as it should be shown.
_FORMATS = (
    lib.VK_FORMAT_B8G8R8A8_UNORM,
    lib.VK_FORMAT_R8G8B8A8_UNORM,
    lib.VK_FORMAT_A2B10G10R10_UNORM_PACK32,
)
_QUERYING = "querying a window"


class SwapchainImage(NamedTuple):
    """Each has its own `drawn` semaphore, which is known to be free only once the image is acquired again."""

    image: CData
    drawn: CData  # an array of one semaphore


def surface_extensions() -> list[str]:
    if not glfw.vulkan_supported():  # it looks for the loader by itself, and in fewer places
        variable = {"darwin": "DYLD_LIBRARY_PATH", "win32": "PATH"}.get(sys.platform, "LD_LIBRARY_PATH")
        raise BackendUnavailable(f"GLFW does not find the Vulkan loader: add its folder to {variable}")
    if not (extensions := glfw.get_required_instance_extensions()):
        raise BackendUnavailable(f"no Vulkan driver can present to this display: install {DRIVER_SOURCE}")
    return list(extensions)


def create_surface(owner: DestructionStack, instance: VulkanInstance, window: Any) -> CData:
    out = ffi.new("VkSurfaceKHR[1]")
    check(glfw.create_window_surface(instance.handle, window, None, out), "attaching to a window")
    owner.defer(instance.entry("vkDestroySurfaceKHR"), instance.handle, out[0], NULL)
    return out[0]


def window_size(window: Any) -> tuple[int, int]:
    """In pixels; zero while it is minimised."""
    if glfw.get_window_attrib(window, glfw.ICONIFIED):
        return 0, 0
    width, height = glfw.get_framebuffer_size(window)
    return width, height


def surface_format(device: Device, surface: CData) -> int:
    physical = device.physical
    query = physical.instance.entry("vkGetPhysicalDeviceSurfaceFormatsKHR")
    offered = listed("VkSurfaceFormatKHR", query, physical.handle, surface)
    plain = {each.format for each in offered if each.colorSpace == lib.VK_COLOR_SPACE_SRGB_NONLINEAR_KHR}
    for format in _FORMATS:
        features = physical.query("VkFormatProperties", "FormatProperties", format).optimalTilingFeatures
        if format in plain and features & lib.VK_FORMAT_FEATURE_BLIT_DST_BIT:
            return int(format)
    raise BackendUnavailable(f"{physical.name} offers this window no format that Vulkan can copy to")


class Swapchain(DestructionStack):
    """Has no `frames` if the surface has no area. Destroy it only while the device is idle."""

    def __init__(
        self,
        device: Device,
        surface: CData,
        format: int,
        size: tuple[int, int],
        old: "Swapchain | None",
        slots: int,
    ) -> None:
        super().__init__()
        self._device = device
        self.window_size = size
        self.handle = NULL
        self.frames: list[SwapchainImage] = []
        query = device.physical.instance.entry("vkGetPhysicalDeviceSurfaceCapabilitiesKHR")
        can = fetch("VkSurfaceCapabilitiesKHR", _QUERYING, query, device.physical.handle, surface)
        self.size = _extent(can, size)
        if not all(self.size):
            return
        with self:
            self._create(can, surface, format, old.handle if old else NULL)
            images = listed("VkImage", device.entry("vkGetSwapchainImagesKHR"), device.handle, self.handle)
            self.frames = [SwapchainImage(image, self._semaphore()) for image in images]
            self.acquired = [self._semaphore() for _ in range(slots)]  # one for each frame in flight
            self.handles = array("VkSwapchainKHR", [self.handle])

    def _create(self, can: CData, surface: CData, format: int, old: CData) -> None:
        device = self._device
        if not can.supportedUsageFlags & lib.VK_IMAGE_USAGE_TRANSFER_DST_BIT:
            raise Unsupported(f"{device.physical.name} cannot copy to this window")
        identity = can.supportedTransforms & lib.VK_SURFACE_TRANSFORM_IDENTITY_BIT_KHR
        info = new(
            "SwapchainCreateInfoKHR",
            surface=surface,
            minImageCount=min(max(can.minImageCount, 3), can.maxImageCount or UINT32_MAX),
            imageFormat=format,
            imageColorSpace=lib.VK_COLOR_SPACE_SRGB_NONLINEAR_KHR,
            imageExtent=self.size,
            imageArrayLayers=1,
            imageUsage=lib.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
            preTransform=identity or can.currentTransform,
            compositeAlpha=can.supportedCompositeAlpha
            & -can.supportedCompositeAlpha,  # opaque is the lowest bit
            presentMode=lib.VK_PRESENT_MODE_FIFO_KHR,
            clipped=True,
            oldSwapchain=old,
        )
        create = device.entry("vkCreateSwapchainKHR")
        self.handle = fetch("VkSwapchainKHR", "creating a swapchain", create, device.handle, info, NULL)
        self.defer(device.entry("vkDestroySwapchainKHR"), device.handle, self.handle, NULL)

    def _semaphore(self) -> CData:
        return array("VkSemaphore", [self._device.make(self, "Semaphore")])


def _extent(can: CData, size: tuple[int, int]) -> tuple[int, int]:
    if can.currentExtent.width != UINT32_MAX:
        return can.currentExtent.width, can.currentExtent.height
    least, most = can.minImageExtent, can.maxImageExtent  # the window takes its size from the swapchain
    return min(max(size[0], least.width), most.width), min(max(size[1], least.height), most.height)
