"""Batched targets, in each way that a driver can draw them. A plain target is the judge of each picture."""

import sys

import numpy as np
import pytest

import isoshade as iso
from isoshade import ivec2, mat4, plugins, vec2, vec3, vec4
from isoshade.backend import RenderPass
from isoshade.conformance import cases, run_case
from isoshade.raster import RasterDriver

PICTURES = 5
OLD_OPENGL = {"layers", "storage", "images", "compute", "vertex_stores", "fragment_stores", "copies"}


class Narrowed:
    """A driver that declares less than it has, and lists the passes that it is given."""

    def __init__(self, driver, without=(), **limits):
        self.driver, self.passes = driver, []
        info = driver.info
        self.info = info._replace(
            capabilities=info.capabilities - set(without), limits=info.limits._replace(**limits)
        )

    def create_image(self, spec):
        assert "batches" in self.info.capabilities or spec.layers <= self.info.limits.image_layers
        assert "textures" in self.info.capabilities or spec.kind == "2d"
        return self.driver.create_image(spec)

    def submit(self, commands, wait):
        self.passes += [command for command in commands if isinstance(command, RenderPass)]
        return self.driver.submit(commands, wait)

    def __getattr__(self, name):
        return getattr(self.driver, name)


def opened(backend, without=(), kernels=False, **limits):
    driver = plugins.backend(backend).open(None)
    if kernels or not driver.info.graphics:
        driver = RasterDriver(driver)
    return iso.Device(backend, Narrowed(driver, without, **limits))


@pytest.fixture(params=["whole", "split", "one by one", "kernels"])
def way(request, backend):
    options = {
        "whole": {},
        "split": {"image_layers": 2},
        "one by one": {"without": {"layers", "batches"}, "image_layers": 3},
        "kernels": {"kernels": backend != "gl", "image_layers": 2},
    }[request.param]
    with opened(backend, **options) as device:
        yield device


@pytest.fixture
def numpy_device():
    with iso.open("numpy") as device:
        yield device


@iso.struct
class Tint:
    color: vec3
    on: bool


@iso.struct
class Varyings:
    position: iso.Position
    size: iso.PointSize
    uv: vec2
    shade: iso.Flat[float]


@iso.vertex
def place(
    corner: vec3, shift: iso.PerInstance[vec2], number: iso.InstanceIndex, camera: iso.Uniform[mat4]
) -> Varyings:
    at = camera @ vec4(corner + vec3(shift, 0), 1)
    return Varyings(at, 3, corner.xy, 1 / (number + 1))


@iso.fragment
def paint(v: Varyings, tint: iso.Uniform[Tint], image: iso.Texture2D) -> vec4:
    return vec4(image.sample(v.uv).rgb * (tint.color if tint.on else vec3(1)), v.shade)


@iso.fragment
def fill(color: iso.Uniform[vec4]) -> vec4:
    return color


@iso.fragment
def copy(at: iso.FragCoord, image: iso.Texture2D) -> vec4:
    return image.fetch(ivec2(at.xy))


def draw_both(make_target, draw, each, shared):
    """A batch must hold just what plain targets do. `each` has (given, by picture) for each input."""
    batch = make_target(batch=PICTURES)
    draw(batch, **shared, **{name: iso.each(given) for name, (given, _) in each.items()})
    plain = []
    for n in range(PICTURES):
        target = make_target()
        draw(target, **shared, **{name: values[n] for name, (_, values) in each.items()})
        plain.append(target.read())
    np.testing.assert_array_equal(batch.read(), np.array(plain), strict=True)
    assert len({picture.tobytes() for picture in plain}) == PICTURES


def filled(device, colors, size=2):
    target = device.target(size, size, format="rgba32f", batch=len(colors))
    target.draw(device.pipeline(iso.fullscreen, fill), 3, color=iso.each(colors))
    return target


COLORS = np.arange(4.0 * PICTURES, dtype="f4").reshape(PICTURES, 4)


@pytest.mark.parametrize(
    ("topology", "samples", "clip_space"),
    [("triangles", 1, "vulkan"), ("triangle_strip", 4, "gl"), ("lines", 1, "gl"), ("points", 1, "vulkan")],
)
def test_clipped_and_blended_soups_match_plain_targets(way, topology, samples, clip_space):
    random = np.random.default_rng(1)
    corners = random.uniform(-1.3, 1.3, (PICTURES, 12, 3)) + np.array([0, 0, 0.4])
    cameras = np.eye(4) + random.uniform(-0.2, 0.2, (PICTURES, 4, 4))
    tints = [Tint(vec3(*random.random(3)), n != 2) for n in range(PICTURES)]
    pictures = random.integers(0, 256, (PICTURES, 4, 4, 4), "u1")
    stack = way.target(4, 4, batch=PICTURES)
    stack["color"].write(pictures)
    singles = [way.target(4, 4) for _ in pictures]
    for single, picture in zip(singles, pictures, strict=True):
        single["color"].write(picture)
    pipeline = way.pipeline(place, paint, topology=topology, blend="alpha", clip_space=clip_space)
    draw_both(
        # Mesa 26 clips triangles in another way for a plain rgba8 target than for any other.
        lambda **batch: way.target(17, 13, format="rgba16f", samples=samples, **batch),
        lambda target, **inputs: target.view(scissor=(1, 2, 15, 10)).draw(
            pipeline, iso.Geometry(9, indices=np.arange(12)[::-1], first=2), **inputs
        ),
        {
            "corner": (way.buffer(corners), corners),
            "camera": (cameras, cameras),
            "tint": (tints, tints),
            "image": (stack, singles),
        },
        {"shift": [(0, 0), (0.2, -0.1)]},
    )


@pytest.mark.parametrize(
    "options",
    [
        {"image_layers": 2},
        {"without": OLD_OPENGL, "storage_bytes": 0, "buffers": 0},
        {"without": {*OLD_OPENGL, "textures"}},
    ],
)
def test_drivers_that_declare_less_pass_the_cases(backend, options):
    with opened(backend, **options) as device:
        has_kernels = device.info.raster == "kernels"
        if has_kernels and "textures" in options.get("without", ()):
            pytest.skip("the kernel rasteriser keeps a batch in an array, which this stand-in refuses")
        results = {case.name: run_case(case, device) for case in cases("batches.")}
    allowed = {"image_layers"} if "image_layers" in options else options["without"]
    if has_kernels:  # it draws batches itself, and never offers layers to a vertex shader
        allowed = {*allowed, "layers"}
    for name, result in results.items():
        assert result.verdict == "passed" or result.lacks in {*allowed, "batches"}, (name, result.reason)
    assert results["batches.pictures_match_plain_targets[4]"].verdict == "passed"


VERTEX = """#version 450
#extension GL_EXT_multiview : require
layout(location = 0) in vec4 at;
layout(location = 1) in vec4 shade;
layout(location = 0) flat out vec4 color;
void main() { gl_Position = at; color = shade + vec4(0, 0, 0, gl_ViewIndex); }
"""
FRAGMENT = """#version 450
#extension GL_EXT_multiview : require
layout(location = 0) flat in vec4 color;
layout(location = 0) out vec4 result;
uniform float gains[3];
void main() { result = color + vec4(0, 0, gains[gl_ViewIndex % 3], 10 * gl_ViewIndex); }
"""


def test_glsl_takes_fields_of_bytes_and_short_vectors(way):
    vertices = np.zeros((PICTURES, 3), [("shade", "u1", 2), ("at", "f4", 2)])
    vertices["at"] = [(-1, -1), (3, -1), (-1, 3)]
    vertices["shade"][..., 1] = 51 * np.arange(PICTURES)[:, None]
    buffer, gains = way.buffer(vertices), np.arange(3 * PICTURES).reshape(PICTURES, 3)
    target = way.target(1, 1, format="rgba32f", batch=PICTURES)
    pipeline = way.pipeline(iso.glsl(VERTEX, "vertex"), iso.glsl(FRAGMENT, "fragment"))
    target.draw(pipeline, at=iso.each(buffer["at"]), shade=iso.each(buffer["shade"]), gains=iso.each(gains))
    wanted = [(0, n / 5, gains[n, n % 3], 1 + 11 * n) for n in range(PICTURES)]
    np.testing.assert_allclose(target.read()[:, 0, 0], wanted, 1e-6)


def test_a_hundred_thousand_pictures(device):
    colors = np.arange(400_000, dtype="f4").reshape(-1, 4)
    source = filled(device, colors, size=1)
    target = device.target(1, 1, format="rgba32f", batch=len(colors))
    target.draw(device.pipeline(iso.fullscreen, copy), 3, image=iso.each(source))
    np.testing.assert_array_equal(target.read_async().result()[:, 0, 0], colors)


def test_one_picture_is_a_layer_that_can_be_read_and_drawn(way):
    batch, plain = filled(way, COLORS), way.target(2, 2, format="rgba32f")
    last, copier = batch["color"].target(layer=PICTURES - 1), way.pipeline(iso.fullscreen, copy)
    painter = way.pipeline(iso.fullscreen, fill)
    for change, wanted in [
        *[(lambda: batch.draw(painter, 3, color=iso.each(COLORS)), COLORS[-1]), (batch.clear, 0)] * 2,
        (lambda: batch["color"].write(np.ones((2, 2, 2, 4)), at=(0, 0, PICTURES - 2)), 1),
    ]:
        change()
        plain.draw(copier, 3, image=last)
        assert (plain.read() == wanted).all() and (last.read() == wanted).all()
    last.clear(7)
    assert batch.read()[:, 0, 0, 0].tolist() == [0, 0, 0, 1, 7]


@iso.fragment
def from_stack(at: iso.FragCoord, stack: iso.TextureArray) -> vec4:
    return stack.fetch(iso.ivec3(0, int(at.y), int(at.x)))


def test_a_batch_is_an_array_texture(device):
    batch = device.target(1, 2, format="rgba32f", batch=PICTURES)
    pictures = np.arange(8.0 * PICTURES).reshape(PICTURES, 2, 1, 4)
    batch["color"].write(pictures)
    for clip_space in ("vulkan", "gl"):
        sheet = device.target(PICTURES, 2, format="rgba32f")
        sheet.draw(device.pipeline(iso.fullscreen, from_stack, clip_space=clip_space), 3, stack=batch)
        np.testing.assert_array_equal(sheet.read(), pictures[:, :, 0].swapaxes(0, 1))


@iso.fragment
def by_level(at: iso.FragCoord, image: iso.Texture2D) -> vec4:
    return vec4(
        image.sample(at.xy / 2).x,
        image.fetch(ivec2(9), 1).x,
        image.size(1).x,
        image.sample(vec2(0.5), level=2).x,
    )


def test_an_array_textures_layers_keep_their_mipmaps(device):
    layers = np.random.default_rng(2).integers(0, 256, (PICTURES, 4, 4, 4), "u1")
    options = {"mipmaps": True, "filter": "nearest"}
    pipeline = device.pipeline(iso.fullscreen, by_level)
    singles = [device.texture(layer, **options) for layer in layers]
    draw_both(
        lambda **batch: device.target(2, 2, format="rgba32f", **batch),
        lambda target, **inputs: target.draw(pipeline, 3, **inputs),
        {"image": (device.texture(layers, kind="array", **options), singles)},
        {},
    )


@iso.vertex
def counting(index: iso.VertexIndex, seen: iso.Storage[int], step: iso.Uniform[int]) -> vec4:
    seen[index] = step * (index + 1)
    return vec4(0, 0, 0, 1)


def test_each_pictures_vertex_stage_stores(way):
    seen = way.buffer(np.zeros((PICTURES, 2), "i4"))
    pipeline = way.pipeline(counting, fill, topology="points")
    way.target(1, 1, batch=PICTURES).draw(
        pipeline, 3, seen=iso.each(seen), step=iso.each(range(PICTURES)), color=(1, 1, 1, 1)
    )
    assert seen.read().tolist() == [[n, 2 * n] for n in range(PICTURES)]


def test_a_long_run_of_draws_keeps_each_ones_values(way):
    @iso.fragment
    def scaled(color: iso.Uniform[vec4], gain: iso.Uniform[float]) -> vec4:
        return color * gain

    colors, target = way.buffer(COLORS), way.target(1, 1, format="rgba32f", batch=PICTURES)
    pipeline = way.pipeline(iso.fullscreen, scaled, blend="add")
    for gain in range(40):
        target.draw(pipeline, 3, color=iso.each(colors), gain=gain)
    colors.write(np.ones_like(COLORS))
    target.draw(pipeline, 3, color=iso.each(colors), gain=1)
    np.testing.assert_array_equal(target.read()[:, 0, 0], COLORS * sum(range(40)) + 1)


@pytest.mark.parametrize("kernels", [False, True])
def test_a_repeated_draw_is_one_object_and_costs_the_same_for_any_batch(kernels):
    calls = []
    with opened("numpy", kernels=kernels) as device:
        pipeline = device.pipeline(iso.fullscreen, fill)
        for pictures in (2, 200):
            target, colors = device.target(1, 1, batch=pictures), device.buffer(np.ones((pictures, 4)))
            device.wait()
            device.driver.passes.clear()
            for _ in range(2):
                events = []
                sys.setprofile(lambda *event, events=events: events.append(event))
                target.draw(pipeline, 3, color=iso.each(colors))
                sys.setprofile(None)
                device.wait()
            calls.append(len(events))
            [first], [second] = (each.draws for each in device.driver.passes)
            assert first is second
    assert calls[0] == calls[1]


@pytest.mark.parametrize(
    ("color", "message"),
    [
        (
            np.ones((4, 4)),
            "`color` is given by `iso.each`, so its leading axis must be the batch's 5 .* it is 4",
        ),
        (1.0, "`color` is given by `iso.each`.* has none"),
        (np.ones((5, 3)), r"`color` must be vec4, so `iso.each` needs the shape \(5, 4\), not \(5, 3\)"),
        (np.ones((5, 2, 4)), r"`color` must be vec4"),
        ([(1, 1, 1, 1)] * 4 + [(1, 1, 1, 1e99)], "`color` holds 1e"),
        ("red", "`color` must hold real numbers"),
    ],
)
@pytest.mark.parametrize("without", [(), ("layers",)])
def test_a_wrong_value_is_named_and_nothing_is_drawn(without, color, message):
    with opened("numpy", without) as device:
        target = device.target(1, 1, batch=PICTURES)
        with pytest.raises(iso.Error, match=message):
            target.draw(device.pipeline(iso.fullscreen, fill), 3, color=iso.each(color))
        assert not target.read().any()


def test_what_a_batch_cannot_do_is_explained(numpy_device):
    device = numpy_device
    batch, plain = device.target(2, 2, batch=PICTURES), device.target(2, 2)
    painter, copier = device.pipeline(iso.fullscreen, fill), device.pipeline(iso.fullscreen, copy)
    stacker, other = device.pipeline(iso.fullscreen, from_stack), filled(device, COLORS)
    indices = iso.each(np.zeros((PICTURES, 3), int))
    for call, message in [
        (lambda: device.target(1, 1, batch=0), "`batch`"),
        (lambda: device.target(1, 1, batch=2.5), "`batch`"),
        (lambda: device.target(4096, 4096, batch=10**6), "past the limit"),
        (lambda: plain.draw(painter, 3, color=iso.each(COLORS)), "`color` .* only for draws to a batch"),
        (lambda: plain.draw(copier, 3, image=iso.each(other)), "`image` .* only for draws to a batch"),
        (lambda: batch.draw(painter, 3, color=COLORS), r"`color` must be vec4"),
        (lambda: batch.draw(painter, 3, colour=iso.each(COLORS)), "did you mean 'color'"),
        (lambda: batch.draw(painter, iso.Geometry(indices=indices), color=COLORS[0]), "share one geometry"),
        (lambda: batch.draw(copier, 3, image=other), "`iso.each` gives each picture its own layer"),
        (lambda: batch.draw(copier, 3, image=iso.each(plain)), "`image` .* has none"),
        (lambda: batch.draw(copier, 3, image=iso.each(COLORS)), "`image` must be a texture or a target"),
        (lambda: batch.draw(copier, 3, image=iso.each(batch)), "the target being drawn to"),
        (lambda: batch.draw(stacker, 3, stack=iso.each(other)), "each picture a 2d texture"),
        (lambda: batch.draw(painter, iso.Geometry(3, instances=2**30), color=COLORS[0]), "past the limit"),
        (lambda: iso.debug_pixel(batch, 0, 0).__enter__(), "a batch cannot be debugged as a whole"),
    ]:
        with pytest.raises(iso.Error, match=message):
            call()


def test_a_split_batch_is_no_array_texture():
    with (
        opened("numpy", image_layers=2) as device,
        pytest.raises(iso.Unsupported, match=r"without `iso\.each`"),
    ):
        device.target(1, 1).draw(device.pipeline(iso.fullscreen, from_stack), 3, stack=filled(device, COLORS))


def test_an_index_stays_within_its_picture(numpy_device):
    target, texture = numpy_device.target(1, 1, batch=2), numpy_device.texture(np.ones((1, 1, 4)))
    inputs = {"shift": [(0, 0)], "camera": np.eye(4), "tint": Tint(vec3(1), True), "image": texture}
    with pytest.raises(iso.Error, match="`indices` holds 3, but the attributes have 3 vertices"):
        target.draw(
            numpy_device.pipeline(place, paint),
            np.array([1, 2, 3]),
            corner=iso.each(np.ones((2, 3, 3))),
            **inputs,
        )


@pytest.mark.parametrize("released", ["pipeline", "target", "colors"])
def test_a_released_object_is_refused_after_it_was_drawn_with(numpy_device, released):
    pipeline, target = numpy_device.pipeline(iso.fullscreen, fill), numpy_device.target(1, 1, batch=PICTURES)
    colors, view = numpy_device.buffer(COLORS), target.view()
    view.draw(pipeline, 3, color=iso.each(colors))
    {"pipeline": pipeline, "target": target, "colors": colors}[released].release()
    with pytest.raises(iso.Error, match="has been released"):
        view.draw(pipeline, 3, color=iso.each(colors))


@iso.fragment
def numbered(picture: iso.BatchIndex) -> vec4:
    return vec4(picture + 1)


@pytest.mark.parametrize("held", ["array", "buffer"])
def test_the_debugger_sees_picture_zero_of_a_draw_by_bare_indices(numpy_device, held):
    target, indices = numpy_device.target(2, 2), np.array([[2, 1, 0]])
    with iso.debug_pixel(target, 1, 1) as fragments:
        geometry = indices if held == "array" else numpy_device.buffer(indices)
        target.draw(numpy_device.pipeline(iso.fullscreen, numbered), geometry)
    assert [fragment.result for fragment in fragments] == [vec4(1)]
    assert (target.read() == 255).all()
