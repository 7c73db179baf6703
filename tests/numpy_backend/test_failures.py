"""What goes wrong becomes an `iso.Error`, and the device goes on."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec2, vec4
from isoshade_numpy import memory
from isoshade_numpy.shading import lanes, loops


@iso.fragment
def count_down(uv: vec2, start: iso.Uniform[int]) -> vec4:
    left, total = start, 0.0
    while left != 0 and uv.x > 0.3:
        for _ in range(3):
            total += uv.y
        left = max(left - 2, -1)
    return vec4(1, 1, 1, total)


def test_an_endless_loop_is_an_error_that_one_lane_finds(device, monkeypatch):
    monkeypatch.setattr(loops, "MOST_STEPS", 500_000)
    widths, among = [], lanes.Lanes.among
    monkeypatch.setattr(
        lanes.Lanes, "among", lambda self, mask: widths.append(self.count) or among(self, mask)
    )
    pipeline, target = device.pipeline(iso.fullscreen, count_down), device.target(64, 64)
    target.draw(pipeline, 3, start=7)
    with pytest.raises(iso.ShaderError, match=r"seems endless.* 500,000 operations") as caught:
        target.read()
    assert caught.value.span.file == __file__
    assert "while left != 0" in caught.value.span.text
    assert widths.count(1) > 0.8 * len(widths)

    target.clear()
    target.draw(pipeline, 3, start=8)
    assert (target.read()[..., :3] == 255).all()


def test_exhausted_memory_is_an_error(device, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(iso.Error, match="out of memory"):
        patch.setattr(memory, "prod", lambda extent: 1 << 58)
        device.target(4, 4)
    assert not device.target(4, 4).read().any()


def test_the_callers_own_error_settings_are_neither_used_nor_changed(device):
    @iso.fragment
    def wild(uv: vec2, zero: iso.Uniform[float], large: iso.Uniform[int]) -> vec4:
        return vec4(uv.x / zero, zero / zero, iso.exp(uv.y * 1e9), large * large)

    target = device.target(2, 2, format="rgba16f")
    with np.errstate(all="raise"):
        target.draw(device.pipeline(iso.fullscreen, wild), 3, zero=0, large=2**31 - 1)
        np.testing.assert_equal(target.read()[0, 0], [np.inf, np.nan, np.inf, 65504])
        assert set(np.geterr().values()) == {"raise"}
