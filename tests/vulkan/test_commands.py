"""Passes, draws and dispatches, against values worked out by hand."""

import numpy as np
import pytest

import isoshade as iso
from isoshade import ir
from isoshade.backend import (
    ALL_FORMATS,
    Bindings,
    Blend,
    BufferRange,
    ColorState,
    Dispatch,
    ReadImage,
    RenderPass,
    Sampler,
    Surface,
    WriteBuffer,
)
from isoshade_vulkan.device.api import lib
from support.build_ir import (
    IVEC2,
    IVEC4,
    VEC2,
    VEC4,
    assign,
    buffer,
    each,
    expression,
    index,
    make,
    module,
    op,
    swizzle,
    uniform,
)
from support.vulkan_rig import COLOR, GROUP, PIXEL, WHOLE, Canvas, Rig, block, floats, painter, program

ADD = (ColorState(Blend("one", "one", "one", "one"), "rgba"),)
NEAREST = Sampler("nearest", "clamp")


def read(method, type, *arguments, binding=1):
    space = ir.Space.IMAGE if isinstance(type, ir.Image) else ir.Space.TEXTURE
    variable = ir.Variable("texels", type, space, binding=binding)
    return ir.TextureRead(ir.FLOAT if method == "compare" else VEC4, method, variable, each(arguments))


def at_depth(z):
    return np.where([0, 0, 1, 0], np.float32(z), WHOLE)


def columns(*numbers):
    """Triangles that each cover one pixel of a 4x1 target."""
    corners = np.array([[0, -1, 0, 1], [0.5, -1, 0, 1], [0.25, 3, 0, 1]], "f4")
    return np.concatenate([corners + np.array([n / 2 - 1, 0, 0, 0], "f4") for n in numbers])


def test_a_clear_fills_every_format_that_can_be_drawn_to(rig):
    for name, uses in rig.driver.info.formats.items():
        if name == "depth32f" or "draw" not in uses:
            continue
        format = ALL_FORMATS[name]
        color = (1, 0, 1, 0)
        if format.scalar is not ir.FLOAT:
            color = (-5 if format.scalar is ir.INT else 5, np.iinfo(format.dtype).max, 0, 1)
        for samples in (1, 4) if "multisample" in uses else (1,):
            canvas = Canvas(rig, 3, 2, [name], samples=samples)
            rig.run(canvas.clear(colors=[color]))
            expected = np.multiply(color, 255 if format.is_unorm else 1)[: format.channels]
            assert (canvas.pixels() == expected).all(), (name, samples)


@pytest.mark.parametrize("samples", [1, 4])
def test_an_image_with_no_clear_value_keeps_its_contents(rig, samples):
    canvas = Canvas(rig, 2, 2, ["r8", "r32i"], depth=True, samples=samples)
    rig.run(canvas.clear(colors=[(1, 0, 0, 0), (7, 0, 0, 0)]))
    for colors, depth, expected in [
        ((None, (-3, 0, 0, 0)), None, (255, -3, 1)),
        ((None, None), 0.25, (255, -3, 0.25)),
        (((0, 0, 0, 0), None), None, (0, -3, 0.25)),
    ]:
        rig.run(RenderPass(canvas.target, colors, depth, [], []))
        assert tuple(rig.texels(image).max() for image in (*canvas.images, canvas.depth)) == expected


def test_resolves_take_the_linear_mean_or_sample_zero(rig):
    canvas = Canvas(rig, 2, 1, ["rgba8_srgb", "r32i"], depth=True, samples=4)
    shaders = painter(make(VEC4, 1.0), make(IVEC4, 9))
    pipeline = canvas.pipeline(shaders, depth_test="less", depth_write=True)
    # The right half of one pixel and the left half of the next: sample 0 is in a pixel's left half.
    band = np.array([[-0.5, -1], [0.5, -1], [-0.5, 1], [0.5, -1], [0.5, 1], [-0.5, 1]], "f4")
    points = rig.buffer(np.column_stack([band, np.tile(np.float32([0.5, 1]), (6, 1))]))
    rig.run(canvas.clear(canvas.draw(pipeline, points=points)))
    assert np.abs(canvas.pixels(0).astype(int) - (188, 188, 188, 128)).max() <= 1
    assert canvas.pixels(1).ravel().tolist() == [0, 9]
    assert rig.texels(canvas.depth).ravel().tolist() == [1, 0.5]


def test_depth_is_tested_and_written_only_as_asked(rig):
    canvas = Canvas(rig, 1, 1, ["r32f"], depth=True)
    writes = canvas.pipeline(depth_test="less", depth_write=True)
    tests = canvas.pipeline(depth_test="less")
    ignores = canvas.pipeline(depth_write=True)
    rig.run(canvas.clear())
    for pipeline, z, color, depth in [
        (writes, 0.5, 0.5, 0.5),
        (writes, 0.75, 0.5, 0.5),
        (tests, 0.25, 0.25, 0.5),
        (ignores, 0.875, 0.875, 0.5),
    ]:
        rig.run(canvas.over(canvas.draw(pipeline, floats(z, 0, 0, 0), points=rig.buffer(at_depth(z)))))
        assert (canvas.pixels().item(), rig.texels(canvas.depth).item()) == (color, depth)


def test_a_depth_only_pass_feeds_a_comparison(rig):
    shadow, canvas = Canvas(rig, 2, 2, [], depth=True), Canvas(rig, 1, 1, ["r32f"])
    caster = shadow.pipeline(painter(), depth_test="always", depth_write=True)
    compare = read("compare", ir.Texture("2d", compare=True), make(VEC2, 0.5), swizzle(COLOR, "x"))
    pipeline = canvas.pipeline(painter(make(VEC4, compare)))
    bindings = Bindings(textures=((shadow.depth, Sampler("nearest", "clamp", True)),))
    for z, lit in [(0.25, 1), (0.5, 1), (0.75, 0)]:
        draw = canvas.draw(pipeline, floats(z, 0, 0, 0), bindings=bindings)
        rig.run(shadow.clear(shadow.draw(caster)), canvas.clear(draw))
        assert canvas.pixels().item() == lit


@pytest.mark.parametrize(("cull", "seen"), [(None, 255), ("back", 0), ("front", 255)])
def test_clockwise_in_the_picture_is_the_back(rig, cull, seen):
    canvas = Canvas(rig, 1, 1, ["r8"])
    rig.run(canvas.clear(canvas.draw(canvas.pipeline(cull=cull), floats(1, 1, 1, 1))))
    assert canvas.pixels().item() == seen


def test_viewport_scissor_and_mask_hold_for_one_draw_each(rig):
    canvas = Canvas(rig, 4, 1, ["rg8"])
    red, green = (canvas.pipeline(colors=(ColorState(None, mask),)) for mask in "rg")
    white, first = floats(1, 1, 1, 1), rig.buffer(columns(1))
    rig.run(
        canvas.clear(
            canvas.draw(red, white, scissor=(2, 0, 2, 1)),
            canvas.draw(green, white, points=first, viewport=(-1, 0, 4, 1), scissor=(0, 0, 3, 1)),
            canvas.draw(green, white, points=rig.buffer(columns(3))),
        )
    )
    assert (canvas.pixels()[0] // 255).tolist() == [[0, 1], [0, 0], [1, 0], [1, 1]]


def test_a_buffer_written_between_two_passes_gives_each_its_own(each_rig):
    canvas = Canvas(each_rig, 4, 1, ["r8"])
    points = each_rig.buffer(columns(0))
    draw = canvas.draw(canvas.pipeline(), floats(1, 1, 1, 1), points=points)
    each_rig.run(canvas.clear(draw), WriteBuffer(points.buffer, 0, columns(2).tobytes()), canvas.over(draw))
    assert canvas.pixels().ravel().tolist() == [255, 0, 255, 0]


def test_indexed_and_indirect_draws(each_rig):
    canvas = Canvas(each_rig, 4, 1, ["r8"])
    pipeline, points = canvas.pipeline(colors=ADD), each_rig.buffer(columns(0, 1, 2, 3))
    indices = each_rig.buffer(np.uint32([0, 1, 2, 6, 7, 8]))

    def records(*rows):
        return each_rig.buffer(np.uint32([[0] * 5, *rows]))._replace(offset=20, size=20 * len(rows))

    for changes, expected in [
        ({"first": 3, "count": 6, "instances": 2}, [0, 2, 2, 0]),
        ({"indices": indices._replace(offset=4, size=20), "first": 2, "count": 3}, [0, 0, 1, 0]),
        ({"indirect": records([3, 1, 0, 0, 0], [3, 3, 9, 0, 0])}, [1, 0, 0, 3]),
        ({"indices": indices, "indirect": records([3, 2, 0, 0, 0], [3, 1, 3, 0, 0])}, [2, 0, 1, 0]),
    ]:
        each_rig.run(canvas.clear(canvas.draw(pipeline, floats(1 / 255, 0, 0, 0), points=points, **changes)))
        assert canvas.pixels().ravel().tolist() == expected


@pytest.mark.parametrize("length", [8, 9, 1024])
def test_each_record_of_uniforms_gets_a_draw_on_both_sides_of_the_push_limit(rig, length):
    canvas = Canvas(rig, 1, 1, ["rgba16f"])
    last = index(uniform("table", ir.Array(VEC4, length)), length - 1)
    pipeline = canvas.pipeline(painter(last), colors=ADD)
    records = [bytes(16 * (length - 1)) + floats(n % 3, 1, 0, 0) for n in range(300)]
    rig.run(canvas.clear(*(canvas.draw(pipeline, *records[at : at + 50]) for at in range(0, 300, 50))))
    assert canvas.pixels().ravel().tolist() == [300, 300, 0, 0]


@pytest.mark.parametrize(
    ("filter", "wrap", "u", "expected"),
    [
        ("nearest", "clamp", 0.4, 0),
        ("linear", "clamp", 0.5, 100),
        ("nearest", "clamp", 1.75, 200),
        ("nearest", "repeat", 1.25, 0),
        ("nearest", "mirror", 1.75, 0),
        ("nearest", "mirror", 1.25, 200),
    ],
)
def test_samplers(rig, filter, wrap, u, expected):
    canvas, texture = Canvas(rig, 1, 1, ["r8"]), rig.image("2d", "r8", 2, 1, texels=np.uint8([0, 200]))
    pipeline = canvas.pipeline(painter(read("sample", ir.Texture("2d"), swizzle(COLOR, "xy"))))
    bindings = Bindings(textures=((texture, Sampler(filter, wrap)),))
    rig.run(canvas.clear(canvas.draw(pipeline, floats(u, 0.5, 0, 0), bindings=bindings)))
    assert canvas.pixels().item() == expected


@pytest.mark.parametrize("samples", [1, 4])
@pytest.mark.parametrize(("kind", "at"), [("array", (0.5, 0.5, 3)), ("cube", (0, -1, 0))])
def test_drawing_to_one_level_of_one_layer_leaves_the_rest(rig, kind, at, samples):
    image = rig.image(kind, "r8", 4, 4, 6, 2, texels=np.full(96, 9, "u1"))
    faces = [Canvas(rig, 2, 2, ["r8"], samples=samples, surfaces=[Surface(image, 1, n)]) for n in range(6)]
    canvas = Canvas(rig, 1, 1, ["r8"])
    pipeline = canvas.pipeline(painter(read("level", ir.Texture(kind), swizzle(COLOR, "xyz"), 1.0)))
    look = canvas.draw(pipeline, floats(*at, 0), bindings=Bindings(textures=((image, NEAREST),)))
    rig.run(*(face.clear(colors=[(n / 255, 0, 0, 0)]) for n, face in enumerate(faces)), canvas.clear(look))
    assert canvas.pixels().item() == 3
    assert rig.texels(image, 1).reshape(6, 4).tolist() == [[n] * 4 for n in range(6)]
    assert (rig.texels(image, 0) == 9).all()


def test_a_kernel_fills_a_new_image_that_a_draw_both_samples_and_loads(rig):
    storage = ir.Image("2d", format="r32f")
    stored = ir.Variable("stored", storage, ir.Space.IMAGE, binding=1, written=True)
    value = make(VEC4, op("convert", swizzle(GROUP, "x"), type=ir.FLOAT))
    store = module("compute", ir.ImageStore(stored, swizzle(GROUP, "xy"), value))
    kernel, image = rig.driver.create_kernel(program([store])), rig.image("2d", "r32f", 3, 2)
    here, canvas = op("convert", swizzle(PIXEL, "xy"), type=IVEC2), Canvas(rig, 3, 2, ["r32f"])
    total = op("add", read("fetch", ir.Texture("2d"), here, 0), read("load", storage, here, binding=2))
    draw = canvas.draw(canvas.pipeline(painter(total)), bindings=Bindings((), ((image, NEAREST),), (image,)))
    rig.run(Dispatch(kernel, b"", Bindings(images=(image,)), (3, 2, 1)), canvas.clear(draw))
    assert canvas.pixels()[..., 0].tolist() == [[0, 2, 4]] * 2
    assert rig.texels(image)[0, ..., 0].tolist() == [[0, 1, 2]] * 2


def test_a_kernel_with_a_large_block_writes_the_vertices_of_the_next_draw(rig):
    canvas, at = Canvas(rig, 4, 1, ["r8"]), swizzle(GROUP, "x")
    copy = assign(index(buffer("points", VEC4), at), index(uniform("table", ir.Array(VEC4, 9)), at))
    kernel = rig.driver.create_kernel(program([module("compute", copy)], 144))
    points = BufferRange(rig.driver.create_buffer(256 + 144), 256, 144)
    rig.run(
        Dispatch(kernel, columns(0, 1, 3).tobytes(), Bindings((points,)), (9, 1, 1)),
        canvas.clear(canvas.draw(canvas.pipeline(), floats(1, 1, 1, 1), points=points)),
    )
    assert canvas.pixels().ravel().tolist() == [255, 255, 0, 255]


def test_a_read_reaches_the_host_though_its_image_is_sampled_afterwards(rig, monkeypatch):
    canvas, texture = Canvas(rig, 1, 1), rig.image("2d", "r8", 1, 1, texels=np.uint8([5]))
    pipeline = canvas.pipeline(painter(read("sample", ir.Texture("2d"), make(VEC2, 0.5))))
    draw = canvas.draw(pipeline, bindings=Bindings(textures=((texture, NEAREST),)))
    calls, stages = rig.inner.device.calls, []
    barrier = calls.barrier
    monkeypatch.setattr(calls, "barrier", lambda *given: stages.append(given[2]) or barrier(*given))
    rig.run(ReadImage(texture, 0, 1, block(1)), canvas.clear(draw))
    assert stages[-1] & lib.VK_PIPELINE_STAGE_HOST_BIT  # which the validation layer does not check


def test_a_steady_frame_makes_only_the_calls_that_it_needs(pose_as, spy):
    pose_as("native", poll=False)
    with Rig() as rig:
        canvas, into = Canvas(rig, 8, 8), block(256, reused=True)
        draw = canvas.draw(canvas.pipeline(), floats(1, 1, 1, 1))
        frame = canvas.clear(draw, draw), ReadImage(canvas.images[0], 0, 256, into)
        for _ in range(3):
            rig.run(*frame)
        spy.watch(rig.inner.device)
        spy.calls.clear()
        rig.run(*frame)
        del spy.calls["vkWaitForFences"]
        once = "begin_pass bind_pipeline set_viewport set_scissor bind_vertices end_pass copy_from_image"
        once += " barrier end submit reset_fences begin"
        assert spy.calls == dict.fromkeys(once.split(), 1) | {"push": 2, "draw": 2}


def test_a_device_without_optional_features_declares_none_and_refuses_by_name(pose_as):
    pose_as("minimal")
    with Rig() as rig:
        info = rig.driver.info
        assert not info.capabilities & {"vertex_stores", "fragment_stores"}
        assert "store" not in info.formats["rg16f"]
        assert "store" in info.formats["rgba16f"]
        canvas, color = Canvas(rig, 1, 1, ["r8", "r8"]), expression(COLOR)
        with pytest.raises(iso.Unsupported, match="blend or mask"):
            canvas.pipeline(painter(color, color), colors=(ColorState(None, "r"), ColorState(None, "")))
