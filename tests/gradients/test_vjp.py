"""`iso.vjp`: what its function may do with its arguments, and the forms of what goes in and comes out."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import GlobalId, Storage, Uniform


@iso.compute
def scaled_squares(at: GlobalId, values: Storage[float], scale: Uniform[float], out: Storage[float]) -> None:
    out[at.x] = scale * values[at.x] ** 2


@pytest.mark.with_cpu
def test_a_buffer_and_a_uniform(device):
    kernel, out = device.kernel(scaled_squares), device.buffer(np.zeros(3, np.float32))

    def squares(values, scale):
        kernel.run(3, values=values, scale=scale, out=out)
        return out

    result, pullback = iso.vjp(squares, np.array([1.0, 2, 3]), 0.5)
    assert result.tolist() == [0.5, 2, 4.5]
    d_values, d_scale = pullback(np.array([1, 10, 100]))
    assert (d_values.tolist(), d_scale) == ([1, 20, 300], 941)
