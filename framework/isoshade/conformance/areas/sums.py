"""Atomics on floats and on images. The floats are multiples of 1/4, whose sums are exact in any order."""

from typing import Annotated

import numpy as np

import isoshade as iso
from isoshade import ivec2, vec2, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect, noise, refused
from isoshade.conformance.rig import box, canvas, inside, place, require


@iso.compute
def _weigh(
    id: iso.GlobalId, bin: iso.Storage[int], sums: iso.Storage[vec2], seen: iso.Storage[float]
) -> None:
    iso.atomic_add(sums, bin[id.x], id.x / 4, field="y")
    seen[id.x] = iso.atomic_add(sums, 0, 0.5, field="x")


@case("compute")
def floats_in_a_buffer(device: iso.Device) -> None:
    bins = noise(300, below=4)  # the last is out of range
    sums, seen = device.buffer(np.zeros((3, 2))), device.buffer(np.zeros(300))
    device.kernel(_weigh).run(300, bin=bins, sums=sums, seen=seen)
    expect("the sums", sums.read().T, [np.array([150, 0, 0]), np.bincount(bins, np.arange(300) / 4)[:3]])
    expect("the old values", np.sort(seen.read()), np.arange(300) / 2)


@case("float_atomics")
def many_floats_in_one_place(device: iso.Device) -> None:
    require(device, "float_atomics")
    sums = device.buffer(np.zeros((2, 2)))
    device.kernel(_weigh).run(2000, bin=np.ones(2000, int), sums=sums, seen=device.buffer(np.zeros(2000)))
    expect("the sums", sums.read(), [(1000, 0), (0, np.arange(2000).sum() / 4)])


@iso.compute(workgroup=32)
def _group_sums(
    id: iso.GlobalId, halves: iso.Shared[Annotated[list[float], iso.Length(2)]], sums: iso.Storage[float]
) -> None:
    iso.atomic_add(halves, id.x & 1, id.x / 4)
    iso.barrier()
    sums[id.x] = halves[id.x & 1]


@case("compute")
def floats_in_shared_memory(device: iso.Device) -> None:
    ids, sums = np.arange(50), device.buffer(np.zeros(50))
    device.kernel(_group_sums).run(50, sums=sums)
    cell = ids // 32 * 2 + ids % 2
    expect("each group's sums", sums.read(), np.bincount(cell, ids / 4)[cell])


@iso.compute
def _count(id: iso.GlobalId, counts: iso.IntImage2D, seen: iso.Storage[int]) -> None:
    iso.atomic_add(counts, ivec2(id.x % 3, 1), -2)  # the third is out of range
    seen[id.x] = iso.atomic_max(counts, ivec2(0, 0), 7)
    iso.atomic_compare_exchange(counts, ivec2(1, 0), -1, 9)


@case("image_atomics")
def on_an_image(device: iso.Device) -> None:
    counts, seen = device.texture(np.full((2, 2), -1, np.int32)), device.buffer(np.zeros(300, np.int32))
    kernel = device.kernel(_count)
    kernel.run(300, counts=counts, seen=seen)
    expect("the texels", counts.read()[..., 0], [(7, 9), (-201, -201)])
    expect("the old values", np.sort(seen.read()), [-1, *[7] * 299])
    with refused("an atomic on two channels", "r32i"):
        kernel.run(1, counts=device.texture(np.zeros((2, 2, 2), np.int32)), seen=seen)


@iso.fragment
def _overdraw(pixel: iso.FragCoord, counts: iso.UintImage2D, area: iso.Storage[float]) -> vec4:
    iso.atomic_add(counts, ivec2(pixel.xy), 1)
    iso.atomic_add(area, 0, 0.25)
    return vec4(1)


@case("image_atomics")
def from_fragments(device: iso.Device) -> None:
    counts, area = canvas(device, "r32u"), device.buffer([0.0])
    corners = np.concatenate([box(0, 0, 5, 5), box(3, 3, 8, 8)])
    canvas(device).draw(device.pipeline(place, _overdraw), at=corners, counts=counts, area=area)
    expect("the counts", counts.read()[..., 0], inside(0, 0, 5, 5).astype(int) + inside(3, 3, 8, 8))
    expect("the area", area.read(), 12.5)
