"""What other devices and platforms insist on, and those at hand forgive."""

import ctypes
from collections import Counter

import pytest

import isoshade as iso
from isoshade.backend import ALL_FORMATS, Limits, Surface
from isoshade.conformance import cases, check_backend
from isoshade_vulkan.device import calls, formats, logical
from isoshade_vulkan.device.api import NULL, address, ffi, lib
from isoshade_vulkan.device.physical import PhysicalDevice
from isoshade_vulkan.objects import memory
from support.vulkan_rig import Canvas, Rig

# From the specification's tables of required limits and formats.
LEAST = {
    "maxImageDimension2D": 4096,
    "maxImageDimension3D": 256,
    "maxImageDimensionCube": 4096,
    "maxImageArrayLayers": 256,
    "maxUniformBufferRange": 16384,
    "maxStorageBufferRange": 1 << 27,
    "maxMemoryAllocationCount": 4096,
    "maxPerStageDescriptorSamplers": 16,
    "maxPerStageDescriptorSampledImages": 16,
    "maxPerStageDescriptorStorageBuffers": 4,
    "maxPerStageDescriptorStorageImages": 4,
    "maxVertexInputAttributes": 16,
    "maxVertexInputBindings": 16,
    "maxVertexOutputComponents": 64,
    "maxFragmentInputComponents": 64,
    "maxFragmentOutputAttachments": 4,
    "maxFragmentCombinedOutputResources": 4,
    "maxColorAttachments": 4,
    "maxComputeSharedMemorySize": 16384,
    "maxComputeWorkGroupCount": (65535, 65535, 65535),
    "maxComputeWorkGroupInvocations": 128,
    "maxComputeWorkGroupSize": (128, 128, 64),
    "maxDrawIndirectCount": 1,
    "minUniformBufferOffsetAlignment": 256,
}


def required_uses(format):
    if format.name == "depth32f":
        return {"sample", "draw", "multisample"}  # where it is the one depth format of two to draw to
    if format.scalar is not iso.ir.FLOAT:
        return {"sample", "draw", "store"}
    uses = {"sample", "draw", "multisample", "store"}
    return uses if format.dtype == "float32" else uses | {"filter", "blend"}


@pytest.fixture
def least(monkeypatch, pose_as):
    """No optional feature, the smallest limits, the fewest formats, and reads that are not coherent."""
    pose_as("minimal", unified=False, mappable=False)
    start, uses = PhysicalDevice.__init__, formats._uses

    def shrunk(physical, *arguments):
        start(physical, *arguments)
        for name, value in LEAST.items():
            setattr(physical.limits, name, value)

    monkeypatch.setattr(PhysicalDevice, "__init__", shrunk)
    monkeypatch.setattr(formats, "_uses", lambda device, each: uses(device, each) & required_uses(each))
    monkeypatch.setattr(memory, "_COHERENT", 0)


@pytest.fixture
def checked_calls(monkeypatch):
    """Compares each untyped call with its C declaration, and counts those that agree.

    Registers hide an argument of the wrong width on Linux. Apple's packed stack and Windows do not.
    """
    start, names, agreed = calls.Calls.__init__, [], Counter()

    class Naming:
        def vkGetDeviceProcAddr(self, device, name):
            names.append(name.decode())
            return lib.vkGetDeviceProcAddr(device, name)

    def checked(name, function):
        parameters = ffi.typeof(f"PFN_{name}").args
        agreed[name] += 0

        def call(*arguments):
            for parameter, argument in zip(parameters, arguments, strict=True):
                if parameter.kind == "pointer":
                    assert isinstance(argument, ctypes.c_void_p | bytes | None), (name, argument)
                elif ffi.sizeof(parameter) == 8:
                    assert isinstance(argument, ctypes.c_uint64), (name, argument)
                else:
                    assert type(argument) is int and 0 <= argument < 1 << 32, (name, argument)
            agreed[name] += 1
            return function(*arguments)

        return call

    def watched(table, *arguments, **options):
        names.clear()
        start(table, *arguments, **options)
        for (attribute, function), name in zip(vars(table).items(), names, strict=True):
            setattr(table, attribute, checked(name, function))

    monkeypatch.setattr(calls, "lib", Naming())
    monkeypatch.setattr(calls.Calls, "__init__", watched)
    return agreed


def test_the_least_device_conforms(least):
    report = check_backend("vulkan")
    assert [(each.case, each.reason) for each in report.results if each.verdict == "failed"] == []
    refused = {each.lacks for each in report.results} - {None, *ALL_FORMATS}
    assert refused == {
        "independentBlend",
        "maxFragmentCombinedOutputResources",
        "vertex_stores",
        "fragment_stores",
        "int64",
        "int64_atomics",
        "narrow_storage",
        "addresses",
        "batches",
        "layers",
        "last_vertex",
        "primitive_index",
        "barycentrics",
        "float_atomics",
    }


def test_every_untyped_call_agrees_with_its_declaration(pose_as, checked_calls):
    pose_as("built for compute")
    assert check_backend("vulkan", chosen=cases("changes_only_its_range")).conforms
    pose_as("discrete")
    assert check_backend(
        "vulkan", chosen=cases("copies.", "indirect", "compute", "targets.", "textures.", "uniforms.")
    ).conforms
    with Rig() as rig:  # a resolve into a later layer is what copies one image to another
        layer = Surface(rig.image("array", "rgba8", 4, 4, 2), 0, 1)
        rig.run(Canvas(rig, 4, 4, samples=4, surfaces=[layer]).clear())
    assert [name for name, count in checked_calls.items() if not count] == []


def test_the_protocols_default_limits_hold_on_the_least_device(least):
    with Rig() as rig:
        for name, declared, default in zip(Limits._fields, rig.driver.info.limits, Limits(), strict=True):
            assert declared >= default, name


def test_reads_are_right_where_imports_need_larger_pages_than_the_hosts(pose_as):
    pose_as("discrete", import_alignment=16384)
    assert check_backend("vulkan", chosen=cases("read")).conforms


def test_a_portability_device_is_asked_for_its_subset_and_given_it_back(rig, monkeypatch):
    device = rig.inner.device
    asked = []
    monkeypatch.setattr(device.physical, "extensions", {logical._PORTABILITY})
    monkeypatch.setattr(device.physical, "more_features", asked.append)
    info = device._create_info(presents=False)
    enabled = [ffi.string(info.ppEnabledExtensionNames[n]) for n in range(info.enabledExtensionCount)]
    assert b"VK_KHR_portability_subset" in enabled
    chain, link = [], ffi.cast("VkBaseOutStructure*", info.pNext)
    while link != NULL:
        chain.append(link)
        link = link.pNext
    [subset] = asked
    assert address(subset) in map(address, chain)
    assert ffi.sizeof(subset) >= ffi.sizeof("VkBaseOutStructure") + 15 * ffi.sizeof("VkBool32")
