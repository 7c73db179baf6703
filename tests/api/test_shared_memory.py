"""Shared memory is counted with the padding that a device may give it."""

from typing import Annotated

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir, vec3
from isoshade.compiler import shared_bytes

VEC2, VEC3 = ir.Vector(ir.FLOAT, 2), ir.Vector(ir.FLOAT, 3)


@pytest.mark.parametrize(
    ("types", "size"),
    [
        ([], 0),
        ([ir.Array(ir.FLOAT, 5), ir.INT], 24),
        ([ir.Array(VEC3, 10)], 160),
        ([ir.Array(ir.Matrix(3, 3), 2)], 96),
        ([ir.Array(ir.Struct("S", (("a", VEC3), ("b", ir.FLOAT))), 4)], 64),
        ([ir.Array(ir.Struct("S", (("b", ir.FLOAT), ("a", VEC3))), 4)], 128),
        ([ir.FLOAT, ir.Array(VEC2, 3)], 32),
    ],
)
def test_sizes_follow_std430(types, size):
    assert shared_bytes(types) == size


def kernel_with(length):
    @iso.compute
    def last(tile: iso.Shared[Annotated[list[vec3], iso.Length(length)]], out: iso.Storage[float]) -> None:
        tile[length - 1] = vec3(1, 2, 3)
        out[0] = tile[length - 1].z

    return last


def test_vectors_of_three_fit_only_with_their_padding(device):
    most = device.info.limits.shared_bytes // 16
    out = device.buffer(np.zeros(1, np.float32))
    device.kernel(kernel_with(most)).run(1, out=out)
    assert out.read()[0] == 3
    with pytest.raises(iso.Unsupported, match="shared_bytes"):
        device.kernel(kernel_with(most + 1))
