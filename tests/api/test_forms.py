"""Tensors, pictures, plain rows and integers of either sign keep their values."""

from typing import Annotated

import numpy as np
import pytest
from PIL import Image

import isoshade as iso
from isoshade import uint, vec2, vec3, vec4


@iso.struct
class Body:
    position: vec3
    mass: float


@iso.compute
def weigh(at: iso.GlobalId, bodies: iso.Storage[Body], out: iso.Storage[Body]) -> None:
    out[at.x] = Body(bodies[at.x].position * bodies[at.x].mass, -1)


@iso.compute
def copy_uints(at: iso.GlobalId, source: iso.Storage[uint], out: iso.Storage[float]) -> None:
    out[at.x] = source[at.x]


@iso.fragment
def show(uv: vec2, picture: iso.Texture2D) -> vec4:
    return picture.sample(uv)


def shown(device, picture):
    target = device.target(1, 1, format="rgba32f")
    target.draw(device.pipeline(iso.fullscreen, show), 3, picture=picture)
    return target.read()[0, 0]


class Tensor:
    def __init__(self, array):
        self._array, self.__dlpack_device__ = array, array.__dlpack_device__

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)


def test_a_tensor_may_offer_only_dlpack(device):
    array = np.arange(6.0).reshape(2, 3)
    assert device.buffer(Tensor(array)).read().tolist() == array.tolist()


@pytest.mark.parametrize("buffered", [False, True])
def test_rows_of_floats_are_structs_of_floats(device, buffered):
    kernel, out = device.kernel(weigh), device.buffer(np.zeros((2, 4)))
    for scale in (1.0, 2.0, 3.0):
        rows = np.asfortranarray([[1, 2, 3, scale], [4, 5, 6, 2]])
        kernel.run(2, bodies=device.buffer(rows) if buffered else rows, out=out)
        assert out.read().tolist() == [[scale, 2 * scale, 3 * scale, -1], [8, 10, 12, -1]]
    with pytest.raises(iso.Error, match="Body"):
        kernel.run(2, bodies=np.zeros((4, 2)), out=out)


@pytest.mark.parametrize(
    "body", [((1, 2, 3), 4), np.array(((1, 2, 3), 4), iso.dtype(Body)), Body(vec3(1, 2, 3), 4)]
)
def test_a_struct_may_be_a_tuple_or_a_record(device, body):
    @iso.fragment
    def both(one: iso.Uniform[Body], two: iso.Uniform[Annotated[list[Body], iso.Length(2)]]) -> vec4:
        return vec4(one.position, two[1].mass)

    target = device.target(1, 1, format="rgba32f")
    target.draw(device.pipeline(iso.fullscreen, both), 3, one=body, two=[body, body])
    assert target.read()[0, 0].tolist() == [1, 2, 3, 4]


def test_a_negative_int_in_a_buffer_is_not_read_as_a_uint(device):
    kernel, source, out = device.kernel(copy_uints), device.buffer([1, 2]), device.buffer(np.zeros(2))
    kernel.run(2, source=source, out=out)
    source.write([-1, 2])
    with pytest.raises(iso.Error, match="`source` holds -1, which does not fit uint32"):
        kernel.run(2, source=source, out=out)


def test_int64_reads_back_what_was_stored_as_either_sign(device):
    @iso.compute
    def large(out: iso.Storage[uint]) -> None:
        out[0] = 4_000_000_000

    @iso.compute
    def negative(out: iso.Storage[int]) -> None:
        out[0] = -5

    out, kernels = device.buffer([0]), {4_000_000_000: device.kernel(large), -5: device.kernel(negative)}
    for value in [*kernels, *kernels]:
        kernels[value].run(1, out=out)
        assert out.read().tolist() == [value]


@pytest.mark.parametrize(("mode", "color"), [("L", 51), ("LA", (51, 255)), ("La", (51, 255))])
def test_a_grey_picture_stays_grey(device, mode, color):
    texture = device.texture(Image.new(mode, (3, 2), color))
    assert shown(device, texture) == pytest.approx([0.2, 0.2, 0.2, 1])


def test_a_depth_image_can_be_sampled(device):
    source = device.target(3, 3, depth=True)
    source.clear(depth=0.25)
    assert shown(device, source.depth)[0] == 0.25


def test_an_array_is_no_texture_on_the_cpu():
    with pytest.raises(iso.Error, match="any object with its methods"):
        show((0, 0), np.zeros((2, 2, 4)))
