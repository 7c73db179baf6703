"""Shadertoys of several tabs, as exports and as folders."""

import json
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import isoshade as iso
from support.command_line import refusal, succeeds

HERE = "texelFetch(iChannel0, ivec2(U), 0)"


def code(color, *pragmas):
    head = "".join(f"#pragma iChannel{number} {words}\n" for number, words in enumerate(pragmas))
    return head + f"void mainImage(out vec4 O, vec2 U) {{ O = vec4({color}); }}\n"


def folder(path, **tabs):
    for name, text in tabs.items():
        (path / f"{name}.glsl").write_text(text)
    return path


def drawn(scene, *inputs, size=(1, 1), backend="gl"):
    """The last frame, as floats."""
    with iso.open(backend) as device:
        draw, target = scene(device), device.target(*size, format="rgba32f")
        for index, each in enumerate(inputs or [{}]):
            draw(iso.Frame(target, index=index, **each))
        return target.read()[..., :3]


def export(path, *passes, api=True):
    """Each pass is (type, name, output, code, inputs), and each input (type, id, address, sampler)."""
    kind, address = ("ctype", "src") if api else ("type", "filepath")
    toy = {"info": {}, "renderpass": []}
    for type, name, output, text, inputs in passes:
        channels = [
            {"channel": number, kind: each[0], "id": each[1], address: each[2], "sampler": each[3]}
            for number, each in enumerate(inputs)
        ]
        fields = {"type": type, "name": name, "code": text, "inputs": channels, "outputs": [{"id": output}]}
        toy["renderpass"].append(fields)
    (path / "toy.json").write_text(json.dumps({"Shader": toy} if api else [toy]), encoding="utf-8-sig")
    return path / "toy.json"


@pytest.mark.parametrize("api", [True, False])
def test_an_export_feeds_itself_and_render_runs_the_frames_before(workdir, api):
    id = 257 if api else "4dXGR8"
    buffer = [("buffer", id, "/media/previz/buffer00.png", {})]
    export(
        workdir,
        ("image", "Image", 37, code(f"{HERE} / 255."), buffer),
        ("buffer", "Buf A", id, code(f"{HERE} + STEP"), buffer),
        ("common", "Common", 0, "#define STEP 2.", []),
        api=api,
    )
    succeeds("render", "toy.json", "--time", 0.5, "--size", "1x1", "--backend", "numpy", "-o", "a.npy")
    assert np.load("a.npy").ravel().tolist() == [62, 62, 62, 255]


def test_earlier_tabs_give_this_frame_and_later_ones_the_last_and_all_are_upright(tmp_path, backend):
    folder(
        tmp_path,
        buffer_a=code(f"{HERE}.x, U.y, 0, -3", '"Buffer B"'),
        buffer_b=code(f"iFrame, {HERE}.xyw", '"Buffer A"'),
        image=code(f"{HERE}.x - {HERE}.y, {HERE}.zw, 1", '"Buffer B"'),
    )
    pixels = drawn(iso.shadertoy(tmp_path), {}, {}, {}, size=(1, 2), backend=backend)
    assert pixels[:, 0].tolist() == [[1, 1.5, -3], [1, 0.5, -3]]


def test_a_toy_with_no_feedback_keeps_no_state(tmp_path):
    folder(tmp_path, buffer_a=code("1", '"Buffer A"'), image=code(HERE, '"Buffer A"'))
    with ThreadPoolExecutor(1) as pool:  # which a scene that keeps state refuses
        (pixels,) = iso.shadertoy(tmp_path).frames([0], size=(1, 1), backend="numpy", executor=pool)
    assert (pixels == 255).all()


def test_a_mipmapped_buffer_is_upright_and_current(tmp_path):
    folder(tmp_path, buffer_a=code("U, iFrame, 1"), image=code(HERE, '"Buffer A" mipmap'))
    pixels = drawn(iso.shadertoy(tmp_path), {}, {}, {}, size=(1, 2))
    assert pixels[:, 0].tolist() == [[0.5, 1.5, 2], [0.5, 0.5, 2]]


def test_each_channel_has_its_own_sampler(tmp_path):
    at = "textureLod(iChannel{}, vec2({}, 0.5), {}.).x".format
    folder(
        tmp_path,
        buffer_a=code("floor(U.x) + float(iFrame)"),
        image=code(
            f"{at(0, 1.125, 2)}, {at(1, 0.25, 2)}, {at(2, 0.125, 2)}, 1",
            *(f'"Buffer A" {words}' for words in ("nearest repeat", "linear", "mipmap")),
        ),
    )
    assert drawn(iso.shadertoy(tmp_path), {}, {}, size=(4, 1))[0, 0].tolist() == [1, 1.5, 2.5]


def test_a_cube_tab_is_sampled_in_the_directions_that_it_was_drawn_in(tmp_path):
    ray = "normalize(vec3(sin(U.x), cos(1.7 * U.x), sin(2.3 * U.x + 1.)))"
    cube = "void mainCubemap(out vec4 O, vec2 U, vec3 from, vec3 ray) { O = vec4(ray + from, 1); }"
    folder(tmp_path, cube_a=cube, image=code(f"texture(iChannel0, {ray}).xyz - {ray}, 1", '"Cube A"'))
    assert abs(drawn(iso.shadertoy(tmp_path), size=(64, 1))).max() < 0.002


def test_the_keyboard_has_held_pressed_and_toggled_rows(tmp_path):
    rows = ", ".join(f"texelFetch(iChannel0, ivec2(37, {row}), 0).x" for row in range(3))
    scene = iso.shadertoy(folder(tmp_path, image=code(f"{rows}, 1", '"Keyboard"')))
    frames = [{"keys": frozenset(keys)} for keys in (["left"], ["left"], ["a"], ["left"])]
    seen = [drawn(scene, *frames[:count], backend="numpy").ravel().tolist() for count in range(1, 5)]
    assert seen == [[1, 1, 1], [1, 0, 1], [0, 0, 1], [1, 1, 0]]


def test_cube_and_volume_files(tmp_path):
    for face, name in enumerate(["sky", *(f"sky_{number}" for number in range(1, 6))]):
        Image.new("L", (2, 2), face).save(tmp_path / f"{name}.png")
    (tmp_path / "fog.bin").write_bytes(struct.pack("<4sIIIBBH2B", b"BIN\n", 1, 1, 2, 1, 0, 0, 7, 9))
    color = "texture(iChannel0, vec3(0, -1, 0)).x, texture(iChannel1, vec3(0.75)).x, "
    color += "iChannelResolution[1].z / 255., 1"
    folder(tmp_path, image=code(color, '"sky.png" cube', '"fog.bin" volume nearest'))
    assert iso.shadertoy(tmp_path).render(size=(1, 1), backend="numpy").ravel().tolist() == [3, 9, 2, 255]


def test_a_resize_starts_a_toy_again(tmp_path):
    folder(
        tmp_path,
        buffer_a=code(f"iFrame == 0 ? 5. : {HERE}.x + 1.", '"Buffer A"'),
        image=code(HERE, '"buf a"'),
    )
    with iso.open("numpy") as device:
        draw = iso.shadertoy(tmp_path)(device)
        for index, side in enumerate((1, 1, 1, 2, 2)):
            draw(iso.Frame(target := device.target(side, side, format="r32f"), index=index))
        assert (target.read() == 6).all()


def test_missing_media_are_named_with_their_options(workdir):
    wood = [("texture", 5, "/media/a/../wood.png", {"filter": "nearest", "vflip": "false"})]
    buffer = [("buffer", 257, "", {})]
    export(workdir, ("image", "", 0, code(HERE), buffer), ("buffer", "", 257, code(HERE), wood))
    command = "render", "toy.json", "--size", "1x2", "--backend", "numpy", "-o", "a.npy"
    message = refusal(*command)
    assert all(words in message for words in ("wood.png", "Buffer A", "--channel buffer_a:0=", "--media"))
    (workdir / "media").mkdir()
    Image.fromarray(np.uint8([[10], [20]])).save("media/wood.png")
    for options in (("--media", "media"), ("--channel", "buffer_a:0=media/wood.png")):
        succeeds(*command, *options)
        assert np.load("a.npy")[:, 0, 0].tolist() == [20, 10]
    assert "did you mean 'buffer_a'" in refusal(*command, "--channel", "bufer_a:0=a.png")


@pytest.mark.parametrize(
    ("passes", "message"),
    [
        ([("image", "Image", 0, code("1"), [("musicstream", 1, "", {})])], "iChannel0 of Image is sound"),
        ([("image", "Image", 0, code("1"), [("video", 1, "a.webm", {})])], "iChannel0 of Image is video"),
        ([("image", "Image", 0, code("1"), []), ("sound", "Sound", 0, "", [])], "has a Sound tab"),
        ([("buffer", "Buffer A", 257, code("1"), [])], "has no Image tab"),
        ([("image", "Image", 0, None, [])], "not a Shadertoy export"),
        (
            [
                ("common", "", 0, "\n\n\n", []),
                ("image", "", 0, code("1"), []),
                ("buffer", "", 258, "\n" + code("x"), []),
            ],
            r"toy.json \(Buffer B\):2:",
        ),
        ([("common", "", 0, "\n\nint x = y;", []), ("image", "", 0, code("1"), [])], r"\(Common\):3:"),
    ],
)
def test_what_cannot_run_is_refused_by_name(tmp_path, passes, message):
    with pytest.raises(iso.Error, match=message):
        iso.shadertoy(export(tmp_path, *passes))


def test_a_wrong_pragma_is_pointed_at(tmp_path):
    with pytest.raises(iso.ShaderError, match=r"(?s)did you mean 'nearest'.*image.glsl:1:"):
        iso.shadertoy(folder(tmp_path, image=code("1", '"Buffer A" neerest')))


def test_a_folder_does_not_hide_an_installed_scene(workdir):
    (workdir / "spin").mkdir()
    succeeds("render", "spin", "--size", "4x4", "--backend", "numpy", "-o", "a.npy")
    assert "has no image.glsl" in refusal("render", "./spin", "-o", "a.npy")


def test_a_tabs_own_uniforms_are_zero(tmp_path):
    image = "image", "", 0, "uniform float a, b = 3.; uniform vec2 c;" + code("a + 1., b, c.y + 2., 1"), []
    assert drawn(iso.shadertoy(export(tmp_path, image)), backend="numpy").ravel().tolist() == [1, 3, 2]


def test_a_tabs_own_sampler_is_its_first_channel(tmp_path):
    image = "uniform sampler2D own;\n" + code("texture(own, U)", '"Buffer A"')
    toy = iso.shadertoy(folder(tmp_path, image=image, buffer_a=code("1, 2, 3, 4")))
    assert drawn(toy, backend="numpy").ravel().tolist() == [1, 2, 3]


def test_an_export_past_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "a.json", "wb") as file:
        file.truncate(2**24 + 1)
    with pytest.raises(iso.Error, match="limit of 16,777,216"):
        iso.shadertoy(tmp_path / "a.json")
