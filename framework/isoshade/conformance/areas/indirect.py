"""Draws whose counts, indices or vertices are in buffers that the host may never have seen."""

import numpy as np

import isoshade as iso
from isoshade import vec4
from isoshade.conformance.case import case
from isoshade.conformance.judging import Array, expect
from isoshade.conformance.rig import WHITE, Probed, box, canvas, flat_color, inside, red, show

# Four columns, two pixels wide and one high.
_BOXES = np.concatenate([box(x, 0, x + 2, 1) for x in (0, 2, 4, 6)])


@iso.vertex
def _stacked(at: vec4, number: iso.InstanceIndex, shade: iso.PerInstance[float]) -> Probed:
    return Probed(at + vec4(0, number / 4, 0, 0), vec4(shade))


@iso.compute
def _copy_commands(
    id: iso.GlobalId, given: iso.Storage[iso.ivec3], made: iso.Storage[iso.DrawCommand]
) -> None:
    made[id.x] = iso.DrawCommand(given[id.x].x, given[id.x].y, given[id.x].z)


@iso.compute
def _copy_ints(id: iso.GlobalId, given: iso.Storage[int], made: iso.Storage[int]) -> None:
    made[id.x] = given[id.x]


def _commands(*rows: tuple[int, int, int]) -> Array:
    return np.array(list(rows), iso.dtype(iso.DrawCommand))


def _from_kernel(device: iso.Device, *rows: tuple[int, int, int]) -> iso.Buffer:
    made = device.buffer(_commands(*[(0, 0, 0)] * len(rows)))
    device.kernel(_copy_commands).run(len(rows), given=rows, made=made)
    return made


def _check(device: iso.Device, geometry: iso.Geometry, heights: list[int]) -> None:
    """`heights` is the number of instances that each box must get."""
    target = canvas(device)
    target.draw(device.pipeline(_stacked, show), geometry, at=_BOXES, shade=[1.0, 2, 3])
    rows = np.arange(1, 9)[:, None]
    expect("each box's instances", red(target), rows * (rows <= np.repeat(heights, 2)))


@case("indirect", each=["array", "buffer"])
def commands_give_the_counts(device: iso.Device, holder: str) -> None:
    commands = _commands((6, 2, 0), (6, 0, 6), (0, 3, 6), (12, 3, 12))
    _check(
        device,
        iso.Geometry(indirect=commands if holder == "array" else device.buffer(commands)),
        [2, 0, 3, 3],
    )


@case("indirect")
def commands_count_indices(device: iso.Device) -> None:
    geometry = iso.Geometry(indirect=_commands((6, 1, 0), (6, 3, 12)), indices=np.arange(24)[::-1])
    _check(device, geometry, [0, 3, 0, 1])


@case("indirect")
def commands_from_a_kernel(device: iso.Device) -> None:
    _check(device, iso.Geometry(indirect=_from_kernel(device, (6, 3, 6), (6, 1, 18))), [0, 3, 0, 1])


@case("indirect")
def commands_out_of_range_are_clamped(device: iso.Device) -> None:
    rows = (2**31 - 1, 2**31 - 1, 18), (-6, 1, 6), (6, -1, 6), (6, 1, 2**31 - 1), (6, 1, -6)
    _check(device, iso.Geometry(indirect=_commands(*rows)), [1, 0, 0, 3])


@case("indirect")
def commands_are_read_again_after_a_write(device: iso.Device) -> None:
    commands, at = device.buffer(_commands((6, 1, 0))), device.buffer(_BOXES)
    target, pipeline, geometry = canvas(device), flat_color(device), iso.Geometry(indirect=commands)
    target.draw(pipeline, geometry, at=at, color=WHITE)
    commands.write(_commands((6, 1, 12)))
    target.draw(pipeline, geometry, at=at, color=(2, 0, 0, 0))
    expect("the boxes of both draws", red(target)[0], [1, 1, 0, 0, 2, 2, 0, 0])


@case("compute")
def indices_from_a_kernel_are_clamped(device: iso.Device) -> None:
    corners = box(1, 2, 5, 6)[[0, 1, 2, 5]]
    indices = device.buffer(np.zeros(6, np.int32))
    target, pipeline = canvas(device), flat_color(device)
    geometry, at = iso.Geometry(indices=indices), device.buffer(corners)
    target.draw(pipeline, geometry, at=at, color=WHITE)
    device.kernel(_copy_ints).run(6, given=[-5, 1, 2, 2, 1, 2**31 - 1], made=indices)
    target.draw(pipeline, geometry, at=at, color=WHITE)
    expect("a box whose first and last index are out of range", red(target), inside(1, 2, 5, 6))


@iso.compute
def _shift(id: iso.GlobalId, corners: iso.Storage[vec4]) -> None:
    corners[id.x].x += 0.5


@case("compute")
def vertices_from_a_kernel(device: iso.Device) -> None:
    corners, kernel = device.buffer(box(0, 0, 1, 8)), device.kernel(_shift)
    target, pipeline = canvas(device), flat_color(device)
    for step in (1, 2, 3):
        kernel.run(6, corners=corners)
        target.draw(pipeline, at=corners, color=(step, 0, 0, 0))
    expect("a box that a kernel moves between draws", red(target), [0, 0, 1, 0, 2, 0, 3, 0])
