"""Finding and opening devices, and saying what is missing."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import isoshade as iso
from isoshade.backend import Adapter, Limits
from isoshade_vulkan import isoshade_backends
from isoshade_vulkan.device import instance
from isoshade_vulkan.device.physical import usable_devices
from support.vulkan_rig import Canvas, Rig, floats

(BACKEND,) = isoshade_backends()
MACOS = "import sys, isoshade_vulkan, ctypes; sys.platform = 'darwin'"
OPEN = """
import isoshade, isoshade_vulkan
try:
    isoshade_vulkan.isoshade_backends()[0].open(None)
except isoshade.BackendUnavailable as error:
    print(error)
"""


def python(code, **environment):
    command, environment = [sys.executable, "-c", code], os.environ | environment
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def test_adapters_are_numbered_with_hardware_first_and_each_opens():
    adapters = BACKEND.adapters()
    assert [adapter.number for adapter in adapters] == list(range(len(adapters)))
    assert adapters == sorted(adapters, key=lambda adapter: not adapter.hardware)
    for wanted in (None, *adapters):
        driver = BACKEND.open(wanted)
        driver.close()
        assert driver.info.adapter == (wanted or adapters[0])


def test_an_unknown_adapter_is_named():
    with pytest.raises(iso.BackendUnavailable, match="no device 0 called 'Voodoo'"):
        BACKEND.open(Adapter(0, "Voodoo", True))


def test_limits_are_at_least_the_protocols_defaults(rig):
    for name, declared, default in zip(Limits._fields, rig.driver.info.limits, Limits(), strict=True):
        assert declared >= default, name


def test_registering_loads_no_vulkan():
    code = "import sys, isoshade_vulkan as v; v.isoshade_backends(); v.isoshade_code_targets()"
    loaded = python(code + "; print(*sys.modules)").split()
    assert [name for name in loaded if "vulkan" in name or "cffi" in name] == ["isoshade_vulkan"]


@pytest.mark.needs("linux")
def test_a_missing_loader_names_its_package():
    assert "libvulkan.1.dylib is missing: install vulkan-loader" in python(MACOS + OPEN, VULKAN_SDK="")


@pytest.mark.needs("linux")
def test_on_macos_the_loader_is_found_in_the_sdk(tmp_path):
    loaded = python(
        "import ctypes; ctypes.CDLL('libvulkan.so.1'); print(open('/proc/self/maps').read())"
    ).split()
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/libvulkan.1.dylib").symlink_to(next(word for word in loaded if "/libvulkan.so" in word))
    assert python(MACOS + OPEN, VULKAN_SDK=str(tmp_path)) == ""


def test_a_32_bit_python_is_refused():
    assert "needs a 64-bit Python" in python("import sys, isoshade; sys.maxsize = 2**31 - 1" + OPEN)


@pytest.mark.needs("linux")
def test_a_missing_driver_names_its_package(tmp_path):
    nowhere = str(tmp_path / "none.json")
    said = python(OPEN, VK_ICD_FILENAMES=nowhere, VK_DRIVER_FILES=nowhere)
    assert "install your graphics card's driver, or mesa-vulkan-drivers" in said


def test_a_missing_layer_names_its_package(monkeypatch):
    monkeypatch.setenv("ISOSHADE_VALIDATE", "1")
    monkeypatch.setattr(instance, "_LAYER", "VK_LAYER_ISOSHADE_absent")
    with pytest.raises(iso.BackendUnavailable, match=r"ISOSHADE_VALIDATE is set.*vulkan-validationlayers"):
        BACKEND.open(None)


def test_devices_share_one_instance_that_outlives_them(monkeypatch):
    monkeypatch.setenv("ISOSHADE_VALIDATE", "0")
    handles = set()
    for _ in range(3):
        with Rig() as rig:
            handles.add(rig.driver.instance.handle)
    assert handles == {instance.lasting_instance().handle}
    assert usable_devices(instance.lasting_instance())


@pytest.mark.parametrize("shared", [False, True])
def test_devices_in_several_threads_are_independent(monkeypatch, shared):
    if shared:
        monkeypatch.setenv("ISOSHADE_VALIDATE", "0")

    def frames(number):
        with Rig() as rig:
            canvas, seen = Canvas(rig, 16, 16, ["rg32f"]), []
            pipeline = canvas.pipeline()
            for frame in range(20):
                rig.run(canvas.clear(canvas.draw(pipeline, floats(number, frame, 0, 0))))
                seen.append(canvas.pixels()[7, 7].tolist())
            return seen

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(frames, range(8))) == [[[n, frame] for frame in range(20)] for n in range(8)]
