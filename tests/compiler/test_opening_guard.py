"""A kernel has a guard only for the sizes that need one."""

import numpy as np
import pytest

import isoshade as iso


@pytest.mark.parametrize("waits", [False, True])
def test_whole_and_partial_workgroups_in_turn(device, waits):
    @iso.compute(workgroup=(4, 2))
    def mark(at: iso.GlobalId, marks: iso.Storage[int]) -> None:
        if waits:
            iso.barrier()
        marks[at.y * 8 + at.x] += 1

    kernel, marks, expected = device.kernel(mark), device.buffer(np.zeros((4, 8), "i4")), np.zeros((4, 8))
    for width, height in [(4, 2), (5, 2), (8, 4), (8, 3), (4, 1), (4, 4)]:
        kernel.run((width, height), marks=marks)
        expected[:height, :width] += 1
    kernel.run(4, marks=marks)
    expected[0, :4] += 1
    assert marks.read().tolist() == expected.tolist()
    assert len(kernel.core._variants) == 2
