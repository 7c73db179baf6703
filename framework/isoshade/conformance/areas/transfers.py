"""Reading a region, copying between buffers and between textures, and runs whose size is on the device."""

import numpy as np

import isoshade as iso
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect, noise
from isoshade.conformance.rig import X, box, canvas, flat_color, inside, place, ramp, require


@case()
def a_region_of_a_target(device: iso.Device) -> None:
    target = canvas(device, depth=True)
    target.draw(flat_color(device), at=box(2, 1, 5, 3), color=(1, 1, 1, 1))
    target.draw(device.pipeline(place), at=ramp(0, 1))
    expect("the colours", target.read(region=(1, 2, 5, 3))[..., 0], inside(2, 1, 5, 3)[2:5, 1:6])
    expect("one pixel", target.read_async(region=(4, 2, 1, 1)).result(), np.ones((1, 1, 4)))
    expect("the depth", target.depth.read(region=(5, 6, 3, 2)), X[6:, 5:] / 8, 1e-6)


@case("region_reads")
def regions_whose_rows_are_not_whole_words(device: iso.Device) -> None:
    require(device, "region_reads")
    target = canvas(device, "r8")
    target.draw(flat_color(device), at=box(2, 1, 5, 3), color=(1, 1, 1, 1))
    for left, width in (0, 3), (3, 5), (4, 1):
        wanted = inside(2, 1, 5, 3)[2:5, left : left + width] * 255
        expect(f"{width} columns", target.read(region=(left, 2, width, 3)).reshape(3, width), wanted)


@case("textures", each=["array", "cube", "3d"])
def a_region_of_layers(device: iso.Device, kind: iso.ir.ImageKind) -> None:
    texels = noise(6, 7, 7, 1).astype(np.uint8)
    texture = device.texture(texels, kind=kind)
    expect("every layer", texture.read(region=(1, 2, 3, 4)), texels[:, 2:6, 1:4])
    if kind != "3d":
        layer = texture.target(layer=3)
        expect("one layer", layer.read(region=(1, 2, 3, 4)), texels[3, 2:6, 1:4])
        expect("one row", layer.read(region=(3, 6, 3, 1)), texels[3, 6:, 3:6])


@case()
def a_buffer_is_copied_as_it_is_at_the_call(device: iso.Device) -> None:
    rows = noise(3, 2)
    source, copy = device.buffer(rows), device.buffer(np.zeros((5, 2), rows.dtype))
    copy.write(source, 1)
    source.write(rows * 0)
    expect("the copy", copy.read(), np.pad(rows, ((1, 1), (0, 0))))


@case("textures")
def a_target_is_copied_to_a_texture(device: iso.Device) -> None:
    target = canvas(device, "rgba8")
    target.draw(flat_color(device), at=box(0, 0, 4, 8), color=(1, 1, 1, 1))
    plain = device.texture(np.zeros((8, 8, 4), np.uint8), mipmaps=True)
    stack = device.texture(np.zeros((3, 8, 8, 4), np.uint8), kind="array")
    plain.write(target)
    stack.write(target, at=(0, 0, 1))
    target.clear()
    expect("the copy", plain.read()[..., 0], (X < 4) * 255)
    expect("its mipmaps", plain.read(2)[..., 0], [255, 0])
    expect("one layer", stack.read()[..., 0], (X < 4) * np.reshape([0, 255, 0], (3, 1, 1)))


@case("textures")
def an_image_of_odd_bytes_is_copied_to_each_layer(device: iso.Device) -> None:
    pictures = np.arange(45, dtype=np.uint8).reshape(3, 3, 5, 1)
    for kind in "array", "3d":
        stack = device.texture(pictures * 0, kind=kind)
        for layer in 1, 2, 0:
            stack.write(device.texture(pictures[layer]), at=(0, 0, layer))
        expect(f"the layers of kind {kind!r}", stack.read(), pictures)
        stack.write(device.texture(pictures[::-1], kind="array"))
        expect(f"all of kind {kind!r}", stack.read(), pictures[::-1])


@iso.compute
def _choose_size(size: iso.Storage[int], wanted: iso.Uniform[iso.ivec3]) -> None:
    for axis in range(3):
        size[axis] = wanted[axis]


@iso.compute(workgroup=(2, 2, 1))
def _mark(id: iso.GlobalId, groups: iso.GroupCount, marks: iso.Storage[int]) -> None:
    iso.atomic_add(marks, (id.z * 4 + id.y) * 8 + id.x, groups.x)


@case("compute")
def a_kernel_may_choose_the_size_of_a_run(device: iso.Device) -> None:
    size, choose, mark = device.buffer([0, 0, 0]), device.kernel(_choose_size), device.kernel(_mark)
    for x, y, z in (5, 3, 2), (8, 1, 3), (4, 0, 1), (-3, -1, 1):
        marks, wanted = device.buffer(np.zeros((3, 4, 8), np.int32)), np.zeros((3, 4, 8))
        choose.run(1, size=size, wanted=(x, y, z))
        mark.run(size, marks=marks)
        wanted[:z, : max(y, 0), : max(x, 0)] = (x + 1) // 2
        expect(f"the invocations of {x, y, z}", marks.read(), wanted)


@iso.compute(workgroup=1)
def _sum_ids(id: iso.GlobalId, total: iso.Storage[int]) -> None:
    iso.atomic_add(total, 0, 1)
    iso.atomic_max(total, 1, id.x)


@case("compute")
def such_a_run_may_pass_the_limit_on_groups(device: iso.Device) -> None:
    total = device.buffer([0, 0])
    device.kernel(_sum_ids).run(device.buffer([70000]), total=total)
    expect("the count and the last id", total.read(), [70000, 69999])
