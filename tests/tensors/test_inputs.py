"""A tensor as any input gives what the same array would. On the pretend GPU, none may visit the host."""

from typing import Annotated

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import isoshade as iso
from isoshade import mat4, vec2, vec3, vec4
from isoshade.tensors.direct import direct_access
from support.tensor_libraries import Plain, PlainTensor

RANDOM = np.random.default_rng(3)
CORNERS = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]], "f4")
FACES = np.array([[0, 1, 2], [2, 1, 3]])
COLORS = RANDOM.integers(256, size=(4, 3)).astype("u1")


@iso.struct
class Light:
    power: float
    tint: vec3
    lit: bool
    counts: Annotated[list[int], iso.Length(2)]


@iso.struct
class Point:
    position: iso.Position
    color: vec3


@iso.vertex
def place(corner: vec2, color: vec3, camera: iso.Uniform[mat4]) -> Point:
    return Point(camera @ vec4(corner, 0.5, 1), color)


@iso.fragment
def paint(point: Point, gain: iso.Uniform[float], extra: iso.Storage[float]) -> vec4:
    return vec4(point.color * gain, extra[1])


@iso.compute
def unpack(light: iso.Uniform[Light], count: iso.Uniform[int], out: iso.Storage[float]) -> None:
    out[0], out[1], out[2] = light.power, light.tint.z, float(light.lit)
    out[3], out[4] = float(light.counts[1]), float(count)


@iso.compute
def copy(id: iso.GlobalId, given: iso.Storage[float], out: iso.Storage[float]) -> None:
    out[id.x] = given[id.x]


INPUTS = {
    "corner": CORNERS.astype("f8"),
    "color": COLORS,
    "camera": np.array([[0.9, 0.2, 0, 0], [0, 0.8, 0, 0.1], [0, 0, 1, 0], [0, 0, 0, 1]]),
    "gain": np.float16(0.75),
    "extra": np.array([False, True]),
}


def drawn(device, geometry, batch=None, **inputs):
    target = device.target(16, 16, batch=batch)
    target.draw(device.pipeline(place, paint), geometry, **(INPUTS | inputs))
    return target.read()


def assert_same_picture(found, expected):
    assert len(np.unique(expected)) > 20
    assert_array_equal(found, expected)


def test_every_input_of_a_draw(pair):
    device, library = pair
    tensors = {
        name: library.view(library.tensor(np.transpose(x)), lambda t: t.T if t.ndim > 1 else t)
        for name, x in INPUTS.items()
    }
    expected = drawn(device, FACES)
    assert_same_picture(drawn(device, iso.Geometry(indices=library.tensor(FACES)), **tensors), expected)
    assert_same_picture(drawn(device, library.tensor(FACES.astype("u1"))), expected)
    commands = library.tensor([[3, 1, 0], [3, 1, 3]])
    assert_same_picture(drawn(device, iso.Geometry(indices=FACES, indirect=commands)), expected)


def test_each(pair):
    device, library = pair
    each = {
        "camera": INPUTS["camera"] * RANDOM.uniform(0.8, 1.2, (3, 4, 4)),
        "color": RANDOM.random((3, 4, 3)),
        "extra": RANDOM.random((3, 2)),
    }
    expected = drawn(device, FACES, 3, **{name: iso.each(x) for name, x in each.items()})
    tensors = {name: iso.each(library.tensor(x)) for name, x in each.items()}
    assert_same_picture(drawn(device, FACES, 3, **tensors, gain=library.tensor(0.75)), expected)


def test_one_pipeline_takes_tensors_and_arrays_in_turn(pair):
    device, library = pair
    pipeline, target, pictures = device.pipeline(place, paint), device.target(16, 16), []
    for scale in 1, 0.5, 0.7:
        for wrap in np.asarray, library.tensor:
            target.clear()
            changed = {"corner": wrap(CORNERS * scale), "gain": wrap(scale)}
            target.draw(pipeline, wrap(FACES), **INPUTS | changed)
            pictures.append(target.read())
        assert_same_picture(pictures[-1], pictures[-2])
    pipeline.release()
    with pytest.raises(iso.Error, match="released"):
        target.draw(pipeline, FACES, **INPUTS | changed)


def test_tensors_within_a_uniform(pair):
    device, library = pair
    out, tensor = device.buffer(np.zeros(5)), library.tensor
    light = {"power": 2, "tint": tensor([3, 4, 5]), "lit": tensor(True), "counts": [6, tensor(7)]}
    device.kernel(unpack).run(1, light=light, count=tensor(8), out=out)
    assert out.read().tolist() == [2, 5, 1, 7, 8]


def test_an_input_may_be_overwritten_on_the_next_line(pair):
    device, library = pair
    size, kernel = 1 << 12, device.kernel(copy)
    given = library.tensor(np.zeros(size))
    outs = [device.buffer(np.zeros(size)) for _ in range(3)]
    image = device.texture(np.zeros((1, size)))
    row = library.view(given, lambda tensor: tensor[None])
    kernel.run(size, given=given, out=outs[0])  # compiles all that is needed
    with library.late_stream():
        library.fill(given, 1)
        kernel.run(size, given=given, out=outs[0])
        library.fill(given, 2)
        kernel.run(size, given=outs[2], out=outs[1])  # it must see the zeros from before the write
        outs[2].write(given)
        library.fill(given, 3)
        image.write(row)
        library.fill(given, 4)
        made = device.buffer(given)
        library.fill(given, 5)
    assert [set(each.read().flat) for each in (*outs, image, made)] == [{1}, {0}, {2}, {3}, {4}]


def test_indices_on_the_device_are_clamped(on_gpu):
    device, library = on_gpu
    wild = library.tensor([[-(2**40), 1, 2], [2, 1, 2**32]])
    expected, written = drawn(device, FACES), device.buffer(FACES)
    assert_same_picture(drawn(device, written), expected)
    written.write(wild)
    for indices in wild, device.buffer(wild), written:
        assert_same_picture(drawn(device, indices), expected)


def test_part_of_a_buffer(pair):
    device, library = pair
    buffer = device.buffer(np.zeros((4, 2), "i2"))
    buffer.write(library.tensor([[1, -2], [3, 4]]), 1)
    assert buffer.read().tolist() == [[0, 0], [1, -2], [3, 4], [0, 0]]
    assert device.buffer(library.tensor(np.zeros((0, 2)))).read().shape == (0, 2)


@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "i8", "f2", "f8"])
def test_textures(on_gpu, dtype, channels):
    device, library = on_gpu
    values = RANDOM.random((3, 5, *channels))
    values = (values < 0.5 if dtype == "?" else values if dtype[0] == "f" else values * 256).astype(dtype)
    for format in [None] if channels == (2,) else [None, "rgba8", "rgba16f"]:
        found, expected = (device.texture(x, format=format) for x in (library.tensor(values), values))
        assert found.format == expected.format
        assert_array_equal(found.read(), expected.read())


@pytest.mark.parametrize(
    ("kind", "format"),
    [("2d", "rgba8_srgb"), ("array", "rgba8"), ("array", "r8"), ("3d", "rg16f"), ("2d", "rgba32f")],
)
def test_mipmaps_and_parts_of_textures(on_gpu, kind, format):
    device, library = on_gpu
    layers = () if kind == "2d" else (5,)
    values = RANDOM.random((*layers, 46, 37, iso.backend.FORMATS[format].channels))
    part = 1 - values[..., :9, :7, :][: 2 if layers else None]
    levels = []
    for wrap in np.asarray, library.tensor:
        texture = device.texture(wrap(values), kind=kind, format=format, mipmaps=True)
        levels.append([texture.read(level) for level in range(texture.levels)])
        texture.write(wrap(part), at=(3, 5, 1)[: 2 + len(layers)])
        if kind == "array":
            texture.target(layer=3)["color"].write(wrap(values[0]))
        levels[-1] += [texture.read(level) for level in range(texture.levels)]
    for expected, found in zip(*levels, strict=True):
        assert_array_equal(found, expected)


def test_a_tensor_on_another_gpu_is_refused(pretend):
    device, library, _ = pretend
    for name, values in INPUTS.items():
        elsewhere = PlainTensor(np.array(values), None, (library.place[0], 1))
        with pytest.raises(iso.Error, match=f"`{name}` is on GPU 1, but this device is GPU 0"):
            drawn(device, FACES, **{name: elsewhere})


def test_other_back_ends_copy_a_tensor_from_its_gpu(device):
    values = np.arange(6.0).reshape(2, 3).T
    assert_array_equal(device.buffer(PlainTensor(values, None, (10, 1))).read(), values)


def test_a_tensor_that_requires_a_gradient_is_refused(pair):
    device, library = pair
    if not (isinstance(library, Plain) or hasattr(library, "torch")):
        pytest.skip("only PyTorch's tensors record gradients")

    def tracked(values):
        tensor = library.tensor(np.asarray(values, "f4"))
        tensor.requires_grad = True
        return tensor

    buffer = device.buffer(CORNERS)
    uses = [lambda name=name: drawn(device, FACES, **{name: tracked(INPUTS[name])}) for name in INPUTS]
    uses += [lambda use=use: use(tracked(CORNERS)) for use in (device.buffer, device.texture, buffer.write)]
    for use in *uses, lambda: buffer.read(out=tracked(CORNERS)):
        with pytest.raises(iso.Error, match=r"requires a gradient.*detach"):
            use()


def test_wrong_shapes_are_refused(pretend):
    device, library, _ = pretend
    nine = library.tensor(np.zeros((3, 3)))
    for use, message in [
        (lambda: drawn(device, FACES, camera=nine), r"`camera` needs mat4, of shape \(4, 4\)"),
        (lambda: drawn(device, FACES, corner=nine), r"`corner` has the shape \(3, 3\)"),
        (lambda: drawn(device, library.tensor([[0, 1, 2, 3]])), "rows of 4"),
        (lambda: drawn(device, library.tensor(FACES), corner=CORNERS[:0]), "no vertices"),
        (lambda: device.kernel(copy).run(1, given=nine, out=nine), "must be a buffer"),
        (lambda: device.buffer(CORNERS).write(nine), "does not fit"),
        (lambda: device.buffer(np.zeros((3, 3), [("x", "f4")])).write(nine), "lacks the field"),
        (lambda: device.buffer(library.tensor(1.0)), "made from an array"),
        (lambda: device.texture(library.tensor(np.zeros((3, 8, 8)))), "channels come first"),
    ]:
        with pytest.raises(iso.Error, match=message):
            use()


def test_the_debugger_sees_tensors(pretend):
    _, library, _ = pretend
    results = []
    for wrap in np.asarray, library.tensor:

        @iso.scene(size=(16, 16))
        def scene(device, wrap=wrap):
            pipeline, inputs = device.pipeline(place, paint), {name: wrap(x) for name, x in INPUTS.items()}
            return lambda frame: frame.target.draw(pipeline, FACES, **inputs)

        results.append(repr(scene.debug_pixel(5, 6, backend=pretend[0])))
    assert results[0] == results[1] != "[]"


@pytest.mark.parametrize("images", [None, ["color", "depth"]])
def test_a_scene_yields_tensors(pair, images):
    device, library = pair

    @iso.scene(size=(4, 2), depth=True)
    def scene(_):
        return lambda frame: frame.target.clear(frame.time, depth=frame.dt)

    options = {"images": images, "backend": device}
    tensors = list(scene.frames([0, 0.25, 1], tensors=library.from_dlpack, **options))
    for found, expected in zip(tensors, scene.frames([0, 0.25, 1], **options), strict=True):
        for name in images or [None]:
            pair = (found[name], expected[name]) if name else (found, expected)
            assert_array_equal(library.values(pair[0]), pair[1], strict=True)


def test_the_table_of_c_functions_describes_a_tensor():
    torch = pytest.importorskip("torch", minversion="2.11", reason="needs PyTorch")
    tensor, direct = torch.zeros(3, 8, dtype=torch.bfloat16).T[1::2], direct_access(torch.Tensor)
    found = direct.view(tensor, (1, 0))
    assert (found.address, found.shape, found.strides) == (tensor.data_ptr(), (4, 3), (2, 8))
    assert (found.element.name, found.stream) == ("bfloat16", 1)
    assert direct.view(tensor, (2, 0)) is direct.view(torch.eye(2).to_sparse(), (1, 0)) is None
    assert direct_access(torch.nn.Parameter) is None


def test_a_list_of_tensors(device):
    rows = [PlainTensor(np.array([1.0, 2.0])), [3, PlainTensor(np.array(4), None, (10, 0))]]
    assert device.buffer(rows).read().tolist() == [[1, 2], [3, 4]]
