"""GLSL shaders as the host sees them: tutorials, inputs, blocks, samplers, and Python stages beside them."""

import pickle
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest
from PIL import Image

import isoshade as iso
from isoshade import vec2, vec3, vec4
from support.project import ROOT

SHADERS = Path(__file__).with_name("shaders")
SHARED = ROOT.parent / "shared"
QUAD = [(-1, -1), (3, -1), (-1, 3)]
PICTURE = np.arange(4 * 4 * 4, dtype=np.uint8).reshape(4, 4, 4) * 3

needs_tutorials = pytest.mark.skipif(
    not (SHARED / "tutorial-glsl").is_dir(), reason="no ../shared/tutorial-glsl beside the checkout"
)


def pair(device, stem, **options):
    return device.pipeline(*(iso.glsl(stem.with_suffix(suffix)) for suffix in (".vert", ".frag")), **options)


def pixel(device, declarations, expression, **inputs):
    shader = iso.glsl(f"{declarations}\nvoid main() {{ gl_FragColor = vec4({expression}); }}", "fragment")
    target = device.target(1, 1, format="rgba32f")
    target.draw(device.pipeline(iso.fullscreen, shader), 3, **inputs)
    return target.read()[0, 0].tolist()


def difference(target, reference):
    wanted = np.asarray(Image.open(SHARED / "reference" / f"{reference}.png"), int)
    return np.abs(target.read() - wanted).max()


@needs_tutorials
def test_the_vulkan_tutorial_draws_its_reference(device):
    target = device.target(256, 256)
    target.clear((0, 0, 0, 1))
    target.draw(pair(device, SHARED / "tutorial-glsl" / "colored_triangle"), 3)
    assert difference(target, "vkguide") <= 1


@needs_tutorials
def test_the_opengl_tutorial_draws_its_reference(device):
    target = device.target(800, 600)
    target.clear((0, 0, 0, 1))
    target.draw(
        pair(device, SHARED / "tutorial-glsl" / "first", clip_space="gl"),
        inPos=[(-0.636, -0.45, 0), (0.636, -0.45, 0), (0, 0.9, 0)],
        inCol=[(1, 0, 0), (1, 1, 0), (0, 0, 1)],
    )
    assert difference(target, "ogl4") <= 1


def test_in_opengls_clip_space_an_uploaded_row_0_is_at_the_bottom_and_a_target_stays_upright(device):
    pipeline = pair(device, SHADERS / "old", clip_space="gl")
    first, second = device.target(4, 4), device.target(4, 4)
    first.draw(pipeline, position=QUAD, texture=device.texture(PICTURE, filter="nearest"))
    assert (first.read() == PICTURE[::-1]).all()
    for drawn in (first, first["color"].sampled(filter="nearest")):
        second.clear()
        second.draw(pipeline, position=QUAD, texture=drawn)
        assert (second.read() == PICTURE[::-1]).all()
    second.draw(pipeline, position=QUAD, texture=device.texture(PICTURE, filter="nearest"))
    assert (second.read() == PICTURE[::-1]).all()
    fetch = "uniform sampler2D t; void main() { gl_FragColor = texelFetch(t, ivec2(gl_FragCoord.xy), 0); }"
    second.clear()
    second.draw(device.pipeline(iso.fullscreen, iso.glsl(fetch, "fragment"), clip_space="gl"), 3, t=first)
    assert (second.read() == first.read()).all()


def test_the_debugger_sees_a_target_upright_in_opengls_clip_space():
    @iso.fragment
    def copy(at: iso.FragCoord, drawn: iso.Texture2D) -> vec4:
        return drawn.fetch(iso.ivec2(at.xy)) + drawn.sample(at.xy / 4)

    @iso.scene(size=(4, 4), format="rgba32f")
    def twice(device):
        first = device.target(4, 4)
        first.draw(pair(device, SHADERS / "old"), position=QUAD, texture=device.texture(PICTURE))
        pipeline = device.pipeline(iso.fullscreen, copy, clip_space="gl")
        return lambda frame: frame.target.draw(pipeline, 3, drawn=first)

    [fragment] = twice.debug_pixel(1, 0, backend="numpy")
    assert list(fragment.result) == pytest.approx(PICTURE[0, 1] / 255 * 2)


def test_blocks_push_constants_and_structs_of_samplers(device):
    pipeline = pair(device, SHADERS / "lit")
    white, half = (device.texture(np.full((1, 1, 4), level, np.float32)) for level in (1, 0.5))
    lights = [{"color": (0, 1, 0), "cookie": half}, {"color": (0, 0, 2), "cookie": white}]
    moved = np.eye(4)
    moved[0, 3] = 2  # only with `shift` undoing this is the target covered
    inputs = {"projection": moved, "view": np.eye(4), "shift": (-2, 0), "scale": 1, "albedo": half}
    target = device.target(2, 2, format={"color": "rgba32f", "copy": "r32f"})
    target.draw(pipeline, iso.Geometry(instances=2), position=QUAD, lights=lights, **inputs)
    assert (target.read() == (0.0625, 0.25, 1, 0.5)).all()
    assert (target["copy"].read() == 2).all()
    apart = {f"lights[{n}].{field}": value for n in (0, 1) for field, value in lights[1].items()}
    unused = {"never_used": 1, "normal": np.zeros((3, 3)), "smoothly": None}
    target.draw(pipeline, position=QUAD, ambient=(1, 1, 1), **inputs, **apart, **unused)
    assert (target.read() == (0.5, 0.5, 2.5, 0.5)).all()
    with pytest.raises(iso.Error, match="did you mean 'never_used'"):
        target.draw(pipeline, position=QUAD, lights=lights, never_use=1, **inputs)
    with pytest.raises(iso.Error, match=r"missing for `lights\[1\].color`"):
        target.draw(pipeline, position=QUAD, lights=lights[:1], **inputs)
    with pytest.raises(iso.Error, match="pass a dict or a list"):
        target.draw(pipeline, position=QUAD, lights=white, **inputs)


def test_members_that_share_a_name_go_by_their_instances(device):
    blocks = "uniform A { float x; float y; } a; uniform B { float x; } b[2]; uniform int i;"
    given = {"a": {"x": 1}, "y": 2, "b": [{"x": 3}, {"x": 4}], "i": 1}
    assert pixel(device, blocks, "a.x, a.y, b[0].x, b[i].x", **given) == [1, 2, 3, 4]


def test_a_member_may_be_passed_within_its_instance(device):
    block = "uniform Camera { float near, far, spare; } camera;"
    read = "camera.near, camera.far, 0, 0"
    assert pixel(device, block, read, camera={"near": 1, "far": 2, "spare": 3}) == [1, 2, 0, 0]
    assert pixel(device, block, read, **{"camera.near": 1, "far": 2}) == [1, 2, 0, 0]
    with pytest.raises(iso.Error, match="are one input"):
        pixel(device, block, read, camera={"near": 1, "far": 2}, far=3)


@pytest.mark.parametrize(
    ("declaration", "read", "inputs", "wanted"),
    [
        ("uniform B { float s; } b;", "b.s", {"a": {"s": 1}, "b": {"s": 2}}, [1, 2]),
        ("uniform B { float s; } b;", "b.s", {"s": 3}, [3, 3]),
        ("uniform B { float s; } b;", "0", {"a": {"s": 1}, "b": {"s": 2}}, [1, 0]),
        ("uniform B { vec2 s; } b;", "b.s.y", {"a.s": 1, "b.s": (2, 3)}, [1, 3]),
        ("buffer B { float s[]; } b;", "b.s[1] + b.s.length()", {"a.s": 1, "b.s": [2.0, 3.0]}, [1, 5]),
        ("uniform float s;", "s", {"a": {"s": 1}, "s": 2}, [1, 2]),
        ("uniform A { float s; } a;", "a.s", {"a": {"s": 4}}, [4, 4]),
    ],
)
def test_members_of_different_blocks_stay_apart_across_stages(device, declaration, read, inputs, wanted):
    vertex = "uniform A { float s; } a; in vec2 p; flat out float v;"
    vertex += "void main() { gl_Position = vec4(p, 0, 1); v = a.s; }"
    fragment = f"{declaration} flat in float v; void main() {{ gl_FragColor = vec4(v, {read}, 0, 0); }}"
    target = device.target(1, 1, format="rgba32f")
    target.draw(device.pipeline(iso.glsl(vertex, "vertex"), iso.glsl(fragment, "fragment")), p=QUAD, **inputs)
    assert target.read()[0, 0, :2].tolist() == wanted


def test_a_short_attribute_is_filled_out_as_in_opengl(device):
    vertex = "attribute vec4 p, c; flat out vec4 v; void main() { gl_Position = p; v = c; }"
    fragment = "flat in vec4 v; void main() { gl_FragColor = v; }"
    pipeline = device.pipeline(iso.glsl(vertex, "vertex"), iso.glsl(fragment, "fragment"))
    target = device.target(1, 1, format="rgba32f")
    records = np.array([(9, (5, 6, 7))] * 3, [("other", "f4"), ("c", "f4", 3)])
    for colors, wanted in [
        ([(5, 6)] * 3, [5, 6, 0, 1]),
        (np.full((3, 1), 2, "f4"), [2, 0, 0, 1]),
        *((np.full((3, 3), number, "f8"), [number] * 3 + [1]) for number in (2, 3, 4)),
        (np.full(12, 8, "f4"), [8, 8, 8, 8]),
        (device.buffer(np.full((3, 3), 255, "u1")), [1, 1, 1, 1]),
        (device.buffer(records)["c"], [5, 6, 7, 1]),
    ]:
        target.draw(pipeline, p=np.array(QUAD, "f4"), c=colors)
        assert target.read()[0, 0].tolist() == pytest.approx(wanted)
    with pytest.raises(iso.Error, match=r"needs \(N, 4\)"):
        target.draw(pipeline, p=QUAD, c=np.zeros((3, 5)))


def test_a_macro_may_start_the_use_of_another(device):
    macros = "#define ADD(a, b) a + b\n#define MORE ADD((1.0\n#define LEAST min(\n#define END )"
    assert pixel(device, macros, "MORE * 2.0), 3.0), LEAST 1.0, 2.0 END, 0, 0") == [5, 1, 0, 0]


def test_initialisers_are_defaults(device):
    uniforms = (
        "struct S { bool on; float list[2]; }; uniform S s = S(true, float[](2, 3));"
        "uniform mat2 m = mat2(1, 2, 3, 4); uniform S many[1] = S[](S(false, float[](5, 6)));"
    )
    shown = "s.on, s.list[1], m[1][0], many[0].list[1]"
    assert pixel(device, uniforms, shown) == [1, 3, 3, 6]
    assert pixel(device, uniforms, shown, s={"on": False, "list": (7, 8)}, m=[[0, 9], [0, 0]]) == [0, 8, 9, 6]


def test_a_kernel_with_buffers_shared_memory_atomics_and_an_image(device):
    items = np.zeros(20, [("place", "f4", 3), ("weight", "i4")])
    items["place"], items["weight"] = np.arange(60).reshape(20, 3), np.arange(20)
    sums, total, groups = (device.buffer(np.zeros(n, t)) for n, t in ((3, "i4"), (1, "i4"), (2, "u4")))
    picture = device.texture(np.zeros((1, 20, 4), np.float32))
    kernel = device.kernel(iso.glsl(SHADERS / "total.comp"))
    kernel.run(24, items=items, sums=sums, total=total, groups=groups, picture=picture)
    assert (sums.read().tolist(), total.read().tolist(), groups.read().tolist()) == (
        [28, 92, 70],
        [190],
        [0, 3],
    )
    assert (picture.read()[0] == np.c_[items["place"], np.full(20, 20)]).all()


def test_per_instance_attributes_and_a_lone_output_on_named_images(device):
    vertex = (
        "in float x; flat out int n; void main() { n = gl_InstanceID + 1; gl_Position = vec4(x, 0, 0, 1); }"
    )
    fragment = iso.glsl("flat in int n; out int anything; void main() { anything = n; }", "fragment")
    pipeline = device.pipeline(iso.glsl(vertex, "vertex", per_instance=["x"]), fragment, topology="points")
    target = device.target(2, 1, format={"id": "r32i", "other": "r8"})
    target.draw(pipeline, 1, x=[0.5, -0.5])
    assert target.read().ravel().tolist() == [2, 1]
    with pytest.raises(iso.ShaderError, match="no attribute `y`"):
        iso.glsl(vertex, "vertex", per_instance=["y"])


@iso.struct
class Located:
    position: iso.Position
    tint: Annotated[vec3, iso.Location(3)]


@iso.vertex
def located(corner: vec2, level: iso.Uniform[float]) -> Located:
    return Located(vec4(corner, 0, 1), vec3(level, 0, 1))


@iso.fragment
def tinted(v: Located) -> vec4:
    return vec4(v.tint, 1)


def test_stages_mix_with_python_ones(device):
    by_location = (
        "layout(location = 3) in vec3 c; uniform float level; void main() { gl_FragColor = vec4(c, level); }"
    )
    by_name = "attribute vec2 corner; varying vec3 tint; uniform float level;"
    by_name += "void main() { gl_Position = vec4(corner, 0, 1); tint = vec3(level, 0, 1); }"
    for stages in ((located, iso.glsl(by_location, "fragment")), (iso.glsl(by_name, "vertex"), tinted)):
        target = device.target(1, 1)
        target.draw(device.pipeline(*stages), corner=QUAD, level=1)
        assert target.read()[0, 0].tolist() == [255, 0, 255, 255]


@pytest.mark.parametrize(
    ("options", "vertex"),
    [({}, 0), ({"clip_space": "gl"}, 2), ({"clip_space": "gl", "provoking_vertex": "first"}, 0)],
)
def test_a_flat_input_takes_the_vertex_that_its_api_gives_it(device, options, vertex):
    first = "in vec2 at; flat out int n; void main() { gl_Position = vec4(at, 0, 1); n = gl_VertexID; }"
    second = "flat in int n; out int o; void main() { o = n + 10; }"
    pipeline = device.pipeline(iso.glsl(first, "vertex"), iso.glsl(second, "fragment"), **options)
    target = device.target(2, 2, format="r32i")
    target.draw(pipeline, at=[(-1, -1), (3, -1), (-1, 3)])
    assert (target.read() == vertex + 10).all()


def test_shadow_samplers(device):
    depth = device.target(2, 2, format=None, depth=True)
    depth.clear(depth=0.5)
    samplers = "uniform sampler2DShadow s; uniform texture2D t; uniform samplerShadow how;"
    reads = (
        "texture(s, vec3(0.5, 0.5, 0.25)), textureProj(s, vec4(1, 1, 1.5, 2)),"
        "shadow2D(s, vec3(0.5, 0.5, 0.25)).g, texture(sampler2DShadow(t, how), vec3(0.5, 0.5, 0.25))"
    )
    assert pixel(device, samplers, reads, s=depth, t=depth) == [1, 0, 1, 1]


def test_every_texture_function_reads_the_right_texels(device):
    random = np.random.default_rng(0)
    flat, line, volume, layers, cube = (
        random.integers(0, 100, (*shape, 4)).astype(np.float32)
        for shape in ((4, 4), (1, 4), (4, 4, 4), (3, 4, 4), (6, 1, 1))
    )

    def texture(array, kind="2d"):
        return device.texture(array, kind=kind, filter="nearest", wrap="repeat")

    target = device.target(4, 15, format="rgba32f")
    target.draw(
        device.pipeline(iso.fullscreen, iso.glsl(SHADERS / "samplers.frag")),
        3,
        flat2=texture(flat),
        line=texture(line),
        rect=texture(flat),
        volume=texture(volume, "3d"),
        layers=texture(layers, "array"),
        numbers=texture(flat.astype(np.int32)),
        cube=texture(cube, "cube"),
    )

    def gathered(image, x, channel):
        return image[[2, 2, 1, 1], np.array([x, x + 1, x + 1, x]) % 4, channel]

    for x, column in enumerate(target.read().transpose(1, 0, 2)):
        wanted = [
            *[flat[1, x]] * 3,
            flat[0, (x + 1) % 4],
            flat[3, x - 1],
            flat[1, x // 2 + 1],
            gathered(flat, x, 1),
            gathered(flat, x + 1, 0),
            line[0, x] + line[0, 1],
            flat[1, x] + flat[2, 1],
            volume[2, 2, x],
            layers[1, 1, (x + 1) % 4] + gathered(layers[2], x, 0),
            flat[1, x],
            cube[4, 0, 0],
            (4, 4, 3, 8),
        ]
        np.testing.assert_array_equal(column, wanted)


def test_an_offset_counts_texels_of_the_level_that_is_read(device):
    picture = np.arange(64, dtype=np.float32).reshape(8, 8, 1)
    texture = device.texture(picture, filter="nearest", wrap="repeat", mipmaps=True)
    reads = (
        "textureOffset(t, uv, by).r, textureOffset(t, uv, by, 1.0).r, textureLodOffset(t, uv, 1.0, by).r, 1"
    )
    source = "uniform sampler2D t; in vec2 uv; const ivec2 by = ivec2(1, 0); out vec4 c;"
    source += f"void main() {{ c = vec4({reads}); }}"
    target = device.target(4, 4, format="rgba32f")
    target.draw(device.pipeline(iso.fullscreen, iso.glsl(source, "fragment")), 3, t=texture)
    half, quarter = (np.roll(texture.read(level)[..., 0], -1, axis=1) for level in (1, 2))
    np.testing.assert_array_equal(
        target.read()[..., :3], np.dstack([half, np.kron(quarter, np.ones((2, 2))), half])
    )


@pytest.mark.parametrize(
    "read",
    [
        "textureLodOffset(t, uv, 1.25, by)",
        "textureOffset(t, uv, by, 1.25)",
        "textureGradOffset(t, uv, vec2(exp2(1.25) / 8.0, 0), vec2(0), by)",
    ],
)
@pytest.mark.parametrize(("filter", "share"), [("linear", 0.25), ("nearest", 0)])
def test_an_offset_between_two_levels_counts_the_texels_of_each(device, read, filter, share):
    picture = np.random.default_rng(0).random((8, 8, 1), np.float32)
    texture = device.texture(picture, filter=filter, wrap="repeat", mipmaps=True)
    levels = "textureLod(t, uv + vec2(0.25, 0), 1.0).r, textureLod(t, uv + vec2(0.5, 0), 2.0).r"
    source = "uniform sampler2D t; in vec2 uv; const ivec2 by = ivec2(1, 0); out vec4 c;"
    source += f"void main() {{ c = vec4({read}.r, {levels}, 1); }}"
    target = device.target(8, 8, format="rgba32f")
    target.draw(device.pipeline(iso.fullscreen, iso.glsl(source, "fragment")), 3, t=texture)
    got, first, second, _ = target.read().transpose(2, 0, 1)
    np.testing.assert_allclose(got, first + share * (second - first), atol=1e-4)


@pytest.mark.parametrize(("anisotropy", "level"), [(8, 0), (2, 2)])
def test_an_offset_keeps_a_textures_anisotropy(device, anisotropy, level):
    picture = np.random.default_rng(0).random((32, 32, 1), np.float32)
    texture = device.texture(picture, wrap="repeat", mipmaps=True, anisotropy=anisotropy)
    reads = f"textureOffset(t, uv, ivec2(1, 0)).r, texture(t, uv + vec2({2**level}, 0) / 32.0).r"
    source = f"uniform sampler2D t; in vec2 uv; out vec2 c; void main() {{ c = vec2({reads}); }}"
    target = device.target(32, 4, format="rg32f")
    target.draw(device.pipeline(iso.fullscreen, iso.glsl(source, "fragment")), 3, t=texture)
    np.testing.assert_allclose(*target.read().transpose(2, 0, 1), atol=1e-4)


def test_arrays_of_outputs_and_of_buffer_blocks_take_any_index(device):
    outputs = "out float c[2]; void main() { for (int i = 0; i < 2; i++) { c[i] = 1.0; c[i] += float(i); } }"
    target = device.target(1, 1, format={"a": "r32f", "b": "r32f"})
    target.draw(device.pipeline(iso.fullscreen, iso.glsl(outputs, "fragment")), 3)
    assert (target["a"].read().item(), target["b"].read().item()) == (1, 2)
    blocks = (
        "buffer B { int n[]; } b[2]; void main() { uint i = gl_WorkGroupID.x; b[i].n[i] = b[i].n.length(); }"
    )
    buffers = [device.buffer(np.zeros(size, "i4")) for size in (2, 3)]
    device.kernel(iso.glsl(blocks, "compute")).run(2, b=[{"n": each} for each in buffers])
    assert [each.read().tolist() for each in buffers] == [[2, 0], [0, 3, 0]]


def test_a_shader_follows_its_files_and_pickles(tmp_path):
    (tmp_path / "a.frag").write_text('#include "level.glsl"\nvoid main() { gl_FragColor = vec4(LEVEL); }')
    (tmp_path / "level.glsl").write_text("#define LEVEL 0.25")
    shader = iso.glsl(tmp_path / "a.frag")
    assert shader.to_ir() is shader.to_ir()
    (tmp_path / "level.glsl").write_text("#define LEVEL 0.75")
    assert "0.75" in iso.compile(shader, "glsl")
    assert iso.compile(pickle.loads(pickle.dumps(shader)), "spirv") == iso.compile(shader, "spirv")
