"""Storage buffers of any type, in every stage."""

from typing import Annotated, Any

import numpy as np

import isoshade as iso
from isoshade import ivec3, mat2x3, mat3, uint, vec2, vec3, vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import Array, expect, noise
from isoshade.conformance.rig import Probed, box, canvas, column, place, probe, show


@iso.struct
class Padded:
    before: float
    middle: vec3
    after: float


@iso.struct
class Nested:
    alive: bool
    parts: Annotated[list[Padded], iso.Length(2)]
    count: uint
    turn: mat2x3
    cell: ivec3


def _filled(dtype: np.dtype[Any], count: int) -> Array:
    values = np.zeros(count, dtype)
    if not values.dtype.names:
        return np.asarray(noise(*values.shape, below=2 if dtype.base.kind == "b" else 1000), dtype.base)
    for name in values.dtype.names:
        values[name] = _filled(values.dtype[name], values.size).reshape(values[name].shape)
    return values


@case("compute", each=[float, bool, vec2, vec3, vec4, ivec3, mat3, Padded, Nested])
def whole_elements_are_copied(device: iso.Device, element: Any) -> None:
    @iso.compute
    def kernel(id: iso.GlobalId, source: iso.Storage[element], result: iso.Storage[element]) -> None:
        result[len(result) - 1 - id.x] = source[id.x]

    values = _filled(iso.dtype(element), 7)
    result = device.buffer(np.zeros_like(values))
    device.kernel(kernel).run(7, source=values, result=result)
    expect("whether each element is that of the reversed array", result.read() == values[::-1], True)


@iso.compute
def _change_parts(id: iso.GlobalId, items: iso.Storage[Nested]) -> None:
    n = id.x
    items[n].parts[n % 2].middle.zx = vec2(items[n].parts[1 - n % 2].after, -1)
    items[n].turn[n % 2][n % 3] = (items[n].turn @ vec2(1, 0)).z + 0.5
    items[n].cell[n % 3] = -int(items[n].count)
    items[n].alive = not items[n].alive


@case("compute")
def a_store_to_a_part_leaves_the_rest(device: iso.Device) -> None:
    wanted = _filled(iso.dtype(Nested), 6)
    items = device.buffer(wanted)
    device.kernel(_change_parts).run(6, items=items)
    for n, item in enumerate(wanted):
        item["parts"][n % 2]["middle"][[2, 0]] = item["parts"][1 - n % 2]["after"], -1
        item["turn"][n % 3, n % 2] = item["turn"][2, 0] + 0.5
        item["cell"][n % 3] = -int(item["count"])
        item["alive"] = not item["alive"]
    got = items.read()
    for name in ("alive", "parts", "count", "turn", "cell"):
        expect(f"whether `{name}` is right", got[name] == wanted[name], True)


@iso.fragment
def _look_up(v: Probed, points: iso.Storage[vec3]) -> vec4:
    return vec4(points[int(v.at.x)], len(points))


@case("storage")
def read_in_the_fragment_stage(device: iso.Device) -> None:
    points = noise(5, 3).astype(np.float32)
    for given in (points, device.buffer(points), device.buffer(points.astype(np.int32))):
        expect(
            "each vec3, and `len`", probe(device, _look_up, range(5), points=given), np.c_[points, [5] * 5]
        )


@iso.vertex
def _pull(index: iso.VertexIndex, number: iso.InstanceIndex, items: iso.Storage[Padded]) -> Probed:
    item = items[number]
    return Probed(column(index, number, len(items)), vec4(item.before, item.middle.xz, item.after))


@case("storage")
def read_in_the_vertex_stage(device: iso.Device) -> None:
    items = noise(4, 5).astype(np.float32)
    target = device.target(4, 1, format="rgba32f")
    pipeline = device.pipeline(_pull, show, topology="triangle_strip")
    target.draw(pipeline, iso.Geometry(4, instances=4), items=items.view(iso.dtype(Padded)))
    expect("a float, a vec3 and a float", target.read()[0], items[:, [0, 1, 3, 4]])


@iso.vertex
def _record(at: vec4, index: iso.VertexIndex, kept: iso.Storage[vec4]) -> vec4:
    kept[index] = at * 2
    return at


@case("vertex_stores")
def stored_in_the_vertex_stage(device: iso.Device) -> None:
    kept = device.buffer(np.zeros((6, 4), np.float32))
    canvas(device, None, depth=True).draw(device.pipeline(_record), at=box(), kept=kept)
    expect("each vertex", kept.read(), box() * 2)


@iso.fragment
def _count(pixel: iso.FragCoord, counts: iso.Storage[int]) -> vec4:
    if pixel.y > 4:
        iso.discard()
    return vec4(iso.atomic_add(counts, int(pixel.x), 1))


@case("fragment_stores")
def stored_in_the_fragment_stage(device: iso.Device) -> None:
    counts = device.buffer(np.zeros(8, np.int32))
    target, pipeline, at = canvas(device), device.pipeline(place, _count), device.buffer(box(1, 1, 6, 8))
    for _ in range(2):
        target.draw(pipeline, at=at, counts=counts)
    expect("the fragments in each column, but for those discarded", counts.read(), [0, 6, 6, 6, 6, 6, 0, 0])
    expect("what the second draw saw", np.sort(target.read()[1:4, 1:6, 0], axis=0), [[3], [4], [5]])


@iso.compute
def _doubled(id: iso.GlobalId, source: iso.Storage[vec3], result: iso.Storage[vec3]) -> None:
    result[id.x] = source[id.x] * 2


@case("compute")
def a_kernel_takes_one_buffer_under_two_names(device: iso.Device) -> None:
    values = noise(200, 3).astype(np.float32)
    buffer = device.buffer(values)
    device.kernel(_doubled).run(200, source=buffer, result=buffer)
    expect("a buffer doubled in place", buffer.read(), values * 2)


@iso.fragment
def _tripled(pixel: iso.FragCoord, source: iso.Storage[int], result: iso.Storage[int]) -> vec4:
    result[int(pixel.x)] = source[int(pixel.x)] * 3
    return vec4(0)


@case("fragment_stores")
def a_draw_takes_one_buffer_under_two_names(device: iso.Device) -> None:
    buffer = device.buffer(np.arange(8))
    device.target(8, 1).draw(device.pipeline(iso.fullscreen, _tripled), 3, source=buffer, result=buffer)
    expect("a buffer tripled in place", buffer.read(), np.arange(8) * 3)
