"""Vulkan instances."""

import os
import threading
from collections.abc import Sequence
from typing import Any

from isoshade.backend import configure_mesa
from isoshade.errors import BackendUnavailable
from isoshade_vulkan.device.api import (
    DRIVER_SOURCE,
    NULL,
    VERSION,
    CData,
    DestructionStack,
    array,
    check,
    ffi,
    lib,
    listed,
    new,
    strings,
    text,
)

_LAYER = "VK_LAYER_KHRONOS_validation"
_PORTABILITY = "VK_KHR_portability_enumeration"

# Layers and some drivers keep unguarded global tables, which change as instances and devices come and go.
LIFETIMES = threading.RLock()
if hasattr(os, "register_at_fork"):  # or a child could inherit it from a thread that is gone
    os.register_at_fork(
        before=LIFETIMES.acquire, after_in_parent=LIFETIMES.release, after_in_child=LIFETIMES.release
    )

_lasting: dict[tuple[int, tuple[str, ...]], "VulkanInstance"] = {}  # by process and extensions


class VulkanInstance(DestructionStack):
    """With `validate`, the Khronos layer's warnings and errors gather in `messages`."""

    def __init__(self, extensions: Sequence[str] = (), validate: bool = False) -> None:
        super().__init__()
        self.validate = validate
        self.messages: list[str] = []
        with LIFETIMES, self:
            self.handle = self._create(list(extensions))
            self.defer(lib.vkDestroyInstance, self.handle, NULL)
            if validate:
                messenger = ffi.new("VkDebugUtilsMessengerEXT*")
                create = self.entry("vkCreateDebugUtilsMessengerEXT")
                check(create(self.handle, self._listener, NULL, messenger), "starting validation")
                self.defer(self.entry("vkDestroyDebugUtilsMessengerEXT"), self.handle, messenger[0], NULL)

    def entry(self, name: str) -> Any:
        """An extension's function."""
        return ffi.cast(f"PFN_{name}", lib.vkGetInstanceProcAddr(self.handle, name.encode()))

    def destroy(self) -> None:
        with LIFETIMES:
            super().destroy()

    def _create(self, extensions: list[str]) -> CData:
        configure_mesa()
        layers = [_LAYER] if self.validate else []
        chain = NULL
        if self.validate:
            extensions += ["VK_EXT_debug_utils", "VK_EXT_validation_features"]
            self._listener = _listener(self.messages)
            checks = [lib.VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT]
            chain = new(
                "ValidationFeaturesEXT",
                pNext=_listener(self.messages),  # hears vkCreateInstance and vkDestroyInstance
                enabledValidationFeatureCount=len(checks),
                pEnabledValidationFeatures=array("VkValidationFeatureEnableEXT", checks),
            )
        offered = listed("VkExtensionProperties", lib.vkEnumerateInstanceExtensionProperties, NULL)
        portable = any(text(extension.extensionName) == _PORTABILITY for extension in offered)
        if portable:
            extensions.append(_PORTABILITY)
        self._info = new(  # the chain's callback is used again when the instance is destroyed
            "InstanceCreateInfo",
            pNext=chain,
            flags=lib.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if portable else 0,
            pApplicationInfo=new("ApplicationInfo", apiVersion=VERSION),
            enabledLayerCount=len(layers),
            ppEnabledLayerNames=strings(layers),
            enabledExtensionCount=len(extensions),
            ppEnabledExtensionNames=strings(extensions),
        )
        out = ffi.new("VkInstance*")
        result = lib.vkCreateInstance(self._info, NULL, out)
        if result == lib.VK_ERROR_LAYER_NOT_PRESENT and self.validate:
            raise BackendUnavailable(
                f"ISOSHADE_VALIDATE is set, but the layer {_LAYER} is missing: "
                "install vulkan-validationlayers (Debian, Ubuntu) or the Vulkan SDK"
            )
        if result == lib.VK_ERROR_INCOMPATIBLE_DRIVER:
            raise BackendUnavailable(f"no Vulkan driver was found: install {DRIVER_SOURCE}")
        check(result, "creating an instance")
        return out[0]


def lasting_instance(extensions: Sequence[str] = ()) -> VulkanInstance:
    """An instance that the process's devices share, and that is never destroyed.

    Destroying the last instance unloads the driver. NVIDIA's then ends every EGL context in the process,
    and can be loaded again only so many times.
    """
    key = os.getpid(), tuple(extensions)
    with LIFETIMES:
        if key not in _lasting:
            _lasting[key] = VulkanInstance(extensions)
        return _lasting[key]


def instance_for(owner: DestructionStack, extensions: Sequence[str], validate: bool) -> VulkanInstance:
    """A device under validation has its own, so that it hears only its own messages."""
    lasting = lasting_instance(extensions)
    if not validate:
        return lasting
    instance = VulkanInstance(extensions, validate)
    owner.defer(instance.destroy)
    return instance


def _listener(messages: list[str]) -> CData:
    def heard(_severity: int, _kind: int, data: CData, _user: CData) -> int:
        messages.append(text(data.pMessage))
        return 0

    return new(
        "DebugUtilsMessengerCreateInfoEXT",
        messageSeverity=lib.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
        | lib.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        messageType=lib.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT
        | lib.VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        pfnUserCallback=ffi.callback("PFN_vkDebugUtilsMessengerCallbackEXT", heard),
    )
