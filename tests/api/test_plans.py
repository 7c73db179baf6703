"""A cached plan never gives a call anything but what a first call would get."""

from typing import Annotated

import numpy as np
import pytest

import isoshade as iso
from isoshade import mat2, vec3, vec4
from isoshade.runtime import plans
from support.host_shaders import COVER, doubled, looked_up, placed, solid, white


@iso.struct
class Lamp:
    color: vec4


@iso.fragment
def lit(lamps: iso.Storage[Lamp]) -> vec4:
    return lamps[0].color


class Dotted(dict):
    __getattr__ = dict.get


def test_only_a_resource_is_taken_for_one(device):
    target, pipeline = device.target(1, 1, format="rgba32f"), device.pipeline(iso.fullscreen, lit)
    real = device.buffer(np.full((1, 4), 9.0))
    target.draw(pipeline, 3, lamps=real)
    for level in (1, 2, 3):
        target.draw(pipeline, 3, lamps=Dotted(color=(level,) * 4, core=real.core))
        assert target.read()[0, 0, 0] == level
    with pytest.raises(iso.Error, match="a draw needs a pipeline"):
        target.draw(Dotted(core=pipeline.core), 3, lamps=real)
    with pytest.raises(iso.Error, match="must be a vertex count"):
        target.draw(pipeline, Dotted(vertices=3, first=0), lamps=real)
    with pytest.raises(iso.Error, match="must be a texture or a target"):
        target.draw(device.pipeline(iso.fullscreen, looked_up), 3, image=Dotted(core=target.core))


def test_new_counts_and_lengths_are_checked_though_their_objects_are_not(device, monkeypatch):
    pipeline, target = device.pipeline(placed, white), device.target(1, 1)
    kernel, result = device.kernel(doubled), device.buffer(np.zeros(4, "f4"))
    corners, faces = np.float32(COVER * 2), device.buffer([3, 4, 5])
    for geometry in (0, 6, iso.Geometry(indices=faces)):
        target.draw(pipeline, geometry, position=corners)
    for _ in range(2):  # the first store to a buffer outdates its plans
        kernel.run(1, source=np.float32([1]), result=result)
    for core in (pipeline.core, kernel.core):
        monkeypatch.setattr(core, "_bind", None)
    for count, length in ((0, 6), (3, 3), (None, 0), (np.int64(3), 5), (None, 4)):
        target.clear()
        target.draw(pipeline, count, position=corners[:length])
        assert target.read().all() == (count != 0 and length != 0)
    for geometry, message in (
        (6, "the draw needs 6 vertices, but `position` has 5"),
        (-1, "`vertices` must be at least 0"),
        (iso.Geometry(indices=faces), "`indices` holds 5, but the attributes have 5"),
    ):
        with pytest.raises(iso.Error, match=message):
            target.draw(pipeline, geometry, position=corners[:5])
    for source, expected in (([1, 2, 3], [2, 4, 6, 6]), ([], [0] * 4), ([5, 6], [10, 12, 12, 12])):
        kernel.run(4, source=np.float32(source), result=result)
        assert result.read().tolist() == expected


def test_a_full_cache_starts_again(device, monkeypatch):
    monkeypatch.setattr(plans, "MAX_PLANS", 4)
    pipeline, target = device.pipeline(placed, solid, blend="add"), device.target(1, 1)
    buffers = [device.buffer(COVER) for _ in range(9)]
    for position in [*buffers, np.float32(COVER), *buffers]:
        target.draw(pipeline, position=position, color=(1 / 255,) * 4)
        assert len(device.core.plans) <= 4
    assert (target.read() == 19).all()


def test_a_dropped_kernel_takes_its_plans_with_it(device):
    values, kernel = device.buffer([1.0]), device.kernel(doubled)
    for _ in range(2):
        kernel.run(1, source=values, result=values)
    assert len(device.core.plans) > 0
    del kernel
    device.wait()
    assert len(device.core.plans) == 0


@iso.struct
class Inner:
    on: bool
    turn: mat2


@iso.struct
class Outer:
    power: float
    color: vec3
    inner: Inner
    count: int


@iso.struct
class Listed:
    weights: Annotated[list[float], iso.Length(3)]
    inner: Inner


@iso.fragment
def summed(one: iso.Uniform[Outer], two: iso.Uniform[Listed], last: iso.Uniform[float] = 0.5) -> vec4:
    inner = float(one.inner.on) + one.inner.turn[1][0] + two.inner.turn[0][1]
    return vec4(one.power + one.color.z, inner, one.count, two.weights[2] + last)


def test_every_form_of_a_struct_packs_to_the_same_values(device):
    turn = np.array([[1.0, 20], [300, 4]])
    inner = Inner(True, mat2(*turn.T.flat))
    record = np.array((1, (2, 3, 4), (True, turn), -7), iso.dtype(Outer))
    forms = [
        Outer(1, vec3(2, 3, 4), inner, -7),
        {"power": 1, "color": [2, 3, 4], "inner": {"on": True, "turn": turn}, "count": -7},
        (1, (2, 3, 4), (1, turn.tolist()), -7.0),
        record,
        record[()],
    ]
    pipeline, target = device.pipeline(iso.fullscreen, summed), device.target(1, 1, format="rgba32f")
    for one in forms:
        for two in (Listed([7, 8, 9], inner), {"weights": np.float32([7, 8, 9]), "inner": inner}):
            target.clear()
            target.draw(pipeline, 3, one=one, two=two)
            assert target.read()[0, 0].tolist() == [5, 321, -7, 9.5]
    with pytest.raises(iso.Error, match="lacks the field `color`"):
        target.draw(pipeline, 3, one={"power": 1}, two=two)
