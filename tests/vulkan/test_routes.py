"""A program on the public API gets the same results whichever routes the device allows."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import vec4

TRIANGLE = np.float32([[-1, -1, 0, 1], [1, -1, 0, 1], [-1, 1, 0, 1]])


@iso.vertex
def place(point: vec4) -> vec4:
    return point


@iso.fragment
def paint(color: iso.Uniform[vec4]) -> vec4:
    return color


@iso.compute
def double(at: iso.GlobalId, values: iso.Storage[float]) -> None:
    values[at.x] *= 2.0


@pytest.fixture
def device(kind):
    with iso.open("vulkan") as opened:
        yield opened


def test_streamed_frames_are_right_and_outlive_the_device(device):
    pipeline, target = device.pipeline(place, paint), device.target(161, 129)
    for _ in range(3):  # later laps reuse the memory of earlier ones
        reads = []
        for number in range(70):
            target.clear((0, 0, number / 255, 1))
            target.draw(pipeline, point=TRIANGLE, color=(number / 255, 1, 0, 1))
            reads.append(target.read_async())
        frames = [read.result() for read in reads]
    device.close()
    for number, frame in enumerate(frames):
        assert (frame[:60, :60] == (number, 255, 0, 255)).all()
        assert (frame[-60:, -60:] == (0, 0, number, 255)).all()


def test_an_array_of_several_chunks_goes_up_through_a_kernel_and_back(device):
    data = np.arange(5_000_001, dtype="f4")
    values = device.buffer(data)
    device.kernel(double).run(len(data), values=values)
    assert np.array_equal(values.read(), 2 * data)
