"""Shadertoy files, and GLSL on the command line."""

from datetime import datetime

import numpy as np
import pytest
from PIL import Image

import isoshade as iso
from isoshade.scenes.loading import find_scene
from support.command_line import refusal, succeeds

PICTURE = np.arange(4 * 4 * 3, dtype=np.uint8).reshape(4, 4, 3) * 5


def toy(folder, color, before=""):
    body = f"void mainImage(out vec4 O, in vec2 U) {{ vec2 uv = U / iResolution.xy; O = vec4({color}); }}"
    (folder / "toy.glsl").write_text(f"{before}\n{body}")
    return str(folder / "toy.glsl")


def rendered(*options):
    succeeds("render", "toy.glsl", "-o", "out.npy", "--size", "4x4", *options)
    return np.load("out.npy")


def test_y_runs_up_and_the_picture_is_opaque(workdir, backend):
    toy(workdir, "(U - 0.5) / 3.0, iTime, 0")
    pixels = rendered("--time", 0.2, "--backend", backend)
    assert pixels[0, 0].tolist() == [0, 255, 51, 255]
    assert pixels[3, 1].tolist() == [85, 0, 51, 255]


def test_a_macro_named_like_a_swizzle_leaves_the_picture_alone(workdir):
    toy(workdir, "1, 0, U.x < 1.0, 1", "#define xyz zyx\n#define xy yx")
    assert rendered("--backend", "numpy")[3, 3].tolist() == [255, 0, 0, 255]


def test_a_discarded_pixel_is_opaque_black(workdir):
    (workdir / "toy.glsl").write_text("void mainImage(out vec4 O, vec2 U) { discard; }")
    assert (rendered("--backend", "numpy") == (0, 0, 0, 255)).all()


def test_a_channel_is_upright_and_repeats_and_an_empty_one_is_black(workdir, backend):
    Image.fromarray(PICTURE).save("picture.png")
    toy(
        workdir,
        "texture(iChannel2, uv + 1.0).rgb * iChannelResolution[2].x / 4.0 + texture(iChannel0, uv).rgb, 1",
    )
    assert (rendered("--channel", "2=picture.png", "--backend", backend)[..., :3] == PICTURE).all()


@pytest.mark.parametrize("pixels", [PICTURE[..., 0], PICTURE[..., 0].astype(np.uint16) * 257])
def test_a_grey_channel_is_grey(workdir, pixels):
    Image.fromarray(pixels).save("grey.png")
    toy(workdir, "texture(iChannel0, uv)")
    assert (rendered("--channel", "0=grey.png", "--backend", "numpy")[..., :3] == PICTURE[..., :1]).all()


def test_a_recording_counts_frames_and_time(workdir):
    toy(workdir, "float(iFrame) / 255.0, iTime, iTimeDelta, 1")
    succeeds("record", "toy.glsl", "-o", "%d.png", "--frames", 3, "--fps", 5, "--size", "1x1")
    last = sorted(workdir.glob("*.png"))[-1]
    assert Image.open(last).getpixel((0, 0))[:3] == (2, 102, 51)


def test_the_mouse_and_the_date(tmp_path):
    def shown(path, frames):
        with iso.open("numpy") as device:
            target, draw = device.target(1, 100, format="rgba32f"), find_scene(path)(device)
            for inputs in frames:
                draw(iso.Frame(target, **inputs))
                yield target.read()[0, 0, :3].tolist()

    down = frozenset({"mouse_left"})
    moves = [(9, 9, frozenset()), (10, 20, down), (30, 40, down), (50, 60, frozenset())]
    frames = [{"mouse": iso.Mouse(x, y), "keys": keys} for x, y, keys in moves]
    assert list(shown(toy(tmp_path, "iMouse.yzw, 1"), frames)) == [
        [0, 0, 0],
        [80, 10, 80],
        [60, 10, -80],
        [60, -10, -80],
    ]
    before = datetime.now()
    [date] = shown(toy(tmp_path, "iDate"), [{}])
    assert date in [[each.year, each.month - 1, each.day] for each in (before, datetime.now())]


@pytest.mark.parametrize(
    "before",
    [
        "#version 300 es\nprecision highp float;",
        "uniform float iTime; uniform sampler2D iChannel0;",
        "#if __VERSION__ != 300 || !defined GL_ES || !HW_PERFORMANCE\n#error not as on the site\n#endif",
    ],
)
def test_what_such_files_start_with(workdir, before):
    toy(workdir, "iTime", before)
    assert (rendered("--time", 1, "--backend", "numpy") == 255).all()


def test_errors_are_in_the_users_file(workdir):
    def message(*options):
        return refusal("render", "toy.glsl", "-o", "out.png", *options)

    toy(workdir, "iTimer")
    assert "toy.glsl:2:80" in message() and "did you mean `iTime`" in message()
    toy(workdir, "1", "void f() {")
    assert "never closed\n --> " in message() and "toy.glsl:1:10" in message()
    (workdir / "toy.glsl").write_text("void image() {}")
    assert "is not a Shadertoy file" in message()
    toy(workdir, "1")
    assert "cannot read the image none.png" in message("--channel", "0=none.png")
    assert "cannot read the image toy.glsl" in message("--channel", "0=toy.glsl")
    assert "N from 0 to 3" in message("--channel", "4=a.png")
    assert "only a Shadertoy file" in refusal("render", "spin", "-o", "out.png", "--channel", "0=a.png")


def test_compile_takes_glsl_files(workdir):
    for name in ("a.vert", "a.glsl", "a.vert.glsl"):
        (workdir / name).write_text("void main() { gl_Position = vec4(0.5); } // not a mainImage")
    code = succeeds("compile", "a.vert")
    assert "gl_Position = vec4(0.5)" in code
    assert succeeds("compile", "a.glsl", "--stage", "vertex") == succeeds("compile", "a.vert.glsl") == code
    assert "needs a stage" in refusal("compile", "a.glsl")
    assert "mainImage" in succeeds("compile", toy(workdir, "1"), "--to", "ir")
