"""Stores, and their order among the commands around them."""

import numpy as np

import isoshade as iso
from isoshade import ivec2, ivec4, vec4
from support.gl_kit import WHITE, WHOLE, columns, paint, place


@iso.compute
def copy(id: iso.GlobalId, source: iso.Storage[vec4], into: iso.Storage[vec4]) -> None:
    into[id.x] = source[id.x]


def test_a_kernel_changes_vertices_between_two_draws(device):
    target, points = device.target(4, 1, format="r8"), device.buffer(columns(0))
    pipeline = device.pipeline(place, paint)
    target.draw(pipeline, point=points, color=WHITE)
    device.kernel(copy).run(3, source=columns(2), into=points)
    target.draw(pipeline, point=points, color=WHITE)
    assert target.read().ravel().tolist() == [255, 0, 255, 0]


def test_kernels_that_swap_their_buffers_see_each_other(device):
    @iso.compute
    def add(id: iso.GlobalId, a: iso.Storage[int], b: iso.Storage[int], amount: iso.Uniform[int]) -> None:
        b[id.x] = a[len(a) - 1 - id.x] + amount

    kernel, (a, b) = device.kernel(add), (device.buffer(np.arange(5000, dtype="i4")) for _ in range(2))
    for amount in range(10):
        kernel.run(5000, a=a, b=b, amount=amount)
        a, b = b, a
    assert np.array_equal(a.read(), np.arange(5000) + 45)


def test_a_kernel_fills_images_that_a_draw_reads(device):
    @iso.compute
    def fill(id: iso.GlobalId, numbers: iso.IntImage2D, volume: iso.Image3D) -> None:
        numbers.store(id.xy, ivec4(id.x))
        volume.store(id, vec4(id.z * 10))

    @iso.fragment
    def total(at: iso.FragCoord, numbers: iso.IntImage2D, volume: iso.Texture3D) -> vec4:
        return volume.fetch(iso.ivec3(0, 0, 1)) + float(numbers.load(ivec2(at.xy)).x)

    numbers = device.texture(np.zeros((2, 3), "i4"), filter="nearest")
    volume = device.texture(np.zeros((2, 2, 3, 1), "f4"), kind="3d", format="r32f")
    device.kernel(fill).run((3, 2, 2), numbers=numbers, volume=volume)
    target = device.target(3, 2, format="r32f")
    target.draw(device.pipeline(place, total), point=WHOLE, numbers=numbers, volume=volume)
    assert target.read()[..., 0].tolist() == [[10, 11, 12]] * 2
    assert numbers.read()[..., 0].tolist() == [[0, 1, 2]] * 2


def test_a_fragment_shader_stores(device):
    @iso.fragment
    def count(counts: iso.Storage[int]) -> vec4:
        iso.atomic_add(counts, 0, 1)
        return vec4(1)

    counts, target = device.buffer(np.int32([0])), device.target(5, 3)
    pipeline = device.pipeline(place, count)
    for _ in range(2):
        target.draw(pipeline, point=WHOLE, counts=counts)
    assert counts.read().item() == 30
