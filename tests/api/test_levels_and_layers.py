"""A target over one level or layer stands for just that, and mipmaps are built or refused."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest

import isoshade as iso
from isoshade import ivec2, vec2, vec3, vec4
from isoshade.api.data import mipmaps
from isoshade.backend import FORMATS, ImageSpec, ReadImage
from support.host_shaders import looked_up, solid


@iso.fragment
def doubled(at: iso.FragCoord, image: iso.Texture2D) -> vec4:
    return 2 * image.fetch(ivec2(at.xy))


@iso.fragment
def last_layer(uv: vec2, image: iso.TextureArray) -> vec4:
    return image.sample(vec3(uv, 2))


@iso.fragment
def where_lit(uv: vec2, shadows: iso.DepthTexture) -> vec4:
    if shadows.compare(uv, 0.5) < 0.5:
        iso.discard()
    return vec4(1)


@iso.compute
def add_one(at: iso.GlobalId, image: iso.Image2D) -> None:
    image.store(at.xy, image.load(at.xy) + 1)


@pytest.fixture(params=["on the device", "through the host"])
def device(request, device):
    """Also as a driver that can neither copy an image nor read one layer."""
    if request.param == "through the host":
        abilities = device.core.abilities
        lacking = abilities.info.capabilities - {"copies", "layer_reads"}
        abilities.info = abilities.info._replace(capabilities=lacking)
    return device


def numbered(device, kind):
    """Every texel of every level differs."""
    layers = {"2d": (), "array": (3,), "cube": (6,)}[kind]
    texture = device.texture(np.zeros((*layers, 8, 8, 4), "f4"), kind=kind, mipmaps=True, filter="nearest")
    for level in range(texture.levels):
        shape = (*layers, 8 >> level, 8 >> level, 4)
        texture.write(np.arange(np.prod(shape)).reshape(shape) + 10_000 * level, level=level)
    return texture


def seen(device, image):
    target = device.target(*image.size, format="rgba32f")
    target.draw(device.pipeline(iso.fullscreen, looked_up), 3, image=image)
    return target.read()


PARTS = [("2d", 1, 0), ("array", 0, 0), ("array", 0, 2), ("array", 2, 1), ("cube", 1, 4)]


@pytest.mark.parametrize(("kind", "level", "layer"), PARTS)
def test_a_target_is_read_sampled_and_written_as_its_own_level_and_layer(device, kind, level, layer):
    texture = numbered(device, kind)
    expected = texture.read(level)
    own = expected if kind == "2d" else expected[layer]
    target = texture.target(level=level, layer=layer)
    image = target["color"]
    assert (image.size, image.levels) == (target.size, 1)
    for found in (target.read(), image.read(), image.target().read(), seen(device, target)):
        np.testing.assert_array_equal(found, own)
    np.testing.assert_array_equal(seen(device, image.sampled(wrap="repeat")), own)
    image.write([[[1, 2, 3, 4]]], at=(1, 0))
    own[0, 1] = 1, 2, 3, 4
    np.testing.assert_array_equal(texture.read(level), expected)


@pytest.mark.parametrize(("kind", "level", "layer"), PARTS)
def test_a_shader_stores_to_just_that_level_and_layer(device, kind, level, layer):
    texture, kernel = numbered(device, kind), device.kernel(add_one)
    expected = [texture.read(each) for each in range(texture.levels)]
    target = texture.target(level=level, layer=layer)
    for _ in range(3):
        kernel.run(target.size, image=target)
    expected[level][... if kind == "2d" else layer] += 3
    for each, values in enumerate(expected):
        np.testing.assert_array_equal(texture.read(each), values)


def test_a_repeated_draw_sees_each_way_that_its_level_can_change(device):
    texture, out = numbered(device, "2d"), device.target(1, 1, format="r32f")
    level, paint = texture.target(level=3), device.pipeline(iso.fullscreen, solid)
    show, kernel = device.pipeline(iso.fullscreen, looked_up), device.kernel(add_one)
    changes = [
        level.clear,
        lambda n: level.draw(paint, 3, color=(n, 0, 0, 0)),
        lambda n: texture.write(np.full((1, 1, 4), n), level=3),
        lambda n: texture.write(np.full((8, 8, 4), n)),
        lambda n: kernel.run((1, 1), image=level),
    ]
    for number, change in enumerate([each for each in changes for _ in range(3)] * 2):
        change(number)
        for _ in range(2):
            out.draw(show, 3, image=level)
        assert out.read().item() == number


def test_each_level_can_be_drawn_from_the_one_above(device):
    texture, pipeline = numbered(device, "2d"), device.pipeline(iso.fullscreen, doubled)
    levels = [texture.target(level=level) for level in range(texture.levels)]
    for value in (1, 3):
        levels[0].clear(value)
        for above, below in pairwise(levels):
            below.draw(pipeline, 3, image=above)
        assert [np.unique(texture.read(n)).item() for n in range(4)] == [value << n for n in range(4)]
    for itself in (levels[1], texture, texture.target(level=1)["color"]):
        with pytest.raises(iso.Error, match="an image of the target being drawn to"):
            levels[1].draw(pipeline, 3, image=itself)


def depth_layers(device, *depths):
    return device.texture(np.multiply.outer(depths, np.ones((2, 2))), kind="array", format="depth32f")


def test_a_layer_of_depths_can_be_sampled(device):
    assert seen(device, depth_layers(device, 0.25, 0.5).target(layer=1))[0, 0, 0] == 0.5


def test_a_target_stands_for_the_layer_of_depths_that_it_shares_while_another_is_drawn(device):
    depths = depth_layers(device, 0.1, 1, 0.9)
    pipeline = device.pipeline(iso.fullscreen, where_lit, depth_test="always")
    drawn, sharing = depths.target(layer=1), device.target(2, 2, depth=depths.target(layer=2).depth)
    drawn.draw(pipeline, 3, shadows=sharing)
    assert (drawn.read() == 0).all()
    with pytest.raises(iso.Error, match="an image of the target being drawn to"):
        depths.target(layer=2).draw(pipeline, 3, shadows=sharing)


def test_a_batch_cannot_be_sampled_while_one_of_its_pictures_is_drawn(device):
    batch = device.target(2, 2, batch=3)
    with pytest.raises(iso.Error, match="an image of the target being drawn to"):
        batch["color"].target(layer=1).draw(device.pipeline(iso.fullscreen, last_layer), 3, image=batch)


@pytest.mark.parametrize(("kind", "level", "layer"), [("2d", 0, 0), *PARTS])
def test_a_texture_and_the_image_of_a_target_over_it_are_released_apart(device, kind, level, layer):
    texture = numbered(device, kind)
    kept, spoilt = (texture.target(level=level, layer=layer) for _ in range(2))
    expected, copy = kept.read(), device.target(*kept.size, format="rgba32f")["color"]
    spoilt["color"].release()
    with pytest.raises(iso.Error, match="has been released"):
        copy.write(spoilt)
    texture.read()
    texture.release()
    copy.write(kept)
    for found in (copy.read(), seen(device, kept)):
        np.testing.assert_array_equal(found, expected)


def test_a_layer_that_is_read_keeps_no_other(device, monkeypatch):
    texture = device.texture(np.zeros((64, 64, 64, 4), "u1"), kind="array")
    sizes, submit = [], device.driver.submit

    def noting(commands, wait):
        sizes.extend(each.size for each in commands if isinstance(each, ReadImage))
        return submit(commands, wait)

    monkeypatch.setattr(device.driver, "submit", noting)
    layer = texture.target(layer=5).read()
    assert memoryview(layer if layer.base is None else layer.base).nbytes == layer.nbytes
    assert sizes == [layer.nbytes * (1 if "layer_reads" in device.core.abilities.info.capabilities else 64)]


def test_mipmaps_are_built_for_the_layer_that_a_target_covers(device):
    texture = numbered(device, "array")
    expected, target = texture.read(3), texture.target(layer=1)
    target.clear(7)
    target["color"].build_mipmaps()
    expected[1] = 7
    np.testing.assert_array_equal(texture.read(3), expected)


def test_mipmaps_that_cannot_be_built_are_refused(device):
    for image in (device.target(4, 4)["color"], device.texture(np.zeros((4, 4)))):
        with pytest.raises(iso.Error, match=r"has no mipmaps to build; .*mipmaps=True"):
            image.build_mipmaps()
    with pytest.raises(iso.Error, match="is level 1 of a texture"):
        numbered(device, "2d").target(level=1)["color"].build_mipmaps()


def means_by_area(level, axes):
    for axis in axes:
        size, half = level.shape[axis], max(level.shape[axis] // 2, 1)
        fine = np.moveaxis(np.repeat(level, half, axis), axis, -1)
        level = np.moveaxis(fine.reshape(*fine.shape[:-1], half, size).mean(-1), -1, axis)
    return level


@pytest.mark.parametrize(
    ("kind", "shape"), [("2d", (1, 91, 38)), ("2d", (1, 1, 37)), ("array", (3, 64, 5)), ("3d", (45, 6, 11))]
)
def test_mipmaps_made_in_bands_are_means_by_area(monkeypatch, kind, shape):
    monkeypatch.setattr(mipmaps, "_BAND_BYTES", 0)
    expected = top = np.random.default_rng(0).random((*shape, 2), "f4")
    count = max(shape[kind != "3d" :]).bit_length()
    levels = mipmaps.smaller_levels(top, ImageSpec(kind, FORMATS["rg32f"], *shape[::-1], count))
    assert len(levels) == count - 1
    for level in levels:
        expected = means_by_area(expected.astype("f8"), range(kind != "3d", 3))
        np.testing.assert_allclose(level, expected, rtol=1e-5)


@pytest.mark.parametrize(("kind", "shape"), [("2d", (1, 90, 38)), ("array", (3, 64, 6)), ("3d", (12, 6, 10))])
def test_mipmaps_of_bytes_are_those_of_floats_rounded(kind, shape):
    top, count = np.random.default_rng(0).integers(0, 256, (*shape, 2), "u1"), max(shape).bit_length()
    of_bytes, of_floats = (
        mipmaps.smaller_levels(texels, ImageSpec(kind, FORMATS[format], *shape[::-1], count))
        for texels, format in ((top, "rg8"), (top.astype("f4"), "rg32f"))
    )
    for found, mean in zip(of_bytes, of_floats, strict=True):
        np.testing.assert_array_equal(found, np.rint(mean))


@pytest.mark.parametrize("format", ["rgba8", "rgba8_srgb"])
def test_making_mipmaps_takes_less_memory_than_the_image(format):
    top = np.zeros((1, 2048, 2048, 4), "u1")
    tracemalloc.start()
    try:
        mipmaps.smaller_levels(top, ImageSpec("2d", FORMATS[format], 2048, 2048, 1, 12))
        assert tracemalloc.get_traced_memory()[1] < top.nbytes
    finally:
        tracemalloc.stop()


def single_layer(device, kind):
    if kind == "batch":
        return device.target(2, 2, format="rgba32f", batch=1)["color"]
    if kind == "3d" and "volume_targets" not in device.info.capabilities:
        pytest.skip("the driver cannot draw to a slice")
    return device.texture(np.zeros((1, 2, 2, 4), "f4"), kind=kind)


@pytest.mark.parametrize("kind", ["array", "3d", "batch"])
def test_a_shader_sees_each_clear_and_draw_of_an_only_layer(device, kind):
    layer, out = single_layer(device, kind).target(), device.target(2, 2, format="r32f")
    paint, show = (device.pipeline(iso.fullscreen, shader) for shader in (solid, looked_up))
    for number, change in enumerate([layer.clear] * 3 + [lambda n: layer.draw(paint, 3, color=(n,) * 4)] * 3):
        change(number)
        out.draw(show, 3, image=layer)
        assert (out.read() == number).all()


def test_a_shader_sees_each_clear_of_an_only_layer_of_shared_depths(device):
    layer = depth_layers(device, 1).target()
    for target in (layer, device.target(2, 2, depth=layer.depth)):
        for depth in (0.25, 0.5):
            target.clear(depth=depth)
            assert seen(device, layer)[0, 0, 0] == depth


def lose(texture):
    """Fails a batch that writes to it."""

    def fail(commands, wait):
        raise iso.Error("out of memory")

    device = texture.device
    contents = texture.read()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(iso.Error, match="out of memory"):
        patch.setattr(device.driver, "submit", fail)
        texture.write(contents)
        device.flush()
    with pytest.raises(iso.Error, match="lost its contents"):
        texture.read()


@pytest.mark.parametrize("kind", ["2d", "array", "cube"])
def test_a_copy_over_all_of_a_lost_texture_restores_it(device, kind):
    source, texture = numbered(device, kind), numbered(device, kind)
    source.build_mipmaps()
    lose(texture)
    texture.write(source)
    for level in range(texture.levels):
        np.testing.assert_array_equal(texture.read(level), source.read(level))


def test_a_copy_over_part_of_a_lost_texture_does_not_restore_it(device):
    source, texture = numbered(device, "array"), numbered(device, "array")
    layer, level = texture.target(layer=1)["color"], device.texture(source.read(1), kind="array")
    lose(texture)
    texture.write(level, level=1)
    for use in (
        texture.read,
        lambda: texture.write(source.target(), at=(0, 0, 1)),
        lambda: layer.write(source.target()),
    ):
        with pytest.raises(iso.Error, match="lost its contents"):
            use()


@pytest.mark.parametrize("kind", ["array", "3d", "batch"])
def test_replacing_an_only_layer_restores_a_lost_texture(device, kind):
    texture, ones = single_layer(device, kind), np.ones((2, 2, 4), "f4")
    layer = texture.target()
    write = layer["color"].write
    for number, replace in enumerate(
        [layer.clear, lambda n: write(n * ones), lambda n: write(device.texture(n * ones))], 1
    ):
        lose(texture)
        replace(number)
        assert (texture.read() == number).all()
