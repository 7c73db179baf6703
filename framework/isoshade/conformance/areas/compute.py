"""Kernels: exactly the invocations asked for, their numbers, shared memory and barriers."""

from typing import Annotated

import numpy as np

import isoshade as iso
from isoshade import ivec3
from isoshade.conformance.case import case
from isoshade.conformance.judging import expect, noise

_SIDE = 12


@iso.compute
def _visit(id: iso.GlobalId, room: iso.Uniform[ivec3], visits: iso.Storage[int]) -> None:
    iso.atomic_add(visits, (id.z * room.y + id.y) * room.x + id.x, 1)


@case("compute", each=[(1,), (131,), (17, 9), (9, 5, 6)])
def exactly_size_invocations_run(device: iso.Device, size: tuple[int, ...]) -> None:
    room = (260, 20, 10)
    visits = device.buffer(np.zeros(room[::-1], np.int32))
    device.kernel(_visit).run(size, room=room, visits=visits)
    x, y, z = (*size, 1, 1)[:3]
    wanted = np.zeros(visits.shape)
    wanted[:z, :y, :x] = 1
    expect("the visits to each [z, y, x]", visits.read(), wanted)


@iso.struct
class _Numbers:
    local: ivec3
    group: ivec3
    groups: ivec3
    index: int


@iso.compute(workgroup=(4, 2, 3))
def _identify(
    id: iso.GlobalId,
    local: iso.LocalId,
    group: iso.GroupId,
    groups: iso.GroupCount,
    index: iso.LocalIndex,
    seen: iso.Storage[_Numbers],
) -> None:
    seen[(id.z * 5 + id.y) * 6 + id.x] = _Numbers(local, group, groups, index)


@case("compute")
def invocations_know_their_numbers(device: iso.Device) -> None:
    seen = device.buffer(np.zeros((4, 5, 6), iso.dtype(_Numbers)))
    device.kernel(_identify).run((6, 5, 4), seen=seen)
    got = seen.read()
    group, local = np.divmod(np.moveaxis(np.mgrid[:4, :5, :6][::-1], 0, -1), (4, 2, 3))
    expect("LocalId", got["local"], local)
    expect("GroupId", got["group"], group)
    expect("GroupCount", got["groups"], (2, 3, 2))
    expect("LocalIndex", got["index"], local @ (1, 4, 8))


@iso.compute(workgroup=1)
def _mark(id: iso.GlobalId, group: iso.GroupId, marks: iso.Storage[int]) -> None:
    marks[id.x + id.y + id.z] += group.x + group.y + group.z + 1


@case("compute")
def a_run_past_the_limit_on_groups(device: iso.Device) -> None:
    kernel = device.kernel(_mark)
    for axis, limit in enumerate(device.info.limits.groups):
        length = min(limit, 1 << 17) + 3
        marks = device.buffer(np.zeros(length + 1, np.int32))
        kernel.run(tuple(length if n == axis else 1 for n in range(3)), marks=marks)
        expect(f"{length} groups along axis {axis}", marks.read(), [*range(1, length + 1), 0])


@iso.compute(workgroup=64)
def _sum_groups(
    id: iso.GlobalId,
    index: iso.LocalIndex,
    group: iso.GroupId,
    partial: iso.Shared[Annotated[list[int], iso.Length(64)]],
    values: iso.Storage[int],
    sums: iso.Storage[int],
) -> None:
    partial[index] = values[id.x]
    step = 32
    while step > 0:
        iso.barrier()
        if index < step:
            partial[index] += partial[index + step]
        step //= 2
    if index == 0:
        sums[group.x] = partial[0]


@case("compute", each=[128, 150, 1])
def a_reduction_in_shared_memory(device: iso.Device, size: int) -> None:
    """Invocations past `size` must reach each barrier, yet add nothing."""
    values, sums = noise(192), device.buffer(np.full(4, -1, np.int32))
    device.kernel(_sum_groups).run(size, values=values, sums=sums)
    wanted = [values[:size][start : start + 64].sum() if start < size else -1 for start in range(0, 256, 64)]
    expect("each group's sum", sums.read(), wanted)


@iso.compute(workgroup=(8, 8))
def _transpose(id: iso.GlobalId, local: iso.LocalId, cells: iso.Storage[int]) -> None:
    """Within each group, through the buffer itself."""
    start = id.xy - local.xy
    cells[id.y * _SIDE + id.x] += 1000
    iso.barrier()
    across = cells[(start.y + local.x) * _SIDE + start.x + local.y] if start.x == start.y else 0
    iso.barrier()
    cells[id.y * _SIDE + id.x] = across


@case("compute")
def a_barrier_orders_stores_to_buffers(device: iso.Device) -> None:
    before = noise(_SIDE, _SIDE)
    cells = device.buffer(before)
    device.kernel(_transpose).run((_SIDE, _SIDE), cells=cells)
    y, x = np.mgrid[:_SIDE, :_SIDE] // 8
    expect("the blocks on the diagonal, transposed", cells.read(), (before.T + 1000) * (x == y))


@iso.struct
class _SharedEntry:
    weight: float
    corner: ivec3


@iso.compute(workgroup=4)
def _peek(
    id: iso.GlobalId,
    index: iso.LocalIndex,
    slots: iso.Shared[Annotated[list[_SharedEntry], iso.Length(9)]],
    seen: iso.Storage[float],
) -> None:
    seen[id.x] = slots[index + 5].weight + slots[index].corner.z
    iso.barrier()
    slots[index + 5] = _SharedEntry(3.0, ivec3(4))
    slots[index].corner.z = 7
    iso.barrier()
    seen[id.x] += slots[8 - index].weight * 100


@case("compute")
def shared_memory_starts_as_zeros_in_each_group(device: iso.Device) -> None:
    seen = device.buffer(np.ones(40, np.float32))
    device.kernel(_peek).run(40, seen=seen)
    expect("zero, plus a neighbour's 300", seen.read(), 300)


@iso.compute
def _rotate(id: iso.GlobalId, source: iso.Storage[int], result: iso.Storage[int]) -> None:
    result[id.x] = source[(id.x + 300) % len(source)] + 1


@case("compute")
def each_run_sees_the_one_before(device: iso.Device) -> None:
    values, kernel = noise(1000), device.kernel(_rotate)
    first, second = device.buffer(values), device.buffer(values * 0)
    for _ in range(8):
        kernel.run(1000, source=first, result=second)
        first, second = second, first
    expect("eight runs, back and forth", first.read(), np.roll(values, -2400) + 8)
