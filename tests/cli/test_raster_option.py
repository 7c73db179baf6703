"""The choice of rasteriser reaches `iso.open` from everything that takes a back end."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import isoshade as iso
from isoshade.testing import assert_scene, evaluate
from support.command_line import refusal, succeeds
from support.sample_scenes import clock


@pytest.fixture(autouse=True)
def no_usable_default(monkeypatch, workdir):
    """A device then opens only if the caller's choice overrides the environment's."""
    monkeypatch.setenv("ISOSHADE_RASTER", "neither")


def doubled(x: int):
    return 2 * x


def on_a_thread(**options):
    with ThreadPoolExecutor(1) as executor:
        list(clock.frames([0], executor=executor, **options))


CALLS = {
    "render": clock.render,
    "frames": lambda **options: list(clock.frames([0], **options)),
    "executor": on_a_thread,
    "record": lambda **options: clock.record("a.gif", frames=1, **options),
    "debug_pixel": lambda **options: clock.debug_pixel(0, 0, **options),
    "evaluate": lambda **options: evaluate(doubled, 1, **options),
    "assert_scene": lambda backend, **options: assert_scene(clock, backend, **options),
}


@pytest.mark.parametrize("name", CALLS)
def test_from_python(name):
    with pytest.raises(iso.Error, match="neither"):
        CALLS[name](backend="numpy")
    CALLS[name](backend="numpy", raster="driver")


@pytest.mark.parametrize(
    "command",
    [
        "render rgb --size 2x2 -o a.png",
        "render rgb --size 2x2 --pixel 0,0",
        "record rgb --size 2x2 --frames 1 -o a.gif",
        "parity rgb",
        "conformance pillow_images",
    ],
)
def test_from_the_command_line(command):
    assert "neither" in refusal(*command.split(), "--backend", "numpy")
    succeeds(*command.split(), "--backend", "numpy", "--raster", "driver")


def test_an_open_device_takes_no_choice():
    with iso.open("numpy", raster="driver") as device, pytest.raises(iso.Error, match="is open already"):
        clock.render(backend=device, raster="kernels")


def test_parity_compares_one_back_ends_two_rasterisers():
    report = succeeds("parity", "rgb", "--backend=vulkan", "--raster=driver", "--raster=kernels", "--json")
    data = json.loads(report)
    assert {name: each["raster"] for name, each in data["backends"].items()} == {
        "vulkan/driver": "driver",
        "vulkan/kernels": "kernels",
    }
    assert "vulkan/driver" in [each["against"] for each in data["results"][1]["comparisons"]]
