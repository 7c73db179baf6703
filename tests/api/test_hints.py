"""The slips that newcomers make are answered with what to write instead."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec2, vec4
from support.host_shaders import COVER, placed, white


@iso.fragment
def forgetful(uv: vec2, time: float) -> vec4:
    return vec4(uv, time, 1)


@pytest.mark.parametrize(
    ("slip", "hint"),
    [
        (lambda device: device.pipeline(iso.fullscreen, forgetful), "declare it as `iso.Uniform[float]`"),
        (lambda device: device.pipeline("void main() {}"), "`iso.glsl(source, stage)`"),
        (lambda device: device.buffer(1024), "`np.zeros(size)`"),
        (lambda device: device.texture("a.png"), "cannot read the picture a.png"),
        (lambda device: np.asarray(device.target(1, 1)), "`read()` gives a copy"),
        (lambda device: np.asarray(device.buffer([1])), "`read()` gives a copy"),
        (
            lambda device: device.target(1, 1).draw(
                device.pipeline(placed, white), position=COVER, indices=[0]
            ),
            "`draw(pipeline, iso.Geometry(indices=...))`",
        ),
    ],
)
def test_the_message_shows_the_fix(slip, hint):
    with iso.open("numpy") as device, pytest.raises(iso.Error) as raised:
        slip(device)
    assert hint in str(raised.value)
