"""An index out of range never touches other memory: a read takes the nearest, and a store does nothing."""

from typing import Annotated

import numpy as np

import isoshade as iso
from isoshade import ivec2, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect, noise, refused
from isoshade.conformance.rig import WHITE, Probed, box, canvas, flat_color, probe

# Python counts -1 to -4 from the end, so those are in range.
_WILD = [-(2**31), -(2**30), -1000, 4, 5, 1000, 2**30, 2**31 - 128]
_NEAREST = np.where(np.array(_WILD) < 0, 0, 3)
_TABLE = (10.0, 11.0, 12.0, 13.0)


@iso.fragment
def _read_values(
    v: Probed,
    before: iso.Uniform[vec4],
    row: iso.Uniform[Annotated[list[float], iso.Length(4)]],
    after: iso.Uniform[vec4],
) -> vec4:
    n = int(v.at.x)
    local = [before.x, before.y, before.z, before.w]
    return vec4(_TABLE[n], row[n], after[n], local[n])


@case()
def reads_of_constants_uniforms_and_locals(device: iso.Device) -> None:
    got = probe(
        device, _read_values, _WILD, before=(40, 41, 42, 43), row=(20, 21, 22, 23), after=(30, 31, 32, 33)
    )
    expect("the nearest element", got, _NEAREST[:, None] + (10, 20, 30, 40))


@iso.fragment
def _store_locally(v: Probed) -> vec4:
    rows = [[0.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0]]
    rows[1][int(v.at.x)] = 1.0
    return vec4(rows[0][3], rows[1][0], rows[1][3], rows[2][0])


@case()
def a_store_to_a_local_stays_in_its_array(device: iso.Device) -> None:
    wanted = [(0, nearest == 0, nearest == 3, 0) for nearest in _NEAREST]
    expect("the array's ends and their neighbours", probe(device, _store_locally, _WILD), wanted)


@iso.fragment
def _read_buffer(
    v: Probed, before: iso.Storage[float], row: iso.Storage[float], after: iso.Storage[float]
) -> vec4:
    return vec4(row[int(v.at.x)], len(row), before[0], after[0])


@case("storage")
def reads_of_buffers(device: iso.Device) -> None:
    got = probe(device, _read_buffer, _WILD, before=[7.0] * 64, row=_TABLE, after=[8.0])
    expect("the nearest element", got, [(10 + int(nearest), 4, 7, 8) for nearest in _NEAREST])
    got = probe(
        device, _read_buffer, [0, *_WILD], before=[7.0], row=device.buffer(np.zeros(0, "f4")), after=[8.0]
    )
    expect("an empty buffer", got, (0, 0, 7, 8))


@iso.struct
class _Element:
    slots: Annotated[list[int], iso.Length(4)]
    guard: int


@iso.compute
def _store_wildly(
    id: iso.GlobalId, wild: iso.Storage[int], row: iso.Storage[int], records: iso.Storage[_Element]
) -> None:
    n = wild[id.x]
    row[n] = -1
    iso.atomic_add(row, n, 1)
    records[1].slots[n] = -1
    records[n].guard = -1


@case("compute")
def stores_and_atomics_in_buffers(device: iso.Device) -> None:
    words = noise(4, 5).astype(np.int32)
    row, records = device.buffer(words[:, 0]), device.buffer(words.view(iso.dtype(_Element)))
    kernel = device.kernel(_store_wildly)
    kernel.run(len(_WILD), wild=_WILD, row=row, records=records)
    kernel.run(
        1, wild=[0], row=device.buffer(np.zeros(0, "i4")), records=device.buffer(np.zeros(0, records.dtype))
    )
    expect("the ints", row.read(), words[:, 0])
    expect("the structs", records.read().view(np.int32), words)


@iso.compute
def _wild_texels(
    id: iso.GlobalId, wild: iso.Storage[int], image: iso.IntImage2D, seen: iso.Storage[ivec2]
) -> None:
    n = wild[id.x]
    image.store(ivec2(n, 1), iso.ivec4(-1))
    image.store(ivec2(1, n), iso.ivec4(-1))
    seen[id.x] = ivec2(image.load(ivec2(n, 1)).x, image.load(ivec2(2, n)).x)


@case("images")
def loads_and_stores_in_images(device: iso.Device) -> None:
    texels = noise(4, 4).astype(np.int32)
    image, seen = device.texture(texels), device.buffer(np.zeros((len(_WILD), 2), np.int32))
    device.kernel(_wild_texels).run(len(_WILD), wild=_WILD, image=image, seen=seen)
    expect("the image", image.read()[..., 0], texels)
    expect("the nearest texels", seen.read(), np.c_[texels[1, _NEAREST], texels[_NEAREST, 2]])


@case()
def the_host_refuses_vertices_that_are_not_there(device: iso.Device) -> None:
    target, pipeline, at = canvas(device), flat_color(device), device.buffer(box())
    indices = device.buffer(np.array([0, 0, 0]))
    target.draw(pipeline, iso.Geometry(indices=indices), at=at, color=WHITE)
    indices.write([6], start=1)
    for geometry, naming in (
        (iso.Geometry(7), "needs 7 vertices"),
        (iso.Geometry(3, first=4), "needs 7 vertices"),
        (iso.Geometry(indices=[0, 1, 6]), "holds 6"),
        (iso.Geometry(indices=[0, 1, -1]), "holds -1"),
        (iso.Geometry(6, indices=[0, 1, 2]), "needs 6 vertices"),
        (iso.Geometry(indices=indices), "holds 6"),
    ):
        with refused(str(geometry), naming):
            target.draw(pipeline, geometry, at=at, color=WHITE)
    with refused("a write past a buffer's end", naming="does not fit"):
        at.write(box(), start=1)
    expect("the target", target.read(), 0)
