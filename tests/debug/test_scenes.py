"""Debugging a pixel of a scene, from Python and from the command line."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from isoshade_gallery.spin import spin
from support.command_line import refusal, succeeds

SCENE = """\
import isoshade as iso

@iso.fragment
def shade(uv: iso.vec2, time: iso.Uniform[float]) -> iso.vec4:
    print("u is", uv.x)
    if time > 5:
        breakpoint()
    if uv.y > 0.5:
        iso.discard()
    return iso.vec4(uv.x, time, 0, 1 / uv.x if time else 1 / time)

@iso.scene(size=(4, 4))
def ramp(device):
    pipeline = device.pipeline(iso.fullscreen, shade)
    return lambda frame: frame.target.draw(pipeline, 3, time=frame.time)
"""


@pytest.fixture
def ramp(workdir):
    (workdir / "ramp.py").write_text(SCENE)
    return "ramp.py"


def test_from_python(backend):
    [fragment] = spin.debug_pixel(128, 190, time=np.pi, backend=backend)
    encoded = (1.055 * np.array(fragment.result.rgb) ** (1 / 2.4) - 0.055) * 255
    np.testing.assert_allclose(encoded, (244, 59, 63), atol=1)
    assert spin.debug_pixel(0, 0, backend=backend) == []


def test_the_command_reports_each_call_and_the_pixel(ramp, backend):
    assert succeeds("render", ramp, "--pixel", "0,1", "--time", "1", "--backend", backend).splitlines() == [
        "fragment 1, of draw 1: shade(uv=vec2(0.125, 0.375), frag_coord=vec4(0.5, 1.5, 0.0, 1.0))",
        "u is 0.125",
        "  returned vec4(0.125, 1.0, 0.0, 8.0)",
        "pixel (0, 1): the picture holds [32, 255, 0, 255]",
    ]


def test_discarded_and_uncovered_pixels_and_the_file(ramp):
    assert "  discarded\n" in succeeds("render", ramp, "--pixel", "0,3", "--time", "1", "-o", "out.png")
    assert Image.open("out.png").getpixel((0, 1)) == (32, 255, 0, 255)
    assert "no fragment covers it" in succeeds("render", "spin", "--pixel", "0,0")


def test_pdb_stops_in_the_shader(ramp):
    command = [sys.executable, "-m", "isoshade", "render", ramp, "--pixel", "2,0", "--time", "6"]
    said = subprocess.run(
        command, input="p uv.x * time\nc\n", capture_output=True, text=True, check=True
    ).stdout
    assert "shade()" in said
    assert "(Pdb) 3.75\n" in said
    assert "returned vec4(0.625, 6.0" in said


@pytest.mark.parametrize(
    ("pixel", "message"),
    [("4,0", "the pixel's x"), ("1", "is not X,Y"), ("-1,0", "is not X,Y"), ("0,0", "--> ")],
)
def test_failures_are_one_message(ramp, pixel, message):
    assert message in refusal("render", ramp, "--pixel", pixel)
