"""The depth test, depth writes and bias."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

import isoshade as iso
from isoshade import vec4
from isoshade.backend import Compare
from isoshade.conformance.case import case
from isoshade.conformance.judging import Array, expect
from isoshade.conformance.rig import WHITE, X, box, canvas, clip, flat_color, place, ramp, red

_TESTS: dict[Compare, Callable[[Array, float], Any]] = {
    "never": lambda new, old: np.zeros(new.shape, bool),
    "less": operator.lt,
    "equal": operator.eq,
    "less_equal": operator.le,
    "greater": operator.gt,
    "not_equal": operator.ne,
    "greater_equal": operator.ge,
    "always": lambda new, old: np.ones(new.shape, bool),
}


@case(each=_TESTS)
def test_and_write(device: iso.Device, test: Compare) -> None:
    depths = np.array([0.25, 0.5, 0.75, 0.5 + 2**-16])
    target = canvas(device, depth=True)
    target.clear(depth=0.5)
    boxes = np.concatenate([box(2 * n, 0, 2 * n + 2, 8, z) for n, z in enumerate(depths)])
    target.draw(flat_color(device, depth_test=test), at=boxes, color=WHITE)
    passed = _TESTS[test](depths.repeat(2), 0.5)
    expect("the fragments that pass", red(target), passed)
    expect("the depth", target.depth.read(), np.where(passed, depths.repeat(2), 0.5), 1e-6)


@case()
def crossing_surfaces_hide_each_other(device: iso.Device) -> None:
    target, pipeline = canvas(device, depth=True), flat_color(device, depth_test="less")
    target.draw(pipeline, at=ramp(0, 1), color=WHITE)
    target.draw(pipeline, at=ramp(1, 0), color=(2, 0, 0, 0))
    expect("the nearer surface", red(target), np.where(X < 4, 1, 2))
    expect("its depth", target.depth.read(), np.minimum(X, 8 - X) / 8, 1e-5)


@case()
def depth_is_kept_without_a_write_or_a_test(device: iso.Device) -> None:
    target = canvas(device, depth=True)
    target.clear(depth=0.5)
    target.draw(flat_color(device, depth_test="less", depth_write=False), at=ramp(0, 1), color=WHITE)
    expect("a test with no write", red(target), X < 4)
    target.draw(flat_color(device), at=ramp(0, 1), color=(2, 0, 0, 0))
    expect("no test", red(target), 2)
    expect("the depth", target.depth.read(), 0.5)


@case(each=[None, "rgba8"])
def no_fragment_shader_draws_depth_alone(device: iso.Device, format: str | None) -> None:
    target = canvas(device, format, depth=True)
    target.clear(WHITE)
    target.draw(device.pipeline(place), at=ramp(0.25, 0.75))
    expect("the depth", target.depth.read(), 0.25 + X / 16, 1e-5)
    if format:
        expect("the colour", target.read(), 255)


@case()
def bias_by_slope_and_by_a_constant(device: iso.Device) -> None:
    target = canvas(device, None, depth=True)
    target.draw(device.pipeline(place, depth_bias=(0, 2)), at=ramp(0.25, 0.5))
    expect("a bias of two slopes", target.depth.read(), 0.25 + (X + 2) / 32, 1e-5)
    target.clear()
    target.draw(device.pipeline(place, depth_bias=-1024), at=box(z=0.75))
    # The unit is the spacing of floats at that depth, which a driver may double.
    expect("a constant bias, in units", (target.depth.read() - 0.75) * 2**24, -1536, 512)


@iso.struct
class _Deep:
    color: vec4
    depth: iso.FragDepth


@iso.fragment
def _own_depth(pixel: iso.FragCoord) -> _Deep:
    return _Deep(vec4(1), pixel.x / 8)


@case()
def frag_depth_is_tested_and_written(device: iso.Device) -> None:
    target = canvas(device, depth=True)
    target.clear(depth=0.5)
    target.draw(device.pipeline(place, _own_depth, depth_test="less"), at=box(z=0.9))
    expect("the fragments that pass", red(target), X < 4)
    expect("the depth", target.depth.read(), np.minimum(X / 8, 0.5), 1e-6)


@iso.fragment
def _wild_depth(pixel: iso.FragCoord) -> _Deep:
    return _Deep(vec4(1), pixel.x / 2 - 1.5)


@case()
def frag_depth_is_clamped_to_0_and_1(device: iso.Device) -> None:
    target = canvas(device, depth=True)
    target.draw(device.pipeline(place, _wild_depth, depth_test="less_equal"), at=box())
    expect("the fragments that pass", red(target), 1)
    expect("the depth", target.depth.read(), np.clip(X / 2 - 1.5, 0, 1), 1e-6)


@case("lines")
def lines_take_no_bias(device: iso.Device) -> None:
    target = canvas(device, None, depth=True)
    target.draw(device.pipeline(place, topology="lines", depth_bias=(1e5, 2)), at=clip([(0, 2.5), (8, 2.5)]))
    expect("a line's depth", target.depth.read()[2, 1:-1], 0.5, 1e-6)
