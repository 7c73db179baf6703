"""Finds the devices, and opens a driver on one of them or on a window."""

import os
from typing import Any

from isoshade.backend import Adapter, Driver
from isoshade.errors import BackendUnavailable, Error
from isoshade_vulkan.device.api import CData, DestructionStack
from isoshade_vulkan.device.instance import instance_for, lasting_instance
from isoshade_vulkan.device.logical import Device
from isoshade_vulkan.device.physical import choose_device, usable_devices
from isoshade_vulkan.driver import VulkanDriver
from isoshade_vulkan.validation import ValidatedDriver


def adapters() -> list[Adapter]:
    try:
        return list(usable_devices(lasting_instance()))
    except Error as error:
        raise BackendUnavailable(str(error)) from error


def open_driver(adapter: Adapter | None, window: Any = None, for_kernels: bool = False) -> Driver:
    validate = os.environ.get("ISOSHADE_VALIDATE", "") not in ("", "0")
    try:
        with DestructionStack() as parts:
            adapter, device, surface = _open_device(parts, adapter, window, validate, for_kernels)
            driver = VulkanDriver(parts, adapter, device, window, surface)
    except Error as error:
        raise BackendUnavailable(str(error)) from error
    return ValidatedDriver(driver, driver.instance.messages) if validate else driver


def _open_device(
    parts: DestructionStack, wanted: Adapter | None, window: Any, validate: bool, for_kernels: bool
) -> tuple[Adapter, Device, CData]:
    """The last result is the window's surface, if there is a window."""
    if window is None:
        instance, surface = instance_for(parts, (), validate), None
    else:
        from isoshade_vulkan.work.swapchain import create_surface, surface_extensions

        instance = instance_for(parts, surface_extensions(), validate)
        surface = create_surface(parts, instance, window)
    adapter, physical, family = choose_device(instance, wanted, surface)
    compute_family = physical.compute_family() if for_kernels else None
    if compute_family is None:
        device = Device(physical, family, presents=window is not None)
    else:
        device = Device(physical, compute_family, presents=False, graphics=False)
    parts.defer(device.destroy)
    return adapter, device, surface
