"""Clip distances, and varyings that are taken inside their triangle."""

import numpy as np

import isoshade as iso
from isoshade import vec2, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect
from isoshade.conformance.rig import X, box, canvas, clip, inside, red


@iso.struct
class _Cut:
    position: iso.Position
    from_left: iso.ClipDistance
    from_bottom: iso.ClipDistance


@iso.vertex
def _cut(at: vec4) -> _Cut:
    return _Cut(at, at.x + 0.25 * at.w, 0.5 * at.w - at.y)


@iso.fragment
def _distance(v: _Cut) -> vec4:
    return vec4(v.from_left, iso.dfdx(v.from_left), 0, 1)


@iso.fragment
def _counted(count: iso.Storage[int]) -> vec4:
    iso.atomic_add(count, 0, 1)
    return vec4(1)


@case()
def negative_distances_are_cut_away(device: iso.Device) -> None:
    target, kept = canvas(device, depth=True), inside(3, 0, 8, 6)
    target.draw(device.pipeline(_cut, _distance, depth_test="less"), at=box())
    expect("the distance, as a varying", red(target), kept * (X - 3) / 4, 1e-5)
    expect("its derivative, up to the cut", target.read()[..., 1], kept / 4, 1e-5)
    expect("the depth", target.depth.read(), np.where(kept, 0.5, 1))
    target.clear()
    target.draw(device.pipeline(_cut), at=box() * np.where(box()[:, :1] < 0, 1, 3))
    expect("depth alone, in perspective", target.depth.read(), np.where(kept, 0.5, 1), 1e-6)


@case("fragment_stores")
def what_is_cut_away_stores_nothing(device: iso.Device) -> None:
    count = device.buffer([0])
    canvas(device).draw(device.pipeline(_cut, _counted), at=box(), count=count)
    expect("the fragments", count.read(), 30)


@iso.struct
class _Places:
    position: iso.Position
    centre: vec2
    covered: iso.Centroid[vec2]


@iso.vertex
def _places(at: vec4) -> _Places:
    return _Places(at, at.xy * 4 + 4, at.xy * 4 + 4)


@iso.fragment
def _both(v: _Places) -> vec4:
    return vec4(v.centre, v.covered)


@case("centroid")
def a_centroid_lies_inside_its_triangle(device: iso.Device) -> None:
    target = canvas(device, "rgba16f", samples=4)
    target.draw(device.pipeline(_places, _both), at=clip([(3.1875, 0), (3.1875, 8), (0, 4)]))
    pixels = target.read().astype(float)
    expect("a whole pixel", pixels[3, 2], (2.5, 3.5, 2.5, 3.5), (0.01, 0.01, 0.5, 0.5))
    edge = pixels[1:7, 3] * 4  # one sample of four is covered
    expect("a plain varying at the edge", edge[:, 0], 3.5, 0.01)
    expect("a centroid there", edge[:, 2], 3.1, 0.11)
